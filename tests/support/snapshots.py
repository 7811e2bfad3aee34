"""Snapshots of a whole home, with skillmcp's state in them, that can be compared and gone back to."""

import copy
import os
import shutil
import stat
from contextlib import contextmanager
from typing import NamedTuple

STATE = ".local/state/skillmcp"
LEDGER, JOURNAL = f"{STATE}/ledger.json", f"{STATE}/backups"
_SKIPPED = (".cache", "tmp", "objects")


class Node(NamedTuple):
    """A file, a link or, with neither bytes nor a target, a folder."""

    mode: int
    data: bytes | None = None
    target: str | None = None

    @property
    def is_folder(self):
        return stat.S_ISDIR(self.mode)


class Snapshot(dict):
    """Nodes by their path in the home. No link is followed."""

    def __init__(self, home):
        self.stamps = {}
        """For each file, what changes even if the same bytes are written again."""
        self._add(str(home.path), "")

    def _add(self, folder, prefix):
        for entry in os.scandir(folder):
            if entry.name in _SKIPPED:
                continue
            path, status = prefix + entry.name, entry.stat(follow_symlinks=False)
            if entry.is_symlink():
                self[path] = Node(status.st_mode, target=os.readlink(entry.path))
            elif entry.is_dir():
                self[path] = Node(status.st_mode)
                self._add(entry.path, f"{path}/")
            else:
                with open(entry.path, "rb", buffering=0) as file:
                    self[path] = Node(status.st_mode, file.read())
                self.stamps[path] = (status.st_mtime_ns, status.st_ino)

    def data(self, path):
        return self[path].data if path in self else None

    def with_files(self, files):
        """The same, with these bytes by path. A new file is private."""
        other = copy.copy(self)
        for path, data in files.items():
            other[path] = Node(self[path].mode if path in self else stat.S_IFREG | 0o600, data)
        return other

    @property
    def journal(self):
        """The folder of each of its entries."""
        return {path for path, node in self.items() if node.is_folder and path.rpartition("/")[0] == JOURNAL}

    def differences(self, other):
        """The paths that differ, except in skillmcp's state."""
        return sorted(path for path in {*self, *other} if self.get(path) != other.get(path) and not is_state(path))

    def changes(self, other):
        """The `differences`, with those of the ledger and the journal."""
        paths = self.differences(other) + sorted(self.journal ^ other.journal)
        return paths if self.data(LEDGER) == other.data(LEDGER) else [*paths, LEDGER]

    def readers(self, path):
        """The read bits of group and others, where they may also enter every folder on the way."""
        bits = self[path].mode & 0o044
        while bits and (path := os.path.dirname(path)):
            bits &= (self[path].mode & 0o011) << 2
        return bits


def is_state(path):
    return path.startswith(".local")


def is_within(path, folder):
    return f"{path}/".startswith(f"{folder}/")


@contextmanager
def excursion(home, start):
    """Afterwards the home is as in `start` again. After a failure it stays, to be looked at."""
    yield
    _go_back(home, start)


def _go_back(home, start):
    """Files are rewritten in place, so hard links stay."""
    now = Snapshot(home)
    for path in sorted(now, reverse=True):
        was = start.get(path)
        if not was or was.target != now[path].target or was.is_folder != now[path].is_folder:
            (shutil.rmtree if now.pop(path).is_folder else os.unlink)(home / path)
    for path in sorted(path for path in start if start[path] != now.get(path)):
        node = start[path]
        if node.target:
            os.symlink(node.target, home / path)
            continue
        if node.is_folder:
            (home / path).mkdir(exist_ok=True)
        else:
            (home / path).write_bytes(node.data)
        os.chmod(home / path, stat.S_IMODE(node.mode))
