"""The skills and servers that an agent's plugins bring, as its `PluginSupport` describes them."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from reconciler.agents.places import SwitchSlot, allowed_by
from reconciler.agents.servers import AgentServers
from reconciler.agents.skills import AgentSkills, Plugin
from reconciler.agents.spec import THE_NAME, THE_PLUGIN, PluginSupport
from reconciler.core.layers import Kind
from reconciler.core.paths import within
from reconciler.core.problems import Failure
from reconciler.core.servers import Server
from reconciler.core.skills import ON, Flags, Skill, on_or_off, plain_name
from reconciler.disk import look
from reconciler.disk.reading import is_folder, list_folder, read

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
        return skills.places.switches(switches, project, self.name, self.path, self.plugin.id)

    def state(self, skills: AgentSkills, project: str) -> Flags:
        switches = [switch for layer in (project, None) for switch in self.switches(skills, layer)]
        allowed = allowed_by(switches, lambda switch: switch.state_of(skills.inputs.snapshot.find(switch.slot)))
        own = skills.state_by_files(self.skill) if self.skill else ON
        return own & allowed & on_or_off(self.plugin.on)


class PluginReader:
    """One agent's plugins, as it sees them in a project or outside any. Like the agent, it skips what it cannot read."""

    def __init__(self, skills: AgentSkills, servers: AgentServers, project: str | None) -> None:
        self._skills, self._servers, self._project = skills, servers, project
        self._support, self._inputs = skills.spec.plugins or _UNDESCRIBED, skills.inputs
        self._folder = skills.places.path(self._support.folder)

    def provided(self, odd: Sequence[Plugin], in_roots: Sequence[str]) -> list[Provided]:
        """`in_roots` are the folders of the plugins that lie among its skills."""
        plugins = [Plugin(id, folder, self._is_on(id)) for id, folder in self._installed().items()]
        provided = list(self._entries_of(odd))
        for plugin in (*plugins, *self._among_skills(in_roots), *odd):
            manifest, path = self._manifest_in(plugin.folder)
            with suppress(Failure):
                provided += [*self._skills_of(plugin, manifest), *self._servers_of(plugin, manifest, path)]
        # A SKILL.md at the top of such a folder is listed as the ordinary skill that it is.
        return [one for one in provided if not (one.skill and one.skill.path in in_roots)]

    # Which plugins there are

    def _installed(self) -> dict[str, str]:
        """The folder of each, by its id."""
        if self._support.index_file:
            return self._indexed(os.path.join(self._folder, self._support.index_file))
        folders = _subfolders(self._folder) if self._folder else []
        if self._support.by_market:
            plugins = (
                (f"{one.name}@{market.name}", one.path) for market in folders for one in _subfolders(market.path)
            )
            return {id: versions[-1].path for id, path in plugins if (versions := _subfolders(path))}
        real = [self._behind_link(entry.path) for entry in folders]
        return {str(name): folder for folder in real if (name := self._manifest_in(folder)[0].get("name"))}

    def _among_skills(self, folders: Sequence[str]) -> list[Plugin]:
        names = {folder: self._manifest_in(folder)[0].get("name") for folder in folders}
        by_id = {f"{name}@{self._support.market_of_skill_roots}": folder for folder, name in names.items() if name}
        return [Plugin(id, folder, self._setting(id) is not False) for id, folder in by_id.items()]

    def _indexed(self, index: str) -> dict[str, str]:
        installed = {}
        for id, records in _as_map(_json_in(index).get("plugins")).items():
            for record in map(_as_map, _as_list(records)):
                is_for_here = record.get("projectPath") in (None, self._project)
                if record.get("installPath") and (is_for_here or id not in installed):
                    installed[id] = str(record["installPath"])
        return {id: folder for id, folder in installed.items() if self._setting(id) is not None}

    def _behind_link(self, folder: str) -> str:
        record = _json_in(os.path.join(folder, self._support.link_file)) if self._support.link_file else {}
        return str(record.get("source")) if record.get("type") == "link" else folder

    def _manifest_in(self, folder: str) -> tuple[Mapping[str, object], str]:
        paths = [os.path.join(folder, *name.split("/")) for name in self._support.manifests]
        return next(((_json_in(path), path) for path in paths if look.isfile(path)), ({}, folder))

    def _is_on(self, id: str) -> bool:
        support, places = self._support, self._skills.places
        if support.all_enabled and self._inputs.snapshot.find(places.slot(support.all_enabled, None)) is False:
            return False
        if support.folder_rules:
            rules = _as_map(_json_in(os.path.join(self._folder, support.folder_rules)).get(id)).get("overrides")
            return _last_match_allows(map(str, _as_list(rules)), self._project or self._inputs.machine.home)
        return bool(self._setting(id))

    def _setting(self, id: str) -> object:
        for place in self._support.enabled:
            is_projects = not place.file.path.startswith(("$", "~"))
            if self._project or not is_projects:
                slot = self._skills.places.slot(place, self._project if is_projects else None, {THE_PLUGIN: id})
                value = self._inputs.snapshot.find(slot)
                if value is not None:
                    return value
        return None

    # What one brings

    def _declared(self, manifest: Mapping[str, object], key: str, usual: str | None) -> list[object]:
        """The paths, or the definitions themselves, that a plugin has under this key."""
        declared = _as_list(manifest.get(key))
        return [usual, *declared] if self._support.adds_to_usual or not declared else declared

    def _skills_of(self, plugin: Plugin, manifest: Mapping[str, object]) -> Iterator[Provided]:
        disk, roots = self._inputs.disk, plugin.skill_roots
        if roots is None:
            roots = list(filter(None, (_inside(plugin, path) for path in self._declared(manifest, "skills", "skills"))))
        by_file: dict[str, Skill] = {}
        for root in roots:
            one = disk.skill(root)
            by_file |= {skill.file: skill for skill in ([one] if one else self._skills.found_in(disk.real(root)))}
        for skill in filter(self._skills.loads, by_file.values()):
            short = self._skills.name_of(skill)
            yield Provided(plugin, _named(self._support.skill_name, plugin, manifest, short), short, skill.file, skill)

    def _servers_of(self, plugin: Plugin, manifest: Mapping[str, object], manifest_path: str) -> Iterator[Provided]:
        entries: dict[str, tuple[object, str]] = {}
        for declared in self._declared(manifest, "mcpServers", self._support.servers_file):
            path = _inside(plugin, declared)
            data = _json_in(path) if path else _as_map(declared)
            entries |= {
                name: (one, path or manifest_path) for name, one in _as_map(data.get("mcpServers", data)).items()
            }
        for short, (entry, path) in entries.items():
            server = self._servers.dialect.read(entry)
            if server.transport:
                yield Provided(
                    plugin, _named(self._support.server_name, plugin, manifest, short), short, path, server=server
                )

    def _entries_of(self, odd: Sequence[Plugin]) -> Iterator[Provided]:
        for found in self._servers.found(None, self._project) if odd else ():
            plugin = next((one for one in odd if within(found.slot.path, self._inputs.disk.real(one.folder))), None)
            if plugin and found.bundled:
                plugin = plugin._replace(on=found.on)
                yield Provided(plugin, found.name, found.name, found.slot.path, server=found.server, is_an_entry=True)


