"""From a slot's claim, record and present value to the step that it needs."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from reconciler.agents.registry import Agents
from reconciler.core.changes import WRITING, Action, Change, action_between, compared
from reconciler.core.claims import Claim, Claims, InGit
from reconciler.core.layers import Kind, Label
from reconciler.core.problems import Code, Fix, Problem, located
from reconciler.core.skills import Link
from reconciler.core.slots import FLAGS, FOLDER, FolderState, Record, Role, Slot, State
from reconciler.engine.decide import CONFLICTS, Decision, decide, decide_switch
from reconciler.engine.guards import Guards
from reconciler.engine.originals import Originals
from reconciler.engine.step import Step
from reconciler.engine.stores.document import FALSE, TRUE, explained, observe_value, value_state
from reconciler.engine.stores.folder import Probe, as_content, observe_folder, probe_for
from reconciler.engine.stores.observation import Observation
from reconciler.formats.tree import same


class _Case(NamedTuple):
    """One slot, and all that is known of it."""

    slot: Slot
    label: Label
    role: Role
    claim: Claim | None
    record: Record | None
    seen: Observation
    probe: Probe
    decision: Decision
    other_owner: str | None

    @property
    def source(self) -> str | None:
        basis = self.claim or self.record
        return basis.source if basis else None

    @property
    def is_blocked(self) -> bool:
        """Whether it takes the user's consent to go on."""
        return self.decision in CONFLICTS or (self.other_owner is not None and self.seen.found is not None)

    @property
    def needs_step(self) -> bool:
        return self.decision is not Decision.NONE or self.is_blocked


