"""The one path from a manifest to the writes that would make the machine match it."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from reconciler.changes import Change, Edit, Label, Report
from reconciler.claims.context import Context
from reconciler.claims.make import make_claims
from reconciler.claims.slots import Claim, Slot
from reconciler.disk import Disk, read_text
from reconciler.engine.ledger import Ledger, load_ledger
from reconciler.engine.steps import Step, Stepper
from reconciler.engine.writes import FileWrite, FolderWrite, check_writable, ledgers, writes_for
from reconciler.errors import Failure, Problem, raise_all
from reconciler.machine import Machine
from reconciler.manifest.layers import Manifest, empty_manifest
from reconciler.manifest.load import load
from reconciler.manifest.lock import Pins, dump_pins, load_pins, lock_path, pin_changes
from reconciler.model import digest
from reconciler.sources.gather import Network, Stock, gather

if TYPE_CHECKING:
    from reconciler.manifest.edit import Draft


class Job(NamedTuple):
    """What a command wants planned. With `edit` or `unpin`, only what that changes is planned."""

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
    """Check the edit against the machine, but write only the manifest."""
    manifest_only: bool = False
    """Do not even open the sources."""
    files: Sequence[FileWrite] = ()
    folders: Sequence[FolderWrite] = ()
    """With `files`, the user's own things that the command writes beside the manifest."""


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


class _Names:
    """Matches labels against what the user typed: a name, a glob, `SOURCE/NAME` or a full address."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.patterns = patterns

    def __call__(self, label: Label, source: str | None = None) -> bool:
        spellings = (label.name, f"{source}/{label.name}", str(label))
        return any(fnmatchcase(spelling, pattern) for pattern in self.patterns for spelling in spellings)


def make_plan(job: Job, machine: Machine) -> Plan:
    disk = Disk()
    ledger, ledger_read = load_ledger(machine, disk)
    saved = None if job.destroy else read_text(job.manifest)
    old, manifest, text = _manifests(job, machine, saved)
    context = Context(manifest, machine, ledger.records, disk)
    context.overwrite = _Names(job.overwrite)
    stepper = Stepper(context, _Names([*job.overwrite, *(label.name for label in job.discard.values())]))
    changes: list[Change] = []
    own_files = list(job.files)
    before = stock = None

    if job.destroy:
        for slot, record in ledger.records.items():
            if context.mine(slot) and record.adopted and record.role == "entry":
                stepper.release(slot)
            elif context.mine(slot):
                stepper.visit(slot, None)
    elif not job.manifest_only:
        lock = lock_path(manifest.path)
        locked_text = read_text(lock)
        pins = load_pins(locked_text, lock)
        stock = _claims(context, {name: pin for name, pin in pins.items() if name not in (job.unpin or ())}, job)
        slots = {**{slot: None for slot in ledger.records if context.mine(slot)}, **context.claims}
        new_pins = stock.pins
        if old:
            earlier = context.about(old)
            before = _try_claims(earlier, pins, job)
            slots = _own_slots(job, slots, context, earlier if before else None)
            new_pins = _own_pins(job, pins, stock.pins, before.pins if before else None)
        for slot, label in job.discard.items():
            slots[slot] = Claim(label, None)
        if job.hold:
            slots, new_pins = {}, pins
        _visit(stepper, job, slots)
        changes = pin_changes(pins, new_pins, lock)
        if changes and job.locked:
            names = ", ".join(change.label.name for change in changes)
            raise Failure(
                f"the lock would change for {names}", lock, hint="Run `skillmcp apply` without --locked, and commit it."
            )
        if changes:
            own_files.append(_own_file(lock, locked_text, dump_pins(new_pins) if new_pins else None))
    raise_all(context.problems)
    if text != saved:
        own_files.append(_own_file(manifest.path, saved, text))

    notes = dict(ledger.notes)
    files, folders = writes_for(context, stepper.steps, notes)
    during, after = ledgers(ledger, stepper.records, stepper.steps, notes)
    applied = dict(ledger.applied)
    if job.destroy:
        applied.pop(manifest.path, None)
    elif not (job.manifest_only or job.hold) and (not old or saved is None or applied.get(manifest.path) == old.digest):
        # An edit vouches for the whole manifest only if the rest had been applied.
        applied[manifest.path] = manifest.digest
    after = after._replace(applied=applied)
    report = Report(
        changes + _folded(stepper.steps), list(dict.fromkeys(context.warnings)), list(dict.fromkeys(context.notes))
    )
    # Ours go last, so that a command which fails leaves the manifest and the lock as they were.
    return Plan(
        report,
        files + own_files,
        [*folders, *job.folders],
        ledger_read,
        (ledger, during, after),
        stepper.steps,
        context,
        (before, stock),
    )


def _manifests(job: Job, machine: Machine, saved: str | None) -> tuple[Manifest | None, Manifest, str | None]:
    """The manifest before the job's own change (None if it has none), the one after, and its text."""
    if job.destroy:
        return None, empty_manifest(job.manifest), None
    if not job.edit:
        if saved is None:
            raise Failure(
                "there is no manifest", job.manifest, hint="Start one with `skillmcp init` or `skillmcp import`."
            )
        manifest = load(saved, job.manifest, machine.cache)
        return None if job.unpin is None else manifest, manifest, saved
    from reconciler.manifest.edit import TEMPLATE, Draft

    old = empty_manifest(job.manifest) if saved is None else load(saved, job.manifest, machine.cache)
    draft = Draft(TEMPLATE if saved is None else saved, job.manifest)
    job.edit(draft)
    return (old, old if draft.text == saved else load(draft.text, job.manifest, parsed=draft.document), draft.text)


