"""Git sources, on dulwich: addresses, transport, and the cache."""

from reconciler.core.problems import Code, Failure

TIMEOUT = 30
ATTEMPTS = 3
MAX_DOWNLOAD_BYTES = 2**30
MAX_UNPACKED_BYTES = 2**31
MAX_FILES = 500_000
MAX_PATH = 1024

Listing = dict[str, tuple[int, str]]
"""The mode and object id of each file of a commit, by path."""


class Cut(Exception):
    """The connection broke in the middle of an answer. That is worth another attempt, unlike a refusal."""


def too_large(what: str) -> Failure:
    hint = "Choose fewer of its skills, or clone it and use the folder."
    return Failure(Code.UNREACHABLE, f"the repository is over the limit of {what}", hint=hint)


def check_totals(*, files: int = 0, size: int = 0) -> None:
    if files > MAX_FILES:
        raise too_large(f"{MAX_FILES:,} files")
    if size > MAX_UNPACKED_BYTES:
        raise too_large(f"{MAX_UNPACKED_BYTES >> 20} MB unpacked")
