"""The claims for one layer of one agent that keeps its servers in maps."""

from collections.abc import Container
from functools import partial
from typing import TYPE_CHECKING

from reconciler.agents.entries import Entry
from reconciler.agents.places import refusal_of_bom
from reconciler.core.claims import Claim
from reconciler.core.layers import Kind, Label, is_glob
from reconciler.core.problems import Code, Problem
from reconciler.core.servers import Server
from reconciler.core.slots import Slot
from reconciler.desired.server_forms import ServerForms
from reconciler.desired.shared_files import SharedFiles, Wanted
from reconciler.manifest.inheritance import Setting, inherit
from reconciler.manifest.model import Rule
from reconciler.observed.projects import Project

if TYPE_CHECKING:
    from reconciler.desired.members_servers import MembersServers


class ServerLayer:
    """One layer of an agent that keeps its servers in maps."""

    def __init__(
        self, forms: ServerForms, shared: SharedFiles, project: Project | None, wider: Entry, outer: Entry
    ) -> None:
        """`wider` is the user's map as it will be, and `outer` what it will read in the folders around the project."""
        maps = forms.maps
        self.forms, self.maps, self.claims = forms, maps, forms.claims
        self.shared, self.project, self.wider = shared, project, wider
        self._inherited = wider | outer if outer else wider
        self.inputs, self.manifest = maps.inputs, maps.inputs.manifest
        self.layer = project.layer if project else self.manifest.base
        self.stack = [self.manifest.base.servers, project.layer.servers] if project else [self.layer.servers]
        all_maps = maps.maps(project.path, shared=project.shared) if project else maps.maps(None)
        self.maps_read = all_maps
        self.map = all_maps[0]
        """Where new entries go."""
        if project and maps.ignores_own_map(project.path, shared.files):
            self.map = maps.borrowed_map(project.path) or self.map
        self.claimed: set[str] = set()
        """The agent's names of the entries that this layer has claimed."""
        self._members_own: MembersServers | None = None
        if project and project.shared and project.layer.servers.globs:
            from reconciler.desired import members_servers

            self._members_own = members_servers.MembersServers(maps, self.claims, project, self.setting_of)
        self.entries: Entry = {
            name: entry for one in reversed(all_maps) for name, entry in maps.others_entries(one).items()
        }
        """The layer's entries by name: at first those of others, and in the end all."""

    def claim(self) -> Entry:
        """Returns the layer's entries as they will be."""
        self.shared.add_agent(self.maps, self.map, self.maps.borrowed_map(self.project.path) if self.project else None)
        self._warn_of_bom()
        if self._members_own:
            self._members_own.claim_list()
        defined = [rule.name for rules in self.stack for rule in rules.all if rule.server]
        names = self.maps.server_names
        for name in dict.fromkeys([*defined, *map(names.meant_by, (*self.entries, *self._inherited))]):
            setting, key = self.setting_of(name), names.of(name)
            blamed = setting.definition if setting.on and setting.definition else setting.switch
            with self.maps.refusing(self.claims, name, blamed):
                if setting.switch and setting.decided_in(self.layer):
                    self._claim_server(Label(self.maps.name, self.layer.id, Kind.SERVER, name), key, setting)
                if setting.definition and key in self.entries and key in self.wider:
                    self.maps.check_beside(self.wider[key], self.entries[key])
        return self.entries

    def setting_of(self, name: str) -> Setting:
        return inherit(self.stack, self.maps.name, self.inputs.machine, name)

    def _warn_of_bom(self) -> None:
        if problem := refusal_of_bom(self.maps.spec, self.inputs.snapshot, self.map):
            self.claims.warnings.append(problem)

    def _claim_server(self, label: Label, key: str, setting: Setting) -> None:
        """`key` is the agent's name for it."""
        on, definition = bool(setting.on), setting.definition
        if definition:
            self.forms.claim_denials(label, self.project)
        if definition and self._needs_entry(definition, key, on):
            self.claim_entry(label, key, definition, on)
        elif definition and definition.layer == self.layer.id and not on and self._is_off_by_users_switch(key):
            self.claim_entry(label, key, definition, on, by_switch=True)
            self.maps.switch(self.claims, label, on, self.project, self.entries.get(key), self._inherited.get(key))
        elif key not in self.entries and key not in self._inherited:
            return
        elif self._members_own and self._members_own.has(key):
            self._members_own.switch(label, setting, self.entries.get(key, self._inherited.get(key)))
        else:
            self.maps.switch(self.claims, label, on, self.project, self.entries.get(key), self._inherited.get(key))
            if on and setting.switch and not is_glob(setting.switch.name):
                server = self.maps.dialect.read(self.entries.get(key, self._inherited.get(key)))
                self._warn_if_filtered(setting.switch, key, server)
        if self.project:
            self._warn_if_overruled(label, key, on)

    def _warn_if_overruled(self, label: Label, key: str, on: bool) -> None:
        """Warn of an entry in a global file that beats every project's."""
        for slot in (servers.child(key) for servers in self.maps.maps_above_projects):
            entry = self.inputs.snapshot.find(slot)
            replaces_ours = on and key in self.claimed and self.maps.dialect.read(entry).transport
            if replaces_ours or (entry and self._stated_switch(slot) == (not on)):
                message = f"in {self.maps.spec.title}, this file's server {label.name} beats that of {self.layer.id}"
                problem = Problem(Code.OVERRIDDEN, message, slot.path, hint="Move its entry to the usual global file.")
                self.claims.warn(Kind.SERVER, label.name, problem)

    def _stated_switch(self, entry: Slot) -> bool | None:
        """Whether the entry will say that it is on. None if it will say nothing."""
        off = self.maps.spec.entries.off
        value = self.inputs.ownership.once_applied(entry.child(off[0]), self.claims) if off else None
        return value != off[1] if off and value is not None else None

    def _needs_entry(self, definition: Rule, key: str, on: bool) -> bool:
        """Whether the definition is written in this layer. If not, a switch is all that it takes."""
        if definition.layer != self.layer.id:
            if self.maps.is_a_switch(self.entries.get(key)) and key in self.wider:  # the user's own, which will do
                return False
            return on and not inherit(self.stack[:1], self.maps.name, self.inputs.machine, definition.name).on
        # What a team shares must not depend on this member's own servers.
        replaces_wider = key in self.wider and not (self.project and self.project.shared)
        is_off_already = self.maps.is_off_by_its_key(self.inputs.snapshot.find(self.map.child(key)))
        return on or is_off_already or (self.maps.spec.entries.keeps_disabled and not replaces_wider)

    def _is_off_by_users_switch(self, key: str) -> bool:
        """Whether it has an entry that the user keeps off. A team's file must not depend on a member's switches."""
        slot, ownership = self.map.child(key), self.inputs.ownership
        if (self.project and self.project.shared) or self.inputs.snapshot.find(slot) is None:
            return False
        is_tracked = self.project and self.inputs.disk.tracked(slot.path)
        is_off = self.maps.is_switched_off(
            key, self.project.path if self.project else None, ownership.without_manifests
        )
        return is_off and not (is_tracked or ownership.other_owner(slot))

    def claim_entry(self, label: Label, key: str, definition: Rule, on: bool, *, by_switch: bool = False) -> None:
        """With `by_switch`, a switch elsewhere keeps it off, so the entry does not say so."""
        slot, written = (
            self.maps.slot_for(key, self.map, self.project),
            self.forms.written(definition, self.project, on=on, by_switch=by_switch),
        )
        entry = self.maps.in_project(written.entry) if self.project else written.entry
        if self._is_teams_borrowed_map(slot.parent) and self.inputs.snapshot.find(slot) is None:
            self._warn_that_it_goes_without(definition, slot)
            return
        written = self.shared.shared_entry(
            slot,
            Wanted(self.maps, written._replace(entry=entry), partial(self.forms.bridged, definition, self.project)),
        )
        entry, detail = written.entry, written.remarks(label.name, runs_as=key)
        self.claimed.add(key)
        self._check_beside_others(slot, entry, leaving=self.maps.claim_parts(self.claims, slot, label, self.project))
        claim = Claim(
            label, entry, detail=detail, holds_back=not (on or by_switch), guarded_recipe=written.guarded_recipe
        )
        self.maps.claim(self.claims, slot, claim, self.project)
        if definition.server and definition.server.tools:
            self.claims.supported += [(slot, denial) for denial in self.forms.denials(label.name)]
        self.entries[key] = self._as_it_will_stand(slot, entry) if key in self.wider else entry
        if on:
            self.maps.lift_switches(self.claims, label, self.project)
            self._warn_if_filtered(definition, key, written.server)

    def _is_teams_borrowed_map(self, servers: Slot) -> bool:
        """Whether a personal manifest would write to another agent's file, which the team has taken."""
        project = self.project
        if not project or project.shared or servers != self.maps.borrowed_map(project.path):
            return False
        return self.inputs.disk.tracked(servers.path) or bool(self.inputs.opposite_writer(servers.path, project))

    def _warn_that_it_goes_without(self, definition: Rule, slot: Slot) -> None:
        """No error, since any member can add that file, and the other agents can still have the server."""
        file = self.inputs.machine.short(slot.path)
        message = (
            f"{self.maps.spec.title} goes without server {definition.name}: it reads only {file}, which is the team's"
        )
        hint = f"Declare it in a manifest inside that repository, or keep it from {self.maps.name} with `agents`."
        self.claims.warn(
            Kind.SERVER, definition.name, self.manifest.problem(Code.UNSUPPORTED, definition, message, hint)
        )

    def _check_beside_others(self, slot: Slot, entry: Entry, leaving: Container[Slot]) -> None:
        for other in (servers.child(slot.selector[-1]) for servers in self.maps_read if self.project):
            if other != slot and other not in leaving and not self.inputs.ownership.mine(other):
                self.maps.check_beside(self.inputs.snapshot.find(other), entry)

    def _warn_if_filtered(self, rule: Rule, key: str, server: Server) -> None:
        project, is_teams = self.project.path if self.project else None, bool(self.project and self.project.shared)
        is_teams = is_teams and key in self.entries  # a project may also switch a global server
        if cause := self.maps.restrictions.cause(key, server, project, is_teams=is_teams, claims=self.claims):
            message = f"server {rule.name} stays off in {self.maps.spec.title}: {cause}"
            problem = self.manifest.problem(Code.OVERRIDDEN, rule, message, "Change that list.")
            self.claims.warn(Kind.SERVER, rule.name, problem)

    def _as_it_will_stand(self, slot: Slot, entry: object) -> object:
        """An entry that is there and means the same is not rewritten."""
        dialect = self.maps.dialect
        present = dialect.own_part(self.inputs.snapshot.find(slot), dialect.free_keys(entry))
        return present if dialect.meaning(present) == dialect.meaning(entry) else entry
