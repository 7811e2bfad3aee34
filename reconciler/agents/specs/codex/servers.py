"""Codex's servers. Its switch is a key of the entry, and a project's entry is merged into the user's."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from reconciler.agents.bridging import Written
from reconciler.agents.entries import Entry, cannot
from reconciler.agents.server_maps import ServerMaps
from reconciler.agents.servers import FoundServer
from reconciler.agents.specs.codex.dialect import stand_in_for
from reconciler.agents.specs.codex.merge import Merge, teams_switch_refusal
from reconciler.agents.switched_entries import SwitchedEntries, transport_key
from reconciler.core import credentials
from reconciler.core.claims import Claims
from reconciler.core.layers import Kind, Label
from reconciler.core.problems import Code, Problem
from reconciler.core.slots import Slot
from reconciler.observed.projects import Project


class CodexServers(SwitchedEntries):
    """Claims Codex's entries and switches so that the merged result is what the manifest says."""

    harmless_keys = ("startup_timeout_sec", "startup_timeout_ms")

    def entries_in(self, maps: Sequence[Slot]) -> Mapping[Slot, Mapping[str, object]]:
        """Each as it is written, since it ignores those of a project that it does not trust."""
        return ServerMaps.entries_in(self, maps)

    def mere_switch(self, claims: Claims, name: str, on: bool, project: Project | None, wider: Entry) -> Entry:
        if project and project.shared and self.maps(None)[0].child(name) not in claims.by_slot:
            raise teams_switch_refusal()
        key = transport_key(wider) or "command"
        if on and credentials.find({key: str(wider.get(key))}):
            raise cannot(f"its {key} holds a credential", "Define the server in this project")
        return {key: wider.get(key), "enabled": True} if on else stand_in_for(wider)

    def switch_off_privately(self, claims: Claims, label: Label, project: Project) -> bool:
        raise teams_switch_refusal()

    def in_project(self, entry: Entry) -> Entry:
        resets: Entry = {"args": [], "env_vars": []} if "command" in entry else {}
        return super().in_project(entry | {key: value for key, value in resets.items() if key not in entry})

    def clash_of_forms(self, entries: Sequence[Written]) -> str | None:
        if reason := super().clash_of_forms(entries):
            return reason
        lists = [one.entry.keys() & {"enabled_tools", "disabled_tools"} for one in entries]
        if any(lists[0] - narrower for narrower in lists[1:]):
            return "a project cannot lift its list of tools"
        return None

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
