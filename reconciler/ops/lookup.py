"""What a source or the registry has, before anything is installed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.agents.skills import newly_dropped
from reconciler.catalog import registry
from reconciler.catalog.definition import propose
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.servers import Server
from reconciler.core.skills import Skill, invalid_skill
from reconciler.manifest.model import Source
from reconciler.ops.browse import Contents, browse_source
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query
from reconciler.ops.show import SkillText, text_of_skill
from reconciler.ops.skill_targets import SkillTarget, parse_skill_target
from reconciler.sources.available import Wanted, skills_like
from reconciler.sources.renaming import offered_name


class RemoteSkill(NamedTuple):
    """A skill of a source, which need not be in the manifest."""

    target: str
    name: str
    address: str
    skill: SkillText


class RegistryServer(NamedTuple):
    """A server of the MCP Registry, with the definition that `add` would write, or the reason why it cannot."""

    target: str
    name: str
    description: object
    release: object
    problem: Problem | None = None
    server: Server | None = None
    variables: Mapping[str, str] = {}
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class LookUp(Query[RemoteSkill | RegistryServer | Contents]):
    """The details of anything that `add` takes, such as a result of `search`. A source with one skill is that skill."""

    target: str

    def answer(self, reading: Reading) -> RemoteSkill | RegistryServer | Contents:
        return self._server(reading) if registry.is_registry_name(self.target) else self._skill(reading)

    def _skill(self, reading: Reading) -> RemoteSkill | Contents:
        address, _, name = target = parse_skill_target(reading, self.target)
        if not name:
            contents = browse_source(reading, self.target, target, sizes=True)
            if len(contents.skills) != 1 or self.target in reading.manifest.sources:
                return contents
        skill = source_skill(reading, target)
        return RemoteSkill(self.target, skill.name, address, text_of_skill(skill))

    def _server(self, reading: Reading) -> RegistryServer:
        record = registry.fetch(self.target, reading.machine)
        found = RegistryServer(self.target, str(record["name"]), record.get("description"), record.get("version"))
        try:
            proposed = propose(record)
        except Failure as failure:
            return found._replace(problem=failure.problem)
        return found._replace(server=proposed.server, variables=proposed.variables, notes=proposed.notes)


def source_skill(reading: Reading, target: SkillTarget) -> Skill:
    """As the lock pins it, or else at its newest."""
    address, source, name = target
    name = name and reading.manifest.installed_name(source, name)
    declared = reading.manifest.sources.get(source)
    chosen = reading.available.chosen if declared and declared.address == address else ()
    pinned = next((skill for skill in chosen if (skill.source, skill.name) == (source, name)), None)
    return pinned or remote_skill(reading, address, name)


def remote_skill(reading: Reading, address: str, name: str | None) -> Skill:
    """One skill of a source at its newest, without installing it. A source with just one needs no `name`."""
    wanted = Wanted([name] if name else (), ends_search=bool(name))
    skills = reading.sources().peek(Source(address, address), reading.manifest.folder, wanted).skills
    if name is None and len(skills) == 1:
        return remote_skill(reading, address, next(iter(skills)))
    if name is None:
        raise Failure(Code.AMBIGUOUS_NAME, "name one skill, as SOURCE@SKILL", hint=skills_like("", skills))
    offered = offered_name(name, skills)
    if not offered:
        raise Failure(Code.NOT_FOUND, f"{address} has no skill {name}", hint=skills_like(name, skills))
    if offered != name:
        return remote_skill(reading, address, offered)
    if problem := newly_dropped([agent.skills for agent in reading.agents.managed], None, skills[name]):
        raise invalid_skill(problem)
    return skills[name]
