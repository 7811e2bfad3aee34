"""`skillmcp check`."""

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.ops.check import Check, Health
from reconciler.ops.inventory import Viewpoint
from reconciler.render.checks import checked_data, checked_lines


@click.command("check", epilog=options.example("check", "check github --live"))
@click.argument("name", required=False, shell_complete=options.completing("names"))
@click.option("--live", is_flag=True, help="Start or contact each server, and list its tools.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=20,
    show_default=True,
    help="Seconds to wait for each server.",
)
@options.viewing
def command(name: str | None, live: bool, timeout: float, viewpoint: Viewpoint, format: str) -> int:
    """Check that servers work and skills load.

    Without --live, no server is started. Exits with 1 if anything is broken.
    """
    terminal, results = current_terminal(), ops.ask(current_workspace(), Check(name, live, timeout, viewpoint))
    if format == "json":
        terminal.say_json({"results": list(map(checked_data, results))})
    else:
        terminal.say(checked_lines(results, terminal.paint(), with_sound_skills=bool(name)))
    return int(any(result.health is Health.BROKEN for result in results))
