"""Which switches may be carried out without showing their plan first."""

from reconciler.core.changes import Action
from reconciler.core.layers import Kind
from reconciler.engine.trust import is_trusted
from reconciler.ops.request import Proposal
from reconciler.ops.toggle import Toggle


def is_plain_switch(proposal: Proposal) -> bool:
    """It moves no pin, takes away nothing of the user's, and brings in nothing that they have not seen applied."""
    plan, request, changes = proposal.plan, proposal.request, proposal.report.changes
    starts_manifest = plan.manifest_edit and plan.manifest_edit.before is None
    if not isinstance(request, Toggle) or starts_manifest or any(write.precious for write in plan.folders):
        return False
    if any(change.problem or change.facts or change.label.kind is Kind.SOURCE for change in changes):
        return False
    is_only_taking_away = not request.on and not request.tools
    brings = any(change.action in (Action.CREATE, Action.UPDATE) for change in changes) and not is_only_taking_away
    return not brings or is_trusted(plan.ledgers.after, plan.manifest)
