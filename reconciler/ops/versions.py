"""A manifest and its lock as they are in a folder or at a git revision. No agent, home or network is needed."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress

from reconciler.agents.registry import ROSTER
from reconciler.core.problems import Failure, located
from reconciler.disk import look
from reconciler.disk.reading import read
from reconciler.disk.skill_files import NOT_PART_OF_A_SKILL, WalkedFile, walk
from reconciler.disk.view import Disk
from reconciler.formats.text import decode
from reconciler.manifest.compare import Version
from reconciler.manifest.load import load_manifest
from reconciler.manifest.lockfile import load_pins, lockfile_path
from reconciler.manifest.model import Manifest
from reconciler.ops.reading import Reading
from reconciler.ops.workspace import Workspace

FilesAt = Callable[[str], Mapping[str, bytes]]
"""Gives the file at a path, under the name "", or every file in the folder there."""


def on_disk(path: str) -> dict[str, bytes]:
    walked = walk(path, NOT_PART_OF_A_SKILL | {"node_modules"}) if look.isdir(path) else [WalkedFile("", path, 0)]
    return {one.name: data for one in walked if (data := read(one.path)) is not None}


def load_version(path: str, files_at: FilesAt, prefix: str = "") -> Version | None:
    """None if there is no manifest. `prefix` goes before the paths in messages."""

    def text(path: str) -> str | None:
        data = files_at(path).get("")
        with located(prefix + path):
            return None if data is None else decode(data)

    manifest, lockfile = text(path), lockfile_path(path)
    if manifest is None:
        return None
    return Version(load_manifest(manifest, prefix + path, ROSTER), load_pins(text(lockfile), prefix + lockfile))


def existing_version(workspace: Workspace) -> Version:
    version = load_version(workspace.manifest, on_disk)
    if not version:
        raise Reading(workspace).no_manifest()
    return version


def previous_manifest(path: str, disk: Disk) -> Manifest | None:
    """The manifest as git has it from before its last change, committed or not. None if that is unknown or invalid."""
    repository = disk.repository(os.path.dirname(path))
    if not (repository and disk.tracked(path)):
        return None
    from reconciler.disk.revisions import previous_version

    data = previous_version(repository, os.path.relpath(path, repository).replace(os.sep, "/"), read(path) or b"")
    with suppress(Failure):
        return load_manifest(decode(data), path, ROSTER) if data else None
    return None
