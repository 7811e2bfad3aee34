"""Reverses what one entry of the journal did to the ledger."""

from collections.abc import Collection, Container, Mapping
from typing import TypeVar

from reconciler.core.changes import WRITING, Action, Change
from reconciler.core.slots import Slot
from reconciler.engine.journal import JournalEntry
from reconciler.engine.ledger import SavedCopy, all_removed
from reconciler.engine.planner import Planner
from reconciler.engine.step import Step

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def _reversed(
    now: Mapping[_Key, _Value],
    before: Mapping[_Key, _Value],
    after: Mapping[_Key, _Value],
    forced: Container[_Key] = (),
) -> dict[_Key, _Value]:
    """A map with the change from `before` to `after` taken back, wherever it still stands or is `forced`."""
    result = dict(now)
    for key in {**before, **after}:
        if key in forced or now.get(key) == after.get(key):
            result.pop(key, None)
            if key in before:
                result[key] = before[key]
    return result


def reverse_ledger(planner: Planner, entry: JournalEntry, untouched: Container[str]) -> None:
    """Take the entry out of the ledger. `untouched` are the files that are still as it left them.

    A slot that changes hands with no write gets a step, so that the user sees it.
    """
    before, after, now = entry.ledger_before, entry.ledger_after, planner.ledger
    written = {step.slot for step in entry.steps if step.action in WRITING}
    kept = {slot: record for slot, record in planner.slots.records.items() if slot not in written}
    records = _reversed(kept, before.records, after.records, forced=written)
    originals = _reversed(now.originals, before.originals, after.originals, forced=written)
    for step in (step for step in entry.steps if step.slot not in written):
        old = now.records.get(step.slot) or now.originals.get(step.slot)
        new = records.get(step.slot) or originals.get(step.slot)
        if (old and old.owner) != (new and new.owner):
            action, detail = (Action.ADOPT, "") if new else (Action.FORGET, "left as it stands")
            planner.slots.steps.append(Step(step.slot, Change(action, step.label, step.slot.path, detail), step.role))
    planner.slots.records, planner.originals.originals = records, originals
    planner.originals.removed = _removed_afterwards(planner, entry, written, untouched)
    planner.ledger = now._replace(
        applied=_reversed(now.applied, before.applied, after.applied),
        left_behind=_reversed(now.left_behind, before.left_behind, after.left_behind),
        notes={**before.notes, **now.notes},
        folders=tuple(sorted({*now.folders, *before.folders})),
    )


def _removed_afterwards(
    planner: Planner, entry: JournalEntry, written: Collection[Slot], untouched: Container[str]
) -> dict[Slot, tuple[SavedCopy, ...]]:
    """In a file that has been written since, keys may have been saved or revoked, so the undo's own steps decide."""
    now = planner.ledger
    then = _reversed(now.removed, entry.ledger_before.removed, entry.ledger_after.removed, forced=written)
    changed = {slot for slot in written if slot.path not in untouched}
    still_known = {slot for slot in changed if slot in now.records or slot in now.removed}  # `destroy` forgets them
    return all_removed(
        {slot: copies for slot, copies in then.items() if slot not in still_known},
        {slot: copies for slot, copies in planner.originals.removed.items() if slot in changed},
    )


def keep_new_originals(planner: Planner, entry: JournalEntry) -> None:
    """A slot may have become the user's since the entry. Then what the undo takes out of it is an original."""
    originals = planner.originals
    for step in (step for step in planner.slots.steps if step.precious and step.change.label.agent):
        record = planner.ownership.records.get(step.slot)
        if record:
            then = entry.ledger_after.records.get(step.slot) or entry.ledger_before.records.get(step.slot)
            was_adopted_since = record.adopted and not (then and then.adopted)
            has_changed = step.seen.found != step.seen.recorded
            was_put_back_since = record.adopted and has_changed and not originals.has(step.slot)
            is_original = (was_adopted_since or was_put_back_since) and step.slot not in planner.ledger.originals
        else:
            was_purged = originals.has(step.slot) and not originals.copy_of_original(step.slot)
            is_original = was_purged or step.seen.found != step.seen.recorded
        if is_original:
            originals.note_displaced(step)
