"""Sorts the sightings of one skill name into groups with the same files, and says which agents take each."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from reconciler.agents.agent import Agent
from reconciler.core.layers import GLOBAL, LayerId
from reconciler.core.problems import Code, Failure, Problem, raise_all
from reconciler.core.skills import OFF, ON, Flags, Skill, plain_name
from reconciler.desired.skills.frontmatter_flags import FrontmatterFlags
from reconciler.desired.skills.twins import contents_of
from reconciler.manifest.inheritance import UNSET, inherit
from reconciler.ops.importing.sightings import Sighting
from reconciler.ops.importing.skill_parts import SkillParts, own_parts
from reconciler.ops.reading import Reading

FlagOptions = tuple[tuple[str, bool], ...]
"""The `model` and `user` that a rule must have."""


@dataclass
class Group:
    """Copies of one skill."""

    parts: SkillParts
    seen: list[Sighting] = field(default_factory=list)
    on: dict[str, FlagOptions] = field(default_factory=dict)
    """The agents that should get it, each with the flags that give it the state which it has now."""
    off: list[str] = field(default_factory=list)

    @property
    def skill(self) -> Skill:
        return self.seen[0].skill

    def has_any(self, sightings: Iterable[Sighting]) -> bool:
        return any(one in self.seen for one in sightings)


class SkillGroups:
    """For one layer, whose folder is `project`. What cannot come in goes to `left_out`."""

    def __init__(self, reading: Reading, layer: LayerId, project: str | None, offered: dict[str, list[Skill]]) -> None:
        self._reading, self._project, self._offered = reading, project, offered
        self._stack = [reading.manifest.layer(one).skills for one in dict.fromkeys([GLOBAL, layer])]
        self._flags, self._managed = FrontmatterFlags(reading.inputs), reading.agents.managed
        self._parts: dict[str | None, SkillParts] = {}
        self.left_out: list[Problem] = []

    def of(self, name: str, wanted: Sequence[Sighting], everywhere: Sequence[Sighting]) -> list[Group]:
        """The groups of the `wanted` sightings that are news. `everywhere` are those of the manifest's agents."""
        open_agents = [agent for agent in self._managed if not self._is_settled(agent, name)]
        strangers = [one for one in wanted if one.agent not in self._managed]
        wanted = [*strangers, *(one for one in wanted if one.agent in open_agents)]
        if not (wanted and open_agents):
            return []
        groups = self._grouped(name, [*everywhere, *strangers])
        for agent in open_agents:
            self._assign_used(agent, everywhere, groups)
        lacking = [agent for agent in open_agents if not self._has_something(agent, name, everywhere)]
        return [group for group in groups if group.has_any(wanted) and self._is_taken(group, open_agents, lacking)]

    def _is_taken(self, group: Group, open_agents: Sequence[Agent], lacking: list[Agent]) -> bool:
        if not any(one.agent in self._managed for one in group.seen):
            self._give_to_all(group, lacking)
        if not (group.on or group.off):
            self._explain(group, open_agents)
        return bool(group.on or group.off)

    def _is_settled(self, agent: Agent, name: str) -> bool:
        """Whether the manifest has a say already in which skill of this name the agent gets."""
        named = (rule for rules in self._stack for rule in rules.exact.get(name, ()) if rule.source)
        if any(rule.agents is None or agent.name in rule.agents for rule in named):
            return True
        machine, offered = self._reading.machine, self._offered.get(name, ())
        return any(inherit(self._stack, agent.name, machine, name, skill.source).definition for skill in offered)

    def _grouped(self, name: str, seen: Sequence[Sighting]) -> list[Group]:
        groups: dict[object, Group] = {}
        for one in sorted(seen, key=lambda one: not one.is_in_use):
            skill = one.skill
            try:
                if not name or name != plain_name(name):
                    raise Failure(Code.LEFT_OUT, "a manifest cannot hold its name", skill.path, hint="Rename it.")
                if skill.target not in self._parts:
                    self._parts[skill.target] = own_parts(skill)
                parts = self._parts[skill.target]
                if not parts.files:
                    raise_all(filter(None, [skill.metadata.problem]))
            except Failure as failure:
                self.left_out.append(failure.problem.prefixed(f"left out skill {name}"))
                continue
            outside = {os.path.realpath(os.path.join(str(skill.target), inner)) for inner in parts.left_behind}
            key = frozenset(contents_of(parts.files).items()), frozenset(outside)
            groups.setdefault(key, Group(parts)).seen.append(one)
        return list(groups.values())

    def _assign_used(self, agent: Agent, everywhere: Sequence[Sighting], groups: Sequence[Group]) -> None:
        """A rule stands for one skill of a name, and installing that would push any second one aside."""
        in_use = [(one, group) for group in groups for one in group.seen if one.agent is agent and one.is_in_use]
        if not in_use:
            return
        seen, group = min(in_use, key=lambda pair: (pair[0].state == OFF, everywhere.index(pair[0])))
        own_root = self._own_root(agent)
        in_own_root = [one for one in everywhere if (one.agent, one.root, one.loads) == (agent, own_root, True)]
        rivals = [one for one, other in in_use if other is not group and one.state != OFF]
        if len(in_own_root) > 1 or (rivals and agent.spec.skills.switches.user):
            self._leave_out(seen, f"{agent.title} has two skills of this name", "Rename or remove one.")
        else:
            self._assign(agent, seen, group)

    def _assign(self, agent: Agent, seen: Sighting, group: Group) -> None:
        state = self._state(agent, seen)
        if state == OFF:
            group.off.append(agent.name)
            return
        options = self._options(agent, seen.skill, state)
        is_for_model = dict(options).get("model", self._plain_state(seen.skill).model)
        # Its own copy would be given that flag, which any agent that reads the same folder would see.
        if seen.skill.path == self._place(agent, seen.skill.name) and is_for_model != seen.skill.metadata.flags.model:
            for other in group.seen:
                reader = other.agent
                is_moved = reader and reader is not agent and other.is_in_use and other.skill.path == seen.skill.path
                if reader and is_moved and other.state.model != is_for_model and reader.skills.reads_flags:
                    reason = f"it is {state} for {agent.title} and {other.state} for {reader.title}, in one folder"
                    self._leave_out(seen, reason, f"{agent.title} keeps it as it is on this machine.")
                    return
        group.on[agent.name] = options

    def _state(self, agent: Agent, seen: Sighting) -> Flags:
        """What the manifest says of the bare name counts, even if it has not been applied yet."""
        skill, machine = seen.skill, self._reading.machine
        setting = inherit(self._stack, agent.name, machine, skill.name, alias=agent.skills.alias_of(skill))
        if setting == UNSET:
            return seen.state
        return agent.skills.nearest_state(setting.flags(agent.skills.obeyed(self._flags.authors(skill))))

    def _plain_state(self, skill: Skill) -> Flags:
        """What a plain `on` makes of it."""
        authors = self._flags.authors(skill)
        return ON if authors == OFF else authors

    def _options(self, agent: Agent, skill: Skill, state: Flags) -> FlagOptions:
        plain = self._plain_state(skill)
        options = {}
        if state.model != (plain.model and not agent.skills.opened_to_model(skill)):
            options["model"] = state.model
        if state.user != plain.user and agent.spec.skills.obeys.user:
            options["user"] = state.user
        return tuple(options.items())

    def _own_root(self, agent: Agent) -> str:
        return self._reading.disk.real(agent.skills.own_root(self._project))

    def _place(self, agent: Agent, name: str) -> str:
        return os.path.join(self._own_root(agent), name)

    def _has_something(self, agent: Agent, name: str, everywhere: Sequence[Sighting]) -> bool:
        return any(one.agent is agent for one in everywhere) or os.path.lexists(self._place(agent, name))

    def _give_to_all(self, group: Group, lacking: list[Agent]) -> None:
        """A skill that none of the manifest's agents has is for all that lack its name, in the state that it has."""
        seen = group.seen[0]
        plain = self._plain_state(seen.skill)
        for agent in [
            one
            for one in lacking
            if seen.is_in_use and (one.skills.loads(seen.skill) or not seen.skill.metadata.problem)
        ]:
            lacking.remove(agent)
            if seen.state == OFF or seen.skill.metadata.flags == OFF:
                group.off.append(agent.name)
            else:
                group.on[agent.name] = (("model", False),) if plain.model and not seen.state.model else ()

    def _explain(self, group: Group, open_agents: Sequence[Agent]) -> None:
        """For a group that no agent takes. There is nothing to say of one that the manifest accounts for."""
        seen, skill = group.seen[0], group.skill
        is_settled = any(
            one.is_in_use and one.agent in self._managed and one.agent not in open_agents for one in group.seen
        )
        is_explained = any(problem.path == one.skill.path for problem in self.left_out for one in group.seen)
        if is_settled or is_explained or any(one.file == skill.file for one in self._offered.get(skill.name, ())):
            return
        if skill.metadata.problem:
            self.left_out.append(skill.metadata.problem.prefixed(f"left out skill {skill.name}"))
        elif not seen.loads:
            self._leave_out(seen, "no agent loads it")
        else:
            self._leave_out(seen, "another skill of this name is used in its place")

    def _leave_out(self, seen: Sighting, reason: str, hint: str | None = None) -> None:
        message = f"left out skill {seen.skill.name}: {reason}"
        self.left_out.append(Problem(Code.LEFT_OUT, message, seen.skill.path, hint=hint))
