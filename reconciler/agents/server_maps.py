"""The servers of an agent that keeps them in maps, as its `ServerPlaces` describe."""

import os
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property

from reconciler.agents.bridging import Written
from reconciler.agents.dialect import Dialect
from reconciler.agents.entries import Entry, cannot, with_extra_keys
from reconciler.agents.lifting import Bridged
from reconciler.agents.places import SwitchSlot, is_anothers
from reconciler.agents.restrictions import Restrictions
from reconciler.agents.servers import AgentServers, FoundServer, Mutex
from reconciler.agents.spec import THE_REPOSITORY, Place, ServerPlaces
from reconciler.agents.team_paths import TeamSpelling
from reconciler.core.claims import Claim, Claims, InGit
from reconciler.core.layers import Kind, Label
from reconciler.core.paths import can_be_a_path, name_of, within
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.references import escape
from reconciler.core.servers import Server
from reconciler.core.skills import OFF, ON, Flags
from reconciler.core.slots import Role, Slot
from reconciler.core.tools import narrowed
from reconciler.disk import look
from reconciler.formats.documents import Settings
from reconciler.formats.tree import dig, peek
from reconciler.manifest.model import Rule
from reconciler.manifest.server_paths import localized
from reconciler.observed.projects import Project


def _with_folder(server: Server, variable: str | None, folder: str) -> Server:
    """With the folder in place of the agent's own variable for it."""
    if not variable or variable == ".":
        return server
    return server.map(lambda _, value: str(value).replace(variable, escape(folder)))


def _no_switch_for_a_project() -> Failure:
    return cannot("it cannot switch a server off for one project", "Define it only where it should be on")


def _off_globally() -> Failure:
    reason = "the agent's global settings switch it off, which a project cannot undo"
    return cannot(reason, "Define it in this project under another name")


