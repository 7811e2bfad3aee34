"""Global servers that an agent holds back in one project, wholly or some of their tools."""

from collections.abc import Sequence
from contextlib import suppress

from reconciler.agents.servers import FoundServer
from reconciler.core.layers import GLOBAL, Kind
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.slots import Slot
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
        for agent in by_agent.keys() - set(agents):
            message = f"left out how {reading.agents[agent].title} holds server {name} back in {layer.key}"
            left_out.append(Problem(Code.LEFT_OUT, f"{message}: that project has another rule for it"))
    return written, left_out


def _exceptions(reading: Reading, taken: Sequence[Candidate], folder: str) -> dict[RuleKey, dict[str, Inline]]:
    running: dict[str, dict[Slot | None, Candidate]] = {}
    for one in taken:
        if one.agent and one.layer == GLOBAL and one.server.enabled and not one.managed:
            running.setdefault(one.agent, {})[one.slot] = one
    exceptions: dict[RuleKey, dict[str, Inline]] = {}
    for agent, everywhere in running.items():
        for project in projects_of(reading, reading.agents[agent], folder):
            with suppress(Failure):  # the agent cannot read that project's file either
                for here in reading.agents[agent].servers.found(None, project):
                    if here.slot in everywhere and (value := _held_back(everywhere[here.slot], here)):
                        key = project_layer(reading.manifest, reading.machine, project), here.name
                        exceptions.setdefault(key, {})[agent] = value
    return exceptions


def _held_back(everywhere: Candidate, here: FoundServer) -> Inline | None:
    """The rule's value, if the project has less of the server."""
    if here.shadowed:
        return None
    if not here.on:
        return Inline(enabled=switch_value(False))
    off = {tool: switch_value(on) for tool, on in here.server.tools.items() if on != everywhere.server.tools.get(tool)}
    return Inline(tools=Inline(off)) if off else None
