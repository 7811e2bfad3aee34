"""What the requests that edit the manifest share."""

from dataclasses import dataclass

from reconciler.core.changes import Action, differing
from reconciler.core.layers import Kind, Label, LayerId, Patterns
from reconciler.core.problems import Code, Failure, Fix
from reconciler.engine.sync import ManifestEdit, plan_edit, plan_save
from reconciler.ops.reading import LayerChoice, Reading
from reconciler.ops.request import Proposal, Request
from reconciler.ops.workspace import AGENT_NAMES


@dataclass(frozen=True, kw_only=True)
class EditRequest(Request):
    """A request that edits the manifest, and then applies that change alone."""

    layer: LayerChoice = LayerChoice()
    overwrite: tuple[str, ...] = ()
    save_only: bool = False
    """Change only the manifest."""

    def proposal(self, reading: Reading, edit: ManifestEdit) -> Proposal:
        plan = plan_save(reading, edit) if self.save_only else plan_edit(reading, edit, self.overwrite)
        return Proposal(self, reading.workspace, plan)

    def may_replace(self, layer: LayerId, kind: Kind, name: str) -> bool:
        """Whether the user has agreed to replace what the manifest has under this name."""
        return any(Patterns(self.overwrite).match(Label(agent, layer, kind, name)) for agent in ("", *AGENT_NAMES))


def refuse_pending_definitions(proposal: Proposal, but: tuple[str, ...] = ()) -> None:
    """An entry is written whole, so switching one would also apply an edit of it that nobody has reviewed.

    `but` are the fields that the request itself changes.
    """
    for change in proposal.report.changes:
        before, after = change.shown or (None, None)
        if not (change.action is Action.UPDATE and before and after):
            continue
        fields = [field for field in differing(before, after) if not field.startswith(but)]
        if pending := [field for field in fields if field.rpartition(".")[2] not in ("enabled", "disabled", "state")]:
            message = f"server {change.label.name} has a pending change of {', '.join(pending)}, which this would apply"
            remedies = [Fix.APPLY.of(), Fix.SAVE_ONLY.of()]
            raise Failure(Code.PENDING_CHANGE, message, proposal.plan.manifest.path, remedies=remedies)
