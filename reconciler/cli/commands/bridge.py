"""`skillmcp bridge`, for its help. An agent's call takes a shorter way, from `__main__`."""

import click

from reconciler.cli import options


@click.command("bridge", epilog=options.example("bridge RECIPE"))
@click.argument("recipe")
def command(recipe: str) -> int:
    """Run one MCP server on behalf of an agent.

    You do not run this yourself. `apply` puts it into an agent's config when the agent cannot run a server directly.
    """
    from reconciler.cli.bridge import run_bridge

    run_bridge(recipe)
