"""`skillmcp search`."""

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.core.layers import LAYERED_KINDS
from reconciler.core.problems import raise_all
from reconciler.ops.search import Search
from reconciler.render.hits import hit_data, hit_lines
from reconciler.render.problems import errors_data


@click.command("search", epilog=options.example("search pdf", "search postgres --servers --limit 5"))
@click.argument("query", nargs=-1, required=True, metavar="QUERY")
@click.option("--skills", is_flag=True, help="Ask only skills.sh.")
@click.option("--servers", is_flag=True, help="Ask only the MCP Registry.")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True, help="Results from each.")
@options.formats()
@options.file
def command(query: tuple[str, ...], skills: bool, servers: bool, limit: int, format: str) -> int:
    """Search skills.sh and the official MCP Registry.

    If one fails, the other's results are shown, and the exit status is 1.
    """
    kinds = tuple(kind for kind, is_asked in zip(LAYERED_KINDS, (skills, servers), strict=True) if is_asked)
    terminal = current_terminal()
    hits, errors = ops.ask(current_workspace(), Search(" ".join(query), kinds or LAYERED_KINDS, limit))
    if format == "json":
        terminal.say_json({"results": list(map(hit_data, hits)), **errors_data(errors)})
    elif hits:
        terminal.say(line for hit in hits for line in hit_lines(hit, terminal.paint()))
    elif not errors:
        terminal.say("Nothing found.")
    raise_all(errors)
    return 0