def _named(template: str, plugin: Plugin, manifest: Mapping[str, object], short: str) -> str:
    prefix = str(manifest.get("name") or plugin.id.partition("@")[0])
    return template.replace(THE_PLUGIN, prefix).replace(THE_NAME, short)


def _inside(plugin: Plugin, relative: object) -> str | None:
    path = os.path.normpath(os.path.join(plugin.folder, relative)) if isinstance(relative, str) else None
    return path if path and within(path, os.path.normpath(plugin.folder)) else None


def _last_match_allows(rules: Iterable[str], folder: str) -> bool:
    """A rule is a folder that ends in `/`, with `*` for all under it, and `!` before it for off."""
    here, allows = "/" + folder.replace(os.sep, "/").strip("/") + "/", True
    for rule in rules:
        place = rule.removeprefix("!")
        if here == place or (place.endswith("*") and here.startswith(place[:-1])):
            allows = place == rule
    return allows


def _subfolders(folder: str) -> list[os.DirEntry[str]]:
    """In the order of version numbers."""
    entries = [entry for entry in list_folder(folder) if is_folder(entry) and not entry.name.startswith(".")]
    return sorted(entries, key=lambda entry: re.sub(r"\d+", lambda number: number[0].zfill(12), entry.name))


def _json_in(path: str) -> Mapping[str, object]:
    with suppress(Failure, ValueError, RecursionError):
        return _as_map(json.loads(read(path) or b"{}"))
    return {}


def _as_map(value: object) -> Mapping[str, object]:
    return value if isinstance(value, dict) else {}


def _as_list(value: object) -> list[object]:
    if isinstance(value, list):
        return value
    return [value] if value else []
