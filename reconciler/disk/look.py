"""Questions about paths and the time, as `os` and `os.path` answer them, which also leave their mark on the trail.

Code that a plan can reach asks here or in `reading`, and ruff bans the originals there.
"""

import os
import time
from stat import S_IFMT

from reconciler.disk import trail


def exists(path: str) -> bool:
    trail.note_target(path)
    return os.access(path, os.F_OK) and os.path.exists(path)  # the first is quicker to say no


def isfile(path: str) -> bool:
    trail.note_target(path)
    return os.path.isfile(path)


def isdir(path: str) -> bool:
    trail.note_target(path)
    return os.path.isdir(path)


def lexists(path: str) -> bool:
    trail.note_entry(path)
    return os.path.lexists(path)


def islink(path: str) -> bool:
    trail.note_entry(path)
    return os.path.islink(path)


def readlink(path: str) -> str:
    trail.note_entry(path)
    return os.readlink(path)


def realpath(path: str) -> str:
    trail.note_route(path)
    return os.path.realpath(path)


def stat(path: str) -> os.stat_result:
    trail.note_content(path)
    return os.stat(path)


def file_type(path: str) -> int:
    """The type bits of the mode of what is at the path itself."""
    trail.note_entry(path)
    return S_IFMT(os.lstat(path).st_mode)


def getsize(path: str) -> int:
    return stat(path).st_size


def is_writable(path: str) -> bool:
    trail.abandon()  # the answer also depends on groups, ACLs and mounts
    return os.access(path, os.W_OK)


def now() -> float:
    trail.abandon()
    return time.time()
