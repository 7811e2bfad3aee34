"""The limits on the size of a repository, which is untrusted."""

from reconciler.core.problems import Code, Failure

MAX_DOWNLOAD_BYTES = 2**30
MAX_UNPACKED_BYTES = 2**31
MAX_FILES = 500_000
MAX_PATH = 1024


def too_large(what: str) -> Failure:
    hint = "Choose fewer of its skills, or clone it and use the folder."
    return Failure(Code.OVER_LIMIT, f"the repository is over the limit of {what}", hint=hint)


def check_totals(*, files: int = 0, size: int = 0) -> None:
    if files > MAX_FILES:
        raise too_large(f"{MAX_FILES:,} files")
    if size > MAX_UNPACKED_BYTES:
        raise too_large(f"{MAX_UNPACKED_BYTES >> 20} MB unpacked")
