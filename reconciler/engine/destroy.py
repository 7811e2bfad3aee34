"""The plan that takes back all that a manifest wrote, and puts back what it displaced."""

from collections.abc import Container, Sequence
from contextlib import suppress

from reconciler.core import credentials
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Label, Patterns
from reconciler.core.paths import parent_of
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.slots import FOLDER, FolderState, Record, Role, Slot
from reconciler.desired.claims import claim_for_released
from reconciler.disk import look
from reconciler.disk.skill_files import content_of, files_of, private_names
from reconciler.engine.baseline import Baseline
from reconciler.engine.buried_switches import skill_without_switches, text_without_switches
from reconciler.engine.ledger import Ledger, SavedCopy
from reconciler.engine.moves import follow_moves
from reconciler.engine.plan import Plan
from reconciler.engine.planner import Planner
from reconciler.engine.reach import absent_folder
from reconciler.engine.step import Step
from reconciler.engine.stores.folder import state_of


def plan_destroy(baseline: Baseline, overwrite: Sequence[str]) -> Plan:
    """The manifest may be gone or broken. It only tells where a project has moved to."""
    claims = Claims(Patterns(overwrite))
    planner = Planner(baseline, baseline.empty_manifest, claims, ways_out=[Fix.FORGET], ledger=_after_moves(baseline))
    owned = planner.ownership.owned
    made = set(planner.ledger.folders)
    absent = {slot for slot in owned if absent_folder(slot.path, made)}
    theirs = {slot for slot, record in owned.items() if record.adopted and record.role is Role.ENTRY} - absent
    restored = _restore_originals(planner, absent)
    claims.released = theirs - restored
    claim_for_released(planner.agents, claims)
    still_hidden = {owned[slot].label for slot in claims.released if _has_gained_secrets(planner, slot)}
    for slot, record in owned.items():
        if slot in absent:
            claims.notes.append(_absence_note(slot, record.label))
        elif slot in restored:
            del planner.slots.records[slot]
        elif slot in theirs or (record.role is Role.SUPPORT and record.label in still_hidden):
            planner.slots.release(slot)
        else:
            planner.slots.visit(slot, claims.by_slot.get(slot))
    _forget_the_rest(planner, absent)
    _note_vanished_manifests(planner)
    return planner.finish()


def _after_moves(baseline: Baseline) -> Ledger:
    if any(record.label.layer.project for record in baseline.ledger.records.values()):
        with suppress(Failure):
            return follow_moves(baseline.ledger, baseline.inputs)
    return baseline.ledger


def _has_gained_secrets(planner: Planner, slot: Slot) -> bool:
    """Whether an adopted skill that stays may hold a confidential file of our writing, which git must not see."""
    is_updated_skill = slot.format == FOLDER and planner.originals.has(slot)
    skill = planner.baseline.disk.skill(slot.path) if is_updated_skill else None
    files = files_of(skill) if skill else {}
    return bool(private_names(files)) or any(credentials.in_file(name, content_of(files[name])) for name in files)


def _restore_originals(planner: Planner, absent: set[Slot]) -> set[Slot]:
    """Put back what we deleted, overwrote or switched off, wherever nobody has changed the slot since."""
    restored = set()
    for slot, original in planner.originals.originals.items():
        record = planner.ownership.records.get(slot)
        is_ours = (record or original).owner == planner.manifest.path
        if not (is_ours and original.displaced) or slot in absent:
            continue
        copy = planner.originals.copy_of_original(slot)
        project = planner.agents.inputs.projects.of_layer(original.label.layer)
        if not copy:
            message = f"{original.label} cannot be put back as it was: the journal no longer has it"
            planner.claims.warnings.append(Problem(Code.NOT_FOUND, message, slot.path))
        elif project and not look.isdir(project.path):
            absent.add(slot)
            planner.claims.notes.append(_absence_note(slot, original.label))
        elif (step := _restoring_step(planner, slot, original, record, copy)) and step.writes:
            planner.slots.steps.append(step)
            restored.add(slot)
    return restored


def _note_vanished_manifests(planner: Planner) -> None:
    """A manifest that has moved may have left originals under its old path."""
    owners = {copy.owner for copy in planner.originals.originals.values() if copy.displaced}
    for owner in sorted(owners - {planner.manifest.path}):
        if not look.exists(owner):
            message = "this manifest is gone, and what it took away has not been put back"
            planner.claims.notes.append(
                Problem(Code.OTHER_MANIFEST, message, owner, remedies=(Fix.DESTROY_OTHER.of(owner),))
            )


def _restoring_step(planner: Planner, slot: Slot, original: SavedCopy, record: Record | None, copy: str) -> Step | None:
    label = original.label
    if slot.format == FOLDER:
        content = skill_without_switches(planner.originals.original_skill(slot, copy), original)
        # An earlier attempt may have put back some of its files.
        expected = Record(
            planner.manifest.path, label, record.state if record else FolderState(), replacing=state_of(content)
        )
        return planner.slots.restore(slot, Claim(label, content, detail=_PUT_BACK), expected, copy)
    document = planner.originals.saved_document(slot, copy)
    if original.switches:
        document = planner.baseline.snapshot.open_document(slot.format, copy, text_without_switches(document, original))
    value = document.own_part(slot.selector, document.find(slot.selector), record.own_keys if record else ())
    return planner.slots.restore(slot, Claim(label, value, detail=_PUT_BACK), record, copy)


_PUT_BACK = "put back as it was before skillmcp"


def _absence_note(slot: Slot, label: Label) -> Problem:
    message = f"{label} is left for later: its folder is not there now"
    return Problem(
        Code.NOT_ON_THIS_MACHINE, message, parent_of(slot.path), remedies=(Fix.DESTROY.of(), Fix.FORGET.of(label.name))
    )


def _forget_the_rest(planner: Planner, absent: Container[Slot]) -> None:
    path, originals = planner.manifest.path, planner.originals
    last_removed = {slot: copies[-1] for slot, copies in originals.removed.items()}
    for slot, copy in {**last_removed, **originals.originals}.items():
        is_ours = copy.owner == path or planner.ownership.mine(slot)
        if is_ours and slot not in absent and slot not in planner.slots.records:
            originals.forget(slot)
    applied = {manifest: content for manifest, content in planner.ledger.applied.items() if manifest != path}
    planner.ledger = planner.ledger._replace(applied=applied)
