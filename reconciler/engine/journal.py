"""The journal: one private folder for each apply, with what it did and copies of all that it overwrote or deleted.

A folder mirrors the absolute paths of its copies. It appears whole, before the apply's first rename.
"""

import json
import os
import re
import stat
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reconciler.core.changes import Action
from reconciler.core.layers import Label
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, located
from reconciler.core.slots import FOLDER, KeyPath, Role, Slot, State
from reconciler.disk import look
from reconciler.disk.reading import list_folder, read
from reconciler.disk.view import Disk
from reconciler.engine import files
from reconciler.engine.ledger import Ledger, SavedCopy
from reconciler.engine.ledger_format import (
    DAMAGE,
    Addresses,
    Row,
    address_row,
    compact_json,
    ledger_data,
    ledger_from,
    state_from,
    too_new,
)

ALWAYS_KEPT = 10
MOST_KEPT = 100
MOST_BYTES_KEPT = 100 * 2**20
"""With the two above, how many entries stay of those that hold nothing but what we generated."""
_VERSION = 1
_ENTRY = ".entry.json"
_EXPIRES = ".expires"
"""Present, with the entry's size, if the entry holds none of the user's own bytes."""
_WRITTEN = ".written"
_LAST = ".last"
"""Beside the entries: the last number that was given out before a purge, so that none is given out twice."""


class JournalledStep(NamedTuple):
    """What an apply did to one slot."""

    slot: Slot
    label: Label
    action: Action
    role: Role = Role.ENTRY
    after: State | None = None
    own_keys: tuple[KeyPath, ...] = ()
    in_place: bool = False
    """Only some files of a folder changed, and `after` covers just those."""


class JournalledFile(NamedTuple):
    """One file that an apply wrote."""

    path: str
    mode: int | None
    """The permissions that it had, or None if it did not exist."""
    after: str | None
    """The SHA-256 of what was written, or None if it was deleted."""
    own: bool
    """It is one of the user's own, like the manifest, and holds no slots."""


class JournalEntry(NamedTuple):
    """One apply."""

    name: str
    """Its folder: its number, and the time."""
    command: str
    manifest: str = ""
    """Empty for a folder of backups from before there was a journal."""
    undoes: int | None = None
    steps: Sequence[JournalledStep] = ()
    files: Sequence[JournalledFile] = ()
    created: Sequence[str] = ()
    """The folders that it created."""
    pruned: Sequence[str] = ()
    """The folders of our making that it removed, if they ended up empty."""
    ledger_before: Ledger = Ledger()
    ledger_after: Ledger = Ledger()
    """Like `ledger_before`, it holds only the parts that changed.

    It leaves out the record of a slot that was written, since the step says as much. Only a record that is adopted,
    or another manifest's, says more.
    """

    @property
    def number(self) -> int:
        return number_of(self.name)

    @property
    def time(self) -> str:
        """Local time, as in 2027-01-02 15:04:05."""
        return re.sub(r"(....)(..)(..)T(..)(..)(..)", r"\1-\2-\3 \4:\5:\6", self.name.partition("-")[2])


def number_of(name: str) -> int:
    return int(name.partition("-")[0])


def _mirrored(folder: str, path: str) -> str:
    return os.path.join(folder, (path.replace(":", "", 1) if os.name == "nt" else path).lstrip("/\\"))


class Journal:
    """The entries of one machine."""

    def __init__(self, machine: Machine) -> None:
        self.root = os.path.join(machine.state, "backups")

    def names(self) -> list[str]:
        """Oldest first."""
        return sorted((one.name for one in list_folder(self.root) if re.match(r"\d{6,}-", one.name)), key=number_of)

    def folder(self, name: str) -> str:
        return os.path.join(self.root, name)

    def copy_of_saved(self, saved: SavedCopy | None) -> str | None:
        return self.copy_of(saved.backup, saved.path) if saved else None

    def copy_of(self, name: str, path: str) -> str | None:
        """Where an entry keeps what was at this path, if it does."""
        copy = _mirrored(self.folder(name), path)
        return copy if name and look.lexists(copy) else None

    def written_to(self, name: str, path: str) -> bytes | None:
        """What an entry wrote to one of the user's own files."""
        return read(_mirrored(os.path.join(self.folder(name), _WRITTEN), path))

    def holds_users_bytes(self, name: str) -> bool:
        return not look.exists(os.path.join(self.folder(name), _EXPIRES))

    def entry(self, name: str, disk: Disk) -> JournalEntry:
        path = os.path.join(self.folder(name), _ENTRY)
        raw = read(path)
        if raw is None:
            return JournalEntry(name, command="")
        try:
            with located(path):
                return _entry_from(name, json.loads(raw), disk)
        except DAMAGE:
            hint = f"Its copies are in {self.folder(name)}. Delete this one file to go on."
            raise Failure(Code.DAMAGED_STATE, "this entry of the journal is damaged", path, hint=hint) from None

    def next_name(self) -> str:
        last = read(self.folder(_LAST)) or b""
        number = max([int(last) if last.isdigit() else 0, *map(number_of, self.names())]) + 1
        return f"{number:06d}-{time.strftime('%Y%m%dT%H%M%S')}"

    def drop(self, name: str) -> None:
        """Under another name first, so that no half of an entry is ever taken for the whole."""
        away = self.folder(".dropped")
        files.remove(away)
        files.rename(self.folder(name), away)
        files.remove(away)

    def purge(self, names: Sequence[str]) -> None:
        if names and self.names()[-1] in names:
            files.replace(self.folder(_LAST), b"%d" % max(map(number_of, names)), private=True)
        for name in names:
            self.drop(name)

    def drop_expired(self) -> None:
        names = self.names()
        if len(names) <= ALWAYS_KEPT:
            return
        size = 0
        for position, name in enumerate(reversed(names)):
            marker = read(os.path.join(self.folder(name), _EXPIRES))
            if marker is None:
                continue
            size += int(marker) if marker.isdigit() else 0
            if position >= MOST_KEPT or (position >= ALWAYS_KEPT and size > MOST_BYTES_KEPT):
                self.drop(name)


