"""The skills or the servers of one layer, with a row for each name. What is switched off has a row too."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.agents.registry import agents_with
from reconciler.core.layers import LAYERED_KINDS, Kind, LayerKind
from reconciler.core.problems import Failure, Problem, unknown_name
from reconciler.core.skills import OFF, Flags, Skill
from reconciler.manifest.inheritance import group_switch
from reconciler.manifest.model import Layer
from reconciler.ops.inventory import STUB, Inventory, Item, Status
from reconciler.ops.list import identity_of
from reconciler.ops.one_kind import ServerInventory, SkillInventory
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
    members_on: int
    is_on: bool
    """Its switch is on, and so is one of its members."""
    is_mixed: bool
    """It has members of the other kind too, which its switch also reaches."""


class Overview(NamedTuple):
    """The skills or the servers of one layer, as rows."""

    outline: Outline
    place: Place
    kind: Kind
    rows: Sequence[Row]
    globs: Mapping[str, str]
    """By source, the key by which this layer, or one that it inherits from, takes all of it."""
    agents: Mapping[str, str]
    """The titles of those that have this kind of layer, by name."""
    groups: Sequence[GroupRow]

    @property
    def is_switchable(self) -> bool:
        return self._can_hold(self.place)

    def _can_hold(self, place: Place) -> bool:
        """A profile holds only servers."""
        return self.kind is Kind.SERVER or not place.layer.profile

    def count_on_for(self, agent: str) -> int:
        return sum(row.is_on_for(agent) for row in self.rows)

    def row(self, name: str) -> Row:
        for row in self.rows:
            if row.name == name:
                return row
        raise unknown_name(self.kind.noun, name, (), otherwise=())

    def own_layer(self, row: Row) -> LayerChoice:
        """For a request about the thing itself: this layer if it comes from here, or else none in particular."""
        return self.place.choice if row.home == self.place.layer else LayerChoice()

    def targets_for(self, row: Row) -> list[Place]:
        """The layers to which it could move and still reach an agent. Profiles, which reach the fewest, come last."""
        others = [place for place in self.outline.places if place.layer != row.home and not row.is_external]
        reaches_profiles = any(row.is_defined_for(agent) for agent in agents_with(LayerKind.PROFILE))
        places = (place for place in others if self._can_hold(place) and (reaches_profiles or not place.layer.profile))
        return sorted(places, key=lambda place: bool(place.layer.profile))

    def origin_of(self, row: Row) -> str:
        """The layer that it would leave, as `Move` takes it."""
        home = self.outline.place(str(row.home))
        return str(home.layer._replace(key=home.folder) if home.layer.project else home.layer)

    def names_from(self, origin: str) -> tuple[str, ...]:
        """What to switch, for all that come from one source or folder. It never takes more of a source."""
        if origin in self.globs:
            return (self.globs[origin],)
        rows = [row for row in self.rows if row.item.origin == origin and row.item.status is not Status.BROKEN]
        return tuple(row.name for row in rows)


@dataclass(frozen=True)
class GetOverview(Query[Overview]):
    """A query for the overview of `layer`, which names one of the outline's places. Nothing is fetched."""

    kind: Kind
    layer: str = ""

    def answer(self, reading: Reading) -> Overview:
        outline = GetOutline().answer(reading)
        place = outline.place(self.layer)
        is_servers = self.kind is Kind.SERVER
        offered = [] if is_servers else _offered(reading)
        by_name: dict[str, list[Item]] = {}
        agents = reading.agents.reached_by(place.layer)
        sort = ServerInventory if is_servers else SkillInventory
        for agent in agents:
            inventory = sort(reading, agent, place.folder, place.layer.profile, is_global_view=not place.layer.project)
            present = [item for item in inventory.items() if item.kind is self.kind]
            absent = _absent_servers(inventory, present) if is_servers else _absent_skills(inventory, present, offered)
            for item in (*present, *absent):
                by_name.setdefault(_name_of(item), []).append(item)
        globs = _whole_sources(reading.manifest.stack_of(place.layer), self.kind)
        rows = [Row(*pair) for pair in sorted(by_name.items())]
        titles = {agent.name: agent.title for agent in agents}
        return Overview(outline, place, self.kind, rows, globs, titles, _groups(reading, place, self.kind, rows))


def _whole_sources(stack: Sequence[Layer], kind: Kind) -> dict[str, str]:
    rules = (rule for layer in stack for rule in layer.rules(kind).written.all)
    return {rule.source: rule.key for rule in rules if rule.source and rule.name == "*"}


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
        can_have_it = inventory.agent.skills.nearest_state(item.setting.flags(skill.metadata.flags)) != OFF
        if item.setting.definition and item.setting.on and can_have_it and not skill.metadata.internal:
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
    members: dict[str, list[Row]] = {name: [] for name in names}
    for row in rows if names else ():
        for name in manifest.groups_of(kind, row.name, row.item.origin):
            members.get(name, []).append(row)

    def is_on(name: str) -> bool:
        switches = (group_switch(stack, agent, reading.machine, name) for agent in manifest.agents)
        return any(rule and rule.on for rule in switches)

    others = {rule.group for other in LAYERED_KINDS if other is not kind for rule in manifest.rules(other)}

    def group_row(name: str, own: Collection[Row]) -> GroupRow:
        members_on = sum(row.is_on for row in own)
        return GroupRow(name, len(own), members_on, bool(members_on) and is_on(name), name in others)

    return [group_row(name, own) for name, own in members.items() if own]


class Detail(NamedTuple):
    """One row in full."""

    overview: Overview
    row: Row
    reasons: Mapping[str, Sequence[Problem]]
    """By agent, why it lacks the thing or does not have it wholly on."""
    skill: SkillText | None


@dataclass(frozen=True)
class GetDetail(Query[Detail]):
    """A query for one row in full. `name` is only compared with the rows', so it may come from anywhere."""

    kind: Kind
    name: str
    layer: str = ""

    def answer(self, reading: Reading) -> Detail:
        overview = GetOverview(self.kind, self.layer).answer(reading)
        row, place = overview.row(self.name), overview.place
        each = (Inventory(reading, reading.agents[name], place.folder, place.layer.profile) for name in overview.agents)
        reasons = {one.agent.name: standing(one, row.item, row.present).reasons for one in each}
        return Detail(overview, row, reasons, text_of_skill(row.item.skill) if row.item.skill else None)
