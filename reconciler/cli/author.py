"""new and edit."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import click

from reconciler.cli import options
from reconciler.cli.execute import change
from reconciler.cli.names import Names
from reconciler.cli.output import say
from reconciler.cli.workspace import Workspace
from reconciler.core.problems import Code, Failure, located, unloadable
from reconciler.core.skills import SKILL_FILE, File, Skill
from reconciler.disk import Disk, files_of, read, read_text
from reconciler.engine import files
from reconciler.importer.adoption import OwnFolder
from reconciler.importer.new_skill import new_skill
from reconciler.manifest.edit import Draft
from reconciler.manifest.layers import MANIFEST

MAX_UPLOAD_BYTES = 2**20


def _kept_if_done(undo: ExitStack, status: int) -> int:
    if status == 0:
        undo.pop_all()
    return status


def _write_on_trial(undo: ExitStack, path: str, content: Mapping[str, File]) -> None:
    """A skill must exist to be planned."""
    if os.path.lexists(path):
        raise Failure(
            Code.USAGE,
            "this skill exists already",
            path,
            hint=f"Change it with `skillmcp edit {os.path.basename(path)}`.",
        )
    top = path
    while not os.path.exists(os.path.dirname(top)):
        top = os.path.dirname(top)
    undo.callback(files.prune, os.path.dirname(path), top)
    undo.callback(files.remove, path)
    files.write_files(path, content)


@click.command(
    epilog=options.example("new release-notes -d 'Draft release notes. Use before a release.'", "new --from notes.md")
)
@click.argument("name", required=False)
@click.option("--description", "-d", help="What it does, and when to use it.")
@click.option("--when-to-use", help="More on when the model should choose it.")
@click.option("--body", help="Its instructions, as Markdown.")
@click.option("--from", "origin", metavar="FILE.md", help="Take the text from this file.")
@options.editing
def new(
    name: str | None,
    description: str | None,
    when_to_use: str | None,
    body: str | None,
    origin: str | None,
    **rest: Any,
) -> int:
    """Write a skill into the folder beside the manifest."""
    editing = options.Editing(**rest)
    if editing.profile or (origin and body) or not (name or origin):
        raise click.UsageError("Give a NAME or --from. --body does not go with --from, nor --profile with a skill.")
    workspace = Workspace(editing.file)
    layer = workspace.chosen_layer(None, editing.project, editing.session) or workspace.default_layer
    if origin and os.path.isfile(origin) and os.path.getsize(origin) > MAX_UPLOAD_BYTES:
        raise Failure(
            Code.USAGE, "larger than 1 MB", origin, hint="Move reference text into files of its own beside the skill."
        )
    text = read_text(origin) if origin else (body or f"# {name}").rstrip("\n") + "\n"
    if text is None:
        raise Failure(Code.USAGE, "no such file", origin)
    given = {"name": name, "description": description, "whenToUse": when_to_use}
    with located(origin or "the new skill"):
        name, file = new_skill(text, origin or "", {key: value for key, value in given.items() if value})
    own = OwnFolder(workspace.context)
    with ExitStack() as undo:
        _write_on_trial(undo, os.path.join(own.path, name), {SKILL_FILE: file})
        status = change(workspace, editing, lambda draft: own.select(draft, layer, name, new=True), [name])
        _kept_if_done(undo, status)
    if status == 0:
        say(f"The skill is in {os.path.join(own.path, name, SKILL_FILE)}", err=True)
    return status


@click.command(epilog=options.example("edit code-review"))
@click.argument("name", shell_complete=options.completing("names"))
@options.kind
@options.editing
def edit(name: str, kind: str | None, **rest: Any) -> int:
    """Open a skill's own file in $VISUAL or $EDITOR, and check it afterwards.

    A pinned skill is first forked into the folder beside the manifest. For a server, the manifest opens.
    """
    editing = options.Editing(**rest)
    workspace = Workspace(editing.file)
    names = Names(workspace, workspace.chosen_layer(editing.profile, editing.project, editing.session))
    if names.kinds(name, kind) == ["mcp"]:
        return _edit_server(workspace, editing, names, name)
    skill = _skill_to_edit(names, name)
    if not skill.target:
        return _edit_fork(workspace, editing, skill)
    _edit_skill(workspace, skill.file)
    # Copies of it must follow.
    return change(workspace, editing, lambda _: None, [skill.metadata.name]) if skill.source else 0


def _restore(workspace: Workspace, path: str, original: bytes | None, name: str) -> None:
    """Put a file back, and keep what was typed under `name`."""
    if (text := read(path)) != original:
        rescued = os.path.join(workspace.machine.state, "unsaved", name)
        files.replace(rescued, text or b"", private=True)
        files.replace(path, original or b"")
        say(f"Nothing has changed. Your text is in {rescued}", err=True)


def _edit_server(workspace: Workspace, editing: options.Editing, names: Names, name: str) -> int:
    if not names.entries(name, "mcp"):
        raise Failure(Code.USAGE, f"server {name} is not in the manifest", hint=f"Run `skillmcp import {name}` first.")
    with ExitStack() as undo:
        undo.callback(_restore, workspace, workspace.path, read(workspace.path), MANIFEST)
        _open_editor(workspace, workspace.path)
        return _kept_if_done(undo, change(workspace, editing, lambda _: None, [name]))


def _skill_to_edit(names: Names, name: str) -> Skill:
    """The one that the manifest installs, or else one that an agent has, or else one that a source offers."""
    source, _, name = name.rpartition("/")
    offered = [skill for skill in names.offered if skill.metadata.name == name]
    sources = [source] if source else names.sources_of(name)
    installed = sorted((skill for skill in offered if skill.source in sources), key=lambda skill: not skill.target)
    present = [item.skill for item in names.present if item.skill and item.name == name and item.origin != "stub"]
    if candidates := installed if source else installed or present or offered:
        return candidates[0]
    raise Failure(Code.USAGE, f"{source or 'this machine'} has no skill {name}", hint="See `skillmcp list`.")


def _edit_fork(workspace: Workspace, editing: options.Editing, skill: Skill) -> int:
    """The manifest changes last, so that a failure at any step leaves it as it was."""
    own, name = OwnFolder(workspace.context), skill.metadata.name
    path = os.path.join(own.path, name, SKILL_FILE)

    def select(draft: Draft) -> None:
        own.select(draft, workspace.default_layer, name, [str(skill.source)])

    with ExitStack() as undo:
        _write_on_trial(undo, os.path.dirname(path), files_of(skill))
        undo.callback(_restore, workspace, path, read(path), f"{name}.md")
        _edit_skill(workspace, path)
        return _kept_if_done(undo, change(workspace, editing, select, [name]))


def _edit_skill(workspace: Workspace, path: str) -> None:
    _open_editor(workspace, path)
    if not (edited := Disk().skill(path, flat=True)):
        raise Failure(Code.USAGE, "the file is gone", path)
    if problem := edited.metadata.problem:
        raise unloadable(problem)
    say(f"Skill {edited.metadata.name} loads.", err=True)


def _open_editor(workspace: Workspace, path: str) -> None:
    env = workspace.machine.env
    editor = env.get("VISUAL") or env.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    try:
        status = subprocess.call([*shlex.split(editor, posix=os.name != "nt"), path])
    except (OSError, ValueError):
        raise Failure(Code.USAGE, f"cannot start the editor `{editor}`", hint="Set VISUAL or EDITOR.") from None
    if status:
        raise Failure(Code.USAGE, f"the editor exited with status {status}", path)
