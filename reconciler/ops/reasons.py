"""Why an agent does not have a skill or server, or does not have it wholly on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.skills import OFF, ON, Flags, Skill
from reconciler.manifest.inheritance import Setting
from reconciler.manifest.model import Rule
from reconciler.ops.cost import budget_problem
from reconciler.ops.inventory import Inventory, Item, Status
from reconciler.ops.misplaced import misplaced
from reconciler.sources.opening import Uncached


class Standing(NamedTuple):
    """How one agent has a skill or server, and why."""

    agent: str
    item: Item | None
    """The copy that it uses, or else one that it cannot load."""
    reasons: Sequence[Problem]


class Case(NamedTuple):
    """One agent, and the thing that it is asked about."""

    inventory: Inventory
    item: Item | None
    """As in `Standing`."""
    thing: Item
    """As another agent, a source or the manifest has it."""
    name: str
    """The manifest's."""
    offered: Skill | None
    """The skill of that name in one of the manifest's sources, if the agent lacks it."""
    setting: Setting
    holders: Sequence[Item]
    """The copies that any agent uses."""

    @property
    def rules(self) -> list[Rule]:
        """Those that speak of it here, for any agent on any machine, strongest first."""
        source = self.offered.source if self.offered else None
        layers = reversed(self.inventory.stack)
        return [rule for layer in layers for rule in layer.rules(self.thing.kind).matching(self.name, source)]

    @property
    def wish(self) -> Flags:
        """The state that the manifest asks for."""
        return self.setting.flags(self.offered.metadata.flags if self.offered else ON)

    def by_rule(self, rule: Rule, code: Code, words: str, hint: str | None = None) -> Problem:
        return Problem(code, f"`{rule.written_key}` in layer {rule.layer} (line {rule.line}) {words}", hint=hint)


def standing(inventory: Inventory, thing: Item, present: Sequence[Item]) -> Standing:
    """`present` are the copies that the agents have, each agent's winner first."""
    case = _case(inventory, thing, present)
    reasons = [reason for find in (WHEN_PRESENT if case.item else WHEN_ABSENT) for reason in find(case)]
    return Standing(inventory.agent.name, case.item, reasons if reasons or case.item else list(_last_resort(case)))


def _case(inventory: Inventory, thing: Item, present: Sequence[Item]) -> Case:
    item = next((one for one in present if one.agent == inventory.agent.name), None)
    name = (thing.skill or thing.setting.definition or thing).name
    offered = _offered(inventory, name) if thing.kind is Kind.SKILL and not item else None
    setting = item.setting if item else inventory.setting(thing.kind, name, offered.source if offered else None)
    holders = [one for one in present if one.status in (Status.MANAGED, Status.EXTERNAL)]
    return Case(inventory, item, thing, name, offered, setting, holders)


def _offered(inventory: Inventory, name: str) -> Skill | None:
    """From what is on this machine: a question about one agent is no reason to fetch, or to fail."""
    manifest, skills = inventory.inputs.manifest, []
    with suppress(Failure):
        available = inventory.reading.sources(Uncached.SKIP).open(manifest)
        skills = [skill for skill in available.offered if skill.name == name]
    return min(skills, key=lambda skill: not manifest.chooses(str(skill.source), name), default=None)


def _cannot_load(case: Case) -> Iterator[Problem]:
    skills = case.inventory.agent.skills
    problem = case.item.problem if case.item else case.offered and skills.objection_to(case.offered)
    if problem:
        yield problem


def _off_by_rule(case: Case) -> Iterator[Problem]:
    switch, model, user = case.setting.switch, case.setting.model, case.setting.user
    if switch and not switch.on and not (model or user):
        words = "switches it off" + _limit_of_group(case, switch)
        if case.item and case.item.state != OFF:
            words += f", but that is not applied yet, or {case.inventory.agent.title} has no way to do it here"
        yield case.by_rule(switch, Code.EXPLANATION, words)
    if model and not model.model:
        yield case.by_rule(model, Code.EXPLANATION, "keeps it from the model")
    if user and not user.user:
        yield case.by_rule(user, Code.EXPLANATION, "keeps you from invoking it")


def _limit_of_group(case: Case, switch: Rule) -> str:
    """A group that is on is off all the same wherever its `agents` or `when` do not hold."""
    of_group = (rule for rule in case.rules if (rule.group, rule.layer) == (switch.group, switch.layer))
    on = next((rule for rule in of_group if rule.group and rule.on), None)
    if on and on.agents is not None and case.inventory.agent.name not in on.agents:
        return f", since its `agents` are {', '.join(on.agents) or 'none'}"
    unmet = on.unmet(case.inventory.machine) if on else None
    return f", since its `when` does not hold: {unmet}" if unmet else ""


