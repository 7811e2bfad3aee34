"""Claims that give each agent, in each layer, the servers that the manifest asks for."""

from collections.abc import Iterable

from reconciler.agents.entries import Entry, cannot
from reconciler.agents.registry import Agents
from reconciler.agents.server_maps import ServerMaps
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Kind, Label, is_glob
from reconciler.core.problems import Code, Fix, Problem, did_you_mean
from reconciler.core.servers import Server
from reconciler.core.slots import Slot
from reconciler.desired.server_forms import ServerForms
from reconciler.desired.shared_files import SharedFiles
from reconciler.manifest.inheritance import Setting, inherit
from reconciler.manifest.model import Layer, Manifest, Rule
from reconciler.observed.inputs import Inputs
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
    if inputs.manifest.panel and not any(agent.servers.conversations() for agent in agents.managed):
        message = "`panel: on` does nothing, since none of these agents can show the panel"
        claims.notes.append(inputs.manifest.problem(Code.NO_EFFECT, None, message))
    shared.check()
    _note_idle_switches(agents, claims)
    _check_tools_of_others(agents, claims)


def _claim_layers(maps: ServerMaps, claims: Claims, shared: SharedFiles) -> None:
    forms = ServerForms(maps, claims)
    wider = _ServerLayer(forms, shared, None, {}).claim()
    for project in maps.inputs.projects.present:
        if maps.maps(project.path)[0] == maps.maps(None)[0]:
            _refuse_layer(maps, claims, project)
        elif project.layer.servers.all or wider:
            _ServerLayer(forms, shared, project, wider).claim()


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

    def __init__(self, forms: ServerForms, shared: SharedFiles, project: Project | None, wider: Entry) -> None:
        maps = forms.maps
        self.forms, self.maps, self.claims = forms, maps, forms.claims
        self.shared, self.project, self.wider = shared, project, wider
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
        names = self.maps.server_names
        for name in dict.fromkeys([*defined, *map(names.meant_by, (*self.entries, *self.wider))]):
            setting, key = inherit(self.stack, self.maps.name, self.inputs.machine, name), names.of(name)
            blamed = setting.definition if setting.on and setting.definition else setting.switch
            with self.maps.refusing(self.claims, name, blamed):
                if setting.switch and setting.decided_in(self.layer):
                    self._claim_server(Label(self.maps.name, self.layer.id, Kind.SERVER, name), key, setting)
                if setting.definition and key in self.entries and key in self.wider:
                    self.maps.check_beside(self.wider[key], self.entries[key])
        return self.entries

    def _warn_of_bom(self) -> None:
        syntax = self.maps.spec.formats[self.maps.support.user.file.format]
        if not syntax.allows_bom and (self.inputs.snapshot.document(self.map).raw or "").startswith("\ufeff"):
            message = f"{self.maps.spec.title} refuses a file that starts with a BOM"
            self.claims.warnings.append(Problem(Code.INVALID_SYNTAX, message, self.map.path, 1, "Save it without one."))

    def _claim_server(self, label: Label, key: str, setting: Setting) -> None:
        """`key` is the agent's name for it."""
        on, definition = bool(setting.on), setting.definition
        if definition and not self.project:
            self.forms.claim_denials(label, definition)
        if definition and self._needs_entry(definition, key, on):
            self._claim_entry(label, key, definition, on)
        elif key in self.entries or key in self.wider:
            self.maps.switch(self.claims, label, on, self.project, self.entries.get(key), self.wider.get(key))

    def _needs_entry(self, definition: Rule, key: str, on: bool) -> bool:
        """Whether the definition is written in this layer. If not, a switch is all that it takes."""
        if definition.layer != self.layer.id:
            return on and not inherit(self.stack[:1], self.maps.name, self.inputs.machine, definition.name).on
        # What a team shares must not depend on this member's own servers.
        replaces_wider = key in self.wider and not (self.project and self.project.shared)
        return on or (self.maps.spec.entries.keeps_disabled and not replaces_wider)

    def _claim_entry(self, label: Label, key: str, definition: Rule, on: bool) -> None:
        slot, written = self.map.child(key), self.forms.written(definition, self.project, on=on)
        entry = self.maps.in_project(written.entry) if self.project else written.entry
        entry = self.shared.suiting_all(slot, self.maps, entry)
        detail = written.remarks(label.name, runs_as=key)
        claim = Claim(label, entry, detail=detail, holds_back=not on, guarded_recipe=written.guarded_recipe)
        self.maps.claim(self.claims, slot, claim, self.project)
        if definition.server and definition.server.tools:
            self.claims.supported += [(slot, denial) for denial in self.forms.denials(label.name)]
        self.entries[key] = self._as_it_will_stand(slot, entry) if key in self.wider else entry
        if on:
            self.maps.lift_switches(self.claims, label, self.project)
            self._warn_if_filtered(definition, key, written.server)

    def _warn_if_filtered(self, definition: Rule, key: str, server: Server) -> None:
        project, is_teams = self.project.path if self.project else None, bool(self.project and self.project.shared)
        if cause := self.maps.restrictions.cause(key, server, project, is_teams=is_teams):
            message = f"server {definition.name} stays off in {self.maps.spec.title}: {cause}"
            self.claims.warn(
                Kind.SERVER,
                definition.name,
                self.manifest.problem(Code.OVERRIDDEN, definition, message, "Change that list."),
            )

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
            claims.notes.append(_idle(manifest, rule, names).concerning(Kind.SERVER, rule.name))


