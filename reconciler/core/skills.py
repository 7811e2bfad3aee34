"""Skills: their files, their frontmatter, and who may invoke them."""

import os
import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from reconciler.core.digests import Digest, file_digest, sha256
from reconciler.core.layers import is_glob
from reconciler.core.paths import name_of
from reconciler.core.problems import Failure, Problem

SKILL_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
"""A name that every agent takes."""
SKILL_FILE = "SKILL.md"
OVERLAY_PREFIX = "_skillmcp-"
"""Starts the name of a folder of ours that stands in front of another skill. It sorts ahead of any skill's name."""
STUB_DESCRIPTION = "Switched off by skillmcp."
_MAX_NAME_BYTES = 240
"""With `OVERLAY_PREFIX`, it still fits the name of a file."""


def slug(text: str) -> str:
    """Any text as a name that a skill or a source may have."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")


def plain_name(text: str) -> str:
    """A skill's name as a manifest compares it and a folder can bear it: `Release Notes` is `release-notes`."""
    if SKILL_NAME.fullmatch(text):
        return text
    from unicodedata import normalize

    visible = "".join(char if char.isprintable() else " " for char in normalize("NFC", text.lower()))
    spelled = re.sub(r"(?<=[a-z])#(?![a-z0-9])", "-sharp-", visible).replace(
        "++", "-plus-plus-"
    )  # C, C# and C++ differ
    hyphenated = re.sub(r"[^a-z0-9_.\x80-\U0010ffff]+", "-", spelled)
    return hyphenated.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip("-._")


def is_folder_name(text: str) -> bool:
    """Whether a skill's folder may bear it: one visible step of a path, which is not kept for our overlays."""
    is_one_step = text.isprintable() and text == text.strip() and not re.search(r"[/\\]", text)
    return is_one_step and 0 < len(text.encode()) <= _MAX_NAME_BYTES and not text.startswith((".", OVERLAY_PREFIX))


def rule_name(text: str) -> str:
    """`plain_name` for a name, and the like for a glob."""
    return re.sub(r"[\s:]+", "-", text.lower()) if is_glob(text) else plain_name(text)


class Flags(NamedTuple):
    """Who may invoke a skill: the model by itself, and the user as `/name`."""

    model: bool = True
    user: bool = True

    def __and__(self, other: "Flags") -> "Flags":
        return Flags(self.model and other.model, self.user and other.user)

    def allows_all_of(self, other: "Flags") -> bool:
        return self & other == other

    def __str__(self) -> str:
        return _FLAG_WORDS[self]


ON = Flags(model=True, user=True)
OFF = Flags(model=False, user=False)
USER_ONLY = Flags(model=False, user=True)
MODEL_ONLY = Flags(model=True, user=False)
_FLAG_WORDS = {ON: "on", OFF: "off", USER_ONLY: "user only", MODEL_ONLY: "model only"}


def on_or_off(on: bool | None) -> Flags:
    return ON if on else OFF


class LoadCheck(Enum):
    """Something that an agent may ask of a skill before it loads it."""

    VALID_FRONTMATTER = auto()
    """Strict YAML with a lower-case name, a description, and flags that are booleans."""
    HAS_FRONTMATTER = auto()
    UTF8 = auto()
    STRICT_YAML = auto()
    NEARLY_YAML = auto()
    """It is YAML once values such as `Use when: x` are put in quotes."""
    NO_REPEATED_KEY = auto()
    HAS_NAME_KEY = auto()
    HAS_DESCRIPTION_KEY = auto()
    DESCRIPTION_IS_TEXT = auto()
    METADATA_IS_MAP = auto()
    NO_BOM = auto()
    FILE_IS_NO_LINK = auto()


