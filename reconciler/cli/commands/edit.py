"""`skillmcp edit`."""

import os

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.options import Consent, Editing
from reconciler.cli.proposals import confirm_and_carry_out, execute, preview
from reconciler.cli.supervise import run_command_line
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.core.layers import Kind
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure
from reconciler.ops.edit import EditManifest, FindEditable, ForkSkill, SkillEdited


@click.command("edit", epilog=options.example("edit code-review"))
@options.name
@options.kind
@options.editing
def command(name: str, kind: Kind | None, editing: Editing, consent: Consent) -> int:
    """Open a skill in $VISUAL or $EDITOR, and check it afterwards.

    A skill from a git repository becomes your own copy, in the skills folder beside the manifest. For a server, the
    manifest opens.
    """
    workspace = current_workspace()
    editable = ops.ask(workspace, FindEditable(name, kind, editing["layer"]))
    if editable.what == "own skill":
        _open_editor(workspace.machine, editable.path)
        proposal = preview(SkillEdited(editable.text, name=name, **editing))
        current_terminal().say(f"Skill {editable.name} loads.", err=True)
        return confirm_and_carry_out(proposal, consent)
    editable.keep(workspace.machine)
    status = 1
    try:
        _open_editor(workspace.machine, editable.path)
        if editable.what == "manifest":
            status = execute(EditManifest(editable.text, editable.edited(), name=editable.name, **editing), consent)
        else:
            status = execute(ForkSkill(editable.edited(), name=editable.name, **editing), consent)
    finally:
        if not editable.discard(is_saved=status == 0):
            current_terminal().say(f"Nothing has changed. Your text is in {editable.path}", err=True)
    return status


def _open_editor(machine: Machine, path: str) -> None:
    editor = machine.env.get("VISUAL") or machine.env.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    try:
        status = run_command_line(editor, path, machine)
    except (OSError, ValueError):
        raise Failure(Code.SYSTEM_ERROR, f"cannot start the editor `{editor}`", hint="Set VISUAL or EDITOR.") from None
    if status:
        raise Failure(Code.SYSTEM_ERROR, f"the editor exited with status {status}", path)
