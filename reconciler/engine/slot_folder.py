"""The one way to write or delete inside a skill's folder.

People build skill folders out of links, so a name such as `docs/guide.md` may lead anywhere on the
machine. Nothing here follows a link: a link on the way to a file is itself the thing that is removed.
"""

import os
from collections.abc import Iterable
from functools import cache

from reconciler.disk import look
from reconciler.disk.reading import is_real_folder, list_folder
from reconciler.engine import files


class SlotFolder:
    """A real folder that fills a slot. Names inside it are relative, and use `/`."""

    def __init__(self, path: str) -> None:
        self.path = path

    def path_of(self, name: str) -> str:
        return os.path.join(self.path, *name.split("/"))

    def occupant(self, name: str) -> str | None:
        """What really lies in this folder where the file `name` belongs: the file, or a link or file on its way."""
        steps = name.split("/")
        if {"", ".", ".."}.intersection(steps):
            raise ValueError(f"{name!r} is not the name of a file inside a folder")
        if not is_real_folder(self.path):
            return None
        for depth in range(1, len(steps)):
            above = "/".join(steps[:depth])
            if not is_real_folder(self.path_of(above)):
                return above if look.lexists(self.path_of(above)) else None
        return name if look.lexists(self.path_of(name)) else None

    def as_spelled(self, names: Iterable[str]) -> dict[str, str]:
        """How the disk spells each name. Windows and macOS also find a file under another case."""
        if not look.IGNORES_CASE:
            return {name: name for name in names}
        from reconciler.core.file_names import folded

        @cache
        def spellings(folder: str) -> dict[str, str]:
            there = [entry.name for entry in list_folder(self.path_of(folder))]
            return {folded(name): name for name in there} | {name: name for name in there}

        def spelled(name: str) -> str:
            folder, slash, step = name.rpartition("/")
            known = spellings(folder)
            return (folder and spelled(folder)) + slash + (known.get(step) or known.get(folded(step), step))

        return {name: spelled(name) if look.lexists(self.path_of(name)) else name for name in names}

    def clear_other_spellings(self, names: Iterable[str]) -> None:
        """Remove each empty folder that these files would go into, but that is spelled in another case."""
        folders = {name[:end] for name in names for end, letter in enumerate(name) if letter == "/"}
        spellings = self.as_spelled(folders)
        files.remove_empty(self.path_of(spelled) for folder, spelled in spellings.items() if spelled != folder)

    def remove(self, name: str) -> None:
        if occupant := self.occupant(name):
            files.remove(self.path_of(occupant))

    def put(self, name: str, staged: str) -> None:
        """Move the file at `staged` to `name`. A file that is there is replaced in one step."""
        path = self.path_of(name)
        if self.occupant(name) != name or _blocks_rename(path):
            self.remove(name)
        if not is_real_folder(self.path):
            raise NotADirectoryError(0, "No longer a folder", self.path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        files.rename(staged, path)

    def set_folder_mode(self, name: str, mode: int) -> None:
        """Create a folder if need be, and give it these permissions. `.` is the slot's own."""
        path = os.path.normpath(self.path_of(name))
        if look.realpath(path) == path and not look.isfile(path):
            os.makedirs(path, exist_ok=True)
            os.chmod(path, mode)


def _blocks_rename(path: str) -> bool:
    """No file replaces a folder and, on Windows, a junction or a link to a folder counts as one."""
    return is_real_folder(path) or (os.name == "nt" and look.islink(path))
