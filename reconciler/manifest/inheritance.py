"""What a stack of layers says about one skill or server."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reconciler.core.layers import is_glob
from reconciler.core.machine import Machine
from reconciler.core.skills import OFF, ON, Flags
from reconciler.core.tools import ToolSwitches, layered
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
    stack: Sequence[Rules], agent: str, machine: Machine, name: str, source: str | None = None, alias: str | None = None
) -> Setting:
    """The setting that the layers in `stack`, widest first, give one name. A bare rule may use its `alias`."""
    setting = _by_written_rules(stack, agent, machine, name, source, alias)
    for rules in stack:
        if rules.has_groups:
            return _with_groups(setting, [one.matching(name, source, alias) for one in stack], agent, machine)
    return setting


def group_switch(stack: Sequence[Layer], agent: str, machine: Machine, name: str) -> Rule | None:
    """The rule that decides whether a group itself is on. None if these layers do not have the group."""
    switches = [rule for layer in stack if name in layer.groups for rule in layer.groups[name].switches]
    return next((rule for rule in reversed(switches) if rule.applies(agent, machine)), None)


def strongest_first(rules: Rules, stack: Sequence[Rules], agent: str, machine: Machine) -> list[Rule]:
    """The rules of one layer of the stack, for an agent that goes by the first which matches a name."""

    def settled(rule: Rule) -> Rule:
        """With what groups make of it."""
        switch = inherit(stack, agent, machine, rule.name, rule.source).switch if rule.group or rule.implied else None
        if not (switch and (switch.group or rule.group)):
            return rule
        return rule._replace(on=True) if switch.on else rule._replace(on=False, model=None, user=None)

    def rank(rule: Rule) -> tuple[bool, bool, bool]:
        is_wide, is_of_group = is_glob(rule.name), bool(rule.group)
        return is_wide, is_of_group != is_wide, is_of_group and not rule.on

    return sorted(map(settled, reversed(rules.all)), key=rank)


def _by_written_rules(
    stack: Sequence[Rules], agent: str, machine: Machine, name: str, source: str | None, alias: str | None
) -> Setting:
    """The setting as it would be without any group."""
    switch = model = user = definition = tools = None
    for rules in stack:
        if not rules.all:
            continue
        winner, defining = _strongest(rules.written.matching(name, source, alias), agent, machine)
        definition = defining or definition
        if rules.with_tools or tools:
            tools = _tools_after(tools, rules, agent, machine, name)
            definition = _with_tools(definition, tools, is_new=defining is not None)
        if winner and winner.on is not None:
            switch, model, user = winner, None, None
        elif winner:
            switch, model, user = _with_flags(winner, switch, model, user)
    return Setting(switch, model, user, definition, tools) if switch or model or user or tools else UNSET


def _with_flags(
    rule: Rule, switch: Rule | None, model: Rule | None, user: Rule | None
) -> tuple[Rule | None, Rule | None, Rule | None]:
    """After a rule that only sets flags. If it takes the skill from a source, it switches it on too."""
    if rule.source and not (switch and switch.on):
        switch = rule._replace(on=True)
    return switch, model if rule.model is None else rule, user if rule.user is None else rule


def _with_groups(setting: Setting, matching: list[list[Rule]], agent: str, machine: Machine) -> Setting:
    """The setting once groups have had their say. `matching` has each layer's rules for the name.

    A group says only on or off, so a member that it switches on keeps its flags.
    """
    switches = [
        (depth, rule)
        for depth, rules in enumerate(matching)
        for rule in rules
        if rule.group and rule.applies(agent, machine)
    ]
    if not switches:
        return setting
    written = [[rule for rule in rules if not rule.group] for rules in matching]
    if not (setting.definition or _is_withheld(written, agent, machine)):
        setting = setting._replace(definition=next((rule for _, rule in switches if rule.selects), None))
    depth, switch = _deciding(switches)
    if _beats_group(written[depth:], agent, machine):
        return setting
    return setting._replace(switch=switch) if switch.on else _switched_off(setting, switch, written[depth + 1 :])


def _deciding(switches: list[tuple[int, Rule]]) -> tuple[int, Rule]:
    """Each group stands as its narrowest layer has it, and a member of several is on if any is."""
    # In one layer, `on` is the stronger of the two switches that a narrowed definition stands for.
    weakest_first = sorted(switches, key=lambda one: (one[0], bool(one[1].on)))
    by_group = {rule.group: (depth, rule) for depth, rule in weakest_first}
    return max(by_group.values(), key=lambda one: (bool(one[1].on), one[0]))


def _beats_group(written: list[list[Rule]], agent: str, machine: Machine) -> bool:
    """Whether an outright switch does: an exact one in the group's layer, which is the first, or any in a narrower."""
    winners = (_strongest(rules, agent, machine)[0] for rules in written)
    return any(rule and not rule.implied and (depth or not is_glob(rule.name)) for depth, rule in enumerate(winners))


def _is_withheld(written: list[list[Rule]], agent: str, machine: Machine) -> bool:
    """Whether a skill's own `when` or `agents` keep it from here, so that no group installs it."""
    own = (rule for rules in written for rule in rules if rule.source and not is_glob(rule.name))
    return not all(rule.applies(agent, machine) for rule in own)


def _switched_off(setting: Setting, switch: Rule, narrower: list[list[Rule]]) -> Setting:
    """As after any `off`, only the flags of narrower layers count."""
    counting = [rule for rules in narrower for rule in rules]
    model, user = (rule if rule in counting else None for rule in (setting.model, setting.user))
    return setting._replace(switch=switch, model=model, user=user)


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


def own_tools(rules: Rules, agent: str, machine: Machine, name: str) -> ToolSwitches:
    """The switches that one layer has for a server's tools, without those that it inherits."""
    rule = _tools_after(None, rules, agent, machine, name) if rules.with_tools else None
    return rule.tools if rule else {}


def only_globs_reach(stack: Iterable[Rules], *names: str | None) -> bool:
    """Whether no rule of these layers spells out any of a thing's names."""
    return not any(name in rules.exact for rules in stack for name in names)


def defined_in(stack: Iterable[Rules]) -> list[str]:
    """The names of the servers that any of these layers defines."""
    return list(dict.fromkeys(rule.name for rules in stack for rule in rules.all if rule.server))
