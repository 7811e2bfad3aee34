"""Which source's skill a stack of layers installs under a name."""

from collections.abc import Sequence
from typing import NamedTuple

from reconciler.agents.agent import Agent
from reconciler.core.claims import Claims
from reconciler.core.problems import Code
from reconciler.core.skills import OFF, Flags, Skill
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
            setting = inherit(stack, agent.name, inputs.machine, name, skill.source)
            flags = setting.flags(self._frontmatter.authors(skill)) if setting.definition else OFF
            if flags == OFF or not self._is_usable(agent, skill, flags):
                continue
            if choice and choice.skill.file != skill.file:
                message = f"sources {choice.skill.source} and {skill.source} both offer the skill {name}"
                hint = f"Add `{skill.source}/{name}: off`."
                self._claims.errors.append(inputs.manifest.problem(Code.CLASH, setting.definition, message, hint))
            choice = choice or Choice(skill, setting, flags)
        return choice

    def _is_usable(self, agent: Agent, skill: Skill, flags: Flags) -> bool:
        """An invalid skill can go only to an agent that loads it, and only as it is."""
        problem = skill.metadata.problem
        if not problem or (agent.skills.loads(skill) and flags == skill.metadata.flags):
            return True
        self._claims.warnings.append(problem.prefixed(f"skill {skill.name} is skipped"))
        return False