class NewEntry:
    """The folder of an apply that is under way. It joins the journal at `publish`."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self.name = journal, journal.next_name()
        self._draft = journal.folder(".draft")
        self._size = 0
        self._is_published = False
        self.holds_users_bytes = False

    def start(self) -> None:
        os.makedirs(self._journal.root, 0o700, exist_ok=True)
        files.remove(self._draft)
        os.mkdir(self._draft, 0o700)

    def save_bytes(self, path: str, data: bytes, *, durable: bool) -> None:
        files.create(self._place(self._draft, path), data, 0o600, durable=durable)
        self._size += len(data)

    def save_written(self, path: str, data: bytes) -> None:
        files.create(self._place(os.path.join(self._draft, _WRITTEN), path), data, 0o600)

    def save(self, path: str) -> None:
        """Copy a file, a link or a whole folder, exactly."""
        self._size += files.copy_exactly(path, self._place(self._draft, path))

    def save_folder_modes(self, folders: Iterable[str]) -> None:
        """For folders of which only some files have been saved. Their modes may be all that keeps those private."""
        for folder in sorted(folders, reverse=True):
            os.chmod(_mirrored(self._draft, folder), stat.S_IMODE(look.stat(folder).st_mode))

    def _place(self, folder: str, path: str) -> str:
        place = _mirrored(folder, path)
        if not look.isdir(os.path.dirname(place)):
            os.makedirs(os.path.dirname(place))
        return place

    def publish(self, entry: JournalEntry) -> None:
        data = compact_json(_entry_data(entry))
        files.create(os.path.join(self._draft, _ENTRY), data, 0o600, durable=self.holds_users_bytes)
        if not self.holds_users_bytes:
            files.create(os.path.join(self._draft, _EXPIRES), b"%d" % (self._size + len(data)), 0o600)
        files.rename(self._draft, self._journal.folder(self.name))
        self._is_published = True

    def discard(self) -> None:
        """For an apply that changed nothing after all."""
        files.remove(self._journal.folder(self.name) if self._is_published else self._draft)
        files.remove_empty([look.realpath(self._journal.root)])


def _entry_data(entry: JournalEntry) -> Row:
    return {
        "version": _VERSION,
        "command": entry.command,
        "manifest": entry.manifest,
        "undoes": entry.undoes,
        "steps": [_step_row(step) for step in entry.steps],
        "files": [file._asdict() for file in entry.files],
        "created": entry.created,
        "pruned": entry.pruned,
        "ledger_before": ledger_data(entry.ledger_before),
        "ledger_after": ledger_data(entry.ledger_after),
    }


def _step_row(step: JournalledStep) -> Row:
    row = address_row(step.slot, step.label)
    row["action"], row["after"] = step.action, step.after
    if step.role is not Role.ENTRY:
        row["role"] = step.role
    if step.own_keys:
        row["own_keys"] = step.own_keys
    if step.in_place:
        row["in_place"] = True
    return row


def _entry_from(name: str, data: Row, disk: Disk) -> JournalEntry:
    if data["version"] > _VERSION:
        raise too_new()
    addresses = Addresses(disk)
    steps = [
        JournalledStep(
            Slot(row["format"], row["path"], tuple(row["selector"])),  # as it was, since its copy is filed so
            addresses.label(row),
            Action(row["action"]),
            Role(row.get("role", Role.ENTRY)),
            after=state_from(row.get("after")),
            own_keys=tuple(map(tuple, row.get("own_keys", ()))),
            in_place=row.get("in_place", False),
        )
        for row in data["steps"]
    ]
    folders = {step.slot.path for step in steps if step.slot.format == FOLDER}
    return JournalEntry(
        name,
        data["command"],
        disk.real(data["manifest"]),
        undoes=data["undoes"],
        steps=steps,
        files=[JournalledFile(**file) for file in data["files"]],
        created=data["created"],
        pruned=data["pruned"],
        ledger_before=ledger_from(data["ledger_before"], disk, replaced=folders),
        ledger_after=ledger_from(data["ledger_after"], disk, replaced=folders),
    )
