"""`skillmcp list`."""

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.ops.inventory import Viewpoint
from reconciler.ops.list import List
from reconciler.render.items import item_data, item_table


@click.command("list", epilog=options.example("list", "list review --project ~/code/api", "list --agent claude"))
@click.argument("query", required=False)
@options.viewing
def command(query: str | None, viewpoint: Viewpoint, format: str) -> int:
    """List the skills and servers that an agent gets here.

    QUERY searches names, descriptions and paths.
    """
    terminal, items = current_terminal(), ops.ask(current_workspace(), List(query, viewpoint))
    if format == "json":
        terminal.say_json({"items": [item_data(item) for item in items]})
    elif items:
        terminal.say(item_table(items, terminal.width, terminal.paint()))
    else:
        terminal.say("Nothing matches." if query else "No skills or servers.")
    return 0
