"""Takes in skills that were installed by hand: each gets a source, and a rule for the agents that have it."""

import os
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count
from typing import NamedTuple

from reconciler.core.layers import GLOBAL, Kind, LayerId
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.skills import Files, Skill
from reconciler.core.slots import FOLDER, LeftBehind, Slot
from reconciler.desired.skills.twins import contents_of
from reconciler.disk.skill_files import files_of
from reconciler.engine.sync import ManifestEdit
from reconciler.engine.writes import FolderWrite, own_folder_write
from reconciler.manifest.draft import Draft
from reconciler.manifest.lockfile import Pin
from reconciler.ops.importing.origins import Origin, Origins
from reconciler.ops.importing.sightings import Sighting
from reconciler.ops.importing.skill import as_authored
from reconciler.ops.importing.skill_groups import Group, SkillGroups
from reconciler.ops.importing.skill_parts import leaving_behind, split_for_dotfiles
from reconciler.ops.importing.skill_rules import SkillRules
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


class SkillIntake:
    """Collects the rules, copies and pins. One skill that cannot come in goes to `left_out`, and stops no other."""

    def __init__(self, reading: Reading, draft: Draft, literal: Container[str]) -> None:
        self._reading, self._draft, self._literal, self._own = reading, draft, literal, OwnFolder(reading)
        self._offered: dict[str, list[Skill]] = {}
        for skill in Names(reading).offered:
            self._offered.setdefault(skill.name, []).append(skill)
        self._roots = {root for name in AGENT_NAMES for root in reading.agents[name].skills.real_roots(None)}
        self._writes: dict[str, FolderWrite] = {}
        self._left_behind: dict[str, LeftBehind] = {}
        self._pins: dict[str, Pin] = {}
        self._slots: list[Slot] = []
        self.taken: set[str] = set()
        self.left_out: list[Problem] = []
        self.notes: list[Problem] = []

    def take(
        self, wanted: Sequence[Sighting], everywhere: Sequence[Sighting], layer: LayerId, recorded: Mapping[str, str]
    ) -> None:
        """`everywhere` are all sightings of the manifest's agents, and `recorded` the origins in other tools' locks."""
        project = self._reading.inputs.projects.of_layer(layer)
        sorter = SkillGroups(self._reading, layer, project.path if project else None, self._offered)
        seen = _by_name(everywhere)
        groups = [
            group
            for name, copies in sorted(_by_name([one for one in wanted if self._may_take(one)]).items())
            for group in sorter.of(name, copies, seen.get(name, []))
        ]
        self.left_out += sorter.left_out
        rules = SkillRules(self._reading, self._draft, layer, self._offered)
        groups = [group for group in groups if not self._take_offered(group, rules)]
        for group in self._take_pinned(groups, rules, Origins(self._reading, recorded)):
            try:
                self._take_copy(group, rules)
            except Failure as failure:
                self.left_out.append(failure.problem.prefixed(f"left out skill {group.skill.name}"))
        self.left_out += rules.left_out

    def _may_take(self, seen: Sighting) -> bool:
        """Not what another manifest has placed. What ours has placed for one agent may be seen by a further one."""
        record = self._reading.inputs.ownership.placed.get(seen.skill.path)
        if not record:
            return True
        is_for_another = record.owner == self._reading.path and seen.agent and seen.agent.name != record.label.agent
        offered = self._offered.get(seen.skill.name, ())
        return bool(is_for_another) and any(_is_copy_of(one, files_of(seen.skill)) for one in offered)

    def _select(self, group: Group, rules: SkillRules, source: str) -> None:
        rules.write(group, source)
        self.taken.add(group.skill.name)
        self._slots += [Slot(FOLDER, one.skill.path) for one in group.seen if one.agent and one.agent.name in group.on]

    def _take_offered(self, group: Group, rules: SkillRules) -> bool:
        """Returns whether one of the manifest's sources has this very skill."""
        for skill in self._offered.get(group.skill.name, ()):
            is_itself = any(one.skill.file == skill.file for one in group.seen)
            is_same = is_itself or (not group.parts.left_behind and _is_copy_of(skill, group.parts.files))
            if is_same and rules.has_room(group, str(skill.source)):
                self._select(group, rules, str(skill.source))
                return True
        return False

    def _take_pinned(self, groups: Sequence[Group], rules: SkillRules, origins: Origins) -> list[Group]:
        """Returns the groups that are left."""
        found = [(group, next(filter(None, map(origins.of, group.seen)), None)) for group in groups]
        wanted: dict[Origin, set[str]] = {}
        for group, origin in found:
            if origin:
                wanted.setdefault(origin, set()).add(group.skill.name)
        offers, left = origins.fetch(wanted), []
        copied: dict[str, list[str]] = {}
        for group, origin in found:
            reason = origin and self._pin(group, rules, origin, offers[origin])
            if reason:
                copied.setdefault(reason, []).append(group.skill.name)
            if reason or not origin:
                left.append(group)
        for reason, names in copied.items():
            self.notes.append(Problem(Code.REWORDED, f"copied and not pinned, {reason}: {', '.join(names)}"))
        return left

    def _pin(self, group: Group, rules: SkillRules, origin: Origin, offer: Offer | Failure) -> str | None:
        """Returns why it cannot be pinned, if it cannot."""
        if isinstance(offer, Failure):
            return f"since the origin cannot be read ({offer.problem.message})"
        theirs = offer.skills.get(group.skill.name)
        if not (theirs and offer.pin and _is_copy_of(theirs, group.parts.files)) or group.parts.left_behind:
            return f"since the files differ from those in {origin.address}"
        source = self._draft.source(origin.address, origin.name)
        if not rules.has_room(group, source):
            return f"since {source} has a rule for other agents already"
        self._pins[source] = offer.pin
        self._select(group, rules, source)
        return None

    def _take_copy(self, group: Group, rules: SkillRules) -> None:
        skill = group.skill
        parts = split_for_dotfiles(skill, group.parts, self._literal)
        files = as_authored(self._reading, skill, parts.files)
        address, name, path = next(one for one in self._places(group) if self._suits(group, rules, files, one))
        is_new = not os.path.lexists(path)
        if is_new and (write := own_folder_write(self._reading.disk, path, skill.name, files)):
            self._writes[path] = write
        if parts.left_behind and (is_new or group.on) and not _lies_at(group, path):
            self._left_behind[path], note = leaving_behind(self._reading, skill, parts.left_behind, path)
            self.notes.append(note)
        self._select(group, rules, self._draft.source(address, name))

    def _suits(self, group: Group, rules: SkillRules, files: Files, place: _Place) -> bool:
        """Whether the skill is there already, or may be written there."""
        source, path = self._source_at(place.address), place.path
        if path in self._writes or (source and not rules.has_room(group, source)):
            return False
        if there := self._reading.disk.skill(path):
            return _lies_at(group, path) or _is_copy_of(there, files)
        has_namesake = any(one.source == source for one in self._offered.get(group.skill.name, ()))
        # An agent's root may be a link into the dotfiles, and that agent would get whatever is written there.
        return not (has_namesake or os.path.lexists(path) or os.path.dirname(path) in self._roots)

    def _places(self, group: Group) -> Iterator[_Place]:
        """A folder source holds one skill of a name, so a second one goes into a folder that is named for its agent."""
        own, name = self._own, group.skill.name
        inside = next((one.skill.target for one in group.seen if within(str(one.skill.target), own.path)), None)
        yield _Place(own.address, "mine", inside or os.path.join(own.path, name))
        agent = next(iter(group.on or group.off))
        for suffix in chain([agent], (f"{agent}-{number}" for number in count(2))):
            folder = self._reading.disk.real(os.path.join(self._reading.manifest.folder, f"skills-{suffix}"))
            yield _Place(f"./skills-{suffix}", f"mine-{suffix}", os.path.join(folder, name))

    def _source_at(self, address: str) -> str | None:
        sources = self._draft.section(GLOBAL, Kind.SOURCE).items()
        return next((key for key, one in sources if address == (one["from"] if isinstance(one, dict) else one)), None)

    def added_to(self, edit: ManifestEdit) -> ManifestEdit:
        return edit._replace(
            folders=[*edit.folders, *self._writes.values()],
            left_behind={**edit.left_behind, **self._left_behind},
            imported=[*edit.imported, *dict.fromkeys(self._slots)],
            pins={**edit.pins, **self._pins},
        )


def _lies_at(group: Group, path: str) -> bool:
    return any(one.skill.target == path for one in group.seen)


def _by_name(seen: Sequence[Sighting]) -> dict[str, list[Sighting]]:
    by_name: dict[str, list[Sighting]] = {}
    for one in seen:
        by_name.setdefault(one.skill.name, []).append(one)
    return by_name


def _is_copy_of(skill: Skill, files: Files) -> bool:
    with suppress(Failure):  # such as one whose files have not been fetched
        return contents_of(files_of(skill)) == contents_of(files)
    return False
