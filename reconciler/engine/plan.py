"""The one path from a manifest to the writes that would make the machine match it."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from reconciler.claims.context import Context
from reconciler.claims.make import make_claims
from reconciler.claims.slots import FLAGS, FOLDER, Claim, Record, Slot
from reconciler.core.changes import Change, Edit, Label, Patterns, Report
from reconciler.core.digests import digest
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Problem, raise_all
from reconciler.disk import Disk, read, read_text
from reconciler.engine.ledger import Ledger, ledger_path, load_ledger
from reconciler.engine.moves import follow_moves
from reconciler.engine.steps import Step, Stepper, changes_of
from reconciler.engine.writes import FileWrite, FolderWrite, check_writable, ledgers, writes_for
from reconciler.manifest.layers import Manifest, empty_manifest
from reconciler.manifest.load import load, no_manifest
from reconciler.manifest.lock import Pins, dump_pins, load_pins, lock_path, pin_changes
from reconciler.sources.gather import Network, Stock, gather

if TYPE_CHECKING:
    from reconciler.manifest.edit import Draft


class Job(NamedTuple):
    """What a command wants planned.

    By default, the whole manifest. With `destroy`, taking all of it back. With `edit` or `unpin`, only
    what that changes; the fields from `names` on refine an `edit`.
    """

    manifest: str
    """Its real path."""
    overwrite: Sequence[str] = ()
    network: Network = Network()
    locked: bool = False
    destroy: bool = False
    edit: "Callable[[Draft], None] | None" = None
    unpin: Collection[str] | None = None
    """Sources whose pins move."""
    names: Sequence[str] = ()
    """What the command is about, as globs."""
    forget: str | None = None
    """Release the `names` of this kind instead of taking them back."""
    discard: Mapping[Slot, Label] = {}
    """Entries that are not ours, to adopt and delete."""
    hold: bool = False
    """Check the edit against the machine, but write only the manifest. With no edit, only let records follow."""
    manifest_only: bool = False
    """Do not even open the sources."""
    files: Sequence[FileWrite] = ()
    folders: Sequence[FolderWrite] = ()
    """With `files`, the user's own things that the command writes beside the manifest."""
    command: str = "apply"
    """Its name, for the advice in a conflict."""


class Plan(NamedTuple):
    report: Report
    files: Sequence[FileWrite]
    folders: Sequence[FolderWrite]
    ledger_read: bytes | None
    ledgers: tuple[Ledger, Ledger, Ledger]
    """Before, during and after the apply."""
    steps: Sequence[Step]
    context: Context
    stocks: tuple[Stock | None, Stock | None] = (None, None)
    """What the sources offered before the job's own change, and after."""

    @property
    def conflicts(self) -> list[Problem]:
        return [change.problem for change in self.report.changes if change.problem]

    @property
    def facts(self) -> set[str]:
        """A digest of each thing that the plan would do, with the states that it rests on."""
        pins = (change for change in self.report.changes if change.label.kind == "source")
        return {*map(digest, pins), *(digest([*s.slot, s.change.action, s.wanted, s.found]) for s in self.steps)}

    @property
    def digest(self) -> str:
        """Changes with the manifest, the pins, and the wanted or found state of anything managed."""
        return digest([self.context.manifest.digest, self.stocks[1] and self.stocks[1].pins, sorted(self.facts)])

    @property
    def idle(self) -> bool:
        return not (self.files or self.folders) and self.ledgers[0] == self.ledgers[2]

    def edits(self) -> Iterator[Edit]:
        yield from (write.edit for write in self.files)
        for write in self.folders:
            yield from write.edits()


def make_plan(job: Job, machine: Machine) -> Plan:
    plan = _Planner(job, machine).plan()
    # Planning takes no lock, so the writes of an apply that ran meanwhile can pass for hand edits.
    while plan.conflicts and read(ledger_path(machine)) != plan.ledger_read:
        plan = _Planner(job, machine).plan()
    return plan


