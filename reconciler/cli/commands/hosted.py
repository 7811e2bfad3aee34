"""`skillmcp hosted`."""

import sys

import click

from reconciler.cli import options
from reconciler.cli.workspace import current_workspace
from reconciler.ops.workspace import AGENT_NAMES


@click.command("hosted", epilog=options.example("hosted AGENT"))
@click.argument("agent", type=click.Choice(AGENT_NAMES), metavar="AGENT")
@options.file
def command(agent: str) -> int:
    """Serve the panel inside an agent's web UI.

    You do not run this yourself. The agent does, once a manifest with `panel: on` is applied.
    """
    from reconciler.web.hosted.server import serve  # the help of other commands loads this module too

    # The user has not named it this time, and a pull may have changed it since it was applied.
    workspace = current_workspace()._replace(is_named=False)
    serve(workspace, agent, click.echo, until=sys.stdin.read)
    return 0
