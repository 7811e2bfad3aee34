"""Checks on a change that ownership alone would allow: files that git tracks, and secrets."""

from reconciler.agents.registry import Agents
from reconciler.core.changes import Change
from reconciler.core.claims import Claims
from reconciler.core.layers import Label
from reconciler.core.paths import within
from reconciler.core.problems import Code, Fix, Problem
from reconciler.core.references import refs_in
from reconciler.core.servers import Value, texts_in
from reconciler.core.slots import FOLDER, Slot


class Guards:
    """Looks at changes before they become steps. What it finds goes to `claims`."""

    def __init__(self, agents: Agents, claims: Claims) -> None:
        self._agents, self._inputs, self._claims = agents, agents.inputs, claims

    def problem(self, code: Code, slot: Slot, message: str) -> Problem:
        """A problem at the slot's own line."""
        line = None if slot.format == FOLDER else self._inputs.snapshot.document(slot).line(slot.selector)
        return Problem(code, message, slot.path, line)

    def is_tracked(self, slot: Slot, label: Label) -> bool:
        """Whether a personal manifest is about to change what a project's repository tracks."""
        project = self._inputs.projects.of_layer(label.layer)
        if not project or project.shared:
            return False
        return within(slot.path, project.path) and self._inputs.disk.tracked(slot.path)

    def warn_of_leak(self, slot: Slot, change: Change) -> None:
        """For an entry of ours that was edited."""
        fields, name = ", ".join(replaced_literals(change)), change.label.name
        if fields:
            message = f"probable leak: {fields} of server {name} now holds a value, not a reference"
            hint = "Another program may have expanded it, so rotate the secret."
            problem = self.problem(Code.CREDENTIAL, slot, message)
            self._claims.warnings.append(problem._replace(hint=hint, remedies=(Fix.APPLY_OVERWRITING.of(name),)))

    def keep_working_literals(self, slot: Slot, change: Change) -> None:
        """Refuse to trade a value for a reference to a variable that is not set."""
        for field, value in replaced_literals(change).items():
            agent = self._agents[change.label.agent]
            for ref in refs_in(value):
                if ref.default is None and not agent.variables.can_resolve(ref.name, self._claims):
                    message = (
                        f"{field} of server {change.label.name} would become {ref}, which is not set for {agent.title}"
                    )
                    problem = self.problem(Code.UNSET_VARIABLE, slot, message)
                    if ref.name in self._inputs.manifest.secrets:
                        self._claims.errors.append(problem._replace(remedies=(Fix.SET_SECRET.of(ref.name),)))
                    else:
                        self._claims.errors.append(agent.variables.with_advice(problem, ref.name))


def replaced_literals(change: Change) -> dict[str, Value]:
    """The fields that hold a literal now, and should hold a reference, with that wanted value."""
    if not change.shown:
        return {}
    before, after = (dict(texts_in(side or {})) for side in change.shown)
    arguments = [{field for field in side if field.startswith("args.")} for side in (before, after)]
    shifted = arguments[0] if arguments[0] != arguments[1] else set()  # their positions do not correspond
    literals = {field for field, value in before.items() if value and isinstance(value, str) and not refs_in(value)}
    return {field: value for field, value in after.items() if field in literals - shifted and refs_in(value)}
