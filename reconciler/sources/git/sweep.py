"""Drops from the git cache each commit that no lock pins and nothing uses, and then the files that no commit holds.

It takes no lock. A run reads or stores a commit's listing before it touches any of its files, and reading takes away
the commit's mark of being unused. So a file is safe while any listing names it, and it outlives that listing by a sweep.
"""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from reconciler.core.machine import Machine
from reconciler.disk import look
from reconciler.disk.cache import store
from reconciler.disk.reading import list_folder
from reconciler.sources.git.cache import SUBMODULE, Blobs, Folders, parse_listing

SECONDS_UNUSED = 30 * 24 * 3600
_SECONDS_TO_FETCH = 3600
"""A younger file may be the draft of a fetch that is under way."""
_LFS_ID_LENGTH = 64


def sweep_git_cache(machine: Machine, locks: Iterable[bytes]) -> None:
    """A lock is searched rather than parsed, so that one with a merge conflict keeps both sides."""
    sweep = _Sweep(machine)
    pinned = {commit.decode() for lock in locks for commit in re.findall(rb'"([0-9a-f]{40})"', lock)}
    sweep.drop_unlisted_files()
    sweep.drop_unused_commits(sweep.with_submodules(pinned))


class _Sweep:
    """The listings that were in the cache when one sweep began."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._folders = machine, Folders.of(machine)
        self._listings_at_start = self._listings_version()
        self._listings = [entry for folder in self._folders.all_listings for entry in list_folder(folder)]
        self._listed: set[str] = set()
        self._submodules: dict[str, set[str]] = {}
        for entry in self._listings:
            items = (parse_listing(entry.path) or {}).values()
            self._listed.update(sha for _, sha in items)
            self._submodules.setdefault(entry.name, set()).update(sha for mode, sha in items if mode == SUBMODULE)

    def _listings_version(self) -> int | None:
        folder = self._folders.listings
        return look.stat(folder).st_mtime_ns if look.isdir(folder) else None

    def with_submodules(self, commits: Collection[str]) -> set[str]:
        found, pending = set(commits), list(commits)
        while pending:
            inner = self._submodules.get(pending.pop(), set()) - found
            found |= inner
            pending += inner
        return found

    def drop_unlisted_files(self) -> None:
        blobs = {entry.name: entry.path for entry in list_folder(self._folders.blobs)}
        unlisted = blobs.keys() - self._listed
        if any(len(name) == _LFS_ID_LENGTH for name in unlisted):
            unlisted -= Blobs(self._machine).lfs_files_among(blobs.keys() & self._listed)
        for name in unlisted:
            if self._listings_version() != self._listings_at_start:
                return  # another run has fetched a commit, which may hold some of them
            _drop_if_older(blobs[name], _SECONDS_TO_FETCH)

    def drop_unused_commits(self, pinned: Collection[str]) -> None:
        unpinned = [entry for entry in self._listings if entry.name not in pinned]
        marks = {entry.name: entry.path for entry in list_folder(self._folders.unused)}
        for commit in marks.keys() - {entry.name for entry in unpinned}:
            _drop(marks[commit])
        expired = {commit for commit, path in marks.items() if _drop_if_older(path, SECONDS_UNUSED)}
        for entry in unpinned:
            if entry.name in expired:
                _drop(entry.path)
            elif entry.name not in marks:
                store(os.path.join(self._folders.unused, entry.name), b"")


def _drop_if_older(path: str, seconds: int) -> bool:
    """False too if another run has just removed it."""
    with suppress(FileNotFoundError):
        if look.now() - look.stat(path).st_mtime > seconds:
            os.unlink(path)
            return True
    return False


def _drop(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
