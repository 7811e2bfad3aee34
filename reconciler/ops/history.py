"""history: the journal of past applies, and purging it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.core.changes import Change
from reconciler.core.layers import Label
from reconciler.core.problems import Code, Failure
from reconciler.core.slots import Role
from reconciler.engine.journal import JournalEntry, number_of
from reconciler.engine.purge import plan_purge
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal, Query, Request, ask


class PastApply(NamedTuple):
    """One entry of the journal, as people see it."""

    number: int
    time: str
    command: str
    manifest: str
    changes: Sequence[Change]
    files: Sequence[str]
    """The user's own files that it edited, such as the manifest."""
    backup: str
    holds_users_bytes: bool
    """It is the last copy of something that we did not write, so it stays until it is purged."""
    originals: Sequence[Label]
    """What `destroy` would put back from it."""
    interrupted: bool


def describe_entry(entry: JournalEntry) -> str:
    if entry.undoes:
        return f"undo {entry.undoes}"
    return entry.command or "(backups from before the journal)"


@dataclass(frozen=True)
class History(Query[list[PastApply]]):
    """Every apply on this machine that the journal still has, newest first."""

    only_this_manifest: bool = False

    def answer(self, reading: Reading) -> list[PastApply]:
        originals: dict[str, list[Label]] = {}
        for copy in reading.ledger.originals.values():
            if copy.displaced:
                originals.setdefault(copy.backup, []).append(copy.label)
        names = journal_names(reading, only_this_manifest=self.only_this_manifest)
        return [_past(reading, name, originals.get(name, [])) for name in reversed(names)]


def journal_names(reading: Reading, *, only_this_manifest: bool) -> list[str]:
    """Oldest first."""
    names = reading.journal.names()
    if not only_this_manifest:
        return names
    return [name for name in names if reading.journal.entry(name, reading.disk).manifest == reading.path]


def _past(reading: Reading, name: str, originals: Sequence[Label]) -> PastApply:
    entry = reading.journal.entry(name, reading.disk)
    steps = [step for step in entry.steps if step.role is not Role.SUPPORT]
    changes = {(step.label, step.action): Change(step.action, step.label, step.slot.path) for step in steps}
    return PastApply(
        entry.number,
        entry.time,
        describe_entry(entry),
        entry.manifest,
        changes=list(changes.values()),
        files=[file.path for file in entry.files if file.own],
        backup=reading.journal.folder(name),
        holds_users_bytes=reading.journal.holds_users_bytes(name),
        originals=originals,
        interrupted=name == reading.ledger.pending,
    )


@dataclass(frozen=True)
class Purge(Request):
    """Drop all of the journal but its newest entries, with the copies that they hold."""

    keep: int = 0
    only_this_manifest: bool = False

    command = "purge"
    is_about_found_manifest = False

    def propose(self, reading: Reading) -> Proposal:
        if self.keep < 0:
            raise Failure(Code.USAGE, "the number of entries to keep is negative")
        names = journal_names(reading, only_this_manifest=self.only_this_manifest)
        return Proposal(self, reading.workspace, plan_purge(reading, names[: max(len(names) - self.keep, 0)]))


def purged_by(proposal: Proposal) -> list[PastApply]:
    """What a proposal to purge would lose."""
    numbers = set(map(number_of, proposal.plan.purges))
    return [past for past in ask(proposal.workspace, History()) if past.number in numbers]
