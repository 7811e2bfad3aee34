"""Slots, which can be owned, and records, which remember what we put in them."""

from collections.abc import Mapping
from enum import StrEnum, auto
from typing import NamedTuple

from reconciler.core.digests import Digest
from reconciler.core.layers import Label
from reconciler.core.skills import File, Files, Link

FOLDER = "folder"
"""The format of a slot that is a path in a skill root. It holds a `Content`."""
FLAGS = "flags"
"""The format of a slot that is a key in a skill's frontmatter."""
LINES = "lines"
"""The format of a slot that is a line of git's exclude file."""

MEANING = 2
"""The version of what a digest of a server's entry covers.

1: the whole entry, read as a `Server`.
2: the same, less the keys that the agent itself saves in it.

Raise it whenever an agent's description starts to read another key as a field, and list that key in
the description's `read_since`. Each record keeps its own version, and is compared by that.
"""


class Slot(NamedTuple):
    """One thing that can be owned: a link or folder, or one value inside a file."""

    format: str
    """FOLDER, FLAGS, LINES, or `AGENT.NAME` for one of an agent's files."""
    path: str
    selector: tuple[str, ...] = ()
    """Where the value lies in the file."""

    def child(self, name: str) -> "Slot":
        return Slot(self.format, self.path, (*self.selector, name))

    @property
    def parent(self) -> "Slot":
        return Slot(self.format, self.path, self.selector[:-1])


class Role(StrEnum):
    """In what way a slot is ours."""

    ENTRY = auto()
    """It is wholly ours."""
    SWITCH = auto()
    """We set it in something that is someone else's, and put it back afterwards."""
    SUPPORT = auto()
    """A switch that only serves another slot, and that manifests may share."""


class Tree(NamedTuple):
    """A real folder of files."""

    files: Files
    folder_modes: Mapping[str, int] | None = None
    """Given for a tree that comes back from a backup. Then its folders, and all modes, come back exactly."""


Content = Link | Tree | File
"""What a FOLDER slot can hold."""


class FolderState(dict[str, Digest]):
    """The state of a real folder: the digest of each file that concerns us, by name."""


State = Digest | FolderState
"""What a slot holds, reduced to digests, so that states can be compared and stored without any secret."""

KeyPath = tuple[str, ...]


class Record(NamedTuple):
    """What the ledger remembers of a slot that a manifest owns."""

    owner: str
    """The real path of the manifest."""
    label: Label
    state: State
    role: Role = Role.ENTRY
    source: str | None = None
    adopted: bool = False
    """Something was in the slot before skillmcp."""
    previous: object = None
    """What a switch held before we set it."""
    replacing: State | None = None
    """While an apply is under way, the state that it is replacing."""
    own_keys: tuple[KeyPath, ...] = ()
    """The keys of a server's entry that we wrote, and that would otherwise count as the agent's."""
    meaning: int = MEANING
    is_respelled: bool = False
    """`import` took it in under another spelling, so writing that displaces the original."""


LeftBehind = Mapping[str, str]
"""The private files and outside links of an imported skill, which stayed out of the dotfiles: by name, where each lies."""