class _Planner:
    def __init__(self, job: Job, machine: Machine) -> None:
        disk = Disk()
        self.job, self.named = job, Patterns(job.names)
        self.ledger, self.ledger_read = load_ledger(machine, disk)
        self.saved = None if job.destroy else read_text(job.manifest)
        self.old, self.manifest, self.text = _manifests(job, machine, self.saved)
        self.ledger = follow_moves(self.ledger, Context(self.manifest, machine, self.ledger.records, disk))
        self.context = Context(self.manifest, machine, self.ledger.records, disk)
        self.context.overwrite = Patterns(job.overwrite)
        agreed = Patterns([*job.overwrite, *(label.name for label in job.discard.values())])
        self.stepper = Stepper(self.context, agreed, job.command)
        self.stocks: tuple[Stock | None, Stock | None] = (None, None)
        self.pin_changes: list[Change] = []
        self.own_files = list(job.files)

    def plan(self) -> Plan:
        job, context, steps = self.job, self.context, self.stepper.steps
        if job.destroy:
            self._take_back()
        elif not job.manifest_only:
            self._reconcile()
        raise_all(context.problems)
        if self.text != self.saved:
            self._write_own(self.manifest.path, self.saved, self.text)

        notes = dict(self.ledger.notes)
        files, folders = writes_for(context, steps, notes)
        during, after = ledgers(self.ledger, self.stepper.records, steps, notes)
        warnings, remarks = list(dict.fromkeys(context.warnings)), list(dict.fromkeys(context.notes))
        return Plan(
            Report(self.pin_changes + changes_of(steps), warnings, remarks),
            [*files, *(write._replace(own=True) for write in self.own_files)],
            [*folders, *job.folders],
            self.ledger_read,
            (self.ledger, during, after._replace(applied=self._applied())),
            steps,
            context,
            self.stocks,
        )

    def _owned(self) -> dict[Slot, Record]:
        return {slot: record for slot, record in self.ledger.records.items() if record.owner == self.manifest.path}

    def _take_back(self) -> None:
        context, owned = self.context, self._owned()
        context.released = {slot for slot, record in owned.items() if record.adopted and record.role == "entry"}
        self._claim_released(context, ())
        for slot in owned:
            if slot in context.released:
                self.stepper.release(slot)
            else:
                self.stepper.visit(slot, context.claims.get(slot))

    def _claim_released(self, context: Context, active: Collection[str]) -> None:
        for name in {record.label.agent for record in self._owned().values()}.difference(active):
            context.agent(name).claim_released()

    def _reconcile(self) -> None:
        job, lock = self.job, lock_path(self.manifest.path)
        lock_text = read_text(lock)
        saved = load_pins(lock_text, lock)
        if job.forget:
            self.context.released = set(filter(self._is_forgotten, self.ledger.records))
        stock = self._claim(self.context, saved, job.unpin or ())
        slots, pins, before = {**dict.fromkeys(self._owned()), **self.context.claims}, stock.pins, None
        if self.old:
            earlier = self.context.about(self.old)
            with suppress(Failure):  # the job may be the very repair that the old manifest needs
                before = self._claim(earlier, saved)
            slots = self._narrowed(slots, earlier if before else None)
            pins = _own_pins(job, saved, pins, before.pins if before else None)
        self.stocks = before, stock
        if not job.hold:
            discards = {slot: Claim(label, None) for slot, label in job.discard.items()}
            self._visit({**discards, **slots, **discards})  # first, so that theirs is the change that is shown
            self._pin(lock, lock_text, saved, pins)
        elif not job.edit:
            for slot, claim in slots.items():
                if claim and self.context.mine(slot):
                    self.stepper.follow(slot, claim)

    def _claim(self, context: Context, pins: Pins, unpin: Collection[str] = ()) -> Stock:
        stock = gather(context.manifest, pins, context.machine, context.disk, context.placed, self.job.network, unpin)
        make_claims(context, stock)
        self._claim_released(context, context.manifest.agents)
        return stock

    def _narrowed(self, slots: dict[Slot, Claim | None], earlier: Context | None) -> dict[Slot, Claim | None]:
        """The slots that the job's own change bears on. Whatever else is pending stays pending."""
        own = {slot: claim for slot, claim in slots.items() if self._bears_on(slot, claim, earlier)}
        if earlier:
            for name in self.manifest.agents:
                self.context.agent(name).narrow(own, earlier)
        return own

    def _bears_on(self, slot: Slot, claim: Claim | None, earlier: Context | None) -> bool:
        job, basis = self.job, claim or self.ledger.records[slot]
        if earlier is None:
            return self.named(basis.label, basis.source) or basis.source in (job.unpin or ())
        was = earlier.claims.get(slot)
        if (was and was.value) != (claim and claim.value) or (was and claim and was.label != claim.label):
            return True
        changed_nothing = earlier.manifest is self.manifest and job.unpin is None
        return bool(job.forget or changed_nothing) and self.named(basis.label, basis.source)

    def _visit(self, slots: Mapping[Slot, Claim | None]) -> None:
        for slot, claim in slots.items():
            if (not claim and self._is_absorbed(slot)) or slot in self.context.released:
                self.stepper.release(slot)
            else:
                self.stepper.visit(slot, claim)

    def _is_absorbed(self, slot: Slot) -> bool:
        """A switch inside an entry that is now ours has nothing left to put back."""
        if slot.format == FLAGS:
            folder = self.context.claims.get(Slot(FOLDER, os.path.dirname(slot.path)))
            return folder is not None and folder.value is not None
        return len(slot.selector) > 2 and slot._replace(selector=slot.selector[:-1]) in self.context.claims

    def _is_forgotten(self, slot: Slot) -> bool:
        if not self.context.mine(slot):
            return False
        record = self.ledger.records[slot]
        return record.label.kind == self.job.forget and self.named(record.label, record.source)

    def _pin(self, lock: str, text: str | None, saved: Pins, pins: Pins) -> None:
        self.pin_changes = pin_changes(saved, pins, lock)
        if not self.pin_changes:
            return
        if self.job.locked:
            names = ", ".join(change.label.name for change in self.pin_changes)
            hint = "Run `skillmcp apply` without --locked, and commit it."
            raise Failure(Code.SYSTEM_ERROR, f"the lock would change for {names}", lock, hint=hint)
        self._write_own(lock, text, dump_pins(pins) if pins else None)

    def _write_own(self, path: str, *texts: str | None) -> None:
        check_writable(path := os.path.realpath(path))
        before, after = (None if text is None else text.encode() for text in texts)
        self.own_files.append(FileWrite(Edit(path, before, after)))

    def _applied(self) -> dict[str, str]:
        job, path, applied = self.job, self.manifest.path, dict(self.ledger.applied)
        # An edit vouches for the whole manifest only if the rest had been applied, or could start nothing.
        harmless = not self.old or not any(rule.server for layer in self.old.layers for rule in layer.mcp.all)
        whole = harmless or applied.get(path) == (self.old and self.old.digest)
        if job.destroy:
            applied.pop(path, None)
        elif whole and self.text is not None and not (job.manifest_only or job.hold):
            applied[path] = self.manifest.digest
        return applied


