"""The agents' files and skill roots as they will be after some writes, none of which is made."""

import os
from collections.abc import Collection, Container, Iterator, Mapping

from reconciler.core.paths import name_of, parent_of
from reconciler.core.skills import SKILL_FILE, File, Link, Skill
from reconciler.core.slots import Content, Slot, Tree
from reconciler.disk import look
from reconciler.disk.skill_files import content_of
from reconciler.formats.documents import Document
from reconciler.formats.frontmatter import read_metadata
from reconciler.observed.snapshot import Snapshot


class Foreseen(Snapshot):
    """A view over a snapshot, which shares all that the snapshot has read."""

    def __init__(
        self,
        now: Snapshot,
        files: Mapping[str, bytes | None] = {},
        folders: Mapping[str, Content | None] = {},
        unseen: Collection[str] = (),
        unseen_entries: Mapping[Slot, Container[str]] = {},
    ) -> None:
        """`files` and `folders` are the writes, by path.

        The skills at the paths in `unseen` are passed over, and so are the `unseen_entries` of each map.
        """
        texts = {path: None if data is None else data.decode(errors="replace") for path, data in files.items()}
        super().__init__(now.machine, now.disk, now.open_document, unwritten=texts)
        self._now, self._files, self._folders, self._unseen = now, files, folders, {*unseen, *folders}
        self._unseen_entries = unseen_entries
        self._arriving: dict[str, list[str]] = {}
        for path in folders:
            self._arriving.setdefault(parent_of(path), []).append(path)

    def slot(self, format: str, path: str, *selector: str) -> Slot:
        return self._now.slot(format, path, *selector)

    def document(self, slot: Slot) -> Document:
        return super().document(slot) if slot.path in self._files else self._now.document(slot)

    def children(self, slot: Slot) -> Mapping[str, object]:
        children, unseen = super().children(slot), self._unseen_entries.get(slot)
        return {name: child for name, child in children.items() if name not in unseen} if unseen else children

    def listing(self, root: str) -> dict[str, os.DirEntry[str]]:
        return self._now.listing(root)

    def skills_in(self, root: str, depth: int, skip: Container[str]) -> Iterator[Skill]:
        staying = (self._changed(skill) for skill in self._now.skills_in(root, depth, self._unseen))
        arriving = map(self._written, self._arriving.get(root, ()))
        skills = [skill for skill in (*arriving, *staying) if skill and skill.path not in skip]
        return iter(sorted(skills, key=lambda skill: not skill.is_overlay))

    def _changed(self, skill: Skill | None) -> Skill | None:
        """A skill that is on disk, with any write to its text or to the folder that it links to."""
        if skill and skill.target and skill.target in self._folders:
            return _moved(self._written(skill.target), skill.path)
        data = self._files.get(skill.file) if skill else None
        return skill._replace(metadata=read_metadata(data, skill.file, skill.name)) if skill and data else skill

    def _written(self, path: str) -> Skill | None:
        content = self._folders[path]
        if isinstance(content, Link):
            target = os.path.normpath(os.path.join(parent_of(path), content.target))
            if isinstance(self._folders.get(target), Tree):
                return _moved(self._written(target), path)
            is_single_file = (path.endswith(".md") or target.endswith(".md")) and look.isfile(target)
            found = self.disk.skill(target, single_file=is_single_file)
            return _moved(found if found and found.target in self._folders else self._changed(found), path)
        if isinstance(content, File):
            return _unwritten(path, path, {SKILL_FILE: content})
        return _unwritten(path, os.path.join(path, SKILL_FILE), content.files) if content else None


def _unwritten(path: str, file: str, files: Mapping[str, File]) -> Skill | None:
    if SKILL_FILE not in files:
        return None
    metadata = read_metadata(content_of(files[SKILL_FILE]), file, name_of(path).removesuffix(".md"))
    return Skill(metadata, path, file, path, listed=lambda: files)


def _moved(skill: Skill | None, path: str) -> Skill | None:
    return skill and skill._replace(path=path)
