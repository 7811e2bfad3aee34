"""Which switches, and which undo, may be carried out without showing their plan first."""

from reconciler.core.changes import Action, Change
from reconciler.core.layers import Kind
from reconciler.core.problems import Failure
from reconciler.engine.plan import Plan
from reconciler.engine.sync import plan_sync
from reconciler.engine.trust import is_trusted, is_trusted_text
from reconciler.ops.reading import Reading
from reconciler.ops.request import Outcome, Proposal, carry_out
from reconciler.ops.toggle import Toggle
from reconciler.ops.undo import Undo
from reconciler.sources.opening import Uncached


class PlainSwitches:
    """One user's run of clicks. Right after a plain switch, undoing it is as plain."""

    def __init__(self) -> None:
        self._last: int | None = None
        """The journal number of the last plain switch."""

    def carry_out(self, proposal: Proposal) -> Outcome | None:
        """None if the plan must be shown first."""
        request = proposal.request
        if isinstance(request, Undo):
            is_plain = self._last is not None and request.number == self._last and not proposal.report.conflicts
            return carry_out(proposal) if is_plain else None
        if not is_plain_switch(proposal):
            return None
        outcome = carry_out(proposal)
        self._last = outcome.journal_number
        return outcome


def is_plain_switch(proposal: Proposal) -> bool:
    """It moves no pin, takes away nothing of the user's, and brings in nothing that they have not seen applied."""
    plan, request, changes = proposal.plan, proposal.request, proposal.report.changes
    starts_manifest = plan.manifest_edit and plan.manifest_edit.before is None
    if not isinstance(request, Toggle) or starts_manifest or any(write.precious for write in plan.folders):
        return False
    if any(change.problem or change.facts or change.label.kind is Kind.SOURCE for change in changes):
        return False
    is_only_taking_away = not request.on and not request.tools
    return is_only_taking_away or _brings_only_what_was_seen(proposal, request)


def _brings_only_what_was_seen(proposal: Proposal, request: Toggle) -> bool:
    """The saved manifest counts, since the edit may be about to record it as applied."""
    brought = [change for change in proposal.report.changes if change.action in (Action.CREATE, Action.UPDATE)]
    saved = Reading(proposal.workspace)
    if not brought or is_trusted_text(proposal.plan.ledgers.before, saved.path, saved.text or ""):
        return True
    is_known = bool(request.tools) or all(_was_installed(proposal.plan, change) for change in brought)
    return is_known and not has_unapplied_edits(saved)


def _was_installed(plan: Plan, change: Change) -> bool:
    """An empty plan does not show what is off, so a new server or source may lie in the manifest unseen."""
    label, before = change.label, plan.ledgers.before.records.values()
    if label.kind is Kind.SERVER:
        is_ours = any(rule.server and rule.name == label.name for rule in plan.manifest.rules(Kind.SERVER))
        return not is_ours or any(
            (one.label.layer, one.label.subject) == (label.layer, label.subject) for one in before
        )
    sources = {record.source for record in plan.ledgers.after.records.values() if record.label == label}
    return sources <= {None, *(record.source for record in before)}


def has_unapplied_edits(reading: Reading) -> bool:
    """A manifest whose plan is empty has none, even if its text has changed since the last apply."""
    if is_trusted(reading.ledger, reading.manifest):
        return False
    try:
        return bool(plan_sync(reading, (), Uncached.FAIL, locked=False).report.changes)
    except Failure:
        return True
