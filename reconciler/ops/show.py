"""show: one skill or server, and why it is on or off; or one that is not installed yet."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from reconciler.agents.registry import ROSTER
from reconciler.core.layers import LAYERED_KINDS, Kind, noun_for
from reconciler.core.problems import Failure, unknown_name
from reconciler.core.skills import OFF, SKILL_FILE, Skill, on_or_off, plain_name
from reconciler.core.tools import shown_switches
from reconciler.disk.reading import read
from reconciler.disk.skill_files import content_of, files_of, walk
from reconciler.manifest.inheritance import Setting
from reconciler.manifest.model import BUILTIN, Rule
from reconciler.ops.inventory import STUB, Inventory, Item, Status, Viewpoint, inventories, items_of
from reconciler.ops.list import winners_first
from reconciler.ops.misplaced import misplaced
from reconciler.ops.reading import Reading
from reconciler.ops.reasons import Standing, standing
from reconciler.ops.request import Query


class SkillText(NamedTuple):
    """What a skill consists of."""

    description: str
    files: Sequence[str]
    text: str


def text_of_skill(skill: Skill) -> SkillText:
    if skill.listed or not skill.target:
        files = files_of(skill)
        names, data = list(files), content_of(files[SKILL_FILE])
    else:
        data = read(skill.file) or b""
        walked = () if skill.is_single_file else walk(skill.target, (".git", "node_modules"))
        names = [one.name for one in walked] or [SKILL_FILE]
    return SkillText(skill.metadata.description, sorted(names), data.decode(errors="replace"))


class Shown(NamedTuple):
    """A skill or server on this machine."""

    item: Item
    others: Sequence[Item]
    """Those of its name that it shadows, or that other agents have."""
    decisions: Sequence[tuple[str, Rule]]
    """Each thing that the manifest has decided about it, with the rule that did."""
    remarks: Sequence[str]
    manifest: str
    skill: SkillText | None
    standings: Sequence[Standing]
    """One for each agent."""


@dataclass(frozen=True)
class Show(Query[list[Shown]]):
    """The skill and the server with this name, if there are both. Empty for a source or an address: see `LookUp`."""

    name: str
    kind: Kind | None = None
    viewpoint: Viewpoint = Viewpoint()

    def answer(self, reading: Reading) -> list[Shown]:
        is_address = re.search(r"[/@]|^npm:|^(?:\.\.?|~)$", self.name)
        return [] if is_address else self._on_this_machine(reading)

    def _on_this_machine(self, reading: Reading) -> list[Shown]:
        each = inventories(reading, self.viewpoint)
        first = each[0] if each else inventories(reading, Viewpoint(ROSTER.default, self.viewpoint.layer))[0]
        items = [item for item in items_of(each) if self.kind in (None, item.kind)]
        present = self._named(items)
        named = present or self._absent(first)
        if not named and self.name in (BUILTIN, *reading.manifest.sources):
            return []
        named = named or self._misplaced(each)
        if not named:
            present = named = self._in_other_agents(reading, each)
        if not named:
            raise unknown_name(noun_for(self.kind), self.name, (item.name for item in items))
        return [_shown(first, each, group, group if present else []) for group in _by_kind(named)]

    def _misplaced(self, each: Sequence[Inventory]) -> list[Item]:
        found = (
            () if self.kind is Kind.SERVER else (item for one in each for item in misplaced(one, plain_name(self.name)))
        )
        return list(islice(found, 1))

    def _in_other_agents(self, reading: Reading, asked: Sequence[Inventory]) -> list[Item]:
        items: list[Item] = []
        for agent in ROSTER.names:
            if all(inventory.agent.name != agent for inventory in asked):
                with suppress(Failure):  # nobody asked about this agent's files
                    items += items_of(inventories(reading, Viewpoint((agent,), self.viewpoint.layer)))
        return self._named(items)

    def _named(self, items: Sequence[Item]) -> list[Item]:
        return winners_first(item for item in items if self.kind in (None, item.kind) and item.goes_by(self.name))

    def _absent(self, inventory: Inventory) -> list[Item]:
        """What the manifest or its sources have under a name that the agent does not get here."""
        servers = [] if self.kind is Kind.SKILL else _absent_server(inventory, self.name)
        return servers if servers or self.kind is Kind.SERVER else _absent_skills(inventory, plain_name(self.name))


def _by_kind(items: Sequence[Item]) -> Iterator[list[Item]]:
    return filter(None, ([item for item in items if item.kind is kind] for kind in LAYERED_KINDS))


def _absent_server(inventory: Inventory, name: str) -> list[Item]:
    for layer in (*reversed(inventory.stack), *inventory.inputs.manifest.layers):
        for rule in sorted(
            layer.servers.matching(name), key=lambda one: inventory.agent.name not in (one.agents or ())
        ):
            if rule.server:
                status = _why_absent(inventory.setting(Kind.SERVER, name))
                return [inventory.declared_server(name, rule.server, OFF, status, layer.id)]
    return []


def _absent_skills(inventory: Inventory, name: str) -> list[Item]:
    manifest = inventory.inputs.manifest
    return [
        inventory.offered_skill(skill, OFF, _why_absent(inventory.setting(Kind.SKILL, name, skill.source)), None)
        for skill in inventory.reading.available.offered
        if name in (skill.name, skill.metadata.alias)
        and (skill.target or manifest.chooses(str(skill.source), skill.name))
    ]


def _why_absent(setting: Setting) -> Status:
    return Status.NOT_APPLIED if setting.on else Status.NOT_INSTALLED


def _shown(inventory: Inventory, each: Sequence[Inventory], items: Sequence[Item], present: Sequence[Item]) -> Shown:
    """Of items with one kind and name, the winner first. Those that are `present` are in an agent's files."""
    winner, *others = items
    real = next((item for item in items if item.origin != STUB), winner)
    return Shown(
        winner,
        others,
        decisions=list(_decisions(winner)),
        remarks=list(dict.fromkeys([*_remarks(inventory, winner), *_differences(winner, others)])),
        manifest=inventory.inputs.manifest.path,
        skill=text_of_skill(real.skill) if real.skill else None,
        standings=[standing(one, real, present) for one in each],
    )


