"""Carries out a plan's writes in folders of skills. Each is built aside, and then moved into place."""

import os
import time
from collections.abc import Sequence

from reconciler.core.paths import name_of, parent_of
from reconciler.core.problems import Code, Failure
from reconciler.core.skills import SKILL_FILE, File, Link
from reconciler.core.slots import Tree
from reconciler.disk import look
from reconciler.disk.reading import is_real_folder, names_in
from reconciler.engine import files
from reconciler.engine.slot_folder import SlotFolder
from reconciler.engine.stores.folder import names_of
from reconciler.engine.writes import FolderWrite

WATCHER_PAUSE = 0.6
"""An open agent can miss a skill that is swapped for another, unless its name is gone this long."""
_FEW_FOLDERS = 32
_DELETIONS_AT_ONCE = 4


class FolderWriter:
    """The folder writes of one apply."""

    def __init__(self, writes: Sequence[FolderWrite]) -> None:
        self._writes = writes
        self.arriving = [write for write in writes if write.content is not None]
        self._stage_of = {root: files.stage_of(root) for root in {parent_of(write.path) for write in writes}}
        self.stages = list(self._stage_of.values())
        self._staged_names: dict[str, list[str]] = {}
        self._taken_away: list[str] = []

    def stage(self) -> None:
        for root in {parent_of(write.path) for write in self.arriving}:
            os.makedirs(root, exist_ok=True)
        for root in self._stage_of:
            if not look.is_writable(root):
                raise Failure(Code.UNWRITABLE, "cannot be written", root, hint="Check its permissions.")
        for write in self.arriving:
            content = write.content
            if isinstance(content, Tree):
                content = content._replace(files=write.to_write())
                self._staged_names[write.path] = sorted(content.files, key=lambda name: name == SKILL_FILE)
            if content and not isinstance(content, Link):
                os.makedirs(parent_of(self._staged(write)), exist_ok=True)
                files.place(self._staged(write), content)

    def _staged(self, write: FolderWrite, purpose: str = "new") -> str:
        return os.path.join(self._stage_of[parent_of(write.path)], purpose, name_of(write.path))

    def bring_all(self) -> None:
        replaced = [write for write in self.arriving if write.found is not None and not write.in_place]
        for write in replaced:
            self._take_away(write)
        if replaced:
            time.sleep(WATCHER_PAUSE)
        for write in self.arriving:
            self._bring(write)

    def remove_all(self) -> None:
        for write in self._writes:
            if write.content is None:
                (self._remove_files if leaves_files(write) else self._take_away)(write)

    def delete_taken_away(self) -> None:
        """Deleting mostly waits for the disk, so many folders go side by side. A few can go with their stage."""
        if len(self._taken_away) > _FEW_FOLDERS:
            from reconciler.core.threads import side_by_side

            side_by_side(files.remove, self._taken_away, at_once=_DELETIONS_AT_ONCE)

    def _take_away(self, write: FolderWrite) -> None:
        if not is_real_folder(write.path):
            files.unlink(write.path)
            return
        away = self._staged(write, "old")
        self._taken_away.append(away)
        os.makedirs(parent_of(away), exist_ok=True)
        files.rename(write.path, away)

    def _remove_files(self, write: FolderWrite) -> None:
        """Remove those of our files that are no longer wanted, SKILL.md first. Files that came later stay."""
        folder = SlotFolder(write.path)
        for name in sorted(names_of(write.found) - write.files.keys(), key=lambda name: name != SKILL_FILE):
            folder.remove(name)

    def _bring(self, write: FolderWrite) -> None:
        if isinstance(write.content, Link):
            try:
                files.place(write.path, write.content)
            except FileExistsError:
                files.clear_way(write.path)
                files.place(write.path, write.content)
        elif isinstance(write.content, File):
            files.clear_way(write.path)
            files.rename(self._staged(write), write.path)
        elif write.content:
            self._bring_tree(write, write.content)

    def _bring_tree(self, write: FolderWrite, tree: Tree) -> None:
        folder = SlotFolder(write.path)
        if look.lexists(write.path):
            # File by file, which an open agent notices, and SKILL.md last.
            self._remove_files(write)
            folder.clear_other_spellings(self._staged_names[write.path])
            for name in self._staged_names[write.path]:
                folder.put(name, os.path.join(self._staged(write), name))
        else:
            files.rename(self._staged(write), write.path)
        for name, mode in sorted((tree.folder_modes or {}).items(), reverse=True):
            folder.set_folder_mode(name, mode)


def leaves_files(write: FolderWrite) -> bool:
    """Whether the write's folder stays, with files in it that the write does not touch."""
    if not write.in_place:
        return False
    return write.content is not None or not write.occupants(names_of(write.found)).issuperset(names_in(write.path))
