"""Follows a project whose folder has been moved or renamed, so that what we put in it stays ours."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from reconciler.core.layers import LayerId
from reconciler.core.paths import within
from reconciler.core.problems import Failure
from reconciler.core.slots import FOLDER, Record, Role, Slot
from reconciler.disk import look
from reconciler.engine.ledger import Ledger, SavedCopy
from reconciler.engine.stores.folder import probe_for
from reconciler.observed.inputs import Inputs
from reconciler.observed.ownership import holds


def follow_moves(ledger: Ledger, inputs: Inputs) -> Ledger:
    """The ledger with the records of each vanished project under the new project that holds their entries."""
    manifest, projects = inputs.manifest.path, inputs.projects.present
    if not projects:
        return ledger
    known = {(record.owner, record.label.layer): record for record in ledger.records.values()}
    arrived = [project for project in projects if (manifest, project.layer.id) not in known]
    for record in known.values() if arrived else ():
        old = _vanished_project(inputs, record)
        if not old:
            continue
        left = {
            slot: one for slot, one in ledger.records.items() if one.owner == record.owner and within(slot.path, old)
        }
        for move in (_Move(old, new.path, new.layer.id) for new in arrived):
            if any(_is_there(inputs, move.slot(slot), one) for slot, one in left.items()):
                ledger = move.applied_to(ledger, left, manifest)
                break
    return ledger


def _vanished_project(inputs: Inputs, record: Record) -> str | None:
    """The folder of the record's project, if that is gone and the record is ours to follow."""
    key = record.label.layer.project
    if not key or (record.owner != inputs.manifest.path and not inputs.ownership.orphaned(record)):
        return None
    folder = inputs.disk.real(inputs.machine.path(key, os.path.dirname(record.owner)))
    return None if look.exists(folder) else folder


def _is_there(inputs: Inputs, slot: Slot, record: Record) -> bool:
    if slot in inputs.ownership.records or record.role is Role.SUPPORT:
        return False
    if slot.format == FOLDER:
        return probe_for(None, record).state(inputs.disk, slot.path) == record.state
    try:
        return holds(inputs.snapshot.document(slot), slot, record)
    except Failure:  # the plan reports the file if it needs it
        return False


class _Move(NamedTuple):
    """A project's old and new path, and its layer now."""

    old: str
    new: str
    layer: LayerId

    def path(self, path: str) -> str:
        return self.new + path.removeprefix(self.old) if within(path, self.old) else path

    def slot(self, slot: Slot) -> Slot:
        return slot._replace(path=self.path(slot.path))

    def copy(self, slot: Slot, copy: SavedCopy, owner: str) -> SavedCopy:
        if not within(slot.path, self.old):
            return copy
        return copy._replace(owner=owner, label=copy.label._replace(layer=self.layer))

    def applied_to(self, ledger: Ledger, left: Mapping[Slot, Record], owner: str) -> Ledger:
        records = {self.slot(slot): record._replace(owner=owner) for slot, record in left.items()}
        records |= {slot: record for slot, record in ledger.records.items() if slot not in left}
        return ledger._replace(
            records=records,
            originals={self.slot(slot): self.copy(slot, copy, owner) for slot, copy in ledger.originals.items()},
            removed={
                self.slot(slot): tuple(self.copy(slot, copy, owner) for copy in copies)
                for slot, copies in ledger.removed.items()
            },
            notes={self.path(path): notes for path, notes in ledger.notes.items()},
            folders=tuple(map(self.path, ledger.folders)),
        )
