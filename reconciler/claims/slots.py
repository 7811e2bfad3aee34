"""Slots, which can be owned; claims, which want them; and records, which remember them."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from reconciler.core.changes import Label
from reconciler.core.skills import File

FOLDER, FLAGS, LINES = "folder", "flags", "lines"


class Slot(NamedTuple):
    format: str
    """`folder` (a link or a folder of files), `flags`, `lines`, or `AGENT.NAME` from that agent's FORMATS."""
    path: str
    selector: tuple[str, ...] = ()

    def child(self, name: str) -> "Slot":
        return Slot(self.format, self.path, (*self.selector, name))


Role = Literal["entry", "switch", "support"]
"""An entry is wholly ours. A switch is set in someone else's entry, and put back afterwards.
Support is a switch that only serves another slot, and that manifests may share."""

Content = str | Mapping[str, File]
"""What a `folder` slot holds: a link's target, or files by name."""


class Claim(NamedTuple):
    label: Label
    value: Any
    """In the agent's own terms. None demands that the slot be empty, though it is not ours."""
    role: Role = "entry"
    detail: str = ""
    source: str | None = None


class Record(NamedTuple):
    owner: str
    label: Label
    state: Any
    """The digest of the value's meaning; for a folder of files, each file's digest by name."""
    role: Role = "entry"
    source: str | None = None
    adopted: bool = False
    kept: Any = None
    """What a switch held before we set it."""
    earlier: Any = None
    """While an apply is under way, the state that it is replacing."""
