"""The ledger as JSON, and the migration from its first format."""

import json
import os
from collections.abc import Container
from functools import lru_cache
from typing import Any

from reconciler.agents.registry import AGENT_NAMES, is_known_format
from reconciler.agents.servers import Mutex
from reconciler.core.digests import Digest
from reconciler.core.layers import Kind, Label, parse_layer
from reconciler.core.machine import Machine
from reconciler.core.paths import parent_of
from reconciler.core.problems import Code, Failure, located
from reconciler.core.skills import is_litter
from reconciler.core.slots import FOLDER, MEANING, FolderState, Record, Role, Slot, State
from reconciler.disk.reading import read
from reconciler.disk.view import Disk
from reconciler.engine.ledger import Ledger, SavedCopy

VERSION = 2
Row = dict[str, Any]
"""One JSON object of a stored file."""
DAMAGE = (ValueError, KeyError, TypeError, AttributeError, RecursionError)
"""What reading stored JSON of another shape raises."""
_KINDS = {kind.value: kind for kind in Kind}
_ROLES = {role.value: role for role in Role}


def ledger_path(machine: Machine) -> str:
    return os.path.join(machine.state, "ledger.json")


def load_ledger(machine: Machine, disk: Disk) -> tuple[Ledger, bytes | None]:
    """The ledger, and the bytes that it was read from."""
    path = ledger_path(machine)
    raw = read(path)
    if raw is None:
        return Ledger(), None
    try:
        with located(path):
            return ledger_from(json.loads(raw), disk), raw
    except DAMAGE:
        hint = "Delete it. The next apply adopts what equals the manifest, and deletes nothing."
        raise Failure(Code.DAMAGED_STATE, "the ledger is damaged", path, hint=hint) from None


def dump_ledger(ledger: Ledger) -> bytes | None:
    """An empty ledger needs no file."""
    return None if ledger == Ledger() else compact_json(ledger_data(ledger))


def compact_json(data: object) -> bytes:
    return json.dumps(data, separators=(",", ":"), check_circular=False).encode()


def ledger_data(ledger: Ledger) -> Row:
    """Sorted, so that equal ledgers are equal files."""
    records: dict[str, list[Row]] = {}
    for slot in sorted(ledger.records):
        record = ledger.records[slot]
        records.setdefault(record.owner, []).append(_record_row(slot, record))
    return {
        "version": VERSION,
        "records": records,
        "originals": [_copy_row(slot, ledger.originals[slot]) for slot in sorted(ledger.originals)],
        "removed": [_copy_row(slot, copy) for slot in sorted(ledger.removed) for copy in ledger.removed[slot]],
        "applied": dict(sorted(ledger.applied.items())),
        "notes": {path: dict(sorted(notes.items())) for path, notes in sorted(ledger.notes.items())},
        "left_behind": dict(sorted(ledger.left_behind.items())),
        "folders": ledger.folders,
        "pending": ledger.pending,
        "drafts": ledger.drafts,
        "mutexes": [mutex._asdict() for mutex in ledger.mutexes],
    }


def _record_row(slot: Slot, record: Record) -> Row:
    """A field that has its default is left out."""
    row = address_row(slot, record.label)
    row["state"], row["meaning"] = record.state, record.meaning
    if record.role is not Role.ENTRY:
        row["role"] = record.role
    if record.source is not None:
        row["source"] = record.source
    if record.adopted:
        row["adopted"] = True
    if record.previous is not None:
        row["previous"] = record.previous
    if record.replacing is not None:
        row["replacing"] = record.replacing
    if record.own_keys:
        row["own_keys"] = record.own_keys
    if record.is_respelled:
        row["respelled"] = True
    return row


def address_row(slot: Slot, label: Label) -> Row:
    return {"format": slot.format, "path": slot.path, "selector": slot.selector, "label": _words_of(label)}


@lru_cache(maxsize=2**15)  # an apply writes each label into two ledgers and the journal, and most for two slots
def _words_of(label: Label) -> tuple[str, ...]:
    return tuple(label.words)


def _copy_row(slot: Slot, copy: SavedCopy) -> Row:
    row = address_row(slot, copy.label)
    row |= {"owner": copy.owner, "backup": copy.backup, "from": copy.path, "displaced": copy.displaced}
    if copy.switches:
        row["switches"] = copy.switches
    if copy.remains:
        row["remains"] = copy.remains
    if copy.keys is not None:
        row["keys"] = sorted(copy.keys)
    return row


