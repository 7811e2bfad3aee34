"""Private copies of whatever an apply overwrites or deletes."""

import os
import time

from reconciler.engine import files

KEPT = 10


class Backup:
    """One apply's folder, created on first use. It mirrors the absolute paths of what it holds."""

    def __init__(self, state: str) -> None:
        self._root = os.path.join(state, "backups")
        self.folder: str | None = None

    def _place(self, path: str) -> str:
        if not self.folder:
            os.makedirs(self._root, 0o700, exist_ok=True)
            earlier = sorted(name for name in os.listdir(self._root) if name[:6].isdigit())
            number = int(earlier[-1][:6]) + 1 if earlier else 1
            self.folder = os.path.join(self._root, f"{number:06d}-{time.strftime('%Y%m%dT%H%M%S')}")
            os.mkdir(self.folder, 0o700)
            for name in earlier[: 1 - KEPT]:
                files.remove(os.path.join(self._root, name))
        place = os.path.join(self.folder, path.replace(":", "", os.name == "nt").lstrip("/\\"))
        os.makedirs(os.path.dirname(place), exist_ok=True)
        return place

    def save_bytes(self, path: str, data: bytes) -> None:
        if not os.path.lexists(place := self._place(path)):
            files.create(place, data, 0o600)

    def save(self, path: str) -> None:
        """Copy a file, a link or a folder."""
        import shutil

        if os.path.isdir(path) and not os.path.islink(path):
            shutil.copytree(path, self._place(path), symlinks=True, dirs_exist_ok=True)
        else:
            shutil.copy2(path, self._place(path), follow_symlinks=False)
