"""`skillmcp list`."""

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.core.layers import Kind
from reconciler.ops.inventory import Viewpoint
from reconciler.ops.list import STATES, List
from reconciler.render.items import item_data
from reconciler.render.listing import listing_lines

_KINDS = {"skill": Kind.SKILL, "server": Kind.SERVER, "mcp": Kind.SERVER}


@click.command(
    "list",
    epilog=options.example(
        "list", "list review --project ~/code/api", "list --agent claude", "list --kind skill --state off --source mine"
    ),
)
@click.argument("query", required=False)
@click.option("--kind", type=click.Choice(list(_KINDS)), help="Only skills, or only servers.")
@click.option(
    "--state",
    "states",
    multiple=True,
    type=click.Choice(STATES),
    help="Only what is in this state for at least one agent.",
)
@click.option(
    "--source",
    "sources",
    metavar="SOURCE",
    multiple=True,
    shell_complete=options.completing("sources"),
    help="Only rows with this in the SOURCE column.",
)
@options.viewing
def command(
    query: str | None,
    kind: str | None,
    states: tuple[str, ...],
    sources: tuple[str, ...],
    viewpoint: Viewpoint,
    format: str,
) -> int:
    """List the skills and servers that each agent gets in this folder.

    Each word of QUERY must appear in the name, description, source or path.
    """
    terminal = current_terminal()
    listing = ops.ask(current_workspace(), List(query, viewpoint, _KINDS.get(kind or ""), states, sources))
    if format == "json":
        terminal.say_json({"items": [item_data(item) for item in listing.items]})
    elif listing.rows:
        terminal.say(listing_lines(listing, terminal.width, terminal.paint()))
    else:
        terminal.say("Nothing matches." if query or kind or states or sources else "No skills or servers.")
    return 0