def _decisions(item: Item) -> Iterator[tuple[str, Rule]]:
    switch, model, user, definition, tools = item.setting
    if switch:
        yield str(on_or_off(switch.on)), switch._replace(key=switch.written_key)
    if model:
        yield f"model {on_or_off(model.model)}", model
    if user:
        yield f"user {on_or_off(user.user)}", user
    if tools:
        yield f"tools {shown_switches(tools.tools)}", tools
    if (
        item.server
        and definition
        and not (switch and (definition.layer, definition.line) == (switch.layer, switch.line))
    ):
        yield "defined", definition


def _remarks(inventory: Inventory, item: Item) -> Iterator[str]:
    """The rules that speak of an item, but not on this machine or in this place."""
    manifest = inventory.inputs.manifest
    record = inventory.inputs.ownership.records.get(item.slot) if item.slot and item.server else None
    here = {layer.id for layer in inventory.stack}
    for layer in manifest.layers:
        for rule in layer.rules(item.kind).matching(record.label.name if record else item.name, item.origin):
            named = f"`{rule.written_key}` in layer {rule.layer} ({manifest.path}:{rule.line})"
            if layer.id in here and (unmet := rule.unmet(inventory.machine)):
                yield f"the `when` of {named} does not hold: {unmet}"
            elif layer.id not in here and rule.server and not item.setting.definition:
                yield f"it is defined by {named}, which does not reach here"


def _differences(item: Item, others: Sequence[Item]) -> Iterator[str]:
    """The settings that are shown are one agent's."""
    servers = {one.agent: one.setting.definition.server for one in (item, *others) if one.setting.definition}
    differing = [agent for agent, server in servers.items() if server != servers.get(item.agent, server)]
    if differing:
        yield f"these are the settings for {item.agent}; the manifest has others for {', '.join(differing)}"
