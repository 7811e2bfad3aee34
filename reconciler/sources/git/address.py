"""The spellings of a git source."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from reconciler.manifest.layers import slug

GITHUB = "https://github.com"
_ALIASES = {"gitlab:": "https://gitlab.com/", "gitlab.com/": "https://gitlab.com/", "github.com/": GITHUB + "/"}
_SHORTHAND = re.compile(rf"(?:github:|{re.escape(GITHUB)}/)?([A-Za-z0-9][\w-]*/[\w.-]+?)(?:\.git)*(?:/(.*))?", re.A)
_TREE = re.compile(r"(https?://[^/]+/.+?)/-/(?:tree|blob)/(.+)|(https?://[^/]+/[^/]+/[^/]+)/(?:tree|blob)/(.+)")
_URL = re.compile(r"(?:https?|ssh|git)://(?:\w[\w.-]*@)?(?:\w[\w.-]*|\[[\da-fA-F:]+\])(?::(\d{1,5}))?/[^-].*", re.A)
_OTHER = re.compile(r"\w[\w.-]*@\w[\w.-]*:[^-].*|file:///.+", re.A)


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
        return slug(owner if generic else repository) or "skills"


def _tidy(location: str) -> str:
    for alias, start in _ALIASES.items():
        if location.startswith(alias):
            location = start + location.removeprefix(alias)
    if location.startswith(("http://", "https://")):
        # A user name or a query may be a token, which must reach no lock or message.
        location = re.sub(r"^(https?://)[\w.-]+@", r"\1", location).partition("?")[0]
        location = re.sub(r"^https?://(?i:(?:www\.)?github\.com)/", GITHUB + "/", location)
    return location.rstrip("/ ")


def _repository(location: str) -> Address | None:
    if short := _SHORTHAND.fullmatch(location):
        return Address(f"{GITHUB}/{short[1]}", folder=short[2] or "")
    if url := _URL.fullmatch(location):
        return Address(location) if int(url[1] or 0) < 2**16 else None
    return Address(location) if _OTHER.fullmatch(location) else None


def parse_address(text: str) -> Address | None:
    location, _, ref = text.strip().partition("#")
    location = _tidy(location)
    if tree := _TREE.fullmatch(location):
        path = unquote(tree[2] or tree[4]).removesuffix("/SKILL.md")
        address = _repository(_tidy(tree[1] or tree[3]))
        address = address._replace(tree=path.strip("/")) if address and not address.folder else None
    else:
        address = _repository(location)
        address = address and address._replace(ref=ref or None)
    if not address or not text.isprintable():
        return None
    steps = f"{address.url}/{address.tree or address.folder}".split("/")
    return None if ".." in steps or "." in steps else address


def split_skill(text: str) -> tuple[str, str | None]:
    """`SOURCE@SKILL` as its two parts. The `@` picks a skill, never a version."""
    match = re.fullmatch(r"(.*[^:/])@([\w*?-]+)", text)
    return (match[1], match[2].lower()) if match else (text, None)
