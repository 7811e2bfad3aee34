"""Private copies of whatever an apply overwrites or deletes."""

import os
import time

from reconciler.disk import entries
from reconciler.engine import files

KEPT = 10


class Backup:
    """One apply's folder, created on first use. It mirrors the absolute paths of what it holds."""

    def __init__(self, state: str) -> None:
        self._root = os.path.join(state, "backups")
        self.folder: str | None = None

    def _numbered(self) -> list[str]:
        return sorted(entry.name for entry in entries(self._root) if entry.name[:6].isdigit())

    def _place(self, path: str) -> str:
        if not self.folder:
            os.makedirs(self._root, 0o700, exist_ok=True)
            number = max((int(name[:6]) for name in self._numbered()), default=0) + 1
            self.folder = os.path.join(self._root, f"{number:06d}-{time.strftime('%Y%m%dT%H%M%S')}")
            os.mkdir(self.folder, 0o700)
        place = os.path.join(self.folder, path.replace(":", "", os.name == "nt").lstrip("/\\"))
        if not os.path.isdir(parent := os.path.dirname(place)):
            os.makedirs(parent)
        return place

    def save_bytes(self, path: str, data: bytes) -> None:
        files.create(self._place(path), data, 0o600)

    def save(self, path: str) -> None:
        """Copy a file, a link or a folder."""
        if os.path.islink(path):
            files.place(self._place(path), os.readlink(path))
            return
        import shutil

        if os.path.isdir(path):
            shutil.copytree(path, self._place(path), symlinks=True, dirs_exist_ok=True)
        else:
            shutil.copy2(path, self._place(path))

    def discard(self) -> None:
        """For an apply that changed nothing after all."""
        if self.folder:
            files.remove(self.folder)

    def drop_oldest(self) -> None:
        for name in self._numbered()[:-KEPT] if self.folder else ():
            files.remove(os.path.join(self._root, name))
