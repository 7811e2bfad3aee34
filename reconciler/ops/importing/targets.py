"""What the words of an import stand for: agents, files, folders, names and globs."""

import os
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain

from reconciler.core.layers import GLOBAL, Kind, LayerId, is_glob
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Problem, raise_all
from reconciler.disk import look
from reconciler.disk.reading import read_text
from reconciler.manifest.paths import project_layer
from reconciler.ops.importing.agent_contents import AgentContents
from reconciler.ops.importing.candidates import Candidate, in_text
from reconciler.ops.importing.found_skills import FoundSkill, skills_of, skills_under
from reconciler.ops.importing.skill_edit import EditedCopy, is_edited, is_in_the_way
from reconciler.ops.names import Names, both_kinds
from reconciler.ops.reading import Reading
from reconciler.ops.workspace import AGENT_NAMES


class Targets:
    """The agents, servers and skills that the words ask for."""

    def __init__(
        self, reading: Reading, contents: AgentContents, folder: str, kind: Kind | None, layer: LayerId | None
    ) -> None:
        self._layer = layer
        self._reading, self._contents, self._folder, self._kind = reading, contents, folder, kind
        self._all_agents = list(dict.fromkeys([*reading.manifest.agents, *AGENT_NAMES]))
        self.agents: list[str] = []
        """Those to take whole."""
        self.pasted: list[Candidate] = []
        self.named_servers: dict[str, list[Candidate]] = {}
        self.skills: dict[LayerId, list[FoundSkill]] = {}
        """By the layer in which they were found."""
        self.edits: dict[str, EditedCopy] = {}
        self.named_copies: list[tuple[LayerId, FoundSkill]] = []
        """Every agent's copy of each skill that was asked for by name or glob."""
        self.exact: set[str] = set()
        """The names that were typed in full, so that it is an error if they cannot come in."""
        self.warnings: list[Problem] = []

    @property
    def names(self) -> list[str]:
        """Those of all that was asked for."""
        servers = [*self.pasted, *self._contents.servers(self.agents)]
        skills = [*chain(*self.skills.values()), *self._contents.skills(self.agents)]
        return [*self.named_servers, *self.edits, *(one.name for one in servers), *(one.skill.name for one in skills)]

    def add(self, word: str) -> None:
        path = self._reading.machine.path(word)
        if word in AGENT_NAMES and not self._kind:
            self._contents.require(word)
            self.agents.append(word)
        elif look.isfile(path) and not self._kind:
            self.add_text(read_text(path) or "", path)
        elif not (os.path.isabs(word) and look.isdir(path)) and self._add_name(word):
            self.exact.add(word)
        elif look.isdir(path) and self._kind is not Kind.SERVER:
            self._add_folder(self._reading.disk.real_parent(path))
        elif not self._kind and not is_glob(word) and ("." in word or os.sep in word):
            hint = f"Give a file, a folder, -, a name, or one of {', '.join(AGENT_NAMES)}."
            raise Failure(Code.NOT_FOUND, "no such file", path, hint=hint)
        else:
            raise_all(self._contents.warnings)  # it may be in a file that cannot be read
            raise Names(self._reading).unknown(word, self._kind)

    def add_text(self, text: str, where: str) -> None:
        found = in_text(self._reading, text, where)
        if not found:
            self.warnings.append(Problem(Code.NO_EFFECT, "it defines no servers", where))
        self.pasted += found

    def _add_name(self, word: str) -> bool:
        """Returns whether the name or glob matches anything."""
        servers, skills = self._servers_like(word), self._skills_like(word)
        if servers and skills and not is_glob(word):
            raise both_kinds(word)
        self.named_servers |= servers
        for name in dict.fromkeys(one.skill.name for found in skills.values() for one in found):
            namesakes = [(layer, one) for layer, found in skills.items() for one in found if one.skill.name == name]
            self._add_skill(name, namesakes, is_exact=not is_glob(word))
        return bool(servers or skills)

    def _add_skill(self, name: str, copies: Sequence[tuple[LayerId, FoundSkill]], *, is_exact: bool) -> None:
        """A hand edit comes first, and then the first layer that has a skill of the user's own."""
        reading = self._reading
        copies = [(layer, one) for layer, one in copies if layer == self._layer] or copies
        self.named_copies += copies
        edits = [(layer, one) for layer, one in copies if is_edited(reading, one.skill)]
        if is_exact:
            self.exact.add(name)
            edits += [(layer, one) for layer, one in copies if is_in_the_way(reading, one, layer)]
        if edits:
            layer, found = edits[0]
            self.edits[name] = EditedCopy(found.skill, layer, found.agent.name if found.agent else "")
        else:
            self._add_unedited(copies, is_exact=is_exact)

    def _add_unedited(self, copies: Sequence[tuple[LayerId, FoundSkill]], *, is_exact: bool) -> None:
        ownership = self._reading.inputs.ownership
        own = [(layer, one) for layer, one in copies if one.skill.path not in ownership.placed]
        first, found = (own or copies)[0]
        if is_exact and not own and not any(one.skill.path in ownership.placed_by_us for _, one in copies):
            record = ownership.placed[found.skill.path]
            message = f"{record.label} is installed at this very path, by {record.owner}"
            hint = "Have that manifest forget it, and it becomes a skill of your own."
            raise Failure(Code.OTHER_MANIFEST, message, found.skill.path, hint=hint)
        self._add_found(first, [one for layer, one in copies if layer == first])

    def _servers_like(self, word: str) -> dict[str, list[Candidate]]:
        by_name: dict[str, list[Candidate]] = {}
        for one in [] if self._kind is Kind.SKILL else self._contents.servers(self._all_agents):
            if fnmatchcase(one.name, word):
                by_name.setdefault(one.name, []).append(one)
        return by_name

    def _skills_like(self, word: str) -> dict[LayerId, list[FoundSkill]]:
        """A project's skills come in only by their exact names."""
        if self._kind is Kind.SERVER:
            return {}
        found = [(GLOBAL, one) for one in self._contents.skills(self._all_agents)]
        by_layer: dict[LayerId, list[FoundSkill]] = {}
        for layer, one in found if is_glob(word) else [*found, *self.in_projects]:
            if any(name == word or fnmatchcase(name, word) for name in _names_of(one)):
                by_layer.setdefault(layer, []).append(one)
        return by_layer

    @cached_property
    def in_projects(self) -> list[tuple[LayerId, FoundSkill]]:
        """The skills of the project around the folder, and of the manifest's."""
        reading, found = self._reading, []
        for agent in (reading.agents[name] for name in self._all_agents if self._contents.is_readable(name)):
            projects = [agent.skills.project_root(self._folder), *(one.path for one in reading.inputs.projects.present)]
            for project in dict.fromkeys(projects):
                layer = project_layer(reading.manifest, reading.machine, project)
                with suppress(Failure):  # reported where that project's servers are read
                    found += [(layer, one) for one in skills_of(agent, project)]
        return found

    def _add_found(self, layer: LayerId, copies: Sequence[FoundSkill]) -> None:
        """A leftover in an agent that the manifest does not manage counts only if none of its own has the name."""
        ours = [one for one in copies if one.agent in self._reading.agents.managed]
        self.skills.setdefault(layer, []).extend(ours or copies)

    def _add_folder(self, path: str) -> None:
        """In an agent's own folder, only what the agent finds counts, and not the cache of its plugins."""
        disk = self._reading.disk
        real = disk.real(path)
        seen = self._contents.skills(self._all_agents)
        inside = [one for one in seen if one.skill.path == path or any(within(p, real) for p in _paths_of(one))]
        if not inside and not any(within(real, home) for home in self._agents_homes()):
            inside = skills_under(disk, real)
        if not inside:
            raise Failure(Code.NOT_FOUND, "there is no skill of your own in this folder", path, hint="Check the path.")
        self.skills.setdefault(GLOBAL, []).extend(inside)

    def _agents_homes(self) -> list[str]:
        roots = (self._reading.agents[name].skills.own_root(None) for name in AGENT_NAMES)
        return [self._reading.disk.real(os.path.dirname(root)) for root in roots]


def _names_of(seen: FoundSkill) -> set[str]:
    return {seen.skill.name, *([seen.agent.skills.name_of(seen.skill)] if seen.agent else ())}


def _paths_of(seen: FoundSkill) -> tuple[str, str]:
    return seen.skill.path, str(seen.skill.target)