def _has_no_such_state(case: Case) -> Iterator[Problem]:
    agent, wish = case.inventory.agent, case.wish
    if case.thing.kind is Kind.SKILL and (nearest := agent.skills.nearest_state(wish)) != wish:
        yield Problem(Code.UNSUPPORTED, f"{agent.title} cannot make a skill {wish}, so there it is {nearest}")


def _off_by_setting(case: Case) -> Iterator[Problem]:
    """What holds it back although the manifest does not."""
    item, agent = case.item, case.inventory.agent
    assert item
    if cause := item.cause or item.caveat:
        yield Problem(Code.OVERRIDDEN, cause)
    elif item.problem or item.state.allows_all_of(case.wish):
        return
    elif item.skill and not agent.skills.state_by_files(item.skill).allows_all_of(case.wish):
        yield Problem(Code.EXPLANATION, f"the skill's own files make it {item.state}", item.path)
    elif item.plugin:
        yield Problem(Code.OVERRIDDEN, f"it or its plugin {item.plugin} is off in the settings of {agent.title}")
    else:
        message = f"a setting of {agent.title} makes it {item.state}"
        yield Problem(
            Code.OVERRIDDEN, message, _file_of_switch(case.inventory, item), remedies=(Fix.ENABLE.of(case.name),)
        )


def _past_the_budget(case: Case) -> Iterator[Problem]:
    if case.item and (problem := budget_problem(case.inventory, case.item)):
        yield problem


def _file_of_switch(inventory: Inventory, item: Item) -> str | None:
    if not item.skill:
        return None
    for project in (inventory.root, None):
        for switch in inventory.agent.skills.switches(item.name, item.skill.file, project):
            if inventory.agent.skills.places.state_of(switch) not in (None, ON):
                return (switch.deciding(inventory.inputs.snapshot.find) or switch.slot).path
    return None


def _not_meant_for_it(case: Case) -> Iterator[Problem]:
    if case.setting.definition and case.setting.on:
        return
    agent = case.inventory.agent.name
    rule = next((rule for rule in case.rules if rule.defines or rule.on), None)
    listed = case.inventory.inputs.manifest.agents_of(rule) if rule else None
    if rule and listed is not None and agent not in listed:
        words = f"is narrowed by `agents` to {', '.join(listed) or 'none'}"
        yield case.by_rule(rule, Code.LEFT_OUT, words, f"Add {agent} to that list.")
    elif rule and (unmet := rule.unmet(case.inventory.machine)):
        yield case.by_rule(rule, Code.NOT_ON_THIS_MACHINE, f"has a `when` that does not hold: {unmet}")


def _lies_out_of_sight(case: Case) -> Iterator[Problem]:
    if case.thing.kind is Kind.SKILL and not case.offered:
        yield from (item.problem for item in misplaced(case.inventory, case.name) if item.problem)


def _last_resort(case: Case) -> Iterator[Problem]:
    """For an agent that lacks it, although nothing stands in the way."""
    agent, manifest = case.inventory.agent.name, case.inventory.inputs.manifest
    elsewhere = [rule for rule in manifest.rules(case.thing.kind) if rule.defines and rule.name == case.name]
    if agent not in manifest.agents:
        yield Problem(Code.LEFT_OUT, f"the manifest's `agents` does not name {agent}")
    elif case.setting.definition:
        yield Problem(Code.PENDING_CHANGE, "it is in the manifest, and not applied yet", remedies=(Fix.APPLY.of(),))
    elif elsewhere:
        yield case.by_rule(elsewhere[0], Code.EXPLANATION, "does not reach here")
    elif case.offered:
        key = f"{case.offered.source}/{case.name}"
        yield Problem(Code.LEFT_OUT, "no entry of the manifest installs it here", remedies=(Fix.ENABLE.of(key),))
    elif case.holders:
        agents = ", ".join(dict.fromkeys(item.agent for item in case.holders))
        yield Problem(Code.NOT_MANAGED, f"it is only in {agents} ({case.holders[0].origin}), and not in the manifest")
    else:
        yield Problem(Code.NOT_FOUND, "it is neither in this agent's files nor in the manifest")


Finder = Callable[[Case], Iterator[Problem]]
WHEN_PRESENT: Sequence[Finder] = (_cannot_load, _off_by_rule, _has_no_such_state, _off_by_setting, _past_the_budget)
"""Asked for every agent that has it in its files, whatever its state. A new kind of reason is one more function."""
WHEN_ABSENT: Sequence[Finder] = (_not_meant_for_it, _off_by_rule, _has_no_such_state, _cannot_load, _lies_out_of_sight)
