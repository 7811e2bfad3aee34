"""Follows a project whose folder has been moved or renamed, so that what we put in it stays ours."""

import os

from reconciler.claims.context import Context
from reconciler.claims.slots import FOLDER, Record, Slot
from reconciler.core.layers import key_of
from reconciler.core.problems import Failure
from reconciler.disk import within
from reconciler.engine import folders
from reconciler.engine.ledger import Ledger


def follow_moves(ledger: Ledger, context: Context) -> Ledger:
    """The ledger with the records of each vanished project under the new project that holds their entries."""
    known = {(record.owner, record.label.layer): record for record in ledger.records.values()}
    arrived = [p.path for p in context.projects if (context.manifest.path, p.layer.name) not in known]
    for (owner, layer), record in known.items() if arrived else ():
        key = key_of(layer, "project")
        if not key or (owner != context.manifest.path and not context.orphaned(record)):
            continue
        if os.path.exists(old := context.disk.real(context.machine.path(key, os.path.dirname(owner)))):
            continue
        left = {slot: one for slot, one in ledger.records.items() if one.owner == owner and within(slot.path, old)}
        for new in arrived:
            if any(_is_there(context, _moved(slot, old, new), one) for slot, one in left.items()):
                ledger = _rebased(ledger, left, old, new, context.manifest.path)
                break
    return ledger


def _moved_path(path: str, old: str, new: str) -> str:
    return new + path.removeprefix(old) if within(path, old) else path


def _moved(slot: Slot, old: str, new: str) -> Slot:
    return slot._replace(path=_moved_path(slot.path, old, new))


def _is_there(context: Context, slot: Slot, record: Record) -> bool:
    if slot in context.records or record.role == "support":
        return False
    if slot.format == FOLDER:
        return bool(folders.found_state(context.disk, slot.path, folders.file_names(record.state)) == record.state)
    try:
        return context.holds(slot, record)
    except Failure:  # the plan reports the file if it needs it
        return False


def _rebased(ledger: Ledger, left: dict[Slot, Record], old: str, new: str, owner: str) -> Ledger:
    records = {_moved(slot, old, new): record._replace(owner=owner) for slot, record in left.items()}
    records |= {slot: record for slot, record in ledger.records.items() if slot not in left}
    notes = {_moved_path(path, old, new): noted for path, noted in ledger.notes.items()}
    made = tuple(_moved_path(folder, old, new) for folder in ledger.folders)
    return ledger._replace(records=records, notes=notes, folders=made)
