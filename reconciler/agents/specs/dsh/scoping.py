"""The settings of our plugin: which servers it hides where, and which skill roots it mounts.

`scope.mjs` reads them as they are written here, and decides as `Scoping.hides` does.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from reconciler.agents.entries import Entry
from reconciler.core.paths import parent_of
from reconciler.formats.tree import as_map

SCOPE_ID = "skillmcp_scope"
_LONGEST_WHOLE_LIST = 12
"""A project that hides more is written as its exceptions, or the row would grow with projects times servers."""


class Scope(NamedTuple):
    """A profile, and a project's folder. None stands for any that is not named."""

    profile: str | None
    project: str | None


class Table(NamedTuple):
    """The servers that are hidden in one profile."""

    usual: frozenset[str] = frozenset()
    """Those that are hidden outside any project."""
    exceptions: Mapping[str, frozenset[str]] = {}
    """By project, those for which it is the other way round."""

    def project_at(self, folder: str | None) -> str | None:
        while folder and folder not in self.exceptions:
            folder = parent_of(folder)
        return folder or None

    def exceptions_at(self, folder: str | None) -> frozenset[str]:
        project = self.project_at(folder)
        return self.exceptions[project] if project else frozenset()


class Scoping(NamedTuple):
    """All that one row of our plugin does."""

    tables: Mapping[str | None, Table] = {None: Table()}
    """By profile. The one under None is for any other."""
    roots: Mapping[str, str] = {}
    """By project, the skill root to mount."""
    released: "Scoping | None" = None
    """Where the servers that we no longer manage stay hidden."""
    conversations: str | None = None
    """With the panel: the folder that holds each conversation's own switches."""

    def table(self, profile: str | None) -> Table:
        return self.tables.get(profile) or self.tables[None]

    def hides(self, name: str, profile: str | None, folder: str | None) -> bool:
        table = self.table(profile)
        return (name in table.usual) != (name in table.exceptions_at(folder))

    def hidden(self, profile: str | None, folder: str | None) -> frozenset[str]:
        """All that it `hides` there."""
        table = self.table(profile)
        return table.usual ^ table.exceptions_at(folder)

    def root_at(self, folder: str) -> str | None:
        return self.roots.get(self.table(None).project_at(folder) or "")

    @property
    def projects(self) -> list[str]:
        return list(self.tables[None].exceptions)

    @property
    def names(self) -> set[str]:
        """Every server that it hides somewhere."""
        return {
            name
            for table in self.tables.values()
            for names in (table.usual, *table.exceptions.values())
            for name in names
        }

    def written(self) -> Entry:
        config = self._written_table(self.tables[None])
        profiles = {name: self._written_table(table) for name, table in self.tables.items() if name}
        if profiles:
            config["profiles"] = profiles
        if self.released:
            config["released"] = self.released.written()
        if self.conversations:
            config["conversations"] = self.conversations
        return config

    def _written_table(self, table: Table) -> Entry:
        projects: dict[str, Entry] = {}
        for path, exceptions in table.exceptions.items():
            shown, hidden = exceptions & table.usual, exceptions - table.usual
            if len(table.usual) - len(shown) + len(hidden) <= _LONGEST_WHOLE_LIST:
                projects[path] = {"hide": sorted(table.usual ^ exceptions)}
            else:
                projects[path] = {"show": sorted(shown), "alsoHide": sorted(hidden)}
            if path in self.roots:
                projects[path]["skills"] = self.roots[path]
        return {"hide": sorted(table.usual), "projects": projects}

    def effects(self) -> set[str]:
        """What it does, in words, for a plan."""
        usual = set(self._effects(self.tables[None]))
        said = usual | ({"gives each conversation its own switches"} if self.conversations else set())
        for profile, table in self.tables.items():
            own = set(self._effects(table))
            said.update(f"in profile {profile}, {effect}" for effect in own - usual)
            said.update(f"in profile {profile}, lacks the rule that {effect}" for effect in usual - own)
        return said

    def _effects(self, table: Table) -> Iterator[str]:
        shown_somewhere: set[str] = set()
        for path, exceptions in table.exceptions.items():
            yield from (f"hides {name} in {path}" for name in exceptions - table.usual)
            yield from (f"keeps {name} to {path}" for name in exceptions & table.usual)
            shown_somewhere |= exceptions
        yield from (f"mounts the skills of {path}" for path in self.roots)
        yield from (f"hides {name} everywhere" for name in table.usual - shown_somewhere)


