"""undo: reverse an earlier apply."""

from collections.abc import Mapping
from dataclasses import dataclass

from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.engine.journal import JournalEntry, number_of
from reconciler.engine.undo import plan_undo
from reconciler.ops.history import describe_entry
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal, Request
from reconciler.ops.workspace import Workspace


@dataclass(frozen=True)
class Undo(Request):
    """Reverse the apply with this number, or else the last one."""

    number: int | None = None
    overwrite: tuple[str, ...] = ()
    only_this_manifest: bool = False
    """Take the last apply of the workspace's manifest, not of the whole machine."""

    command = "undo"
    is_about_found_manifest = False

    def redirected(self, workspace: Workspace) -> Workspace:
        entry = self._entry(Reading(workspace))
        return workspace._replace(manifest=entry.manifest, elsewhere=())

    def propose(self, reading: Reading) -> Proposal:
        entry = self._entry(reading)
        note = Problem(Code.EXPLANATION, f"this undoes apply {entry.number} of {entry.time}: {describe_entry(entry)}")
        return Proposal(self, reading.workspace, plan_undo(reading, entry, self.overwrite)).saying(notes=[note])

    def _entry(self, reading: Reading) -> JournalEntry:
        by_number = {number_of(name): name for name in reading.journal.names()}
        number = self._last(reading, by_number) if self.number is None else self.number
        if number not in by_number:
            message = "there is nothing to undo" if number is None else f"the journal has no apply {number}"
            raise Failure(Code.NOT_FOUND, message, remedies=[Fix.HISTORY.of()])
        entry = reading.journal.entry(by_number[number], reading.disk)
        if not entry.manifest:
            message, folder = f"apply {number} is older than the journal", reading.journal.folder(entry.name)
            raise Failure(Code.NOT_FOUND, message, folder, hint="Copy what you want back from this folder.")
        return entry

    def _last(self, reading: Reading, by_number: Mapping[int, str]) -> int | None:
        for name in reversed(list(by_number.values())):
            entry = reading.journal.entry(name, reading.disk)
            if not self.only_this_manifest or entry.manifest == reading.path:
                # Repeating an undo that was cut short finishes it.
                return entry.undoes if entry.undoes and name == reading.ledger.pending else entry.number
        return None
