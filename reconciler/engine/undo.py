"""The plan that reverses one entry of the journal, slot by slot. What has changed since is a conflict."""

import os
from collections.abc import Container, Mapping, Sequence
from typing import TypeVar

from reconciler.core.changes import WRITING, Action, Change
from reconciler.core.claims import Claim, Claims
from reconciler.core.digests import sha256
from reconciler.core.layers import Patterns
from reconciler.core.problems import Code, raise_all
from reconciler.core.slots import FOLDER, FolderState, Record, Role, State, Tree
from reconciler.desired.claims import make_claims
from reconciler.disk.reading import read, read_text
from reconciler.engine.baseline import Baseline
from reconciler.engine.journal import JournalEntry, JournalledStep
from reconciler.engine.plan import Plan
from reconciler.engine.planner import Planner
from reconciler.engine.step import Step
from reconciler.engine.stores.folder import saved_content, state_of
from reconciler.engine.undo_files import OwnFileReversal
from reconciler.engine.writes import WholeFile, unwritten_skills
from reconciler.formats.text import decode
from reconciler.manifest.lockfile import load_pins, lockfile_path
from reconciler.sources.opening import Uncached


def plan_undo(baseline: Baseline, entry: JournalEntry, overwrite: Sequence[str]) -> Plan:
    """`baseline` is for the entry's own manifest."""
    claims = Claims(Patterns(overwrite))
    own = OwnFileReversal(baseline, entry, claims)
    planner = Planner(baseline, own.manifest, claims, ways_out=())
    planner.own_files += own.writes
    planner.other_changes += own.changes
    reversal = _SlotReversal(planner, entry)
    for step in entry.steps:
        if step.action in WRITING:
            reversal.reverse(step)
    _reverse_ledger(planner, entry)
    plan = planner.finish(reversal.whole_files())
    if own.needs_check(plan):
        _check_that_it_plans(baseline, plan)
    return plan._replace(undoes=entry.number, prunes=entry.created)


class _SlotReversal:
    """Adds the steps that reverse an entry's own."""

    def __init__(self, planner: Planner, entry: JournalEntry) -> None:
        self._planner, self._entry, self._journal = planner, entry, planner.baseline.journal

    def reverse(self, done: JournalledStep) -> None:
        copy = self._journal.copy_of(self._entry.name, done.slot.path)
        step = self._folder_step(done, copy) if done.slot.format == FOLDER else self._value_step(done, copy)
        if step and step.change.problem and step.change.problem.code is not Code.OTHER_MANIFEST:
            message = f"{done.label} has changed since apply {self._entry.number}"
            step = step._replace(change=step.change._replace(problem=step.change.problem._replace(message=message)))
        if step:
            self._planner.slots.steps.append(step)

    def _folder_step(self, done: JournalledStep, copy: str | None) -> Step | None:
        content = saved_content(copy) if copy else None
        if done.in_place and isinstance(content, Tree) and done.after is not None:
            content = content._replace(folder_modes={})  # the copy holds only some files, in folders of our making
        # An earlier attempt may have got some of the way.
        expected = self._expected(done, replacing=state_of(content) or FolderState())
        claim = Claim(done.label, content, detail="put back as it was" if content else "")
        return self._planner.slots.restore(done.slot, claim, expected, copy, exact=done.in_place)

    def _value_step(self, done: JournalledStep, copy: str | None) -> Step | None:
        slot = self._planner.baseline.snapshot.slot(done.slot.format, done.slot.path, *done.slot.selector)
        snapshot = self._planner.baseline.snapshot
        earlier = (
            self._planner.originals.saved_document(slot, copy)
            if copy
            else snapshot.open_document(slot.format, slot.path, None)
        )
        value = earlier.own_part(slot.selector, earlier.find(slot.selector), done.own_keys)
        if done.role is not Role.ENTRY and value is not None:
            value = earlier.recall(earlier.remember(slot.selector)) or value  # in its own spelling
        claim = Claim(done.label, value, done.role, detail="put back as it was" if value else "")
        return self._planner.slots.restore(slot, claim, self._expected(done) if done.after else None, copy)

    def _expected(self, done: JournalledStep, replacing: State | None = None) -> Record:
        """What the slot should hold now, as a record."""
        state = done.after or FolderState()
        return Record(self._entry.manifest, done.label, state, done.role, replacing=replacing, own_keys=done.own_keys)

    def whole_files(self) -> dict[str, WholeFile]:
        """The agents' files that nobody has written since, and that can so go back byte for byte."""
        whole, entry = {}, self._entry
        for file in entry.files:
            present = read(file.path)
            if not file.own and file.after == (None if present is None else sha256(present)):
                copy = self._journal.copy_of(entry.name, file.path)
                notes = self._planner.ledger.notes.get(file.path, {})
                if file.path in entry.ledger_before.notes or file.path in entry.ledger_after.notes:
                    notes = entry.ledger_before.notes.get(file.path, {})
                whole[file.path] = WholeFile(read_text(copy) if copy else None, notes, file.mode)
        return whole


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


def _reverse_ledger(planner: Planner, entry: JournalEntry) -> None:
    before, after, now = entry.ledger_before, entry.ledger_after, planner.ledger
    written = {step.slot for step in entry.steps if step.action in WRITING}
    kept = {slot: record for slot, record in planner.slots.records.items() if slot not in written}
    records = _reversed(kept, before.records, after.records, forced=written)
    for step in entry.steps:
        if step.slot not in written and (step.slot in records) != (step.slot in now.records):
            action = Action.ADOPT if step.slot in records else Action.FORGET
            detail = "" if step.slot in records else "left as it stands"
            planner.slots.steps.append(Step(step.slot, Change(action, step.label, step.slot.path, detail), step.role))
    planner.slots.records = records
    planner.originals.originals = _reversed(now.originals, before.originals, after.originals, forced=written)
    planner.originals.removed = _reversed(now.removed, before.removed, after.removed, forced=written)
    planner.ledger = now._replace(
        applied=_reversed(now.applied, before.applied, after.applied),
        left_behind=_reversed(now.left_behind, before.left_behind, after.left_behind),
        notes={**before.notes, **now.notes},
        folders=tuple(sorted({*now.folders, *before.folders})),
    )


def _check_that_it_plans(baseline: Baseline, plan: Plan) -> None:
    """Raises the errors of the manifest that the undo would leave."""
    lockfile = lockfile_path(baseline.path)
    edit = next((write.edit for write in plan.files if write.edit.path == os.path.realpath(lockfile)), None)
    pins = load_pins(decode(edit.after) if edit.after else None, lockfile) if edit else baseline.pins
    unwritten = unwritten_skills(write for write in plan.folders if not write.label.agent)
    available = baseline.sources(Uncached.SKIP)._replace(pins=pins, unwritten=unwritten).open(plan.manifest)
    claims = Claims()
    make_claims(baseline.agents_for(plan.manifest, baseline.ledger), available, claims)
    raise_all(claims.errors)
