"""Which files of a skill may go into the dotfiles, which get committed."""

import os
from collections.abc import Container
from typing import NamedTuple

from reconciler.core import credentials
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Fix
from reconciler.core.skills import SKILL_FILE, File, Skill
from reconciler.disk.skill_files import NOT_PART_OF_A_SKILL, content_of, files_of, private_names, read_files, walk


class SkillParts(NamedTuple):
    """The files that may, and by name the reason for each thing that stays behind."""

    files: dict[str, File]
    left_behind: dict[str, str]


def split_for_dotfiles(skill: Skill, literal: Container[str]) -> SkillParts:
    """`literal` has `SKILL:FILE` for each file that only seems to hold a credential."""
    left_behind: dict[str, str] = {}

    def follows(name: str) -> bool:
        if not _is_part_of(skill, name):
            left_behind[name] = "a link that leads out of the skill"
        return name not in left_behind

    folder = str(skill.target)
    files = files_of(skill) if skill.is_single_file else read_files(folder, walk(folder, NOT_PART_OF_A_SKILL, follows))
    left_behind |= dict.fromkeys(private_names(files), "private")
    for name, file in files.items():
        key = f"{skill.name}:{name}"
        line = None if name in left_behind or key in literal else credentials.in_file(name, content_of(file))
        if line and name == SKILL_FILE:
            message = "this line seems to hold a credential, so the skill is not imported"
            hint = "Move it into a file of its own, such as .env, which stays behind."
            raise Failure(Code.CREDENTIAL, message, skill.file, line, hint, remedies=[Fix.KEEP_LITERAL.of(key)])
        if line:
            left_behind[name] = f"line {line} seems to hold a credential"
    return SkillParts(
        {name: file for name, file in files.items() if name not in left_behind}, dict(sorted(left_behind.items()))
    )


def _is_part_of(skill: Skill, link: str) -> bool:
    """Whether a link leads to somewhere in the skill, or to its own place in a folder that the skill mirrors, as stow does."""
    real = os.path.realpath(os.path.join(str(skill.target), link))
    mirrored = os.path.join(os.path.dirname(skill.file), *link.split("/"))
    return link == SKILL_FILE or within(real, str(skill.target)) or real == mirrored
