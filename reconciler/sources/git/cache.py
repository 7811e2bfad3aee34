"""The cache of git sources: the listing of each commit, and the content of each file.

Both are checked against a hash when they are read, so a damaged cache is only a miss.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from reconciler.core.digests import Digest, file_digest, sha256
from reconciler.core.machine import Machine
from reconciler.core.skills import File
from reconciler.disk import look
from reconciler.disk.cache import store
from reconciler.disk.reading import read

Listing = dict[str, tuple[int, str]]
"""The mode and object id of each file of a commit, by path."""
SUBMODULE = 0o160000
"""The mode of a submodule, whose id is that of a commit."""
_MAX_POINTER_BYTES = 1024


class Pointer(NamedTuple):
    """What a repository holds in place of a file that Git LFS stores."""

    oid: str
    size: int


def _parse_pointer(data: bytes) -> Pointer | None:
    lines = map(str.split, data.decode("utf-8-sig", errors="replace").splitlines())
    fields = [(words[0], " ".join(words[1:])) for words in lines if words]
    key, version = fields[0]
    oid, size = dict(fields).get("oid", ""), dict(fields).get("size", "")
    is_pointer = key == "version" and re.fullmatch(r"https://(git-lfs|hawser)\.github\.com/spec/v1", version)
    if is_pointer and re.fullmatch("sha256:[0-9a-f]{64}", oid) and re.fullmatch("[0-9]{1,18}", size):
        return Pointer(oid.removeprefix("sha256:"), int(size))
    return None


class Folders(NamedTuple):
    """The parts of the cache. Each file in them is named after a git object."""

    listings: str
    listings_without_submodules: str
    """Earlier releases wrote these."""
    blobs: str
    unused: str
    """An empty file for each commit that a sweep has found unpinned, and that nothing has read since."""

    @staticmethod
    def of(machine: Machine) -> "Folders":
        names = ("listings-2", "listings", "blobs", "unused")
        return Folders(*(os.path.join(machine.cache, "git", name) for name in names))

    @property
    def all_listings(self) -> list[str]:
        return [self.listings, self.listings_without_submodules]


def parse_listing(path: str) -> Listing | None:
    """The file holds JSON under a line with its checksum."""
    checksum, _, text = (read(path) or b"").partition(b"\n")
    listing: Listing | None = json.loads(text) if checksum == sha256(text).encode() else None
    return listing


class Listings:
    """The cached listings, by commit."""

    def __init__(self, machine: Machine, *, needs_submodules: bool) -> None:
        self._folders = Folders.of(machine)
        self._readable = [self._folders.listings] if needs_submodules else self._folders.all_listings
        self._loaded: dict[str, Listing] = {}

    def __contains__(self, commit: object) -> bool:
        return isinstance(commit, str) and self.get(commit) is not None

    def get(self, commit: str) -> Listing | None:
        if commit not in self._loaded and re.fullmatch("[0-9a-f]{40}", commit):
            mark = os.path.join(self._folders.unused, commit)
            if look.lexists(mark):  # so that a new mark also ends a quick answer
                with suppress(OSError):
                    os.unlink(mark)
            stored = (parse_listing(os.path.join(folder, commit)) for folder in self._readable)
            listing = next((one for one in stored if one is not None), None)
            if listing is not None:
                self._loaded[commit] = listing
        return self._loaded.get(commit)

    def add(self, commit: str, listing: Listing) -> None:
        text = json.dumps(listing).encode()
        store(os.path.join(self._folders.listings, commit), sha256(text).encode() + b"\n" + text)
        self._loaded[commit] = listing


class Blobs:
    """The cached contents of files, by object id: git's SHA-1, or the SHA-256 of an LFS file."""

    def __init__(self, machine: Machine) -> None:
        self._folder = Folders.of(machine).blobs
        self._checked: dict[str, tuple[Digest, int]] = {}
        """The digest and size of each blob that was found sound."""
        self.pointers: dict[str, Pointer] = {}
        """Those of them that only stand for an LFS file."""

    def missing(self, shas: Iterable[str]) -> list[str]:
        """Those that are absent or damaged, each once. The others are ready for `file` and `size`."""
        missing = []
        for sha in dict.fromkeys(shas):
            if sha in self._checked:
                continue
            data = read(self._path(sha))
            if data is not None and sha == (_blob_id(data) if len(sha) == 40 else sha256(data)):
                self._note(sha, data)
            else:
                missing.append(sha)
        return missing

    def lfs_files_among(self, shas: Iterable[str]) -> set[str]:
        """The ids of the LFS files that these cached contents point to."""
        self.missing(sha for sha in shas if look.getsize(self._path(sha)) < _MAX_POINTER_BYTES)
        return {pointer.oid for pointer in self.pointers.values()}

    def add(self, sha: str, data: bytes) -> None:
        store(self._path(sha), data)
        self._note(sha, data)

    def _note(self, sha: str, data: bytes) -> None:
        self._checked[sha] = (file_digest(data), len(data))
        if len(data) < _MAX_POINTER_BYTES and b"oid sha256:" in data and (pointer := _parse_pointer(data)):
            self.pointers[sha] = pointer

    def file(self, sha: str, *, executable: bool) -> File:
        digest, _ = self._checked[sha]
        return File(Digest(digest + "x") if executable else digest, self._path(sha))

    def size(self, sha: str) -> int:
        _, size = self._checked[sha]
        return size

    def _path(self, sha: str) -> str:
        return self._folder + os.sep + sha


def _blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()
