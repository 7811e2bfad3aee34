"""Slots that are a value inside a file: a server's entry, or a switch."""

from collections.abc import Collection

from reconciler.core.changes import Change, compared
from reconciler.core.digests import Digest, digest
from reconciler.core.slots import KeyPath, Record, Slot
from reconciler.engine.stores.observation import Observation
from reconciler.formats.documents import Document
from reconciler.formats.tree import Raw, same, settled
from reconciler.observed.ownership import holds

FALSE, TRUE = digest(False), digest(True)


def value_state(document: Document, slot: Slot, value: object) -> Digest | None:
    if value is None:
        return None
    meaning = document.meaning(slot.selector, settled(value) if isinstance(value, Raw) else value)
    if isinstance(meaning, bool):
        return TRUE if meaning else FALSE
    return digest(meaning)


def observe_value(document: Document, slot: Slot, value: object, record: Record | None) -> Observation:
    present, wanted = document.find(slot.selector), value_state(document, slot, value)
    recorded = record.state if record else None
    own_keys = document.free_keys(slot.selector, value)
    if present is None or same(present, value):
        return Observation(wanted, recorded, None if present is None else wanted, own_keys)
    if record:
        own_keys += tuple(path for path in _recorded_keys(document, slot, record) if path not in own_keys)
    found = value_state(document, slot, document.own_part(slot.selector, present, own_keys))
    if record and found != recorded and (found == record.replacing or holds(document, slot, record)):
        recorded = found
    return Observation(wanted, recorded, found, own_keys)


def _recorded_keys(document: Document, slot: Slot, record: Record) -> tuple[KeyPath, ...]:
    """A record of version 1 does not name them. If it covers the whole entry, all are ours."""
    present = document.find(slot.selector)
    if record.meaning == 1 and digest(document.meaning(slot.selector, present, record.meaning)) == record.state:
        return document.free_keys(slot.selector, present)
    return record.own_keys


def explained(change: Change, document: Document, slot: Slot, value: object, own_keys: Collection[KeyPath]) -> Change:
    """The change, with what only the file's own format can say about it."""
    present = document.own_part(slot.selector, document.find(slot.selector), own_keys)
    before, after = (None if one is None else document.server_fields(slot.selector, one) for one in (present, value))
    if before is not None or after is not None:
        shown = (before and document.shown(before), after and document.shown(after))
        return change._replace(before=before, after=after, shown=shown)
    if change.problem or change.show_path:  # only what is or becomes ours has a known shape
        present = None
    old, new = (dict.fromkeys(document.effects(slot.selector, side), True) for side in (present, value))
    return change._replace(items=compared(old, new))
