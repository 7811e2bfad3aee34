"""Checks what an undo would leave: a manifest that plans, and nothing on the machine that has lost its rule."""

from reconciler.agents.registry import Agents, open_document
from reconciler.core.claims import Claims
from reconciler.core.problems import Failure, raise_all
from reconciler.core.slots import FOLDER, Slot
from reconciler.desired.claims import make_claims
from reconciler.disk import look
from reconciler.engine.baseline import Baseline
from reconciler.engine.plan import Plan
from reconciler.engine.writes import unwritten_skills
from reconciler.formats.text import decode
from reconciler.manifest.lockfile import load_pins, lockfile_path
from reconciler.observed.inputs import Inputs
from reconciler.observed.snapshot import Snapshot
from reconciler.sources.opening import Uncached


def check_undo(baseline: Baseline, plan: Plan, *, is_latest: bool) -> list[Slot]:
    """Raises `Failure` if the manifest would not plan. Returns the slots that later applies filled, and it would strand.

    Unless it saves the manifest, the latest apply can always be undone, and so can any while that does not plan.
    """
    if plan.writes_nothing:
        return []
    claimed_now = None if is_latest else _claims_now(baseline)
    if not plan.manifest_edit and not claimed_now:
        return []
    claimed_after = _claims_after(baseline, plan)
    raise_all(claimed_after.errors)
    if not (claimed_now and plan.manifest_edit):
        return []
    dropped = claimed_now.by_slot.keys() - claimed_after.by_slot.keys() - {step.slot for step in plan.steps}
    records = plan.ledgers.after.records
    return sorted(slot for slot in dropped if slot in records and records[slot].owner == baseline.path)


def _claims_after(baseline: Baseline, plan: Plan) -> Claims:
    edits = (write.edit for write in plan.files)
    texts = {edit.path: None if edit.after is None else decode(edit.after) for edit in edits}
    # The skill roots are still read as they are, so what is ours there on either side of the undo counts as ours.
    placed = {slot: record for slot, record in baseline.ledger.records.items() if slot.format == FOLDER}
    records = {**placed, **plan.ledgers.after.records}
    snapshot = Snapshot(baseline.machine, baseline.disk, open_document, known=records, unwritten=texts)
    inputs = Inputs(plan.manifest, snapshot, records, plan.ledgers.after.left_behind)

    lockfile = look.realpath(lockfile_path(baseline.path))
    sources = baseline.sources(Uncached.SKIP)._replace(
        pins=load_pins(texts[lockfile], lockfile) if lockfile in texts else baseline.pins,
        placed={slot.path for slot in plan.ledgers.after.records if slot.format == FOLDER},
        unwritten=unwritten_skills(plan.folders),  # an agent's root can be a source too
    )
    claims = Claims()
    make_claims(Agents(inputs), sources.open(plan.manifest), claims)
    return claims


def _claims_now(baseline: Baseline) -> Claims | None:
    """None if the manifest does not plan."""
    claims = Claims()
    try:
        make_claims(baseline.agents, baseline.sources(Uncached.SKIP).open(baseline.manifest), claims)
    except Failure:
        return None
    return None if claims.errors else claims