def ledger_from(data: Row, disk: Disk, replaced: Container[str] = ()) -> Ledger:
    """`replaced` are folders that may have become links by our own doing, which paths then do not follow."""
    if data["version"] > VERSION:
        raise too_new()
    if data["version"] == 1:
        data = _from_version_1(data)
    addresses = Addresses(disk, replaced)
    records = {}
    for manifest, rows in data["records"].items():
        owner = disk.real(manifest)
        for row in rows:
            records[addresses.slot(row)] = _record(row, owner, addresses.label(row))

    def saved_copy(row: Row) -> SavedCopy:
        return SavedCopy(
            disk.real(row["owner"]),
            addresses.label(row),
            row["backup"],
            row["from"],
            displaced=row["displaced"],
            switches=tuple((tuple(selector), previous) for selector, previous in row.get("switches", ())),
            remains=tuple(row.get("remains", ())),
            keys=frozenset(row["keys"]) if "keys" in row else None,
        )

    removed: dict[Slot, tuple[SavedCopy, ...]] = {}
    for row in data["removed"]:
        slot = addresses.slot(row)
        removed[slot] = (*removed.get(slot, ()), saved_copy(row))

    return Ledger(
        records,
        originals={addresses.slot(row): saved_copy(row) for row in data["originals"]},
        removed=removed,
        applied={disk.real(manifest): content for manifest, content in data["applied"].items()},
        notes={disk.real(file): dict(notes) for file, notes in data["notes"].items()},
        left_behind={folder: dict(paths) for folder, paths in data["left_behind"].items()},
        folders=tuple(data["folders"]),
        pending=data["pending"],
        drafts=tuple(data["drafts"]),
        mutexes=tuple(Mutex(**mutex) for mutex in data["mutexes"]),
    )


class Addresses:
    """Reads stored slots and labels. Paths follow files that have since become links."""

    def __init__(self, disk: Disk, replaced: Container[str] = ()) -> None:
        self._disk, self._replaced = disk, replaced
        self._formats: dict[str, str] = {}
        self._labels: dict[tuple[str, ...], Label] = {}

    def slot(self, row: Row) -> Slot:
        format = row["format"]
        if format == FOLDER:
            return Slot(FOLDER, self._disk.real_parent(row["path"]))
        if not is_known_format(format):
            raise too_new()
        path = row["path"] if parent_of(row["path"]) in self._replaced else self._disk.real(row["path"])
        return Slot(self._formats.setdefault(path, format), path, tuple(row["selector"]))  # see `Snapshot.slot`

    def label(self, row: Row) -> Label:
        words = tuple(row["label"])
        if words not in self._labels:
            agent, layer, kind, name = words
            if agent and agent not in AGENT_NAMES:
                raise too_new()
            self._labels[words] = Label(agent, parse_layer(layer), _KINDS[kind], name)
        return self._labels[words]


def state_from(data: object) -> State | None:
    if isinstance(data, dict):
        return FolderState({name: Digest(str(digest)) for name, digest in data.items()})
    return None if data is None else Digest(str(data))


def _record(row: Row, owner: str, label: Label) -> Record:
    if row["meaning"] > MEANING:
        raise too_new()
    state = _without_litter(row["state"]) if isinstance(row["state"], dict) else row["state"]
    role, source = _ROLES[row["role"]] if "role" in row else Role.ENTRY, row.get("source")
    adopted, previous = row.get("adopted", False), row.get("previous")
    replacing = state_from(row["replacing"]) if "replacing" in row else None
    own_keys = tuple(map(tuple, row["own_keys"])) if "own_keys" in row else ()
    record = Record(owner, label, state, role, source, adopted, previous, replacing, own_keys, row["meaning"])
    return record._replace(is_respelled=True) if row.get("respelled") else record


def _without_litter(files: dict[str, Digest]) -> FolderState:
    """Earlier releases copied and recorded it."""
    return FolderState({name: Digest(str(digest)) for name, digest in files.items() if not is_litter(name)})


def too_new() -> Failure:
    return Failure(Code.NEWER_FORMAT, "this was written by a later skillmcp", hint="Upgrade skillmcp.")


def _from_version_1(data: Row) -> Row:
    """Version 1 kept each record as a list, and nothing of what was there before us."""
    names = ("format", "path", "selector", "label", "state", "role", "source", "adopted", "previous", "replacing")
    records = {
        manifest: [dict(zip(names, row, strict=False), meaning=1) for row in rows]
        for manifest, rows in data["records"].items()
    }
    mutexes = [{"path": path, "style": style} for path, style in data.get("locks", ())]
    return data | {
        "records": records,
        "originals": [],
        "removed": [],
        "left_behind": {},
        "pending": None,
        "mutexes": mutexes,
    }
