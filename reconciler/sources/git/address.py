"""The address of a git source, in each of its spellings."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Problem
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
    r"(?:https?://|(?:ssh|git)://(?:\w[\w.-]*@)?)(?:\w[\w.-]*|\[[\da-fA-F:]+\])(?::(?P<port>\d{1,5}))?/[^-].*", re.A
)
_SCP_OR_FILE = re.compile(r"\w[\w.-]*@\w[\w.-]*:[^-].*|file:///.+", re.A)
_END_OF_REPOSITORY = re.compile(r"(?<=[^/]\.git)/(?!\.git$)|//")
_HOST = re.compile(r"\w+://[^/]*/+|[^:]*:/*")
_PAGES = (
    r"(https?://[^/]+/.+?)/-/(?:tree|blob)/(.+)",  # GitLab
    r"(https?://[^/]+/[^/]+/[^/]+)/(?:tree|blob|src/(?:branch|tag|commit))/(.+)",  # GitHub, Gitea
    r"(https://bitbucket\.org/[^/]+/[^/]+)/src/(.+)",
)
_REF_KEYS = ("ref", "branch", "tag", "rev", "commit", "at", "h", "version")
_FOLDER_KEYS = ("path", "dir", "folder", "subdir", "subdirectory")
_KEYS_FOR_A_BROWSER = ("", "tab", "plain", "raw", "_a", "anchor")


class Address(NamedTuple):
    """A repository, and the ref and the folder in it that a source names."""

    url: str
    ref: str | None = None
    folder: str = ""
    tree: str | None = None
    """`REF/FOLDER` of a /tree/ address: only the repository knows where the ref ends."""
    user: str | None = None
    """The name before the host of an HTTP address. It is kept out of `url`, which locks and messages show."""
    is_branch: bool = False
    """The address says that its ref is a branch, so a tag of that name does not win."""
    unused: tuple[str, ...] = ()
    """The parts that mean nothing to us, without their values, which may be tokens."""

    def split(self, ref: str) -> "Address | None":
        """This /tree/ address as `ref` and a folder, if it starts with `ref`."""
        if self.tree and f"{self.tree}/".startswith(f"{ref}/"):
            return self._replace(ref=ref, folder=self.tree[len(ref) + 1 :], tree=None)
        return None

    def inside(self, folder: str) -> "Address":
        """The address of a folder in this one's."""
        path = "/".join(filter(None, f"{self.tree or self.folder}/{folder}".split("/")))
        path = path.removesuffix("/SKILL.md")
        return self._replace(tree=path) if self.tree else self._replace(folder=path)

    @property
    def name(self) -> str:
        """A short name for the source: the repository's, or its owner's where that says more."""
        steps = re.split(r"[/:]", self.url.removesuffix(".git"))
        name = steps.pop()
        if name.lower() in _GENERIC_NAMES and steps:
            name = steps.pop()
        return slug(name) or "skills"

    @property
    def unused_problem(self) -> Problem:
        message = f"{' and '.join(self.unused)} in the address cannot be used"
        return Problem(
            Code.INVALID_ADDRESS, message, hint="Remove it. Name one branch or tag, and a folder after `//`."
        )


def parse_address(text: str) -> Address | None:
    """The address that a text spells, or None if it is not a git source's."""
    if not text.isprintable():
        return None
    location, _, fragment = text.strip().partition("#")
    location, _, query = location.partition("?")
    login = re.match(r"(https?://)([\w.%+-]+)@", location, re.A)
    location = _tidy(login[1] + location[login.end() :] if login else location)
    address = _from_page(location, fragment) or _from_location(location, fragment or None)
    if not address:
        return None
    address = _with_query(address._replace(user=unquote(login[2]) if login else None), query)
    path = f"{address.url}/{address.tree or address.folder}"
    is_sound = {".", ".."}.isdisjoint(path.split("/")) and f"{path}{address.ref}".isprintable()
    return address if is_sound else None


def _tidy(location: str) -> str:
    for alias, start in _ALIASES.items():
        if location.startswith(alias):
            location = start + location.removeprefix(alias)
    return re.sub(r"^https?://(?i:(?:www\.)?github\.com)/", GITHUB + "/", location).rstrip("/ ")


