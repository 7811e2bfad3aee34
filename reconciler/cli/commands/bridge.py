"""`skillmcp bridge`, for its help. An agent's call takes a shorter way, from `__main__`."""

import click

from reconciler.cli import options


@click.command("bridge", epilog=options.example("bridge RECIPE"))
@click.argument("recipe")
def command(recipe: str) -> int:
    """Run one server for an agent. `apply` writes the entries that call this."""
    from reconciler.cli.bridge import run_bridge

    run_bridge(recipe)
