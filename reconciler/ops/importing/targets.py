"""What the words of an import stand for: agents, files, folders, names and globs."""

import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from reconciler.core.layers import Kind, is_glob
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Problem, raise_all
from reconciler.disk.reading import list_folder, read_text
from reconciler.ops.importing.candidates import Candidate, in_agent, in_text
from reconciler.ops.importing.project_switches import projects_with_settings
from reconciler.ops.importing.sightings import Sighting, sightings_in, sightings_of
from reconciler.ops.importing.skill import SkillCopy, copies_of, is_edited
from reconciler.ops.names import Names, both_kinds
from reconciler.ops.own_folder import OwnFolder
from reconciler.ops.reading import Reading
from reconciler.ops.workspace import AGENT_NAMES


class Holdings:
    """What the agents have. One whose file is broken goes to `warnings`, and does not stop the others."""

    def __init__(self, reading: Reading, folder: str) -> None:
        self._reading, self._folders = reading, [folder, *projects_with_settings(reading)]
        self._servers: dict[str, list[Candidate]] = {}
        self._skills: dict[str, list[Sighting]] = {}
        self._failures: dict[str, Failure] = {}

    def is_readable(self, agent: str) -> bool:
        if agent not in self._servers and agent not in self._failures:
            try:
                self._skills[agent] = list(sightings_of(self._reading.agents[agent], None))
                self._servers[agent] = in_agent(self._reading, agent, self._folders)
            except Failure as failure:
                self._failures[agent] = failure
        return agent not in self._failures

    def require(self, agent: str) -> None:
        if not self.is_readable(agent):
            raise self._failures[agent]

    def servers(self, agents: Iterable[str]) -> list[Candidate]:
        return [found for agent in filter(self.is_readable, agents) for found in self._servers[agent]]

    def skills(self, agents: Iterable[str]) -> list[Sighting]:
        return [seen for agent in filter(self.is_readable, agents) for seen in self._skills[agent]]

    @property
    def warnings(self) -> list[Problem]:
        failures = self._failures.items()
        return [one.prefixed(f"left out all of {agent}") for agent, failure in failures for one in failure.problems]


