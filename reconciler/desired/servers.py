"""Claims that give each agent, in each layer, the servers that the manifest asks for."""

from reconciler.agents.entries import Entry, cannot, with_extra_keys
from reconciler.agents.registry import Agents
from reconciler.agents.server_maps import ServerMaps
from reconciler.agents.team_paths import TeamSpelling
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Kind, Label, is_glob
from reconciler.core.problems import Code, Problem
from reconciler.core.server_paths import localized
from reconciler.core.slots import Slot
from reconciler.desired.shared_files import SharedFiles
from reconciler.manifest.inheritance import Setting, inherit
from reconciler.manifest.model import Rule
from reconciler.observed.projects import Project


def claim_servers(agents: Agents, claims: Claims) -> None:
    inputs = agents.inputs
    layers = [inputs.manifest.base, *(project.layer for project in inputs.projects.present)]
    has_rules = any(layer.servers.all for layer in layers)  # if not, no agent's file is so much as read
    shared = SharedFiles(claims)
    for agent in agents.managed:
        if has_rules and isinstance(agent.servers, ServerMaps):
            _claim_layers(agent.servers, claims, shared)
        agent.servers.claim_own(claims)
    shared.check()
    _note_idle_switches(agents, claims)


def _claim_layers(maps: ServerMaps, claims: Claims, shared: SharedFiles) -> None:
    wider = _ServerLayer(maps, claims, shared, None, {}).claim()
    for project in maps.inputs.projects.present:
        if maps.maps(project.path)[0] == maps.maps(None)[0]:
            _refuse_layer(maps, claims, project)
        elif project.layer.servers.all or wider:
            _ServerLayer(maps, claims, shared, project, wider).claim()


def _refuse_layer(maps: ServerMaps, claims: Claims, project: Project) -> None:
    """For a project, such as `~`, whose file is the user's own."""
    machine = maps.inputs.machine
    reason = f"it would reach every project, since {machine.short(maps.maps(None)[0].path)} is the global file"
    problem = cannot(reason, "Move the entry to the global layer, or name a narrower folder").problem
    for rule in project.layer.servers.all:
        if rule.applies(maps.name, machine):
            maps.refuse(claims, rule.name, rule, problem)


class _ServerLayer:
    """One layer of an agent that keeps its servers in maps. `wider` is the user's map as it will be."""

    def __init__(
        self, maps: ServerMaps, claims: Claims, shared: SharedFiles, project: Project | None, wider: Entry
    ) -> None:
        self.maps, self.claims, self.shared, self.project, self.wider = maps, claims, shared, project, wider
        self.inputs, self.manifest = maps.inputs, maps.inputs.manifest
        self.layer = project.layer if project else self.manifest.base
        self.stack = [self.manifest.base.servers, project.layer.servers] if project else [self.layer.servers]
        all_maps = maps.maps(project.path, shared=project.shared) if project else maps.maps(None)
        self.map = all_maps[0]
        self.entries: Entry = {
            name: entry
            for one in reversed(all_maps)
            for name, entry in self.inputs.snapshot.children(one).items()
            if not self.inputs.ownership.mine(one.child(name))
        }
        """The layer's entries by name: at first those of others, and in the end all."""

    def claim(self) -> Entry:
        """Returns the layer's entries as they will be."""
        self.shared.add_reader(self.map, self.maps)
        self._warn_of_bom()
        defined = [rule.name for rules in self.stack for rule in rules.all if rule.server]
        for name in dict.fromkeys([*defined, *self.entries, *self.wider]):
            setting = inherit(self.stack, self.maps.name, self.inputs.machine, name)
            blamed = setting.definition if setting.on and setting.definition else setting.switch
            with self.maps.refusing(self.claims, name, blamed):
                if setting.decided_in(self.layer):
                    self._claim_server(Label(self.maps.name, self.layer.id, Kind.SERVER, name), setting)
                if setting.definition and name in self.entries and name in self.wider:
                    self.maps.check_beside(self.wider[name], self.entries[name])
        return self.entries

    def _warn_of_bom(self) -> None:
        syntax = self.maps.spec.formats[self.maps.support.user.file.format]
        if not syntax.allows_bom and (self.inputs.snapshot.document(self.map).raw or "").startswith("\ufeff"):
            message = f"{self.maps.spec.title} refuses a file that starts with a BOM"
            self.claims.warnings.append(Problem(Code.INVALID_SYNTAX, message, self.map.path, 1, "Save it without one."))

    def _claim_server(self, label: Label, setting: Setting) -> None:
        name, on = label.name, bool(setting.on)
        if setting.definition and self._needs_entry(setting.definition, on):
            slot = self.map.child(name)
            entry = self.shared.suiting_all(slot, self.maps, self._entry(setting.definition, on))
            self.maps.claim(self.claims, slot, Claim(label, entry, holds_back=not on), self.project)
            self.entries[name] = self._as_it_will_stand(slot, entry) if name in self.wider else entry
            if on:
                self.maps.lift_switches(self.claims, label, self.project)
        elif name in self.entries or name in self.wider:
            self.maps.switch(self.claims, label, on, self.project, self.entries.get(name), self.wider.get(name))

    def _needs_entry(self, definition: Rule, on: bool) -> bool:
        """Whether the definition is written in this layer. If not, a switch is all that it takes."""
        if definition.layer != self.layer.id:
            return on and not inherit(self.stack[:1], self.maps.name, self.inputs.machine, definition.name).on
        # What a team shares must not depend on this member's own servers.
        replaces_wider = definition.name in self.wider and not (self.project and self.project.shared)
        return on or (self.maps.spec.entries.keeps_disabled and not replaces_wider)

    def _entry(self, rule: Rule, on: bool) -> Entry:
        assert rule.server
        maps = self.maps
        server = localized(rule.server, self.manifest.folder, self.inputs.machine)._replace(enabled=on)
        if on:
            maps.variables.report_unset(self.claims, rule, server, "cannot configure")
        if self.project and self.project.shared:
            server = TeamSpelling(maps.spec, self.inputs, self.project).portable(self.claims, rule, server)
        entry = with_extra_keys(maps.dialect.write(rule.name, server), server.extra.get(maps.name, {}))
        self.claims.warnings += maps.dialect.caveats(rule.name, server, maps.variables.values())
        return maps.in_project(entry) if self.project else entry

    def _as_it_will_stand(self, slot: Slot, entry: object) -> object:
        """An entry that is there and means the same is not rewritten."""
        dialect = self.maps.dialect
        present = dialect.own_part(self.inputs.snapshot.find(slot), dialect.free_keys(entry))
        return present if dialect.meaning(present) == dialect.meaning(entry) else entry


def _note_idle_switches(agents: Agents, claims: Claims) -> None:
    manifest, projects = agents.inputs.manifest, agents.inputs.projects.present
    layers = [manifest.base, *manifest.profiles.values(), *(project.layer for project in projects)]
    names = {rule.name for rule in manifest.rules(Kind.SERVER) if rule.server}
    switches = [rule for layer in layers for rule in layer.servers.all if rule.name not in names]
    if not switches:
        return
    for agent in agents.managed:
        names.update(agent.servers.names([project.path for project in projects]))
        names.update(agent.provided_names(Kind.SERVER, [project.path for project in projects]))
    for rule in switches:
        if rule.name not in names and not (is_glob(rule.name) and any(map(rule.matches, names))):
            claims.notes.append(manifest.problem(Code.NO_EFFECT, rule, f"{rule.key} matches no server on this machine"))
