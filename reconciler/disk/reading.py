"""Reading files and folders. A file that cannot be read is an error, and never passes for an empty one."""

import errno
import os
import stat
import sys
from collections.abc import Container, Iterable, Iterator

from reconciler.core.paths import ancestors
from reconciler.core.problems import Code, Failure, located
from reconciler.core.skills import LITTER
from reconciler.disk import look, trail
from reconciler.formats.text import decode

if sys.platform == "win32":
    from reconciler.disk.in_use import open_patiently

MAX_FILE_BYTES = 256 * 2**20
HAS_MODES = os.name != "nt"
_READ = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)  # a pipe must not hang us


def read_with_mode(path: str) -> tuple[bytes, int] | None:
    """None if nothing is there."""
    trail.note_content(path)
    try:
        if sys.platform == "win32":
            descriptor = open_patiently(path, _READ)
        else:
            descriptor = os.open(path, _READ)
        try:
            return _read_regular(descriptor, path)
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        hint = "Check its permissions and links."
        raise Failure(Code.UNREADABLE, f"cannot be read: {error.strerror}", path, hint=hint) from None


def _read_regular(descriptor: int, path: str) -> tuple[bytes, int]:
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        raise Failure(Code.UNREADABLE, "not a regular file", path, hint="Move it out of the way.")
    if status.st_size > MAX_FILE_BYTES:
        message = f"larger than {MAX_FILE_BYTES >> 20} MB"
        raise Failure(Code.OVER_LIMIT, message, path, hint="Shorten it or move it away.")
    data = os.read(descriptor, status.st_size + 1)
    while len(data) != status.st_size and (more := os.read(descriptor, 2**20)):
        data += more
    return data, status.st_mode


def read(path: str) -> bytes | None:
    found = read_with_mode(path)
    return found[0] if found else None


def read_text(path: str) -> str | None:
    data = read(path)
    with located(path):
        return None if data is None else decode(data)


def list_folder(folder: str) -> list[os.DirEntry[str]]:
    """Empty if the folder is not there."""
    trail.note_content(folder)
    try:
        with os.scandir(folder) as found:
            return list(found)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        hint = "Check its permissions."
        raise Failure(Code.UNREADABLE, f"cannot be listed: {error.strerror}", folder, hint=hint) from None


def is_folder(entry: os.DirEntry[str]) -> bool:
    """Whether it is a folder, or a link to one."""
    try:
        if entry.is_symlink():
            trail.note_target(entry.path)
        return entry.is_dir()
    except OSError:
        return False


def is_real_folder(path: str) -> bool:
    """Whether this is a folder itself, and no link or Windows junction that leads to one."""
    trail.note_entry(path)
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and not look.is_junction(status)


def loops(path: str) -> bool:
    """Whether the path leads through links for ever."""
    try:
        look.stat(path)
    except OSError as error:
        return error.errno == errno.ELOOP
    return False


def names_in(folder: str, skip: Container[str] = LITTER) -> Iterator[str]:
    """Everything under a folder but folders and the files to `skip`, by name with `/`. Links are not followed."""
    for entry in list_folder(folder):
        if _is_folder_itself(entry):
            yield from (f"{entry.name}/{name}" for name in names_in(entry.path, skip))
        elif entry.name not in skip:
            yield entry.name


def folders_in(folder: str) -> Iterator[str]:
    """A real folder, and those under it, each before it is listed. Unlike `os.walk`, this follows no junction."""
    yield folder
    for entry in list_folder(folder):
        if _is_folder_itself(entry):
            yield from folders_in(entry.path)


def _is_folder_itself(entry: os.DirEntry[str]) -> bool:
    """To `is_dir`, a junction is a folder even when it follows no link."""
    return entry.is_dir(follow_symlinks=False) and not look.is_link(entry)


def missing_folders(paths: Iterable[str]) -> set[str]:
    """The folders that writing these paths creates."""
    return {folder for folder in ancestors(paths) if not look.lexists(folder)}
