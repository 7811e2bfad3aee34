"""Switching a skill that the agent sees without this layer."""

from collections.abc import Sequence

from reconciler.core.paths import within
from reconciler.core.skills import OFF, ON, Flags, Skill
from reconciler.desired.skills.placement import place_in_front
from reconciler.desired.skills.settings import set_switches
from reconciler.desired.skills.state import SkillPlan, Target, nearest_state
from reconciler.desired.skills.visibility import AgentLayer, VisibleSkill
from reconciler.manifest.inheritance import Setting, inherit
from reconciler.manifest.model import Rules


def switch_visible(target: Target, visible: list[VisibleSkill]) -> list[VisibleSkill]:
    """Switch each skill of this name that the agent offers. Returns what it then sees."""
    skills = target.layer.skills
    if len(visible) > 1 and visible[0].skill.is_stub:  # another manifest's: what counts is the skill behind it
        stub = visible[0]
        hidden = next((one.skill for one in visible if not one.skill.is_stub), stub.skill)
        visible = [stub._replace(skill=hidden._replace(path=stub.skill.path)), *visible[1:]]
    result, listed = [], set()
    for one in visible:
        is_shadowed = skills.name_of(one.skill) in listed and not skills.lists_every_copy
        listed.add(skills.name_of(one.skill))
        result.append(one if is_shadowed else _switch(target, one))
    return result


def _switch(target: Target, visible: VisibleSkill) -> VisibleSkill:
    layer, plan, skill = target.layer, target.plan, visible.skill
    setting = _setting(layer, plan, skill, layer.stack)
    if not setting.decided_in(layer.layer):
        return visible
    heeds_author = layer.skills.reads_flags or visible.placed_for or setting.definition
    wish = setting.flags(plan.flags.authors(skill) if heeds_author else ON)
    if nearest_state(target, setting, wish) == OFF:
        target.account_for(visible)
    elif visible.placed_for not in (None, layer.agent.name):
        return visible  # a bare name only switches: it does not make another agent's skill wanted here
    offered = plan.offered_by_file.get(skill.file)
    is_placed = visible.placed_for or skill.path in layer.inputs.ownership.placed
    is_users_file = not is_placed and (not offered or layer.holds_already(offered))
    return adjust(target, visible, setting, wish, may_edit=is_users_file)


def _setting(layer: AgentLayer, plan: SkillPlan, skill: Skill, stack: Sequence[Rules]) -> Setting:
    source, alias = plan.source_of(skill), layer.skills.alias_of(skill)
    return inherit(stack, layer.agent.name, layer.inputs.machine, skill.name, source, alias)


def adjust(target: Target, visible: VisibleSkill, setting: Setting, wish: Flags, *, may_edit: bool) -> VisibleSkill:
    """Bring a skill as near to `wish` as the agent goes, by the lightest means. Only the user's own file is edited."""
    skills = target.layer.skills
    state = skills.nearest_state(wish)
    if may_edit and _flags_would_do(target, visible.skill, wish):
        target.plan.flags.set(target.plan.claims, target.label, visible.skill, wish)
        visible = visible._replace(flags=skills.obeyed(wish))
    if visible.flags == state == OFF:
        return visible

    # The agent's switches can take away from what the files allow, and never add to it.
    must_narrow = visible.flags != state and visible.flags.allows_all_of(state)
    allowed = set_switches(target, visible, state if must_narrow else ON, for_model=bool(setting.model))
    opened = skills.opened_to_model(visible.skill) if setting.opens_to_model else None
    if visible.flags & allowed == state and not opened:
        return visible

    if skills.support.hides_by_stub:
        return place_in_front(target, visible, state, copied=False)
    if skills.lists_every_copy and state != OFF and set_switches(target, visible, OFF) == OFF:
        # Switch the original off, and stand in for it. Its switch goes by real path, so a link would be off too.
        visible = place_in_front(target, visible._replace(skill=opened or visible.skill), state, copied=True)
        if set_switches(target, visible, ON) == ON:
            return visible
    target.warn_that_it_cannot_be(setting, state)
    return visible


def _flags_would_do(target: Target, skill: Skill, wish: Flags) -> bool:
    """Whether flags in the skill's own file give this agent its wish, and do no harm elsewhere."""
    layer, inputs = target.layer, target.layer.inputs
    if not layer.skills.reads_flags or skill.metadata.problem:
        return False
    if layer.project:
        is_ours_alone = within(skill.file, layer.own_root) and not inputs.disk.tracked(skill.file)
        return layer.skills.support.hides_by_stub and is_ours_alone
    if wish == target.plan.flags.authors(skill):
        return True
    project = inputs.projects.at(skill.file)
    if project and not project.shared and inputs.disk.tracked(skill.file):
        return False
    readers = (one for one in target.plan.global_layers if one.skills.reads_flags and skill.file in one.files)
    return all(_can_live_with(reader, target.plan, skill, wish) for reader in readers)


def _can_live_with(reader: AgentLayer, plan: SkillPlan, skill: Skill, wish: Flags) -> bool:
    """Whether an agent that reads this file still gets what it should, once the file says `wish`."""
    authors = plan.flags.authors(skill)
    if _setting(reader, plan, skill, reader.stack).flags(authors) != wish:
        return False
    if not reader.skills.global_wins:
        return True
    # Where the global skill always wins, a project can only narrow what the file says.
    stacks = ([*reader.stack, project.layer.skills] for project in reader.inputs.projects.present)
    return all(wish.allows_all_of(_setting(reader, plan, skill, stack).flags(authors)) for stack in stacks)
