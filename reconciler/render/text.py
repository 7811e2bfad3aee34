"""What a proposal does beside its changes, and what came of it, for a terminal."""

from collections.abc import Iterator

from reconciler.core.changes import Report
from reconciler.core.masking import mask_fields, printable
from reconciler.core.wording import command_line
from reconciler.ops.request import Outcome, Proposal
from reconciler.render.changes import SIGNS, summary
from reconciler.render.colours import Paint


def cost_lines(report: Report) -> Iterator[str]:
    if report.cost:
        from reconciler.render.cost_change import cost_line

        yield cost_line(report.cost)


def beside_the_plan(proposal: Proposal, paint: Paint) -> Iterator[str]:
    """What a proposal does that is no change of a slot or a pin: above all, its edit of the manifest."""
    plan, short = proposal.plan, proposal.workspace.machine.short
    if plan.manifest_edit:
        from reconciler.render.diff import diff_lines

        yield from diff_lines([plan.manifest_edit], paint=paint)
    for edit in proposal.own_edits:
        yield printable(f"{SIGNS[edit.action]} {short(edit.path)}")
    for name, path in proposal.saved_variables:
        yield printable(f"+ {name}=*** in {short(path)}")
    for label, fields in proposal.dormant:
        line = command_line(mask_fields(fields, found=False) or {})
        yield printable(f"Applying also lets `run` and `check` start server {label.name} ({label.layer}): {line}")


def outcome_lines(outcome: Outcome, width: int | None = None) -> Iterator[str]:
    plan, short = outcome.proposal.plan, outcome.proposal.workspace.machine.short
    if plan.report.changes:
        yield summary(plan.report.changes, done=True)
    elif edit := plan.manifest_edit:
        yield printable(f"{'Removed' if edit.after is None else 'Saved'} {short(edit.path)}.")
    elif outcome.journal_number:
        yield "Saved."
    for agents, advice in outcome.reload_advice:
        from reconciler.render.tables import wrapped

        yield from wrapped("  ", f"{agents}: {advice}.", width, indent=4)
    yield from backup_lines(outcome)


def backup_lines(outcome: Outcome) -> Iterator[str]:
    short = outcome.proposal.workspace.machine.short
    if outcome.backup:
        yield f"  Backups are in {printable(short(outcome.backup))}."
        yield f"  To get it all back, run `skillmcp undo {outcome.journal_number}`."
