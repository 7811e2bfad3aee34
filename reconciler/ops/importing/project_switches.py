"""Global servers that an agent has otherwise in one project: off, on, or with other tools."""

from collections.abc import Sequence
from contextlib import suppress

from reconciler.agents.servers import FoundServer
from reconciler.core.layers import GLOBAL, Kind
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.slots import Slot
from reconciler.core.tools import is_on, layered
from reconciler.formats.yaml_emit import Inline
from reconciler.manifest.draft import Draft
from reconciler.manifest.paths import project_layer
from reconciler.manifest.values import switch_value
from reconciler.ops.importing.candidates import Candidate
from reconciler.ops.importing.drafted import RuleKey
from reconciler.ops.importing.projects import projects_of
from reconciler.ops.importing.rule_agents import RuleAgents
from reconciler.ops.reading import Reading


def take_project_switches(
    reading: Reading, draft: Draft, taken: Sequence[Candidate], folder: str
) -> tuple[list[RuleKey], list[Problem]]:
    """Give the projects their rules for the servers that are being taken. Returns those, and what is left out."""
    managed, written, left_out = reading.manifest.agents, [], []
    for key, by_agent in _exceptions(reading, taken, folder).items():
        (layer, name), value = key, next(iter(by_agent.values()))
        agents = [agent for agent in by_agent if by_agent[agent] == value]
        if name not in draft.section(layer, Kind.SERVER):
            getting = agents if set(agents) <= set(managed) else managed
            RuleAgents(reading.manifest, draft).set(layer, Kind.SERVER, name, value, getting)
            written.append(key)
        elif not reading.manifest.layer(layer).servers.matching(name):
            agents = []
        for agent in sorted(by_agent.keys() - set(agents)):
            message = f"left out how {reading.agents[agent].title} switches server {name} in {layer.key}"
            left_out.append(Problem(Code.LEFT_OUT, f"{message}: that project has another rule for it"))
    return written, left_out


def _exceptions(reading: Reading, taken: Sequence[Candidate], folder: str) -> dict[RuleKey, dict[str, Inline]]:
    running: dict[str, dict[Slot | None, Candidate]] = {}
    for one in taken:
        if one.agent and one.layer == GLOBAL and not one.managed:
            running.setdefault(one.agent, {})[one.slot] = one
    exceptions: dict[RuleKey, dict[str, Inline]] = {}
    for agent, everywhere in running.items():
        servers = reading.agents[agent].servers
        off = {one.slot for one in servers.found(None, None) if not one.on}
        for project in projects_of(reading, reading.agents[agent], folder):
            with suppress(Failure):  # the agent cannot read that project's file either
                for here in _as_switched(servers.found(None, project)):
                    found = everywhere.get(here.slot)
                    if not found or reading.inputs.is_switched_by_team(agent, Kind.SERVER, here.name, project):
                        continue
                    if value := _switched_on(here) if here.slot in off else _held_back(found, here):
                        key = project_layer(reading.manifest, reading.machine, project), here.name
                        exceptions.setdefault(key, {})[agent] = value
    return exceptions


def _as_switched(found: Sequence[FoundServer]) -> list[FoundServer]:
    """With the state that an entry which is only a switch gives to the one behind it."""
    states = {one.name: one.on for one in found if one.is_a_switch and not one.shadowed}
    return [one._replace(on=states[one.name], shadowed=False) if one.name in states else one for one in found]


def _switched_on(here: FoundServer) -> Inline | None:
    return Inline(enabled=switch_value(True)) if here.on and not here.shadowed else None


def _held_back(everywhere: Candidate, here: FoundServer) -> Inline | None:
    """The rule's value, if the project has the server off, or has other tools of it."""
    if here.shadowed or not everywhere.server.enabled:
        return None
    if not here.on:
        return Inline(enabled=switch_value(False))
    wider, tools = everywhere.server.tools, here.server.tools
    reopened = {tool: True for tool, on in wider.items() if not on and is_on(tools, tool)}
    own = reopened | {tool: on for tool, on in tools.items() if on != wider.get(tool)}
    # A glob of the project's decides all that it covers, so the exceptions to it are repeated.
    own |= {tool: on for tool, on in tools.items() if is_on(layered(wider, own), tool) != on}
    return Inline(tools=Inline({tool: switch_value(on) for tool, on in own.items()})) if own else None
