"""The skills and servers that an agent's plugins bring, as its `PluginSupport` describes them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from reconciler.agents.dialect import Dialect
from reconciler.agents.installed_plugins import InstalledPlugins
from reconciler.agents.places import SwitchSlot, allowed_by
from reconciler.agents.plugin_files import as_list, first_in, inside, is_portable, json_in, manifest_in
from reconciler.agents.server_maps import ServerMaps
from reconciler.agents.servers import AgentServers
from reconciler.agents.skills import AgentSkills, Plugin
from reconciler.agents.spec import THE_FULL_NAME, THE_NAME, THE_PLUGIN, THE_SHORT_NAME, EntryFormat, PluginSupport
from reconciler.core.layers import Kind
from reconciler.core.paths import name_of, within
from reconciler.core.problems import Failure
from reconciler.core.servers import Server
from reconciler.core.skills import Flags, Skill, on_or_off, plain_name
from reconciler.formats.tree import as_map, peek

_UNDESCRIBED = PluginSupport("", ())


class Provided(NamedTuple):
    """A skill or a server that comes with a plugin."""

    plugin: Plugin
    name: str
    """As the agent lists it."""
    short_name: str
    path: str
    skill: Skill | None = None
    server: Server | None = None
    is_an_entry: bool = False
    """The agent's `servers` find and switch it like any other."""
    enabled: bool = True
    """False for a server that its entry, its plugin's record or one of the agent's filters keeps off."""
    is_told_apart: bool = False
    """It has its `shared_skill_name`, by which no stub hides it."""

    @property
    def kind(self) -> Kind:
        return Kind.SKILL if self.skill else Kind.SERVER

    @property
    def key(self) -> str:
        """Its name in a manifest's rules."""
        return plain_name(self.name) if self.skill else self.name

    def switches(self, skills: AgentSkills, project: str | None) -> list[SwitchSlot]:
        """Those of one layer."""
        support = skills.spec.plugins or _UNDESCRIBED
        switches = support.skill_switches if self.skill else support.server_switches
        full_name = _named(f"{THE_PLUGIN}:{THE_NAME}", self.plugin, {}, self.short_name)
        of_plugin = {THE_PLUGIN: self.plugin.id, THE_FULL_NAME: full_name, THE_SHORT_NAME: self.short_name}
        return skills.places.switches(switches, project, self.name, self.path, of_plugin)

    def wins(self, skills: AgentSkills) -> bool:
        """Whether the agent takes it in place of the user's own of its name."""
        support = skills.spec.plugins or _UNDESCRIBED
        return self.plugin.on and (self.plugin.beats_all if self.skill else support.servers_win)

    def own_state(self, skills: AgentSkills) -> Flags:
        """What it is with its plugin on, and none of the agent's switches set."""
        return skills.state_by_files(self.skill) if self.skill else on_or_off(self.enabled)

    def state(self, skills: AgentSkills, project: str) -> Flags:
        switches = [switch for layer in (project, None) for switch in self.switches(skills, layer)]
        allowed = allowed_by(switches, lambda switch: switch.state_of(skills.inputs.snapshot.find(switch.slot)))
        return self.own_state(skills) & allowed & on_or_off(self.plugin.on)


