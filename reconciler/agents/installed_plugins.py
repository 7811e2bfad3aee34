"""Which plugins an agent has, and which of them are on, as its `PluginSupport` describes that."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from reconciler.agents.plugin_files import as_list, first_json_in, inside, is_absolute, json_in, manifest_in
from reconciler.agents.skills import AgentSkills, Plugin
from reconciler.agents.spec import THE_PLUGIN, InstalledList, LocalMarkets, Packages, PluginSupport
from reconciler.core.paths import within
from reconciler.disk import look
from reconciler.disk.reading import is_folder, is_real_folder, list_folder
from reconciler.formats.tree import as_map, peek

_DEEPEST_PACKAGE = 6
"""In folders. A search without end could meet a whole virtual environment."""


class InstalledPlugins:
    """One agent's, as it sees them in a project or outside any."""

    def __init__(self, skills: AgentSkills, support: PluginSupport, project: str | None) -> None:
        self._skills, self._places, self._inputs = skills, skills.places, skills.inputs
        self._support, self._project = support, project
        self._folder = self._places.path(support.folder)
        self.records = dict(self._recorded(support.records)) if support.records else {}
        """By id, for an agent that keeps an `InstalledList`."""

    def all(self, in_roots: Sequence[str]) -> list[Plugin]:
        """`in_roots` are the folders of the plugins that lie among its skills."""
        usual = [Plugin(id, folder, self._is_on(id)) for id, folder in self._installed().items()]
        packages = self._in_packages(self._support.packages) if self._support.packages else ()
        return [*usual, *self._among_skills(in_roots), *packages]

    def _installed(self) -> dict[str, str]:
        """The folder of each, by its id."""
        if records := self._support.records:
            local = dict(self._in_local(self._support.local_markets)) if self._support.local_markets else {}
            return {id: str(record[records.folder_key]) for id, record in self.records.items()} | local
        if self._support.index_file:
            return self._indexed(os.path.join(self._folder, self._support.index_file))
        folders = _subfolders(self._folder) if self._folder else []
        if self._support.by_market:
            plugins = (
                (f"{one.name}@{market.name}", one.path) for market in folders for one in _subfolders(market.path)
            )
            return {id: versions[-1].path for id, path in plugins if (versions := _subfolders(path))}
        real = [self._behind_link(entry.path) for entry in folders]
        return {str(name): folder for folder in real if (name := manifest_in(self._support, folder)[0].get("name"))}

    def _among_skills(self, folders: Sequence[str]) -> list[Plugin]:
        names = {folder: manifest_in(self._support, folder)[0].get("name") for folder in folders}
        by_id = {f"{name}@{self._support.market_of_skill_roots}": folder for folder, name in names.items() if name}
        return [Plugin(id, folder, self._setting(id) is not False) for id, folder in by_id.items()]

    def _in_packages(self, packages: Packages) -> Iterator[Plugin]:
        disabled = as_list(self._places.value(packages.disabled, None))
        for top in self._skills.package_folders(self._project):
            for folder, name, modules in _packages_under(top, packages):
                inner = os.path.join(folder, packages.inner_folder)
                root = os.path.join(inner if within(modules[0], inner) else folder, "skills")
                yield Plugin(name, folder, any(one not in disabled for one in modules), [root], beats_all=True)

    def _indexed(self, index: str) -> dict[str, str]:
        installed = {}
        for id, records in as_map(json_in(index).get("plugins")).items():
            for record in map(as_map, as_list(records)):
                is_for_here = record.get("projectPath") in (None, self._project)
                if is_absolute(record.get("installPath")) and (is_for_here or id not in installed):
                    installed[id] = str(record["installPath"])
        return {id: folder for id, folder in installed.items() if self._setting(id) is not None}

    def _recorded(self, records: InstalledList) -> Iterator[tuple[str, Mapping[str, object]]]:
        for record in map(as_map, as_list(self._places.value(records.place, None))):
            id, market = record.get(records.id_key), record.get(records.market_key or "")
            if id and is_absolute(record.get(records.folder_key)):
                yield f"{id}@{market}" if market else str(id), record

    def _in_local(self, markets: LocalMarkets) -> Iterator[tuple[str, str]]:
        for market, known in as_map(self._places.value(markets.place, None)).items():
            top = peek(known, ("source", "path"))
            if peek(known, ("source", "source")) != "directory" or not is_absolute(top):
                continue
            catalog = first_json_in(str(top), markets.catalogs)[0]
            root = inside(str(top), peek(catalog, ("metadata", "pluginRoot"))) or str(top)
            for entry in map(as_map, as_list(catalog.get("plugins"))):
                id, folder = f"{entry.get('name')}@{market}", inside(root, entry.get("source"))
                if folder and self._setting(id) is not None:
                    yield id, folder

    def _behind_link(self, folder: str) -> str:
        record = json_in(os.path.join(folder, self._support.link_file)) if self._support.link_file else {}
        return (
            str(record.get("source")) if record.get("type") == "link" and is_absolute(record.get("source")) else folder
        )

    def _is_on(self, id: str) -> bool:
        support, places = self._support, self._places
        if support.all_enabled and self._inputs.snapshot.find(places.slot(support.all_enabled, None)) is False:
            return False
        if support.folder_rules:
            rules = as_map(json_in(os.path.join(self._folder, support.folder_rules)).get(id)).get("overrides")
            return _last_match_allows(map(str, as_list(rules)), self._project or self._inputs.machine.home)
        if support.disabled:
            return id not in as_list(places.value(support.disabled, None))
        if support.records and id in self.records and not self.records[id].get(support.records.market_key or ""):
            return bool(self.records[id].get("enabled"))
        return bool(self._setting(id))

    def _setting(self, id: str) -> object:
        for place in self._support.enabled:
            is_projects = not place.file.path.startswith(("$", "~"))
            if self._project or not is_projects:
                slot = self._places.slot(place, self._project if is_projects else None, {THE_PLUGIN: id})
                value = self._inputs.snapshot.find(slot)
                if value is not None:
                    return value
        return None


def _packages_under(top: str, packages: Packages, depth: int = 1) -> Iterator[tuple[str, str, list[str]]]:
    """The folder, the name and the modules of each."""
    for entry in _subfolders(top):
        if entry.name == "node_modules" or not is_real_folder(entry.path):
            continue
        data = json_in(os.path.join(entry.path, "package.json"))
        listed = as_list(peek(data, packages.key))
        paths = (inside(entry.path, path) for one in listed for path in as_list(as_map(one).get("paths", one)))
        if modules := [path for path in paths if path and look.isfile(path)]:
            yield entry.path, str(data.get("name") or entry.name), modules
        elif depth < _DEEPEST_PACKAGE:
            yield from _packages_under(entry.path, packages, depth + 1)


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
