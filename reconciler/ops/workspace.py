"""The machine and the manifest that an operation works on."""

import os
from contextlib import suppress
from typing import NamedTuple

from reconciler.agents import registry
from reconciler.core.layers import GLOBAL
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.disk import look
from reconciler.disk.reading import read_text
from reconciler.disk.view import Disk
from reconciler.engine.baseline import Baseline
from reconciler.engine.ledger_format import load_ledger
from reconciler.manifest.model import MANIFEST
from reconciler.sources.opening import Progress, no_progress

AGENT_NAMES = registry.AGENT_NAMES


class Workspace(NamedTuple):
    """A manifest on a machine. It caches nothing, so one can serve any number of operations."""

    machine: Machine
    manifest: str
    """The real path. The file need not exist yet."""
    is_named: bool = False
    """The user gave this path. Otherwise it was found."""
    elsewhere: tuple[str, ...] = ()
    """If none was found: the manifests that have been applied on this machine."""
    progress: Progress = no_progress

    @property
    def may_be_a_strangers(self) -> bool:
        """Whether the manifest was merely found, and so may have come with a clone."""
        if self.is_named:
            return False
        return self.manifest != (readable_default(self.machine) or look.realpath(personal_path(self.machine)))

    def naming(self, path: str) -> "Workspace":
        """The same machine, with another manifest."""
        return open_workspace(self.machine, path, self.progress)


def open_workspace(machine: Machine, named: str | None = None, progress: Progress = no_progress) -> Workspace:
    """Find the manifest, in the order that docs/manifest.md gives."""
    named = named or machine.env.get("SKILLMCP_MANIFEST")
    if named:
        path = machine.path(named)
        path = os.path.join(path, MANIFEST) if look.isdir(path) else path
        return Workspace(machine, look.realpath(path), is_named=True, progress=progress)
    here = os.path.join(machine.cwd, MANIFEST)
    found = look.realpath(here) if look.lexists(here) else default_manifest(machine)
    if found:
        return Workspace(machine, found, progress=progress)
    applied = _applied_manifests(machine)
    personal = [path for path in applied if not speaks_only_of_its_project(machine, path)]
    if len(personal) == 1:
        return Workspace(machine, personal[0], progress=progress)
    return Workspace(machine, look.realpath(personal_path(machine)), elsewhere=applied, progress=progress)


def personal_path(machine: Machine) -> str:
    return os.path.join(machine.config, MANIFEST)


def pointer_path(machine: Machine) -> str:
    """A file with the path of the default manifest, for an account that may not make links."""
    return os.path.join(machine.config, "default-manifest")


def default_manifest(machine: Machine) -> str | None:
    """The real path of what is at the personal path, or else of what the pointer names."""
    if look.lexists(personal_path(machine)):
        return look.realpath(personal_path(machine))
    named = _named_by_pointer(pointer_path(machine))
    return look.realpath(machine.path(named, machine.config)) if named else None


def _named_by_pointer(pointer: str) -> str:
    hint = "Delete it, or choose the manifest again with `skillmcp use PATH`."
    try:
        named = (read_text(pointer) or "").removeprefix("\ufeff").strip()
    except Failure as failure:
        raise Failure(failure.problem.code, failure.problem.message, pointer, hint=hint) from None
    if "\0" in named:  # as in UTF-16 without a BOM
        raise Failure(Code.INVALID_SYNTAX, "the file does not hold a path", pointer, hint=hint)
    return named


def readable_default(machine: Machine) -> str | None:
    """The same as `default_manifest`, for a command that has its manifest already. A broken pointer names none."""
    with suppress(Failure):
        return default_manifest(machine)
    return None


def repositorys_manifest(machine: Machine) -> str | None:
    """The one at the top of the repository around the working folder. Only at the top do commands find it."""
    top = Disk().repository(look.realpath(machine.cwd))
    return os.path.join(top, MANIFEST) if top and look.isfile(os.path.join(top, MANIFEST)) else None


def manifest_passed_over(workspace: Workspace) -> Problem | None:
    """A note for a user who may well mean the repository's manifest, and has been given another."""
    machine = workspace.machine
    at_top = None if workspace.is_named else repositorys_manifest(machine)
    if not at_top or look.realpath(at_top) == workspace.manifest:
        return None
    message = f"using {machine.short(workspace.manifest)}, not this repository's own"
    return Problem(Code.OTHER_MANIFEST, message, remedies=(Fix.CHOOSE_MANIFEST.of(machine.short(at_top)),))


def _applied_manifests(machine: Machine) -> tuple[str, ...]:
    with suppress(Failure):  # whatever needs the ledger reports it
        return tuple(sorted(filter(look.isfile, load_ledger(machine, Disk())[0].manifests)))
    return ()


def speaks_only_of_its_project(machine: Machine, path: str) -> bool:
    """Whether a manifest has the project `.` and nothing global, as a team's does."""
    with suppress(Failure):
        return Baseline(machine, path).manifest.default_layer != GLOBAL
    return False
