"""From a slot's claim, record and present value to the step that it needs."""

from collections.abc import Callable
from typing import Any, NamedTuple

from reconciler.changes import Action, Change, Label, compared
from reconciler.claims.context import Context
from reconciler.claims.slots import FOLDER, Claim, Record, Slot
from reconciler.disk import within
from reconciler.engine import folders
from reconciler.engine.decide import decide, decide_switch
from reconciler.errors import Problem, located
from reconciler.formats.tree import same, settled
from reconciler.model import Js, Server, digest
from reconciler.references import refs_in

WRITING = ("create", "update", "delete")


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


class Stepper:
    """Decides slots one by one, collecting their steps and the records that will then be true."""

    def __init__(self, context: Context, overwrite: Callable[[Label, str | None], bool]) -> None:
        self.context, self.overwrite = context, overwrite
        self.owner = context.manifest.path
        self.steps: list[Step] = []
        self.records = dict(context.records)
        self._guarded: dict[str, str | None] = {}

    def release(self, slot: Slot) -> None:
        """Stop managing a slot, and leave it as it stands."""
        record = self.records.pop(slot)
        change = Change("forget", record.label, slot.path, "left as it stands")
        self.steps.append(Step(slot, change, None, None, None, record.role == "support"))

    def visit(self, slot: Slot, claim: Claim | None) -> None:
        context, record = self.context, self.context.records.get(slot)
        basis = claim or record
        assert basis
        rival = record.owner if record and record.owner != self.owner and not context.orphaned(record) else None
        if rival and basis.role == "support":
            return
        value = claim.value if claim else None
        wanted, found, before, after = self._observe(slot, value, record)
        recorded = folders.as_recorded(record, found) if record else None
        is_switch = basis.role != "entry"
        decision = (decide_switch if is_switch else decide)(wanted, recorded, found)
        if claim and wanted is not None:
            adopted = record.adopted and found is not None if record else decision == "adopt"
            kept = record.kept if record else self._keep(slot) if is_switch else None
            self.records[slot] = Record(self.owner, claim.label, wanted, claim.role, claim.source, adopted, kept)
        else:
            self.records.pop(slot, None)
        if decision == "none" and not rival:
            return
        if is_switch and record and not claim:
            value = context.document(slot).revive(record.kept)
            if value is not None and digest(context.document(slot).meaning(slot.selector, settled(value))) == found:
                return  # it was like this before we named it

        label, detail = basis.label, claim.detail if claim else "put back as it was" if is_switch else ""
        blocked = decision in ("edited", "foreign") or (rival is not None and found is not None)
        if blocked and not self.overwrite(label, basis.source):
            change = Change("conflict", label, slot.path, detail, before, after)
            change = change._replace(
                problem=self._conflict(slot, change, decision, rival, wanted is None and not record)
            )
            self._report_leak(slot, change, record)
        else:
            action: Action = "adopt" if wanted == found else "delete" if wanted is None else "update"
            # A switch that is a line or a list item reads False until it is there.
            fresh = found is None or (
                is_switch and not record and value is True and not context.document(slot).find(slot.selector)
            )
            action = "create" if fresh and action == "update" else action
            if decision == "foreign":
                detail = f"{'adopted, then deleted' if wanted is None else 'overwritten'} with a backup"
            items = compared(found, wanted) if isinstance(found, dict) and isinstance(wanted, dict) else []
            change = Change(action, label, slot.path, self._why_unwanted(label, action) or detail, before, after, items)
            if action in WRITING and self._is_tracked(slot, label):
                self._leave_tracked(slot, label, action)
                return
            self._guard_literals(slot, change)
        self.steps.append(Step(slot, change, value, wanted, found, basis.role == "support", decision != "foreign"))

    def _observe(self, slot: Slot, value: Any, record: Record | None) -> tuple[Any, Any, Any, Any]:
        """The wanted and found states, then the found and wanted fields if the slot is a server."""
        if slot.format == FOLDER:
            wanted = None if value is None else folders.wanted_state(value)
            names = folders.file_names(wanted, record.state, record.earlier) if record else folders.file_names(wanted)
            return wanted, folders.found_state(self.context.disk, slot.path, names), None, None
        document = self.context.document(slot)
        present = document.find(slot.selector)
        after = None if value is None else document.meaning(slot.selector, value)
        wanted = None if value is None else digest(after)
        if same(present, value):
            before, found = after, wanted
        else:
            before = None if present is None else document.meaning(slot.selector, present)
            found = None if present is None else digest(before)
        return (wanted, found, before, after) if document.holds_server(slot.selector) else (wanted, found, None, None)

    def _keep(self, slot: Slot) -> Any:
        with located(slot.path):
            return self.context.document(slot).keep(slot.selector)

    def _line(self, slot: Slot) -> int | None:
        return None if slot.format == FOLDER else self.context.document(slot).line(slot.selector)

    def _conflict(self, slot: Slot, change: Change, decision: str, rival: str | None, evicting: bool) -> Problem:
        name = change.label.name
        ways = f"Take it over with `skillmcp apply --overwrite {name}`, "
        if rival:
            message, ways = (f"is managed by another manifest, {rival}", ways + "or take it out of one of them.")
        else:
            message = "was edited since the last apply" if decision == "edited" else "is already there, and is not ours"
            message += f": {change.detail}" if evicting else ""
            ways += f"keep it with `skillmcp import {name}`, or leave it alone with `skillmcp forget {name}`."
        return Problem(f"{change.label} {message}", slot.path, self._line(slot), ways)

    def _replaced_literals(self, change: Change) -> dict[str, Any]:
        """The fields that hold a literal now, and should hold a reference, with that wanted value."""
        if not (change.before and change.after):
            return {}
        before, after = Server(**change.before), Server(**change.after)
        found = (
            dict(before.values()) if len(before.args) == len(after.args) else dict(before._replace(args=()).values())
        )
        return {
            field: value
            for field, value in after.values()
            if refs_in(value) and found.get(field) and not isinstance(found[field], Js) and not refs_in(found[field])
        }

    def _report_leak(self, slot: Slot, change: Change, record: Record | None) -> None:
        if record and (fields := self._replaced_literals(change)):
            message = (
                f"probable leak: {', '.join(fields)} of server {change.label.name} now holds a value, not a reference"
            )
            hint = f"Another program may have expanded it. Run `skillmcp apply --overwrite {change.label.name}`, and rotate the secret."
            self.context.warnings.append(Problem(message, slot.path, self._line(slot), hint))

    def _guard_literals(self, slot: Slot, change: Change) -> None:
        for field, value in self._replaced_literals(change).items():
            agent = self.context.agent(change.label.agent)
            for ref in refs_in(value):
                if ref.default is None and not agent.variables().get(ref.name):
                    message = f"{field} of server {change.label.name} would become ${{{ref.name}}}, which is not set for {agent.title}"
                    self.context.problems.append(Problem(message, slot.path, self._line(slot), agent.unset_hint))

    def _is_tracked(self, slot: Slot, label: Label) -> bool:
        """Whether a personal manifest is about to change what a project's repository tracks."""
        kind, _, key = label.layer.partition(":")
        if kind != "project":
            return False
        context, disk = self.context, self.context.disk
        if label.layer not in self._guarded:
            project = disk.real(context.machine.path(key, context.manifest.folder))
            repository = disk.repository(project)
            self._guarded[label.layer] = repository if repository and not within(self.owner, repository) else None
        repository = self._guarded[label.layer]
        return repository is not None and within(slot.path, repository) and disk.tracked(slot.path)

    def _leave_tracked(self, slot: Slot, label: Label, action: Action) -> None:
        if action == "delete" and (record := self.context.records.get(slot)):
            self.records[slot] = record
            self.release(slot)
            return
        hint = f"Declare it in a manifest inside that repository, or keep it from {label.agent} with `agents`."
        self.context.problems.append(
            Problem(f"git tracks this, so {label} cannot be written here", slot.path, None, hint)
        )

    def _why_unwanted(self, label: Label, action: Action) -> str:
        """Names the `when` that a deletion comes from."""
        manifest, machine = self.context.manifest, self.context.machine
        for layer in manifest.layers if action == "delete" else ():
            rules = (layer.skills if label.kind == "skill" else layer.mcp) if layer.name == label.layer else None
            for rule in rules.conditional if rules else ():
                if rule.when and rule.matches(label.name) and (unmet := rule.when.unmet(machine)):
                    return f"because of `when` on line {rule.line}: {unmet}"
        return ""
