"""The lock: the commit of each git source, and the skills chosen from it."""

import json
import os
from collections.abc import Mapping
from typing import Any

from reconciler.core.changes import Change, Label, compared
from reconciler.core.digests import sha256
from reconciler.core.layers import GLOBAL
from reconciler.core.problems import Code, Failure, Problem, raise_all
from reconciler.core.skills import File
from reconciler.formats.json_edit import Json
from reconciler.manifest.validate import validate

Pin = dict[str, Any]
"""See `schema.Pin`."""
Pins = Mapping[str, Pin]


def lock_path(manifest: str) -> str:
    return os.path.splitext(manifest)[0] + ".lock"


def load_pins(text: str | None, path: str) -> Pins:
    if text is None:
        return {}
    hint = "Restore the lock from version control, or delete it to pin every source anew."
    try:
        document = Json(text)
    except Failure as failure:
        raise Failure(Code.INVALID_LOCK, failure.problem.message, path, failure.problem.line, hint) from None
    raise_all(
        Problem(Code.INVALID_LOCK, bad.message, path, document.line(bad.path), hint)
        for bad in validate("lock", document.data)
    )
    return dict(document.data["sources"])


def dump_pins(pins: Pins) -> str:
    return json.dumps({"sources": pins, "version": 1}, indent=2, sort_keys=True, ensure_ascii=False) + "\n"


def content_hash(files: Mapping[str, File]) -> str:
    return "sha256:" + sha256("".join(f"{files[name].digest} {name}\n" for name in sorted(files)).encode())


def pin_changes(before: Pins, after: Pins, path: str) -> list[Change]:
    changes = []
    for action, name in compared(before, after):
        old, new = (pins.get(name, {}) for pins in (before, after))
        was, now = ({key: pin[key] for key in ("address", "ref", "commit") if pin.get(key)} for pin in (old, new))
        skills = compared(old.get("skills", {}), new.get("skills", {}))
        changes.append(Change(action, Label("", GLOBAL, "source", name), path, "", was or None, now or None, skills))
    return changes
