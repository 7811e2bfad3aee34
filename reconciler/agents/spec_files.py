"""The vocabulary for an agent's settings: its files, the places in them, and its switches. See `spec`."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from reconciler.core.skills import OFF, ON, Flags
from reconciler.core.slots import KeyPath

# Placeholders, for the keys of a `Place` and the values of a `Switch`.
THE_NAME = "{name}"
THE_LOWERCASE_NAME = "{lowercase name}"
THE_SHORT_NAME = "{short name}"
"""The name of a plugin's skill or server, without the plugin's."""
THE_FULL_NAME = "{full name}"
"""That as `PLUGIN:NAME`, however the agent lists it."""
THE_SKILL_FILE = "{skill file}"
THE_PLUGIN = "{plugin}"
THE_REPOSITORY = "{repository}"
"""The main checkout of the project's repository or, outside git, the project itself."""


class Ascent(Enum):
    """How far up from the working folder an agent reads each folder's project files."""

    NONE = auto()
    """It reads those of one folder."""
    IN_GIT = auto()
    """Up to the top of a repository."""
    ALWAYS = auto()
    """The same, and outside git too."""


class ConfigFile(NamedTuple):
    """One of an agent's settings files."""

    format: str
    """A key of `AgentSpec.formats`. The ledger stores it."""
    path: str
    preferred_path: str | None = None
    """The agent uses this instead, if it exists."""
    reads_both: bool = False
    """It reads `path` even so, and the preferred file only beats it."""
    moved_to: tuple[str, ...] = ()
    """Paths that each hang on a variable. The first whose variable is set counts instead of `path`."""
    locked: bool = False
    """The agent holds the folder `FILE.lock` while it writes."""

    def at(self, *keys: str) -> "Place":
        return Place(self, keys)


class Place(NamedTuple):
    """A value in a settings file."""

    file: ConfigFile
    keys: KeyPath

    @property
    def in_each_file(self) -> "list[Place]":
        """Strongest first. The two may turn out to be one file."""
        return [self, Place(self.file._replace(preferred_path=None), self.keys)] if self.file.reads_both else [self]


class RuleWords(NamedTuple):
    """The words of an agent's maps from names and globs to rules. See `RuleMaps`."""

    optional_ending: str = ""
    """A key with this ending also matches without it. So a name has a second key, which can go behind a glob."""
    denials: Sequence[tuple[object, object]] = ()
    """Each value that denies a tool, with the one by which we lift that."""

    def denies(self, value: object) -> bool:
        return self.lifted(value) is not None

    def lifted(self, value: object) -> object:
        return next((lifted for denying, lifted in self.denials if value == denying), None)


class Switch(NamedTuple):
    """An agent's own setting for turning one skill or server on and off."""

    place: Place
    values: Mapping[Flags, object]
    """What the place holds for ON, for OFF, and for any other state that it can express."""
    overrides_wider: bool = False
    """ON here undoes OFF in a wider layer."""
    personal: bool = False
    """Its file is not for a team to commit."""
    merged_from: Sequence[Place] = ()
    """Given if its map lies in one of these, weakest first, which the agent takes as `NestedRules` does."""
    words: RuleWords = RuleWords()
    """Those of these maps."""


LISTED = {ON: False, OFF: True}
"""The values of a switch that is a name in a list of things that are off. Only a JSON file can have one."""


class Switches(NamedTuple):
    """The switches of each layer. To switch off, we set the first. To switch on, we undo any that is set."""

    user: Sequence[Switch] = ()
    project: Sequence[Switch] = ()
