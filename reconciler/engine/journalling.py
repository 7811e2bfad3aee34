"""Fills a journal entry from a plan: copies of all that it is about to overwrite, and the record of what it does."""

import os
import stat
from collections.abc import Collection, Iterable

from reconciler.core.changes import action_between
from reconciler.core.digests import sha256
from reconciler.core.paths import ancestors, within
from reconciler.core.slots import FOLDER, FolderState, Slot
from reconciler.disk import look
from reconciler.engine.folder_writer import leaves_files
from reconciler.engine.journal import JournalEntry, JournalledFile, JournalledStep, NewEntry
from reconciler.engine.ledger import Ledger
from reconciler.engine.plan import Plan
from reconciler.engine.slot_folder import SlotFolder
from reconciler.engine.step import Step
from reconciler.engine.stores.folder import names_of, state_of
from reconciler.engine.writes import FileWrite, FolderWrite


def journal_plan(entry: NewEntry, plan: Plan, command: str, after: Ledger, created: Iterable[str]) -> None:
    """`after` is the ledger that the apply will leave, and `created` the folders that it makes."""
    entry.start()
    journalled_files = [_save_file(entry, write) for write in plan.files]
    folder_steps = {write.path: _save_folder(entry, write) for write in plan.folders}
    steps = []
    for step in plan.steps:
        if step.slot.format == FOLDER and step.writes:
            steps.append(folder_steps.pop(step.slot.path)._replace(action=step.change.action))
        else:
            steps.append(_journalled(step))
    ledger_before, ledger_after = _ledger_parts(plan, after)
    entry.publish(
        JournalEntry(
            entry.name,
            command,
            plan.manifest.path,
            undoes=plan.undoes,
            steps=[*steps, *folder_steps.values()],
            files=journalled_files,
            created=sorted(created),
            pruned=sorted({*plan.prunes, *plan.ledgers.during.folders}.difference(after.folders)),
            ledger_before=ledger_before,
            ledger_after=ledger_after,
        )
    )


def _ledger_parts(plan: Plan, after: Ledger) -> tuple[Ledger, Ledger]:
    """What the apply changes in the ledger: those parts as they were, and as they become."""
    before, written = plan.ledgers.before, {step.slot for step in plan.steps if step.writes}
    was, became = before.differing_from(after), after.differing_from(before)
    of_written = {slot: before.records[slot] for slot in written if slot in before.records}
    of_others = {
        slot: record
        for slot, record in became.records.items()
        if slot not in written or record.adopted or record.owner != plan.manifest.path
    }
    return was._replace(records={**was.records, **of_written}), became._replace(records=of_others)


def _journalled(step: Step) -> JournalledStep:
    label, action = step.change.label, step.change.action
    if not step.writes:
        return JournalledStep(step.slot, label, action, step.role)
    return JournalledStep(step.slot, label, action, step.role, step.written, step.seen.own_keys)


def _save_file(entry: NewEntry, write: FileWrite) -> JournalledFile:
    edit, mode = write.edit, None
    if edit.before is not None:
        entry.save_bytes(edit.path, edit.before, durable=write.precious)
        entry.holds_users_bytes |= write.precious
        mode = stat.S_IMODE(look.stat(edit.path).st_mode) if look.exists(edit.path) else None
    if write.own and edit.after is not None and not write.is_one_value:
        entry.save_written(edit.path, edit.after)
    return JournalledFile(edit.path, mode, None if edit.after is None else sha256(edit.after), write.own)


def _save_folder(entry: NewEntry, write: FolderWrite) -> JournalledStep:
    slot, after = Slot(FOLDER, write.path), state_of(write.content)
    step = JournalledStep(slot, write.label, action_between(write.found, after), after=after)
    if write.found is None and not (write.in_place and look.lexists(write.path)):
        return step
    entry.holds_users_bytes |= write.precious
    if not leaves_files(write):
        entry.save(write.path)
        entry.holds_users_bytes |= write.in_place and _takes_others_things(write, write.occupants(write.touched))
        return step
    touched = write.touched | write.to_write().keys()
    if write.precious:  # so that the copy is the whole of what was there
        touched |= names_of(write.found)
    occupants = write.occupants(touched)
    _save_some_files(entry, write.path, set(SlotFolder(write.path).as_spelled(occupants).values()))
    entry.holds_users_bytes |= _takes_others_things(write, occupants)
    written = (
        FolderState({name: digest for name, digest in after.items() if name in touched})
        if isinstance(after, FolderState)
        else None
    )
    return step._replace(after=written, in_place=True)


def _save_some_files(entry: NewEntry, folder: str, names: Collection[str]) -> None:
    whole_folders = tuple(f"{name}/" for name in names)
    paths = [os.path.join(folder, *name.split("/")) for name in names if not name.startswith(whole_folders)]
    for path in paths:
        entry.save(path)
    entry.save_folder_modes(above for above in ancestors(paths) if within(above, folder))


def _takes_others_things(write: FolderWrite, occupants: Iterable[str]) -> bool:
    """Whether a link or a folder that the user made lies where a file of ours belongs."""
    known = names_of(write.found)
    return any(
        name not in known or (name not in write.probe.links and look.islink(os.path.join(write.path, name)))
        for name in occupants
    )
