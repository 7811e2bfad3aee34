"""This process's surroundings, as a workspace."""

import click

from reconciler import ops
from reconciler.cli.machine import this_machine
from reconciler.cli.terminal import Terminal, fetching
from reconciler.ops.workspace import Workspace


def named_manifest(context: click.Context) -> str | None:
    """What `-f` says, after the command or before it."""
    named: str | None = context.params.get("file") or context.find_root().params.get("file")
    return named


def current_workspace(context: click.Context | None = None, *, argument: str | None = None) -> Workspace:
    """The workspace of this command. If an `argument` names its manifest, none has to be found."""
    context = context or click.get_current_context()
    named = named_manifest(context)
    if terminal := context.find_object(Terminal):
        chosen = (option for option in ("project", "session", "profile") if context.params.get(option))
        layer = next(((f"--{option}", context.params[option]) for option in chosen), ())
        terminal.command = terminal.command._replace(manifest=named, layer=layer)
    return ops.open_workspace(this_machine(), named or argument, fetching)
