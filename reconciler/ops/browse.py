"""The skills that one source offers, whether or not the manifest has that source."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.agents.skills import newly_dropped
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.skills import File, Skill
from reconciler.disk import look
from reconciler.disk.skill_files import content_of, files_of
from reconciler.manifest.model import Source
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query
from reconciler.ops.skill_targets import SkillTarget, parse_skill_target
from reconciler.sources.available import Wanted
from reconciler.sources.kind import Offer


class OfferedSkill(NamedTuple):
    """One skill of a source."""

    name: str
    description: str
    in_manifest: bool
    problem: Problem | None
    """Why none of the manifest's agents can have it."""
    files: int | None = None
    size: int | None = None
    """In bytes, of all its files."""


class Contents(NamedTuple):
    """A source's skills, by name."""

    target: str
    """What `add` takes for this source."""
    address: str
    commit: str | None
    skills: Sequence[OfferedSkill]


@dataclass(frozen=True)
class Browse(Query[Contents | None]):
    """A source at its pin, or else at its newest. None if the target picks skills itself."""

    target: str
    sizes: bool = True
    """These take every file to be fetched."""

    def answer(self, reading: Reading) -> Contents | None:
        target = parse_skill_target(reading, self.target)
        return None if target.skill else browse_source(reading, self.target, target, sizes=self.sizes)


def browse_source(reading: Reading, typed: str, target: SkillTarget, *, sizes: bool) -> Contents:
    declared = reading.manifest.sources.get(target.source)
    source = declared if declared and declared.address == target.address else Source(target.address, target.address)
    try:
        offer = _offer(reading, source._replace(optional=False), with_files=sizes)
    except Failure as failure:
        if not sizes or failure.problem.code is not Code.OVER_LIMIT:
            raise
        return browse_source(reading, typed, target, sizes=False)  # a few of its skills may still fit
    skills = [_offered(reading, skill, is_listed=name not in offer.unlisted) for name, skill in offer.skills.items()]
    if sizes:
        skills = [_measured(one, offer.skills[one.name]) for one in skills]
    skills.sort(key=lambda one: one.name)
    return Contents(typed.rstrip("/"), target.address, offer.pin["commit"] if offer.pin else None, skills)


def _offer(reading: Reading, source: Source, *, with_files: bool) -> Offer:
    sources, wanted = reading.sources(), Wanted(None if with_files else ())
    where = reading.path if source.line else ""
    return sources.peek(source, reading.manifest.folder, wanted, sources.pins.get(source.name), where)


def _offered(reading: Reading, skill: Skill, *, is_listed: bool) -> OfferedSkill:
    manifest, source = reading.manifest, str(skill.source)
    installed_as = manifest.installed_name(source, skill.name)
    problem = newly_dropped([agent.skills for agent in reading.agents.managed], None, skill)
    in_manifest = manifest.chooses(source, installed_as, by_glob=is_listed)
    return OfferedSkill(skill.name, skill.metadata.description, in_manifest, problem)


def _measured(offered: OfferedSkill, skill: Skill) -> OfferedSkill:
    try:
        files = files_of(skill)
    except Failure as failure:
        return offered._replace(problem=failure.problem)
    return offered._replace(files=len(files), size=sum(map(_size_of, files.values())))


def _size_of(file: File) -> int:
    return look.getsize(file.content) if isinstance(file.content, str) else len(content_of(file))
