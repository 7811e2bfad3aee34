"""The rules that give a group of copies to the agents that have it, as they have it."""

from collections.abc import Mapping, Sequence

from reconciler.core.layers import GLOBAL, Kind, LayerId
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import Skill
from reconciler.formats.yaml_emit import Inline
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import Rule
from reconciler.manifest.values import left_out, switch_value
from reconciler.ops.importing.drafted import for_agents
from reconciler.ops.importing.skill_groups import FlagOptions, Group
from reconciler.ops.reading import Reading


class SkillRules:
    """Writes them into one layer of a draft."""

    def __init__(self, reading: Reading, draft: Draft, layer: LayerId, offered: Mapping[str, Sequence[Skill]]) -> None:
        self._manifest, self._draft, self._layer, self._offered = reading.manifest, draft, layer, offered
        self._written: set[str] = set()
        self.left_out: list[Problem] = []

    def _present(self, source: str, name: str) -> Rule | None:
        """The rule by which other agents get this source's skill."""
        is_offered = any(skill.source == source for skill in self._offered.get(name, ()))
        rules = self._manifest.layer(self._layer).skills.matching(name, source)
        rule = next((rule for rule in rules if rule.source and (is_offered or rule.name == name)), None)
        return rule if rule and rule.selects and not rule.leaves_out else None

    def has_room(self, group: Group, source: str) -> bool:
        """Whether the source's rule for the skill can speak for the group's agents too."""
        rule = self._present(source, group.skill.name)
        is_shut = rule and group.on and (rule.on is False or rule.when)
        return not is_shut and f"{source}/{group.skill.name}" not in self._written

    def write(self, group: Group, source: str) -> None:
        """An agent that has it off, while another has it on, is simply not given it."""
        name = group.skill.name
        rule, key = self._present(source, name), f"{source}/{name}"
        earlier = [] if not rule else self._manifest.agents if rule.agents is None else rule.agents
        self._written.add(key)
        if group.on:
            self._write_on(group, key, rule, earlier)
        elif not rule or rule.on is False:
            self._set(key, switch_value(False), [*earlier, *group.off])
        is_taken_globally = any(one.selects for one in self._manifest.base.skills.matching(name, source))
        if self._layer != GLOBAL and is_taken_globally and not self._offered.get(name):
            self._draft.set_if_absent(GLOBAL, Kind.SKILL, key, left_out())

    def _write_on(self, group: Group, key: str, rule: Rule | None, earlier: Sequence[str]) -> None:
        """Agents with other flags than the rest get those from a rule for the bare name, of which there is one."""
        name, needs = group.skill.name, set(group.on.values())
        usual = _flags_of(rule) if rule else min(needs)
        odd = [agent for agent, options in group.on.items() if options != usual]
        is_free = name not in self._draft.section(self._layer, Kind.SKILL)
        unspeakable = [] if is_free and not usual and len(needs - {usual}) == 1 else odd
        self._set(key, _value(usual), [*earlier, *(agent for agent in group.on if agent not in unspeakable)])
        if unspeakable:
            message = f"left out skill {name} for {', '.join(odd)}: its rules cannot hold a further state"
            self.left_out.append(Problem(Code.LEFT_OUT, message, group.skill.path))
        elif odd:
            self._set(name, _value(group.on[odd[0]]), odd)

    def _set(self, key: str, value: object, agents: Sequence[str]) -> None:
        self._draft.set(self._layer, Kind.SKILL, key, for_agents(value, Kind.SKILL, agents, self._manifest.agents))


def _flags_of(rule: Rule) -> FlagOptions:
    return tuple((flag, on) for flag, on in (("model", rule.model), ("user", rule.user)) if on is not None)


def _value(options: FlagOptions) -> Inline:
    return Inline({flag: switch_value(on) for flag, on in options})
