"""Fetching as little of a repository as its server allows."""

import logging
import re
import stat
import zlib
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from dulwich.client import GitClient, TCPGitClient, get_transport_and_path
from dulwich.errors import ApplyDeltaError, FileFormatException, GitProtocolError, NotGitRepository
from dulwich.object_store import ObjectStoreGraphWalker
from dulwich.objects import parse_tree
from dulwich.repo import Repo

from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, did_you_mean
from reconciler.sources.git import ATTEMPTS, MAX_PATH, TIMEOUT, Cut, Listing, check_totals, too_large
from reconciler.sources.git.address import Address
from reconciler.sources.git.pack import COMMIT, TAG, TREE, Download, Objects

Wants = Callable[[Mapping[Any, Any]], Iterable[str]]
"""Picks object ids, given the server's refs."""
_DAMAGED = (ApplyDeltaError, FileFormatException, zlib.error, AssertionError, LookupError, ValueError)
_CAUSES = (
    (r"rate limit|too many", "{} is rate limiting this machine", "Try again later, or use a token."),
    (r"not exported|does not appear|not (be )?found", "the repository was not found at {}", "Check the address."),
    (r"denied|host key|resolve host|connect to host", "cannot reach {}", "Check the address and your ssh key."),
    (r"", "the transfer from {} was cut short", "Try again."),
)
logging.getLogger("dulwich").addHandler(logging.NullHandler())  # it logs each server without filters


def _connect(url: str, machine: Machine) -> tuple[GitClient, str]:
    """A client, and the repository's path for it."""
    if url.startswith(("http://", "https://")):
        from reconciler.sources.git.http import connect

        return connect(url, machine)
    if url.startswith("git://"):
        parts = urlsplit(url)
        return TCPGitClient(parts.hostname or "", parts.port, timeout=TIMEOUT, quiet=True), parts.path
    ssh = f"ssh -o ConnectTimeout={TIMEOUT} -o ServerAliveInterval=10 -o ServerAliveCountMax=3"
    return get_transport_and_path(url, quiet=True, ssh_command=machine.env.get("GIT_SSH_COMMAND") or ssh)


def _resolve(address: Address, refs: Mapping[Any, Any]) -> tuple[Address, str]:
    """The address with its ref known, and an object id, which may be abbreviated."""
    names = {name.decode(errors="replace"): sha.decode() for name, sha in refs.items() if sha}
    candidates = [address]
    if address.tree:
        steps = address.tree.split("/")
        candidates = [address.split("/".join(steps[:count])) or address for count in range(len(steps), 0, -1)]
    asked = candidates[-1].ref or ""
    # As in git, a whole id is never a name: a branch so called must not stand in for the commit.
    for candidate in () if re.fullmatch(r"[0-9a-fA-F]{40}", asked) else candidates:
        ref = candidate.ref or "HEAD"
        for name in (f"refs/tags/{ref}", f"refs/heads/{ref}", ref):
            if name in names:
                return candidate, names[name]
    if not asked:
        raise Failure(Code.UNREACHABLE, f"{address.url} has no default branch", hint="Name a branch after `#`.")
    if re.fullmatch(r"[0-9a-fA-F]{7,40}", asked):
        return candidates[-1], asked.lower()
    known = (name.split("/", 2)[-1] for name in names if name.startswith("refs/") and "^" not in name)
    raise Failure(
        Code.UNREACHABLE,
        f"{address.url} has no branch or tag {asked!r}",
        hint=did_you_mean(asked, known) or "Check the ref.",
    )


def _tips(refs: Mapping[Any, Any]) -> set[str]:
    return {sha.decode() for name, sha in refs.items() if not name.endswith(b"^{}")}


