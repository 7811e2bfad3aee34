"""Collects the steps of one operation, and turns them into a `Plan`."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from reconciler.core.changes import Change, Report
from reconciler.core.claims import Claims
from reconciler.core.paths import ancestors, within
from reconciler.core.problems import Code, Failure, Fix, raise_all
from reconciler.core.slots import FOLDER, MEANING, FolderState, LeftBehind, Record, Slot, Tree
from reconciler.disk import trail
from reconciler.disk.reading import missing_folders
from reconciler.disk.secret_store import SecretStore
from reconciler.engine.baseline import Baseline
from reconciler.engine.ledger import Ledger, all_removed
from reconciler.engine.moves import follow_moves
from reconciler.engine.originals import Originals
from reconciler.engine.plan import Ledgers, Plan
from reconciler.engine.step import Step, changes_of
from reconciler.engine.steps import StepPlanner
from reconciler.engine.stores.folder import as_content
from reconciler.engine.writes import FileWrite, FolderWrite, WholeFile, own_file_write
from reconciler.formats.tree import Notes
from reconciler.manifest.lockfile import Pins, dump_pins, lockfile_path, pin_changes
from reconciler.manifest.model import Manifest
from reconciler.observed.inputs import Inputs

USUAL_WAYS_OUT = (Fix.IMPORT_EDIT, Fix.FORGET)


class Planner:
    """One plan in the making, for one version of the manifest."""

    def __init__(
        self,
        baseline: Baseline,
        manifest: Manifest,
        claims: Claims,
        *,
        ways_out: Sequence[Fix] = USUAL_WAYS_OUT,
        left_behind: Mapping[str, LeftBehind] = {},
        ledger: Ledger | None = None,
    ) -> None:
        """Without a `ledger`, it takes the stored one, and follows the projects of this manifest that have moved."""
        self.baseline, self.manifest, self.claims = baseline, manifest, claims
        self.agents = baseline.agents_for(manifest, baseline.ledger)
        self.ledger = follow_moves(baseline.ledger, self.agents.inputs) if ledger is None else ledger
        """The ledger to build on. An operation may replace it, to change a part that no step changes, such as trust."""
        if left_behind:
            self.ledger = self.ledger._replace(left_behind={**self.ledger.left_behind, **left_behind})
        if self.ledger is not baseline.ledger:
            self.agents = baseline.agents_for(manifest, self.ledger)
        self.ownership = self.agents.inputs.ownership
        self.originals = Originals(self.ledger, self.agents.inputs, baseline.journal)
        self.slots = StepPlanner(self.agents, self.originals, claims, ways_out)
        self.own_files: list[FileWrite] = []
        self.own_folders: list[FolderWrite] = []
        self.other_changes: list[Change] = []
        """Changes that are not of a slot, such as those of pins."""

    def write_own(self, path: str, before: str | None, after: str | None) -> None:
        if before != after:
            self.own_files.append(
                own_file_write(path, *(None if one is None else one.encode() for one in (before, after)))
            )

    def write_lockfile(self, pins: Pins) -> None:
        path = lockfile_path(self.manifest.path)
        if changes := pin_changes(self.baseline.pins, pins, path):
            self.other_changes += changes
            self.write_own(path, self.baseline.lockfile_text, dump_pins(pins))
            self.own_files[-1] = self.own_files[-1]._replace(precious=False)  # we generated it

    def finish(self, whole_files: Mapping[str, WholeFile] = {}) -> Plan:
        """`whole_files` are known to be what their steps lead to."""
        raise_all(self.claims.errors)
        if self.slots.steps:
            from reconciler.engine.buried_switches import bury_switches

            bury_switches(self.slots, self.originals, self.agents.inputs)
        steps, notes = self.slots.steps, dict(self.ledger.notes)
        writing = [step for step in steps if step.writes]
        files = []
        if writing:
            trail.abandon()  # only a plan with nothing to do is replayed
            from reconciler.engine.file_writer import FileWriter

            files = FileWriter(self.agents, self.originals, notes).writes(writing, whole_files)
        folders = [_folder_write(step, self.agents.inputs) for step in writing if step.slot.format == FOLDER]
        self._refuse_dead_links([*files, *self.own_files], folders)
        report = Report(
            changes=[*self.other_changes, *changes_of(steps)],
            warnings=list(dict.fromkeys(self.claims.warnings)),
            notes=list(dict.fromkeys(self.claims.notes)),
        )
        return Plan(
            self.baseline.machine,
            self.manifest,
            report,
            self._ledgers(writing, folders, notes),
            steps,
            files=[*files, *self.own_files],
            folders=[*self.own_folders, *folders],
            marks=self._missing_marks(),
        )

    def _missing_marks(self) -> list[str]:
        store = SecretStore(self.baseline.machine.state)
        return sorted(store.mark_of(recipe) for recipe in self.slots.guarded_recipes if not store.is_applied(recipe))

    def _refuse_dead_links(self, files: Iterable[FileWrite], folders: Iterable[FolderWrite]) -> None:
        """A link that leads nowhere may lead to a disk that is not mounted, which would later cover what we wrote."""
        paths = [*(write.edit.path for write in files), *(write.path for write in folders)]
        missing = missing_folders(paths).difference(self.ledger.folders)
        link = self.baseline.disk.link_into(missing) if missing else None
        if link:
            message = f"this link leads to {self.baseline.disk.real(link)}, which is not there now"
            raise Failure(Code.NOT_ON_THIS_MACHINE, message, link, hint="Bring its folder back, or create it.")

    def _ledgers(self, writing: Sequence[Step], folders: Sequence[FolderWrite], notes: Mapping[str, Notes]) -> Ledgers:
        before, records = self.baseline.ledger, self.slots.records
        after = self.ledger._replace(
            records=records,
            originals=self.originals.originals,
            removed=self.originals.removed,
            pending=None,
            drafts=(),
            mutexes=(),
        )
        if not writing and after == before:
            return Ledgers(self.baseline.ledger_bytes, before, before, before)
        created = missing_folders(step.slot.path for step in writing if step.value is not None and step.slot in records)
        made = tuple(sorted({*after.folders, *created, *_folders_in_copies(folders)}))
        during = after._replace(
            records=self._records_during(writing),
            originals={**self.ledger.originals, **after.originals},
            removed=all_removed(self.ledger.removed, after.removed),
            applied=before.applied,
            notes={path: {**self.ledger.notes.get(path, {}), **noted} for path, noted in notes.items()},
            folders=made,
        )
        paths = {slot.path for slot in (*records, *after.originals)}
        used = ancestors(paths)
        after = after._replace(
            notes={path: noted for path, noted in notes.items() if noted and path in paths},
            folders=tuple(folder for folder in made if folder in used),
        )
        return Ledgers(self.baseline.ledger_bytes, before, during, after)

    def _records_during(self, writing: Iterable[Step]) -> dict[Slot, Record]:
        """What is merely adopted is not ours yet: the manifest that asks for it may never be saved."""
        records = dict(self.ledger.records)
        for step in writing:
            slot, found, own_keys = step.slot, step.seen.found, step.seen.own_keys
            old = records.pop(slot, None)
            if new := self.slots.records.get(slot):
                nothing = FolderState() if slot.format == FOLDER else None
                records[slot] = new._replace(replacing=found or nothing, own_keys=own_keys)
            elif old and found is not None:
                records[slot] = old._replace(state=found, replacing=FolderState(), own_keys=own_keys, meaning=MEANING)
        return records


def _folder_write(step: Step, inputs: Inputs) -> FolderWrite:
    keeps_strays = isinstance(step.value, Tree) and inputs.holds_left_behind(step.slot.path)
    return FolderWrite(
        step.slot.path,
        step.change.label,
        as_content(step.value),
        step.seen.found,
        step.probe,
        whole=step.foreign and not keeps_strays,
        precious=step.precious,
    )


def _folders_in_copies(writes: Iterable[FolderWrite]) -> Iterator[str]:
    """Those that a change to a copy may leave empty, with the copy's own."""
    for write in writes:
        if write.found and write.in_place:
            paths = (os.path.join(write.path, *name.split("/")) for name in write.touched - write.files.keys())
            yield from (folder for folder in ancestors(paths) if within(folder, write.path))
