"""`skillmcp validate`."""

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.core.problems import raise_all
from reconciler.ops.validate import Validate
from reconciler.render.problems import errors_data, worded


@click.command("validate", epilog=options.example("validate", "validate dotfiles/skillmcp.yaml"))
@click.argument("paths", metavar="[FILE]...", nargs=-1)
@click.option(
    "--changed",
    is_flag=True,
    help="For commit hooks: each FILE is a changed file. Check the manifests in the folders above it.",
)
@options.formats()
@options.file
def command(paths: tuple[str, ...], changed: bool, format: str) -> int:
    """Check that a manifest would apply on a fresh machine.

    This also checks its lock, its skills, and a team's committed files. It needs no agent and no network.
    """
    terminal = current_terminal()
    errors, warnings = ops.ask(current_workspace(argument=paths[0] if paths else None), Validate(paths, changed))
    if format == "json":
        terminal.say_json({"valid": not errors, **errors_data(errors), "warnings": list(map(worded, warnings))})
    else:
        terminal.diagnose("warning", warnings)
    raise_all(errors)
    if format == "text":
        terminal.say("Valid.")
    return 0