class SkillMetadata(NamedTuple):
    """What a skill's frontmatter says."""

    name: str
    """What a manifest calls it: the name in its frontmatter if every agent takes that, or else its folder's."""
    description: str = ""
    flags: Flags = ON
    problem: Problem | None = None
    """Why the frontmatter is not valid. Some agents load the skill all the same."""
    bom: bool = False
    internal: bool = False
    """Its author hides it from globs, with `metadata.internal`."""
    marked_key: str | None = None
    """The flag that skillmcp set, on any machine, to switch off a skill that was partly off already."""
    failed: Mapping[LoadCheck, Problem] = {}
    """The checks that its frontmatter fails. With a `problem` and none of these, it could not be read at all."""
    own_name: str | None = None
    """The name in its frontmatter, where that is not `name`."""
    original_name: str | None = None
    """What its source calls it, if the manifest installs it `as` something else."""
    other_keys: tuple[str, ...] = ()
    """The keys of a valid frontmatter, beside the name and the description."""

    @property
    def alias(self) -> str | None:
        """The other name by which a rule may mean it."""
        return plain_name(self.own_name) if self.own_name else None

    @property
    def can_be_rewritten(self) -> bool:
        """Whether a copy can be given other flags, or another name."""
        needed = (LoadCheck.HAS_FRONTMATTER, LoadCheck.UTF8, LoadCheck.NEARLY_YAML, LoadCheck.NO_REPEATED_KEY)
        return not self.problem or (bool(self.failed) and self.failed.keys().isdisjoint(needed))


class Link(NamedTuple):
    """A symbolic link."""

    target: str

    @property
    def digest(self) -> Digest:
        return _link_digest(self.target)


@lru_cache(maxsize=2**15)  # a plan asks several times about each link
def _link_digest(target: str) -> Digest:
    return Digest(sha256(b"link " + os.fsencode(target))[:32])


class File(NamedTuple):
    """One file of a skill."""

    digest: Digest
    content: bytes | str | Link
    """Its bytes, the path of a file that holds them, or the link that it is."""
    mode: int = 0o777
    """The permissions that a copy may have at most."""

    @staticmethod
    def of_text(text: str, like: "File | None" = None) -> "File":
        """A file that we generate, with the permissions of the one that it is `like`."""
        data = text.encode()
        if like is None:
            return File(file_digest(data), data)
        return File(file_digest(data, like.executable), data, like.mode)

    @staticmethod
    def of_link(target: str) -> "File":
        link = Link(target)
        return File(Digest(link.digest + LINK_MARK), link)

    @property
    def executable(self) -> bool:
        return self.digest.endswith("x")


LINK_MARK = "l"
"""Ends the digest of a `File` that is a link."""
Files = Mapping[str, File]
"""By name inside the skill, with `/`."""
LITTER = frozenset((".DS_Store", "Thumbs.db"))
"""What Finder and Explorer leave in any folder that they show. It is no part of a skill, nor anyone's work."""


def is_litter(name: str) -> bool:
    return name.rpartition("/")[2] in LITTER


class Skill(NamedTuple):
    """A skill that a source offers, or that lies in one of an agent's roots."""

    metadata: SkillMetadata
    path: str
    """Its folder or single file, not followed if that is a link; for git, its path in the repository."""
    file: str
    """The real path of its Markdown."""
    target: str | None = None
    """What a link to it points at, if it may be linked."""
    source: str | None = None
    listed: Callable[[], Files] | None = None
    """Gives its files, unless they are simply everything under `target`."""

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def is_single_file(self) -> bool:
        return self.file == self.target

    @property
    def is_stub(self) -> bool:
        """Whether it is one of our skills that nobody can invoke, which hide a real one of their name."""
        return self.metadata.description == STUB_DESCRIPTION

    @property
    def is_overlay(self) -> bool:
        """Whether we made it only to stand in front of another skill."""
        return self.is_stub or name_of(self.path).startswith(OVERLAY_PREFIX)


def invalid_skill(problem: Problem) -> Failure:
    """The failure for a skill whose frontmatter has this problem."""
    return Failure(*problem.prefixed("an agent would drop this skill"))
