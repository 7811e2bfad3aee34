"""The plan of an edit or an update: only the slots whose claims differ from those of the saved manifest."""

from collections.abc import Callable, Collection

from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Label
from reconciler.core.problems import Failure
from reconciler.core.slots import Role, Slot
from reconciler.desired.claims import make_claims
from reconciler.engine.plan import Plan
from reconciler.engine.planner import Planner
from reconciler.engine.trust import trusting_edit
from reconciler.engine.visiting import Slots, all_slots, finish, visit
from reconciler.manifest.lockfile import Pins
from reconciler.manifest.model import Manifest
from reconciler.sources.available import Available
from reconciler.sources.opening import Uncached


class AsApplied:
    """What an edit takes as it was last applied, rather than as the manifest has it now. By default, nothing."""

    def manifest(self, manifest: Manifest) -> Manifest:
        """The manifest to plan in place of this one."""
        return manifest

    def narrow(self, own: Slots, earlier: Claims | None, planner: Planner) -> None:
        """Rewrite the claims of the slots that the edit is about to visit."""


AS_WRITTEN = AsApplied()


def plan_difference(
    planner: Planner,
    available: Available,
    is_named: Callable[[Label, str | None], bool],
    *,
    covers_named: bool = False,
    unpinned: Collection[str] = (),
    is_skipped: Callable[[Slot], bool] = lambda _slot: False,
    as_applied: AsApplied = AS_WRITTEN,
) -> Plan:
    """Plan the slots whose claims differ from those of the saved manifest and lock."""
    baseline, claims = planner.baseline, planner.claims
    make_claims(planner.agents, available, claims)
    earlier, available_before = saved_claims(planner, as_applied.manifest(baseline.manifest), now=available)
    own: Slots = {}
    for slot, claim in all_slots(planner).items():
        basis = claim or planner.ownership.records[slot]
        is_covered = (covers_named or earlier is None) and is_named(basis.label, basis.source)
        differs = earlier is not None and _differ(earlier.by_slot.get(slot), claim)
        if (differs or is_covered) and not is_skipped(slot):
            own[slot] = claim
    own |= _support_of(own, claims)
    as_applied.narrow(own, earlier, planner)
    if earlier is not None:
        for agent in planner.agents.managed:
            agent.servers.narrow(own, earlier, claims)
    visit(planner, own)
    planner.write_lockfile(_own_pins(baseline.pins, available, available_before, unpinned))
    if baseline.text is not None or planner.manifest is not baseline.manifest:
        planner.ledger = trusting_edit(planner.ledger, baseline.manifest, planner.manifest)
    from reconciler.engine.concerns import with_own_problems

    plan = finish(planner, available)._replace(available_before=available_before)
    return with_own_problems(plan, baseline, is_named, lambda: (earlier, available_before))


def _support_of(slots: Slots, claims: Claims) -> Slots:
    supports = (support for slot, support in claims.supported if slot in slots)
    return {support: claims.by_slot[support] for support in supports if support in claims.by_slot}


def saved_claims(
    planner: Planner, saved: Manifest, uncached: Uncached = Uncached.FETCH, now: Available | None = None
) -> tuple[Claims | None, Available | None]:
    """None if they cannot be made: the operation may be the very repair that the saved manifest needs.

    Give what is available `now` if the planner has made its own claims from that.
    """
    from reconciler.engine.untouched_skills import claims_reusing, untouched_skills

    baseline = planner.baseline
    ledger = planner.ledger._replace(left_behind=baseline.ledger.left_behind)
    try:
        is_opened = uncached is Uncached.FETCH
        before = baseline.available if is_opened else baseline.sources(uncached).open(baseline.manifest)
        agents = baseline.agents_for(saved, ledger)
        untouched = untouched_skills(saved, before, planner, now) if now else None
        claims = claims_reusing(untouched, planner.claims, agents, before) if untouched else None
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
