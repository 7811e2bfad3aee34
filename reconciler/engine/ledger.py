"""The ledger: what this machine wrote, for every manifest."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from reconciler.claims.agent import AgentLock
from reconciler.claims.slots import FLAGS, FOLDER, LINES, Record, Slot
from reconciler.core.changes import Label
from reconciler.core.machine import Machine, modules_in
from reconciler.core.problems import Code, Failure
from reconciler.disk import Disk, read
from reconciler.formats.tree import Notes

VERSION = 1


class Ledger(NamedTuple):
    records: Mapping[Slot, Record] = {}
    applied: Mapping[str, str] = {}
    """By manifest, the digest of the content that was last applied."""
    notes: Mapping[str, Notes] = {}
    """By file."""
    folders: Sequence[str] = ()
    """Folders that we created, and remove once they are empty and unused."""
    drafts: Sequence[str] = ()
    locks: Sequence[AgentLock] = ()
    """With `drafts`, what an apply that is under way leaves behind if it is killed."""


def ledger_path(machine: Machine) -> str:
    return os.path.join(machine.state, "ledger.json")


def dump_ledger(ledger: Ledger) -> bytes:
    records: dict[str, list[Any]] = {}
    for slot, record in ledger.records.items():
        records.setdefault(record.owner, []).append((*slot, *record[1:]))
    data = {"version": VERSION, **ledger._asdict(), "records": records}
    return json.dumps(data, separators=(",", ":"), check_circular=False).encode()


def _names_unknown_agent(data: Any) -> bool:
    formats = {row[0] for rows in data["records"].values() for row in rows}
    return any(format.partition(".")[0] not in (FOLDER, FLAGS, LINES, *modules_in("agents")) for format in formats)


def load_ledger(machine: Machine, disk: Disk) -> tuple[Ledger, bytes | None]:
    """The ledger, and the bytes that it was read from. Paths follow files that have become links."""
    path = ledger_path(machine)
    if (raw := read(path)) is None:
        return Ledger(), None
    try:
        data = json.loads(raw)
        if data["version"] > VERSION or _names_unknown_agent(data):
            raise Failure(
                Code.SYSTEM_ERROR, "the ledger was written by a later skillmcp", path, hint="Upgrade skillmcp."
            )
        records = {}
        for manifest, rows in data["records"].items():
            owner = disk.real(manifest)
            for format, place, selector, label, *rest in rows:
                slot = Slot(format, disk.entry(place) if format == FOLDER else disk.real(place), tuple(selector))
                records[slot] = Record(owner, Label(*label), *rest)
        applied = {disk.real(manifest): content for manifest, content in data["applied"].items()}
        notes = {disk.real(file): noted for file, noted in data["notes"].items()}
        locks = tuple(AgentLock(*lock) for lock in data["locks"])
        return Ledger(records, applied, notes, tuple(data["folders"]), tuple(data["drafts"]), locks), raw
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        hint = "Delete it. The next apply adopts what equals the manifest, and deletes nothing."
        raise Failure(Code.SYSTEM_ERROR, "the ledger is damaged", path, hint=hint) from None
