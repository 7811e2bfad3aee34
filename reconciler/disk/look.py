"""Questions about paths and the time, as `os` and `os.path` answer them, which also leave their mark on the trail.

Code that a plan can reach asks here or in `reading`, and ruff bans the originals there. A Windows junction counts as a
link, which to `os` it does not.
"""

import os
import sys
import time
from stat import S_IFMT

from reconciler.disk import trail

IGNORES_CASE = sys.platform in ("darwin", "win32")
KEEPS_TYPED_SPELLING = sys.platform == "darwin"
"""Whether the system's real path keeps the case and Unicode form in which it was typed."""
_HAS_JUNCTIONS = os.name == "nt"
_JUNCTION = 0xA0000003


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
    return os.path.islink(path) or (_HAS_JUNCTIONS and os.path.lexists(path) and is_junction(os.lstat(path)))


def is_link(entry: os.DirEntry[str]) -> bool:
    return entry.is_symlink() or (_HAS_JUNCTIONS and is_junction(entry.stat(follow_symlinks=False)))


def is_junction(status: os.stat_result) -> bool:
    return getattr(status, "st_reparse_tag", 0) == _JUNCTION


def readlink(path: str) -> str:
    trail.note_entry(path)
    target = os.readlink(path)
    return without_device_prefix(target) if _HAS_JUNCTIONS else target


def without_device_prefix(target: str) -> str:
    """Windows gives a link's target in a form that no other path has. A volume without a letter has only that."""
    if target.startswith("\\\\?\\UNC\\"):
        return "\\" + target.removeprefix("\\\\?\\UNC")
    return target.removeprefix("\\\\?\\") if target[5:6] == ":" else target


def realpath(path: str) -> str:
    trail.note_route(path)
    real = os.path.realpath(path)
    if not KEEPS_TYPED_SPELLING:
        return real
    from reconciler.disk.spelling import as_on_disk

    return as_on_disk(real)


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
