"""The lock: the commit of each git source, and the skills chosen from it."""

import json
import os
from collections.abc import Mapping
from typing import NotRequired, TypedDict

from reconciler.core.changes import Change, compared
from reconciler.core.digests import sha256
from reconciler.core.layers import GLOBAL, Kind, Label
from reconciler.core.problems import Code, Failure, Problem, raise_all
from reconciler.core.servers import Fields
from reconciler.core.skills import Files
from reconciler.core.wording import counted
from reconciler.formats.json_edit import Json

PIN_FORMAT = 2
"""Marks a pin that takes in links, submodules, LFS files, plugins, and the skills beside a top one."""


class LockedSkill(TypedDict):
    """A skill's folder in its repository, and the hash of its files."""

    path: str
    hash: str


class LockedPlugin(TypedDict):
    """The commit of a repository that a source's marketplace.json names."""

    address: str
    commit: str


class Pin(TypedDict):
    """What the lock holds for one source. `schema.Pin` checks the same shape."""

    address: str
    ref: str | None
    commit: str
    skills: dict[str, LockedSkill]
    format: NotRequired[int]
    plugins: NotRequired[dict[str, LockedPlugin]]
    missing: NotRequired[list[str]]
    unreadable: NotRequired[list[str]]


Pins = Mapping[str, Pin]
"""By the source's name."""


def lockfile_path(manifest: str) -> str:
    return os.path.splitext(manifest)[0] + ".lock"


def load_pins(text: str | None, path: str) -> Pins:
    if text is None:
        return {}
    hint = "Restore the lock from version control, or delete it to pin every source anew."
    try:
        document = Json(text)
    except Failure as failure:
        raise Failure(Code.INVALID_LOCK, failure.problem.message, path, failure.problem.line, hint) from None
    from reconciler.manifest.validate import validate

    invalid = validate("lock", document.data)
    raise_all(Problem(Code.INVALID_LOCK, one.message, path, document.line(one.path), hint) for one in invalid)
    return dict(document.data["sources"])


def dump_pins(pins: Pins) -> str | None:
    """The lock's text. With no pins there is no lock."""
    if not pins:
        return None
    return json.dumps({"sources": pins, "version": 1}, indent=2, sort_keys=True, ensure_ascii=False) + "\n"


def content_hash(files: Files) -> str:
    return "sha256:" + sha256("".join(f"{files[name].digest} {name}\n" for name in sorted(files)).encode())


def pin_changes(before: Pins, after: Pins, path: str) -> list[Change]:
    changes = []
    for action, name in compared(_without_format(before), _without_format(after)):
        old, new = before.get(name), after.get(name)
        skills = compared(old["skills"] if old else {}, new["skills"] if new else {})
        label = Label("", GLOBAL, Kind.SOURCE, name)
        changes.append(Change(action, label, path, _detail(old, new), _place(old), _place(new), items=skills))
    return changes


def _without_format(pins: Pins) -> dict[str, object]:
    """A newer format that gives the same skills is no reason to rewrite a lock."""
    return {name: {**pin, "format": None} for name, pin in pins.items()}


def _detail(old: Pin | None, new: Pin | None) -> str:
    if not new:
        return ""
    plugins = compared(old.get("plugins", {}) if old else {}, new.get("plugins", {}))
    missing = new.get("missing", [])
    remarks = [f"pins of {counted(len(plugins), 'plugin')}"] if plugins else []
    if missing != (old.get("missing", []) if old else []):
        remarks.append(f"{counted(len(missing), 'part')} missing")
    return ", ".join(remarks)


def _place(pin: Pin | None) -> Fields | None:
    if pin is None:
        return None
    place = {"address": pin["address"], "ref": pin["ref"], "commit": pin["commit"]}
    return {key: value for key, value in place.items() if value}
