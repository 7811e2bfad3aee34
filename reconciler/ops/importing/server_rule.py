"""One server's rule in the making: its usual definition, the agents that differ from it, and who gets it."""

from collections.abc import Sequence

from reconciler.core.servers import Server
from reconciler.formats.yaml_emit import Inline
from reconciler.manifest.model import Rule
from reconciler.manifest.values import defines_server, definition_value, is_plainly_on
from reconciler.ops.importing.candidates import Candidate

_NONE_OF: dict[str, object] = {"args": [], "env": {}, "headers": {}, "tools": {}}
"""How a variant says that it lacks what the usual definition has."""


class ServerRule:
    """It starts from the manifest's definitions of one name in one layer, of which the usual one comes first."""

    def __init__(self, declared: Sequence[Rule]) -> None:
        self.definitions: dict[str | None, Server] = {}
        """By agent, its own variant. None has the usual one."""
        self.agents: set[str] | None = set()
        """Those that the rule is for. None is all."""
        self.is_declared = bool(declared)
        self.changed: set[str | None] = set()
        self.taken: list[Candidate] = []
        for rule in declared:
            assert rule.server
            variant = rule.agents[0] if self.definitions and rule.agents else None
            self.definitions[variant] = rule.server._replace(enabled=bool(rule.on))
            self.agents = None if rule.agents is None else {*(self.agents or ()), *rule.agents}
        self._declared_agents = None if self.agents is None else set(self.agents)

    def is_for(self, agent: str) -> bool:
        return self.agents is None or agent in self.agents

    def variant_of(self, agent: str | None) -> str | None:
        """The key of the definition that an agent gets."""
        return agent if agent in self.definitions else None

    def define(self, variant: str | None, server: Server) -> None:
        if self.definitions.get(variant) != server:
            self.definitions[variant] = server
            self.changed.add(variant)

    def give_to(self, agents: Sequence[str]) -> None:
        if self.agents is not None:
            self.agents.update(agents)

    @property
    def has_other_agents(self) -> bool:
        return self.agents != self._declared_agents or not self.is_declared

    @property
    def has_variants(self) -> bool:
        return any(self.definitions)

    def value(self, old: object) -> dict[str, object]:
        """Its value but for a change of agents. `old` is what the layer has under the server's name now."""
        kept = old if isinstance(old, dict) else {}
        usual = self.definitions[None]
        value = dict(kept) if defines_server(kept) and None not in self.changed else definition_value(usual)
        if usual.enabled and is_plainly_on(kept.get("enabled")) and defines_server(kept):
            value["enabled"] = kept["enabled"]  # it beats a group
        value |= {key: kept[key] for key in ("when", "agents", "per_agent") if key in kept}
        own = {agent: _variant_value(usual, self.definitions[agent]) for agent in sorted(filter(None, self.changed))}
        if own:
            if self.agents is not None:
                value.setdefault("agents", sorted(self.agents))  # ahead of the variants
            value["per_agent"] = {**kept.get("per_agent", {}), **own}
        return value


def _variant_value(usual: Server, own: Server) -> dict[str, object]:
    """Only the keys that differ, where that can say it."""
    base, whole = definition_value(usual._replace(extra={}, enabled=True)), definition_value(own)
    if not usual.enabled:
        whole.pop("enabled", None)  # so that it follows the server's switch
    lacking = base.keys() - whole.keys()
    differing = {key: value for key, value in whole.items() if base.get(key) != value}
    if differing.keys() & {"command", "url"} or lacking - _NONE_OF.keys():
        return whole
    differing |= {key: _NONE_OF[key] for key in sorted(lacking)}
    return Inline(differing) if differing.keys() <= {"enabled", "timeout"} else differing
