"""From steps to the writes that carry them out, and to the ledger on either side of those."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from reconciler.claims.agent import AgentLock
from reconciler.claims.context import Context
from reconciler.claims.slots import FOLDER, Content, Record, Slot
from reconciler.core.changes import Edit
from reconciler.core.problems import Code, Failure, located
from reconciler.core.skills import File
from reconciler.disk import content_of, read, within
from reconciler.engine.folders import file_names
from reconciler.engine.ledger import Ledger
from reconciler.engine.slot_folder import SlotFolder
from reconciler.engine.steps import WRITING, Step
from reconciler.formats.tree import Notes


class FileWrite(NamedTuple):
    edit: Edit
    private: bool = False
    """If the file is new, only its owner may read it."""
    lock: AgentLock | None = None
    mode: int | None = None
    """Replaces the mode that it has."""
    own: bool = False
    """It is the user's own, like the manifest: written last, and left as it was if the command fails."""


class FolderWrite(NamedTuple):
    path: str
    content: Content | None
    found: Any = None
    """Its state when it was planned."""
    ours: bool = True

    @property
    def in_place(self) -> bool:
        """Whether only some files of an existing folder change. Otherwise all that is there goes."""
        return self.ours and isinstance(self.found, dict | None) and not isinstance(self.content, str)

    @property
    def files(self) -> Mapping[str, File]:
        return {} if isinstance(self.content, str | None) else self.content

    @property
    def changed(self) -> Mapping[str, File]:
        """The files to write."""
        if not (self.found and self.in_place):
            return self.files
        differing = {name for name, file in self.files.items() if self.found.get(name) != file.digest}
        # A link that goes takes with it every file that was seen through it.
        cut = tuple(f"{occupant}/" for occupant in self.displaced)
        return {name: file for name, file in self.files.items() if name in differing or name.startswith(cut)}

    @property
    def displaced(self) -> set[str]:
        """The files and links of an existing folder that an update in place overwrites or removes."""
        wanted, found = {name: file.digest for name, file in self.files.items()}, self.found or {}
        touched = [name for name in {*wanted, *found} if wanted.get(name) != found.get(name)]
        return set(filter(None, map(SlotFolder(self.path).occupant, touched)))

    def edits(self) -> Iterator[Edit]:
        files, found = self.files, self.found if isinstance(self.found, dict) else {}
        for name in sorted({*files, *found}):
            if name not in files or files[name].digest != found.get(name):
                path = os.path.join(self.path, name)
                before = read(path) if name in found else None
                old = None if before is None else File(found[name], before)
                yield from file_edits(path, old, files.get(name))


def file_edits(path: str, old: File | None, new: File | None) -> Iterator[Edit]:
    """How one file of a skill changes. A reviewer should also see that it has become executable."""
    before, after = (content_of(file) if file else None for file in (old, new))
    if before != after:
        yield Edit(path, before, after)
    modes = [b"executable\n" if file and file.executable else b"not executable\n" for file in (old, new)]
    if new and modes[0] != modes[1]:
        yield Edit(f"{path} (mode)", modes[0], modes[1])


def check_writable(path: str) -> None:
    """A rename would get past a read-only file, so look at the file itself."""
    if os.path.exists(path) and not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o222):
        raise Failure(
            Code.SYSTEM_ERROR,
            "the file is read-only",
            path,
            hint="Make it writable, or change it where it is generated.",
        )


def writes_for(
    context: Context, steps: Iterable[Step], notes: dict[str, Notes]
) -> tuple[list[FileWrite], list[FolderWrite]]:
    by_file: dict[str, list[Step]] = {}
    files, folders = [], []
    for step in steps:
        if step.change.action in WRITING and step.slot.format == FOLDER:
            folders.append(FolderWrite(step.slot.path, step.value, step.found, step.ours))
        elif step.change.action in WRITING:
            by_file.setdefault(step.slot.path, []).append(step)
    for path, group in by_file.items():
        document, label = context.document(group[0].slot), group[0].change.label
        notes[path] = dict(notes.get(path, {}))
        with located(path):
            check_writable(path)
            text = document.rewrite({step.slot.selector: step.value for step in group}, notes[path])
        before, after = (None if raw is None else raw.encode() for raw in (document.raw, text))
        lock = context.agent(label.agent).lock(path)
        private = document.secret and (bool(lock) or not label.layer.startswith("project:"))
        files.append(FileWrite(Edit(path, before, after, document.secret, document.vocabulary), private, lock))
    return files, folders


def _ancestors(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition(os.sep)[0]) and path not in folders:
            folders.add(path)
    return folders


def missing_folders(paths: Iterable[str]) -> set[str]:
    """The folders that writing these paths creates."""
    return {folder for folder in _ancestors(paths) if not os.path.lexists(folder)}


def _folders_in_copies(steps: Iterable[Step]) -> Iterator[str]:
    """Those that a change to a copy may leave empty, with the copy's own."""
    for step in steps:
        if isinstance(step.found, dict) and step.ours and not isinstance(step.value, str):
            paths = (os.path.join(step.slot.path, *name.split("/")) for name in file_names(step.found, step.wanted))
            yield from (folder for folder in _ancestors(paths) if within(folder, step.slot.path))


def ledgers(
    ledger: Ledger, records: Mapping[Slot, Record], steps: Sequence[Step], notes: Mapping[str, Notes]
) -> tuple[Ledger, Ledger]:
    """The ledger to save before the first write, and the one to save after the last.

    The first accepts each slot's old state as well as its new one, so wherever the apply stops,
    the next one finds nothing that looks like a hand edit.
    """
    if not steps and not ledger.drafts and records == ledger.records:
        return ledger, ledger
    writing = [step for step in steps if step.change.action in WRITING]
    created = missing_folders(step.slot.path for step in writing if step.value is not None)
    folders = tuple(sorted({*ledger.folders, *created, *_folders_in_copies(writing)}))
    during = dict(records)
    for step in writing:
        if record := records.get(step.slot):
            nothing: Any = {} if step.slot.format == FOLDER else None
            during[step.slot] = record._replace(earlier=step.found or nothing)
        elif record := ledger.records.get(step.slot):
            during[step.slot] = record._replace(state=step.found, earlier={})
    both = {path: {**ledger.notes.get(path, {}), **noted} for path, noted in notes.items()}
    paths = {slot.path for slot in records}
    used = _ancestors(paths)
    after = Ledger(
        records,
        ledger.applied,
        {path: noted for path, noted in notes.items() if noted and path in paths},
        tuple(folder for folder in folders if folder in used),
    )
    return ledger._replace(records=during, notes=both, folders=folders), after
