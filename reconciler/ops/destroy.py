"""destroy: take back all that a manifest wrote."""

from dataclasses import dataclass

from reconciler.engine.destroy import plan_destroy
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal, Request


@dataclass(frozen=True)
class Destroy(Request):
    """Leave the machine as if the manifest had never been applied. The manifest may be gone."""

    overwrite: tuple[str, ...] = ()

    command = "destroy"

    def propose(self, reading: Reading) -> Proposal:
        is_a_slip = reading.workspace.is_named or reading.workspace.elsewhere
        if is_a_slip and reading.path not in reading.ledger.manifests:
            reading.require_manifest()
        return Proposal(self, reading.workspace, plan_destroy(reading, self.overwrite))
