"""`skillmcp init`."""

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.proposals import preview
from reconciler.cli.terminal import current_terminal
from reconciler.core.masking import printable
from reconciler.ops.init import Init


@click.command("init", epilog=options.example("init", "init -f ~/dotfiles/skillmcp.yaml"))
@click.option("-y", "--yes", is_flag=True, expose_value=False, help="Accepted, but not needed: nothing is asked.")
@options.file
def command() -> int:
    """Start a manifest in this folder."""
    path = ops.carry_out(preview(Init())).proposal.plan.manifest.path
    current_terminal().say(
        f"Created {printable(path)}\nFill it by hand or with `skillmcp import`, then run `skillmcp plan`."
    )
    return 0
