"""How a plan changes what agents send the model, found by looking at the machine as the plan would leave it."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from copy import copy
from typing import NamedTuple

from reconciler.agents.budgets import ListedSkill
from reconciler.agents.lister import SentList
from reconciler.agents.listing import Origin
from reconciler.core.changes import WRITING, Change, CostChange, Report
from reconciler.core.layers import Kind
from reconciler.core.paths import within
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.slots import FOLDER, Role, Slot
from reconciler.core.wording import counted
from reconciler.disk import look
from reconciler.engine.plan import Plan
from reconciler.manifest.inheritance import Setting
from reconciler.observed.foreseen import Foreseen
from reconciler.observed.snapshot import Snapshot
from reconciler.ops.inventory import Inventory, Item
from reconciler.ops.one_kind import ServerInventory, SkillInventory
from reconciler.ops.reading import Reading
from reconciler.ops.spending import entries_of, is_offered, lister_for, server_chars

_UNCHANGED_SKILLS_SEEN = 5
"""For each agent. They show that its list is not empty, which is all that counts of them without a budget."""


class _Spot(NamedTuple):
    """An agent, and where it is started."""

    agent: str
    folder: str
    profile: str | None


class _SkillsOnly(SkillInventory):
    """An inventory that spares reading the servers and the manifest's rules."""

    def setting(self, *_: object, **__: object) -> Setting:
        return Setting()


def with_cost(reading: Reading, plan: Plan, absent: Collection[str]) -> Report:
    """The plan's report, with the change in cost, and a warning for each agent that it takes past its budget."""
    forecast = _Forecast(reading, plan)
    costs, warnings = [], dict[str, Problem]()
    for spot, where in forecast.spots().items():
        if spot.agent in absent:
            continue
        with suppress(Failure):  # a broken file that the plan itself does not need must not stop it
            cost = forecast.change_at(spot, where)
            if cost.skill_chars or cost.tool_chars or cost.unknown_servers or cost.passes_budget:
                costs.append(cost)
            if cost.passes_budget:
                warnings.setdefault(spot.agent, _warning(forecast.title(spot.agent), cost))
    return plan.report._replace(cost=costs, warnings=[*plan.report.warnings, *warnings.values()])


def _warning(title: str, cost: CostChange) -> Problem:
    where = f" in {cost.where}" if cost.where else ""
    message = f"this takes {title} past its budget{where}: {counted(cost.past_budget, 'skill')} will be cut"
    return Problem(Code.OVER_BUDGET, message, remedies=(Fix.SEE_COST.of(cost.agent),))


