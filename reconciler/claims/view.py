"""What one agent would see in one layer if that layer said nothing."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from reconciler.claims.agent import Agent
from reconciler.claims.contents import Contents, is_overlay
from reconciler.claims.context import Project
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import SKILL_FILE, Flags, Skill
from reconciler.disk import loops


class Seen(NamedTuple):
    """A skill that the agent will see."""

    skill: Skill
    root: str
    flags: Flags
    """What its files say to this agent."""
    placed_for: str | None = None
    """The agent for which this plan places it."""


View = dict[str, list[Seen]]
"""By name, the winner first."""

Placements = dict[str, list[Seen]]
"""By root, what this plan puts there. Agents read each other's roots, so they all share one."""


class Site:
    """One agent in one layer: its roots, and what lies in them."""

    def __init__(self, agent: Agent, project: Project | None, contents: Contents, placements: Placements) -> None:
        self.agent, self.project, self.contents, self.placements = agent, project, contents, placements
        self.context = context = agent.context
        self.folder = project.path if project else None
        self.layer = project.layer if project else context.manifest.base
        self.stack = [context.manifest.base.skills, *([self.layer.skills] if project else [])]
        self.wider: View = {}
        self.home = context.disk.real(agent.skill_home(self.folder))
        self.roots = list(dict.fromkeys(map(context.disk.real, agent.skill_roots(self.folder))))

    @cached_property
    def _found(self) -> dict[str, list[Skill]]:
        """By root, all but what this manifest has placed: each plan claims that afresh."""
        return {root: list(self.agent.skills_in(root, self.context.placed_by_us)) for root in self.roots}

    @cached_property
    def found(self) -> list[Skill]:
        return [skill for skills in self._found.values() for skill in skills if self._counts(skill)]

    @cached_property
    def files(self) -> set[str]:
        return {skill.file for skill in self.found}

    def is_leftover(self, skill: Skill) -> bool:
        """Whether it is a stub or a reflagged copy whose manifest is gone, or whose ledger is."""
        if record := self.context.placed.get(skill.path):
            return self.context.orphaned(record) and (is_overlay(skill) or not record.source)
        return is_overlay(skill)

    def _counts(self, skill: Skill) -> bool:
        may_load = not self.agent.faults_known if skill.metadata.problem else self.agent.loads(skill)
        return may_load and not self.is_leftover(skill)

    def view(self, wider: View) -> View:
        self.wider, obeyed, view = wider, self.agent.obeyed, View()
        for root, skills in self._found.items():
            for placed in self.placements.get(root, ()):
                view.setdefault(placed.skill.metadata.name, []).append(placed._replace(flags=obeyed(placed.flags)))
            for skill in filter(self._counts, skills):
                flags = obeyed(self.contents.coming_flags(skill))
                view.setdefault(skill.metadata.name, []).append(Seen(skill, root, flags))
        for name, seen in wider.items():
            here = view.get(name, [])
            view[name] = seen + here if self.agent.global_skill_wins else here + seen
        return view

    def lies_here(self, skill: Skill) -> bool:
        """Whether a source's skill is at its destination already, because the source is this very root."""
        if not skill.target:
            return False
        return self.home in (skill.path.rpartition(os.sep)[0], skill.target.rpartition(os.sep)[0])

    def may_be_toggled(self, name: str) -> bool:
        """False for most skills, which saves looking each one up in the agent's settings."""
        return self._has_toggles or name in self.contents.toggled

    @cached_property
    def _has_toggles(self) -> bool:
        any_skill = ("", os.path.join(self.home, SKILL_FILE))
        slots = [t.slot for folder in {self.folder, None} for t in self.agent.skill_toggles(*any_skill, folder)]
        # A list that is empty may be so because we took a name out of it.
        paths = {slot.path for slot in slots}
        return any(map(self.context.siblings, slots)) or any(slot.path in paths for slot in self.context.records)

    def faults(self) -> Iterator[Problem]:
        """What lies in dsh's roots and keeps skills from it."""
        context, title = self.context, self.agent.title
        for root, skills in self._found.items() if self.agent.faults_known else ():
            for skill in skills:
                name, problem = skill.metadata.name, skill.metadata.problem
                if problem:
                    yield problem._replace(message=f"{title} drops the skill {name}: {problem.message}")
                elif is_overlay(skill) and self.is_leftover(skill) and not self.placed_at(root, skill.path):
                    message = f"this stands in front of skill {name} for {title}, and no manifest asks for it"
                    yield Problem(Code.UNSUPPORTED, message, skill.path, None, "Remove it.")
            for entry in context.listing(root).values():
                if entry.path not in context.placed_by_us and entry.is_symlink() and loops(entry.path):
                    message = f"this link loops, which makes {title} drop every skill"
                    yield Problem(Code.UNSUPPORTED, message, entry.path, None, "Remove it.")

    def placed_at(self, root: str, entry: str) -> Seen | None:
        return next((placed for placed in self.placements.get(root, ()) if placed.skill.path == entry), None)
