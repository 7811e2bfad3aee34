"""Sources of skills.

Each module of `kinds` has:

- `accepts(address)`;
- `offer(request)`;
- `declared(typed, manifest, machine)`: the address that `add` writes for one that was typed, and a name for it.

One that is pinned in the lock also has `fits(address, pin)`. One that can be there wherever the manifest is, with no
network, also has `travels(address, manifest, machine)`.
"""

from collections.abc import Callable, Container, Mapping
from typing import NamedTuple

from reconciler.core.machine import Machine
from reconciler.core.skills import Skill
from reconciler.disk import Disk
from reconciler.manifest.layers import Source
from reconciler.manifest.lock import Pin, Pins


class NotCached(Exception):
    """The source needs the network, and the request does not allow it."""


class Absent(Exception):
    """The source is not on this machine. That is an error unless it is optional."""


class Request(NamedTuple):
    source: Source
    base: str
    """The folder that relative addresses start from."""
    machine: Machine
    disk: Disk
    chooses: Callable[[str, bool], bool]
    """Whether a skill is wanted, given its name and whether globs see it."""
    pins: Pins = {}
    """Its own pin, or those that it may take over if it was renamed."""
    placed: Container[str] = ()
    """Entries that skillmcp itself wrote, which no source offers."""
    online: bool = False


class Offer(NamedTuple):
    skills: Mapping[str, Skill]
    unlisted: Container[str] = ()
    """Skills that only an exact name selects."""
    pin: Pin | None = None
    twins: Mapping[str, Skill] = {}
    """By name, a skill with another text that lost its name to the one in `skills`."""
