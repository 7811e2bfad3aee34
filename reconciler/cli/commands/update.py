"""`skillmcp update`."""

import click

from reconciler.cli import options
from reconciler.cli.options import Consent
from reconciler.cli.proposals import confirm_and_carry_out, preview
from reconciler.ops.update import Update, published_edits


@click.command("update", epilog=options.example("update", "update powers --diff"))
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, shell_complete=options.completing("sources"))
@click.option("--diff", is_flag=True, help="Show the text that changes in each skill.")
@options.overwrite
@options.consent
def command(sources: tuple[str, ...], diff: bool, overwrite: tuple[str, ...], consent: Consent) -> int:
    """Move the pins of git sources to their newest commits."""
    proposal = preview(Update(sources, overwrite), repeat_as="update")
    if not diff:
        return confirm_and_carry_out(proposal, consent)
    from reconciler.render.diff import diff_lines

    return confirm_and_carry_out(proposal, consent, lambda paint: diff_lines(published_edits(proposal), paint=paint))
