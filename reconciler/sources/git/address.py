"""The spellings of a git source."""

import re
from typing import NamedTuple
from urllib.parse import unquote

GITHUB = "https://github.com"
_SHORTHAND = re.compile(r"(?:github:)?([A-Za-z0-9][\w-]*/[\w.-]+?)(?:\.git)?(?:/(.*))?", re.A)
_TREE = re.compile(r"(https?://[^/]+/.+?)/-/(?:tree|blob)/(.+)|(https?://[^/]+/[^/]+/[^/]+)/(?:tree|blob)/(.+)")
_URL = re.compile(
    r"(?:https?|ssh|git)://(?:\w[\w.-]*@)?(?:\w[\w.-]*|\[[\da-f:]+\])(?::\d{1,5})?/[^-].*|file:///.+", re.I
)
_SCP = re.compile(r"\w[\w.-]*@\w[\w.-]*:[^-].*")


class Address(NamedTuple):
    url: str
    ref: str | None = None
    folder: str = ""
    tree: str | None = None
    """`REF/FOLDER` of a /tree/ address: only the repository knows where the ref ends."""

    def split(self, ref: str) -> "Address | None":
        """This /tree/ address, if it starts with `ref`."""
        if self.tree and f"{self.tree}/".startswith(f"{ref}/"):
            return Address(self.url, ref, self.tree[len(ref) + 1 :])
        return None

    @property
    def name(self) -> str:
        """A short name for the source: the repository's, or its owner's where that says more."""
        *_, owner, repository = ("", *re.split(r"[/:]", self.url.removesuffix(".git")))
        generic = repository.lower() in ("skills", "agent-skills", "agents")
        return re.sub(r"[^a-z0-9]+", "-", (owner if generic else repository).lower()).strip("-") or "skills"


def parse_address(text: str) -> Address | None:
    location, _, ref = text.strip().partition("#")
    location = location.rstrip("/")
    if not text.isprintable():
        return None
    if location.startswith("gitlab:"):
        location = "https://gitlab.com/" + location.removeprefix("gitlab:")
    elif location.startswith(("github.com/", "gitlab.com/")):
        location = "https://" + location
    if short := _SHORTHAND.fullmatch(location):
        address = Address(f"{GITHUB}/{short[1]}", ref or None, short[2] or "")
    elif (tree := _TREE.fullmatch(location.partition("?")[0])) and _URL.fullmatch(location):
        path = unquote(tree[2] or tree[4]).removesuffix("/SKILL.md")
        address = Address(tree[1] or tree[3], tree=path.rstrip("/"))
    elif _URL.fullmatch(location) or _SCP.fullmatch(location):
        address = Address(location.removesuffix(".git") if location.startswith(GITHUB + "/") else location, ref or None)
    else:
        return None
    steps = f"{address.url}/{address.tree or address.folder}".split("/")
    return None if ".." in steps or "." in steps else address


def split_skill(text: str) -> tuple[str, str | None]:
    """`SOURCE@SKILL` as its two parts. The `@` picks a skill, never a version."""
    match = re.fullmatch(r"(.*[^:/])@([\w*?-]+)", text)
    return (match[1], match[2].lower()) if match else (text, None)
