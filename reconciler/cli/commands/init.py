"""`skillmcp init`."""

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.proposals import preview
from reconciler.cli.terminal import current_terminal
from reconciler.core.masking import printable
from reconciler.ops.init import Init


@click.command("init", epilog=options.example("init", "init --team", "init -f ~/dotfiles/skillmcp.yaml"))
@click.option("--team", is_flag=True, help="Create a team manifest at the top of this repository.")
@click.option("-y", "--yes", is_flag=True, expose_value=False, help="Accepted, but not needed: nothing is asked.")
@options.file
def command(team: bool) -> int:
    """Create a manifest in this folder."""
    path = ops.carry_out(preview(Init(team))).proposal.plan.manifest.path
    filler = "add" if team else "import"
    current_terminal().say(
        f"Created {printable(path)}\nFill it by hand or with `skillmcp {filler}`, then run `skillmcp plan`."
    )
    return 0
