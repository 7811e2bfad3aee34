"""What a test may need of the system. Without it the test is skipped, and the summary names what was lacking.

A test says so with `@needs("git")`. A helper calls `require("git")`, which covers every test that uses it.
"""

import ctypes
import os
import shutil
import sys
import tempfile
from functools import cache

import pytest

WINDOWS = sys.platform == "win32"


def _works(attempt):
    with tempfile.TemporaryDirectory() as folder:
        try:
            attempt(folder, os.path.join(folder, "New"))
        except OSError:
            return False
    return True


def _make_junction(target, path):
    import _winapi

    _winapi.CreateJunction(target, path)


def _find_in_another_case(_folder, path):
    os.mkdir(path)
    os.stat(path.removesuffix("New") + "nEW")


def _wine_version():
    version = getattr(ctypes.cdll.ntdll, "wine_get_version", None) if WINDOWS else None
    if not version:
        return None
    version.restype = ctypes.c_char_p
    return int(version().partition(b".")[0])


_CHECKS = {
    "git": lambda: shutil.which("git"),
    "openssl": lambda: shutil.which("openssl"),
    "node": lambda: shutil.which("node"),
    "symlinks": lambda: _works(os.symlink),
    "links to folders": lambda: has("symlinks") or (WINDOWS and _works(_make_junction)),
    "dsh": lambda: (_wine_version() or 10) >= 10,  # it aborts under Wine 8
    "cmd.exe's rules for %": lambda: WINDOWS and (_wine_version() or 10) >= 10,  # Wine 8 expands again and again
    "case-blind file names": lambda: _works(_find_in_another_case),
    "a ctime": lambda: not WINDOWS,  # there it is the time of creation
    "Windows": lambda: WINDOWS,
    "/proc": lambda: sys.platform == "linux",
    "Linux": lambda: sys.platform == "linux",
    **dict.fromkeys(
        ("file modes", "a POSIX shell", "signals", "fork", "a pty", "descriptors of folders", "POSIX file names"),
        lambda: not WINDOWS,
    ),
}
needs = pytest.mark.needs


@cache
def has(thing):
    return bool(_CHECKS[thing]())


def require(*things):
    for thing in things:
        if not has(thing):
            pytest.skip(f"needs {thing}")
