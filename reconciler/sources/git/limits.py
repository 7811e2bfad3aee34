"""The limits on the size of a repository, which is untrusted."""

from reconciler.core.problems import Code, Failure, Problem
from reconciler.disk.reading import MAX_FILE_BYTES

MAX_DOWNLOAD_BYTES = 2**30
MAX_UNPACKED_BYTES = 2**31
MAX_FILES = 500_000
MAX_PATH = 1024
MAX_REPOSITORIES = 500
"""Submodules and plugins, for one source."""
MAX_NESTED_SUBMODULES = 8
FILE_TOO_LARGE = Problem(Code.OVER_LIMIT, f"over the limit of {MAX_FILE_BYTES >> 20} MB for one file")


def too_large(what: str) -> Failure:
    hint = "Choose fewer of its skills, or clone it and use the folder."
    return Failure(Code.OVER_LIMIT, f"the repository is over the limit of {what}", hint=hint)


def check_totals(*, files: int = 0, size: int = 0) -> None:
    if files > MAX_FILES:
        raise too_large(f"{MAX_FILES:,} files")
    if size > MAX_UNPACKED_BYTES:
        raise too_large(f"{MAX_UNPACKED_BYTES >> 20} MB unpacked")


class Totals:
    """What one source has taken so far, with all its submodules and plugins."""

    def __init__(self) -> None:
        self._repositories = self._listed = self._fetched_bytes = 0
        self.files_used = self.bytes_used = 0
        """A few links can stand for any number of files, and so can one blob, so each use counts."""

    def add(self, *, repositories: int = 0, listed: int = 0, fetched_bytes: int = 0) -> None:
        self._repositories += repositories
        self._listed += listed
        self._fetched_bytes += fetched_bytes
        self.check()

    def check(self) -> None:
        if self._repositories > MAX_REPOSITORIES:
            raise too_large(f"{MAX_REPOSITORIES} submodules and plugins")
        check_totals(files=max(self._listed, self.files_used), size=max(self._fetched_bytes, self.bytes_used))
