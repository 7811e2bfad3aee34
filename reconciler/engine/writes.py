"""From steps to the writes that carry them out, and to the ledger on either side of those."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from reconciler.changes import Edit
from reconciler.claims.agent import AgentLock
from reconciler.claims.context import Context
from reconciler.claims.slots import FOLDER, Content, Record, Slot
from reconciler.disk import content_of, read
from reconciler.engine.ledger import Ledger
from reconciler.engine.steps import WRITING, Step
from reconciler.errors import Failure, located
from reconciler.formats.tree import Notes
from reconciler.model import File


class FileWrite(NamedTuple):
    edit: Edit
    private: bool = False
    """If the file is new, only its owner may read it."""
    lock: AgentLock | None = None
    mode: int | None = None
    """Replaces the mode that it has."""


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

    def edits(self) -> Iterator[Edit]:
        files, found = self.files, self.found if isinstance(self.found, dict) else {}
        for name in sorted({*files, *found}):
            if name not in files or files[name].digest != found.get(name):
                path = os.path.join(self.path, name)
                yield Edit(
                    path, read(path) if name in found else None, content_of(files[name]) if name in files else None
                )


def check_writable(path: str) -> None:
    """A rename would get past a read-only file, so look at the file itself."""
    if os.path.exists(path) and not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o222):
        raise Failure("the file is read-only", path, hint="Make it writable, or change it where it is generated.")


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
        files.append(FileWrite(Edit(path, before, after, document.secret), private, lock))
    return files, folders


def _ancestors(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition(os.sep)[0]) and path not in folders:
            folders.add(path)
    return folders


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
    created = [
        folder
        for folder in _ancestors(s.slot.path for s in writing if s.value is not None)
        if not os.path.lexists(folder)
    ]
    folders = tuple(sorted({*ledger.folders, *created}))
    during = dict(records)
    for step in writing:
        if step.slot in records:
            during[step.slot] = records[step.slot]._replace(
                earlier=step.found or ({} if step.slot.format == FOLDER else None)
            )
        elif step.slot in ledger.records:
            during[step.slot] = ledger.records[step.slot]._replace(state=step.found, earlier={})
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
