"""Where an installed skill came from, if that is recorded, and what that repository really holds."""

import os
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from reconciler.agents.other_tools import OtherTools, RecordedSkill, maps_in, with_ref
from reconciler.core import credentials
from reconciler.core.problems import Code, Failure
from reconciler.core.threads import side_by_side
from reconciler.manifest.lockfile import PIN_FORMAT, Pin
from reconciler.manifest.model import Source
from reconciler.ops.importing.found_skills import FoundSkill, clone_around
from reconciler.ops.reading import Reading
from reconciler.sources.available import Sources, Wanted
from reconciler.sources.git.address import parse_address
from reconciler.sources.kind import Offer


class Origin(NamedTuple):
    """A git address, and the commit if that is recorded too."""

    address: str
    commit: str | None = None

    @property
    def name(self) -> str:
        """A name for the source that it becomes."""
        address = parse_address(self.address)
        return address.name if address else ""


class SkillsCli(OtherTools):
    """The locks of the `skills` command, which installs for many agents."""

    def skills(self) -> Iterator[RecordedSkill]:
        machine = self.inputs.machine
        state = machine.env.get("XDG_STATE_HOME")
        own = os.path.join(state, "skills", ".skill-lock.json") if state else machine.path("~/.agents/.skill-lock.json")
        for path, project in ((own, None), (os.path.join(machine.cwd, "skills-lock.json"), machine.cwd)):
            for name, skill in maps_in(self.read_json(path).get("skills")):
                kind = skill.get("sourceType")
                address = with_ref(skill.get("source" if kind == "github" else "sourceUrl"), skill)
                yield RecordedSkill(address if kind in ("github", "gitlab", "git") else "", name, path, project)


class Origins:
    """Finds the origins of skills, and fetches them side by side."""

    def __init__(self, reading: Reading, recorded: Mapping[str, str]) -> None:
        """`recorded` has the address that another tool gives for a skill's name."""
        self._reading, self._recorded = reading, recorded
        self._clones: dict[str, Origin | None] = {}
        self._commits: dict[str, str | None] = {}
        self._declared = {_meaning(source.address): source for source in reading.manifest.sources.values()}

    def of(self, seen: FoundSkill) -> Origin | None:
        skill = seen.skill
        recorded = self._recorded.get(skill.name) or self._recorded.get(os.path.basename(skill.path))
        origin = Origin(recorded) if recorded else self._of_clone(seen)
        if not (origin and _meaning(origin.address)):
            return None
        source = self._declared.get(_meaning(origin.address))
        if source:
            return Origin(source.address)
        # A source has one pin, so a second clone at another commit names its own.
        if self._commits.setdefault(origin.address, origin.commit) != origin.commit and origin.commit:
            return Origin(f"{origin.address.partition('#')[0]}#{origin.commit}", origin.commit)
        return Origin(origin.address, self._commits[origin.address])

    def _of_clone(self, seen: FoundSkill) -> Origin | None:
        top = clone_around(self._reading, seen)
        if not top:
            return None
        if top not in self._clones:
            from reconciler.ops.importing.clones import origin_of_clone

            found = origin_of_clone(top)
            self._clones[top] = Origin(*found) if found and ":" in found[0] else None  # not a relative path
        return self._clones[top]

    def fetch(self, wanted: Mapping[Origin, Collection[str]]) -> dict[Origin, Offer | Failure]:
        """Each origin's offer, with the files of the skills that are wanted from it."""
        if not wanted:
            return {}
        offers: dict[Origin, Offer | Failure] = {}

        def fetch_one(origin: Origin) -> None:
            try:
                offers[origin] = self._offer(origin, wanted[origin])
            except Failure as failure:
                offers[origin] = failure
            done(origin.name)

        with self._reading.fetching([origin.name for origin in wanted]) as done:
            side_by_side(fetch_one, wanted)
        return offers

    def _offer(self, origin: Origin, names: Collection[str]) -> Offer:
        reading, address = self._reading, parse_address(origin.address)
        assert address
        if credentials.in_address(origin.address):
            raise Failure(Code.CREDENTIAL, "its address holds credentials")
        declared = self._declared.get(_meaning(origin.address))
        pin = reading.pins.get(declared.name) if declared else None
        if origin.commit:
            pin = Pin(address=address.url, ref=address.ref, commit=origin.commit, skills={}, format=PIN_FORMAT)
        wanted = Wanted(names, ends_search=True, also_found=pin["skills"] if pin else ())
        sources = Sources(reading.machine, reading.disk)  # with no progress of its own, since `fetch` shows that
        return sources.peek(Source(origin.name, origin.address), reading.manifest.folder, wanted, pin, reading.path)


def _meaning(address: str) -> object:
    """Equal for two spellings of one git source. None for any other address."""
    return None if address.startswith((".", "/", "~")) else parse_address(address)