class ServerMaps(AgentServers):
    """Reads an agent's maps of servers, and claims entries and switches in them. `project` None is the user's map."""

    @property
    def support(self) -> ServerPlaces:
        assert self.spec.servers
        return self.spec.servers

    @cached_property
    def restrictions(self) -> Restrictions:
        return Restrictions(self.support, self.places, self.inputs)

    # Where they are

    def maps(self, project: str | None, *, shared: bool = False) -> list[Slot]:
        """The maps that hold one layer's servers. New entries go into the first, which with `shared` is the team's."""
        if not project:
            support = self.support
            return self._global_maps(support.user, *support.further_user, *support.above_user, *support.above_projects)
        team, personal = self.support.project, self.support.personal
        in_order = (team, personal) if shared else (personal, team)
        own = [slot for place in in_order if place for slot in self.places.slots(place, project)]
        borrowed = self.borrowed_map(project)
        if not borrowed:
            return own
        return [borrowed, *own] if self.ignores_own_map(project) else [*own, borrowed]

    def _global_maps(self, *places: Place) -> list[Slot]:
        return [slot for place in places for slot in self.places.slots(place, None)]

    def ranked_maps(self, folders: Sequence[str] = ()) -> dict[Slot, str | None]:
        """The global maps and those of these folders, strongest first, each with its folder."""
        above_projects = dict.fromkeys(self.maps_above_projects)
        above_user = dict.fromkeys(self._global_maps(*self.support.above_user))
        in_folders = {one: folder for folder in folders for one in self.maps(folder)}
        # In a project that is the home folder, the project's map is the user's.
        return above_projects | in_folders | above_user | dict.fromkeys(self.maps(None))

    @cached_property
    def maps_above_projects(self) -> list[Slot]:
        """The global maps that beat a project's. One that a variable makes the user's own keeps that rank."""
        users = self._global_maps(self.support.user)
        return [one for one in self._global_maps(*self.support.above_projects) if one not in users]

    def borrowed_map(self, project: str) -> Slot | None:
        """Another agent's map that it reads in this project."""
        borrowed = self.support.borrowed
        return self.places.slot(borrowed.place, project) if borrowed and not self._top_instead_of(project) else None

    def _top_instead_of(self, project: str) -> str | None:
        """The repository around a project, if the agent reads only the files at the top of that."""
        return self._top_above(project) if self.spec.reads_only_the_top else None

    def _top_above(self, project: str) -> str | None:
        """The repository around a project that is not at its top."""
        top = self.inputs.disk.repository(project)
        return top if top != project else None

    def ignores_own_map(self, project: str, arriving: Container[str] = ()) -> bool:
        """Whether the borrowed map takes the place of its own. `arriving` are the files that a plan will write."""
        borrowed = self.borrowed_map(project)
        if not (borrowed and self.support.borrowed and self.support.borrowed.replaces_own):
            return False
        return borrowed.path in arriving or self.inputs.snapshot.has_file(borrowed.path)

    def slot_for(self, name: str, usual: Slot, project: Project | None) -> Slot:
        """Where the entry of this name goes, given the map that new entries go into."""
        return usual.child(name)

    def claim_parts(self, claims: Claims, slot: Slot, label: Label, project: Project | None) -> Container[Slot]:
        """Empty the other slots of the layer that the agent would merge into this entry. Returns those."""
        return ()

    def is_a_switch(self, entry: object) -> bool:
        """Whether an entry only says if a wider one is on."""
        return False

    def is_off_by_its_key(self, entry: object) -> bool:
        """See `EntryFormat.also_off`."""
        also_off = self.spec.entries.also_off
        return bool(also_off and peek(entry, [also_off[0]]) is also_off[1])

    @cached_property
    def _borrowed_dialect(self) -> Dialect:
        entries = self.support.borrowed and self.support.borrowed.entries
        return Dialect(self.spec._replace(entries=entries)) if entries else self.dialect

    def switches(self, name: str, project: str | None) -> list[SwitchSlot]:
        return self.places.switches(self.support.switches, project, name)

    def has_slot(self, slot: Slot, project: str | None) -> bool:
        for layer in {None, project}:
            files = {one.path for one in self.maps(layer)} | self.places.switch_files(self.support.switches, layer)
            if self.support.tool_denials:
                files.add(self.places.slot(self.support.tool_denials.user, None).path)
            if slot.path in files:
                return True
        return False

    def mutex(self, path: str) -> Mutex | None:
        file = self.support.user.file
        if not file.locked:
            return None
        if path == self.maps(None)[0].path:
            return Mutex(self.places.file_path(file) + ".lock", "directory")  # beside the link, if the file is one
        return Mutex(path + ".lock", "directory") if name_of(path) == name_of(file.path) else None  # another home's

    # Reading

    def found(self, profile: str | None, folder: str | None) -> list[FoundServer]:
        project = folder
        if folder and self.spec.project_is_repository:
            project = self.inputs.disk.repository(folder) or folder
        folders = self.places.folders_from(folder, project) if folder else []
        layers = self.ranked_maps(folders)
        ignored = {one: where for where in folders if self.ignores_own_map(where) for one in self.maps(where)[1:]}
        found: list[FoundServer] = []
        names: set[str] = set()
        for servers, entries in self.entries_in([one for one in layers if one not in ignored]).items():
            for name, entry in entries.items():
                one = self._found(name, entry, servers, layers[servers], project, folder)
                found.append(one._replace(shadowed=name in names))
                names.add(name)
        return [*found, *(one for servers, where in ignored.items() for one in self._ignored(servers, where, names))]

    def entries_in(self, maps: Sequence[Slot]) -> Mapping[Slot, Mapping[str, object]]:
        """The entries of these maps, which are strongest first, as the agent takes each."""
        return {servers: self.inputs.snapshot.children(servers) for servers in maps}

    def others_entries(self, servers: Slot) -> Entry:
        """The entries of a map that this manifest does not own."""
        entries = self.inputs.snapshot.children(servers).items()
        return {name: entry for name, entry in entries if not self.inputs.ownership.mine(servers.child(name))}

    def _ignored(self, servers: Slot, project: str, running: Container[str]) -> Iterator[FoundServer]:
        cause = f"{self.spec.title} ignores this file, since the project has {name_of(self.maps(project)[0].path)}"
        for name, entry in self.inputs.snapshot.children(servers).items():
            one = self._found(name, entry, servers, project, project, project)
            yield one._replace(on=False, cause=cause, shadowed=name in running)

    def in_effect(self, profile: str | None, folder: str) -> list[FoundServer]:
        found = self.found(profile, folder)
        if self.support.global_wins_in_subfolders:
            found = self._with_global_winning(found, folder)
        cause = self.restrictions.distrust(folder)
        return [one._replace(on=False, cause=cause) for one in found] if cause else found

    def _with_global_winning(self, found: list[FoundServer], folder: str) -> list[FoundServer]:
        losing = {one.name for one in found if one.project not in (None, folder)}
        losing &= {one.name for one in found if not one.project}
        caveat = f"in a subfolder, {self.spec.title} runs the global entry and not the project's"
        return [
            one._replace(shadowed=bool(one.project), caveat=None if one.project else caveat)
            if one.name in losing
            else one
            for one in found
        ]

    def covers_subfolders(self, project: Project) -> bool:
        if self.support.global_wins_in_subfolders:
            return False
        if project.shared and self.support.team_file_covers_subfolders:
            return True
        return self.spec.project_is_repository and bool(self.inputs.disk.repository(project.path))

    def _found(
        self, name: str, entry: object, servers: Slot, layer: str | None, project: str | None, folder: str | None
    ) -> FoundServer:
        """`layer` is the project whose map holds the entry. The agent works in `project`, and starts in `folder`."""
        is_borrowed = layer is not None and servers == self.borrowed_map(layer)
        server, bridged = (self._borrowed_dialect if is_borrowed else self.dialect).server_in(entry)
        if layer:
            server = self._localized(name, server, bridged, layer)
        server = _with_folder(server, self.support.team_paths.home, self.inputs.machine.home)
        if denied := self.restrictions.denied_tools(name, folder and self.places.folders_from(folder, project)[0]):
            server = server._replace(tools=narrowed(server.tools, denied))
        is_teams = bool(layer and self.support.project and servers == self.places.slot(self.support.project, layer))
        cause = self.restrictions.cause(name, server, project, is_teams=is_teams)
        on = server.enabled and not cause and not self.is_switched_off(name, project, self.inputs.snapshot.find)
        found = FoundServer(name, server, servers.child(name), project=layer, on=on, bridged=bridged, cause=cause)
        if module := self._module_behind(found.slot, entry):
            found = found._replace(bundled=True, added_by=module)
        return found._replace(
            problem=self._problem_of(found, entry), borrowed=is_borrowed, is_a_switch=self.is_a_switch(entry)
        )

    def _module_behind(self, slot: Slot, entry: object) -> str | None:
        """The file of the installed plugin that has added this entry, unless a manifest has taken the entry over."""
        packages = self.spec.plugins and self.spec.plugins.packages
        module = peek(entry, packages.module_in_entry) if packages else None
        if not (packages and isinstance(module, str) and can_be_a_path(module) and look.isfile(module)):
            return None
        real = self.inputs.disk.real
        is_installed = any(within(real(module), real(self.places.path(folder))) for folder in packages.user)
        return module if is_installed and slot not in self.inputs.ownership.records else None

    def _problem_of(self, found: FoundServer, entry: object) -> str | None:
        if not self.server_names.is_taken_as_it_is(found.name):
            return f"{self.spec.title} does not start a server of this name"
        if self.spec.entries.url_needs_type and found.server.url and not (found.bridged or peek(entry, ["type"])):
            return f"{self.spec.title} skips an entry that has a url and no type"
        return None if found.server.transport else "it has no usable command or url"

    def _localized(self, name: str, server: Server, bridged: Bridged | None, project: str) -> Server:
        """With this machine's paths in place of the names that a team's file has for them."""
        if bridged and bridged.recipe.manifest:
            folder = os.path.dirname(os.path.normpath(os.path.join(project, bridged.recipe.manifest)))
            return localized(server, folder, self.inputs.machine, project)
        ours = self.inputs.projects.at(project)
        if ours and ours.shared:
            server = TeamSpelling(self.spec, self.inputs, ours).localized(self.server_names.meant_by(name), server)
        return _with_folder(server, self.support.team_paths.project, project)

    def is_switched_off(self, name: str, project: str | None, value_of: Callable[[Slot], object]) -> bool:
        """Whether a switch of this layer or the global one is off, given what each slot holds."""
        switches = [switch for layer in {None, project} for switch in self.switches(name, layer)]
        return any(value_of(switch.slot) == switch.values[OFF] for switch in switches)

    def in_file(self, path: str, text: str) -> list[tuple[str, Server]]:
        syntax = self.spec.formats[self.support.user.file.format]._replace(comments=True, trailing_commas=True)
        entries = Settings(path, text, syntax).children(self.support.user.keys)
        return [(name, self.dialect.server_in(entry)[0]) for name, entry in entries.items()]

    def known_projects(self) -> list[str]:
        place = self.support.personal
        if not place or THE_REPOSITORY not in place.keys:
            return []
        at = place.keys.index(THE_REPOSITORY)
        projects = self.inputs.snapshot.children(self.places.slot(place.file.at(*place.keys[:at]), None))
        return [
            os.path.normpath(folder) for folder, settings in projects.items() if dig(settings, place.keys[at + 1 :])
        ]

    def refusal(self, name: str, server: Server) -> str | None:
        try:
            self.bridging.written(name, server, self.entry_for)
        except Failure as failure:
            return failure.problem.message
        return None

    # Claiming

    def entry_for(self, server: Server) -> Entry:
        """In the agent's own form. See `Dialect.write`."""
        return with_extra_keys(self.dialect.write(server), server.extra.get(self.name, {}))

    def clash_of_forms(self, entries: Sequence[Written]) -> str | None:
        """Why one name's entries, from the widest layer on, must all take the bridge, if they must."""
        return None

    def claim(self, claims: Claims, slot: Slot, claim: Claim, project: Project | None) -> None:
        if project:
            self.check_reach(claims, slot, project)
        if project and slot.path != self.maps(None)[0].path:
            is_personal = slot.path in self._personal_files(project.path)
            claim = claim._replace(in_git=InGit.HIDDEN if is_personal else InGit.SHAREABLE)
        claims.add(slot, claim)

    def _personal_files(self, project: str) -> set[str]:
        """Those of a project that are not for a team to commit."""
        places = [self.support.personal, *(one.place for one in self.support.switches.project if one.personal)]
        return {slot.path for place in places if place for slot in self.places.slots(place, project)}

    def check_reach(self, claims: Claims, slot: Slot, project: Project) -> None:
        """Raises `Failure` if writing this slot would reach beyond the project, or not reach the agent."""
        if top := self._top_instead_of(project.path):
            raise cannot("it reads only the files at the top of a git repository", f"Name {top} as the project")
        personal = self.support.personal
        is_filed_by_repository = personal and THE_REPOSITORY in personal.keys and slot.path == self.maps(None)[0].path
        if is_filed_by_repository and (repository := self.places.repository(project.path)) != project.path:
            raise cannot("it keeps project servers per git repository", f"Name {repository} as the project")

    def in_project(self, entry: Entry) -> Entry:
        """A project's entry, with whatever it needs to replace a wider one of its name."""
        return entry

    def check_beside(self, wider: object, entry: object) -> None:
        """Raises `Failure` if a project's entry cannot stand beside the user's entry of its name."""

    def switch(
        self, claims: Claims, label: Label, on: bool, project: Project | None, here: object, wider: object
    ) -> None:
        """Switch an entry that stands `here`, in the `wider` layer, or both."""
        switches = self.switches(self.server_names.of(label.name), project.path if project else None)
        if on:
            self.lift_switches(claims, label, project)
            self._lift_its_key(claims, label, project, wider if here is None else None)
        elif switches:
            is_for_a_team = bool(project and project.shared)
            fitting = (switch for switch in switches if switch.personal != is_for_a_team)
            self._set(claims, next(fitting, switches[0]), OFF, label, project)
        elif project:
            raise _no_switch_for_a_project()
        else:
            reason = "it cannot switch a server off without removing it"
            raise Failure(Code.UNSUPPORTED, reason, remedies=[Fix.IMPORT.of(label.name)])

    def _lift_its_key(self, claims: Claims, label: Label, project: Project | None, wider: object) -> None:
        """For an entry of someone else's. See `EntryFormat.also_off`."""
        also_off, ownership = self.spec.entries.also_off, self.inputs.ownership
        if not also_off:
            return
        name = self.server_names.of(label.name)
        entries = (servers.child(name) for servers in self.maps(project.path if project and not wider else None))
        entry = next((one for one in entries if isinstance(self.inputs.snapshot.find(one), dict)), None)
        switch = entry.child(also_off[0]) if entry and entry not in ownership.records else None
        if switch and ownership.once_applied(switch, claims) is also_off[1]:
            if wider:
                raise _off_globally()
            self.claim(claims, switch, Claim(label, not also_off[1], Role.SWITCH, str(ON)), project)

    def switch_off_privately(self, claims: Claims, label: Label, project: Project) -> bool:
        """In a team's project, by a switch that is not committed. Returns whether there is one."""
        switches = self.switches(self.server_names.of(label.name), project.path)
        if not switches:
            raise _no_switch_for_a_project()
        switch = next((one for one in switches if not self.places.is_shared(one, project.path)), None)
        if switch and not self.inputs.ownership.other_owner(switch.slot):  # the member's own manifest decides
            self._set(claims, switch, OFF, label, project)
        return switch is not None

    def lift_switches(self, claims: Claims, label: Label, project: Project | None) -> None:
        """Undo whatever keeps a server off in this layer."""
        ownership = self.inputs.ownership
        for switch in self.switches(self.server_names.of(label.name), project.path if project else None):
            is_off = ownership.without_our_switch(switch.slot) == switch.values[OFF]
            if is_off and not is_anothers(switch, label, self.spec, ownership, claims):
                self._set(claims, switch, ON, label, project)
        if not project:
            return
        for switch in self.switches(self.server_names.of(label.name), None):
            is_off = ownership.once_applied(switch.slot, claims) == switch.values[OFF]
            is_ours = switch.slot in claims.by_slot
            if is_off and (is_ours or not is_anothers(switch, label, self.spec, ownership, claims)):
                raise _off_globally()

    def _set(self, claims: Claims, switch: SwitchSlot, state: Flags, label: Label, project: Project | None) -> None:
        if project and self.support.switches_only_at_the_top and (top := self._top_above(project.path)):
            raise cannot("it switches servers only at the top of a git repository", f"Name {top} as the project")
        self.claim(claims, switch.slot, Claim(label, switch.values[state], Role.SWITCH, str(state)), project)

    # Refusing

    def refuse(self, claims: Claims, name: str, rule: Rule | None, reason: Problem) -> None:
        """Report, at the manifest's line, that the agent cannot have this server."""
        manifest = self.inputs.manifest
        listed = (rule and manifest.agents_of(rule)) or manifest.agents
        others = [one for one in manifest.agents if one in listed and one != self.name]
        remedies = (Fix.NARROW_ENTRY.of(self.name, *others), *reason.remedies) if others else reason.remedies
        hint = f"{reason.hint}." if reason.hint and not remedies else reason.hint
        message = f"server {name} cannot go to {self.spec.title}: {reason.message}"
        problem = manifest.problem(reason.code, rule, message, hint)._replace(remedies=remedies)
        claims.errors.append(problem.concerning(Kind.SERVER, name))

    @contextmanager
    def refusing(self, claims: Claims, name: str, rule: Rule | None) -> Iterator[None]:
        """Report what the agent cannot express, and go on to the next server."""
        try:
            yield
        except Failure as failure:
            if failure.problem.path:  # a file is at fault, not the server
                raise
            self.refuse(claims, name, rule, failure.problem)
