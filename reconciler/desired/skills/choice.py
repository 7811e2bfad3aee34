"""Which source's skill a stack of layers installs under a name."""

from collections.abc import Sequence
from typing import NamedTuple

from reconciler.agents.agent import Agent
from reconciler.core.claims import Claims
from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import OFF, Flags, Skill, plain_name
from reconciler.desired.skills.frontmatter_flags import FrontmatterFlags
from reconciler.manifest.inheritance import Setting, inherit
from reconciler.manifest.model import Rules
from reconciler.sources.available import Available


class Choice(NamedTuple):
    """A source's skill, the rules that take it, and who may then invoke it."""

    skill: Skill
    setting: Setting
    flags: Flags


class Chooser:
    """Picks among the skills that the sources offer. Problems go to `claims`."""

    def __init__(self, available: Available, frontmatter: FrontmatterFlags, claims: Claims) -> None:
        self._frontmatter = frontmatter
        self._claims = claims
        self._skipped: dict[Problem, tuple[int, list[str]]] = {}
        """For each reason to skip a skill: the index of its warning, and the agents that it holds for."""
        self.by_name: dict[str, list[Skill]] = {}
        """By name, the skills that some rule takes."""
        for skill in available.chosen:
            # An agent's root can be a source. Without the ledger, our own stubs there would pass for its skills.
            if not skill.is_overlay:
                self.by_name.setdefault(skill.name, []).append(skill)

    def choose(self, agent: Agent, stack: Sequence[Rules], name: str) -> Choice | None:
        """None if no source's skill of this name is on."""
        inputs = self._frontmatter.inputs
        choice = None
        for skill in self.by_name.get(name, ()):
            setting = inherit(stack, agent.name, inputs.machine, name, skill.source, skill.metadata.alias)
            flags = setting.flags(self._frontmatter.authors(skill)) if setting.definition else OFF
            if flags == OFF or not self._is_usable(agent, skill, flags):
                continue
            if choice and choice.skill.file != skill.file:
                message = f"sources {choice.skill.source} and {skill.source} both offer the skill {name}"
                key = inputs.manifest.key_of(str(skill.source), name)
                hint = f"Add `{key}: off`, or keep both with `{key}: {{as: {plain_name(f'{skill.source}-{name}')}}}`."
                self._claims.errors.append(inputs.manifest.problem(Code.CLASH, setting.definition, message, hint))
            choice = choice or Choice(skill, setting, flags)
        return choice

    def _is_usable(self, agent: Agent, skill: Skill, flags: Flags) -> bool:
        """A skill goes only to an agent that loads it. One that cannot be rewritten goes only as it is."""
        metadata = skill.metadata
        problem = agent.skills.objection_to(skill)
        if not problem and flags != metadata.flags and not metadata.can_be_rewritten:
            problem = metadata.problem
        if problem:
            self._warn_once(agent, skill, problem)
        return not problem

    def _warn_once(self, agent: Agent, skill: Skill, problem: Problem) -> None:
        warnings = self._claims.warnings
        index, titles = self._skipped.setdefault(problem, (len(warnings), []))
        if agent.title not in titles:
            titles.append(agent.title)
        is_for_all = len(titles) == len(self._frontmatter.inputs.manifest.agents)
        whom = "" if is_for_all else f" for {' and '.join(titles)}"
        warnings[index : index + 1] = [
            problem.prefixed(f"skill {skill.name} is skipped{whom}").concerning(Kind.SKILL, skill.name)
        ]
