"""What a stack of layers says about one skill or server."""

from collections.abc import Iterable
from typing import NamedTuple

from reconciler.core.machine import Machine
from reconciler.core.skills import OFF, ON, Flags
from reconciler.core.tools import layered
from reconciler.manifest.model import Layer, Rule, Rules


class Setting(NamedTuple):
    """The rule that decided each value, which carries its layer and line. None leaves a value alone."""

    switch: Rule | None = None
    model: Rule | None = None
    user: Rule | None = None
    definition: Rule | None = None
    """The rule that defines the server, or takes the skill from its source.

    Where a narrower layer switches a server's tools, this is the definition as if that layer had repeated it.
    """
    tools: Rule | None = None
    """The narrowest rule that switches tools. Its `tools` are those of all layers together."""

    @property
    def on(self) -> bool | None:
        return self.switch.on if self.switch else None

    @property
    def opens_to_model(self) -> bool:
        """Only `model: on` overrules an author who kept a skill from the model."""
        return bool(self.model and self.model.model)

    def flags(self, original: Flags) -> Flags:
        """`on` reveals a skill that is wholly off, and otherwise keeps what its author chose."""
        flags = original
        if self.switch and not self.switch.on:
            flags = OFF
        elif self.switch and original == OFF:
            flags = ON
        if self.model:
            flags = flags._replace(model=bool(self.model.model))
        if self.user:
            flags = flags._replace(user=bool(self.user.user))
        return flags

    def decided_in(self, layer: Layer) -> bool:
        return any(rule and rule.layer == layer.id for rule in self)


UNSET = Setting()


def inherit(
    stack: Iterable[Rules], agent: str, machine: Machine, name: str, source: str | None = None, alias: str | None = None
) -> Setting:
    """The setting that the layers in `stack`, widest first, give one name. A bare rule may use its `alias`."""
    switch = model = user = definition = tools = None
    for rules in stack:
        if not rules.all:
            continue
        winner, defining = _strongest(rules.matching(name, source, alias), agent, machine)
        definition = defining or definition
        if rules.with_tools or tools:
            tools = _tools_after(tools, rules, agent, machine, name)
            definition = _with_tools(definition, tools, is_new=defining is not None)
        if not winner:
            continue
        if winner.on is not None:
            switch, model, user = winner, None, None
        elif winner.source and not (switch and switch.on):
            switch = winner._replace(on=True)
        if winner.model is not None:
            model = winner
        if winner.user is not None:
            user = winner
    return Setting(switch, model, user, definition, tools) if switch or model or user or tools else UNSET


def _tools_after(wider: Rule | None, rules: Rules, agent: str, machine: Machine, name: str) -> Rule | None:
    """`Setting.tools`, once one more layer has had its say."""
    for rule in reversed(rules.matching(name)):
        if rule.tools and rule.applies(agent, machine):
            wider = rule._replace(tools=layered(wider.tools if wider else {}, rule.tools))
    return wider


def _with_tools(definition: Rule | None, tools: Rule | None, *, is_new: bool) -> Rule | None:
    if not (definition and definition.server and tools):
        return definition
    if list(definition.server.tools.items()) == list(tools.tools.items()):  # the order of globs counts
        return definition
    definition = definition._replace(server=definition.server._replace(tools=tools.tools))
    return definition if is_new else definition._replace(layer=tools.layer, line=tools.line)


def _strongest(matching: list[Rule], agent: str, machine: Machine) -> tuple[Rule | None, Rule | None]:
    """Of one layer's matching rules, the strongest that applies, and the strongest that defines the thing."""
    winner, withheld = None, False
    for rule in matching:
        if rule.is_only_about_tools:
            continue
        if not rule.applies(agent, machine):
            # `mine/x: {when: ...}` also keeps `mine/*` from installing x where it does not hold.
            withheld = withheld or rule.source is not None
        elif not (withheld and rule.source):
            winner = winner or rule
            if rule.server or rule.selects:
                return winner, rule
    return winner, None
