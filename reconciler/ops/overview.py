"""The skills or the servers of one layer, with a row for each name. What is switched off has a row too."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from reconciler.core.layers import Kind, LayerId
from reconciler.core.problems import Failure, unknown_name
from reconciler.core.servers import Server
from reconciler.core.skills import OFF, Flags, Skill
from reconciler.manifest.model import Rule
from reconciler.ops.inventory import STUB, Inventory, Item, Status
from reconciler.ops.list import identity_of, summary_of, winners_first
from reconciler.ops.outline import GetOutline, Outline, Place
from reconciler.ops.reading import LayerChoice, Reading
from reconciler.ops.request import Query
from reconciler.ops.show import SkillText, text_of_skill
from reconciler.sources.opening import Uncached

_ABSENT = (Status.NOT_APPLIED, Status.NOT_INSTALLED)


class Row:
    """One name, with all that the agents have under it."""

    def __init__(self, name: str, items: Sequence[Item]) -> None:
        self.name, self.items = name, items

    @cached_property
    def by_agent(self) -> dict[str, Item]:
        """The one that counts, for each agent."""
        winners: dict[str, Item] = {}
        for item in winners_first(self.items):
            winners.setdefault(item.agent, item)
        return winners

    @cached_property
    def item(self) -> Item:
        """The one that stands for all: an agent's that has it on, and never a stand-in of ours if there is another."""
        winners = sorted(self.by_agent.values(), key=lambda item: (item.state == OFF, item.status in _ABSENT))
        return next((item for item in (*winners, *self.items) if not _is_overlay(item)), winners[0])

    @property
    def state(self) -> Flags:
        """What is allowed in any agent."""
        states = [item.state for item in self.by_agent.values()]
        return Flags(any(state.model for state in states), any(state.user for state in states))

    @property
    def is_on(self) -> bool:
        return self.state != OFF

    def is_on_for(self, agent: str) -> bool:
        return agent in self.by_agent and self.by_agent[agent].state != OFF

    @property
    def is_external(self) -> bool:
        """The manifest at most switches it."""
        return not self.item.setting.definition and self.item.status not in _ABSENT

    @property
    def is_in_an_agent(self) -> bool:
        return any(item.status not in _ABSENT for item in self.items)

    @property
    def server(self) -> Server | None:
        """The manifest's definition if it has one, or else the agent's entry."""
        rule = self.item.setting.definition
        return rule.server if rule else self.item.server

    @property
    def is_pending(self) -> bool:
        return any(item.status is Status.NOT_APPLIED for item in self.by_agent.values())

    @property
    def collisions(self) -> list[Item]:
        """Those that lose to another of their name, other than to a stand-in of ours."""
        losers = (item for item in self.items if item.status is Status.SHADOWED and not _is_overlay(item))
        return [item for item in losers if not _is_overlay(self.by_agent[item.agent])]

    @cached_property
    def rules(self) -> list[Rule]:
        """Each rule that decides something about it, for any agent."""
        rules = (rule for item in self.by_agent.values() for rule in item.setting if rule)
        return list({(rule.layer, rule.line): rule for rule in rules}.values())

    def is_set_in(self, layer: LayerId) -> bool:
        return self.item.layer == layer or any(rule.layer == layer for rule in self.rules)

    @property
    def home(self) -> LayerId | None:
        """The layer that brings it in."""
        rules = (rule for rule in (self.item.setting.definition, self.item.setting.switch) if rule and rule.defines)
        return next((rule.layer for rule in rules), self.item.layer)

    @cached_property
    def words(self) -> str:
        """What a search looks through."""
        item = self.item
        description = item.skill.metadata.description if item.skill else summary_of(item)
        paths = (one.slot.path if one.slot else "" for one in self.items)
        return "\n".join([*item.names, description, item.origin, item.path, *paths]).casefold()

    def is_only_switched_in(self, layer: LayerId) -> bool:
        """Whether this layer has a rule for just this name, which could go without taking the thing away."""
        own = [rule for rule in self.rules if rule.layer == layer and rule.name == self.name]
        return bool(own) and self.home != layer


def _is_overlay(item: Item) -> bool:
    return item.origin == STUB or bool(item.skill and item.skill.is_overlay)


class GroupRow(NamedTuple):
    """A group that has members of the overview's kind."""

    name: str
    size: int
    is_on: bool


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


@dataclass(frozen=True)
class GetOverview(Query[Overview]):
    """`layer` is the name of one of the outline's places. Nothing is fetched."""

    kind: Kind
    layer: str = ""

    def answer(self, reading: Reading) -> Overview:
        outline = GetOutline().answer(reading)
        place = outline.place(self.layer)
        offered = _offered(reading) if self.kind is Kind.SKILL else []
        by_name: dict[str, list[Item]] = {}
        agents = reading.agents.reached_by(place.layer)
        for agent in agents:
            inventory = Inventory(reading, agent, place.folder, place.layer.profile)
            present = [item for item in inventory.items() if item.kind is self.kind]
            absent = _absent_skills(inventory, present, offered) if offered else []
            if self.kind is Kind.SERVER:
                absent = _absent_servers(inventory, present)
            for item in (*present, *absent):
                by_name.setdefault(_name_of(item), []).append(item)
        rules = reading.manifest.rules(self.kind)
        globs = {rule.source: rule.key for rule in rules if rule.source and rule.name == "*"}
        rows = [Row(*pair) for pair in sorted(by_name.items())]
        return Overview(outline, place, self.kind, rows, globs, {agent.name: agent.title for agent in agents}, [])


def _name_of(item: Item) -> str:
    return identity_of(item)[1]


def _offered(reading: Reading) -> list[Skill]:
    with suppress(Failure):  # the plan reports a source that is at fault
        return reading.sources(Uncached.SKIP).open(reading.manifest).offered
    return []


def _absent_skills(inventory: Inventory, present: Sequence[Item], offered: Sequence[Skill]) -> list[Item]:
    """Those that a rule of this place speaks of, or that another layer takes."""
    there = {_name_of(item) for item in present if item.origin != STUB}
    manifest = inventory.inputs.manifest
    elsewhere = [layer.skills for layer in manifest.layers if layer not in inventory.stack]
    items = []
    for skill in (skill for skill in offered if skill.name not in there):
        item = inventory.offered_skill(skill, OFF, Status.NOT_INSTALLED, None)
        switch, rules = item.setting.switch, manifest.base.skills.matching(skill.name, skill.source)
        others = [rule for layer in elsewhere for rule in layer.matching(skill.name, skill.source)]
        is_left_out = bool(rules and rules[0].leaves_out)
        if item.setting.definition and item.setting.on and not skill.metadata.internal:
            items.append(item._replace(state=item.setting.flags(skill.metadata.flags), status=Status.NOT_APPLIED))
        elif (
            item.setting.definition
            or (switch and switch.source)
            or any(rule.selects and not rule.leaves_out for rule in (others if is_left_out else [*rules, *others]))
        ):
            items.append(item)
    return items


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


@dataclass(frozen=True)
class GetSkill(Query[tuple[Overview, Row, SkillText]]):
    """One row, with its text and files."""

    name: str
    layer: str = ""

    def answer(self, reading: Reading) -> tuple[Overview, Row, SkillText]:
        overview = GetOverview(Kind.SKILL, self.layer).answer(reading)
        row = overview.row(self.name)
        assert row.item.skill
        return overview, row, text_of_skill(row.item.skill)
