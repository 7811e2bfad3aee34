"""What only Windows needs of the disk: junctions, and patience with files that other programs hold open.

Windows grants symbolic links only to administrators and in developer mode, but anyone may make a junction, which is a
link to a folder on a local drive. `look` reads both kinds alike, and `os.unlink` removes either without following it.
"""

import _winapi
import errno
import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TypeVar

assert sys.platform == "win32"

PATIENCE = 2.0
"""Seconds. A virus scanner or an indexer opens each new file for a moment."""
_T = TypeVar("_T")
_SHARING_VIOLATION, _NO_PRIVILEGE = 32, 1314
_DELETE, _SHARE_ALL = 0x10000, 0x7
_LONGEST_PATH = 260
_HOLDS_LINKS, _REMOTE_DRIVE = 0x80, 4


def make_link(target: str, path: str) -> None:
    """A symbolic link, or else a junction. One that leads nowhere is taken to be for a folder, unless to Markdown."""
    destination = os.path.normpath(os.path.join(os.path.dirname(path), target))
    is_folder = os.path.isdir(destination) or not (os.path.exists(destination) or destination.endswith(".md"))
    try:
        os.symlink(target, path, target_is_directory=is_folder)
    except OSError as error:
        if error.winerror != _NO_PRIVILEGE or not (is_folder and _has_drive_letter(destination)):
            raise
        make_junction(destination, path)


def make_junction(target: str, path: str) -> None:
    if os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, "File exists", path)
    try:
        (_winapi.CreateJunction if os.path.isdir(target) else _make_dangling_junction)(target, path)
    except OSError:
        with suppress(OSError):
            os.rmdir(path)  # it starts as an empty folder
        raise


def _make_dangling_junction(target: str, path: str) -> None:
    """Python refuses to, and the journal must keep the link to a skill that has left its source."""
    import ctypes
    import subprocess

    from reconciler.core.batch_files import command_line, through_cmd

    system_root = ctypes.create_unicode_buffer(_LONGEST_PATH)
    ctypes.windll.kernel32.GetSystemWindowsDirectoryW(system_root, _LONGEST_PATH)
    line = command_line(["mklink", "/J", os.path.normpath(path), target])
    words, env = through_cmd(line, {"SYSTEMROOT": system_root.value})
    subprocess.run(words, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    os.readlink(path)  # raises unless it is there


def can_symlink(cache_folder: str) -> bool:
    return _works(os.symlink, cache_folder)


def can_link_folder(target: str, root: str, cache_folder: str) -> bool:
    """Whether `make_link` can put a link to this folder into `root`."""
    can_join = _has_drive_letter(target) and _works(make_junction, cache_folder)
    return (can_symlink(cache_folder) or can_join) and _drive_holds_links(os.path.splitdrive(root)[0])


def _has_drive_letter(real_path: str) -> bool:
    """The real path of a folder on the network has none."""
    return bool(re.match(r"[A-Za-z]:\\", real_path))


@cache
def _works(make: Callable[[str, str], None], cache_folder: str) -> bool:
    probe = os.path.join(cache_folder, f"link-{os.getpid()}")
    try:
        os.makedirs(cache_folder, exist_ok=True)
        make(cache_folder, probe)
        os.unlink(probe)
    except OSError:
        return False
    return True


@cache
def _drive_holds_links(drive: str) -> bool:
    """FAT and the network do not. A plan may not try, since it writes nothing outside the cache."""
    import ctypes

    kernel, top, flags = ctypes.windll.kernel32, drive + os.sep, ctypes.c_ulong()
    kernel.GetVolumeInformationW(top, None, 0, None, None, ctypes.byref(flags), None, 0)
    return bool(flags.value & _HOLDS_LINKS) and kernel.GetDriveTypeW(top) != _REMOTE_DRIVE


def patiently(attempt: Callable[..., _T], *arguments: object) -> _T:
    """Open, rename or remove, which may fail while another program has the file, or a file in the folder, open."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return attempt(*arguments)
        except PermissionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.05)


def open_patiently(path: str, flags: int) -> int:
    if os.path.isdir(path):  # which would look like a file that is in use
        raise IsADirectoryError(errno.EISDIR, "not a regular file", path)
    return patiently(os.open, path, flags)


def wait_until_replaceable(path: str) -> None:
    """Raises if another program keeps the file open, so that an apply stops before it has changed anything."""

    def ask_to_delete() -> None:
        _winapi.CloseHandle(_winapi.CreateFile(path, _DELETE, _SHARE_ALL, 0, _winapi.OPEN_EXISTING, 0, 0))

    try:
        patiently(ask_to_delete)
    except OSError as error:
        if error.winerror == _SHARING_VIOLATION:
            raise PermissionError(error.errno, "Another program has this file open", path) from None
