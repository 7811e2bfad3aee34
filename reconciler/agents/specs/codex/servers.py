"""Codex's servers. Its switch is a key of the entry, and a project's entry is merged into the user's."""

from collections.abc import Sequence
from functools import cached_property

from reconciler.agents.bridging import Written
from reconciler.agents.entries import Entry, cannot
from reconciler.agents.server_maps import ServerMaps
from reconciler.agents.servers import FoundServer
from reconciler.agents.specs.codex.dialect import is_disabled, stand_in_for, transport_key
from reconciler.agents.specs.codex.merge import Merge, check_merge, teams_switch_refusal
from reconciler.core import credentials
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Kind, Label
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import on_or_off
from reconciler.core.slots import Role, Slot
from reconciler.observed.projects import Project


class CodexServers(ServerMaps):
    """Claims Codex's entries and switches so that the merged result is what the manifest says."""

    def switch(
        self, claims: Claims, label: Label, on: bool, project: Project | None, here: object, wider: object
    ) -> None:
        slot = self.maps(project.path if project else None)[0].child(self.server_names.of(label.name))
        if isinstance(here, dict):
            self._switch_in_place(claims, slot, label, on, project, wider)
        elif isinstance(wider, dict) and self._is_on_for_user(claims, slot.selector[-1], wider) != on:
            self._switch_wider(claims, slot, label, on, project, wider)

    def _switch_in_place(
        self, claims: Claims, slot: Slot, label: Label, on: bool, project: Project | None, wider: object
    ) -> None:
        switch = slot.child("enabled")
        is_off = self.inputs.ownership.without_our_switch(switch) is False or is_disabled(wider)
        if on and not is_off:
            return
        if self.inputs.ownership.other_owner(slot):  # to that manifest, the switch would be an edit by hand
            raise cannot("its switch lies inside another manifest's entry", "Switch it in that manifest")
        self.claim(claims, switch, Claim(label, on, Role.SWITCH, str(on_or_off(on))), project)

    def _switch_wider(
        self, claims: Claims, slot: Slot, label: Label, on: bool, project: Project | None, wider: Entry
    ) -> None:
        """Give a project an entry that only switches the user's."""
        if project and project.shared and self.maps(None)[0].child(slot.selector[-1]) not in claims.by_slot:
            raise teams_switch_refusal()
        key = transport_key(wider) or "command"
        if on and credentials.find({key: str(wider.get(key))}):
            raise cannot(f"its {key} holds a credential", "Define the server in this project")
        entry = {key: wider.get(key), "enabled": True} if on else stand_in_for(wider)
        self.claim(claims, slot, Claim(label, entry, detail=str(on_or_off(on))), project)

    def _is_on_for_user(self, claims: Claims, name: str, entry: Entry) -> bool:
        switch = self.maps(None)[0].child(name).child("enabled")
        if switch in claims.by_slot or switch in self.inputs.ownership.records:
            return self.inputs.ownership.once_applied(switch, claims) is not False
        return not is_disabled(entry)

    def in_project(self, entry: Entry) -> Entry:
        # A wider entry may come later, or on another member's machine, and would be merged into this one.
        resets: Entry = {"args": [], "env_vars": [], "enabled": True} if "command" in entry else {"enabled": True}
        return entry | {key: value for key, value in resets.items() if key not in entry}

    def clash_of_forms(self, entries: Sequence[Written]) -> str | None:
        if any(one.recipe for one in entries):
            return "it merges the entries of one name, and another layer's needs the bridge"
        lists = [one.entry.keys() & {"enabled_tools", "disabled_tools"} for one in entries]
        if any(lists[0] - narrower for narrower in lists[1:]):
            return "a project cannot lift its list of tools"
        return None

    def check_beside(self, wider: object, entry: object) -> None:
        check_merge(self.dialect, wider, entry, "the user's")

    def check_reach(self, claims: Claims, slot: Slot, project: Project) -> None:
        if message := self._distrust(project.path):
            claims.notes.append(Problem(Code.NO_EFFECT, message).concerning(Kind.SERVER, slot.selector[1]))

    def in_effect(self, profile: str | None, folder: str) -> list[FoundServer]:
        """In a project that it does not trust, it runs the user's entries as they are."""
        found = self.found(profile, folder)
        project = next((one.project for one in found if one.project), None)
        reason = project and self._distrust(project)
        if not reason:
            return found
        users = {one.name: one for one in found if not one.project}
        ignored = [
            one._replace(on=one.name in users and users[one.name].on, cause=reason, shadowed=one.name in users)
            for one in found
            if one.project
        ]
        running = [one._replace(shadowed=False, caveat=reason) if one.shadowed else one for one in users.values()]
        return [*running, *ignored]

    def _distrust(self, project: str) -> str | None:
        if not self._trusted.isdisjoint(
            {project, self.inputs.disk.repository(project), self.places.repository(project)}
        ):
            return None
        return f"Codex ignores the servers of {self.inputs.machine.short(project)} until you trust that folder"

    def claim_own(self, claims: Claims) -> None:
        layers = [self.inputs.manifest.base, *(project.layer for project in self.inputs.projects.present)]
        if any(layer.servers.all for layer in layers):
            Merge(self, claims).check(self._trusted)

    @cached_property
    def _trusted(self) -> set[str]:
        projects = self.inputs.snapshot.children(self.places.slot(self.support.user.file.at("projects"), None))
        return {
            self.inputs.disk.real(folder)
            for folder, settings in projects.items()
            if isinstance(settings, dict) and settings.get("trust_level") == "trusted"
        }
