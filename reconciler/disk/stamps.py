"""What can be told of a path without reading it. A run that has nothing to do waits for this, so it imports little."""

import os
from stat import S_IFLNK, S_IFMT

Stamp = tuple[int, int, int, int, int, int]
"""Device, ctime, mtime, inode, size and mode. A program can set an mtime back, but that sets the ctime."""


def target(path: str) -> int:
    """The type of file that the path leads to, or 0."""
    if not os.access(path, os.F_OK):  # most are missing, and this spares an exception
        return 0
    try:
        return S_IFMT(os.stat(path).st_mode)
    except OSError:
        return 0


def entry(path: str) -> int | str:
    """The text of the link at this path, or else the type of file there, or else minus the error's number."""
    try:
        kind = S_IFMT(os.lstat(path).st_mode)
        return os.readlink(path) if kind == S_IFLNK else kind
    except OSError as error:
        return -(error.errno or 1)


def content(path: str) -> tuple[Stamp, ...] | tuple[int, int | str]:
    """The stamp of what is there and, for a link, of what it leads to. Where there is none, the error and `entry`."""
    try:
        status = os.lstat(path)
        if S_IFMT(status.st_mode) == S_IFLNK:
            return _stamp(status), _stamp(os.stat(path))
        return (_stamp(status),)
    except OSError as error:
        return error.errno or 1, entry(path)


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_dev, status.st_ctime_ns, status.st_mtime_ns, status.st_ino, status.st_size, status.st_mode


QUESTIONS = (target, entry, content)
