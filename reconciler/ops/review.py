"""What a front end shows of a proposal, before and after it is carried out."""

from reconciler.core.changes import Edit
from reconciler.engine.trust import is_trusted
from reconciler.ops.add_skills import AddSkills
from reconciler.ops.apply import Apply
from reconciler.ops.editing import EditRequest
from reconciler.ops.import_ import Import
from reconciler.ops.new import New
from reconciler.ops.request import Proposal, Request
from reconciler.ops.skill_form import SaveSkill
from reconciler.ops.update import Update, published_edits


def edits_to_show(proposal: Proposal) -> list[Edit]:
    """Other requests only move or restore the user's own files, such as stored secrets, so those stay unread."""
    manifest = [proposal.plan.manifest_edit] if proposal.plan.manifest_edit else []
    if isinstance(proposal.request, Update):
        return list(published_edits(proposal))
    if isinstance(proposal.request, Apply | AddSkills | New | SaveSkill):
        return [*manifest, *(edit for edit in proposal.plan.edits() if edit not in manifest)]
    return manifest


def is_about_text(request: Request) -> bool:
    """Whether the text of the skills that change is what the user has to judge."""
    return isinstance(request, Update | SaveSkill | New)


def is_unrecorded(proposal: Proposal) -> bool:
    """Whether the manifest has never been applied as it now stands, though its plan may be empty."""
    return not is_trusted(proposal.plan.ledgers.before, proposal.plan.manifest)


def is_only_saved(request: Request) -> bool:
    """Whether it puts something into the manifest that takes an apply to reach the agents."""
    if isinstance(request, Import):
        return request.text is not None
    return isinstance(request, EditRequest) and request.save_only
