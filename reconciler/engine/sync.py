"""Plans that bring the machine in line with a manifest: all of it, or only what one edit or one update changes."""

import os
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from reconciler.agents.registry import ROSTER
from reconciler.core.changes import Action, Change
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Kind, Label, Patterns
from reconciler.core.problems import Code, Failure, Fix
from reconciler.core.skills import Link
from reconciler.core.slots import FLAGS, FOLDER, LeftBehind, Role, Slot
from reconciler.desired.claims import make_claims
from reconciler.disk import look, trail
from reconciler.disk.secret_store import SecretStore
from reconciler.engine.baseline import Baseline
from reconciler.engine.plan import Plan
from reconciler.engine.planner import Planner
from reconciler.engine.reach import is_out_of_reach
from reconciler.engine.step import Step
from reconciler.engine.trust import trusting, trusting_edit
from reconciler.engine.writes import FileWrite, FolderWrite, secret_writes, unwritten_skills
from reconciler.manifest.load import load_manifest
from reconciler.manifest.lockfile import Pins, lockfile_path
from reconciler.manifest.model import Manifest
from reconciler.sources.available import Available
from reconciler.sources.opening import Uncached

if TYPE_CHECKING:
    from reconciler.manifest.draft import Draft

Slots = dict[Slot, Claim | None]
"""The slots to visit, each with its claim. None takes back what we put there."""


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


class AsApplied:
    """What an edit takes as it was last applied, rather than as the manifest has it now. By default, nothing."""

    def manifest(self, manifest: Manifest) -> Manifest:
        """The manifest to plan in place of this one."""
        return manifest

    def narrow(self, own: Slots, earlier: Claims | None, planner: Planner) -> None:
        """Rewrite the claims of the slots that the edit is about to visit."""


_AS_WRITTEN = AsApplied()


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
    _visit(planner, _all_slots(planner))
    _inherit_originals(planner)
    planner.write_lockfile(available.pins)
    if locked and planner.other_changes:
        names = ", ".join(change.label.name for change in planner.other_changes)
        message, path = f"the lock would change for {names}", lockfile_path(baseline.path)
        raise Failure(Code.OUTDATED_LOCK, message, path, remedies=[Fix.ALLOW_LOCK_CHANGE.of()])
    planner.ledger = trusting(planner.ledger, planner.manifest)
    return _finish(planner, available)


def _finish(planner: Planner, available: Available) -> Plan:
    """The plan, with what a reviewer should know of its sources. An idle one loads nothing for that."""
    plan = planner.finish()
    changes, warnings = plan.report.changes, [*available.warnings, *plan.report.warnings]
    if plan.folders and any(offer.is_third_party for offer in available.offers.values()):
        from reconciler.engine.review import changes_with_facts

        changes = changes_with_facts(plan, available.offers)
    return plan._replace(available=available, report=plan.report._replace(changes=changes, warnings=warnings))


def plan_update(baseline: Baseline, sources: Collection[str], overwrite: Sequence[str]) -> Plan:
    """What moving the pins of these sources changes."""
    planner = Planner(baseline, baseline.manifest, Claims(Patterns(overwrite)))
    available = baseline.sources()._replace(unpin=sources).open(planner.manifest)
    return _plan_difference(planner, available, is_named=lambda _label, source: source in sources, unpinned=sources)


