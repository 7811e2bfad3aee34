"""Twins: skills of the user's that have the very files of a source's skill, and lie elsewhere than we would place it.

`import` leaves such a skill where it is, as in `.agents/skills`, since other programs read it there.
"""

import os

from reconciler.core.skills import SKILL_FILE, Files, Skill
from reconciler.desired.skills.context import Task
from reconciler.desired.skills.frontmatter_flags import FrontmatterFlags
from reconciler.desired.skills.site import VisibleSkill
from reconciler.disk import look
from reconciler.disk.skill_files import digest_with_lf, files_of, read_file

_OFTEN_NOT_INSTALLED = "metadata.json"
"""The `skills` command leaves this file out."""


def contents_of(files: Files) -> dict[str, str]:
    """What makes two copies the same skill. Installers do not always keep the executable bit."""
    return {name: file.digest.removesuffix("x") for name, file in files.items() if name != _OFTEN_NOT_INSTALLED}


def are_same_files(one: Files, other: Files) -> bool:
    """Line ends make no difference, since git on Windows changes them by default."""
    ours, theirs = contents_of(one), contents_of(other)
    differing = (name for name in ours if ours[name] != theirs[name])
    return ours.keys() == theirs.keys() and all(digest_with_lf(one[n]) == digest_with_lf(other[n]) for n in differing)


def serving_twin(task: Task, offered: Skill, folder: str, visible: list[VisibleSkill]) -> VisibleSkill | None:
    """The twin that the agent uses, so that nothing need be placed for it until the source changes."""
    if not visible:
        return None
    site = task.site
    place = site.own_root + os.sep + folder
    if place in site.inputs.ownership.placed:
        return None
    in_use = visible if site.agent_skills.lists_every_copy else visible[:1]
    others = (one for one in in_use if one.root in site.roots and not site.is_managed(one))
    twin = next((one for one in others if has_files_of(one.skill, offered, task.plan.frontmatter)), None)
    if not twin or twin.skill.path == place or twin.skill.file == offered.file:
        return None
    # An agent that lets our root hide the others gets the skill there, so that it does not depend on them.
    can_be_hidden = site.agent_skills.support.hides_by_stub and twin.root != site.own_root
    return None if can_be_hidden and not look.lexists(place) else twin


def has_files_of(copy: Skill, offered: Skill, flags: FrontmatterFlags) -> bool:
    """It may have more, such as its private files. Flags that a manifest has set make no difference."""
    if copy.file == offered.file and copy.target == offered.target:
        return True
    theirs = flags.as_authored(offered, files_of(offered))
    wanted = contents_of(theirs)
    paths = {name: copy.file if name == SKILL_FILE else os.path.join(copy.path, name) for name in wanted}
    found = {name: read_file(path) for name, path in paths.items() if look.isfile(path)}
    return are_same_files(flags.as_authored(copy, {name: file for name, file in found.items() if file}), theirs)
