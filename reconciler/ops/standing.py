"""How a skill, server or group stands for one agent, going by a manifest that may still be a draft."""

from functools import cached_property
from typing import NamedTuple

from reconciler.agents.server_maps import ServerMaps
from reconciler.core.layers import Kind, LayerId
from reconciler.core.servers import Server
from reconciler.core.skills import OFF
from reconciler.core.slots import Role
from reconciler.core.tools import ToolSwitches
from reconciler.manifest.inheritance import Setting, group_switch, inherit
from reconciler.manifest.model import Manifest, Rule
from reconciler.ops.names import Names


class State(NamedTuple):
    """What an agent gets, whichever rules say so. None is "as the agent or the author has it"."""

    on: bool | None = False
    model: bool | None = False
    user: bool | None = False
    tools: ToolSwitches = {}
    origin: str | Server | None = None
    """A skill's source, or a server's definition."""

    @staticmethod
    def of(setting: Setting | None) -> "State":
        """None is a thing that the agent does not have at all."""
        if setting is None:
            return State()
        unset = False if setting.on is False else None
        model = setting.model.model if setting.model else unset
        user = setting.user.user if setting.user else unset
        tools = setting.tools.tools if setting.tools else {}
        if model is False and user is False:
            return State(tools=tools)
        is_on = setting.switch or setting.model or setting.user
        return State(True if is_on else None, model, user, tools, _origin(setting.definition))


def _origin(definition: Rule | None) -> str | Server | None:
    if not definition:
        return None
    return definition.server._replace(tools={}) if definition.server else definition.source


class Standing:
    """Answers for one kind of thing."""

    def __init__(self, names: Names, kind: Kind) -> None:
        self._names, self._kind, self._machine = names, kind, names.reading.machine
        self._off_anyway: dict[LayerId, set[tuple[str, str]]] = {}

    def setting(self, manifest: Manifest, layer: LayerId, agent: str, name: str) -> Setting | None:
        """None if the agent would have no such thing there, even switched off."""
        layers = manifest.stack_of(layer)
        if self._kind is Kind.GROUP:
            switch = group_switch(layers, agent, self._machine, name)
            return Setting(switch) if switch else None
        stack = [one.rules(self._kind) for one in layers]
        sources = self._names.offering(name) if self._kind is Kind.SKILL else [None]
        each = (inherit(stack, agent, self._machine, name, source) for source in sources)
        defined = [setting for setting in each if setting.definition]
        if on := [setting for setting in defined if State.of(setting).on]:
            return on[0]
        if (agent, name) in self._there_anyway:
            return inherit(stack, agent, self._machine, name)
        return next(iter(defined), None)

    def state(self, manifest: Manifest, layer: LayerId, agent: str, name: str) -> State:
        return State.of(self.setting(manifest, layer, agent, name))

    def off_anyway(self, layer: LayerId) -> set[tuple[str, str]]:
        """By agent and name, what is off now, and not by anything that this manifest has written in the layer."""
        if layer not in self._off_anyway:
            ownership, snapshot = self._names.reading.inputs.ownership, self._names.reading.snapshot
            written = {
                (record.label.agent, record.label.name)
                for slot, record in ownership.owned.items()
                if record.label.layer == layer and record.label.kind is self._kind
                if record.role is Role.ENTRY or snapshot.find(slot) != ownership.without_our_switch(slot)
            }
            off = (item for item in self._names.present if item.kind is self._kind and item.state == OFF)
            switchable = (item for item in off if self._has_own_switches(item.agent, layer))
            self._off_anyway[layer] = {(item.agent, name) for item in switchable for name in item.names} - written
        return self._off_anyway[layer]

    def _has_own_switches(self, agent: str, layer: LayerId) -> bool:
        """An agent that keeps no maps of servers has no switch for one in a project."""
        reading = self._names.reading
        is_a_projects_server = self._kind is Kind.SERVER and reading.inputs.projects.of_layer(layer)
        return not is_a_projects_server or isinstance(reading.agents[agent].servers, ServerMaps)

    @cached_property
    def _there_anyway(self) -> set[tuple[str, str]]:
        """By agent and name, what the manifest has not put there for that agent."""
        owned, found = self._names.reading.inputs.ownership.owned, set()
        for item in (item for item in self._names.present if item.kind is self._kind):
            record = owned.get(item.slot) if item.slot else None
            # One that is there for another agent, and is kept from this one, must be given to it like any other.
            if not (record and record.role is Role.ENTRY and (record.label.agent == item.agent or item.state == OFF)):
                found |= {(item.agent, name) for name in item.names}
        return found
