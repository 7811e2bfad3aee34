"""The skills that an agent finds in its roots, and how it has each."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from reconciler.agents.agent import Agent
from reconciler.core.paths import name_of, within
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import OFF, ON, Flags, Skill
from reconciler.disk.reading import is_folder, list_folder
from reconciler.disk.view import Disk
from reconciler.ops.reading import Reading
from reconciler.sources.finder import MAX_DEPTH, skill_folders


class FoundSkill(NamedTuple):
    """One skill, as one agent sees it."""

    skill: Skill
    agent: Agent | None = None
    """None for a skill in a folder that the user has named."""
    root: str = ""
    state: Flags = ON
    loads: bool = True
    is_hidden: bool = False
    """The agent uses another of its name."""
    is_denied: bool = False
    """A list in the agent's settings, which we never write, forbids it."""

    @property
    def is_in_use(self) -> bool:
        return self.loads and not self.is_hidden


def clone_around(reading: Reading, found: FoundSkill) -> str | None:
    """The repository that a skill lies in. One that holds the agent's whole root, or the manifest, is the dotfiles."""
    top = reading.disk.repository(str(found.skill.target))
    if not top or within(reading.path, top) or (found.root != top and within(found.root, top)):
        return None
    return None if within(reading.disk.real(reading.machine.home), top) else top


def skills_of(agent: Agent, project: str | None) -> Iterator[FoundSkill]:
    """Those of one layer, strongest first. A skill behind a stub or copy of ours has that one's state."""
    skills = agent.skills
    others = {*agent.other_tools.bundled_roots(), *(skills.real_roots(None) if project else ())}
    winners: set[str] = set()
    overlaid: dict[str, Flags] = {}
    for root in (root for root in skills.real_roots(project) if root not in others):
        for skill in skills.found_in(root):
            loads = skills.loads(skill)
            state = skills.state_of(skill, project) if loads else OFF
            if skill.is_overlay:
                overlaid[skill.name] = state
                continue
            rivalry = skill.file if skills.lists_every_copy else skills.name_of(skill)
            is_denied = bool(skills.denied_by(skill, project))
            yield FoundSkill(skill, agent, root, overlaid.get(skill.name, state), loads, rivalry in winners, is_denied)
            if loads:
                winners.add(rivalry)


def plugins_left_out(disk: Disk, agent: Agent) -> Iterator[Problem]:
    """For the plugins in its global roots that are not skills too. A user who put one there expects it to come along."""
    for folder in agent.skills.plugin_folders(None):
        if not disk.skill(folder):
            message = f"left out {name_of(folder)}: it is a plugin of {agent.title}, with no SKILL.md at its top"
            hint = "It stays on this machine. To manage its skills instead, move their folders up beside it."
            yield Problem(Code.LEFT_OUT, message, folder, hint=hint)


def skills_under(disk: Disk, top: str) -> list[FoundSkill]:
    """The skills under a real folder that no agent reads."""
    visited: set[str] = set()

    def skill_at(place: str) -> Skill | None:
        return disk.skill(os.path.join(top, place) if place else top)

    def subfolders(place: str) -> list[str]:
        folder = disk.real(os.path.join(top, place))
        is_new = folder not in visited
        visited.add(folder)
        return sorted(entry.name for entry in list_folder(folder) if is_folder(entry)) if is_new else []

    skills = map(skill_at, skill_folders(lambda place: skill_at(place) is not None, subfolders, MAX_DEPTH))
    return [FoundSkill(skill) for skill in skills if skill and not skill.is_overlay]
