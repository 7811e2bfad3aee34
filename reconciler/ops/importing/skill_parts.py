"""Which files of a skill may go into the dotfiles, which get committed."""

import os
import re
from collections.abc import Callable, Collection, Container
from typing import NamedTuple

from reconciler.core import credentials
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.skills import SKILL_FILE, File, Skill
from reconciler.core.slots import LeftBehind
from reconciler.disk import look
from reconciler.disk.skill_files import NOT_PART_OF_A_SKILL, content_of, files_of, private_names, read_files, walk
from reconciler.ops.reading import Reading

INSTALLED_PACKAGES = "installed packages"
_PACKAGE_FOLDERS = ("node_modules", ".venv")
_SHORTEST_SECRET = 4
_SHORTEST_SECRET_INSIDE_A_WORD = 8


class SkillParts(NamedTuple):
    """The files that may, and by name the reason for each thing that stays behind."""

    files: dict[str, File]
    left_behind: dict[str, str]


class Privacy(NamedTuple):
    """What tells a file with a credential, beyond its looks."""

    literal: Container[str]
    """`SKILL:FILE` for each file that only seems to hold one."""
    secrets: Collection[str]
    """The values that are in the private store, or on their way there."""

    def line_in(self, name: str, content: bytes) -> int | None:
        """The number of a line that holds a credential."""
        for secret in (os.fsencode(one) for one in self.secrets if len(one) >= _SHORTEST_SECRET):
            edge = rb"\w" if len(secret) < _SHORTEST_SECRET_INSIDE_A_WORD else rb"(?!)"
            match = secret in content and re.search(rb"(?<!%b)%b(?!%b)" % (edge, re.escape(secret), edge), content)
            if match:
                return content.count(b"\n", 0, match.start()) + 1
        return credentials.in_file(name, content)


def own_parts(skill: Skill, is_published: Callable[[str], bool] = lambda _path: False) -> SkillParts:
    """All of its files, but for what lies outside it and what a package manager has put there.

    A link may lead out of it to a real path that `is_published` along with it.
    """
    left_behind: dict[str, str] = {}

    def follows(name: str) -> bool:
        if not (_is_part_of(skill, name) or is_published(look.realpath(os.path.join(str(skill.target), name)))):
            left_behind[name] = "a link that leads out of the skill"
        return name not in left_behind

    if skill.is_single_file:
        return SkillParts(files_of(skill), {})
    folder = str(skill.target)
    files = read_files(folder, walk(folder, NOT_PART_OF_A_SKILL.union(_PACKAGE_FOLDERS), follows))
    for inner in sorted({name[: name.rfind("/") + 1] for name in files}):
        packages = (inner + name for name in _PACKAGE_FOLDERS if look.lexists(os.path.join(folder, inner, name)))
        left_behind |= dict.fromkeys(packages, INSTALLED_PACKAGES)
    return SkillParts(files, left_behind)


def split_for_dotfiles(skill: Skill, parts: SkillParts, privacy: Privacy) -> SkillParts:
    """From its `own_parts`."""
    left_behind = parts.left_behind | dict.fromkeys(private_names(parts.files), "private")
    for name, file in parts.files.items():
        key = f"{skill.name}:{name}"
        line = None if name in left_behind or key in privacy.literal else privacy.line_in(name, content_of(file))
        if line and name == SKILL_FILE:
            message = "this line seems to hold a credential, so the skill is not imported"
            hint = "Move it into a file of its own, such as .env, which stays behind."
            raise Failure(Code.CREDENTIAL, message, skill.file, line, hint, remedies=[Fix.KEEP_LITERAL.of(key)])
        if line:
            left_behind[name] = f"line {line} seems to hold a credential"
    files = {name: file for name, file in parts.files.items() if name not in left_behind}
    return SkillParts(files, dict(sorted(left_behind.items())))


def leaving_behind(reading: Reading, skill: Skill, reasons: dict[str, str], copy: str) -> tuple[LeftBehind, Problem]:
    """What the ledger keeps for the skill's `copy` in the dotfiles, and the note that names those files."""
    named = ", ".join(f"{name} ({reason})" for name, reason in reasons.items())
    message = f"these stay where they are, out of the dotfiles, and still serve the skill on this machine: {named}"
    # By its real folder, since a copy that we install may replace a link on the way.
    paths = {name: reading.disk.real_parent(os.path.join(str(skill.target), name)) for name in reasons}
    known = {name: path for name, path in reading.ledger.left_behind.get(copy, {}).items() if look.lexists(path)}
    return paths | known, Problem(Code.LEFT_OUT, message, skill.path)


def _is_part_of(skill: Skill, link: str) -> bool:
    """Whether a link leads to somewhere in the skill, or to its own place in a folder that the skill mirrors, as stow does."""
    real = look.realpath(os.path.join(str(skill.target), link))
    mirrored = os.path.join(os.path.dirname(skill.file), *link.split("/"))
    return link == SKILL_FILE or within(real, str(skill.target)) or real == mirrored
