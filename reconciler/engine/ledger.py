"""The ledger: what this machine wrote, for every manifest. It holds digests and names, never a value."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from reconciler.agents.servers import Mutex
from reconciler.core.digests import Digest
from reconciler.core.layers import Label
from reconciler.core.slots import KeyPath, LeftBehind, Record, Slot
from reconciler.formats.tree import Notes

THIS_APPLY = ""
"""In a plan, stands for the journal entry that applying it will make."""


class SavedCopy(NamedTuple):
    """Where the journal keeps something that we took out of a slot."""

    owner: str
    label: Label
    backup: str
    """The name of the journal entry."""
    path: str
    """The slot's path at that time."""
    displaced: bool = False
    """We have deleted, overwritten or switched off what was there, so `destroy` puts it back."""
    switches: tuple[tuple[KeyPath, object], ...] = ()
    """The switches that we had set inside it by then: each one's selector, and what it held before."""
    remains: tuple[str, ...] = ()
    """For a skill, later entries of the journal that hold files which had stayed behind in its folder."""
    keys: frozenset[Digest] | None = None
    """Of the keys in an entry that the agent may save, those that go back. None where that was not recorded.

    In an original they are those that the manifest has ever set, and otherwise those that we took out.
    """


Removed = Mapping[Slot, tuple[SavedCopy, ...]]


class Ledger(NamedTuple):
    """All that skillmcp remembers between runs, but for the journal."""

    records: Mapping[Slot, Record] = {}
    originals: Mapping[Slot, SavedCopy] = {}
    """What was in a slot before skillmcp. It outlives the record, which goes while a thing is off."""
    removed: Removed = {}
    """Entries that we removed or rewrote without the agent's own keys, oldest first. The keys return with the server."""
    applied: Mapping[str, str] = {}
    """By manifest, the digest of the content that was last applied."""
    notes: Mapping[str, Notes] = {}
    """By file, what it takes to undo our edits exactly."""
    left_behind: Mapping[str, LeftBehind] = {}
    folders: tuple[str, ...] = ()
    """Folders that we created, and remove once they are empty and unused."""

    # Only while an apply is under way: what it leaves behind if it is killed.
    pending: str | None = None
    """Its journal entry."""
    drafts: tuple[str, ...] = ()
    mutexes: tuple[Mutex, ...] = ()

    def with_backup(self, name: str) -> "Ledger":
        """The ledger with this entry in place of `THIS_APPLY`."""

        def named(copy: SavedCopy) -> SavedCopy:
            return copy._replace(backup=copy.backup or name, remains=tuple(one or name for one in copy.remains))

        return self._replace(
            originals={slot: named(copy) for slot, copy in self.originals.items()},
            removed={slot: tuple(map(named, copies)) for slot, copies in self.removed.items()},
        )

    def differing_from(self, other: "Ledger") -> "Ledger":
        """The part of this ledger that the other lacks, or has differently."""
        maps: dict[str, Any] = {}
        for section in MAP_SECTIONS:
            theirs = getattr(other, section)
            maps[section] = {key: value for key, value in getattr(self, section).items() if theirs.get(key) != value}
        return Ledger(**maps, folders=tuple(sorted(set(self.folders) - set(other.folders))))

    @property
    def manifests(self) -> set[str]:
        """Those that have been applied here, or own anything."""
        owners = (one.owner for things in (self.records, self.originals) for one in things.values())
        return {*self.applied, *owners}


def all_removed(older: Removed, newer: Removed) -> dict[Slot, tuple[SavedCopy, ...]]:
    """The copies that either has."""
    return {slot: tuple(dict.fromkeys((*older.get(slot, ()), *newer.get(slot, ())))) for slot in {**older, **newer}}


MAP_SECTIONS = ("records", "originals", "removed", "applied", "notes", "left_behind")
