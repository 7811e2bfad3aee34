"""From a slot's claim, record and present value to the step that it needs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from reconciler.claims.context import Context
from reconciler.claims.slots import FLAGS, FOLDER, Claim, Record, Slot
from reconciler.core.changes import Action, Change, Label, compared
from reconciler.core.digests import digest
from reconciler.core.problems import Code, Problem, located
from reconciler.engine import folders
from reconciler.engine.decide import Decision, decide, decide_switch
from reconciler.engine.guards import Guards
from reconciler.formats.frontmatter import MODEL_KEY, USER_KEY
from reconciler.formats.tree import same, settled

WRITING = ("create", "update", "delete")
_SWITCH_DIGESTS = {value: digest(value) for value in (True, False)}


class Step(NamedTuple):
    slot: Slot
    change: Change
    value: Any
    """What to write. None empties the slot."""
    wanted: Any
    found: Any
    support: bool = False
    ours: bool = True
    """False if what is there was never ours, and goes whole."""


class _Case(NamedTuple):
    """A slot that needs a step, and what is known of it."""

    slot: Slot
    claim: Claim | None
    record: Record | None
    basis: Claim | Record
    """The claim, or else the record."""
    wanted: Any
    found: Any
    decision: Decision
    other_owner: str | None


class Stepper:
    """Decides slots one by one, collecting their steps and the records that will then be true."""

    def __init__(self, context: Context, overwrite: Callable[[Label, str | None], bool], command: str) -> None:
        self.command = command
        """What to run again with --overwrite."""
        self.context, self.overwrite, self.guards = context, overwrite, Guards(context)
        self.owner = context.manifest.path
        self.steps: list[Step] = []
        self.records = dict(context.records)

    def release(self, slot: Slot) -> None:
        """Stop managing a slot, and leave it as it stands."""
        record = self.context.records[slot]
        self.records.pop(slot, None)
        change = Change("forget", record.label, slot.path, "left as it stands")
        self.steps.append(Step(slot, change, None, None, None, record.role == "support"))

    def follow(self, slot: Slot, claim: Claim) -> None:
        """Record a hand edit that the manifest has come to agree with, and take no step."""
        record = self.context.records[slot]
        wanted, found = self._observe(slot, claim.value, record)
        if wanted is not None and wanted == found:
            self.records[slot] = self._record(slot, claim, record, wanted, found)

    def visit(self, slot: Slot, claim: Claim | None) -> None:
        record = self.context.records.get(slot)
        basis = claim or record
        assert basis
        other_owner = self.context.other_owner(slot) if record and record.owner != self.owner else None
        if other_owner and basis.role == "support":
            return
        wanted, found = self._observe(slot, claim.value if claim else None, record)
        recorded = folders.as_recorded(record, found) if record else None
        decision = (decide if basis.role == "entry" else decide_switch)(wanted, recorded, found)
        if claim and wanted is not None:
            self.records[slot] = self._record(slot, claim, record, wanted, found)
        else:
            self.records.pop(slot, None)
        if decision != "none" or (other_owner and found is not None):
            self._step(_Case(slot, claim, record, basis, wanted, found, decision, other_owner))

    def _observe(self, slot: Slot, value: Any, record: Record | None) -> tuple[Any, Any]:
        """The wanted and found states."""
        if slot.format != FOLDER:
            present, wanted = self.context.document(slot).find(slot.selector), self._state(slot, value)
            return wanted, wanted if same(present, value) else self._state(slot, present)
        disk, wanted = self.context.disk, None if value is None else folders.wanted_state(value)
        if isinstance(value, str) and disk.link(slot.path) == value:
            return wanted, wanted
        names = folders.file_names(wanted, record.state, record.earlier) if record else folders.file_names(wanted)
        return wanted, folders.found_state(disk, slot.path, names)

    def _state(self, slot: Slot, value: Any) -> str | None:
        if value is None:
            return None
        meaning = self.context.document(slot).meaning(slot.selector, value)
        return _SWITCH_DIGESTS[meaning] if isinstance(meaning, bool) else digest(meaning)

    def _record(self, slot: Slot, claim: Claim, record: Record | None, wanted: Any, found: Any) -> Record:
        if record:
            adopted, kept = record.adopted and found is not None, record.kept
        else:
            adopted, kept = wanted == found, None if claim.role == "entry" else self._keep(slot)
        return Record(self.owner, claim.label, wanted, claim.role, claim.source, adopted, kept)

    def _keep(self, slot: Slot) -> Any:
        with located(slot.path):
            return self.context.document(slot).keep(slot.selector)

    def _step(self, case: _Case) -> None:
        slot, claim, record, basis, wanted, found, decision, other_owner = case
        value, detail = (claim.value, claim.detail) if claim else (None, "")
        if record and not claim and record.role != "entry":
            value, detail = self.context.document(slot).revive(record.kept), "put back as it was"
            if self._state(slot, settled(value)) == found:
                return  # it was like this before we named it
        before, after = self._server_fields(slot, value)
        in_the_way = decision in ("edited", "foreign") or (other_owner and found is not None)
        if in_the_way and not self.overwrite(basis.label, basis.source):
            change = Change("conflict", basis.label, slot.path, detail, before, after, (), self._conflict(case))
            if record and not other_owner:
                self.guards.warn_of_leak(slot, change)
        else:
            action = self._action(case)
            if action in WRITING and self.guards.is_tracked(slot, basis.label):
                self._leave_tracked(case, action)
                return
            if decision == "foreign":
                detail = "adopted, then deleted with a backup" if wanted is None else "overwritten with a backup"
            if action == "delete" and (other := self._other_flag(slot)):
                action, detail = "update", other.detail
            elif action == "delete":
                detail = self._unmet_condition(basis.label) or detail
            items = compared(found, wanted) if isinstance(found, dict) and isinstance(wanted, dict) else ()
            change = Change(
                action, basis.label, slot.path, detail, before, after, items, show_path=decision == "foreign"
            )
            self.guards.keep_working_literals(slot, change)
        change = self._explained(slot, change, value)
        self.steps.append(Step(slot, change, value, wanted, found, basis.role == "support", decision != "foreign"))

    def _server_fields(self, slot: Slot, value: Any) -> tuple[Any, Any]:
        """As found and as wanted, if the slot holds a server."""
        if slot.format == FOLDER or not (document := self.context.document(slot)).holds_server(slot.selector):
            return None, None
        present = document.find(slot.selector)
        return (
            None if present is None else document.meaning(slot.selector, present),
            None if value is None else document.meaning(slot.selector, value),
        )

    def _explained(self, slot: Slot, change: Change, value: Any) -> Change:
        """With what only the file's own format can say about it."""
        if slot.format == FOLDER:
            return change
        document = self.context.document(slot)
        if change.before is not None or change.after is not None:
            before, after = (side and document.shown(side) for side in (change.before, change.after))
            return change._replace(shown=(before, after))
        # Only what is or becomes ours has a known shape.
        present = None if change.problem or change.show_path else document.find(slot.selector)
        old, new = (dict.fromkeys(document.effects(slot.selector, side), True) for side in (present, value))
        return change._replace(items=compared(old, new))

    def _action(self, case: _Case) -> Action:
        if case.wanted == case.found:
            return "adopt"
        if case.wanted is None:
            return "delete"
        # A switch that is a line or a list item reads False until it is there.
        appears = not case.record and case.found == _SWITCH_DIGESTS[False] and case.wanted == _SWITCH_DIGESTS[True]
        return "create" if case.found is None or appears else "update"

    def _other_flag(self, slot: Slot) -> Claim | None:
        """A skill that keeps one of its two flags is changed, not put back."""
        if slot.format != FLAGS:
            return None
        return self.context.claims.get(slot._replace(selector=(USER_KEY if MODEL_KEY in slot.selector else MODEL_KEY,)))

    def _conflict(self, case: _Case) -> Problem:
        label = case.basis.label
        take_over = f"Take it over with `skillmcp {self.command} --overwrite {label.name}`"
        if case.other_owner:
            message = f"is managed by another manifest, {case.other_owner}"
            return self.guards.problem(case.slot, f"{label} {message}", f"{take_over}, or take it out of one of them.")
        message = "was edited since the last apply" if case.record else "is already there, and is not ours"
        if case.claim and case.claim.value is None and case.claim.detail:
            message += f": {case.claim.detail}"
        keep = f"keep it with `skillmcp import {label.name}`, " * (self.command != "destroy")
        keep += f"or leave it alone with `skillmcp forget {label.name}`"
        return self.guards.problem(case.slot, f"{label} {message}", f"{take_over}, {keep}.")

    def _leave_tracked(self, case: _Case, action: Action) -> None:
        if action == "delete" and case.record:
            self.release(case.slot)
            return
        label = case.basis.label
        message = f"git tracks this, so {label} cannot be written here"
        hint = f"Declare it in a manifest inside that repository, or keep it from {label.agent} with `agents`."
        self.context.problems.append(Problem(Code.SYSTEM_ERROR, message, case.slot.path, None, hint))

    def _unmet_condition(self, label: Label) -> str | None:
        """Names the `when` that a deletion comes from."""
        for layer in self.context.manifest.layers:
            if layer.name != label.layer:
                continue
            for rule in (layer.skills if label.kind == "skill" else layer.mcp).conditional:
                if rule.when and rule.matches(label.name) and (unmet := rule.when.unmet(self.context.machine)):
                    return f"because of `when` on line {rule.line}: {unmet}"
        return None


def changes_of(steps: Sequence[Step]) -> list[Change]:
    """One change for each thing that the user named, however many slots it takes."""
    changes: dict[tuple[Label, str, str], Change] = {}
    for change, ours in ((step.change, step.ours) for step in steps if not step.support):
        place = change.path if change.before or change.problem or not ours else ""
        # Of a skill's two flags, one may be new and the other changed.
        key = (change.label, "update" if change.action == "create" else change.action, place)
        first = changes.setdefault(key, change)
        if (first.action, change.action) == ("create", "update") or (change.items and not first.items):
            changes[key] = change
    shown = {label for label, _, _ in changes}
    alone = (step.change for step in steps if step.support and step.change.label not in shown)
    lines = [change._replace(detail="its line in git's exclude file") for change in alone if change.action != "adopt"]
    return [*changes.values(), *lines]
