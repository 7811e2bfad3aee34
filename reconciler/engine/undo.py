"""The plan that reverses one entry of the journal, slot by slot. What has changed since is a conflict."""

import os
from collections.abc import Container, Sequence

from reconciler.core.changes import WRITING, Action, Change, compared
from reconciler.core.claims import Claim, Claims
from reconciler.core.digests import sha256
from reconciler.core.layers import Patterns
from reconciler.core.paths import ancestors
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.slots import FOLDER, FolderState, Record, Role, Slot, State, Tree
from reconciler.disk import look
from reconciler.disk.reading import read, read_text
from reconciler.engine.baseline import Baseline
from reconciler.engine.journal import JournalEntry, JournalledStep, number_of
from reconciler.engine.plan import Plan
from reconciler.engine.planner import Planner
from reconciler.engine.reach import absent_folder
from reconciler.engine.step import Step
from reconciler.engine.stores.folder import saved_content, state_of
from reconciler.engine.undo_check import check_undo
from reconciler.engine.undo_files import OwnFileReversal
from reconciler.engine.undo_ledger import keep_new_originals, reverse_ledger
from reconciler.engine.writes import WholeFile


def plan_undo(baseline: Baseline, entry: JournalEntry, overwrite: Sequence[str]) -> Plan:
    """`baseline` is for the entry's own manifest."""
    entry = _without(entry, _buried_switches(baseline, entry))
    _require_folders(baseline, entry)
    claims = Claims(Patterns(overwrite))
    own = OwnFileReversal(baseline, entry, claims)
    # A project that an undo brings back would pass for the new folder of one that is away.
    planner = Planner(baseline, own.manifest, claims, ways_out=(), ledger=baseline.ledger)
    planner.own_files += own.writes
    planner.other_changes += own.changes
    reversal = _SlotReversal(planner, entry)
    for step in entry.steps:
        if step.action in WRITING:
            reversal.reverse(step)
    whole_files = reversal.whole_files()
    reverse_ledger(planner, _without(entry, reversal.moot), untouched=whole_files)
    keep_new_originals(planner, entry)
    plan = planner.finish(whole_files)
    if own.manifest.digest and not plan.report.conflicts:
        is_latest = entry.name == baseline.journal.names()[-1]
        if stranded := check_undo(baseline, plan, is_latest=is_latest):
            _take_back(planner, entry, stranded)
            plan = planner.finish(reversal.whole_files(but={slot.path for slot in stranded}))
    paths = [*(write.edit.path for write in plan.files), *(path for write in plan.folders for path in write.paths)]
    return plan._replace(undoes=entry.number, prunes=ancestors(paths).intersection(entry.created))


def _take_back(planner: Planner, entry: JournalEntry, stranded: Sequence[Slot]) -> None:
    """What later applies built on the entry would break without it. With consent, it goes too."""
    for slot in stranded:
        record = planner.slots.records[slot]
        if planner.claims.overwrite.match(record.label, record.source):
            planner.slots.visit(slot, None)
        elif record.role is not Role.SUPPORT:
            message = f"{record.label} was written after apply {entry.number}, and depends on it"
            remedies = (Fix.UNDO_LATER.of(), Fix.OVERWRITE.of(record.label.name))
            problem = Problem(Code.EDITED, message, slot.path, remedies=remedies)
            planner.slots.steps.append(Step(slot, Change(Action.CONFLICT, record.label, slot.path, problem=problem)))


def _buried_switches(baseline: Baseline, entry: JournalEntry) -> set[Slot]:
    """The switches that the entry wrote inside a skill or server which we have since replaced or deleted."""
    buried = set()
    for slot in (step.slot for step in entry.steps if step.role is Role.SWITCH and step.action in WRITING):
        host = baseline.snapshot.host_of(slot)
        original = baseline.ledger.originals.get(host) if host else None
        is_our_link = host and host in baseline.ledger.records and baseline.disk.link(host.path)
        if is_our_link or (original and number_of(original.backup) > entry.number):
            buried.add(slot)
    return buried


def _without(entry: JournalEntry, slots: Container[Slot]) -> JournalEntry:
    """The entry, as if it had left these slots alone."""
    before, after = (
        side._replace(
            records={slot: record for slot, record in side.records.items() if slot not in slots},
            originals={slot: copy for slot, copy in side.originals.items() if slot not in slots},
        )
        for side in (entry.ledger_before, entry.ledger_after)
    )
    steps = [step for step in entry.steps if step.slot not in slots]
    files = [file for file in entry.files if file.own or any(step.slot.path == file.path for step in steps)]
    return entry._replace(steps=steps, files=files, ledger_before=before, ledger_after=after)


