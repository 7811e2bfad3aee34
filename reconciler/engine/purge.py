"""The plan that drops entries of the journal. It is the only way in which the user's own bytes ever go."""

from collections.abc import Collection

from reconciler.core.changes import Report
from reconciler.core.slots import FOLDER
from reconciler.engine.baseline import Baseline
from reconciler.engine.plan import Ledgers, Plan


def plan_purge(baseline: Baseline, names: Collection[str]) -> Plan:
    ledger = baseline.ledger
    originals = {slot: copy for slot, copy in ledger.originals.items() if copy.backup not in names}
    for slot in ledger.originals.keys() - originals.keys():
        if slot.format == FOLDER and slot in ledger.records:
            # Without its copy, this still tells `destroy` that the skill has files of our writing to keep from git.
            originals[slot] = ledger.originals[slot]._replace(displaced=False)
    removed = {slot: tuple(one for one in copies if one.backup not in names) for slot, copies in ledger.removed.items()}
    after = ledger._replace(originals=originals, removed={slot: copies for slot, copies in removed.items() if copies})
    ledgers = Ledgers(baseline.ledger_bytes, ledger, ledger, after)
    return Plan(baseline.machine, baseline.empty_manifest, Report([]), ledgers, purges=list(names))
