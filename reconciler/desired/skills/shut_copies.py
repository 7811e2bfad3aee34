"""Our copy of a skill, in whose frontmatter an agent has set its own key for off. That is a switch, and no edit."""

import os
from contextlib import suppress

from reconciler.core.problems import Failure
from reconciler.core.skills import SKILL_FILE, File, Files, Skill
from reconciler.core.slots import FOLDER, FolderState, Slot
from reconciler.desired.skills.context import SkillPlan
from reconciler.desired.skills.site import Site
from reconciler.desired.skills.twins import are_same_files
from reconciler.disk.reading import read_text
from reconciler.disk.skill_files import content_of, files_of
from reconciler.formats.frontmatter import FLAG_KEYS, is_set, with_keys
from reconciler.formats.text import decode
from reconciler.observed.inputs import Inputs


def take_over_shut_copies(site: Site, plan: SkillPlan) -> None:
    """One that otherwise equals a source's skill may be replaced or removed unasked, since nothing of it is lost."""
    key, inputs = site.agent_skills.support.off_key, site.inputs
    if not key:
        return
    for path, record in inputs.ownership.placed_by_us.items():
        is_copy_here = isinstance(record.state, FolderState) and os.path.dirname(path) == site.own_root
        copy = inputs.disk.skill(path) if is_copy_here and _has_key(path, key) else None
        if copy and any(is_only_shut(inputs, copy, key, one) for one in plan.available.offered):
            plan.claims.agreed.add(Slot(FOLDER, path))


def is_only_shut(inputs: Inputs, copy: Skill, key: str, offered: Skill) -> bool:
    """Whether the copy has this key set, and is otherwise the offered skill."""
    if copy.name != offered.name or not _has_key(copy.path, key):
        return False
    with suppress(Failure):  # such as one whose files have not been fetched
        theirs, has_private_files = files_of(offered), inputs.holds_left_behind(copy.path)
        own = {name: file for name, file in files_of(copy).items() if name in theirs or not has_private_files}
        return SKILL_FILE in own and SKILL_FILE in theirs and are_same_files(_bare(own, key), _bare(theirs, key))
    return False


def _has_key(folder: str, key: str) -> bool:
    with suppress(Failure):
        return is_set(read_text(os.path.join(folder, SKILL_FILE)) or "", key)
    return False


def _bare(files: Files, key: str) -> Files:
    """Without that key, and those that a manifest sets in a copy."""
    text = with_keys(decode(content_of(files[SKILL_FILE])), dict.fromkeys([key, "name", *FLAG_KEYS]))
    return {**files, SKILL_FILE: File.of_text(text, like=files[SKILL_FILE])}