class StepPlanner:
    """Decides slots one by one. It collects their steps, and the records that will then be true."""

    def __init__(self, agents: Agents, originals: Originals, claims: Claims, ways_out: Sequence[Fix]) -> None:
        """`ways_out` are the remedies for a conflict, beside overwriting."""
        self._inputs, self._ownership, self._snapshot = agents.inputs, agents.inputs.ownership, agents.inputs.snapshot
        self._originals, self._claims, self._ways_out = originals, claims, ways_out
        self._guards = Guards(agents, claims)
        self.steps: list[Step] = []
        self.records = dict(self._ownership.records)
        self.guarded_recipes: set[str] = set()

    def visit(self, slot: Slot, claim: Claim | None) -> None:
        """Bring a slot in line with its claim. With no claim, take back what we put there."""
        record = self._ownership.records.get(slot)
        if claim and record and self._is_settled(slot, claim, record):
            return
        if claim and claim.guarded_recipe:
            self.guarded_recipes.add(claim.guarded_recipe)
        case = self._case(slot, claim, record)
        if case.other_owner and case.role is Role.SUPPORT:
            return
        if claim and case.seen.wanted is not None and not self._undoes_anothers_flag(case):
            self.records[slot] = self._record(case, claim, case.seen.wanted)
        else:
            self.records.pop(slot, None)
        if case.needs_step:
            self._add_step(case)

    def _add_step(self, case: _Case) -> None:
        step = self._step(case)
        if step and step.writes and case.role is Role.ENTRY:
            self._guards.keep_working_literals(case.slot, step.change)
            step = self._originals.preserve(step, case.record, case.claim, is_ours=case.decision not in CONFLICTS)
        if step:
            self.steps.append(step)

    def _is_settled(self, slot: Slot, claim: Claim, record: Record) -> bool:
        """A quick way to see that a link, or its line in git's exclude file, needs nothing. Most slots are such."""
        is_same_claim = record.label == claim.label and record.source == claim.source and record.role is claim.role
        if not is_same_claim or record.owner != self._ownership.manifest or record.replacing is not None:
            return False
        if isinstance(claim.value, Link):
            return record.state == claim.value.digest and self._inputs.disk.link(slot.path) == claim.value.target
        return claim.value is True and record.state == TRUE and self._snapshot.find(slot) is True

    def _undoes_anothers_flag(self, case: _Case) -> bool:
        """A flag that goes back to its author's value is nobody's."""
        if not (case.slot.format == FLAGS and case.other_owner and case.record):
            return False
        document = self._snapshot.document(case.slot)
        return value_state(document, case.slot, document.recall(case.record.previous)) == case.seen.wanted

    def release(self, slot: Slot) -> None:
        """Stop managing a slot, and leave it as it stands."""
        record = self._ownership.records[slot]
        self.records.pop(slot, None)
        self._originals.forget(slot)
        self.steps.append(Step(slot, Change(Action.FORGET, record.label, slot.path, "left as it stands"), record.role))

    def accept(self, slot: Slot, claim: Claim, linked_files: Collection[str] = ()) -> None:
        """Record what a slot holds as ours, since the manifest has taken it in. Nothing is written.

        Where a folder is to give way to a link, only the `linked_files` that the link will lead to become ours.
        """
        case = self._case(slot, claim, self._ownership.records.get(slot))
        if linked_files and isinstance(case.seen.found, FolderState):
            probe = case.probe._replace(names={*case.probe.names, *linked_files}, strays=False)
            case = case._replace(seen=case.seen._replace(found=probe.state(self._inputs.disk, slot.path)))
        if case.seen.found is None:
            return
        is_respelled = case.record.is_respelled if case.record else case.seen.found != case.seen.wanted
        record = self._record(case, claim, case.seen.found)
        self.records[slot] = record._replace(own_keys=case.seen.own_keys, is_respelled=is_respelled)
        if not case.record:
            self.steps.append(Step(slot, Change(Action.ADOPT, claim.label, slot.path), claim.role))

    def restore(
        self, slot: Slot, claim: Claim, expected: Record | None, copy: str | None, *, exact: bool = False
    ) -> Step | None:
        """The step that puts an earlier value back, if the slot is still as `expected`. It changes no record.

        `copy` is where the journal keeps that value. With `exact`, only the files that either names count.
        """
        case = self._case(slot, claim, expected, exact=exact)
        if expected and expected.owner == case.other_owner:
            case = case._replace(other_owner=None)
        decision = decide(case.seen.wanted, case.seen.recorded, case.seen.found)
        if case.seen.found == case.seen.wanted:
            if not self._is_look_alike(case, claim, None if exact else copy):
                return None
            decision = Decision.UPDATE
        step = self._step(case._replace(decision=decision))
        if not (step and step.writes):
            return step
        return self._originals.restored(step, self._ownership.records.get(slot), copy)

    def _is_look_alike(self, case: _Case, claim: Claim, copy: str | None) -> bool:
        """Whether we left an entry that means the same as the earlier one, and may differ in a row's id or its layout."""
        slot, seen = case.slot, case.seen
        if slot.format == FOLDER or case.role is not Role.ENTRY or seen.found is None or seen.found != seen.recorded:
            return False
        document = self._snapshot.document(slot)
        if copy and self._originals.saved_document(slot, copy).raw != document.raw:
            return True
        present = document.find(slot.selector)
        return not same(present, document.with_agents_keys(slot.selector, claim.value, present, seen.own_keys))

    def _case(self, slot: Slot, claim: Claim | None, record: Record | None, *, exact: bool = False) -> _Case:
        basis = claim or record
        assert basis
        value, probe = claim.value if claim else None, _NO_PROBE
        if slot.format != FOLDER:
            seen = observe_value(self._snapshot.document(slot), slot, value, record)
        else:
            content = as_content(value)
            probe = probe_for(content, record, exact=exact, later=self._ownership.records.get(slot))
            seen = observe_folder(self._inputs.disk, slot.path, content, record, probe)
        if basis.role is Role.ENTRY:
            decision = decide(seen.wanted, seen.recorded, seen.found)
        else:
            decision = decide_switch(seen.wanted, seen.recorded, seen.found, named=claim is not None)
        return _Case(
            slot, basis.label, basis.role, claim, record, seen, probe, decision, self._ownership.other_owner(slot)
        )

    def _record(self, case: _Case, claim: Claim, state: State) -> Record:
        slot, record, previous, own_keys = case.slot, case.record, None, case.seen.own_keys
        if claim.role is not Role.ENTRY:
            previous = record.previous if record else self._remember(slot)
        if own_keys:
            own_keys = self._snapshot.document(slot).free_keys(slot.selector, claim.value)
        was_there = record.adopted if record else case.seen.found is not None and not self._is_leftover(slot, claim)
        adopted = claim.role is Role.ENTRY and (was_there or self._originals.has(slot))
        owner = self._ownership.manifest
        return Record(owner, claim.label, state, claim.role, claim.source, adopted, previous, own_keys=own_keys)

    def _is_leftover(self, slot: Slot, claim: Claim) -> bool:
        """Whether what a slot holds without a record was left by us. What a project shares may be a teammate's."""
        if not claim.only_ours or claim.in_git is InGit.SHAREABLE:
            return False
        return not (claim.label.kind is Kind.SKILL and self._inputs.disk.tracked(slot.path))

    def _remember(self, slot: Slot) -> object:
        with located(slot.path):
            return self._snapshot.document(slot).remember(slot.selector)

    def _step(self, case: _Case) -> Step | None:
        slot, seen = case.slot, case.seen
        value, detail = (case.claim.value, case.claim.detail) if case.claim else (None, "")
        written = seen.wanted
        if case.record and not case.claim and case.role is not Role.ENTRY:
            document = self._snapshot.document(slot)
            value, detail = document.recall(case.record.previous), "put back as it was"
            written = value_state(document, slot, value)
            if written == seen.found:
                return None  # it was like this before we named it
        is_conflict = case.is_blocked and not self._is_agreed(case)
        change = self._conflict(case, detail) if is_conflict else self._change(case, detail)
        if change.action in WRITING and self._guards.is_tracked(slot, case.label):
            self._leave_tracked(case, change)
            return None
        if slot.format != FOLDER and case.role is not Role.SUPPORT:
            change = explained(change, self._snapshot.document(slot), slot, value, seen.own_keys)
        if is_conflict and case.record and not case.other_owner:
            self._guards.warn_of_leak(slot, change)
        return Step(
            slot, change, case.role, value, seen, case.probe, written, foreign=case.decision is Decision.FOREIGN
        )

    def _is_agreed(self, case: _Case) -> bool:
        return case.slot in self._claims.agreed or self._claims.overwrite.match(case.label, case.source)

    def _change(self, case: _Case, detail: str) -> Change:
        wanted, found = case.seen.wanted, case.seen.found
        action, is_foreign = _action(case), case.decision is Decision.FOREIGN
        if is_foreign:
            detail = "adopted, then deleted with a backup" if wanted is None else "overwritten with a backup"
        if action is Action.DELETE and (sibling := self._sibling_switch(case)):
            action, detail = Action.UPDATE, sibling.detail
        elif action is Action.DELETE and case.role is Role.SWITCH and case.label in self._servers_that_stay:
            action, detail = Action.UPDATE, f"no longer lists {case.slot.selector[-1]}"
        elif action is Action.DELETE and case.role is not Role.SUPPORT:
            detail = self._unmet_condition(case.label) or self._claims.given_up.get(case.slot, detail)
        items = compared(found, wanted) if isinstance(found, FolderState) and isinstance(wanted, FolderState) else ()
        return Change(
            action, case.label, case.slot.path, detail, items=items, show_path=is_foreign or not case.label.agent
        )

    def _sibling_switch(self, case: _Case) -> Claim | None:
        """A skill that keeps one of its two flags is changed, not put back."""
        return self._flags.get(case.slot.path) if case.slot.format == FLAGS else None

    @cached_property
    def _flags(self) -> dict[str, Claim]:
        claims = self._claims.by_slot.items()
        return {slot.path: claim for slot, claim in claims if slot.format == FLAGS and claim.value is not None}

    @cached_property
    def _servers_that_stay(self) -> set[Label]:
        entries = (claim for claim in self._claims.by_slot.values() if claim.role is Role.ENTRY and claim.value)
        return {claim.label for claim in entries if claim.label.kind is Kind.SERVER}

    def _conflict(self, case: _Case, detail: str) -> Change:
        label, hint = case.label, None
        remedies = [Fix.OVERWRITE.of(label.name)]
        if case.other_owner:
            code, message = Code.OTHER_MANIFEST, f"is managed by another manifest, {case.other_owner}"
            hint = "Take it out of one of them"
        else:
            code, message = (Code.EDITED, "was edited since the last apply") if case.record else _NOT_OURS
            if case.claim and case.claim.value is None and case.claim.detail:
                message += f": {case.claim.detail}"
            remedies += [fix.of(label.name) for fix in self._ways_out]
        problem = self._guards.problem(code, case.slot, f"{label} {message}")._replace(
            hint=hint, remedies=tuple(remedies)
        )
        return Change(Action.CONFLICT, label, case.slot.path, detail, problem=problem)

    def _leave_tracked(self, case: _Case, change: Change) -> None:
        if change.action is Action.DELETE and case.slot in self._ownership.records:
            self.release(case.slot)
            return
        label = case.label
        message = f"git tracks this, so {label} cannot be written here"
        hint = f"Declare it in a manifest inside that repository, or keep it from {label.agent} with `agents`."
        self._claims.errors.append(Problem(Code.TRACKED_BY_GIT, message, case.slot.path, hint=hint))

    def _unmet_condition(self, label: Label) -> str | None:
        """Names the `when` that a deletion comes from."""
        for rule in self._inputs.manifest.layer(label.layer).rules(label.kind).conditional:
            if rule.matches(label.name) and (unmet := rule.unmet(self._inputs.machine)):
                return f"because of `when` on line {rule.line}: {unmet}"
        return None


_NO_PROBE = Probe()
_NOT_OURS = Code.NOT_OURS, "is already there, and is not ours"


def _action(case: _Case) -> Action:
    wanted, found = case.seen.wanted, case.seen.found
    if wanted == found and case.decision is not Decision.UPDATE:
        return Action.ADOPT
    # A switch that is a line or a list item reads False until it is there.
    appears = not case.record and (found, wanted) == (FALSE, TRUE)
    return Action.CREATE if appears else action_between(found, wanted)