def _from_location(location: str, ref: str | None) -> Address | None:
    on_github = _GITHUB_REPOSITORY.fullmatch(location)
    if on_github:
        return Address(f"{GITHUB}/{on_github['name']}", ref).inside(on_github["folder"] or "")
    url = _URL.fullmatch(location)
    host = _HOST.match(location)
    is_valid = int(url["port"] or 0) <= _MAX_PORT if url else _SCP_OR_FILE.fullmatch(location)
    if not (is_valid and host):
        return None
    end = _END_OF_REPOSITORY.search(location, host.end())
    if not end:
        return Address(location, ref)
    return Address(location[: end.start()].rstrip(), ref).inside(location[end.end() :])


def _from_page(location: str, fragment: str) -> Address | None:
    """The address of a folder or a SKILL.md, as a browser shows it."""
    pages = (re.fullmatch(pattern, location) for pattern in _PAGES if location.startswith("http"))
    page = next(filter(None, pages), None)
    address = _from_location(_tidy(page[1]), ref=None) if page else None
    if not (page and address) or address.folder:
        return None
    is_anchor = fragment in ("", "readme") or location.endswith(".md")
    return address._replace(tree=unquote(page[2]), unused=() if is_anchor else (f"#{fragment}",)).inside("")


def _with_query(address: Address, query: str) -> Address:
    for parameter in filter(_is_for_git, query.split("&")):
        key, _, value = map(unquote, parameter.partition("="))
        if key in _FOLDER_KEYS and address.tree:
            address = address.inside(value)
        elif key in _FOLDER_KEYS:
            address = address._replace(folder="").inside(value).inside(address.folder)
        elif key == "ref_type":
            address = address._replace(is_branch=value == "heads")
        else:
            with_ref = _with_ref(address, key, value) if key in _REF_KEYS else None
            address = with_ref or address._replace(unused=(*address.unused, f"?{key}=" if value else "?..."))
    return address


def _with_ref(address: Address, key: str, value: str) -> Address | None:
    """None if the address names another ref already."""
    # Azure DevOps starts a branch with GB, a tag with GT and a commit with GC.
    kind = re.match("G[BTC]|" if key == "version" else "refs/heads/|refs/tags/|", value)
    assert kind
    ref = value[kind.end() :]
    address = address._replace(is_branch=address.is_branch or key == "branch" or kind[0] in ("GB", "refs/heads/"))
    if address.tree:
        return address.split(ref)
    return address._replace(ref=ref) if ref and address.ref in (None, ref) else None


def _is_for_git(parameter: str) -> bool:
    key = parameter.partition("=")[0]
    return key not in _KEYS_FOR_A_BROWSER and not key.startswith("utm_")


def without_page_settings(text: str) -> str:
    """An address without those parts of its query that only say how a browser shows the page."""
    location, mark, fragment = text.partition("#")
    location, _, query = location.partition("?")
    query = "&".join(filter(_is_for_git, query.split("&")))
    return (f"{location}?{query}" if query else location) + mark + fragment


def fetched_url(url: str, machine: Machine) -> str:
    """The address to fetch from, which for GitHub may be a mirror's."""
    if not url.startswith(GITHUB + "/"):
        return url
    mirror = machine.env.get("SKILLMCP_GITHUB_URL", "").rstrip("/")
    if not mirror:
        return url + ".git"
    if not re.match(r"https?://[^/]", mirror):
        hint = "Start it with https://, or unset it."
        raise Failure(Code.INVALID_ADDRESS, "SKILLMCP_GITHUB_URL is not an HTTP address", hint=hint)
    return mirror + url.removeprefix(GITHUB)


def split_skill(text: str) -> tuple[str, str | None]:
    """`SOURCE@SKILL` as its two parts. The `@` picks a skill, never a version."""
    match = re.fullmatch(r"(?P<source>.*[^:/])@(?P<skill>[^@/\\#]+)", text)
    is_ssh_address = match and ":" in match["skill"] and re.fullmatch(r"\w[\w.-]*", match["source"])  # user@host:path
    if not match or is_ssh_address or not rule_name(match["skill"]):
        return text, None
    return match["source"], rule_name(match["skill"])
