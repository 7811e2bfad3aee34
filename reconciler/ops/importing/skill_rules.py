"""The rules that give one version of a skill to the agents that have it, as they have it."""

from collections.abc import Collection, Mapping, Sequence

from reconciler.core.layers import Kind, LayerId, is_glob
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import Skill
from reconciler.formats.yaml_emit import Inline
from reconciler.manifest.draft import Draft
from reconciler.manifest.model import Rule
from reconciler.manifest.values import left_out, switch_value
from reconciler.ops.importing.rule_agents import RuleAgents
from reconciler.ops.importing.skill_versions import FlagOptions, SkillVersion
from reconciler.ops.reading import Reading


class SkillRules:
    """The writer of those rules, for one layer of a draft."""

    def __init__(self, reading: Reading, draft: Draft, layer: LayerId, offered: Mapping[str, Sequence[Skill]]) -> None:
        self._manifest, self._draft, self.layer, self._offered = reading.manifest, draft, layer, offered
        self._rules, self._agents = reading.manifest.layer(layer).skills, RuleAgents(reading.manifest, draft)
        self._written: set[str] = set()
        self.left_out: list[Problem] = []

    def _is_offered(self, source: str, name: str) -> bool:
        return any(skill.source == source for skill in self._offered.get(name, ()))

    def _present(self, source: str, name: str) -> Rule | None:
        """The rule by which other agents get this source's skill."""
        is_offered, rules = self._is_offered(source, name), self._rules.written.matching(name, source)
        rule = next((rule for rule in rules if rule.source and (is_offered or rule.name == name)), None)
        return rule if rule and rule.selects and not rule.leaves_out else None

    def _earlier_agents(self, source: str, name: str) -> list[str]:
        """Those for which a rule or a group has the skill already, and from which a new rule must not withhold it."""
        rule = self._present(source, name)
        members = [one for one in self._rules.matching(name, source) if one.group and one.source]
        switches = [self._manifest.layer(self.layer).groups[str(one.group)].switch for one in members]
        rules = [rule] if rule else switches if self._is_offered(source, name) else []
        return [agent for one in rules for agent in (self._manifest.agents if one.agents is None else one.agents)]

    def has_room(self, version: SkillVersion, source: str) -> bool:
        """Whether the source's rule for the skill can speak for the version's agents too."""
        name = version.skill.name
        rule = self._present(source, name)
        is_shut = rule and version.on and (rule.on is False or rule.when)
        is_renamed = self._manifest.installed_name(source, name) != name
        return not (is_shut or is_renamed or self._manifest.key_of(source, name) in self._written)

    def write(self, version: SkillVersion, source: str) -> None:
        """An agent that has it off, while another has it on, is simply not given it."""
        name = version.skill.name
        rule, key = self._present(source, name), self._manifest.key_of(source, name)
        earlier = self._earlier_agents(source, name)
        value = self._agents.value_for(Kind.SKILL, rule, name) if rule else Inline()
        self._written.add(key)
        if version.on:
            self._write_on(version, key, rule, value, earlier)
        elif version.off and (rule.on is False if rule else not earlier):
            self._set(version, key, value if rule else switch_value(False), [*earlier, *version.off])
        elif not (rule or earlier):
            self._set(version, key, self._draft.section(self.layer, Kind.SKILL).get(key, value), [])
        if not self._is_offered(source, name):
            self._keep_from_other_globs(source, name, key)

    def _keep_from_other_globs(self, source: str, name: str, key: str) -> None:
        """A skill that is new to its source would otherwise be taken by the globs of other layers."""
        for layer in (one for one in self._manifest.layers if one.id != self.layer):
            if any(rule.source and is_glob(rule.name) for rule in layer.skills.matching(name, source)):
                self._draft.set_if_absent(layer.id, Kind.SKILL, key, left_out())

    def _write_on(
        self, version: SkillVersion, key: str, rule: Rule | None, value: object, earlier: Sequence[str]
    ) -> None:
        """Agents with other flags than the rest get those from a rule for the bare name, of which there is one."""
        name, needs = version.skill.name, set(version.on.values())
        usual = _flags_of(rule) if rule else () if earlier else min(needs)
        odd = [agent for agent, options in version.on.items() if options != usual]
        is_free = name not in self._draft.section(self.layer, Kind.SKILL)
        fits_a_bare_rule = is_free and not usual and len(needs - {usual}) == 1
        getting = [agent for agent in version.on if fits_a_bare_rule or agent not in odd]
        self._set(version, key, value if rule else _value(usual), [*earlier, *getting])
        if odd and fits_a_bare_rule:
            self._agents.set(self.layer, Kind.SKILL, name, _value(version.on[odd[0]]), odd)
        elif odd:
            reason = "the agents differ in who may invoke it, in a way that a manifest cannot say"
            message = f"left out skill {name} for {', '.join(odd)}: {reason}"
            self.left_out.append(Problem(Code.LEFT_OUT, message, version.skill.path))

    def _set(self, version: SkillVersion, key: str, value: object, agents: Collection[str]) -> None:
        if version.folder_name:
            options = value if isinstance(value, dict) else {"enabled": value}
            value = Inline(options, folder=version.folder_name)
        self._agents.set(self.layer, Kind.SKILL, key, value, agents)


def _flags_of(rule: Rule) -> FlagOptions:
    return tuple((flag, on) for flag, on in (("model", rule.model), ("user", rule.user)) if on is not None)


def _value(options: FlagOptions) -> Inline:
    return Inline({flag: switch_value(on) for flag, on in options})
