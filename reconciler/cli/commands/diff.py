"""`skillmcp diff`."""

import os

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.proposals import show_report
from reconciler.cli.workspace import current_workspace
from reconciler.ops.diff import Diff


@click.command(
    "diff",
    epilog=options.example(
        "diff HEAD", "diff origin/main --format markdown", "diff old/skillmcp.yaml new/skillmcp.yaml"
    ),
)
@click.argument("old")
@click.argument("new", required=False)
@options.formats("markdown")
@options.file
def command(old: str, new: str | None, format: str) -> int:
    """Compare two manifests and their locks.

    Each is a file, a git revision, or REVISION:PATH. NEW defaults to the manifest as it is now.
    """
    workspace = current_workspace(argument=new if new and os.path.isfile(new) else None)
    show_report(ops.ask(workspace, Diff(old, new)), format)
    return 0
