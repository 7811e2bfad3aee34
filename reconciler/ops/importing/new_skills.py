"""Takes in skills that were installed by hand: each gets a source, and a rule for the agents that have it."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count
from typing import NamedTuple

from reconciler.core.layers import GLOBAL, Kind, LayerId
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.skills import SKILL_FILE, Files, Skill
from reconciler.core.slots import FOLDER, LeftBehind, Slot
from reconciler.desired.skills.twins import are_same_files
from reconciler.disk import look
from reconciler.disk.skill_files import files_of
from reconciler.engine.sync import ManifestEdit
from reconciler.engine.writes import FolderWrite, own_folder_write
from reconciler.manifest.draft import Draft
from reconciler.manifest.lockfile import Pin
from reconciler.manifest.model import source_address
from reconciler.ops.importing.found_skills import FoundSkill
from reconciler.ops.importing.group_exceptions import InUse
from reconciler.ops.importing.origins import Origin, Origins
from reconciler.ops.importing.skill_edit import as_authored
from reconciler.ops.importing.skill_parts import Privacy, leaving_behind, split_for_dotfiles
from reconciler.ops.importing.skill_rules import SkillRules
from reconciler.ops.importing.skill_versions import SkillVersion, VersionSorter
from reconciler.ops.names import Names
from reconciler.ops.own_folder import OwnFolder
from reconciler.ops.reading import Reading
from reconciler.ops.workspace import AGENT_NAMES
from reconciler.sources.kind import Offer


class _Place(NamedTuple):
    """A folder source, and a skill's path in it."""

    address: str
    name: str
    path: str


