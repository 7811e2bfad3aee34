"""Reading the files of plugins. Others write them, so a file or a value of the wrong shape counts as empty."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from reconciler.agents.spec import PluginSupport
from reconciler.core.paths import can_be_a_path, within
from reconciler.core.problems import Failure
from reconciler.core.skills import SKILL_FILE
from reconciler.disk import look
from reconciler.disk.reading import read
from reconciler.formats.tree import as_map

_PORTABLE_SCHEMAS = "https://agent-plugins.org/schemas/"


def manifest_in(support: PluginSupport, folder: str) -> tuple[Mapping[str, object], str]:
    """What a plugin says of itself, and in which file."""
    portable = first_json_in(folder, ["plugin.json"] if support.reads_portable else [])
    return portable if is_portable(support, portable[0]) else first_json_in(folder, support.manifests)


def is_portable(support: PluginSupport, manifest: Mapping[str, object]) -> bool:
    return support.reads_portable and str(manifest.get("$schema")).startswith(_PORTABLE_SCHEMAS)


def inside(folder: str, relative: object) -> str | None:
    if not (isinstance(relative, str) and can_be_a_path(relative)):
        return None
    path = os.path.normpath(os.path.join(folder, relative))
    return path if within(path, os.path.normpath(folder)) else None


def is_absolute(path: object) -> bool:
    return isinstance(path, str) and os.path.isabs(path) and can_be_a_path(path)


def first_in(folder: str, names: Sequence[str]) -> str | None:
    """The first of these that the folder has. It has `.` if it is a skill."""
    paths = {name: os.path.join(folder, *(SKILL_FILE if name == "." else name).split("/")) for name in names}
    return next((name for name, path in paths.items() if look.exists(path)), None)


def first_json_in(folder: str, names: Sequence[str]) -> tuple[Mapping[str, object], str]:
    path = inside(folder, first_in(folder, names))
    return (json_in(path), path) if path else ({}, folder)


def json_in(path: str) -> Mapping[str, object]:
    with suppress(Failure, ValueError, RecursionError):
        return as_map(json.loads(read(path) or b"{}"))
    return {}


def as_list(value: object) -> list[object]:
    if isinstance(value, list):
        return value
    return [value] if value else []
