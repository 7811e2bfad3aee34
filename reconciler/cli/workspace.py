"""The machine and the manifest that a command works on."""

import os
import sys
from functools import cached_property
from typing import TYPE_CHECKING, cast

import click

from reconciler.claims.context import Context
from reconciler.cli.options import Viewing
from reconciler.cli.output import fetching
from reconciler.core.layers import GLOBAL
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, did_you_mean
from reconciler.disk import Disk, read_text
from reconciler.engine.ledger import Ledger, load_ledger
from reconciler.manifest.layers import MANIFEST, Layer, Manifest, empty_manifest
from reconciler.manifest.load import load, no_manifest
from reconciler.manifest.lock import load_pins, lock_path
from reconciler.sources.gather import Network, Stock, gather

if TYPE_CHECKING:
    from reconciler.agents.dsh import Dsh
    from reconciler.engine.inventory import Inventory

_SHIPPED_PROFILES = ("web", "headless", "sdk", "acp")
"""dsh makes their folders when they are first launched."""


def this_machine() -> Machine:
    system = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
    host = os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")
    return Machine(dict(os.environ), os.path.expanduser("~"), os.getcwd(), system, host)


def network(*, offline: bool = False) -> Network:
    return Network(not offline, fetching)


class Workspace:
    """Read once and on demand. Anything that writes makes its own plan, from a fresh reading."""

    def __init__(self, file: str | None) -> None:
        self.machine = machine = this_machine()
        context = click.get_current_context(silent=True)
        named = file or (context and context.find_root().params.get("file")) or machine.env.get("SKILLMCP_MANIFEST")
        local, personal = os.path.join(machine.cwd, MANIFEST), os.path.join(machine.config, MANIFEST)
        path = machine.path(named) if named else local if os.path.lexists(local) else personal
        self.path = os.path.realpath(os.path.join(path, MANIFEST) if os.path.isdir(path) else path)
        self.named = bool(named)
        self.merely_found = not named and self.path != os.path.realpath(personal)
        self.disk = Disk()

    @cached_property
    def text(self) -> str | None:
        return read_text(self.path)

    @cached_property
    def manifest(self) -> Manifest:
        """An empty one if there is none yet."""
        return empty_manifest(self.path) if self.text is None else load(self.text, self.path, self.machine.cache)

    def require_named_manifest(self) -> None:
        if self.named and self.text is None:
            raise no_manifest(self.path, self.machine)

    @cached_property
    def ledger(self) -> Ledger:
        return load_ledger(self.machine, self.disk)[0]

    @cached_property
    def context(self) -> Context:
        return Context(self.manifest, self.machine, self.ledger.records, self.disk)

    @property
    def dsh(self) -> "Dsh":
        return cast("Dsh", self.context.agent("dsh"))

    @property
    def profiles(self) -> set[str]:
        return {*_SHIPPED_PROFILES, *self.manifest.profiles, *self.dsh.home.profiles}

    def inventories(self, viewing: Viewing) -> "list[Inventory]":
        """What each agent gets in the place that the options name."""
        from reconciler.engine.inventory import inventories

        self.require_named_manifest()
        if (profile := viewing.profile) and profile not in self.profiles:
            hint = did_you_mean(profile, self.profiles) or f"Use one of: {', '.join(sorted(self.profiles))}."
            raise Failure(Code.USAGE, f"there is no profile {profile}", hint=hint)
        sessions = [self.session(viewing.session)] if viewing.session else []
        return inventories(self.context, self.folder(viewing.project), profile, sessions, viewing.agents)

    def stock(self, manifest: Manifest | None = None, *, offline: bool = False) -> Stock:
        pins = load_pins(read_text(lock_path(self.path)), lock_path(self.path))
        return gather(
            manifest or self.manifest, pins, self.machine, self.disk, self.context.placed, network(offline=offline)
        )

    def require_trust(self) -> None:
        """A manifest that merely lies in the working directory may have come with a clone."""
        self.require_named_manifest()
        if self.merely_found and self.ledger.applied.get(self.path) != self.manifest.digest:
            hint = "Review `skillmcp plan` and apply it, or name it with -f."
            raise Failure(
                Code.USAGE,
                "this manifest has not been applied here as it now stands, so nothing is started",
                self.path,
                hint=hint,
            )

    def session(self, name: str) -> Layer:
        if name not in self.manifest.sessions:
            hint = did_you_mean(name, self.manifest.sessions) or "Define it under `sessions`."
            raise Failure(Code.USAGE, f"there is no session {name}", self.path, hint=hint)
        return self.manifest.sessions[name]

    def folder(self, project: str | None) -> str:
        path = self.machine.path(project or ".")
        if not os.path.isdir(path):
            raise Failure(Code.USAGE, "not a folder", path, hint="Check the path given to --project.")
        return os.path.realpath(path)

    def chosen_layer(self, profile: str | None, project: str | None, session: str | None) -> str | None:
        if sum(option is not None for option in (profile, project, session)) > 1:
            raise click.UsageError("Give only one of --profile, --project and --session.")
        if project is None:
            return f"profile:{profile}" if profile else f"session:{session}" if session else None
        from reconciler.manifest.edit import project_layer

        known = project in self.manifest.projects and not project.startswith(".")
        return f"project:{project}" if known else project_layer(self.manifest, self.machine, self.folder(project))

    @property
    def default_layer(self) -> str:
        """Global, except in a team's manifest, which speaks only of its own project."""
        manifest = self.manifest
        is_teams = "." in manifest.projects and not (manifest.base.skills.all or manifest.base.mcp.all)
        return manifest.projects["."].name if is_teams else GLOBAL