def combined(parts: Sequence[Scoping], hides: Callable[[str, Scope], bool], more: Iterable[str] = ()) -> Scoping:
    """A scoping for the profiles and projects of all `parts`, given a rule that is made of theirs.

    The rule is asked about their names and `more`. In a project it is asked only about their exceptions.
    """
    names = set(more).union(*(part.names for part in parts))
    projects = dict.fromkeys(path for part in parts for path in part.projects)

    def table(profile: str | None) -> Table:
        usual = frozenset(name for name in names if hides(name, Scope(profile, None)))
        exceptions = {}
        for path in projects:
            unusual = {name for part in parts for name in part.table(profile).exceptions_at(path)}
            exceptions[path] = frozenset(
                name for name in unusual if hides(name, Scope(profile, path)) != (name in usual)
            )
        return Table(usual, exceptions)

    tables = {profile: table(profile) for profile in dict.fromkeys(one for part in parts for one in part.tables)}
    return Scoping({profile: one for profile, one in tables.items() if not profile or one != tables[None]})


def read_scoping(config: object) -> Scoping:
    """The inverse of `Scoping.written`. What has another shape counts as nothing."""
    settings = as_map(config)
    tables: dict[str | None, Table] = {None: _read_table(settings)}
    tables.update({name: _read_table(as_map(table)) for name, table in as_map(settings.get("profiles")).items()})
    roots = {path: as_map(project).get("skills") for path, project in as_map(settings.get("projects")).items()}
    released = read_scoping(settings["released"]) if settings.get("released") else None
    conversations = str(settings["conversations"]) if settings.get("conversations") else None
    return Scoping(tables, {path: str(root) for path, root in roots.items() if root}, released, conversations)


def _read_table(table: Entry) -> Table:
    usual, exceptions = _names(table.get("hide")), {}
    for path, value in as_map(table.get("projects")).items():
        project = as_map(value)
        if "hide" in project:
            exceptions[path] = usual ^ _names(project["hide"])
        else:
            exceptions[path] = _names(project.get("show")) | _names(project.get("alsoHide"))
    return Table(usual, exceptions)


def _names(value: object) -> frozenset[str]:
    return frozenset(map(str, value)) if isinstance(value, list) else frozenset()


class Marks:
    """Collects, server by server, the scopes in which something holds, and gives them as a `Scoping`."""

    def __init__(self, profiles: Iterable[str | None], projects: Sequence[str]) -> None:
        self._projects = projects
        self._marks: dict[str | None, dict[str, dict[str | None, bool]]] = {profile: {} for profile in profiles}

    def add(self, name: str, profile: str | None, by_project: Mapping[str | None, bool]) -> None:
        """A project that `by_project` lacks is like the scope under None. Marks of one name add up."""
        old = self._marks[profile].get(name, {None: False})
        self._marks[profile][name] = {
            path: old.get(path, old[None]) or by_project.get(path, by_project[None]) for path in (*old, *by_project)
        }

    def scoping(self) -> Scoping:
        return Scoping({profile: self._table(marks) for profile, marks in self._marks.items()})

    def _table(self, marks: Mapping[str, Mapping[str | None, bool]]) -> Table:
        exceptions: dict[str, set[str]] = {path: set() for path in self._projects}
        for name, by_project in marks.items():
            for path, is_marked in by_project.items():
                if path and is_marked != by_project[None]:
                    exceptions[path].add(name)
        usual = frozenset(name for name, by_project in marks.items() if by_project[None])
        return Table(usual, {path: frozenset(names) for path, names in exceptions.items()})
