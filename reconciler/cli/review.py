"""validate and diff, which need no home directory, no agent and no network."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import click

from reconciler.cli import options
from reconciler.cli.output import diagnose, say, say_json, show_report
from reconciler.cli.workspace import Workspace, this_machine
from reconciler.core.changes import Report
from reconciler.core.problems import Code, Failure, Problem, located, raise_all
from reconciler.disk import read, walk
from reconciler.formats.text import decode
from reconciler.manifest.compare import compare, skill_digests
from reconciler.manifest.layers import Manifest, empty_manifest
from reconciler.manifest.load import load, no_manifest
from reconciler.manifest.lock import Pins, load_pins, lock_path
from reconciler.sources.audit import audit

Files = Callable[[str], Mapping[str, bytes]]
"""Gives the file at a path, under the name "", or every file in the folder there."""


class _Version(NamedTuple):
    manifest: Manifest
    pins: Pins
    files: Files = lambda _path: {}
    path: str = ""

    def contents(self) -> Pins:
        """The pins, and in the same form the skills of each folder source that lies beside the manifest."""
        pins = dict(self.pins)
        for name, source in self.manifest.sources.items():
            if source.address.startswith("."):
                folder = os.path.normpath(os.path.join(os.path.dirname(self.path), source.address))
                pins[name] = {"skills": skill_digests(self.files(folder.replace(os.sep, "/")), name)}
        return pins


def _on_disk(path: str) -> dict[str, bytes]:
    paths = walk(path, (".git", "__pycache__", "node_modules")) if os.path.isdir(path) else [("", path)]
    return {name: data for name, file in paths if (data := read(file)) is not None}


def _load(path: str, files: Files, shown: str = "") -> _Version | None:
    def text(path: str) -> str | None:
        with located(shown + path):
            return None if (data := files(path).get("")) is None else decode(data)

    if (manifest := text(path)) is None:
        return None
    return _Version(
        load(manifest, shown + path), load_pins(text(lock_path(path)), shown + lock_path(path)), files, path
    )


def _existing(path: str) -> _Version:
    if not (loaded := _load(path, _on_disk)):
        raise no_manifest(path, this_machine())
    return loaded


def _manifest_of(path: str) -> str:
    """The path itself, or for a lock the manifest that it belongs to."""
    stem, extension = os.path.splitext(path)
    candidates = [stem + other for other in (".yaml", ".yml", ".json")] if extension == ".lock" else [path]
    return next(filter(os.path.isfile, candidates), candidates[0])


@click.command(epilog=options.example("validate", "validate dotfiles/skillmcp.yaml"))
@click.argument("paths", metavar="[FILE]...", nargs=-1)
@options.formats()
@options.file
def validate(paths: tuple[str, ...], format: str, file: str | None) -> int:
    """Check a manifest and its lock, without looking at the machine."""
    workspace = Workspace(file)
    # A pre-commit hook passes whichever of the two files changed.
    manifests = [Workspace(_manifest_of(path)).path for path in paths]
    errors: list[Problem] = []
    warnings: list[Problem] = []
    for path in dict.fromkeys(manifests or [workspace.path]):
        try:
            manifest, pins, *_ = _existing(path)
            warnings += manifest.warnings
            warnings += audit(manifest, pins, workspace.machine)
        except Failure as failure:
            errors += failure.problems
    if format == "json":
        say_json(
            {"version": 1, "valid": not errors, "errors": list(map(str, errors)), "warnings": list(map(str, warnings))}
        )
    else:
        diagnose("warning", warnings)
    raise_all(errors)
    say("Valid." * (format == "text"))
    return 0


def _file(name: str | None) -> str | None:
    """The manifest that an argument names, unless it is a revision. A folder may share its name with a branch."""
    path = name and Workspace(name).path
    return path if path and os.path.exists(path) else None


def _version(workspace: Workspace, name: str, beside: str) -> _Version:
    """A manifest from a file, or from a revision: the one at its PATH, else the one that is now at `beside`."""
    if file := _file(name):
        return _existing(file)
    from reconciler.sources.git.history import files_at

    revision, _, inside = re.sub(r"^@(?=$|[~^:])", "HEAD", name).partition(":")
    if not revision:
        raise Failure(Code.USAGE, "a revision is empty", hint="Give a file, a git revision, or REVISION:PATH.")
    here, there = workspace.disk.real(workspace.machine.cwd), os.path.dirname(beside)
    repository = (inside and workspace.disk.repository(here)) or workspace.disk.repository(there)
    if not repository:
        hint = "Run this in the manifest's repository, or name the manifest with -f."
        raise Failure(Code.USAGE, f"{name} is not a file, and {there} is in no git repository", hint=hint)
    # As in git, a PATH starts at the top of the repository unless it starts with a dot.
    start = here if inside.startswith(("./", "../")) else repository
    path = os.path.relpath(os.path.join(start, inside) if inside else beside, repository).replace(os.sep, "/")
    loaded = _load(path, partial(files_at, repository, revision), f"{revision}:")
    if not loaded and (inside or not os.path.exists(beside)):
        raise Failure(Code.USAGE, f"{revision} has no {path}", hint="Name the manifest with -f.")
    return loaded or _Version(empty_manifest(beside), {})  # the change that adds a manifest


@click.command(
    epilog=options.example(
        "diff HEAD", "diff origin/main --format markdown", "diff old/skillmcp.yaml new/skillmcp.yaml"
    )
)
@click.argument("old")
@click.argument("new", required=False)
@options.formats("markdown")
@options.file
def diff(old: str, new: str | None, format: str, file: str | None) -> int:
    """Compare two manifests and their locks.

    Each is a file, a git revision, or REVISION:PATH. NEW defaults to the manifest as it is now.
    """
    workspace = Workspace(file)
    beside = _file(new) or workspace.path
    before, after = (_version(workspace, old, beside), _version(workspace, new, beside) if new else _existing(beside))
    changes = compare(before.manifest, before.contents(), after.manifest, after.contents())
    show_report(Report(changes, after.manifest.warnings), format)
    return 0
