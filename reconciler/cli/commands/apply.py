"""`skillmcp apply`."""

import click

from reconciler import ops
from reconciler.cli import options
from reconciler.cli.machine import this_machine
from reconciler.cli.options import Consent
from reconciler.cli.proposals import confirm_and_carry_out, preview
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.ops.apply import Apply


@click.command("apply", epilog=options.example("apply", "apply --yes --overwrite github", "apply plan.json"))
@click.argument("planfile", required=False)
@options.overwrite
@options.pins
@options.consent
def command(planfile: str | None, overwrite: tuple[str, ...], locked: bool, offline: bool, consent: Consent) -> int:
    """Make the machine match the manifest.

    It shows the plan and asks first. With a PLANFILE from `plan --out`, it refuses if the plan has changed since.
    """
    if not planfile:
        proposal = preview(Apply(overwrite, locked, offline), repeat_as="apply")
        current_terminal().is_repeatable = proposal.plan.is_idle and not proposal.needs_consent
        return confirm_and_carry_out(proposal, consent)
    from reconciler.ops.plan import read_saved_plan
    from reconciler.render.data import report_data

    saved = read_saved_plan(this_machine(), planfile)
    workspace = current_workspace(argument=saved.manifest)
    proposal = ops.preview(workspace, Apply((*overwrite, *saved.overwrite), locked, offline))
    saved.check(proposal, report_data(proposal.report)["changes"])
    return confirm_and_carry_out(proposal, consent)