def _idle(manifest: Manifest, rule: Rule, names: set[str]) -> Problem:
    hint = did_you_mean(rule.name, names) if rule.group else None
    return manifest.problem(Code.NO_EFFECT, rule, f"{rule.key} matches no server on this machine", hint)


def _check_tools_of_others(agents: Agents, claims: Claims) -> None:
    """Tools are switched in a server's entry, so one that is not ours would keep offering a tool that is off."""
    inputs, manifest = agents.inputs, agents.inputs.manifest
    for layer in (layer for layer in manifest.layers if layer.servers.with_tools):
        for (name, owner), rules in _switched_servers_of_others(agents, layer).items():
            rule = min(rules.values(), key=lambda one: is_glob(one.name))
            problem = (
                _of_other_manifest(inputs, rule, name, owner) if owner else _undefined(manifest, rule, name, rules)
            )
            (claims.warnings if is_glob(rule.name) else claims.errors).append(problem.concerning(Kind.SERVER, name))


def _switched_servers_of_others(agents: Agents, layer: Layer) -> dict[tuple[str, str | None], dict[str, Rule]]:
    """By a server's name and the manifest that has it, and then by agent's title, the rule that switches its tools."""
    inputs, ownership = agents.inputs, agents.inputs.ownership
    project, stack = inputs.projects.of_layer(layer.id), [inputs.manifest.base.servers, layer.servers]
    others: dict[tuple[str, str | None], dict[str, Rule]] = {}
    for agent in agents.reached_by(layer.id):
        for found in agent.servers.found(layer.id.profile, project.path if project else None):
            owner = ownership.other_owner(found.slot)
            name = (
                ownership.records[found.slot].label.name if owner else agent.servers.server_names.meant_by(found.name)
            )
            setting = inherit(stack, agent.name, inputs.machine, name)
            is_ours = setting.definition or ownership.mine(found.slot)
            if setting.tools and not is_ours and found.on and setting.on is not False:
                others.setdefault((name, owner), {})[agent.title] = setting.tools
    return others


def _undefined(manifest: Manifest, rule: Rule, name: str, agents: Iterable[str]) -> Problem:
    message = f"the tools of server {name} cannot be switched in {', '.join(agents)}"
    problem = manifest.problem(Code.NOT_MANAGED, rule, f"{message}: the manifest does not define it there")
    return problem._replace(remedies=(Fix.IMPORT.of(name),))


def _of_other_manifest(inputs: Inputs, rule: Rule, name: str, owner: str) -> Problem:
    short, project = inputs.machine.short, inputs.projects.of_layer(rule.layer)
    on = [*rule.tools.values()][-1]
    tools = [tool for tool, state in rule.tools.items() if state == on]
    subjects = short(owner), short(project.path) if project else "", "enable" if on else "disable", name, *tools
    fixes = [Fix.SWITCH_TOOLS_THERE_IN_PROJECT, Fix.SWITCH_TOOLS_THERE] if project else [Fix.SWITCH_TOOLS_THERE]
    message = f"server {name} belongs to the manifest {short(owner)}, which alone can switch its tools"
    problem = inputs.manifest.problem(Code.OTHER_MANIFEST, rule, message)
    return problem._replace(remedies=tuple(fix.of(*subjects) for fix in fixes))
