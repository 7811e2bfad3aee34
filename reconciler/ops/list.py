"""list: every skill and server that the agents get in one place."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.core.layers import Kind
from reconciler.core.machine import Machine
from reconciler.core.masking import mask_fields
from reconciler.core.problems import unknown_name
from reconciler.core.skills import MODEL_ONLY, OFF, ON, USER_ONLY
from reconciler.core.tools import shown_switches, simplified
from reconciler.core.wording import command_line
from reconciler.ops.inventory import STUB, Inventory, Item, Status, Viewpoint, inventories, items_of
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query

_STATUSES = (Status.MANAGED, Status.EXTERNAL, Status.SHADOWED, Status.BROKEN)
STATES = tuple(str(one).replace(" ", "-") for one in (ON, OFF, USER_ONLY, MODEL_ONLY, *_STATUSES))
"""What a list can be narrowed to."""
Identity = tuple[Kind, str]


class Row(NamedTuple):
    """One skill or server, across the agents."""

    kind: Kind
    name: str
    by_agent: Mapping[str, Item]
    """For each agent that has it, the copy that was asked for, or else the one that the agent uses."""
    first: Item
    """The copy that says best what it is."""


class Listing(NamedTuple):
    """The items that were asked for, and the same in rows."""

    agents: Sequence[str]
    items: Sequence[Item]
    rows: Sequence[Row]


def _as_path(word: str, machine: Machine) -> str:
    path = word.replace("/", os.sep)
    return machine.home + path[1:] if path.startswith("~" + os.sep) else path


class SearchWords:
    """A search, all of whose words must be found, in any order and case. A path may start with `~`, as it is shown."""

    def __init__(self, typed: str, machine: Machine) -> None:
        self._spellings = [(word.casefold(), _as_path(word, machine).casefold()) for word in typed.split()]

    def are_in(self, text: str) -> bool:
        return all(typed in text or expanded in text for typed, expanded in self._spellings)


@dataclass(frozen=True)
class List(Query[Listing]):
    """A query for the items that pass every filter, by any of its values.

    `text` searches names, descriptions, sources and paths.
    """

    text: str | None = None
    viewpoint: Viewpoint = Viewpoint()
    kind: Kind | None = None
    states: tuple[str, ...] = ()
    """With `off`, the list includes what the manifest keeps off by not installing it."""
    sources: tuple[str, ...] = ()

    def answer(self, reading: Reading) -> Listing:
        each = inventories(reading, self.viewpoint)
        everything = items_of(each)
        if str(OFF) in self.states:
            everything += [item for inventory in each for item in _left_out(inventory, everything)]
            everything.sort(key=lambda item: (item.kind is not Kind.SKILL, item.name))
        sources, words = self._sources(reading, everything), SearchWords(self.text or "", reading.machine)
        items = [
            item for item in everything if self._passes(item) and (not self.text or words.are_in(searchable(item)))
        ]
        real = _real_copies(everything)
        if sources:
            items = [
                one for one in items if source_of(real[identity_of(one)] if one.origin == STUB else one) in sources
            ]
        return Listing([inventory.agent.name for inventory in each], items, _rows(items, everything, real))

    def _sources(self, reading: Reading, items: Iterable[Item]) -> set[str]:
        """A shell will have expanded the `~` of a folder."""
        sources = set(map(reading.machine.short, self.sources))
        known = {*reading.manifest.sources, *map(source_of, items)} if sources else set()
        for source in sorted(sources - known):
            raise unknown_name("source", source, known)
        return sources

    def _passes(self, item: Item) -> bool:
        states = {item.status} if item.problem else {item.status, str(item.state).replace(" ", "-")}
        return self.kind in (None, item.kind) and not (self.states and states.isdisjoint(self.states))


def _left_out(inventory: Inventory, items: Iterable[Item]) -> Iterator[Item]:
    """What is off, and so is not in the agent's files at all."""
    present = {(item.kind, name) for item in items if item.agent == inventory.agent.name for name in item.names}
    rules = {rule.name: rule for layer in inventory.stack for rule in layer.servers.all}
    defined = (inventory.setting(Kind.SERVER, name).definition for name in rules)
    absent = [
        *(inventory.offered_skill(one, OFF, Status.NOT_INSTALLED, None) for one in inventory.reading.available.chosen),
        *(
            inventory.declared_server(rule.name, rule.server, OFF, Status.NOT_INSTALLED, rule.layer)
            for rule in defined
            if rule and rule.server
        ),
    ]
    return (item for item in absent if item.setting.on is False and (item.kind, item.name) not in present)


def _real_copies(items: Iterable[Item]) -> dict[Identity, Item]:
    """For each skill or server, the copy that says best what it is. A stub says nothing."""
    best_first = sorted(winners_first(items), key=lambda item: item.origin == STUB)
    return {identity_of(item): item for item in reversed(best_first)}


def _rows(wanted: Sequence[Item], everything: Sequence[Item], real: Mapping[Identity, Item]) -> list[Row]:
    rows: dict[Identity, dict[str, Item]] = {identity_of(item): {} for item in wanted}
    for item in (*winners_first(wanted), *winners_first(everything)):
        rows.get(identity_of(item), {}).setdefault(item.agent, item)
    described = {**real, **_real_copies(item for item in wanted if item.origin != STUB)}
    return [Row(*identity, by_agent, described[identity]) for identity, by_agent in rows.items()]


def winners_first(items: Iterable[Item]) -> list[Item]:
    return sorted(items, key=lambda item: item.status in (Status.SHADOWED, Status.BROKEN))


def identity_of(item: Item) -> Identity:
    """By the manifest's name, since agents may differ in theirs."""
    if item.plugin:
        return item.kind, item.name
    named = item.skill or item.setting.definition or item
    return item.kind, named.name


def source_of(item: Item) -> str:
    """Its source, `manifest` for a server that is defined there, or else the plugin, folder or file that has it."""
    definition = item.setting.definition
    if definition and item.server and item.status is not Status.EXTERNAL:
        return "manifest"
    return item.origin


def summary_of(item: Item) -> str:
    """One masked line on what an item is, or what is wrong with it."""
    if item.problem:
        return item.problem.message
    if item.cause:
        return item.cause
    if item.server:
        line = command_line(mask_fields(item.server.fields(), found=True) or {})
        tools = simplified(item.server.tools)
        return f"{line} (tools: {shown_switches(tools)})" if tools else line
    return item.skill.metadata.description if item.skill else ""


def summary_of_row(row: Row) -> str:
    """`summary_of` its first copy. Tool switches that hold only for some of its agents name those."""
    tools = {agent: simplified(item.server.tools) for agent, item in row.by_agent.items() if item.server}
    shown, summary = tools.get(row.first.agent), summary_of(row.first)
    having = [agent for agent in tools if tools[agent] == shown]
    is_of_some = shown and len(having) < len(tools) and summary.endswith(f"{shown_switches(shown)})")
    return f"{summary[:-1]}, in {', '.join(having)})" if is_of_some else summary


def searchable(item: Item) -> str:
    """What `SearchWords` looks through."""
    paths = [item.path, item.slot.path if item.slot else ""]
    return "\n".join([*item.names, summary_of(item), item.origin, *paths]).casefold()
