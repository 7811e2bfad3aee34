"""apply: make the machine match the whole manifest. Its preview is `plan`."""

from dataclasses import dataclass

from reconciler.core.layers import Kind, Label
from reconciler.core.servers import Fields
from reconciler.engine.sync import plan_sync
from reconciler.engine.trust import is_trusted
from reconciler.manifest.model import Manifest
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal, Request
from reconciler.sources.opening import Uncached


@dataclass(frozen=True)
class Apply(Request):
    """Reconcile everything."""

    overwrite: tuple[str, ...] = ()
    locked: bool = False
    """Fail if the lock would change."""
    offline: bool = False

    command = "apply"

    def propose(self, reading: Reading) -> Proposal:
        reading.require_manifest()
        uncached = Uncached.FAIL if self.offline else Uncached.FETCH
        plan = plan_sync(reading, self.overwrite, uncached, locked=self.locked)
        gains_trust = reading.workspace.may_be_a_strangers and not is_trusted(reading.ledger, reading.manifest)
        return Proposal(self, reading.workspace, plan, dormant=_dormant(reading.manifest) if gains_trust else ())


def _dormant(manifest: Manifest) -> list[tuple[Label, Fields]]:
    """Once a manifest is trusted, `run` and `check` may start even these."""
    return [
        (Label("", rule.layer, Kind.SERVER, rule.name), rule.server.fields())
        for rule in manifest.rules(Kind.SERVER)
        if rule.server and (not rule.on or rule.layer.session)
    ]
