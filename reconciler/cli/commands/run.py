"""`skillmcp run`."""

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.supervise import end_like, supervise
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.ops.run import Run

_names = options.completing("names")


class _WithCommand(click.Command):
    """Keeps what follows `--`. Click drops that mark, which alone tells a session's name from the command."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = tuple(args[at + 1 :])
        return super().parse_args(ctx, args[:at])


@click.command(
    "run",
    cls=_WithCommand,
    epilog=options.example(
        "run review -- dsh web", "run --off github --with obra/superpowers@brainstorming -- dsh web"
    ),
)
@click.argument(
    "session", metavar="[SESSION] -- COMMAND...", required=False, shell_complete=options.completing("sessions")
)
@click.option("--on", multiple=True, metavar="NAME", shell_complete=_names, help="Switch a skill, server or group on.")
@click.option(
    "--off", multiple=True, metavar="NAME", shell_complete=_names, help="Switch a skill, server or group off."
)
@click.option("--with", "skills", multiple=True, metavar="SOURCE@SKILL", help="Add a skill without installing it.")
@click.option("--offline", is_flag=True, help="Never use the network.")
@options.file
def command(
    session: str | None, on: tuple[str, ...], off: tuple[str, ...], skills: tuple[str, ...], offline: bool
) -> int:
    """Launch dsh with skills and servers changed for this launch only."""
    words = click.get_current_context().meta["command"]
    if not words:
        raise click.UsageError("Give the command to launch after --.")
    launch = ops.ask(current_workspace(), Run(words, session, on, off, skills, offline))
    current_terminal().diagnose("note", launch.notes)
    current_terminal().diagnose("warning", launch.warnings)
    with launch.prepared() as (launched, variables):
        status = supervise(launched, variables)
    return end_like(status)