class _Forecast:
    """The machine before and after one plan. Most skills that the plan leaves alone are read only for a budget."""

    def __init__(self, reading: Reading, plan: Plan) -> None:
        self._reading, self._plan = reading, plan
        self._changes = [change for change in plan.report.changes if change.action in WRITING and change.label.agent]
        self._kinds = {change.label.kind for change in self._changes}
        files = {write.edit.path: write.edit.after for write in plan.files}
        folders = {write.path: write.content for write in plan.folders}
        unseen, entries = list(self._left_alone()), self._entries_left_alone()
        self._whole = self._view(reading.snapshot, is_after=False)
        self._before = self._view(Foreseen(reading.snapshot, unseen=unseen, unseen_entries=entries), is_after=False)
        self._after = self._view(Foreseen(reading.snapshot, files, folders, unseen, entries), is_after=True)

    def _left_alone(self) -> Iterator[str]:
        """The paths of skills that we placed, and that keep both their files and their switches."""
        changed = {one.label.name for one in self._changes} | {write.label.name for write in self._plan.folders}
        by_agent: dict[str, list[str]] = {}
        for slot, record in self._plan.ledgers.before.records.items():
            if slot.format == FOLDER and record.label.name not in changed:
                by_agent.setdefault(record.label.agent, []).append(slot.path)
        for paths in by_agent.values():
            yield from paths[_UNCHANGED_SKILLS_SEEN:]

    def _entries_left_alone(self) -> dict[Slot, set[str]]:
        """By map, the keys of the servers that we wrote, and that keep both their entries and their switches."""
        changed = {one.label.name for one in self._changes}
        keys: dict[Slot, set[str]] = {}
        for slot, record in self._plan.ledgers.before.records.items() if Kind.SERVER in self._kinds else ():
            is_entry = slot.selector and record.role is Role.ENTRY and record.label.kind is Kind.SERVER
            if is_entry and changed.isdisjoint((record.label.name, slot.selector[-1])):
                keys.setdefault(slot.parent, set()).add(slot.selector[-1])
        return keys

    def _view(self, snapshot: Snapshot, *, is_after: bool) -> Reading:
        view, ledgers = copy(self._reading), self._plan.ledgers
        view.snapshot = snapshot
        view.agents = view.agents_for(self._plan.manifest, ledgers.after if is_after else ledgers.before)
        return view

    def title(self, agent: str) -> str:
        return self._whole.agents[agent].title

    def spots(self) -> dict[_Spot, str | None]:
        """Where the changes show, each in words unless it is the working folder. That comes first."""
        here = self._reading.disk.real(self._reading.machine.cwd)
        managed = list(self._plan.manifest.agents)
        with suppress(Failure):  # the plan may drop an agent, or mend a broken manifest
            managed += self._reading.manifest.agents
        spots: dict[_Spot, str | None] = {}
        for change in {(change.label.agent, change.label.layer): change for change in self._changes}.values():
            folder, where = self._place_of(change, here)
            profile = change.label.layer.profile
            # One agent may read the skills of another.
            agents = [change.label.agent] if profile else [*managed, change.label.agent]
            spots |= {_Spot(agent, folder, profile): where for agent in agents if look.isdir(folder)}
        return dict(sorted(spots.items(), key=lambda pair: pair[1] or ""))

    def _place_of(self, change: Change, here: str) -> tuple[str, str | None]:
        layer = change.label.layer
        project = self._whole.inputs.projects.of_layer(layer)
        if project and not within(here, project.path):
            return project.path, self._reading.machine.short(project.path)
        return here, f"profile {layer.profile}" if layer.profile else None

    def change_at(self, spot: _Spot, where: str | None) -> CostChange:
        cost = CostChange(spot.agent, where)
        if Kind.SKILL in self._kinds:
            before, after = self._skill_lists(spot)
            cost = cost._replace(skill_chars=after.chars - before.chars, past_budget=after.past_budget)
            cost = cost._replace(passes_budget=bool(after.past_budget and not before.past_budget))
            cost = cost._replace(
                replaced_built_ins=_replaced(before, after), restored_built_ins=_replaced(after, before)
            )
        if Kind.SERVER in self._kinds:
            chars, unknown = self._tool_change(spot)
            cost = cost._replace(tool_chars=chars, unknown_servers=unknown)
        return cost

    def _skill_lists(self, spot: _Spot) -> tuple[SentList, SentList]:
        lister = lister_for(_inventory(self._whole, spot))

        def entries_in(view: Reading) -> list[ListedSkill]:
            return entries_of(lister, _inventory(view, spot, _SkillsOnly).items())

        before, after = entries_in(self._before), entries_in(self._after)
        if before != after and (lister.budget_chars or not (before and after)):
            seen = {(entry.name, entry.file) for entry in before}
            rest = [entry for entry in entries_in(self._whole) if (entry.name, entry.file) not in seen]
            before, after = [*before, *rest], [*after, *rest]
        return lister.sent(before), lister_for(_inventory(self._after, spot)).sent(after)

    def _tool_change(self, spot: _Spot) -> tuple[int, list[str]]:
        """The change in characters, and the servers that change by an unknown amount."""
        before, after = _inventory(self._before, spot, ServerInventory), _inventory(self._after, spot, ServerInventory)
        lister, old, new = lister_for(before), _servers_in(before), _servers_in(after)
        chars, unknown = 0, []
        for name in sorted({*old, *new}):
            if name in old and name in new and old[name].server == new[name].server:
                continue
            was, now = (server_chars(before, lister, side[name]) if name in side else 0 for side in (old, new))
            if was is None or now is None:
                unknown.append(name)
            else:
                chars += now - was
        return chars, unknown


def _replaced(before: SentList, after: SentList) -> list[str]:
    """The built-in skills of one list, in whose place the other has a namesake."""
    built_in = {entry.name for entry in before.entries if entry.origin is Origin.BUILT_IN}
    built_in -= {entry.name for entry in after.entries if entry.origin is Origin.BUILT_IN}
    return sorted(built_in.intersection(entry.name for entry in after.entries))


def _inventory(view: Reading, spot: _Spot, sort: type[Inventory] = Inventory) -> Inventory:
    return sort(view, view.agents[spot.agent], spot.folder, spot.profile)


def _servers_in(inventory: Inventory) -> dict[str, Item]:
    return {item.name: item for item in inventory.items() if item.server and is_offered(item)}
