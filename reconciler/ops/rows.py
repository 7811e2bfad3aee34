"""One name in one layer, across the agents: what the manifest asks for, and what each agent has."""

from collections.abc import Sequence
from functools import cached_property

from reconciler.core.layers import LayerId
from reconciler.core.servers import Server
from reconciler.core.skills import OFF, Flags
from reconciler.manifest.model import Rule
from reconciler.ops.inventory import STUB, Item, Status
from reconciler.ops.list import searchable, winners_first

_ABSENT = (Status.NOT_APPLIED, Status.NOT_INSTALLED)


class Row:
    """A skill or server, with all that the agents have under its name."""

    def __init__(self, name: str, items: Sequence[Item]) -> None:
        self.name, self.items = name, items
        self.by_agent: dict[str, Item] = {}
        """The copy that counts."""
        for item in winners_first(items):
            self.by_agent.setdefault(item.agent, item)
        self.wishes = {agent: _wish(item) for agent, item in self.by_agent.items()}
        winners = sorted(self.by_agent.values(), key=_rank)
        self.item = next((item for item in (*winners, *items) if not _is_overlay(item)), winners[0])
        """The copy that stands for all."""
        self.is_on = any(wish != OFF for wish in self.wishes.values())

    @property
    def state(self) -> Flags:
        """What is allowed in any agent. A switch shows this, so that it can be switched back even if one lags."""
        return Flags(any(wish.model for wish in self.wishes.values()), any(wish.user for wish in self.wishes.values()))

    def is_on_for(self, agent: str) -> bool:
        return self.wishes.get(agent, OFF) != OFF

    @property
    def agents_on(self) -> list[str]:
        return list(filter(self.is_on_for, self.wishes))

    def is_defined_for(self, agent: str) -> bool:
        return agent in self.by_agent and bool(self.by_agent[agent].setting.definition)

    @property
    def differing(self) -> list[str]:
        """The agents that do not have it as the manifest asks: not yet, or because they cannot."""
        return [agent for agent, item in self.by_agent.items() if item.state != self.wishes[agent]]

    @property
    def is_external(self) -> bool:
        """The manifest at most switches it."""
        return not self.item.setting.definition and self.item.status not in _ABSENT

    @property
    def is_pending(self) -> bool:
        return any(item.status is Status.NOT_APPLIED for item in self.by_agent.values())

    @property
    def present(self) -> list[Item]:
        """The copies in the agents' files, each agent's winner first."""
        return [item for item in winners_first(self.items) if item.status not in _ABSENT]

    @property
    def server(self) -> Server | None:
        """The manifest's definition if it has one, or else the agent's entry."""
        rule = self.item.setting.definition
        return rule.server if rule else self.item.server

    @property
    def collisions(self) -> list[Item]:
        """Those that lose to another of their name, other than to a stand-in of ours."""
        losers = (item for item in self.items if item.status is Status.SHADOWED and not _is_overlay(item))
        others = (item for item in losers if not item.skill or item.path != self.by_agent[item.agent].path)
        return [item for item in others if not _is_overlay(self.by_agent[item.agent])]

    @cached_property
    def rules(self) -> list[Rule]:
        """Each rule that decides something about it, for any agent."""
        rules = (rule for item in self.by_agent.values() for rule in item.setting if rule)
        return list({(rule.layer, rule.line, rule.key): rule for rule in rules}.values())

    @property
    def home(self) -> LayerId | None:
        """The layer that brings it in."""
        rules = (rule for rule in (self.item.setting.definition, self.item.setting.switch) if rule and rule.defines)
        return next((rule.layer for rule in rules), self.item.layer)

    def is_set_in(self, layer: LayerId) -> bool:
        return self.item.layer == layer or any(rule.layer == layer for rule in self.rules)

    def is_only_switched_in(self, layer: LayerId) -> bool:
        """Whether this layer has a rule for just this name, which could go without taking the thing away."""
        own = (rule for rule in self.rules if rule.layer == layer and rule.name == self.name and not rule.group)
        return any(own) and self.home != layer

    @cached_property
    def texts(self) -> list[str]:
        """What a search looks through."""
        return list(map(searchable, self.items))


def _rank(item: Item) -> tuple[bool, bool, bool]:
    """A broken namesake must not stand for the manifest's own copy, even while that is off."""
    is_broken_namesake = item.status is Status.BROKEN and not item.setting.definition
    return is_broken_namesake, item.state == OFF, item.status in _ABSENT


def _wish(item: Item) -> Flags:
    return OFF if item.status in (Status.BROKEN, Status.NOT_INSTALLED) else item.setting.flags(item.state)


def _is_overlay(item: Item) -> bool:
    return item.origin == STUB or bool(item.skill and item.skill.is_overlay)
