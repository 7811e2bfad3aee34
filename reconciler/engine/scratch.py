"""Folders that last as long as one process. What a killed process leaves goes at the next use."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from reconciler.core.machine import Machine
from reconciler.core.slots import Content
from reconciler.disk.reading import list_folder
from reconciler.disk.temporary import temporary_folder
from reconciler.engine import files
from reconciler.engine.mutexes import try_lock

_PREFIX, _LOCK = "skillmcp-run-", "in-use"


def _abandoned(folder: str) -> bool:
    with suppress(OSError), open(os.path.join(folder, _LOCK), "r+b") as lock:
        # Its owner locks it before writing to it, so an empty one is only just being made.
        return os.fstat(lock.fileno()).st_size > 0 and try_lock(lock.fileno())
    return False


@contextmanager
def scratch_folder(machine: Machine) -> Iterator[str]:
    parent = temporary_folder(machine)
    for entry in list_folder(parent):
        if entry.name.startswith(_PREFIX) and not entry.is_symlink() and _abandoned(entry.path):
            shutil.rmtree(entry.path, ignore_errors=True)
    folder = os.path.realpath(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with open(os.path.join(folder, _LOCK), "wb", buffering=0) as lock:
            try_lock(lock.fileno())
            lock.write(b"%d\n" % os.getpid())
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def fill(contents: Mapping[str, Content]) -> None:
    """Create these things, by path, inside a scratch folder."""
    for path, content in contents.items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        files.place(path, content)