def _require_folders(baseline: Baseline, entry: JournalEntry) -> None:
    """What lies in a folder that is away can be neither judged nor put back. One that we removed is not away."""
    journal, ours = baseline.journal, {*baseline.ledger.folders, *entry.created}
    paths = [*(file.path for file in entry.files), *(step.slot.path for step in entry.steps if step.action in WRITING)]
    if not any(absent_folder(path, ours) for path in paths):
        return
    for name in (name for name in journal.names() if number_of(name) >= entry.number):
        ours.update(journal.entry(name, baseline.disk).pruned)
    for folder in filter(None, (absent_folder(path, ours) for path in paths)):
        message = f"apply {entry.number} wrote in this folder, which is not there now"
        hint = "Bring it back or, if it is gone for good, create it."
        raise Failure(Code.NOT_ON_THIS_MACHINE, message, folder, hint=hint)


class _SlotReversal:
    """Adds the steps that reverse an entry's own."""

    def __init__(self, planner: Planner, entry: JournalEntry) -> None:
        self._planner, self._entry, self._journal = planner, entry, planner.baseline.journal
        self.moot: set[Slot] = set()

    def reverse(self, done: JournalledStep) -> None:
        copy = self._journal.copy_of(self._entry.name, done.slot.path)
        step = self._folder_step(done, copy) if done.slot.format == FOLDER else self._value_step(done, copy)
        if step and self._is_moot(done, step):
            self.moot.add(done.slot)
            return
        if step and step.change.problem and step.change.problem.code is not Code.OTHER_MANIFEST:
            message = f"{done.label} has changed since apply {self._entry.number}"
            step = step._replace(change=step.change._replace(problem=step.change.problem._replace(message=message)))
        if step:
            self._planner.slots.steps.append(step)

    def _is_moot(self, done: JournalledStep, step: Step) -> bool:
        """Whether the entry changed some files of a copy that has since gone. They alone would make no skill."""
        is_partial = done.in_place and done.after is not None and bool(done.label.agent)
        is_as_left = step.seen.found == (step.seen.recorded or None)
        return is_partial and not is_as_left and done.slot not in self._planner.ownership.records

    def _folder_step(self, done: JournalledStep, copy: str | None) -> Step | None:
        content = saved_content(copy) if copy else None
        if done.in_place and isinstance(content, Tree):
            content = _opening_no_folder(content, done.slot.path)
        # An earlier attempt may have got some of the way.
        expected = self._expected(done, replacing=state_of(content) or FolderState())
        claim = Claim(done.label, content, detail="put back as it was" if content else "")
        step = self._planner.slots.restore(done.slot, claim, expected, copy, exact=done.in_place)
        if step and step.writes and done.in_place and done.action is Action.UPDATE:
            # The step sees only the files that the entry touched, and the rest of the skill stays.
            files = [state if isinstance(state, FolderState) else {} for state in (step.seen.found, step.seen.wanted)]
            return step._replace(change=step.change._replace(action=Action.UPDATE, items=compared(*files)))
        return step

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
        state, left = done.after or FolderState(), self._entry.ledger_after.records.get(done.slot)
        owner = left.owner if left else self._entry.manifest  # an undo can have handed it back to another manifest
        return Record(owner, done.label, state, done.role, replacing=replacing, own_keys=done.own_keys)

    def whole_files(self, but: Container[str] = ()) -> dict[str, WholeFile]:
        """The agents' files that nobody has written since, and that can so go back byte for byte."""
        whole, entry = {}, self._entry
        for file in entry.files:
            present = read(file.path)
            if not file.own and file.path not in but and file.after == (None if present is None else sha256(present)):
                copy = self._journal.copy_of(entry.name, file.path)
                notes = self._planner.ledger.notes.get(file.path, {})
                if file.path in entry.ledger_before.notes or file.path in entry.ledger_after.notes:
                    notes = entry.ledger_before.notes.get(file.path, {})
                whole[file.path] = WholeFile(read_text(copy) if copy else None, notes, file.mode)
        return whole


def _opening_no_folder(tree: Tree, path: str) -> Tree:
    """For some files that go back among others. A folder that has been made private since stays so."""
    modes = dict(tree.folder_modes or {})
    for name in modes:
        if look.isdir(folder := os.path.join(path, name)):
            modes[name] &= look.stat(folder).st_mode
    return tree._replace(folder_modes=modes)
