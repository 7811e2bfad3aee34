"""`import --share`: gives what the manifest keeps to some agents to the others too."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from enum import StrEnum

from reconciler.agents.agent import Agent
from reconciler.core.layers import GLOBAL, LAYERED_KINDS, Kind, LayerId, is_glob
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.wording import some_of
from reconciler.disk import look
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import Group, Layer, Rule
from reconciler.manifest.server_values import variants_of
from reconciler.manifest.values import agents_of
from reconciler.ops.importing.definition import is_confined
from reconciler.ops.importing.drafted import Drafted, RuleKey
from reconciler.ops.importing.found_skills import skills_of
from reconciler.ops.importing.refusals import drop_refusing_agents
from reconciler.ops.importing.rule_agents import RuleAgents
from reconciler.ops.names import Names
from reconciler.ops.reading import Reading

_MOST_NAMED = 8


class _Choice(StrEnum):
    """What sharing decides by itself, as the start of a note."""

    HAS_ITS_OWN = "not shared with an agent that has something of that name"
    HAS_A_MEMBER = "a group is not shared with an agent that has something with the name of one of its members"
    CONFINED = "not shared, since only its own agent can run it"
    ONE_VERSION = "the agents' versions differ, and the new agents get this one"
    OFF = "off for the new agents too"
    GLOB = "a switch by glob is not extended, so it does not hold for the new agents"


class Sharing:
    """The widening of rules and groups. An agent that has something of the name, even if it is off, keeps that."""

    def __init__(self, reading: Reading, draft: Draft, names: Collection[str] | None, agents: Sequence[str]) -> None:
        """It gives things to `agents`. With `names`, it shares only those."""
        self._reading, self._draft, self._names, self._agents = reading, draft, names, agents
        self._manifest = manifest = Drafted(reading, draft).manifest
        self._layers = [manifest.base, *manifest.projects.values(), *manifest.profiles.values()]
        self._rules, self._offered = RuleAgents(manifest, draft), Names(reading).offered
        self._present: dict[tuple[str, Kind, str | None], set[str]] = {}
        self._given: dict[tuple[LayerId, Kind, str], set[str]] = {}
        self._changed_servers: list[RuleKey] = []
        self._choices: dict[_Choice, list[str]] = {choice: [] for choice in _Choice}

    @property
    def notes(self) -> list[Problem]:
        """One for each kind of choice that `share` has made."""
        made = ((choice, list(dict.fromkeys(cases))) for choice, cases in self._choices.items() if cases)
        return [Problem(Code.EXPLANATION, f"{choice}: {some_of(cases, _MOST_NAMED)}") for choice, cases in made]

    def share(self) -> list[Problem]:
        """Returns why an agent cannot have a server, for each that cannot."""
        for layer in self._layers:
            for kind in LAYERED_KINDS:
                for rule in {rule.key: rule for rule in reversed(layer.rules(kind).written.all)}.values():
                    if rule.defines and rule.agents:
                        self._share_rule(layer, kind, rule)
        for layer in self._layers if self._names is None else ():
            for group in layer.groups.values():
                self._share_group(layer, group)
        return list(drop_refusing_agents(self._reading, self._draft, self._changed_servers).values())

    def _share_rule(self, layer: Layer, kind: Kind, rule: Rule) -> None:
        if rule.server and is_confined(rule.server):
            self._choices[_Choice.CONFINED] += self._names_under(layer, rule)
            return
        values = {name: self._rules.value_for(kind, rule, name) for name in self._names_under(layer, rule)}
        value, everyone = self._draft.section(layer.id, kind)[rule.key], self._manifest.agents
        had = agents_of(value) or everyone
        by_its_rule = had
        if is_glob(rule.name) and self._names is None:
            self._set(layer, kind, rule.key, value, everyone)
            by_its_rule = everyone
        for name, own_value in values.items():
            without = [one for one in self._reached(layer) if self._has_no_rule(one, layer, kind, name, rule)]
            new = [one.name for one in without if not self._has_one(one, layer, kind, name)]
            self._note(_Choice.HAS_ITS_OWN, name, [one.name for one in without if one.name not in new])
            if new:
                self._note_what_is_given(layer, kind, rule, name, had)
            self._given.setdefault((layer.id, kind, name), set()).update(new)
            if {*had, *new} != set(by_its_rule):
                key = self._manifest.key_of(rule.source, name) if rule.source else name
                self._set(layer, kind, key, own_value, [*had, *new])
            for other in self._layers if new else ():
                self._widen_switches(other, kind, name, rule.source, had, new)

    def _note(self, choice: _Choice, name: str, agents: Sequence[str]) -> None:
        self._choices[choice] += [f"{name} ({', '.join(agents)})"] if agents else []

    def _note_what_is_given(self, layer: Layer, kind: Kind, rule: Rule, name: str, had: Sequence[str]) -> None:
        variants = variants_of(self._draft.section(layer.id, kind)[rule.key])
        differing = [agent for agent, own in variants.items() if own.keys() - {"enabled"}]
        rivals = (one for one in layer.rules(kind).written.exact.get(name, ()) if one.defines and one.key != rule.key)
        if differing or any(rivals):
            whose = ", ".join(agent for agent in had if agent not in differing) or "the usual one"
            self._choices[_Choice.ONE_VERSION].append(f"{name} (as in {whose})")
        if rule.on is False:
            self._choices[_Choice.OFF].append(name)

    def _widen_switches(
        self, layer: Layer, kind: Kind, name: str, source: str | None, had: Sequence[str], new: Sequence[str]
    ) -> None:
        """What holds it back for all who had it holds it back for the new ones too."""
        for switch in layer.rules(kind).matching(name, source):
            is_about_it = switch.on is False if switch.group else switch.name == name and not switch.defines
            if not (switch.agents and set(had) <= set(switch.agents)):
                continue
            where = "" if layer.id == GLOBAL else f" in {layer.id}"
            if is_about_it:
                self._widen(layer, Kind.GROUP if switch.group else kind, switch.group or switch.key, new)
                self._choices[_Choice.OFF] += [name + where] if switch.on is False else []
            elif is_glob(switch.name) and not (switch.defines or switch.group or set(new) <= set(switch.agents)):
                self._choices[_Choice.GLOB].append(f"{name} ({switch.key}{where})")

    def _share_group(self, layer: Layer, group: Group) -> None:
        """Not with an agent that has something of a member's name already."""

        def has_a_member(agent: Agent) -> bool:
            members = ((kind, member) for kind, listed in group.members.items() for member in listed)
            return any(member.matches(name) for kind, member in members for name in self._had(agent, layer, kind))

        if group.switch.agents:
            new = [agent.name for agent in self._reached(layer) if not has_a_member(agent)]
            self._widen(layer, Kind.GROUP, group.switch.name, new)
            listed = agents_of(self._draft.section(layer.id, Kind.GROUP)[group.switch.name])
            without = [one.name for one in self._reached(layer) if listed and one.name not in listed]
            self._note(_Choice.HAS_A_MEMBER, group.switch.name, without)

    def _widen(self, layer: Layer, kind: Kind, key: str, new: Sequence[str]) -> None:
        value = self._draft.section(layer.id, kind)[key]
        if (listed := agents_of(value)) and not set(new) <= set(listed):
            self._set(layer, kind, key, value, [*listed, *new])

    def _reached(self, layer: Layer) -> list[Agent]:
        return [agent for agent in self._reading.agents.reached_by(layer.id) if agent.name in self._agents]

    def _names_under(self, layer: Layer, rule: Rule) -> list[str]:
        names = [rule.name]
        if is_glob(rule.name):
            offered = (skill.name for skill in self._offered if skill.source == rule.source)
            matching = ((name, layer.skills.written.matching(name, rule.source)) for name in offered)
            names = [name for name, rules in matching if next((one for one in rules if one.source), None) is rule]
        return [name for name in names if self._names is None or name in self._names]

    def _has_no_rule(self, agent: Agent, layer: Layer, kind: Kind, name: str, rule: Rule) -> bool:
        rivals = [rule, *(one for one in layer.rules(kind).written.exact.get(name, ()) if one.defines)]
        if any(one.agents is None or agent.name in one.agents for one in rivals):
            return False
        return agent.name not in self._given.get((layer.id, kind, name), ())

    def _has_one(self, agent: Agent, layer: Layer, kind: Kind, name: str) -> bool:
        return any(name in self._has(agent, kind, folder) for folder in self._folders(layer))

    def _folders(self, layer: Layer) -> set[str | None]:
        project = self._reading.inputs.projects.of_layer(layer.id)
        return {None, project.path if project and look.isdir(project.path) else None}

    def _had(self, agent: Agent, layer: Layer, kind: Kind) -> set[str]:
        return {name for folder in self._folders(layer) for name in self._has(agent, kind, folder)}

    def _has(self, agent: Agent, kind: Kind, project: str | None) -> set[str]:
        """With what its plugins provide."""
        key = agent.name, kind, project
        if key not in self._present:
            names = self._present[key] = agent.provided_names(kind, [project] if project else [])
            with suppress(Failure):  # a project's broken file has been reported
                if kind is Kind.SERVER:
                    names |= {found.name for found in agent.servers.found(None, project)}
                else:
                    skills = [found.skill for found in skills_of(agent, project)]
                    names |= {name for skill in skills for name in (skill.name, os.path.basename(skill.path))}
        return self._present[key]

    def _set(self, layer: Layer, kind: Kind, key: str, value: object, agents: Collection[str]) -> None:
        self._rules.set(layer.id, kind, key, value, agents)
        if kind is Kind.SERVER:
            self._changed_servers.append((layer.id, key))
