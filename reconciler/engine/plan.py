"""A plan: what would change, and the writes that would do it. Making one writes nothing."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from reconciler.core.changes import Change, Edit, Report
from reconciler.core.digests import digest, sha256
from reconciler.core.layers import Kind
from reconciler.core.machine import Machine
from reconciler.engine.ledger import Ledger
from reconciler.engine.step import Step
from reconciler.engine.stores.folder import state_of
from reconciler.engine.writes import FileWrite, FolderWrite
from reconciler.manifest.model import Manifest
from reconciler.sources.available import Available


class Ledgers(NamedTuple):
    """The ledger on either side of an apply."""

    read_from: bytes | None
    before: Ledger
    during: Ledger
    """It accepts each slot's old state as well as its new one, so wherever the apply stops, nothing looks edited."""
    after: Ledger


class Plan(NamedTuple):
    """All that one operation would do."""

    machine: Machine
    manifest: Manifest
    """As it will be."""
    report: Report
    ledgers: Ledgers
    steps: Sequence[Step] = ()
    files: Sequence[FileWrite] = ()
    folders: Sequence[FolderWrite] = ()
    available: Available | None = None
    available_before: Available | None = None
    """What the sources offered before the operation's own change."""
    undoes: int | None = None
    prunes: Collection[str] = ()
    """Further folders to remove if they end up empty."""
    purges: Sequence[str] = ()
    """Entries of the journal to drop."""
    marks: Sequence[str] = ()
    """Empty files to create, which let the bridge give secrets to the recipes that are applied."""
    discards: Sequence[str] = ()
    """Folders of our own state to delete, with no backup."""

    @property
    def facts(self) -> set[str]:
        """A digest of each thing that the plan would do to a slot or a pin, with the states that it rests on."""
        pins = [change for change in self.report.changes if change.label.kind is Kind.SOURCE]
        pin_facts = [_pin_fact(change) for change in pins]
        slot_facts = [[*step.slot, step.change.action, step.seen.wanted, step.seen.found] for step in self.steps]
        return set(map(digest, [*pin_facts, *slot_facts]))

    @property
    def own_facts(self) -> set[str]:
        """The same for the user's own files and folders, and for the journal."""
        edits = [write.edit for write in self.files if write.own]
        files = [[edit.path, *(text and sha256(text) for text in (edit.before, edit.after))] for edit in edits]
        folders = [[write.path, write.found, state_of(write.content)] for write in self.folders if write.own]
        return set(map(digest, [*files, *folders, *self.purges, *self.discards, self.undoes]))

    @property
    def digest(self) -> str:
        """Changes with the manifest, the pins, and the wanted or found state of anything managed."""
        # A plan that was saved before pins had a format must still apply.
        pins = self.available and {
            source: {key: value for key, value in pin.items() if key != "format"}
            for source, pin in self.available.pins.items()
        }
        return digest([self.manifest.digest, pins, sorted(self.facts)])

    def asks_no_more_than(self, shown: "Plan") -> bool:
        """Whether consent to the plan that was shown covers this one, which was made later."""
        is_same_manifest = self.manifest.digest == shown.manifest.digest
        return is_same_manifest and self.facts <= shown.facts and self.own_facts <= shown.own_facts

    @property
    def writes_nothing(self) -> bool:
        """Nothing but the ledger, that is."""
        return not (self.files or self.folders or self.purges or self.discards)

    @property
    def is_idle(self) -> bool:
        return self.writes_nothing and not self.marks and self.ledgers.before == self.ledgers.after

    @property
    def manifest_edit(self) -> Edit | None:
        return next((write.edit for write in self.files if write.edit.path == self.manifest.path), None)

    def edits(self) -> Iterator[Edit]:
        yield from (write.edit for write in self.files)
        for write in self.folders:
            yield from write.edits()


def _pin_fact(change: Change) -> list[object]:
    """Saved plans store a digest of this, so its form is fixed, down to the unused values at its end."""
    described = [change.path, change.detail, change.before, change.after, change.items]
    return [change.action, change.label.words, *described, None, False, None, False]
