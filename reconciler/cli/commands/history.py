"""`skillmcp history`."""

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.options import Consent
from reconciler.cli.proposals import preview
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace, named_manifest
from reconciler.ops.history import History, Purge, purged_by
from reconciler.render.history import history_lines, loss_lines, past_data


@click.command("history", epilog=options.example("history", "history --purge --keep 10"))
@click.option("--purge", is_flag=True, help="Delete the history and its backups, after showing what would be lost.")
@click.option("--keep", type=click.IntRange(0), metavar="N", help="With --purge, keep the newest N.")
@options.consent
def command(purge: bool, keep: int | None, consent: Consent) -> int:
    """List past applies: when, by which command, and what changed.

    With -f, only those of that manifest are listed or purged.
    """
    if keep is not None and not purge:
        raise click.UsageError("--keep goes with --purge.")
    is_named = bool(named_manifest(click.get_current_context()))
    if purge:
        return _purge(Purge(keep or 0, only_this_manifest=is_named), consent)
    terminal, workspace = current_terminal(), current_workspace()
    applies = ops.ask(workspace, History(only_this_manifest=is_named))
    if consent.format == "json":
        terminal.say_json({"applies": list(map(past_data, applies))})
    elif applies:
        terminal.say(
            [*history_lines(applies, workspace.machine, terminal.paint()), "", "To reverse one: skillmcp undo ID"]
        )
    else:
        terminal.say("Nothing has been applied yet.")
    return 0


def _purge(request: Purge, consent: Consent) -> int:
    terminal, proposal = current_terminal(), preview(request)
    lost, is_json = purged_by(proposal), consent.format == "json"
    if lost:
        terminal.say(loss_lines(lost, proposal.workspace.machine, terminal.paint(err=is_json)), err=is_json)
        if not (consent.yes or terminal.confirm("Go ahead?")):
            raise click.Abort
        ops.carry_out(proposal)
    if is_json:
        terminal.say_json({"purged": list(map(past_data, lost))})
    else:
        terminal.say("Purged." if lost else "Nothing to purge.")
    return 0
