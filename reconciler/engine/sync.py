"""Plans that bring the machine in line with a manifest: all of it, or only what one edit or one update changes."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from reconciler.agents.registry import ROSTER
from reconciler.core.changes import Action, Change
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Kind, Label, Patterns
from reconciler.core.problems import Code, Failure, Fix
from reconciler.core.skills import Link
from reconciler.core.slots import LeftBehind, Slot
from reconciler.desired.claims import make_claims
from reconciler.disk import look, trail
from reconciler.disk.reading import is_real_folder
from reconciler.disk.secret_store import SecretStore
from reconciler.disk.skill_files import NOT_PART_OF_A_SKILL, walk
from reconciler.engine.baseline import Baseline
from reconciler.engine.difference import AS_WRITTEN, AsApplied, plan_difference, saved_claims
from reconciler.engine.plan import Plan
from reconciler.engine.planner import Planner
from reconciler.engine.step import Step
from reconciler.engine.trust import trusting
from reconciler.engine.visiting import all_slots, finish, visit
from reconciler.engine.writes import FileWrite, FolderWrite, secret_writes, unwritten_skills
from reconciler.manifest.load import load_manifest
from reconciler.manifest.lockfile import Pins, lockfile_path
from reconciler.sources.available import Available
from reconciler.sources.opening import Uncached

if TYPE_CHECKING:
    from reconciler.manifest.draft import Draft


class ManifestEdit(NamedTuple):
    """A new text for the manifest, and what else the same operation does."""

    draft: "Draft"
    names: Sequence[str] = ()
    """What the operation is about, as globs."""
    release: Kind | None = None
    """Leave the `names` of this kind as they stand, instead of taking them back."""
    discard: Mapping[Slot, Label] = {}
    """Things that are not ours, to adopt and delete."""
    files: Sequence[FileWrite] = ()
    folders: Sequence[FolderWrite] = ()
    """Like `files`, these are the user's own, such as a new skill beside the manifest."""
    left_behind: Mapping[str, LeftBehind] = {}
    imported: Collection[Slot] = ()
    """The slots whose present content the operation has taken into the manifest, and which are ours from now on."""
    secrets: Mapping[str, str] = {}
    """Values for the private store."""
    pins: Pins = {}
    """For new sources, the commits to start from. `plan_save` puts them into the lock."""
    unreadable: Collection[str] = ()
    """The agents whose files cannot be parsed. `plan_save` checks the result without them."""
    keeps_text: bool = False
    """The operation edits no rule, so it does not start a manifest where there is none."""


def plan_sync(baseline: Baseline, overwrite: Sequence[str], uncached: Uncached, *, locked: bool) -> Plan:
    """The whole manifest."""
    if baseline.ledger_bytes is None:
        trail.abandon()  # a first plan has something to do, so it will not be replayed
    plan = _plan_all(baseline, overwrite, uncached, locked, left_behind={})
    # No copy should link to a file that `import` left behind, and that this very plan takes away.
    known = baseline.ledger.left_behind
    staying = {
        skill: {name: path for name, path in paths.items() if not any(write.removes(path) for write in plan.folders)}
        for skill, paths in known.items()
    }
    return plan if staying == known else _plan_all(baseline, overwrite, uncached, locked, left_behind=staying)


def _plan_all(
    baseline: Baseline,
    overwrite: Sequence[str],
    uncached: Uncached,
    locked: bool,
    left_behind: Mapping[str, LeftBehind],
) -> Plan:
    planner = Planner(baseline, baseline.manifest, Claims(Patterns(overwrite)), left_behind=left_behind)
    available = baseline.sources(uncached).open(planner.manifest)
    make_claims(planner.agents, available, planner.claims)
    visit(planner, all_slots(planner))
    _inherit_originals(planner)
    planner.write_lockfile(available.pins)
    if locked and planner.other_changes:
        names = ", ".join(change.label.name for change in planner.other_changes)
        message, path = f"the lock would change for {names}", lockfile_path(baseline.path)
        raise Failure(Code.OUTDATED_LOCK, message, path, remedies=[Fix.ALLOW_LOCK_CHANGE.of()])
    planner.ledger = trusting(planner.ledger, planner.manifest)
    return finish(planner, available)


def plan_update(baseline: Baseline, sources: Collection[str], overwrite: Sequence[str]) -> Plan:
    """What moving the pins of these sources changes."""
    planner = Planner(baseline, baseline.manifest, Claims(Patterns(overwrite)))
    available = baseline.sources()._replace(unpin=sources).open(planner.manifest)
    return plan_difference(planner, available, is_named=lambda _label, source: source in sources, unpinned=sources)


def plan_edit(
    baseline: Baseline, edit: ManifestEdit, overwrite: Sequence[str], as_applied: AsApplied = AS_WRITTEN
) -> Plan:
    """An edit of the manifest, and what it changes on the machine. Whatever else is pending stays pending."""
    named = Patterns(edit.names)
    agreed = Patterns([*overwrite, *(label.name for label in edit.discard.values())])
    planner, available = _start_edit(baseline, edit, Claims(agreed), Uncached.FETCH, as_applied)
    if edit.release:
        planner.claims.released = _release(planner, edit.release, named)
        planner.claims.forgotten = named if edit.release is Kind.SERVER else Patterns()
    for slot, label in edit.discard.items():  # first, so that theirs is the change that is shown
        planner.slots.visit(slot, Claim(label, None))
    # An edit that changes nothing is a request to apply what it names.
    covers_named = bool(edit.release) or (planner.manifest.digest == baseline.manifest.digest)
    # A file cannot be both the user's edit and ours in one apply, so a flag in it stays pending.
    edited = {write.edit.path for write in edit.files}

    def is_skipped(slot: Slot) -> bool:
        return slot in edit.discard or slot.path in edited

    return plan_difference(
        planner, available, named.match, covers_named=covers_named, is_skipped=is_skipped, as_applied=as_applied
    )


