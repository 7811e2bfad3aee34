"""`import --share`: gives what the manifest keeps to some agents to the others too."""

import os
from collections.abc import Collection, Sequence

from reconciler.agents.agent import Agent
from reconciler.core.layers import LAYERED_KINDS, Kind, LayerId, is_glob
from reconciler.core.problems import Problem
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import Layer, Rule
from reconciler.ops.importing.definition import is_confined
from reconciler.ops.importing.drafted import Drafted, RuleKey, for_agents, keep_from_refusers
from reconciler.ops.importing.sightings import sightings_of
from reconciler.ops.names import Names
from reconciler.ops.reading import Reading


class Sharing:
    """An agent that has something of the name already, even if that is off, keeps what it has."""

    def __init__(self, reading: Reading, draft: Draft, names: Collection[str] | None) -> None:
        """With `names`, it shares only those."""
        self._reading, self._draft, self._names = reading, draft, names
        self._manifest = Drafted(reading, draft).manifest
        self._offered = Names(reading).offered
        self._present: dict[tuple[str, Kind, str | None], set[str]] = {}
        self._given: dict[tuple[LayerId, Kind, str], set[str]] = {}
        self._changed_servers: list[RuleKey] = []

    def share(self) -> list[Problem]:
        """Returns why an agent cannot have a server, for each that cannot."""
        layers = [self._manifest.base, *self._manifest.projects.values()]
        for layer in layers:
            for kind in LAYERED_KINDS:
                for rule in {rule.key: rule for rule in reversed(layer.rules(kind).written.all)}.values():
                    if rule.defines and rule.agents and not (rule.server and is_confined(rule.server)):
                        self._share_rule(layers, layer, kind, rule)
        return keep_from_refusers(self._reading, self._draft, self._changed_servers)

    def _share_rule(self, layers: Sequence[Layer], layer: Layer, kind: Kind, rule: Rule) -> None:
        is_whole_glob = is_glob(rule.name) and self._names is None
        value = self._draft.section(layer.id, kind)[rule.key]
        if is_whole_glob:
            self._set(layer, kind, rule.key, value, self._manifest.agents)
        for name in self._names_under(layer, rule):
            had = self._agents_of(value)
            new = [one.name for one in self._reading.agents.managed if self._lacks(one, layer, kind, name, rule)]
            self._given.setdefault((layer.id, kind, name), set()).update(new)
            is_for_all = set(self._manifest.agents) <= {*had, *new}
            if not is_for_all if is_whole_glob else new:
                self._set(layer, kind, f"{rule.source}/{name}" if rule.source else name, value, [*had, *new])
            # What holds it back for all who had it holds it back for the new ones too.
            for other in layers if new else ():
                for switch in other.rules(kind).written.exact.get(name, ()):
                    if not switch.defines and switch.agents and set(had) <= set(switch.agents):
                        self._set(other, kind, name, self._draft.section(other.id, kind)[name], [*switch.agents, *new])

    def _names_under(self, layer: Layer, rule: Rule) -> list[str]:
        names = [rule.name]
        if is_glob(rule.name):
            offered = (skill.name for skill in self._offered if skill.source == rule.source)
            matching = ((name, layer.skills.written.matching(name, rule.source)) for name in offered)
            names = [name for name, rules in matching if next((one for one in rules if one.source), None) is rule]
        return [name for name in names if self._names is None or name in self._names]

    def _agents_of(self, value: object) -> list[str]:
        listed = value.get("agents", self._manifest.agents) if isinstance(value, dict) else self._manifest.agents
        return [listed.lower()] if isinstance(listed, str) else [agent.lower() for agent in listed]

    def _lacks(self, agent: Agent, layer: Layer, kind: Kind, name: str, rule: Rule) -> bool:
        rivals = [rule, *(one for one in layer.rules(kind).exact.get(name, ()) if one.defines)]
        if any(one.agents is None or agent.name in one.agents for one in rivals):
            return False
        project = self._reading.inputs.projects.of_layer(layer.id)
        folders = {None, project.path if project and os.path.isdir(project.path) else None}
        has_one = any(name in self._has(agent, kind, folder) for folder in folders)
        return not has_one and agent.name not in self._given.get((layer.id, kind, name), ())

    def _has(self, agent: Agent, kind: Kind, project: str | None) -> set[str]:
        key = agent.name, kind, project
        if key not in self._present and kind is Kind.SERVER:
            self._present[key] = {found.name for found in agent.servers.found(None, project)}
        elif key not in self._present:
            skills = [seen.skill for seen in sightings_of(agent, project)]
            self._present[key] = {name for skill in skills for name in (skill.name, os.path.basename(skill.path))}
        return self._present[key]

    def _set(self, layer: Layer, kind: Kind, key: str, value: object, agents: Collection[str]) -> None:
        self._draft.set(layer.id, kind, key, for_agents(value, kind, agents, self._manifest.agents))
        if kind is Kind.SERVER:
            self._changed_servers.append((layer.id, key))
