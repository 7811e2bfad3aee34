"""A copy of a skill, in whose frontmatter an agent has set its own key for off. That is a switch, and no edit."""

import os
from collections.abc import Container, Iterable
from contextlib import suppress

from reconciler.agents.skills import AgentSkills
from reconciler.core.problems import Failure
from reconciler.core.skills import SKILL_FILE, File, Files, Skill
from reconciler.core.slots import FOLDER, FolderState, Slot
from reconciler.desired.skills.context import SkillPlan
from reconciler.desired.skills.site import Site
from reconciler.desired.skills.twins import are_same_files
from reconciler.disk.skill_files import content_of, files_of
from reconciler.formats.frontmatter import with_keys
from reconciler.formats.text import decode


def take_over_shut_copies(site: Site, plan: SkillPlan) -> None:
    """One of ours that has no other edit may be replaced or removed unasked, since nothing of it is lost."""
    if not site.agent_skills.support.off_key:
        return
    for path, record in site.inputs.ownership.placed_by_us.items():
        is_copy_here = isinstance(record.state, FolderState) and os.path.dirname(path) == site.own_root
        copy = site.inputs.disk.skill(path) if is_copy_here else None
        if copy and is_only_shut(site.agent_skills, copy, plan.available.offered):
            plan.claims.agreed.add(Slot(FOLDER, path))


def is_only_shut(skills: AgentSkills, copy: Skill, offered: Iterable[Skill]) -> bool:
    """Whether the copy has the key set, and is otherwise as we wrote it, or just like one of the offered skills."""
    if not (skills.support.off_key and skills.is_shut(copy)):
        return False
    has_private_files = skills.inputs.holds_left_behind(copy.path)

    def own_files(expected: Container[str]) -> Files:
        files = without_off_key(skills, files_of(copy))
        return {name: file for name, file in files.items() if name in expected or not has_private_files}

    record = skills.inputs.ownership.placed_by_us.get(copy.path)
    if record and isinstance(record.state, FolderState):
        with suppress(Failure):
            if record.state == {name: file.digest for name, file in own_files(record.state).items()}:
                return True
    for namesake in (one for one in offered if one.name == copy.name):
        with suppress(Failure):  # such as one whose files have not been fetched
            theirs = without_off_key(skills, files_of(namesake))
            if are_same_files(own_files(theirs), theirs):
                return True
    return False


def without_off_key(skills: AgentSkills, files: Files) -> dict[str, File]:
    key = skills.support.off_key
    if not key or SKILL_FILE not in files:
        return dict(files)
    text = with_keys(decode(content_of(files[SKILL_FILE])), {key: None})
    return {**files, SKILL_FILE: File.of_text(text, like=files[SKILL_FILE])}
