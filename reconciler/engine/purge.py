"""The plan that drops entries of the journal. It is the only way in which the user's own bytes ever go."""

from collections.abc import Collection, Mapping

from reconciler.core.changes import Report
from reconciler.core.slots import Slot
from reconciler.engine.baseline import Baseline
from reconciler.engine.ledger import SavedCopy
from reconciler.engine.plan import Ledgers, Plan


def plan_purge(baseline: Baseline, names: Collection[str]) -> Plan:
    ledger = baseline.ledger

    def kept(copies: Mapping[Slot, SavedCopy]) -> dict[Slot, SavedCopy]:
        return {slot: copy for slot, copy in copies.items() if copy.backup not in names}

    after = ledger._replace(originals=kept(ledger.originals), removed=kept(ledger.removed))
    ledgers = Ledgers(baseline.ledger_bytes, ledger, ledger, after)
    return Plan(baseline.machine, baseline.empty_manifest, Report([]), ledgers, purges=list(names))