class Remote:
    """One repository, and a scratch store for what has been fetched from it."""

    def __init__(self, address: Address, machine: Machine) -> None:
        self.url = address.url
        # Not all of refs/: GitHub lists every pull request there.
        self._prefixes = [b"HEAD", b"refs/heads/", b"refs/tags/", (address.ref or "HEAD").encode()]
        self._local: Repo | None = None
        self._store: Any
        with self._errors():
            if self.url.startswith("file://"):
                from urllib.request import url2pathname

                self._local = Repo(url2pathname(self.url.removeprefix("file://")))
                self._store = self._local.object_store
            else:
                self._client, self._path = _connect(self.url, machine)
                self._store = Objects()

    def close(self) -> None:
        (self._local or self._store).close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except NotGitRepository:
            raise Failure(
                Code.UNREACHABLE, f"the repository was not found at {self.url}", hint="Check the address."
            ) from None
        except (GitProtocolError, Cut) as error:
            said = re.sub(r"[^!-~]+", " ", str(error)).strip()[:200]
            message, hint = next(cause[1:] for cause in _CAUSES if re.search(cause[0], said, re.I))
            raise Failure(Code.UNREACHABLE, f"{message.format(self.url)} ({said})", hint=hint) from None
        except _DAMAGED:
            raise Failure(Code.UNREACHABLE, f"{self.url} sent damaged or incomplete data", hint="Try again.") from None
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error
            raise Failure(
                Code.UNREACHABLE, f"cannot reach {self.url} ({cause})", hint="Check the address and the network."
            ) from None

    def _fetch_once(self, wants: Wants, depth: int | None, blobs: bool) -> None:
        def determine(refs: Any, depth: int | None = None) -> Any:
            return [sha.encode() for sha in wants(refs)]

        if self._local:
            wants(self._local.get_refs())
            return
        nothing = ObjectStoreGraphWalker([], lambda _: [])
        options: dict[str, Any] = {"ref_prefix": self._prefixes, "filter_spec": None if blobs else b"blob:none"}
        with Download() as pack:
            try:
                self._client.fetch_pack(self._path, determine, nothing, pack.receive, depth=depth, **options)
            except GitProtocolError as error:
                raise Cut(error) if pack.tell() else error from None
            self._store.unpack(pack)

    def _fetch(self, wants: Wants, *, depth: int | None, blobs: bool) -> None:
        for _ in range(ATTEMPTS - 1):
            with suppress(Cut):
                return self._fetch_once(wants, depth, blobs)
        return self._fetch_once(wants, depth, blobs)

    def _try(self, wants: Wants, *, depth: int | None, blobs: bool) -> GitProtocolError | None:
        """A fetch by object id. Servers may refuse that, and the caller then asks for more."""
        try:
            self._fetch(wants, depth=depth, blobs=blobs)
        except GitProtocolError as refusal:
            return refusal
        return None

    def _commits(self, sha: str) -> set[str]:
        """The fetched commits that an id could mean. It may be abbreviated, or a tag's."""
        commits = set()
        for match in self._store.iter_prefix(sha.encode()) if len(sha) < 40 else [sha.encode()]:
            while match in self._store:
                kind, data = self._store.get_raw(match)
                if kind == COMMIT:
                    commits.add(match.decode())
                if kind != TAG:
                    break
                match = data.removeprefix(b"object ")[:40]
        return commits

    def commit(self, address: Address, pinned: str | None, cached: Container[str]) -> tuple[Address, str]:
        """The pinned commit, or the one that the address names now. Unless `cached`, its trees are fetched."""
        found: list[tuple[Address, str]] = []

        def wants(refs: Mapping[Any, Any]) -> list[str]:
            found[:] = [(address, pinned) if pinned else _resolve(address, refs)]
            return [sha for _, sha in found if len(sha) == 40 and sha not in cached]

        with self._errors():
            if (refusal := self._try(wants, depth=1, blobs=False)) and not found:
                raise refusal
            address, sha = found[0]
            if len(sha) > 40:
                raise Failure(
                    Code.UNREACHABLE, f"{self.url} is a SHA-256 repository", hint="Clone it, and use the folder."
                )
            if sha in cached:
                return address, sha
            if not self._commits(sha):
                self._fetch(_tips, depth=None, blobs=False)
            commits = self._commits(sha)
        if len(commits) > 1:
            raise Failure(Code.UNREACHABLE, f"{self.url} has more than one commit {sha}", hint="Write more of the id.")
        if not commits:
            hint = "Its history may have been rewritten: run `skillmcp update`." if pinned else "Check the commit."
            raise Failure(Code.UNREACHABLE, f"{self.url} has no commit {sha}", hint=hint)
        return address, commits.pop()

    def listing(self, commit: str) -> Listing:
        files: Listing = {}
        seen: set[str] = set()
        count = 0
        with self._errors():
            pending = [("", self._store.get_raw(commit.encode())[1].removeprefix(b"tree ")[:40])]
            while pending:
                folder, sha = pending.pop()
                kind, tree = self._store.get_raw(sha)
                for name, mode, sha in parse_tree(tree, 20):
                    path = folder + name.decode(errors="replace").replace("/", "\\")
                    if kind != TREE or (path in seen and "\ufffd" not in path):
                        raise ValueError("not a tree that git would write")
                    if len(path) > MAX_PATH:
                        raise too_large(f"{MAX_PATH:,} characters in a path")
                    seen.add(path)
                    check_totals(files=(count := count + 1))
                    if stat.S_ISDIR(mode):
                        pending.append((path + "/", sha))
                    elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                        files[path] = (mode, sha.decode())
        return files

    def blobs(self, commit: str, shas: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        shas = list(shas)

        def missing(_refs: object = None) -> list[str]:
            return [sha for sha in shas if sha.encode() not in self._store]

        with self._errors():
            if missing():
                self._try(missing, depth=None, blobs=True)
            if missing():
                self._try(lambda _: [commit], depth=1, blobs=True)
            if missing():
                self._fetch(_tips, depth=None, blobs=True)
            if missing():
                hint = "Its history may have been rewritten: run `skillmcp update`."
                raise Failure(Code.UNREACHABLE, f"{self.url} lacks files of commit {commit}", hint=hint)
            for sha in shas:
                yield sha, self._store.get_raw(sha.encode())[1]
