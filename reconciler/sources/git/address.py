"""The address of a git source, in each of its spellings."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from reconciler.core.skills import rule_name, slug

GITHUB = "https://github.com"
_ALIASES = {"gitlab:": "https://gitlab.com/", "gitlab.com/": "https://gitlab.com/", "github.com/": GITHUB + "/"}
_GENERIC_NAMES = ("skills", "agent-skills", "agents")
_MAX_PORT = 65535

_GITHUB_REPOSITORY = re.compile(
    rf"(?:github:|{re.escape(GITHUB)}/)?(?P<name>[A-Za-z0-9][\w-]*/[\w.-]+?)(?:\.git)*(?:/(?P<folder>.*))?", re.A
)
# No user, host or path may start with a dash, which ssh or git would take for an option.
_URL = re.compile(
    r"(?:https?|ssh|git)://(?:\w[\w.-]*@)?(?:\w[\w.-]*|\[[\da-fA-F:]+\])(?::(?P<port>\d{1,5}))?/[^-].*", re.A
)
_SCP_OR_FILE = re.compile(r"\w[\w.-]*@\w[\w.-]*:[^-].*|file:///.+", re.A)
_GITLAB_PAGE = re.compile(r"(?P<repository>https?://[^/]+/.+?)/-/(?:tree|blob)/(?P<path>.+)")
_GITHUB_PAGE = re.compile(r"(?P<repository>https?://[^/]+/[^/]+/[^/]+)/(?:tree|blob)/(?P<path>.+)")


class Address(NamedTuple):
    """A repository, and the ref and the folder in it that a source names."""

    url: str
    ref: str | None = None
    folder: str = ""
    tree: str | None = None
    """`REF/FOLDER` of a /tree/ address: only the repository knows where the ref ends."""

    def split(self, ref: str) -> "Address | None":
        """This /tree/ address as `ref` and a folder, if it starts with `ref`."""
        if self.tree and f"{self.tree}/".startswith(f"{ref}/"):
            return Address(self.url, ref, folder=self.tree[len(ref) + 1 :])
        return None

    @property
    def name(self) -> str:
        """A short name for the source: the repository's, or its owner's where that says more."""
        steps = re.split(r"[/:]", self.url.removesuffix(".git"))
        name = steps.pop()
        if name.lower() in _GENERIC_NAMES and steps:
            name = steps.pop()
        return slug(name) or "skills"


def parse_address(text: str) -> Address | None:
    """The address that a text spells, or None if it is not a git source's."""
    if not text.isprintable():
        return None
    location, _, ref = text.strip().partition("#")
    location = _tidy(location)
    page = _GITLAB_PAGE.fullmatch(location) or _GITHUB_PAGE.fullmatch(location)
    address = _from_page(page["repository"], page["path"]) if page else _from_location(location, ref or None)
    if not address:
        return None
    steps = f"{address.url}/{address.tree or address.folder}".split("/")
    if ".." in steps or "." in steps:
        return None
    return address


def _tidy(location: str) -> str:
    for alias, start in _ALIASES.items():
        if location.startswith(alias):
            location = start + location.removeprefix(alias)
    if location.startswith(("http://", "https://")):
        # A user name or a query may be a token, which must reach no lock or message.
        location = re.sub(r"^(https?://)[\w.-]+@", r"\1", location).partition("?")[0]
        location = re.sub(r"^https?://(?i:(?:www\.)?github\.com)/", GITHUB + "/", location)
    return location.rstrip("/ ")


def _from_location(location: str, ref: str | None) -> Address | None:
    on_github = _GITHUB_REPOSITORY.fullmatch(location)
    if on_github:
        return Address(f"{GITHUB}/{on_github['name']}", ref, folder=on_github["folder"] or "")
    url = _URL.fullmatch(location)
    if url and int(url["port"] or 0) <= _MAX_PORT:
        return Address(location, ref)
    if _SCP_OR_FILE.fullmatch(location):
        return Address(location, ref)
    return None


def _from_page(repository: str, path: str) -> Address | None:
    """The address of a folder or a SKILL.md, as a browser shows it."""
    address = _from_location(_tidy(repository), ref=None)
    if not address or address.folder:
        return None
    tree = unquote(path).removesuffix("/SKILL.md").strip("/")
    return Address(address.url, tree=tree)


def split_skill(text: str) -> tuple[str, str | None]:
    """`SOURCE@SKILL` as its two parts. The `@` picks a skill, never a version."""
    match = re.fullmatch(r"(?P<source>.*[^:/])@(?P<skill>[^@/\\#]+)", text)
    is_ssh_address = match and ":" in match["skill"] and re.fullmatch(r"\w[\w.-]*", match["source"])  # user@host:path
    if not match or is_ssh_address or not rule_name(match["skill"]):
        return text, None
    return match["source"], rule_name(match["skill"])