class PluginReader:
    """One agent's plugins, as it sees them in a project or outside any. Like the agent, it skips what it cannot read."""

    def __init__(self, skills: AgentSkills, servers: AgentServers, project: str | None) -> None:
        self._skills, self._servers, self._project = skills, servers, project
        self._support, self._inputs = skills.spec.plugins or _UNDESCRIBED, skills.inputs
        self._installed = InstalledPlugins(skills, self._support, project)

    def provided(self, odd: Sequence[Plugin], in_roots: Sequence[str]) -> list[Provided]:
        """`in_roots` are the folders of the plugins that lie among its skills."""
        plugins = [*self._installed.all(in_roots), *odd]
        provided = list(self._entries_of(plugins))
        for plugin in plugins:
            manifest, path = manifest_in(self._support, plugin.folder)
            if plugin.id in self._installed.records:  # it goes by the name in its record
                manifest = {**manifest, "name": None}
            with suppress(Failure):
                provided += [*self._skills_of(plugin, manifest), *self._servers_of(plugin, manifest, path)]
        provided = self._told_apart(provided)
        # A SKILL.md at the top of such a folder is listed as the ordinary skill that it is.
        return [one for one in provided if not (one.skill and one.skill.path in in_roots)]

    def _skill_places(self, plugin: Plugin, manifest: Mapping[str, object]) -> list[object]:
        if is_portable(self._support, manifest):
            return ["skills"]
        usual = first_in(plugin.folder, self._support.usual_skills)
        return self._declared(manifest.get(self._support.skills_key or ""), usual)

    def _server_places(self, plugin: Plugin, manifest: Mapping[str, object]) -> list[object]:
        if is_portable(self._support, manifest):
            return ["mcp.json"]
        usual = first_in(plugin.folder, self._support.usual_servers)
        return self._declared(None if usual and self._support.usual_servers_win else manifest.get("mcpServers"), usual)

    def _declared(self, value: object, usual: str | None) -> list[object]:
        """The paths, or the definitions themselves, given a value in a plugin's manifest."""
        declared = as_list(value)
        return [usual, *declared] if self._support.adds_to_usual or not declared else declared

    def _skills_of(self, plugin: Plugin, manifest: Mapping[str, object]) -> Iterator[Provided]:
        disk, roots = self._inputs.disk, plugin.skill_roots
        if roots is None:
            roots = list(filter(None, (inside(plugin.folder, path) for path in self._skill_places(plugin, manifest))))
        by_file: dict[str, Skill] = {}
        for root in roots:
            one = disk.skill(root)
            by_file |= {skill.file: skill for skill in ([one] if one else self._skills.found_in(disk.real(root)))}
        template = self._support.skill_name if plugin.skill_roots is None else THE_NAME
        is_strict = self._support.portable_skills_are_strict and is_portable(self._support, manifest)
        for skill in filter(self._skills.loads, by_file.values()):
            short = self._skills.name_of(skill)
            if not is_strict or short == name_of(skill.path):
                yield Provided(plugin, _named(template, plugin, manifest, short), short, skill.file, skill)

    def _servers_of(self, plugin: Plugin, manifest: Mapping[str, object], manifest_path: str) -> Iterator[Provided]:
        entries: dict[str, tuple[object, str]] = {}
        for declared in self._server_places(plugin, manifest):
            path = inside(plugin.folder, declared)
            data = json_in(path) if path else as_map(declared)
            entries |= {
                name: (one, path or manifest_path) for name, one in as_map(data.get("mcpServers", data)).items()
            }
        dialect = self._servers.dialect
        if is_portable(self._support, manifest):
            dialect = Dialect(self._skills.spec._replace(entries=EntryFormat()))
        for short, (entry, path) in entries.items():
            server, name = dialect.read(entry), _named(self._support.server_name, plugin, manifest, short)
            if server.transport:
                enabled = self._is_enabled(plugin, short, server) and not self._is_filtered_out(name, server)
                yield Provided(plugin, name, short, path, server=server, enabled=enabled)

    def _is_enabled(self, plugin: Plugin, short: str, server: Server) -> bool:
        keys = self._support.records and self._support.records.servers_key
        recorded = peek(self._installed.records.get(plugin.id), (*keys, short, "enabled")) if keys else None
        return recorded if isinstance(recorded, bool) else server.enabled

    def _is_filtered_out(self, name: str, server: Server) -> bool:
        if not (self._support.obeys_filters and isinstance(self._servers, ServerMaps)):
            return False
        return bool(self._servers.restrictions.cause(name, server, self._project, is_teams=False))

    def _told_apart(self, provided: list[Provided]) -> list[Provided]:
        template = self._support.shared_skill_name
        if not template:
            return provided
        counts = Counter(one.name for one in provided if one.skill and one.plugin.on)
        return [
            one._replace(name=_named(template, one.plugin, {}, one.name), is_told_apart=True)
            if one.skill and counts[one.name] > 1
            else one
            for one in provided
        ]

    def _entries_of(self, plugins: Sequence[Plugin]) -> Iterator[Provided]:
        programs, real = [one for one in plugins if one.skill_roots is not None], self._inputs.disk.real
        for found in self._servers.found(None, self._project) if programs or self._support.packages else ():
            path = real(found.added_by) if found.added_by else found.slot.path
            plugin = next((one for one in programs if within(path, real(one.folder))), None)
            if found.added_by and not plugin:  # one file, with no package around it
                plugin = Plugin(name_of(path), path, skill_roots=[])
            if plugin and found.bundled:
                plugin = plugin._replace(on=found.on)
                yield Provided(plugin, found.name, found.name, found.slot.path, server=found.server, is_an_entry=True)


def _named(template: str, plugin: Plugin, manifest: Mapping[str, object], short: str) -> str:
    prefix = str(manifest.get("name") or plugin.id.partition("@")[0])
    return template.replace(THE_PLUGIN, prefix).replace(THE_NAME, short)
