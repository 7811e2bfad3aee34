"""The value that gives every agent a skill just as it has it now."""

from reconciler.core.layers import LayerId
from reconciler.core.skills import OFF, Flags
from reconciler.formats.yaml_emit import Inline
from reconciler.manifest.values import switch_value
from reconciler.ops.inventory import Inventory, Status
from reconciler.ops.reading import Reading


class PresentStates:
    """The state of each skill for each of the manifest's agents, in one layer."""

    def __init__(self, reading: Reading, layer: LayerId) -> None:
        self._managed = reading.manifest.agents
        project = reading.inputs.projects.of_layer(layer)
        self._by_name: dict[str, dict[str, Flags]] = {}
        for agent in reading.agents.managed:
            for item in Inventory(reading, agent, project.path if project else reading.machine.home, None).skills():
                if item.skill and item.status not in (Status.SHADOWED, Status.BROKEN):
                    states = self._by_name.setdefault(item.skill.name, {})
                    states[agent.name] = max(states.get(agent.name, OFF), item.state)

    def value(self, name: str, base: object, authors: Flags, elsewhere: Flags) -> object:
        """`base` is what the manifest says of the name already. `elsewhere` is its state if none of the agents has it."""
        states = self._by_name.get(name, {})
        having = [agent for agent in self._managed if states.get(agent, OFF) != OFF]
        on = [states[agent] for agent in having] if states else [elsewhere]
        if all(state == OFF for state in on):
            return switch_value(False)
        options = dict(base) if isinstance(base, dict) else {}
        if authors.model and not any(state.model for state in on):
            options.setdefault("model", switch_value(False))
        if having and len(having) < len(self._managed):
            options["agents"] = having
        return Inline(options) if options else switch_value(True)
