"""This process's surroundings, as a workspace."""

import os
import sys

import click

from reconciler import ops
from reconciler.cli.terminal import fetching
from reconciler.core.machine import Machine
from reconciler.ops.workspace import Workspace


def this_machine() -> Machine:
    system = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
    host = os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")
    return Machine(dict(os.environ), os.path.expanduser("~"), os.getcwd(), system, host, _program())


def _program() -> str:
    """As it was started, since a link on PATH outlasts the installation that it leads to."""
    if os.path.splitext(os.path.basename(sys.argv[0]))[0] == "skillmcp" and os.path.isfile(sys.argv[0]):
        return os.path.abspath(sys.argv[0])
    return os.path.join(os.path.dirname(sys.executable), "skillmcp.exe" if os.name == "nt" else "skillmcp")


def named_manifest(context: click.Context) -> str | None:
    """What `-f` says, after the command or before it."""
    named: str | None = context.params.get("file") or context.find_root().params.get("file")
    return named


def current_workspace(context: click.Context | None = None) -> Workspace:
    return ops.open_workspace(this_machine(), named_manifest(context or click.get_current_context()), fetching)
