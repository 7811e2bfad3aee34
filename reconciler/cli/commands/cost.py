"""`skillmcp cost`."""

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.ops.cost import Cost
from reconciler.ops.inventory import Viewpoint
from reconciler.render.cost import cost_data, cost_report


@click.command("cost", epilog=options.example("cost", "cost --live", "cost --agent claude --all"))
@click.option("--all", "in_full", is_flag=True, help="Show every skill and server, not only the largest.")
@click.option("--live", is_flag=True, help="First start or contact each server, to measure its tools.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=20,
    show_default=True,
    help="Seconds to wait for each server.",
)
@options.viewing
def command(in_full: bool, live: bool, timeout: float, viewpoint: Viewpoint, format: str) -> int:
    """Show what skills and tools add to every request.

    Without --live, no server is started, and the sizes of tools come from the last run with --live.
    """
    terminal, costs = current_terminal(), ops.ask(current_workspace(), Cost(live, timeout, viewpoint))
    terminal.diagnose("warning", costs.warnings)
    if format == "json":
        terminal.say_json({"agents": list(map(cost_data, costs.agents))})
    else:
        terminal.say(cost_report(costs.agents, terminal.paint(), in_full=in_full))
    return 0
