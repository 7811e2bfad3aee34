"""The ledger: what this machine wrote, for every manifest. It holds digests and names, never a value."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from reconciler.agents.servers import Mutex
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


class Ledger(NamedTuple):
    """All that skillmcp remembers between runs, but for the journal."""

    records: Mapping[Slot, Record] = {}
    originals: Mapping[Slot, SavedCopy] = {}
    """What was in a slot before skillmcp. It outlives the record, which goes while a thing is off."""
    removed: Mapping[Slot, SavedCopy] = {}
    """Entries that we removed or rewrote without the agent's own keys. The keys return with the entry."""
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

        def named(copies: Mapping[Slot, SavedCopy]) -> dict[Slot, SavedCopy]:
            return {
                slot: copy._replace(backup=copy.backup or name, remains=tuple(one or name for one in copy.remains))
                for slot, copy in copies.items()
            }

        return self._replace(originals=named(self.originals), removed=named(self.removed))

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


MAP_SECTIONS = ("records", "originals", "removed", "applied", "notes", "left_behind")
