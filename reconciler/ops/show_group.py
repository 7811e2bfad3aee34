"""show, for a group: its members, and how each stands for each agent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.core.layers import Kind, is_glob
from reconciler.core.skills import OFF, Flags
from reconciler.manifest.inheritance import Setting, group_switch
from reconciler.manifest.model import Group, Rule
from reconciler.ops.inventory import Inventory, Item, Status, Viewpoint, inventories
from reconciler.ops.names import Names
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query


class Member(NamedTuple):
    """One skill or server of a group, as one agent has it now."""

    kind: Kind
    name: str
    agent: str
    state: Flags
    status: Status
    switch: Rule | None
    """The rule that decides it, which need not be the group's."""


class ShownGroup(NamedTuple):
    """A group, as it stands in one place."""

    name: str
    definition: Group
    switches: dict[str, Rule | None]
    """By agent, the rule that switches the group. None where its layer does not reach."""
    members: Sequence[Member]
    manifest: str


@dataclass(frozen=True)
class ShowGroup(Query[ShownGroup | None]):
    """None if no group has this name."""

    name: str
    viewpoint: Viewpoint = Viewpoint()

    def answer(self, reading: Reading) -> ShownGroup | None:
        if "/" in self.name or self.name not in reading.manifest.group_names:
            return None
        each = inventories(reading, self.viewpoint)
        layers = [*(reversed(each[0].stack) if each else ()), *reading.manifest.layers]
        groups = (layer.groups[self.name] for layer in layers if self.name in layer.groups)
        definition = next(group for group in groups if group.is_definition)
        switches = {one.agent.name: group_switch(one.stack, one.agent.name, one.machine, self.name) for one in each}
        names, items = Names(reading), [inventory.items() for inventory in each]
        members = [
            _member(names, inventory, found, kind, name)
            for kind, rules in definition.members.items()
            for name in dict.fromkeys(_names_of(names, kind, rules, items))
            for inventory, found in zip(each, items, strict=True)
        ]
        return ShownGroup(self.name, definition, switches, members, reading.manifest.path)


def _names_of(names: Names, kind: Kind, rules: Sequence[Rule], items: Sequence[list[Item]]) -> Iterator[str]:
    """A glob that matches nothing stands for itself."""
    here = {item.skill.name if item.skill else item.name for found in items for item in found if item.kind is kind}
    for rule in rules:
        matched = set(names.matched(kind, rule.key))
        if is_glob(rule.name) and not rule.source:
            matched.update(filter(rule.matches, here))
        yield from sorted(matched) or [rule.key]


def _member(names: Names, inventory: Inventory, items: Sequence[Item], kind: Kind, name: str) -> Member:
    sources = names.sources_of(name) if kind is Kind.SKILL else []
    settings = [inventory.setting(kind, name, source) for source in (*sources, None)]
    setting = next((one for one in settings if one.definition), Setting())
    for item in items:
        if item.kind is kind and name in item.names and item.status is not Status.SHADOWED:
            switch = item.setting.switch or setting.switch
            return Member(kind, name, item.agent, item.state, item.status, switch)
    status = Status.NOT_APPLIED if setting.on else Status.NOT_INSTALLED
    return Member(kind, name, inventory.agent.name, OFF, status, setting.switch)
