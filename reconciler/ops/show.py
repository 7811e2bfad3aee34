"""show: one skill or server, and why it is on or off; or one that is not installed yet."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.agents.registry import ROSTER
from reconciler.core.layers import LAYERED_KINDS, Kind, noun_for
from reconciler.core.problems import unknown_name
from reconciler.core.skills import OFF, SKILL_FILE, Skill, on_or_off, plain_name
from reconciler.core.tools import shown_switches
from reconciler.disk.reading import read
from reconciler.disk.skill_files import content_of, files_of, walk
from reconciler.manifest.inheritance import Setting
from reconciler.manifest.model import BUILTIN, Rule
from reconciler.ops.inventory import STUB, Inventory, Item, Status, Viewpoint, inventories, items_of
from reconciler.ops.reading import Reading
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


@dataclass(frozen=True)
class Show(Query[list[Shown]]):
    """The skill and the server with this name, if there are both. Empty for a source or an address: see `LookUp`."""

    name: str
    kind: Kind | None = None
    viewpoint: Viewpoint = Viewpoint()

    def answer(self, reading: Reading) -> list[Shown]:
        if re.search(r"[/@]|^npm:|^(?:\.\.?|~)$", self.name):
            return []
        each = inventories(reading, self.viewpoint)
        first = each[0] if each else inventories(reading, Viewpoint(ROSTER.default, self.viewpoint.layer))[0]
        items = [item for item in items_of(each) if self.kind in (None, item.kind)]
        named = [item for item in items if item.goes_by(self.name)] or self._absent(first)
        if not named and self.name in (BUILTIN, *reading.manifest.sources):
            return []
        if not named:
            raise unknown_name(noun_for(self.kind), self.name, (item.name for item in items))
        return _by_kind(first, named)

    def _absent(self, inventory: Inventory) -> list[Item]:
        """What the manifest or its sources have under a name that the agent does not get here."""
        servers = [] if self.kind is Kind.SKILL else _absent_server(inventory, self.name)
        return servers if servers or self.kind is Kind.SERVER else _absent_skills(inventory, plain_name(self.name))


def _by_kind(inventory: Inventory, named: list[Item]) -> list[Shown]:
    named.sort(key=lambda item: item.status in (Status.SHADOWED, Status.BROKEN))
    groups = ([item for item in named if item.kind is kind] for kind in LAYERED_KINDS)
    return [_shown(inventory, group) for group in groups if group]


def _absent_server(inventory: Inventory, name: str) -> list[Item]:
    for layer in (*reversed(inventory.stack), *inventory.inputs.manifest.layers):
        for rule in layer.servers.matching(name):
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


def _shown(inventory: Inventory, items: Sequence[Item]) -> Shown:
    """Of items with one kind and name, the winner first."""
    winner, *others = items
    real = next((item for item in items if item.origin != STUB), winner)
    return Shown(
        winner,
        others,
        decisions=list(_decisions(winner)),
        remarks=list(_remarks(inventory, winner)),
        manifest=inventory.inputs.manifest.path,
        skill=text_of_skill(real.skill) if real.skill else None,
    )


def _decisions(item: Item) -> Iterator[tuple[str, Rule]]:
    switch, model, user, definition, tools = item.setting
    if switch:
        yield str(on_or_off(switch.on)), switch._replace(key=f"groups.{switch.group}") if switch.group else switch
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
            named = f"`{rule.key}` in layer {rule.layer} ({manifest.path}:{rule.line})"
            if layer.id in here and (unmet := rule.unmet(inventory.machine)):
                yield f"the `when` of {named} does not hold: {unmet}"
            elif layer.id not in here and rule.server and not item.setting.definition:
                yield f"it is defined by {named}, which does not reach here"
