"""What a kind of source is asked, and what it answers."""

import posixpath
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from typing import NamedTuple

from reconciler.core import credentials
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.skills import SKILL_FILE, Files, Skill
from reconciler.disk.view import Disk
from reconciler.manifest.lockfile import Pin, Pins
from reconciler.manifest.model import Manifest, Source


class NotCached(Exception):
    """The source needs the network, and the request does not allow it."""


class Absent(Exception):
    """The source is not on this machine. That is an error unless it is optional."""


UnwrittenSkills = Mapping[str, Files]
"""By real folder, all the files that a skill will have once an operation has written it."""


class SourceRequest(NamedTuple):
    """A request for the skills of one source."""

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
    """Paths that skillmcp itself wrote, which no source offers."""
    ignored_folders: Container[str] = ()
    """Names of folders at the top of a folder source that are not searched."""
    online: bool = False
    unwritten: UnwrittenSkills = {}
    only: Collection[str] | None = None
    """The names that are wanted, unless a glob is. Once it has these, a source need not search other repositories."""


class MissingPart(NamedTuple):
    """A submodule, LFS file, plugin or file of a source that is left out."""

    path: str
    cause: Problem
    skills: Sequence[str] = ()
    """The chosen skills that lack it."""

    def concerns(self, name: str, folder: str) -> bool:
        """Whether the skill of this name, in this folder, lacks it or lies inside it."""
        is_its_text = self.path == posixpath.normpath(f"{folder}/{SKILL_FILE}")
        return name in self.skills or is_its_text or f"{folder}/".startswith(f"{self.path}/")


class Offer(NamedTuple):
    """The skills that one source has, by name."""

    skills: Mapping[str, Skill]
    unlisted: Container[str] = ()
    """Skills that only an exact name selects."""
    pin: Pin | None = None
    namesakes: Mapping[str, Skill] = {}
    """By name, a skill with another text that lost its name to the one in `skills`."""
    repositories: Mapping[str, str] = {}
    """By name, the repository of each skill that lies in a submodule or a plugin."""
    missing: Sequence[MissingPart] = ()
    unreadable: Sequence[MissingPart] = ()
    """The files that are too large or could not be fetched. The skills that hold them are refused."""
    warnings: Sequence[Problem] = ()
    is_third_party: bool = False


class SourceKind(NamedTuple):
    """One kind of address, and how to open it."""

    accepts: Callable[[str], bool]
    offer: Callable[[SourceRequest], Offer]
    declared: Callable[[str, Manifest, Machine], tuple[str, str]]
    """For an address that was typed: the one to write into the manifest, and a name for it."""
    fits: Callable[[str, Pin], bool] | None = None
    """Whether a pin is for this address. Only kinds that are pinned in the lock have it."""
    travels: Callable[[str, Manifest, Machine], bool] = lambda _address, _manifest, _machine: False
    """Whether the source is there wherever the manifest is, with no network."""


def refuse_credentials(address: str) -> None:
    """For an address that no manifest has vetted, before any message can quote it."""
    if credentials.in_address(address):
        raise Failure(Code.CREDENTIAL, "the address holds credentials", hint=credentials.ADDRESS_HINT)
