"""The cache of git sources: the listing of each commit, and the content of each file.

Both are checked against a hash when they are read, so a damaged cache is only a miss.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable

from reconciler.core.digests import Digest, file_digest, sha256
from reconciler.core.machine import Machine
from reconciler.core.skills import File
from reconciler.disk.cache import store
from reconciler.disk.reading import read

Listing = dict[str, tuple[int, str]]
"""The mode and object id of each file of a commit, by path."""


class Listings:
    """The cached listings, by commit. Each is a file of JSON under a line with its checksum."""

    def __init__(self, machine: Machine) -> None:
        self._folder = os.path.join(machine.cache, "git", "listings")
        self._loaded: dict[str, Listing] = {}

    def __contains__(self, commit: object) -> bool:
        return isinstance(commit, str) and self.get(commit) is not None

    def get(self, commit: str) -> Listing | None:
        if commit not in self._loaded and re.fullmatch("[0-9a-f]{40}", commit):
            stored = read(os.path.join(self._folder, commit)) or b""
            checksum, _, text = stored.partition(b"\n")
            if checksum == sha256(text).encode():
                self._loaded[commit] = json.loads(text)
        return self._loaded.get(commit)

    def add(self, commit: str, listing: Listing) -> None:
        text = json.dumps(listing).encode()
        store(os.path.join(self._folder, commit), sha256(text).encode() + b"\n" + text)
        self._loaded[commit] = listing


class Blobs:
    """The cached contents of files, by object id."""

    def __init__(self, machine: Machine) -> None:
        self._folder = os.path.join(machine.cache, "git", "blobs")
        self._checked: dict[str, tuple[Digest, int]] = {}
        """The digest and size of each blob that was found sound."""

    def missing(self, shas: Iterable[str]) -> list[str]:
        """Those that are absent or damaged, each once. The others are ready for `file` and `size`."""
        missing = []
        for sha in dict.fromkeys(shas):
            if sha in self._checked:
                continue
            data = read(self._path(sha))
            if data is not None and _blob_id(data) == sha:
                self._checked[sha] = (file_digest(data), len(data))
            else:
                missing.append(sha)
        return missing

    def add(self, sha: str, data: bytes) -> None:
        store(self._path(sha), data)
        self._checked[sha] = (file_digest(data), len(data))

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
