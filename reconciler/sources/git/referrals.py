"""Where an untrusted repository may send us: the addresses of its submodules, plugins and LFS files."""

import posixpath
import re
from urllib.parse import urlsplit

from reconciler.core import credentials
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure
from reconciler.sources.git.address import Address, fetched_url, parse_address
from reconciler.sources.git.hosts import may_be_this_machine

_PUBLIC_HOSTS = ("github.com", "gitlab.com")
_HOST_AND_PATH = re.compile(r"(\w+://[^/]*/|[^:]*:)(.*)")


def referred_address(url: str, referrer: Address, machine: Machine) -> Address:
    """The repository that `referrer` means by `url`. No message quotes the URL, which may hold a token."""
    user = None
    if url.startswith(("./", "../")):
        url, user = _relative_to(referrer.url, url), referrer.user
    elif url.startswith("/"):
        url = f"file://{url}"
    if credentials.in_address(url):
        raise Failure(Code.CREDENTIAL, "the address holds credentials")
    address = parse_address(url) if ":" in url else None
    if not address:
        raise Failure(Code.INVALID_ADDRESS, "the address is not that of a git repository")
    refuse_this_machine(address.url, referrer, machine)
    if _is_better_over_https(address.url, referrer):
        address = parse_address(over_https(address.url)) or address
    return address._replace(user=address.user or user)


def _relative_to(base: str, url: str) -> str:
    """As in git, `..` takes the repository's own name off."""
    start, path = _split(base)
    joined = posixpath.normpath(f"{path}/{url}")
    if joined.split("/")[0] in (".", ".."):
        raise Failure(Code.INVALID_ADDRESS, "the relative address leads above its host")
    return start + joined


def _split(url: str) -> tuple[str, str]:
    match = _HOST_AND_PATH.fullmatch(url)
    assert match
    return match[1], match[2]


def _host_of(url: str) -> str:
    try:
        return urlsplit(url if "://" in url else f"ssh://{url.partition(':')[0]}").hostname or ""
    except ValueError:
        return ""


def over_https(url: str) -> str:
    """The same repository on its host's web server."""
    if url.startswith("http://"):
        return url.replace("http", "https", 1)
    return f"https://{_host_of(url)}/{_split(url)[1].lstrip('/')}"


def _is_better_over_https(url: str, referrer: Address) -> bool:
    """Whoever uses HTTPS may have no ssh key, and their password must not be made to travel in the clear."""
    if url.startswith(("https://", "file://")) or not referrer.url.startswith("https://"):
        return False
    if url.startswith("http://"):
        return not may_be_this_machine(_host_of(url))
    return _host_of(url) in (*_PUBLIC_HOSTS, _host_of(referrer.url))


def refuse_this_machine(url: str, referrer: Address, machine: Machine) -> None:
    """Only a repository on this machine's disk may name its files, and only one on this machine its servers."""
    if referrer.url.startswith("file://"):
        return
    own_name = machine.host.lower()
    is_served_here = may_be_this_machine(_host_of(fetched_url(referrer.url, machine)), own_name)
    if url.startswith("file://") or (may_be_this_machine(_host_of(url), own_name) and not is_served_here):
        raise Failure(Code.UNSAFE_SOURCE, "the address leads to this machine")
