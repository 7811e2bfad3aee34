"""validate and diff, which need no home directory, no agent and no network."""

import os
import re
from collections.abc import Callable

import click

from reconciler.changes import Report
from reconciler.cli import options
from reconciler.cli.output import diagnose, say, say_json, show_report
from reconciler.cli.workspace import Workspace
from reconciler.disk import read_text
from reconciler.errors import Failure, Problem, raise_all
from reconciler.manifest.compare import compare
from reconciler.manifest.layers import Manifest, empty_manifest
from reconciler.manifest.load import load
from reconciler.manifest.lock import Pins, load_pins, lock_path
from reconciler.sources.audit import audit


def _load(path: str, read: Callable[[str], str | None], shown: str = "") -> tuple[Manifest, Pins] | None:
    if (text := read(path)) is None:
        return None
    return load(text, shown + path), load_pins(read(lock_path(path)), shown + lock_path(path))


def _existing(path: str) -> tuple[Manifest, Pins]:
    if not (loaded := _load(path, read_text)):
        raise Failure("there is no manifest", path, hint="Check the path.")
    return loaded


@click.command(epilog=options.example("validate", "validate dotfiles/skillmcp.yaml"))
@click.argument("paths", metavar="[FILE]...", nargs=-1)
@options.formats()
@options.file
def validate(paths: tuple[str, ...], format: str, file: str | None) -> int:
    """Check a manifest and its lock, without looking at the machine."""
    workspace = Workspace(file)
    # A pre-commit hook passes whichever of the two files changed.
    manifests = [Workspace(re.sub(r"\.lock$", ".yaml", path)).path for path in paths]
    errors: list[Problem] = []
    warnings: list[Problem] = []
    for path in dict.fromkeys(manifests or [workspace.path]):
        try:
            manifest, pins = _existing(path)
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


def _version(workspace: Workspace, name: str, beside: str) -> tuple[Manifest, Pins]:
    """A manifest from a file, or from a revision: the one at its PATH, else the one that is now at `beside`."""
    if file := _file(name):
        return _existing(file)
    from reconciler.sources.git.history import reader_at

    revision, _, inside = re.sub(r"^@(?=$|[~^:])", "HEAD", name).partition(":")
    if not revision:
        raise Failure("a revision is empty", hint="Give a file, a git revision, or REVISION:PATH.")
    here, there = workspace.disk.real(workspace.machine.cwd), os.path.dirname(beside)
    repository = (inside and workspace.disk.repository(here)) or workspace.disk.repository(there)
    if not repository:
        hint = "Run this in the manifest's repository, or name the manifest with -f."
        raise Failure(f"{name} is not a file, and {there} is in no git repository", hint=hint)
    # As in git, a PATH starts at the top of the repository unless it starts with a dot.
    start = here if inside.startswith(("./", "../")) else repository
    path = os.path.relpath(os.path.join(start, inside) if inside else beside, repository).replace(os.sep, "/")
    loaded = _load(path, reader_at(repository, revision), f"{revision}:")
    if not loaded and (inside or not os.path.exists(beside)):
        raise Failure(f"{revision} has no {path}", hint="Name the manifest with -f.")
    return loaded or (empty_manifest(beside), {})  # the change that adds a manifest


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
    show_report(Report(compare(*before, *after), after[0].warnings), format)
    return 0