class NewSkills:
    """The rules, copies and pins for them. One skill that cannot come in goes to `left_out`, and stops no other."""

    def __init__(self, reading: Reading, draft: Draft, privacy: Privacy, joined: Collection[str]) -> None:
        self._reading, self._draft, self._privacy, self._own = reading, draft, privacy, OwnFolder(reading)
        self._joined = joined
        self._offered: dict[str, list[Skill]] = {}
        for skill in Names(reading).offered:
            self._offered.setdefault(skill.name, []).append(skill)
        self._roots = {root for name in AGENT_NAMES for root in reading.agents[name].skills.real_roots(None)}
        self._writes: dict[str, FolderWrite] = {}
        self._left_behind: dict[str, LeftBehind] = {}
        self._pins: dict[str, Pin] = {}
        self._slots: list[Slot] = []
        self.names: set[str] = set()
        """Of the skills that have come in."""
        self.taken: dict[LayerId, list[FoundSkill]] = {}
        """The copies that their agents use, by the layer that they have come into."""
        self.in_use: list[InUse] = []
        self.left_out: list[Problem] = []
        self.notes: list[Problem] = []

    def take(
        self,
        wanted: Sequence[FoundSkill],
        everywhere: Sequence[FoundSkill],
        layer: LayerId,
        recorded: Mapping[str, str],
    ) -> None:
        """`everywhere` are all skills of the manifest's agents, and `recorded` the origins in other tools' locks."""
        sorter = VersionSorter(self._reading, layer, self._offered, self._joined)
        seen = _by_name(everywhere)
        versions = [
            version
            for name, copies in sorted(_by_name([one for one in wanted if self._may_take(one)]).items())
            for version in sorter.of(name, copies, seen.get(name, []))
        ]
        self.left_out += sorter.left_out
        rules = SkillRules(self._reading, self._draft, layer, self._offered)
        versions = [version for version in versions if not self._take_offered(version, rules)]
        for version in self._take_pinned(versions, rules, Origins(self._reading, recorded)):
            try:
                self._take_copy(version, rules)
            except Failure as failure:
                self.left_out.append(failure.problem.prefixed(f"left out skill {version.skill.name}"))
        self.left_out += rules.left_out

    def _may_take(self, seen: FoundSkill) -> bool:
        """Not what another manifest has placed. What ours has placed for one agent may be seen by a further one."""
        record = self._reading.inputs.ownership.placed.get(seen.skill.path)
        if not record:
            return True
        is_for_another = record.owner == self._reading.path and seen.agent and seen.agent.name != record.label.agent
        offered = self._offered.get(seen.skill.name, ())
        return bool(is_for_another) and any(_is_copy_of(one, files_of(seen.skill)) for one in offered)

    def _select(self, version: SkillVersion, rules: SkillRules, source: str) -> None:
        rules.write(version, source)
        name = version.skill.name
        self.names.add(name)
        used = (one for one in version.seen if one.is_in_use and one.agent and one.agent.name in version.agents)
        self.taken.setdefault(rules.layer, []).extend(used)
        self.in_use += [InUse(rules.layer, Kind.SKILL, name, agent) for agent in version.on]
        self._slots += [
            Slot(FOLDER, one.skill.path) for one in version.seen if one.agent and one.agent.name in version.on
        ]

    def _take_offered(self, version: SkillVersion, rules: SkillRules) -> bool:
        """Returns whether one of the manifest's sources has this very skill."""
        for skill in self._offered.get(version.skill.name, ()):
            is_itself = any(one.skill.file == skill.file for one in version.seen)
            is_same = is_itself or (not version.parts.left_behind and _is_copy_of(skill, version.parts.files))
            if is_same and rules.has_room(version, str(skill.source)):
                self._select(version, rules, str(skill.source))
                return True
        return False

    def _take_pinned(self, versions: Sequence[SkillVersion], rules: SkillRules, origins: Origins) -> list[SkillVersion]:
        """Returns the versions that are left."""
        found = [(version, next(filter(None, map(origins.of, version.seen)), None)) for version in versions]
        wanted: dict[Origin, set[str]] = {}
        for version, origin in found:
            if origin:
                wanted.setdefault(origin, set()).add(version.skill.name)
        offers, left = origins.fetch(wanted), []
        copied: dict[str, list[str]] = {}
        for version, origin in found:
            reason = origin and self._pin(version, rules, origin, offers[origin])
            if reason:
                copied.setdefault(reason, []).append(version.skill.name)
            if reason or not origin:
                left.append(version)
        for reason, names in copied.items():
            self.notes.append(Problem(Code.REWORDED, f"copied and not pinned, {reason}: {', '.join(names)}"))
        return left

    def _pin(self, version: SkillVersion, rules: SkillRules, origin: Origin, offer: Offer | Failure) -> str | None:
        """Returns why it cannot be pinned, if it cannot."""
        if isinstance(offer, Failure):
            return f"since the origin cannot be read ({offer.problem.message})"
        theirs = offer.skills.get(version.skill.name)
        files = version.parts.files
        if not (theirs and offer.pin and _is_copy_of(theirs, files)):
            if theirs and _is_copy_of(theirs, _without_inner_skills(files)):
                return "since a pinned copy would lack the further skills inside its folder"
            return f"since the files differ from those in {origin.address}"
        if lacking := sorted(set(version.parts.left_behind.values())):
            return f"since a pinned copy would lack {' and '.join(lacking)}"
        source = self._draft.source(origin.address, origin.name)
        if not rules.has_room(version, source):
            return f"since {source} has another rule for that skill already"
        self._pins[source] = offer.pin
        self._select(version, rules, source)
        return None

    def _take_copy(self, version: SkillVersion, rules: SkillRules) -> None:
        skill = version.skill
        parts = split_for_dotfiles(skill, version.parts, self._privacy)
        files = as_authored(self._reading, skill, parts.files)
        address, name, path = next(one for one in self._places(version) if self._suits(version, rules, files, one))
        is_new = not look.lexists(path)
        if is_new and (write := own_folder_write(self._reading.disk, path, skill.name, files)):
            self._writes[path] = write
        if parts.left_behind and (is_new or version.on) and not _lies_at(version, path):
            self._left_behind[path], note = leaving_behind(self._reading, skill, parts.left_behind, path)
            self.notes.append(note)
        self._select(version, rules, self._draft.source(address, name))

    def _suits(self, version: SkillVersion, rules: SkillRules, files: Files, place: _Place) -> bool:
        """Whether the skill is there already, or may be written there."""
        source, path = self._source_at(place.address), place.path
        if path in self._writes or (source and not rules.has_room(version, source)):
            return False
        if there := self._reading.disk.skill(path):
            return _lies_at(version, path) or _is_copy_of(there, files)
        has_namesake = any(one.source == source for one in self._offered.get(version.skill.name, ()))
        # An agent's root may be a link into the dotfiles, and that agent would get whatever is written there.
        return not (has_namesake or look.lexists(path) or os.path.dirname(path) in self._roots)

    def _places(self, version: SkillVersion) -> Iterator[_Place]:
        """A folder source holds one skill of a name, so a second one goes into a folder that is named for its agent."""
        own, name = self._own, version.skill.name
        inside = next((one.skill.target for one in version.seen if within(str(one.skill.target), own.path)), None)
        yield _Place(own.address, "mine", inside or os.path.join(own.path, name))
        agent = version.agents[0]
        for suffix in chain([agent], (f"{agent}-{number}" for number in count(2))):
            folder = self._reading.disk.real(os.path.join(self._reading.manifest.folder, f"skills-{suffix}"))
            yield _Place(f"./skills-{suffix}", f"mine-{suffix}", os.path.join(folder, name))

    def _source_at(self, address: str) -> str | None:
        sources = self._draft.section(GLOBAL, Kind.SOURCE).items()
        return next((key for key, one in sources if source_address(one) == address), None)

    def added_to(self, edit: ManifestEdit) -> ManifestEdit:
        return edit._replace(
            folders=[*edit.folders, *self._writes.values()],
            left_behind={**edit.left_behind, **self._left_behind},
            imported=[*edit.imported, *dict.fromkeys(self._slots)],
            pins={**edit.pins, **self._pins},
        )


def _lies_at(version: SkillVersion, path: str) -> bool:
    return any(one.skill.target == path for one in version.seen)


def _without_inner_skills(files: Files) -> Files:
    inner = tuple(name.removesuffix(SKILL_FILE) for name in files if name.endswith(f"/{SKILL_FILE}"))
    return {name: file for name, file in files.items() if not name.startswith(inner)}


def _by_name(seen: Sequence[FoundSkill]) -> dict[str, list[FoundSkill]]:
    by_name: dict[str, list[FoundSkill]] = {}
    for one in seen:
        by_name.setdefault(one.skill.name, []).append(one)
    return by_name


def _is_copy_of(skill: Skill, files: Files) -> bool:
    with suppress(Failure):  # such as one whose files have not been fetched
        return are_same_files(files_of(skill), files)
    return False
