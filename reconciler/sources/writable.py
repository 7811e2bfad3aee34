"""The skills that this system can hold. The lock pins the others too, so that it is the same on every system."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from reconciler.core.file_names import why_unwritable
from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.skills import SKILL_FILE, Skill


def writable_skills(chosen: Iterable[Skill], system: str, warnings: list[Problem]) -> Iterator[Skill]:
    """Any other is skipped with a warning, even if a rule names it: that rule holds on the user's other machines."""
    for skill in chosen:
        if reason := why_unwritable(_paths_of(skill), system):
            hint = "Ask its author for another name, or keep the skill to other systems with `when`."
            warning = Problem(Code.UNSUPPORTED, f"skill {skill.name} is skipped: {reason}", skill.file, hint=hint)
            warnings.append(warning.concerning(Kind.SKILL, skill.name))
        else:
            yield skill


def _paths_of(skill: Skill) -> list[str]:
    """Files that lie on this disk already have names that it can hold."""
    names: Iterable[str] = [SKILL_FILE]
    with suppress(Failure):  # it is raised again when the skill is placed
        names = skill.listed() if skill.listed else names
    return [f"{skill.name}/{name}" for name in names]
