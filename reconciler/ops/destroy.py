"""destroy: take back all that a manifest wrote."""

from dataclasses import dataclass

from reconciler.core.layers import Kind
from reconciler.engine.destroy import plan_destroy
from reconciler.ops.conversation_cleanup import discarding_conversations
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal, Request, staying_sign_ins


@dataclass(frozen=True)
class Destroy(Request):
    """Leave the machine as if the manifest had never been applied. The manifest may be gone."""

    overwrite: tuple[str, ...] = ()

    command = "destroy"

    def propose(self, reading: Reading) -> Proposal:
        is_a_slip = reading.workspace.is_named or reading.workspace.elsewhere
        if is_a_slip and reading.path not in reading.ledger.manifests:
            reading.require_manifest()
        plan = plan_destroy(reading, self.overwrite)
        servers = {change.label.name for change in plan.report.changes if change.label.kind is Kind.SERVER}
        servers.update(rule.name for rule in plan.manifest.rules(Kind.SERVER) if rule.server)
        proposal = Proposal(self, reading.workspace, plan).saying(notes=staying_sign_ins(reading, servers))
        return discarding_conversations(reading, proposal)
