"""Keeps on what an agent has on, where a group that is off would now cover it."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from reconciler.core.layers import GLOBAL, Kind, LayerId
from reconciler.core.problems import Code, Problem
from reconciler.formats.yaml_emit import Inline
from reconciler.manifest.draft import Draft
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.model import Manifest, Rule
from reconciler.manifest.values import agents_of, flags_value, on_outright, switch_value
from reconciler.ops.importing.drafted import Drafted
from reconciler.ops.importing.rule_agents import RuleAgents
from reconciler.ops.reading import Reading


class InUse(NamedTuple):
    """A skill or server that one agent has on."""

    layer: LayerId
    kind: Kind
    name: str
    agent: str


def keep_on(saved: Reading, draft: Draft, in_use: Iterable[InUse]) -> list[Problem]:
    """Give each an `enabled: on` wherever it needs one. Returns a warning for each that cannot have it."""
    if not saved.manifest.group_names:
        return []
    exceptions = _Exceptions(saved, draft)
    having: dict[tuple[LayerId, Kind, str], list[str]] = {}
    for one in dict.fromkeys(in_use):
        having.setdefault((one.layer, one.kind, one.name), []).append(one.agent)
    for (layer, kind, name), agents in having.items():
        exceptions.write(layer, kind, name, agents)
    return exceptions.warnings


class _Exceptions:
    """The writer of those rules."""

    def __init__(self, saved: Reading, draft: Draft) -> None:
        self._saved, self._draft, self._manifest = saved, draft, Drafted(saved, draft).manifest
        self.warnings: list[Problem] = []

    def write(self, home: LayerId, kind: Kind, name: str, agents: Sequence[str]) -> None:
        """`home` is the layer in which the agents have it."""
        own = {agent: self._own_rule(home, kind, name, agent) for agent in agents}
        projects = [layer.id for layer in self._manifest.projects.values()] if home == GLOBAL else []
        for layer in (home, *projects):
            held = [agent for agent in agents if self._is_held(home, layer, kind, name, agent, own[agent])]
            for rule in {id(own[agent]): own[agent] for agent in held}.values():
                self._switch_on(layer, kind, name, rule, [agent for agent in held if own[agent] is rule])

    def _own_rule(self, layer: LayerId, kind: Kind, name: str, agent: str) -> Rule | None:
        rules = self._manifest.layer(layer).rules(kind).written.exact.get(name, ())
        return next((rule for rule in rules if rule.defines and rule.applies(agent, self._saved.machine)), None)

    def _is_held(self, home: LayerId, layer: LayerId, kind: Kind, name: str, agent: str, own: Rule | None) -> bool:
        """In a project, what the saved manifest has said of it already stands."""
        group = self._group_off(self._manifest, layer, kind, name, agent, own.source if own else None)
        if not group or layer == home:
            return bool(group)
        saved = self._saved.manifest
        was_off = agent in saved.agents and self._group_off(saved, layer, kind, name, agent, None)
        return group.layer == layer and not was_off

    def _group_off(
        self, manifest: Manifest, layer: LayerId, kind: Kind, name: str, agent: str, source: str | None
    ) -> Rule | None:
        stack = [one.rules(kind) for one in manifest.stack_of(layer)]
        switch = inherit(stack, agent, self._saved.machine, name, source).switch
        return switch if switch and switch.group and not switch.on else None

    def _switch_on(self, layer: LayerId, kind: Kind, name: str, own: Rule | None, held: Collection[str]) -> None:
        """In its own rule if that is for these agents alone, and otherwise in a way that reaches no other."""
        section = self._draft.section(layer, kind)
        key = own.key if own and own.layer == layer else name
        value = section.get(key)
        if key in section and set(agents_of(value) or self._manifest.agents) <= set(held):
            self._draft.set(layer, kind, key, on_outright(value))
        elif own and own.server and own.layer == layer and isinstance(value, dict):
            variants = value.get("per_agent", {})
            switched = {agent: Inline(variants.get(agent, {}), enabled=switch_value(True)) for agent in held}
            self._draft.set(layer, kind, key, value | {"per_agent": variants | switched})
        elif name not in section:
            flags = flags_value(own.model, own.user) if own else switch_value(True)
            RuleAgents(self._manifest, self._draft).set(layer, kind, name, on_outright(flags), held)
        else:
            message = f"a group that is off covers {kind.noun} {name}, so the next apply switches it off"
            self.warnings.append(Problem(Code.OVERRIDDEN, f"{message} for {', '.join(held)}", hint="Enable it."))
