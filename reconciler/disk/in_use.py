"""Patience with files that another program has open, which Windows will not replace, and may not let us read."""

import errno
import os
import sys
import time
from collections.abc import Callable
from typing import TypeVar

assert sys.platform == "win32"

PATIENCE = 2.0
"""Seconds. A virus scanner or an indexer opens each new file for a moment."""
_T = TypeVar("_T")
_SHARING_VIOLATION = 32
_DELETE, _SHARE_NOTHING, _OPEN_EXISTING, _NO_HANDLE = 0x10000, 0, 3, -1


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


def wait_until_closed(path: str) -> None:
    """Raises if another program keeps the file open, so that an apply stops before it has changed anything."""
    patiently(_require_closed, path)


def _require_closed(path: str) -> None:
    """Even a handle that allows deletion, as Node's do, keeps a rename from replacing the file."""
    import ctypes  # in Python 3.11, `_winapi.CreateFile` finds only paths in ASCII

    kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    kernel.CreateFileW.restype = ctypes.c_ssize_t
    handle = kernel.CreateFileW(path, _DELETE, _SHARE_NOTHING, None, _OPEN_EXISTING, 0, None)
    if handle != _NO_HANDLE:
        kernel.CloseHandle(ctypes.c_ssize_t(handle))
    elif ctypes.get_last_error() == _SHARING_VIOLATION:
        raise PermissionError(errno.EACCES, "Another program has this file open", path)
