"""Applies a layer's rules to the skills of one name that the agent sees anyway."""

from reconciler.core.skills import OFF, ON
from reconciler.desired.skills.adjust import adjust
from reconciler.desired.skills.context import Task
from reconciler.desired.skills.site import VisibleSkill


def switch_existing(task: Task, visible: list[VisibleSkill]) -> list[VisibleSkill]:
    """Switch each that the agent lists. Returns what it then sees."""
    agent_skills = task.site.agent_skills
    result = []
    listed: set[str] = set()
    for one in _seen_through_stub(visible):
        listed_as = agent_skills.name_of(one.skill)
        is_shadowed = listed_as in listed and not agent_skills.lists_every_copy
        listed.add(listed_as)
        result.append(one if is_shadowed else _switch(task, one))
    return result


def _seen_through_stub(visible: list[VisibleSkill]) -> list[VisibleSkill]:
    """Where another manifest's stub comes first, our rules are about the skill that it hides."""
    if len(visible) < 2 or not visible[0].skill.is_stub:
        return visible
    stub = visible[0]
    hidden = next((one.skill for one in visible if not one.skill.is_stub), stub.skill)
    return [stub._replace(skill=hidden._replace(path=stub.skill.path)), *visible[1:]]


def _switch(task: Task, visible: VisibleSkill) -> VisibleSkill:
    site, plan = task.site, task.plan
    setting = plan.setting_of(visible.skill, site, site.stack)
    if not setting.decided_in(site.layer):
        return visible
    heeds_author = site.agent_skills.reads_flags or visible.is_planned or setting.definition
    wish = setting.flags(plan.frontmatter.authors(visible.skill) if heeds_author else ON)
    if task.goal_for(setting, wish) == OFF:
        task.account_for(visible)
    elif visible.is_planned and visible.placed_for != site.agent.name:
        return visible  # a bare name only switches: it does not make another agent's skill wanted here
    offered = plan.offered_by_file.get(visible.skill.file)
    is_users_file = not site.is_managed(visible) and (not offered or site.holds_already(offered))
    return adjust(task, visible, setting, wish, may_edit=is_users_file)
