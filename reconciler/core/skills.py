"""Skills: their files, their frontmatter, and who may invoke them."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from reconciler.core.problems import Problem

SKILL_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
SKILL_FILE = "SKILL.md"


class Flags(NamedTuple):
    """Who may invoke a skill."""

    model: bool = True
    user: bool = True

    def __and__(self, other: "Flags") -> "Flags":
        return Flags(self.model and other.model, self.user and other.user)

    def __str__(self) -> str:
        return ("off", "user only", "model only", "on")[2 * self.model + self.user]


ON, OFF, USER_ONLY = Flags(True, True), Flags(False, False), Flags(False, True)


class SkillMetadata(NamedTuple):
    """A skill's frontmatter. `problem` is why dsh would drop the skill."""

    name: str
    description: str = ""
    flags: Flags = ON
    problem: Problem | None = None
    bom: bool = False
    internal: bool = False
    """Its author hides it from globs, with `metadata.internal`."""


class File(NamedTuple):
    """One file of a skill: its bytes, or the path that holds them."""

    digest: str
    content: bytes | str

    @property
    def executable(self) -> bool:
        return self.digest.endswith("x")


class Skill(NamedTuple):
    """A skill that a source offers, or that lies in one of an agent's roots."""

    metadata: SkillMetadata
    path: str
    """Its folder or flat file, not followed if that is a link; for git, its path in the repository."""
    file: str
    """The real path of its Markdown."""
    target: str | None = None
    """What a link to it points at, if it may be linked."""
    source: str | None = None
    listed: Callable[[], Mapping[str, File]] | None = None
    """Its files, unless they are simply everything under `target`."""
