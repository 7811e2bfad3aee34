"""Who owns which slot, from the point of view of one manifest."""

from collections.abc import Mapping
from functools import cached_property

from reconciler.core.claims import Claims
from reconciler.core.digests import digest
from reconciler.core.slots import FLAGS, FOLDER, Record, Role, Slot
from reconciler.disk import look
from reconciler.formats.documents import Document
from reconciler.formats.tree import settled
from reconciler.observed.snapshot import Snapshot


class Ownership:
    """Questions about the ledger's records."""

    def __init__(self, manifest: str, records: Mapping[Slot, Record], snapshot: Snapshot) -> None:
        self.manifest, self.records, self._snapshot = manifest, records, snapshot
        self._gone: dict[str, bool] = {}

    def mine(self, slot: Slot) -> bool:
        record = self.records.get(slot)
        return record is not None and record.owner == self.manifest

    def orphaned(self, record: Record) -> bool:
        """Whether the record's manifest is gone, or has become a link to this one."""
        if record.owner not in self._gone:
            moved = self._snapshot.disk.real(record.owner) == self.manifest
            self._gone[record.owner] = moved or not look.exists(record.owner)
        return self._gone[record.owner]

    def other_owner(self, slot: Slot) -> str | None:
        """The other manifest that owns the slot, if it still exists."""
        record = self.records.get(slot)
        if not record or record.owner == self.manifest or self.orphaned(record):
            return None
        return record.owner

    @cached_property
    def owned(self) -> dict[Slot, Record]:
        return {slot: record for slot, record in self.records.items() if record.owner == self.manifest}

    @cached_property
    def placed(self) -> dict[str, Record]:
        """The links and folders that any manifest has placed, by path."""
        return {slot.path: record for slot, record in self.records.items() if slot.format == FOLDER}

    @cached_property
    def placed_by_us(self) -> dict[str, Record]:
        return {path: record for path, record in self.placed.items() if record.owner == self.manifest}

    @cached_property
    def paths(self) -> set[str]:
        """Those in which any manifest has something."""
        return {slot.path for slot in self.records}

    @cached_property
    def flagged_files(self) -> set[str]:
        """The skills' own files in which any manifest has set a flag."""
        return {slot.path for slot in self.records if slot.format == FLAGS}

    @cached_property
    def other_writers(self) -> dict[str, set[str]]:
        """By file, the other manifests that have something in it."""
        writers: dict[str, set[str]] = {}
        for slot in self.records:
            if owner := self.other_owner(slot):
                writers.setdefault(slot.path, set()).add(owner)
        return writers

    def still_set(self, slot: Slot) -> bool:
        """Whether a slot inside a file holds what its record says."""
        record = self.records.get(slot)
        return record is not None and holds(self._snapshot.document(slot), slot, record)

    def set_by_hand(self, slot: Slot) -> object:
        """What a slot holds, unless a manifest has put that there."""
        return None if self.still_set(slot) else self._snapshot.find(slot)

    def without_our_switch(self, slot: Slot) -> object:
        """The value that a slot would have if this manifest had set no switch in it."""
        record = self.records.get(slot)
        if record and record.role is not Role.ENTRY and not self.other_owner(slot) and self.still_set(slot):
            return settled(self._snapshot.document(slot).recall(record.previous))
        return self._snapshot.find(slot)

    def without_manifests(self, slot: Slot) -> object:
        """Like `without_our_switch`, but None while another manifest manages the slot."""
        return None if self.other_owner(slot) else self.without_our_switch(slot)

    def once_applied(self, slot: Slot, claims: Claims) -> object:
        """The value that a switch will have once the claims made so far are applied."""
        claim = claims.by_slot.get(slot)
        return claim.value if claim else self.without_our_switch(slot)


def holds(document: Document, slot: Slot, record: Record) -> bool:
    """Whether the document holds, in this slot, what the record says."""
    present = document.find(slot.selector)
    if present is None:
        return False
    ours = document.own_part(slot.selector, present, record.own_keys)
    # A record of version 1 covers the whole entry, and does not say which keys are ours.
    candidates = [ours, present] if record.meaning == 1 else [ours]
    return any(digest(document.meaning(slot.selector, one, record.meaning)) == record.state for one in candidates)
