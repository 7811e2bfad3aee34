"""The vocabulary for an agent's settings: its files, the places in them, and its switches. See `spec`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from reconciler.core.skills import OFF, ON, Flags
from reconciler.core.slots import KeyPath

# Placeholders, for the keys of a `Place` and the values of a `Switch`.
THE_NAME = "{name}"
THE_LOWERCASE_NAME = "{lowercase name}"
THE_SKILL_FILE = "{skill file}"
THE_PLUGIN = "{plugin}"
THE_REPOSITORY = "{repository}"
"""The main checkout of the project's repository or, outside git, the project itself."""


class ConfigFile(NamedTuple):
    """One of an agent's settings files."""

    format: str
    """A key of `AgentSpec.formats`. The ledger stores it."""
    path: str
    older_path: str | None = None
    """The agent uses this instead, if it exists."""
    locked: bool = False
    """The agent holds the folder `FILE.lock` while it writes."""

    def at(self, *keys: str) -> "Place":
        return Place(self, keys)


class Place(NamedTuple):
    """A value in a settings file."""

    file: ConfigFile
    keys: KeyPath


class Switch(NamedTuple):
    """An agent's own setting for turning one skill or server on and off."""

    place: Place
    values: Mapping[Flags, object]
    """What the place holds for ON, for OFF, and for any other state that it can express."""
    overrides_wider: bool = False
    """ON here undoes OFF in a wider layer."""
    personal: bool = False
    """Its file is not for a team to commit."""


LISTED = {ON: False, OFF: True}
"""The values of a switch that is a name in a list of things that are off. Only a JSON file can have one."""


class Switches(NamedTuple):
    """The switches of each layer. To switch off, we set the first. To switch on, we undo any that is set."""

    user: Sequence[Switch] = ()
    project: Sequence[Switch] = ()
