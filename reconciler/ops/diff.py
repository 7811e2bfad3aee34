"""diff: how two versions of a manifest and its lock differ."""

import os
import re
from dataclasses import dataclass
from functools import partial

from reconciler.agents.registry import ROSTER
from reconciler.core.changes import Report
from reconciler.core.problems import Code, Failure, Fix
from reconciler.disk import look
from reconciler.manifest.compare import Version, compare_versions, skill_digests
from reconciler.manifest.model import empty_manifest
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query
from reconciler.ops.versions import FilesAt, existing_version, load_version, on_disk
from reconciler.ops.workspace import Workspace


@dataclass(frozen=True)
class Diff(Query[Report]):
    """Each side is a file, a git revision, or REVISION:PATH. `new` defaults to the manifest as it is now."""

    old: str
    new: str | None = None

    def answer(self, reading: Reading) -> Report:
        now = _as_file(reading, self.new) or reading.workspace
        before = _side(reading, self.old, now.manifest)
        after = _side(reading, self.new, now.manifest) if self.new else _in_folder(now)
        return Report(compare_versions(before, after), after.manifest.warnings)


def _as_file(reading: Reading, name: str | None) -> Workspace | None:
    """None for a revision. A folder may share its name with a branch."""
    workspace = reading.workspace.naming(name) if name else None
    return workspace if workspace and look.exists(workspace.manifest) else None


def _in_folder(workspace: Workspace) -> Version:
    return _with_folders(existing_version(workspace), workspace.manifest, on_disk)


def _side(reading: Reading, name: str, present_path: str) -> Version:
    """A revision's manifest is the one at its PATH, or else the one that is now at `present_path`."""
    if workspace := _as_file(reading, name):
        return _in_folder(workspace)
    from reconciler.disk.revisions import files_at

    revision, _, inside = re.sub(r"^@(?=$|[~^:])", "HEAD", name).partition(":")
    if not revision:
        raise Failure(Code.USAGE, "a revision is empty", hint="Give a file, a git revision, or REVISION:PATH.")
    repository, path = _in_repository(reading, name, inside, present_path)
    files = partial(files_at, repository, revision)
    if version := load_version(path, files, f"{revision}:"):
        return _with_folders(version, path, files)
    if inside or not look.exists(present_path):
        raise Failure(Code.NO_MANIFEST, f"{revision} has no {path}", remedies=[Fix.CHOOSE_MANIFEST.of("FILE")])
    return Version(empty_manifest(present_path, ROSTER.default))  # the change that adds a manifest


def _in_repository(reading: Reading, name: str, inside: str, present_path: str) -> tuple[str, str]:
    """The repository, and the manifest's path in it."""
    here, beside = reading.disk.real(reading.machine.cwd), os.path.dirname(present_path)
    repository = (inside and reading.disk.repository(here)) or reading.disk.repository(beside)
    if not repository:
        message = f"{name} is not a file, and {beside} is in no git repository"
        hint = "Run this in the manifest's repository"
        raise Failure(Code.NOT_FOUND, message, hint=hint, remedies=[Fix.CHOOSE_MANIFEST.of("FILE")])
    # As in git, a PATH starts at the top of the repository unless it starts with a dot.
    start = here if inside.startswith(("./", "../")) else repository
    path = os.path.join(start, inside) if inside else present_path
    return repository, os.path.relpath(path, repository).replace(os.sep, "/")


def _with_folders(version: Version, path: str, files_at: FilesAt) -> Version:
    """With the skills of each folder source that lies beside the manifest at `path`."""
    folders = {}
    for name, source in version.manifest.sources.items():
        if source.address.startswith("."):
            folder = os.path.normpath(os.path.join(os.path.dirname(path), source.address))
            folders[name] = skill_digests(files_at(folder.replace(os.sep, "/")), name)
    return version._replace(folders=folders)
