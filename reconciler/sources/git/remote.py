"""Fetching as little of a repository as its server allows."""

import os
import re
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from typing import Any

from dulwich.errors import ChecksumMismatch, FileFormatException, GitProtocolError, NotGitRepository
from dulwich.object_store import DiskObjectStore, ObjectStoreGraphWalker
from dulwich.objects import Commit, Tag, Tree
from dulwich.repo import Repo

from reconciler.errors import Failure, nearest
from reconciler.machine import Machine
from reconciler.sources.git.address import Address
from reconciler.sources.git.transport import connect

MAX_DOWNLOAD_BYTES = 2**30
MAX_REPOSITORY_FILES = 500_000
Listing = dict[str, tuple[int, str]]
"""The mode and object id of each file of a commit, by path."""


def _resolve(address: Address, refs: Mapping[Any, Any]) -> tuple[Address, str]:
    """The address with its ref known, and an object id, which may be abbreviated."""
    names = {name.decode(errors="replace"): sha.decode() for name, sha in refs.items() if sha}
    candidates = [address]
    if address.tree:
        steps = address.tree.split("/")
        candidates = [address.split("/".join(steps[:count])) or address for count in range(len(steps), 0, -1)]
    for candidate in candidates:
        ref = candidate.ref or "HEAD"
        for name in (f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}", ref):
            if name in names:
                return candidate, names[name]
    if not (asked := candidates[-1].ref):
        raise Failure(f"{address.url} has no default branch", hint="Name a branch after `#`.")
    if re.fullmatch(r"[0-9a-fA-F]{7,40}", asked):
        return candidates[-1], asked.lower()
    known = (name.split("/", 2)[-1] for name in names if name.startswith("refs/") and "^" not in name)
    raise Failure(f"{address.url} has no branch or tag {asked!r}", hint=nearest(asked, known) or "Check the ref.")


class Remote:
    """One repository, and a scratch store for what has been fetched from it."""

    def __init__(self, url: str, machine: Machine) -> None:
        self.url = url
        self._exit = ExitStack()
        self._local: Repo | None = None
        self._store: Any
        self._refusal: GitProtocolError | None = None
        with self._errors():
            if url.startswith("file://"):
                from urllib.request import url2pathname

                self._local = self._exit.enter_context(Repo(url2pathname(url.removeprefix("file://"))))
                self._store = self._local.object_store
            else:
                self._client, self._path = connect(url, machine)
                self._scratch = self._exit.enter_context(TemporaryDirectory(prefix="skillmcp-"))
                self._store = DiskObjectStore.init(os.path.join(self._scratch, "objects"))
                self._exit.callback(self._store.close)

    def close(self) -> None:
        self._exit.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except NotGitRepository:
            raise Failure(f"the repository was not found at {self.url}", hint="Check the address.") from None
        except (
            GitProtocolError,
            ChecksumMismatch,
            FileFormatException,
            zlib.error,
            EOFError,
            AssertionError,
            ValueError,
        ) as error:
            said = " ".join(str(error).split())[:200]
            if re.search(r"not exported|not found|does not appear|could not be found", said, re.I):
                raise Failure(
                    f"the repository was not found at {self.url} ({said})", hint="Check the address."
                ) from None
            if re.search(r"denied|host key|resolve host|refused", said, re.I):
                raise Failure(f"cannot reach {self.url} ({said})", hint="Check the address and your ssh key.") from None
            raise Failure(f"the transfer from {self.url} was cut short ({said})", hint="Try again.") from None
        except OSError as error:
            raise Failure(f"cannot fetch {self.url} ({error.strerror or error})", hint="Check the network.") from None

    def _fetch(self, wants: Callable[[Mapping[Any, Any]], Iterable[str]], *, depth: int | None, blobs: bool) -> None:
        if self._local:
            list(wants(self._local.get_refs()))
            return
        pack, commit, abort = self._store.add_pack()

        def receive(data: bytes) -> int:
            if pack.tell() > MAX_DOWNLOAD_BYTES:
                raise Failure(
                    f"{self.url} sent more than {MAX_DOWNLOAD_BYTES >> 20} MB", hint="Clone it, and use the folder."
                )
            return int(pack.write(data))

        def determine(refs: Any, depth: int | None = None) -> Any:
            return [sha.encode() for sha in wants(refs)]

        try:
            nothing = ObjectStoreGraphWalker([], lambda _: [])
            filter_spec = None if blobs else b"blob:none"
            self._client.fetch_pack(self._path, determine, nothing, receive, depth=depth, filter_spec=filter_spec)
        except BaseException:
            abort()
            raise
        commit()

    def _try(self, wants: Callable[[Mapping[Any, Any]], Iterable[str]], *, depth: int | None, blobs: bool) -> None:
        """A fetch by object id, which servers may refuse. The caller then asks for more."""
        try:
            self._fetch(wants, depth=depth, blobs=blobs)
        except GitProtocolError as error:
            self._refusal = error

    def _fetch_history(self, *, blobs: bool) -> None:
        def tips(refs: Mapping[Any, Any]) -> set[str]:
            return {sha.decode() for name, sha in refs.items() if name.startswith((b"refs/heads/", b"refs/tags/"))}

        self._fetch(tips, depth=None, blobs=blobs)

    def commit(self, address: Address, pinned: str | None) -> tuple[Address, str]:
        """Fetch the trees of the pinned commit, or of the one that the address names now."""
        found: list[tuple[Address, str]] = []

        def wants(refs: Mapping[Any, Any]) -> list[str]:
            found.append((address, pinned) if pinned else _resolve(address, refs))
            return [sha for _, sha in found if len(sha) == 40]

        with self._errors():
            self._try(wants, depth=1, blobs=False)
            if not found:
                raise self._refusal or GitProtocolError("no refs")
            address, sha = found[0]
            if len(sha) < 40 or sha.encode() not in self._store:
                self._fetch_history(blobs=False)
            matches = [sha.encode()] if len(sha) == 40 else list(self._store.iter_prefix(sha.encode()))
            target = self._store[matches[0]] if len(matches) == 1 and matches[0] in self._store else None
            while isinstance(target, Tag):
                target = self._store[target.object[1]]
        if not isinstance(target, Commit):
            hint = "Its history may have been rewritten: run `skillmcp update`." if pinned else "Check the commit."
            raise Failure(f"{self.url} has no commit {sha}", hint=hint)
        return address, target.id.decode()

    def listing(self, commit: str) -> Listing:
        files: Listing = {}
        seen = 0
        with self._errors():
            pending = [("", self._store[commit.encode()].tree)]
            while pending:
                folder, sha = pending.pop()
                if sha not in self._store or not isinstance(tree := self._store[sha], Tree):
                    raise GitProtocolError("a tree is missing")
                for name, mode, sha in tree.iteritems():
                    path = folder + name.decode(errors="replace").replace("/", "\\")
                    if (seen := seen + 1) > MAX_REPOSITORY_FILES or len(path) > 4096:
                        message = f"{self.url} holds more than {MAX_REPOSITORY_FILES:,} files, or a path over 4,096 characters"
                        raise Failure(message, hint="Clone it, and use the folder.")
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
                self._fetch_history(blobs=True)
            if missing():
                raise GitProtocolError("files are missing")
            for sha in shas:
                yield sha, self._store.get_raw(sha.encode())[1]
