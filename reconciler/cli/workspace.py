"""This process's surroundings, as a workspace."""

import click

from reconciler import ops
from reconciler.cli.machine import this_machine
from reconciler.cli.terminal import fetching
from reconciler.ops.workspace import Workspace


def named_manifest(context: click.Context) -> str | None:
    """What `-f` says, after the command or before it."""
    named: str | None = context.params.get("file") or context.find_root().params.get("file")
    return named


def current_workspace(context: click.Context | None = None) -> Workspace:
    return ops.open_workspace(this_machine(), named_manifest(context or click.get_current_context()), fetching)
