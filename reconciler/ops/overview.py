"""The skills or the servers of one layer, with a row for each name. What is switched off has a row too."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from reconciler.core.layers import LAYERED_KINDS, Kind
from reconciler.core.problems import Failure, Problem, unknown_name
from reconciler.core.skills import OFF, Flags, Skill
from reconciler.manifest.inheritance import group_switch
from reconciler.manifest.model import Layer
from reconciler.ops.inventory import STUB, Inventory, Item, Status
from reconciler.ops.list import identity_of
from reconciler.ops.outline import GetOutline, Outline, Place
from reconciler.ops.reading import LayerChoice, Reading
from reconciler.ops.reasons import standing
from reconciler.ops.request import Query
from reconciler.ops.rows import Row
from reconciler.ops.show import SkillText, text_of_skill
from reconciler.sources.opening import Uncached


class GroupRow(NamedTuple):
    """A group that has members of the overview's kind."""

    name: str
    size: int
    is_on: bool
    is_mixed: bool
    """It has members of the other kind too, which its switch also reaches."""


class Overview(NamedTuple):
    """The rows of one layer."""

    outline: Outline
    place: Place
    kind: Kind
    rows: Sequence[Row]
    globs: Mapping[str, str]
    """By source, the key by which the manifest takes all of it."""
    agents: Mapping[str, str]
    """The titles of those that have this kind of layer, by name."""
    groups: Sequence[GroupRow]

    def row(self, name: str) -> Row:
        for row in self.rows:
            if row.name == name:
                return row
        raise unknown_name(self.kind.noun, name, (), otherwise=())

    def own_layer(self, row: Row) -> LayerChoice:
        """For a request about the thing itself: this layer if it comes from here, or else none in particular."""
        return self.place.choice if row.home == self.place.layer else LayerChoice()

    def targets_for(self, row: Row) -> list[Place]:
        """The layers that it could move to."""
        others = [place for place in self.outline.places if place.layer != row.home and not row.is_external]
        return [place for place in others if self.kind is Kind.SERVER or not place.layer.profile]

    def names_from(self, origin: str) -> tuple[str, ...]:
        """What to switch, for all that come from one source or folder. It never takes more of a source."""
        if origin in self.globs:
            return (self.globs[origin],)
        rows = [row for row in self.rows if row.item.origin == origin and row.item.status is not Status.BROKEN]
        return tuple(row.name for row in rows)


class _Skills(Inventory):
    """An inventory that spares reading the servers."""

    def servers(self) -> list[Item]:
        return []


class _Servers(Inventory):
    """An inventory that spares reading the skills."""

    def skills(self) -> Iterator[Item]:
        return iter(())


@dataclass(frozen=True)
class GetOverview(Query[Overview]):
    """`layer` is the name of one of the outline's places. Nothing is fetched."""

    kind: Kind
    layer: str = ""

    def answer(self, reading: Reading) -> Overview:
        outline = GetOutline().answer(reading)
        place = outline.place(self.layer)
        is_servers = self.kind is Kind.SERVER
        offered = [] if is_servers else _offered(reading)
        by_name: dict[str, list[Item]] = {}
        agents = reading.agents.reached_by(place.layer)
        for agent in agents:
            inventory = (_Servers if is_servers else _Skills)(reading, agent, place.folder, place.layer.profile)
            present = [item for item in inventory.items() if item.kind is self.kind]
            absent = _absent_servers(inventory, present) if is_servers else _absent_skills(inventory, present, offered)
            for item in (*present, *absent):
                by_name.setdefault(_name_of(item), []).append(item)
        rules = reading.manifest.written_rules(self.kind)
        globs = {rule.source: rule.key for rule in rules if rule.source and rule.name == "*"}
        rows = [Row(*pair) for pair in sorted(by_name.items())]
        titles = {agent.name: agent.title for agent in agents}
        return Overview(outline, place, self.kind, rows, globs, titles, _groups(reading, place, self.kind, rows))


def _name_of(item: Item) -> str:
    return identity_of(item)[1]


def _offered(reading: Reading) -> list[Skill]:
    with suppress(Failure):  # the plan reports a source that is at fault
        return reading.sources(Uncached.SKIP).open(reading.manifest).offered
    return []


def _absent_skills(inventory: Inventory, present: Sequence[Item], offered: Sequence[Skill]) -> list[Item]:
    there = {_name_of(item) for item in present if item.origin != STUB}
    items = []
    for skill in (skill for skill in offered if skill.name not in there):
        item = inventory.offered_skill(skill, OFF, Status.NOT_INSTALLED, None)
        if item.setting.definition and item.setting.on and not skill.metadata.internal:
            items.append(item._replace(state=item.setting.flags(skill.metadata.flags), status=Status.NOT_APPLIED))
        elif any(_speaks_of(layer, skill) for layer in inventory.inputs.manifest.layers):
            items.append(item)
    return items


def _speaks_of(layer: Layer, skill: Skill) -> bool:
    """Whether the layer takes this source's skill, or switches it off. One that was removed does not count."""
    rules = [rule for rule in layer.skills.matching(skill.name, skill.source) if rule.source]
    return bool(rules) and not rules[0].leaves_out


def _absent_servers(inventory: Inventory, present: Sequence[Item]) -> list[Item]:
    there = {_name_of(item) for item in present}
    rules = {rule.name: rule for layer in inventory.stack for rule in layer.servers.all if rule.server}
    items = []
    for name, rule in rules.items():
        if name not in there and rule.server:
            item = inventory.declared_server(name, rule.server, OFF, Status.NOT_INSTALLED, rule.layer)
            is_wanted = item.setting.definition and item.setting.on
            items.append(item._replace(state=Flags(), status=Status.NOT_APPLIED) if is_wanted else item)
    return items


def _groups(reading: Reading, place: Place, kind: Kind, rows: Sequence[Row]) -> list[GroupRow]:
    manifest = reading.manifest
    stack = manifest.stack_of(place.layer)
    names = sorted({name for layer in stack for name in layer.groups})
    members = (manifest.groups_of(kind, row.name, row.item.origin) for row in rows) if names else ()
    sizes = Counter(chain.from_iterable(members))

    def is_on(name: str) -> bool:
        switches = (group_switch(stack, agent, reading.machine, name) for agent in manifest.agents)
        return any(rule and rule.on for rule in switches)

    others = {rule.group for other in LAYERED_KINDS if other is not kind for rule in manifest.rules(other)}
    return [GroupRow(name, sizes[name], is_on(name), name in others) for name in names if sizes[name]]


class Detail(NamedTuple):
    """One row in full."""

    overview: Overview
    row: Row
    reasons: Mapping[str, Sequence[Problem]]
    """By agent, why it lacks the thing or does not have it wholly on."""
    skill: SkillText | None


@dataclass(frozen=True)
class GetDetail(Query[Detail]):
    """`name` is only compared with the rows', so it may come from anywhere."""

    kind: Kind
    name: str
    layer: str = ""

    def answer(self, reading: Reading) -> Detail:
        overview = GetOverview(self.kind, self.layer).answer(reading)
        row, place = overview.row(self.name), overview.place
        each = (Inventory(reading, reading.agents[name], place.folder, place.layer.profile) for name in overview.agents)
        reasons = {one.agent.name: standing(one, row.item, row.present).reasons for one in each}
        return Detail(overview, row, reasons, text_of_skill(row.item.skill) if row.item.skill else None)
