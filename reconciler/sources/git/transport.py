"""A connection to a repository, over whichever protocol its address names."""

import logging
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit

from dulwich.client import GitClient, TCPGitClient
from dulwich.errors import ApplyDeltaError, FileFormatException, GitProtocolError, NotGitRepository
from dulwich.object_store import ObjectStoreGraphWalker
from dulwich.objects import ObjectID
from dulwich.repo import Repo

from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure
from reconciler.net import failures, retries
from reconciler.sources.git.address import Address
from reconciler.sources.git.pack import Download, Objects
from reconciler.sources.git.refs import Refs

Wants = Callable[[Refs], Iterable[str]]
"""Picks the ids of the objects to fetch, given the repository's refs."""
_DAMAGED = (ApplyDeltaError, FileFormatException, zlib.error, AssertionError, LookupError, ValueError)

logging.getLogger("dulwich").addHandler(logging.NullHandler())  # it logs each server without filters


def local_path(url: str) -> str:
    from urllib.request import url2pathname

    return url2pathname(url.removeprefix("file://"))


class LocalTransport:
    """A file:// repository, whose objects are all at hand."""

    def __init__(self, url: str) -> None:
        self._repository = Repo(local_path(url))
        self.objects = self._repository.object_store

    def close(self) -> None:
        self._repository.close()

    def fetch(self, wants: Wants, *, depth: int | None, blobs: bool) -> None:
        wants(self._repository.get_refs())

    def skipped(self) -> int:
        return 0


class NetworkTransport:
    """A repository on a server, and a scratch store of the objects that have been fetched from it."""

    def __init__(self, address: Address, machine: Machine) -> None:
        self._url, self._user = address.url, address.user
        self._machine = machine
        # Not all of refs/: GitHub lists every pull request there.
        self._ref_prefixes = [b"HEAD", b"refs/heads/", b"refs/tags/", (address.ref or "HEAD").encode()]
        self._resources = ExitStack()
        self._client, self._path = self._connect()
        self.objects = self._resources.enter_context(closing(Objects(machine)))

    def close(self) -> None:
        self._resources.close()

    def skipped(self) -> int:
        """How many of the objects that it was sent were too large to keep."""
        return self.objects.skipped

    def _connect(self) -> tuple[GitClient, str]:
        """A client, and the repository's path for it."""
        if self._url.startswith(("http://", "https://")):
            from reconciler.sources.git import http

            return self._resources.enter_context(http.connect(self._url, self._user, self._machine))
        if self._url.startswith("git://"):
            address = urlsplit(self._url)
            client = TCPGitClient(address.hostname or "", address.port, timeout=retries.TIMEOUT, quiet=True)
            return client, address.path
        from reconciler.sources.git import ssh

        return ssh.connect(self._url, self._machine)

    def fetch(self, wants: Wants, *, depth: int | None, blobs: bool) -> None:
        """Add the wanted objects to `objects`. Raises `GitProtocolError` if the server refuses."""
        retries.with_retries(lambda: self._fetch_once(wants, depth=depth, blobs=blobs))

    def _fetch_once(self, wants: Wants, *, depth: int | None, blobs: bool) -> None:
        def determine_wants(refs: Refs, depth: int | None = None) -> list[ObjectID]:
            return [ObjectID(sha.encode()) for sha in wants(refs)]

        we_have_nothing = ObjectStoreGraphWalker([], lambda _: [])
        with Download(self._machine) as pack:
            try:
                self._client.fetch_pack(
                    self._path,
                    determine_wants,
                    we_have_nothing,
                    pack.receive,
                    depth=depth,
                    ref_prefix=self._ref_prefixes,
                    filter_spec=None if blobs else b"blob:none",
                )
            except GitProtocolError as error:
                if pack.tell():  # the server had agreed, so this is no refusal
                    raise retries.Transient(_protocol_failure(self._url, error), wait=0) from None
                raise
            self.objects.unpack(pack)


def open_transport(address: Address, machine: Machine) -> LocalTransport | NetworkTransport:
    if address.url.startswith("file://"):
        return LocalTransport(address.url)
    return NetworkTransport(address, machine)


@contextmanager
def explained(url: str) -> Iterator[None]:
    """Turn whatever goes wrong with the repository at this address into a `Failure`."""
    try:
        yield
    except NotGitRepository:
        raise Failure(Code.NOT_FOUND, f"the repository was not found at {url}", hint="Check the address.") from None
    except GitProtocolError as error:
        raise _protocol_failure(url, error) from None
    except _DAMAGED:
        raise Failure(Code.BAD_ANSWER, f"{url} sent damaged or incomplete data", hint="Try again.") from None
    except OSError as error:
        cause = error.strerror or str(error)
        if error.filename:
            cause = f"{error.filename}: {cause}"
        raise failures.unreachable(url, cause) from None


def _protocol_failure(url: str, error: GitProtocolError) -> Failure:
    """Servers and ssh give their reasons only as text."""
    said = re.sub(r"[^!-~]+", " ", str(error)).strip()[:200]
    if re.search(r"rate limit|too many", said, re.I):
        return failures.rate_limited(url, said, takes_token=True)
    if re.search(r"not exported|does not appear|not (be )?found", said, re.I):
        return Failure(Code.NOT_FOUND, f"the repository was not found at {url} ({said})", hint="Check the address.")
    if re.search(r"denied|host key|resolve host|connect to host", said, re.I):
        code = Code.ACCESS_DENIED if "denied" in said.lower() else Code.UNREACHABLE
        return Failure(code, f"cannot reach {url} ({said})", hint="Check the address and your ssh key.")
    return failures.cut_short(url, said)
