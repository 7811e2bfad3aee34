"""Links on Windows: making one, and telling beforehand whether that will work.

Windows grants symbolic links only to administrators and in developer mode, but anyone may make a junction, which is a
link to a folder on a local drive. `look` reads both kinds alike, and `os.unlink` removes either without following it.
"""

import _winapi
import errno
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache

assert sys.platform == "win32"

_NO_PRIVILEGE = 1314
_LONGEST_PATH = 260
_HOLDS_LINKS, _REMOTE_DRIVE = 0x80, 4


def make_link(target: str, path: str) -> None:
    """A symbolic link, or else a junction. That cannot be relative, and so cannot stand in for a link that is."""
    is_folder = _leads_to_folder(target, path)
    try:
        os.symlink(target, path, target_is_directory=is_folder)
    except OSError as error:
        if error.winerror != _NO_PRIVILEGE or not (is_folder and _has_drive_letter(target)):
            raise
        make_junction(os.path.normpath(target), path)


def _leads_to_folder(target: str, path: str) -> bool:
    """A link must say so even if it leads nowhere, as a relative one does while it lies in the journal or a stage."""
    destination = os.path.normpath(os.path.join(os.path.dirname(path), target))
    if os.path.exists(destination):
        return os.path.isdir(destination)
    name = os.path.basename(destination)
    return not name.endswith(".md") if os.path.isabs(target) else "." not in name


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