def _claims(context: Context, pins: Pins, job: Job) -> Stock:
    stock = gather(context.manifest, pins, context.machine, context.disk, context.placed, job.network)
    make_claims(context, stock)
    return stock


def _try_claims(context: Context, pins: Pins, job: Job) -> Stock | None:
    """The job may be the very repair that the old manifest needs."""
    try:
        return _claims(context, pins, job)
    except Failure:
        return None


def _own_slots(
    job: Job, slots: dict[Slot, Claim | None], context: Context, earlier: Context | None
) -> dict[Slot, Claim | None]:
    """The slots that the job's own change bears on. Whatever else is pending stays pending."""
    named = _Names(job.names)
    by_name = earlier is None or job.forget or (earlier.manifest is context.manifest and job.unpin is None)
    own = {}
    for slot, claim in slots.items():
        basis = claim or context.records[slot]
        was = earlier.claims.get(slot) if earlier else claim
        changed = (was and was.value) != (claim and claim.value) or (was and claim and was.label != claim.label)
        if (
            changed
            or (by_name and named(basis.label, basis.source))
            or (not earlier and basis.source in (job.unpin or ()))
        ):
            own[slot] = claim
    return own


def _own_pins(job: Job, saved: Pins, wanted: Pins, earlier: Pins | None) -> Pins:
    own = {name for name in {*wanted, *saved} if earlier is None or earlier.get(name) != wanted.get(name)}
    own.update(job.unpin or ())
    return {name: pin for name in {**saved, **wanted} if (pin := (wanted if name in own else saved).get(name))}


def _visit(stepper: Stepper, job: Job, slots: Mapping[Slot, Claim | None]) -> None:
    context, named = stepper.context, _Names(job.names)
    for slot, claim in slots.items():
        # A switch inside an entry that is now ours has nothing left to put back.
        absorbed = not claim and len(slot.selector) > 2 and slot._replace(selector=slot.selector[:-1]) in context.claims
        record = context.records[slot] if job.forget and context.mine(slot) else None
        if absorbed or (record and record.label.kind == job.forget and named(record.label, record.source)):
            stepper.release(slot)
        else:
            stepper.visit(slot, claim)


def _own_file(path: str, before: str | None, after: str | None) -> FileWrite:
    path = os.path.realpath(path)
    check_writable(path)
    return FileWrite(Edit(path, None if before is None else before.encode(), None if after is None else after.encode()))


def _folded(steps: Sequence[Step]) -> list[Change]:
    """One change for each thing that the user named, however many slots it takes."""
    changes: dict[tuple[Label, str, str], Change] = {}
    for step in steps:
        change = step.change
        if not step.support:
            changes.setdefault(
                (change.label, change.action, change.path if change.before or change.problem else ""), change
            )
    shown = {label for label, _, _ in changes}
    alone = (step.change for step in steps if step.support and step.change.label not in shown)
    return [
        *changes.values(),
        *(c._replace(detail="its line in git's exclude file") for c in alone if c.action != "adopt"),
    ]
