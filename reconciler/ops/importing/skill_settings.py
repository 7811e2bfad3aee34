"""What the agents' settings and projects say about the skills that come in, beyond their global state."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress

from reconciler.agents.agent import Agent
from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.skills import OFF, ON, Flags, Skill
from reconciler.core.wording import some_of
from reconciler.disk import look
from reconciler.manifest.draft import Draft
from reconciler.manifest.paths import project_layer
from reconciler.manifest.values import flags_value, switch_value
from reconciler.ops.importing.drafted import RuleKey
from reconciler.ops.importing.found_skills import FoundSkill, skills_of
from reconciler.ops.importing.projects import projects_of
from reconciler.ops.importing.rule_agents import RuleAgents
from reconciler.ops.reading import Reading

_MOST_NAMED = 12


class SkillSettings:
    """The settings about global skills that are being `taken`. What a manifest cannot say is named in one note."""

    def __init__(self, reading: Reading, taken: Sequence[FoundSkill], folder: str) -> None:
        self._reading, self._folder = reading, folder
        self._taken = {agent: [one for one in taken if one.agent is agent] for agent in reading.agents.managed}
        self._left_out: list[str] = []

    def write(self, draft: Draft) -> None:
        """Give each project a rule for a skill that has another state there."""
        reading = self._reading
        for (layer, name), states in self._states_in_projects().items():
            state = min(states.values())
            agents = [agent for agent in states if states[agent] == state]
            if name in draft.section(layer, Kind.SKILL):
                continue
            RuleAgents(reading.manifest, draft).set(layer, Kind.SKILL, name, _value_for(state), agents)
            self._left_out += [f"{agent}'s state of {name} in {layer.key}" for agent in states if agent not in agents]

    def _states_in_projects(self) -> dict[RuleKey, dict[str, Flags]]:
        reading = self._reading
        states: dict[RuleKey, dict[str, Flags]] = {}
        for agent, taken in self._taken.items():
            for project in self._projects(agent) if taken else ():
                with suppress(Failure):  # the agent cannot read that project's file either
                    for name, state in self._other_states(agent, taken, project):
                        layer = project_layer(reading.manifest, reading.machine, project)
                        states.setdefault((layer, name), {})[agent.name] = state
        return states

    def _other_states(self, agent: Agent, taken: Sequence[FoundSkill], project: str) -> Iterator[tuple[str, Flags]]:
        """Settings that git tracks come with their repository."""
        skills = agent.skills
        files = skills.places.switch_files(skills.support.switches, project)
        has_switches = any(look.exists(file) and not self._reading.disk.tracked(file) for file in files)
        has_denials = any(skills.places.value(place, project) for place in skills.support.denials)
        for found in (one for one in taken if (has_switches or has_denials) and not one.is_denied):
            skill = found.skill
            if self._reading.inputs.is_switched_by_team(agent.name, Kind.SKILL, skill.name, project):
                continue
            denial = skills.denied_by(skill, project)
            if denial and not self._reading.disk.tracked(denial):
                yield skill.name, OFF
            elif has_switches and (state := skills.state_of(skill, project)) != skills.state_of(skill, None):
                yield skill.name, state

    def _projects(self, agent: Agent) -> list[str]:
        """Not the home, whose skills are the global ones."""
        root = agent.skills.own_root
        real, projects = self._reading.disk.real, projects_of(self._reading, agent, self._folder)
        home = real(self._reading.machine.home)
        return [project for project in projects if project != home and real(root(project)) != real(root(None))]

    def note_skills_of_projects(self, taken: Container[str]) -> None:
        """Those that neither a repository nor a manifest has."""
        reading = self._reading
        for agent in self._taken:
            for project in self._projects(agent):
                with suppress(Failure):
                    own = [one.skill for one in skills_of(agent, project) if self._is_only_here(one.skill)]
                    where = reading.machine.short(project)
                    self._left_out += [
                        f"skill {skill.name} of {where} (import it by name there)"
                        for skill in own
                        if skill.name not in taken
                    ]

    def _is_only_here(self, skill: Skill) -> bool:
        reading = self._reading
        is_named = any(layer.skills.defines(skill.name) for layer in reading.manifest.projects.values())
        return not (is_named or skill.path in reading.inputs.ownership.placed or reading.disk.tracked(skill.file))

    def _unknown_settings(self) -> Iterator[str]:
        for agent, taken in self._taken.items():
            for found in taken:
                skill = found.skill
                if found.is_denied:
                    yield f"{agent.title}'s denial of {skill.name} (elsewhere it is not given that skill)"
                for switch in agent.skills.switches(agent.skills.name_of(skill), skill.file, None):
                    value = self._reading.snapshot.find(switch.slot)
                    if isinstance(value, str) and switch.state_of(value) is None:
                        yield f"{agent.title}'s {switch.slot.selector[0]} for {skill.name}"

    @property
    def notes(self) -> list[Problem]:
        named = list(dict.fromkeys([*self._unknown_settings(), *self._left_out]))
        return [Problem(Code.LEFT_OUT, f"these stay on this machine: {some_of(named, _MOST_NAMED)}")] if named else []


def _value_for(state: Flags) -> object:
    if state in (ON, OFF):
        return switch_value(state == ON)
    return flags_value(state.model, state.user)