def plan_save(baseline: Baseline, edit: ManifestEdit, uncached: Uncached = Uncached.FETCH) -> Plan:
    """An edit of the manifest alone. It is still checked against the machine, so that the result plans."""
    planner, available = _start_edit(baseline, edit, Claims(), uncached)
    if planner.own_files or planner.own_folders or edit.imported:
        readable_agents = tuple(name for name in planner.manifest.agents if name not in edit.unreadable)
        readable = planner.manifest._replace(agents=readable_agents)
        agents = baseline.agents_for(readable, planner.ledger) if edit.unreadable else planner.agents
        make_claims(agents, available, planner.claims)
    _accept(planner, edit.imported)
    from reconciler.engine.concerns import with_own_problems

    planner.write_lockfile({**baseline.pins, **{name: available.pins[name] for name in edit.pins}})
    plan = planner.finish()._replace(available=available)
    return with_own_problems(
        plan, baseline, Patterns(edit.names).match, lambda: saved_claims(planner, baseline.manifest, uncached)
    )


def _accept(planner: Planner, imported: Collection[Slot]) -> None:
    for slot in imported:
        claim = planner.claims.by_slot.get(slot)
        if claim and claim.value is not None and not planner.ownership.other_owner(slot):
            planner.slots.accept(slot, claim, _linked_files(planner, slot, claim))
    for slot, part in planner.claims.supported:
        claim = planner.claims.by_slot.get(part)
        if claim and claim.value is None and slot in imported:  # the rest of an entry that lay in two files
            planner.slots.accept(part, claim)


def _linked_files(planner: Planner, slot: Slot, claim: Claim) -> set[str]:
    """For a folder that a link is to replace, the names of the files that the link will lead to."""
    if not (isinstance(claim.value, Link) and is_real_folder(slot.path)):
        return set()
    target = claim.value.target
    written = {name for write in planner.own_folders if write.path == target for name in write.files}
    return written.union(file.name for file in walk(target, NOT_PART_OF_A_SKILL))


def plan_secrets(baseline: Baseline, values: Mapping[str, str | None]) -> Plan:
    """A change of the private store alone. None removes a value."""
    planner = Planner(baseline, baseline.manifest, Claims())
    planner.own_files += secret_writes(SecretStore(baseline.machine.state), values)
    return planner.finish()


def _start_edit(
    baseline: Baseline, edit: ManifestEdit, claims: Claims, uncached: Uncached, as_applied: AsApplied = AS_WRITTEN
) -> tuple[Planner, Available]:
    text: str | None = edit.draft.text
    if (edit.release or edit.keeps_text) and baseline.text is None:
        manifest, text = baseline.manifest, None
    elif text == baseline.text:
        manifest = baseline.manifest
    else:
        manifest = load_manifest(edit.draft.text, baseline.path, ROSTER, parsed=edit.draft.document)
    planner = Planner(baseline, as_applied.manifest(manifest), claims, left_behind=edit.left_behind)
    claims.arriving_secrets = edit.secrets.keys()
    planner.own_files += [*edit.files, *secret_writes(SecretStore(baseline.machine.state), edit.secrets)]
    planner.own_folders += edit.folders
    planner.write_own(baseline.path, baseline.text, text)
    sources = baseline.sources(uncached)._replace(pins={**baseline.pins, **edit.pins})
    return planner, sources._replace(unwritten=unwritten_skills(edit.folders)).open(manifest)


def _release(planner: Planner, kind: Kind, named: Patterns) -> set[Slot]:
    """The slots to forget. What `destroy` would have put back for these names is forgotten too."""
    for slot, copy in list(planner.originals.originals.items()):
        is_named = copy.owner == planner.manifest.path and copy.label.kind is kind and named.match(copy.label)
        if is_named and slot not in planner.ownership.records:
            planner.originals.forget(slot)
            planner.slots.steps.append(Step(slot, Change(Action.FORGET, copy.label, slot.path, "will not be put back")))
    owned = planner.ownership.owned.items()
    return {slot for slot, record in owned if record.label.kind is kind and named.match(record.label, record.source)}


def _inherit_originals(planner: Planner) -> None:
    """A manifest that has moved takes over the originals that it left under its old path.

    It is known by the entries that it takes over from there, or else by the names that it still has.
    """
    manifest, originals = planner.manifest, planner.originals.originals
    earlier = planner.ownership.records
    old_paths = {earlier[slot].owner for slot in planner.claims.by_slot if slot in earlier} if originals else set()
    for slot, copy in originals.items():
        if copy.owner != manifest.path and not look.exists(copy.owner):
            is_named = any(rule.name == copy.label.name for rule in manifest.rules(copy.label.kind))
            if is_named or (copy.owner in old_paths and slot not in earlier):
                originals[slot] = copy._replace(owner=manifest.path)
