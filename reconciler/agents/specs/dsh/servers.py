"""dsh's servers, as the rest of skillmcp asks about them."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from reconciler.agents.lifting import lifted
from reconciler.agents.servers import AgentServers, FoundServer, Mutex, Session
from reconciler.agents.specs.dsh.home import PATCH_FILE, Home, PatchRow
from reconciler.agents.specs.dsh.patch import Patch, Position
from reconciler.agents.specs.dsh.row_claims import RowClaims
from reconciler.agents.specs.dsh.rows import DSH, read_row
from reconciler.agents.specs.dsh.scope import ScopeRow
from reconciler.core.claims import Claim, Claims
from reconciler.core.paths import name_of, parent_of
from reconciler.core.servers import TRANSPORT_FIELDS, Js, Server
from reconciler.core.slots import FOLDER, Slot
from reconciler.manifest.model import Layer

if TYPE_CHECKING:
    from reconciler.agents.conversations import Conversations

_SHIPPED_PROFILES = ("web", "headless", "sdk", "acp")
"""dsh makes their folders when they are first launched."""
_ROW_KEYS = ("id", "name", "config", "disabled")


class DshServers(AgentServers):
    """Reads the rows of a dsh home, and hands the claiming of them to `RowClaims`."""

    @cached_property
    def home(self) -> Home:
        return Home(self.places, self.inputs)

    def found(self, profile: str | None, folder: str | None) -> list[FoundServer]:
        hidden = {name for scoping in self.home.scopings.values() for name in scoping.hidden(profile, folder)}
        if profile not in self._by_profile:
            self._by_profile[profile] = [(one, one._replace(on=False)) for one in self._unhidden(profile)]
        return [off if one.name in hidden else one for one, off in self._by_profile[profile]]

    @cached_property
    def _by_profile(self) -> dict[str | None, list[tuple[FoundServer, FoundServer]]]:
        """Each row's server, and the same where it is hidden. A plan asks again for each project."""
        return {}

    def _unhidden(self, profile: str | None) -> list[FoundServer]:
        rows = [one for one in self.home.rows if not profile or one.profile in (None, profile)]
        last_with_id = {(one.profile, one.row.id): one for one in rows}
        running: set[tuple[str | None, str]] = set()
        found = []
        for one in rows:
            name, where = one.row.server_name, one.profile or profile
            if not name:
                continue
            # Of rows with one id dsh keeps the last, and of those with one name it runs the first.
            last = last_with_id.get((None, one.row.id)) or last_with_id[one.profile, one.row.id]
            runs = not self.home.is_off(one, where)
            shadowed = (bool(one.row.id) and last is not one) or (runs and (where, name) in running)
            if runs and not shadowed:
                running.add((where, name))
            found.append(self._found(name, one, on=runs, shadowed=shadowed))
        return found

    def in_effect(self, profile: str | None, folder: str) -> list[FoundServer]:
        """A server may have a row for each project. Those that another stands in for here are left out."""
        found, records = self.found(profile, folder), self.inputs.ownership.records
        labels = {one.slot: records[one.slot].label for one in found if one.slot in records}
        here = self.inputs.projects.at(folder)

        def rank(one: FoundServer) -> tuple[bool, bool, bool]:
            layer = labels[one.slot].layer
            return one.on, bool(here and layer == here.layer.id), not layer.project

        copied = {label.name for label in labels.values() if label.layer.project}
        copies = sorted((one for one in found if one.slot in labels and labels[one.slot].name in copied), key=rank)
        best = {labels[one.slot].name: rank(one) for one in copies}
        hidden = {one.slot for one in copies if not one.on and rank(one) < best[labels[one.slot].name]}
        return [one for one in found if one.slot not in hidden]

    def _found(self, name: str, one: PatchRow, *, on: bool, shadowed: bool) -> FoundServer:
        read, overridden = self._read(name, one)
        server, bridged = lifted(read, DSH)
        return FoundServer(
            name,
            server,
            one.slot,
            one.profile,
            on=on,
            shadowed=shadowed,
            problem="another row has its name or id" if shadowed else self._problem(name, server),
            bundled=one.bundled,
            beside=tuple(key for key in one.row.data if key not in _ROW_KEYS),
            overridden=overridden,
            bridged=bridged,
        )

    def _read(self, name: str, one: PatchRow) -> tuple[Server, bool]:
        """The server that a row comes to, and whether an override has changed it."""
        place = (one.profile, one.slot.path, one.row.position)
        if place not in self._servers:
            data = self.home.effective(one)
            is_usable = isinstance(data["config"], dict) and "serverName" in data["config"]
            server = read_row(data if is_usable else {**data, "config": {"serverName": name}})
            self._servers[place] = server, data != one.row.data and server != read_row(one.row.data)
        return self._servers[place]

    @cached_property
    def _servers(self) -> dict[tuple[str | None, str, Position], tuple[Server, bool]]:
        return {}

    def _problem(self, name: str, server: Server) -> str | None:
        extra = server.extra.get(DSH, {})
        if not self.server_names.is_taken_as_it_is(name):
            return "dsh refuses this name"
        if "transport" in extra:
            return "its transport must be stdio (with a command) or streamable-http (with a url)"
        for key in TRANSPORT_FIELDS:
            if key in extra and not isinstance(extra[key], Js):
                return f"its {key} holds something other than text"
        return None if server.transport else "it has no command or url"

    def names(self, projects: Sequence[str]) -> set[str]:
        return set(self.home.by_server_name)

    def in_file(self, path: str, text: str) -> list[tuple[str, Server]]:
        rows = [row for row in Patch(path, text).rows if row.server_name]
        return [(str(row.server_name), lifted(read_row(row.data), DSH)[0]) for row in rows]

    def has_slot(self, slot: Slot, project: str | None) -> bool:
        if slot.format == FOLDER:
            return parent_of(slot.path) == self.home.plugins_folder
        return any(slot.path == self.home.slot(profile).path for profile in (None, *self.home.profiles))

    def mutex(self, path: str) -> Mutex | None:
        folders = [self.home.profile_folder(one) for one in self.home.profiles if self.home.slot(one).path == path]
        if not folders and name_of(parent_of(parent_of(path))) == "profiles" and name_of(path) == PATCH_FILE:
            folders = [parent_of(path)]  # another home's
        return Mutex(os.path.join(folders[0], "package.json.lock"), "pid file") if folders else None

    def profiles(self) -> set[str]:
        return {*_SHIPPED_PROFILES, *self.home.profiles}

    def claim_own(self, claims: Claims) -> None:
        hidden, named_on = RowClaims(self.home, self, claims).claim()
        ScopeRow(self.home, claims).claim(hidden, named_on)
        if self.inputs.manifest.panel:
            from reconciler.agents.specs.dsh.panel_row import claim_panel

            claim_panel(self.home, claims)

    def claim_for_released(self, claims: Claims) -> None:
        ScopeRow(self.home, claims).claim_for_released()

    def narrow(self, own: dict[Slot, Claim | None], earlier: Claims, claims: Claims) -> None:
        ScopeRow(self.home, claims).narrow(own, earlier)

    def profile_of(self, command: Sequence[str]) -> str | None:
        from reconciler.agents.specs.dsh.session import CommandLine

        return CommandLine.of(command).profile

    def session(self, layers: Sequence[Layer], folder: str, profile: str | None, claims: Claims) -> Session:
        from reconciler.agents.specs.dsh.session import DshSession

        return DshSession(self.home, self, claims, layers, folder, profile)

    def conversations(self) -> "Conversations":
        from reconciler.agents.specs.dsh.conversations import DshConversations

        return DshConversations(self.home, self)