def _manifests(job: Job, machine: Machine, saved: str | None) -> tuple[Manifest | None, Manifest, str | None]:
    """The manifest before the job's own change (None if it has none), the one after, and its text."""
    if job.destroy:
        return None, empty_manifest(job.manifest), None
    if job.forget and saved is None:  # there is only a record to release
        gone = empty_manifest(job.manifest)
        return gone, gone, None
    if not job.edit:
        if saved is None:
            raise no_manifest(job.manifest, machine, "Start one with `skillmcp init` or `skillmcp import`.")
        manifest = load(saved, job.manifest, machine.cache)
        return None if job.unpin is None else manifest, manifest, saved
    from reconciler.manifest.edit import TEMPLATE, Draft

    old = empty_manifest(job.manifest) if saved is None else load(saved, job.manifest, machine.cache)
    draft = Draft(TEMPLATE if saved is None else saved, job.manifest)
    job.edit(draft)
    new = old if draft.text == saved else load(draft.text, job.manifest, parsed=draft.document)
    return old, new, draft.text


def _own_pins(job: Job, saved: Pins, wanted: Pins, earlier: Pins | None) -> Pins:
    """The saved pins, with only the job's own change."""
    own = {name for name in {*wanted, *saved} if earlier is None or earlier.get(name) != wanted.get(name)}
    own.update(job.unpin or ())
    return {name: pin for name in {**saved, **wanted} if (pin := (wanted if name in own else saved).get(name))}
