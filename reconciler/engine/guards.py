"""Checks on a change that ownership alone would allow: files that git tracks, and secrets."""

from typing import Any

from reconciler.claims.context import Context, Project
from reconciler.claims.slots import FOLDER, Slot
from reconciler.core.changes import Change, Label
from reconciler.core.layers import key_of
from reconciler.core.problems import Code, Problem
from reconciler.core.references import refs_in
from reconciler.core.servers import Js, Server
from reconciler.disk import within


class Guards:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._projects: dict[str, Project | None] = {}

    def problem(self, slot: Slot, message: str, hint: str | None) -> Problem:
        line = None if slot.format == FOLDER else self.context.document(slot).line(slot.selector)
        return Problem(Code.SYSTEM_ERROR, message, slot.path, line, hint)

    def is_tracked(self, slot: Slot, label: Label) -> bool:
        """Whether a personal manifest is about to change what a project's repository tracks."""
        if label.layer not in self._projects:
            key = key_of(label.layer, "project")
            self._projects[label.layer] = self.context.project(key) if key else None
        project = self._projects[label.layer]
        if not project or project.shared:
            return False
        return within(slot.path, project.path) and self.context.disk.tracked(slot.path)

    def warn_of_leak(self, slot: Slot, change: Change) -> None:
        """For an entry of ours that was edited."""
        if fields := ", ".join(_replaced_literals(change)):
            name = change.label.name
            message = f"probable leak: {fields} of server {name} now holds a value, not a reference"
            hint = (
                f"Another program may have expanded it. Run `skillmcp apply --overwrite {name}`, and rotate the secret."
            )
            self.context.warnings.append(self.problem(slot, message, hint))

    def keep_working_literals(self, slot: Slot, change: Change) -> None:
        """Refuse to trade a value for a reference to a variable that is not set."""
        for field, value in _replaced_literals(change).items():
            agent = self.context.agent(change.label.agent)
            for ref in refs_in(value):
                if ref.default is None and not agent.variables().get(ref.name):
                    message = f"{field} of server {change.label.name} would become ${{{ref.name}}}, which is not set for {agent.title}"
                    self.context.problems.append(self.problem(slot, message, agent.unset_hint))


def _replaced_literals(change: Change) -> dict[str, Any]:
    """The fields that hold a literal now, and should hold a reference, with that wanted value."""
    if not (change.before and change.after):
        return {}
    before, after = Server(**change.before), Server(**change.after)
    if len(before.args) != len(after.args):  # then their positions do not correspond
        before = before._replace(args=())
    literals = {field for field, value in before.values() if value and not (isinstance(value, Js) or refs_in(value))}
    return {field: value for field, value in after.values() if field in literals and refs_in(value)}
