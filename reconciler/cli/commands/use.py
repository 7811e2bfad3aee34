"""`skillmcp use`."""

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.proposals import preview
from reconciler.cli.terminal import current_terminal
from reconciler.core.masking import printable
from reconciler.ops.use import Use
from reconciler.render.data import report_data
from reconciler.render.text import backup_lines


@click.command("use", epilog=options.example("use ~/dotfiles", "use ~/dotfiles/agents/skillmcp.yaml"))
@click.argument("path", type=click.Path())
@click.option("--replace", is_flag=True, help="If a manifest is already at that path, back it up and replace it.")
@click.option("-y", "--yes", is_flag=True, expose_value=False, help="Accepted, but not needed: nothing is asked.")
@options.formats()
def command(path: str, replace: bool, format: str) -> int:
    """Make a manifest the default on this machine.

    This links ~/.config/skillmcp/skillmcp.yaml to PATH, which is a manifest or its folder.
    """
    terminal, proposal = current_terminal(), preview(Use(path, replace), argument=path or ".")
    outcome, manifest = ops.carry_out(proposal), proposal.plan.manifest.path
    if format == "json":
        terminal.say_json({"manifest": manifest, **report_data(proposal.report)})
        return 0
    terminal.diagnose("note", proposal.report.notes)
    using = printable(proposal.workspace.machine.short(manifest))
    terminal.say([f"Using {using}. Run `skillmcp apply` to bring this machine in line.", *backup_lines(outcome)])
    return 0
