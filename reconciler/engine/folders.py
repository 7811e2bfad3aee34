"""The state of a `folder` slot: a link, or those of a folder's files that are ours to judge."""

import os
import stat
from collections.abc import Collection
from typing import Any

from reconciler.claims.slots import Content, Record
from reconciler.core.digests import sha256
from reconciler.core.skills import SKILL_FILE
from reconciler.disk import HAS_MODES, Disk, read_file


def _link_state(target: str) -> str:
    return sha256(b"link " + os.fsencode(target))[:32]


def wanted_state(content: Content) -> Any:
    if isinstance(content, str):
        return _link_state(content)
    return {name: file.digest if HAS_MODES else file.digest.removesuffix("x") for name, file in content.items()}


def file_names(*states: Any) -> set[str]:
    return {name for state in states if isinstance(state, dict) for name in state}


def found_state(disk: Disk, path: str, names: Collection[str]) -> Any:
    """Other files than `names` are not ours, so a folder that holds only such files counts as nothing."""
    if disk.link(path) is not None:
        return _link_state(disk.real(path))
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISDIR(mode):
        return None if stat.S_ISLNK(mode) else "a file"  # a link has come since `disk` looked
    files = {}
    for name in {SKILL_FILE, *names}:
        if os.path.isfile(place := os.path.join(path, name)) and (file := read_file(place)):
            files[name] = file.digest
    return files or None


def as_recorded(record: Record, found: Any) -> Any:
    """The recorded state. After an interrupted apply, whatever that could have left counts as recorded."""
    if record.earlier is None:
        return record.state
    states = [state for state in (record.state, record.earlier) if isinstance(state, dict)]
    between = isinstance(found, dict) and all(
        any(found.get(name) == state.get(name) for state in states) for name in file_names(found, *states)
    )
    return found if between or found == record.earlier else record.state