class Targets:
    """Collects what each word stands for."""

    def __init__(self, reading: Reading, holdings: Holdings, folder: str, kind: Kind | None) -> None:
        self._reading, self._holdings, self._folder, self._kind = reading, holdings, folder, kind
        self._all_agents = list(dict.fromkeys([*reading.manifest.agents, *AGENT_NAMES]))
        self.agents: list[str] = []
        """Those to take whole."""
        self.pasted: list[Candidate] = []
        self.named_servers: dict[str, list[Candidate]] = {}
        self.skills: list[Sighting] = []
        self.named_skills: dict[str, list[SkillCopy]] = {}
        """Those that need a closer look: the manifest knows them, or they lie in a project."""
        self.exact: set[str] = set()
        """The names that were typed in full, so that it is an error if they cannot come in."""
        self.warnings: list[Problem] = []

    @property
    def names(self) -> list[str]:
        """Those of all that was asked for."""
        servers = [*self.pasted, *self._holdings.servers(self.agents)]
        skills = [seen.skill for seen in (*self.skills, *self._holdings.skills(self.agents))]
        skills += [copy.skill for copies in self.named_skills.values() for copy in copies]
        return [*self.named_servers, *(one.name for one in servers), *(skill.name for skill in skills)]

    def add(self, word: str) -> None:
        path = self._reading.machine.path(word)
        if word in AGENT_NAMES and not self._kind:
            self._holdings.require(word)
            self.agents.append(word)
        elif os.path.isfile(path) and not self._kind:
            self.add_text(read_text(path) or "", path)
        elif not (os.path.isabs(word) and os.path.isdir(path)) and self._add_name(word):
            self.exact.add(word)
        elif os.path.isdir(path) and self._kind is not Kind.SERVER:
            self._add_folder(self._reading.disk.real_parent(path))
        elif not self._kind and not is_glob(word) and ("." in word or os.sep in word):
            hint = f"Give a file, a folder, -, a name, or one of {', '.join(AGENT_NAMES)}."
            raise Failure(Code.NOT_FOUND, "no such file", path, hint=hint)
        else:
            raise_all(self._holdings.warnings)  # it may be in a file that cannot be read
            raise Names(self._reading).unknown(word, self._kind)

    def add_text(self, text: str, where: str) -> None:
        found = in_text(self._reading, text, where)
        if not found:
            self.warnings.append(Problem(Code.NO_EFFECT, "it defines no servers", where))
        self.pasted += found

    def _add_name(self, word: str) -> bool:
        """Returns whether the name or glob matches anything."""
        servers, skills = self._servers_like(word), self._skills_like(word)
        copies = [] if self._kind is Kind.SERVER or is_glob(word) else self._copies(word)
        if servers and copies:
            raise both_kinds(word)
        self.named_servers |= servers
        edited = [one.skill.name for one in skills if is_edited(self._reading, one.skill)]
        if copies and (edited or self._needs_closer_look(copies, skills)):
            self.named_skills[word] = copies
        else:
            self.named_skills |= {name: self._copies(name) for name in edited}
            self._add_skills(skills)
        return bool(servers or skills or copies)

    def _needs_closer_look(self, copies: Sequence[SkillCopy], skills: Sequence[Sighting]) -> bool:
        """Not if it is new to the manifest, or one more agent's own beside a skill that is kept to others."""
        name, manifest = copies[0].skill.name, self._reading.manifest
        if any(copy.layer.project for copy in copies):
            return True
        rules = [rule for rule in manifest.base.skills.exact.get(name, ()) if rule.source]
        kept_to = {agent for rule in rules for agent in rule.agents or manifest.agents} or set(manifest.agents)
        having = {one.agent.name for one in skills if one.agent}.intersection(manifest.agents)
        return name in self._known_skills and having <= kept_to

    def _servers_like(self, word: str) -> dict[str, list[Candidate]]:
        by_name: dict[str, list[Candidate]] = {}
        for one in [] if self._kind is Kind.SKILL else self._holdings.servers(self._all_agents):
            if fnmatchcase(one.name, word):
                by_name.setdefault(one.name, []).append(one)
        return by_name

    def _skills_like(self, word: str) -> list[Sighting]:
        skills = [] if self._kind is Kind.SERVER else self._holdings.skills(self._all_agents)
        return [one for one in skills if any(fnmatchcase(name, word) for name in _names_of(one))]

    def _add_skills(self, skills: Sequence[Sighting]) -> None:
        """A leftover in an agent that the manifest does not manage counts only if none of its own has the name."""
        managed = self._reading.manifest.agents
        ours = {one.skill.name for one in skills if one.agent and one.agent.name in managed}
        self.skills += [
            one for one in skills if one.skill.name not in ours or (one.agent and one.agent.name in managed)
        ]

    def _copies(self, name: str) -> list[SkillCopy]:
        readable = filter(self._holdings.is_readable, self._all_agents)
        return [copy for agent in readable for copy in copies_of(self._reading, name, agent, self._folder)]

    @cached_property
    def _known_skills(self) -> set[str]:
        reading = self._reading
        names = {rule.name for rule in reading.manifest.rules(Kind.SKILL)}
        names |= {record.label.name for record in reading.inputs.ownership.placed.values()}
        names |= {entry.name for entry in list_folder(OwnFolder(reading).path)}
        return names | {skill.name for skill in Names(reading).offered}

    def _add_folder(self, path: str) -> None:
        """In an agent's own folder, only what the agent finds counts, and not the cache of its plugins."""
        disk = self._reading.disk
        real = disk.real(path)
        seen = self._holdings.skills(self._all_agents)
        inside = [one for one in seen if one.skill.path == path or any(within(p, real) for p in _paths_of(one))]
        if not inside and not any(within(real, home) for home in self._agents_homes()):
            inside = sightings_in(disk, real)
        if not inside:
            raise Failure(Code.NOT_FOUND, "there is no skill of your own in this folder", path, hint="Check the path.")
        self.skills += inside

    def _agents_homes(self) -> list[str]:
        roots = (self._reading.agents[name].skills.own_root(None) for name in AGENT_NAMES)
        return [self._reading.disk.real(os.path.dirname(root)) for root in roots]


def _names_of(seen: Sighting) -> set[str]:
    return {seen.skill.name, *([seen.agent.skills.name_of(seen.skill)] if seen.agent else ())}


def _paths_of(seen: Sighting) -> tuple[str, str]:
    return seen.skill.path, str(seen.skill.target)
