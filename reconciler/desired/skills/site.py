"""A site: one agent in one layer, and what lies in its skill roots."""

from functools import cached_property
from typing import NamedTuple

from reconciler.agents.agent import Agent
from reconciler.core.paths import parent_of
from reconciler.core.skills import Flags, Skill
from reconciler.observed.inputs import Inputs
from reconciler.observed.projects import Project


class VisibleSkill(NamedTuple):
    """A skill that an agent will see."""

    skill: Skill
    root: str
    flags: Flags
    """What its files say to this agent."""
    placed_for: str | None = None
    """The agent for which this plan places it, if the plan does."""

    @property
    def is_planned(self) -> bool:
        """Whether this plan puts it there, rather than finding it there."""
        return self.placed_for is not None


Visible = dict[str, list[VisibleSkill]]
"""By name, the winner first."""


class Site:
    """One agent in the global layer or in one project: its roots, and the skills that lie in them now."""

    def __init__(self, agent: Agent, inputs: Inputs, project: Project | None) -> None:
        self.agent = agent
        self.agent_skills = agent.skills
        self.inputs = inputs
        self.project = project
        self.folder = project.path if project else None
        self.layer = project.layer if project else inputs.manifest.base
        self.rules = self.layer.skills
        self.stack = [inputs.manifest.base.skills, self.rules] if project else [self.rules]
        self.own_root = inputs.disk.real(agent.skills.own_root(self.folder))
        self.roots = agent.skills.real_roots(self.folder)

    @property
    def is_at_home(self) -> bool:
        """Whether its own root is one that the agent reads in every project."""
        return self.agent_skills.own_root(self.folder) in self.agent_skills.roots(None)

    @cached_property
    def by_root(self) -> dict[str, list[Skill]]:
        """All but what this manifest has placed, since each plan claims that afresh."""
        return {root: self.agent_skills.found_in(root, skip=self.inputs.ownership.placed_by_us) for root in self.roots}

    @cached_property
    def found(self) -> list[Skill]:
        """Those of them that count."""
        return [skill for skills in self.by_root.values() for skill in skills if self.counts(skill)]

    @cached_property
    def files(self) -> set[str]:
        return {skill.file for skill in self.found}

    def counts(self, skill: Skill) -> bool:
        """Whether the agent may load it, and it is no leftover of ours."""
        return self.agent_skills.may_load(skill) and not self.is_leftover(skill)

    def is_managed(self, visible: VisibleSkill) -> bool:
        """Whether a manifest has put it there, or this plan will."""
        return visible.is_planned or visible.skill.path in self.inputs.ownership.placed

    def is_leftover(self, skill: Skill) -> bool:
        """Whether it is a stub, or a copy with other flags, whose manifest or whose ledger is gone."""
        ownership = self.inputs.ownership
        record = ownership.placed.get(skill.path)
        if not record:
            return skill.is_overlay
        return ownership.orphaned(record) and (skill.is_overlay or not record.source)

    def holds_already(self, offered: Skill) -> bool:
        """Whether a source's skill is at its destination, because the source is this very root."""
        return bool(offered.target) and self.own_root in (parent_of(offered.path), parent_of(str(offered.target)))

    @cached_property
    def has_switches(self) -> bool:
        """Whether the agent's settings switch any skill. If not, there is no need to look each one up."""
        if self.agent_skills.has_switches(self.folder):
            return True
        files = {slot.path for slot in self.agent_skills.switch_lists(self.folder)}
        # A list that is empty may be so because we took a name out of it.
        return not files.isdisjoint(self.inputs.ownership.paths)