def plan_edit(
    baseline: Baseline, edit: ManifestEdit, overwrite: Sequence[str], as_applied: AsApplied = _AS_WRITTEN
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

    return _plan_difference(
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
        plan, baseline, Patterns(edit.names).match, lambda: _saved_claims(planner, baseline.manifest, uncached)
    )


def _accept(planner: Planner, imported: Collection[Slot]) -> None:
    for slot in imported:
        claim = planner.claims.by_slot.get(slot)
        if claim and claim.value is not None and not planner.ownership.other_owner(slot):
            planner.slots.accept(slot, claim)
    for slot, part in planner.claims.supported:
        claim = planner.claims.by_slot.get(part)
        if claim and claim.value is None and slot in imported:  # the rest of an entry that lay in two files
            planner.slots.accept(part, claim)


def plan_secrets(baseline: Baseline, values: Mapping[str, str | None]) -> Plan:
    """A change of the private store alone. None removes a value."""
    planner = Planner(baseline, baseline.manifest, Claims())
    planner.own_files += secret_writes(SecretStore(baseline.machine.state), values)
    return planner.finish()


def _start_edit(
    baseline: Baseline, edit: ManifestEdit, claims: Claims, uncached: Uncached, as_applied: AsApplied = _AS_WRITTEN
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


def _plan_difference(
    planner: Planner,
    available: Available,
    is_named: Callable[[Label, str | None], bool],
    *,
    covers_named: bool = False,
    unpinned: Collection[str] = (),
    is_skipped: Callable[[Slot], bool] = lambda _slot: False,
    as_applied: AsApplied = _AS_WRITTEN,
) -> Plan:
    """Plan the slots whose claims differ from those of the saved manifest and lock."""
    baseline, claims = planner.baseline, planner.claims
    make_claims(planner.agents, available, claims)
    earlier, available_before = _saved_claims(planner, as_applied.manifest(baseline.manifest), now=available)
    own: Slots = {}
    for slot, claim in _all_slots(planner).items():
        basis = claim or planner.ownership.records[slot]
        is_covered = (covers_named or earlier is None) and is_named(basis.label, basis.source)
        differs = earlier is not None and _differ(earlier.by_slot.get(slot), claim)
        if (differs or is_covered) and not is_skipped(slot):
            own[slot] = claim
    own |= {
        support: claims.by_slot[support]
        for slot, support in claims.supported
        if slot in own and support in claims.by_slot
    }
    as_applied.narrow(own, earlier, planner)
    if earlier is not None:
        for agent in planner.agents.managed:
            agent.servers.narrow(own, earlier, claims)
    _visit(planner, own)
    planner.write_lockfile(_own_pins(baseline.pins, available, available_before, unpinned))
    if baseline.text is not None or planner.manifest is not baseline.manifest:
        planner.ledger = trusting_edit(planner.ledger, baseline.manifest, planner.manifest)
    from reconciler.engine.concerns import with_own_problems

    plan = _finish(planner, available)._replace(available_before=available_before)
    return with_own_problems(plan, baseline, is_named, lambda: (earlier, available_before))


def _saved_claims(
    planner: Planner, saved: Manifest, uncached: Uncached = Uncached.FETCH, now: Available | None = None
) -> tuple[Claims | None, Available | None]:
    """None if they cannot be made: the operation may be the very repair that the saved manifest needs.

    Give what is available `now` if the planner has made its own claims from that.
    """
    from reconciler.engine.untouched_skills import claims_sharing, untouched_skills

    baseline = planner.baseline
    ledger = planner.ledger._replace(left_behind=baseline.ledger.left_behind)
    try:
        is_opened = uncached is Uncached.FETCH
        before = baseline.available if is_opened else baseline.sources(uncached).open(baseline.manifest)
        agents = baseline.agents_for(saved, ledger)
        untouched = untouched_skills(saved, before, planner, now) if now else None
        claims = claims_sharing(untouched, planner.claims, agents, before) if untouched else None
        if claims is None:
            claims = Claims()
            make_claims(agents, before, claims)
    except Failure:
        return None, None
    return claims, before


def _differ(was: Claim | None, now: Claim | None) -> bool:
    if was and now:
        return was.value != now.value or was.label != now.label
    return any(claim and (claim.value is not None or claim.role is Role.SWITCH) for claim in (was, now))


def _own_pins(saved: Pins, now: Available, before: Available | None, unpinned: Collection[str]) -> Pins:
    """The saved pins, with only the operation's own change."""
    pins = {}
    for name in {**saved, **now.pins}:
        is_own = name in unpinned or before is None or before.pins.get(name) != now.pins.get(name)
        if pin := (now.pins if is_own else saved).get(name):
            pins[name] = pin
    return pins


def _release(planner: Planner, kind: Kind, named: Patterns) -> set[Slot]:
    """The slots to forget. What `destroy` would have put back for these names is forgotten too."""
    for slot, copy in list(planner.originals.originals.items()):
        is_named = copy.owner == planner.manifest.path and copy.label.kind is kind and named.match(copy.label)
        if is_named and slot not in planner.ownership.records:
            planner.originals.forget(slot)
            planner.slots.steps.append(Step(slot, Change(Action.FORGET, copy.label, slot.path, "will not be put back")))
    owned = planner.ownership.owned.items()
    return {slot for slot, record in owned if record.label.kind is kind and named.match(record.label, record.source)}


def _all_slots(planner: Planner) -> Slots:
    return {**dict.fromkeys(planner.ownership.owned), **planner.claims.by_slot}


def _visit(planner: Planner, slots: Slots) -> None:
    made, records = set(planner.ledger.folders), planner.ownership.records
    unwanted = [slot for slot, claim in slots.items() if not claim and slot not in planner.claims.released]
    staying = {slot for slot in unwanted if not _can_be_taken_back(planner, slot, made)}
    # A copy that stays may hold a secret, so the lines that hide it from git stay too.
    still_hidden = {records[slot].label for slot in staying if slot.format == FOLDER}
    staying |= {slot for slot in unwanted if records[slot].role is Role.SUPPORT and records[slot].label in still_hidden}
    for slot, claim in slots.items():
        if slot in planner.claims.released:
            planner.slots.release(slot)
        elif slot not in staying:
            planner.slots.visit(slot, claim)


def _can_be_taken_back(planner: Planner, slot: Slot, made: Container[str]) -> bool:
    """A switch inside an entry that is now ours stays, until that entry is first written. See `buried_switches`."""
    record = planner.ownership.records[slot]
    if is_out_of_reach(planner.agents, slot, record, made) and not _will_be_linked_to(planner, slot):
        return False
    return record.role is not Role.SWITCH or planner.baseline.snapshot.host_of(slot) not in planner.claims.by_slot


def _will_be_linked_to(planner: Planner, slot: Slot) -> bool:
    """Whether a flag lies in a skill that this plan brings back within the agent's reach."""
    link = Link(os.path.dirname(slot.path))
    return slot.format == FLAGS and any(claim.value == link for claim in planner.claims.by_slot.values())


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
