"""`skillmcp update`."""

from collections.abc import Iterable

import click

from reconciler.cli import options
from reconciler.cli.options import Consent
from reconciler.cli.proposals import confirm_and_carry_out, preview, show_report
from reconciler.ops.update import Update, moving_pins, published_edits
from reconciler.render.colours import Paint


@click.command("update", epilog=options.example("update", "update powers --diff", "update --check"))
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, shell_complete=options.completing("sources"))
@click.option("--check", is_flag=True, help="Write nothing, and exit with 2 if a source has an update.")
@click.option("--diff", is_flag=True, help="Show the text that changes in each skill.")
@options.overwrite
@options.consent
def command(sources: tuple[str, ...], check: bool, diff: bool, overwrite: tuple[str, ...], consent: Consent) -> int:
    """Update skills from git repositories to their newest commits."""
    proposal = preview(Update(sources, overwrite))

    def diff_of_skills(paint: Paint) -> Iterable[str]:
        if not diff:
            return ()
        from reconciler.render.diff import diff_lines

        return diff_lines(published_edits(proposal), paint=paint)

    if not check:
        return confirm_and_carry_out(proposal, consent, diff_of_skills)
    report = moving_pins(proposal)
    show_report(report, consent.format, diff_of_skills)
    return 2 if report.changes else 0
