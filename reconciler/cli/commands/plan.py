"""`skillmcp plan`."""

from collections.abc import Iterable

import click

from reconciler.cli import options
from reconciler.cli.proposals import preview, show_report
from reconciler.cli.terminal import current_terminal
from reconciler.core.wording import as_argument
from reconciler.ops.apply import Apply
from reconciler.render.colours import Paint


@click.command("plan", epilog=options.example("plan --diff", "plan --check --locked", "plan --out plan.json"))
@click.option("--check", is_flag=True, help="Exit with 2 if there are changes.")
@click.option("--diff", is_flag=True, help="Show the edits to each file.")
@click.option("--out", metavar="FILE", help="Save the plan for `apply FILE`. Secrets are masked.")
@options.overwrite
@options.pins
@options.unfold
@options.formats("markdown")
@options.file
def command(
    check: bool, diff: bool, out: str | None, overwrite: tuple[str, ...], locked: bool, offline: bool, format: str
) -> int:
    """Show how the machine differs from the manifest."""
    proposal = preview(Apply(overwrite, locked, offline), repeat_as="apply")
    report = proposal.report

    def diff_of_files(paint: Paint) -> Iterable[str]:
        if not diff:
            return ()
        from reconciler.render.diff import diff_lines

        return diff_lines(proposal.plan.edits(), report.changes, paint=paint)

    show_report(report, format, diff_of_files)
    if report.conflicts:
        return 1
    if out:
        from reconciler.ops.plan import save_plan
        from reconciler.render.data import report_data

        path = save_plan(proposal, report_data(report), out)
        current_terminal().say(f"Saved. To apply exactly this: skillmcp apply {as_argument(path)}", err=True)
    current_terminal().is_repeatable = not (out or report.changes)
    return 2 if check and report.changes else 0
