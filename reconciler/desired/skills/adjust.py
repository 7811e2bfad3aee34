"""Changes who may invoke a skill that stays where it is. There are three means, and the lightest that works is used.

| Means | Works for | Module |
|---|---|---|
| flags, or the agent's own key, in the skill's frontmatter | an agent that reads them, if the file is the user's and nobody minds | `frontmatter_flags` |
| a switch in the agent's settings | an agent that has one; it can only take access away | `agent_switches` |
| a stub or a copy in front of the skill | an agent that lets one skill hide another, or can switch the other off | `placement` |
"""

from reconciler.agents.spec import SameName
from reconciler.core.claims import Claim
from reconciler.core.paths import within
from reconciler.core.skills import OFF, ON, Flags, Skill
from reconciler.core.slots import FLAGS, Role, Slot
from reconciler.desired.skills.agent_switches import is_held_by_another_manifest, set_switches
from reconciler.desired.skills.context import SkillPlan, Task
from reconciler.desired.skills.placement import place_in_front
from reconciler.desired.skills.site import Site, VisibleSkill
from reconciler.manifest.inheritance import Setting


def adjust(task: Task, visible: VisibleSkill, setting: Setting, wish: Flags, *, may_edit: bool) -> VisibleSkill:
    """Returns the skill as the agent will then see it. `may_edit` says that its file is the user's own."""
    agent_skills = task.site.agent_skills
    goal = agent_skills.nearest_state(wish)
    if may_edit and _flags_would_do(task, visible.skill, wish):
        task.plan.frontmatter.set(task.plan.claims, task.label, visible.skill, wish)
        visible = visible._replace(flags=agent_skills.obeyed(wish))
    if may_edit and agent_skills.support.off_key and visible.flags != goal:
        visible = _by_its_own_key(task, visible, goal)
    if visible.flags == goal == OFF:
        return visible

    result = _by_switches(task, visible, setting, goal)
    # An agent may have a setting of its own inside the skill, which only a copy can lift.
    opened = agent_skills.opened_to_model(visible.skill) if setting.opens_to_model else None
    if result == goal and not opened:
        return visible
    return _by_another_skill(task, visible, setting, goal, opened)


def _by_another_skill(
    task: Task, visible: VisibleSkill, setting: Setting, goal: Flags, opened: Skill | None
) -> VisibleSkill:
    """A stub or a copy, where the agent allows one."""
    agent_skills = task.site.agent_skills
    if agent_skills.support.hides_by_stub or _takes_a_stub_for_privacy(task, visible, goal):
        in_front = place_in_front(task, visible, goal, copied=False)
        if goal != OFF and set_switches(task, in_front, ON) != ON:  # a switch by name holds for that too
            task.warn_that_it_cannot_be(setting, goal)
        return in_front
    can_be_copied = goal != OFF and visible.skill.metadata.can_be_rewritten
    if agent_skills.lists_every_copy and can_be_copied and not is_held_by_another_manifest(task, visible):
        return _by_stand_in(task, visible, setting, goal, opened or visible.skill)
    task.warn_that_it_cannot_be(setting, goal)
    return visible


def _takes_a_stub_for_privacy(task: Task, visible: VisibleSkill, goal: Flags) -> bool:
    """For an agent whose usual switch would name a member's skill in the team's file. A stub is hidden from git."""
    support = task.site.agent_skills.support
    can_hide = support.obeys == ON and support.same_name is SameName.NARROWER_WINS
    return goal == OFF and can_hide and task.is_members_own(visible)


def _by_its_own_key(task: Task, visible: VisibleSkill, goal: Flags) -> VisibleSkill:
    """Other agents ignore the key. A project sets it only in a skill of its own, and never in a file that git tracks."""
    site, skill, inputs = task.site, visible.skill, task.site.inputs
    project = site.project or inputs.projects.at(skill.file)
    is_within_reach = not site.folder or (visible.root in site.roots and within(skill.file, site.folder))
    is_tracked = project and (site.project or not project.shared) and inputs.disk.tracked(skill.file)
    if skill.metadata.problem or is_tracked or not is_within_reach:
        return visible
    slot = Slot(FLAGS, skill.file, (str(site.agent_skills.support.off_key),))
    task.plan.claims.add(slot, Claim(task.label, goal == OFF, Role.SWITCH, str(goal)))
    return visible._replace(flags=goal)


def _by_switches(task: Task, visible: VisibleSkill, setting: Setting, goal: Flags) -> Flags:
    """Set the agent's switches, and return who may then invoke the skill."""
    must_narrow = visible.flags != goal and visible.flags.allows_all_of(goal)
    allowed = set_switches(task, visible, goal if must_narrow else ON, for_model=bool(setting.model))
    return visible.flags & allowed


def _by_stand_in(task: Task, visible: VisibleSkill, setting: Setting, goal: Flags, content: Skill) -> VisibleSkill:
    """Switch the original off, and put a copy beside it. The switch goes by real path, so a link would be off too."""
    original_allows = set_switches(task, visible, OFF)
    if original_allows != OFF:
        task.warn_that_it_cannot_be(setting, goal)
        return visible
    stand_in = place_in_front(task, visible._replace(skill=content), goal, copied=True)
    stand_in_allows = set_switches(task, stand_in, ON)
    if stand_in_allows != ON:
        task.warn_that_it_cannot_be(setting, goal)
    return stand_in


def _flags_would_do(task: Task, skill: Skill, wish: Flags) -> bool:
    """Whether flags in the skill's own file give this agent its wish, and do no harm elsewhere."""
    site, inputs = task.site, task.site.inputs
    if not _are_flags_its_means(site, wish) or skill.metadata.problem:
        return False
    if site.project:
        is_this_sites_alone = within(skill.file, site.own_root) and not inputs.disk.tracked(skill.file)
        return site.agent_skills.support.hides_by_stub and is_this_sites_alone
    if wish == task.plan.frontmatter.authors(skill):
        return True
    project = inputs.projects.at(skill.file)
    if project and not project.shared and inputs.disk.tracked(skill.file):
        return False
    readers = (one for one in task.plan.global_sites if one.agent_skills.reads_flags and skill.file in one.files)
    return all(_can_live_with(reader, task.plan, skill, wish) for reader in readers)


def _are_flags_its_means(site: Site, wish: Flags) -> bool:
    """Not where they would only half switch the skill off, and a switch does all of it."""
    skills = site.agent_skills
    is_half_done = wish == OFF and skills.obeyed(wish) != OFF
    return skills.reads_flags and not (is_half_done and skills.support.switches.user)


def _can_live_with(reader: Site, plan: SkillPlan, skill: Skill, wish: Flags) -> bool:
    """Whether an agent that reads this file still gets what it should, once the file says `wish`."""
    authors = plan.frontmatter.authors(skill)
    if plan.setting_of(skill, reader, reader.stack).flags(authors) != wish:
        return False
    if not reader.agent_skills.global_wins:
        return True
    # Where the global skill always wins, a project can only narrow what the file says.
    stacks = ([*reader.stack, project.layer.skills] for project in reader.inputs.projects.present)
    return all(wish.allows_all_of(plan.setting_of(skill, reader, stack).flags(authors)) for stack in stacks)
