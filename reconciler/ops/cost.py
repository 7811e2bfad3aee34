"""cost: what each agent's skill list and tools add to every request."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.agents.budgets import Seen
from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Fix, Problem
from reconciler.ops.inventory import Inventory, Item, Viewpoint, inventories
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query
from reconciler.ops.spending import entries_of, is_offered, lister_for, server_chars

BUILT_IN = "built in"
_LOSSES = {
    Seen.SHORTENED: "the model sees only the start of its description",
    Seen.NAME_ONLY: "the model sees its name, and no description",
    Seen.ABSENT: "the model is not told of it",
}


class CostItem(NamedTuple):
    """What one skill or server adds."""

    kind: Kind
    name: str
    chars: int | None
    """None for a server that has had no live check."""
    source: str
    groups: tuple[str, ...] = ()
    seen: Seen = Seen.FULL
    past_budget: bool = False


class Share(NamedTuple):
    """What the items of one source or group add together."""

    name: str
    chars: int
    items: int
    unknown: int
    """How many of the items are servers of unknown size, and so not in `chars`."""


class AgentCost(NamedTuple):
    """What one agent sends with every request. Sizes are in characters."""

    agent: str
    title: str
    items: Sequence[CostItem]
    """Those of unknown size first, and then the largest."""
    frame_chars: int = 0
    """The fixed text around the skill list."""
    budget: int | None = None
    is_estimate: bool = False
    """Its format is not known, so a common one stands in."""
    omits_descriptions: bool = False
    defers_tools: bool = False

    @property
    def skill_chars(self) -> int:
        return self.frame_chars + sum(item.chars or 0 for item in self.items if item.kind is Kind.SKILL)

    @property
    def tool_chars(self) -> int:
        """Without the `unknown_servers`."""
        return sum(item.chars or 0 for item in self.items if item.kind is Kind.SERVER)

    @property
    def unknown_servers(self) -> list[str]:
        return [item.name for item in self.items if item.chars is None]

    @property
    def by_source(self) -> list[Share]:
        return _shares((item.source, item) for item in self.items)

    @property
    def by_group(self) -> list[Share]:
        """A member of two groups counts in both."""
        return _shares((group, item) for item in self.items for group in item.groups)


class Costs(NamedTuple):
    """The answer to `Cost`."""

    agents: Sequence[AgentCost]
    warnings: Sequence[Problem] = ()


@dataclass(frozen=True)
class Cost(Query[Costs]):
    """With `live`, the servers are checked first. `timeout` is in seconds, for each."""

    live: bool = False
    timeout: float = 20
    viewpoint: Viewpoint = Viewpoint()

    def answer(self, reading: Reading) -> Costs:
        warnings = self._check(reading) if self.live else []
        return Costs([cost_of(inventory) for inventory in inventories(reading, self.viewpoint)], warnings)

    def _check(self, reading: Reading) -> list[Problem]:
        """The check remembers the sizes. Returns why it could not measure a server, once for each."""
        from reconciler.ops.check import Check

        problems: dict[str, Problem] = {}
        for result in Check(None, live=True, timeout=self.timeout, viewpoint=self.viewpoint).answer(reading):
            if result.item.server and result.tools is None and is_offered(result.item):
                reason = result.message.partition("\n")[0]
                advice = result.advice or Problem(Code.UNREACHABLE, "")
                message = f"server {result.item.name} was not measured: {reason}"
                problems.setdefault(result.item.name, advice._replace(message=message))
        return list(problems.values())


def groups_of(inventory: Inventory, item: Item) -> tuple[str, ...]:
    """The manifest's groups that a skill or server belongs to."""
    manifest = inventory.inputs.manifest
    if not item.skill:
        return tuple(manifest.groups_of(item.kind, (item.setting.definition or item).name))
    source = item.setting.definition.source if item.setting.definition else None
    return tuple(manifest.groups_of(item.kind, item.skill.name, source, inventory.agent.skills.alias_of(item.skill)))


def cost_of(inventory: Inventory) -> AgentCost:
    lister, offered = lister_for(inventory), list(filter(is_offered, inventory.items()))
    sent = lister.sent(entries_of(lister, offered))
    skills = {(item.name, item.skill.file): item for item in offered if item.skill}
    items = []
    for entry in sent.entries:
        item = skills.get((entry.name, entry.file))
        source, groups = (item.origin, groups_of(inventory, item)) if item else (BUILT_IN, ())
        items.append(CostItem(Kind.SKILL, entry.name, len(entry.text), source, groups, entry.seen, entry.past_budget))
    for item in (item for item in offered if item.server):
        source = item.origin if item.plugin else "servers"
        chars = server_chars(inventory, lister, item)
        items.append(CostItem(Kind.SERVER, item.name, chars, source, groups_of(inventory, item)))
    items.sort(key=lambda item: (item.chars is not None, -(item.chars or 0), item.name))
    agent = inventory.agent
    return AgentCost(
        agent.name,
        agent.title,
        items,
        sent.frame_chars,
        lister.budget_chars,
        is_estimate=agent.spec.listing is None,
        omits_descriptions=lister.omits_descriptions,
        defers_tools=lister.defers_tools,
    )


def budget_problem(inventory: Inventory, item: Item) -> Problem | None:
    """What a skill of this inventory loses by being past its agent's budget, if it is."""
    lister = lister_for(inventory)
    if not (item.skill and lister.budget_chars):
        return None
    for entry in lister.sent(entries_of(lister, inventory.items())).entries:
        if entry.past_budget and (entry.name, entry.file) == (item.name, item.skill.file):
            message = f"it is past {inventory.agent.title}'s budget for skills, so {_LOSSES[entry.seen]}"
            return Problem(Code.OVER_BUDGET, message, remedies=(Fix.SEE_COST.of(item.agent),))
    return None


def _shares(members: Iterable[tuple[str, CostItem]]) -> list[Share]:
    sizes: dict[str, list[int | None]] = {}
    for name, item in members:
        sizes.setdefault(name, []).append(item.chars)
    shares = (Share(name, sum(filter(None, each)), len(each), each.count(None)) for name, each in sizes.items())
    return sorted(shares, key=lambda share: (-share.chars, share.name))
