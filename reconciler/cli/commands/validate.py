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
@click.option("--changed", is_flag=True, help="Each FILE is one that a commit changes: check the manifests above it.")
@options.formats()
@options.file
def command(paths: tuple[str, ...], changed: bool, format: str) -> int:
    """Check a manifest, its lock and committed files, for any machine."""
    terminal = current_terminal()
    errors, warnings = ops.ask(current_workspace(), Validate(paths, changed))
    if format == "json":
        terminal.say_json({"valid": not errors, **errors_data(errors), "warnings": list(map(worded, warnings))})
    else:
        terminal.diagnose("warning", warnings)
    raise_all(errors)
    if format == "text":
        terminal.say("Valid.")
    return 0
