"""Keeps from an agent the skills that are placed for another, in a root that its description says it reads too.

Where it has no way to do that, or reads the root only through a link of the user's, `report` warns instead.
"""

from reconciler.core.skills import OFF
from reconciler.desired.skills.agent_switches import set_switches
from reconciler.desired.skills.context import Task
from reconciler.desired.skills.placement import place_in_front
from reconciler.desired.skills.site import VisibleSkill


def keep_out_others(task: Task, visible: list[VisibleSkill]) -> list[VisibleSkill]:
    """`visible` are the skills of one name once the layer's rules are planned. Returns what the agent then sees."""
    site = task.site
    strangers = [one for one in visible if _is_a_stranger(task, one)]
    if not strangers:
        return visible
    own = next((one for one in visible if one.placed_for in (None, site.agent.name)), None)
    result = _without(task, visible[0], own) if visible[0] in strangers else visible
    if not result:
        return visible
    for stranger in strangers:
        may_still_win = site.agent_skills.support.picks_by_chance and result[0].skill.file != stranger.skill.file
        if not may_still_win:
            task.account_for(stranger)
    return result


def _is_a_stranger(task: Task, visible: VisibleSkill) -> bool:
    site = task.site
    if visible.placed_for in (None, site.agent.name) or (site, visible.skill.path) in task.plan.accounted_for:
        return False
    owner = next(one.agent_skills for one in task.plan.global_sites if one.agent.name == visible.placed_for)
    is_described = owner.own_root(site.folder) in site.agent_skills.roots(site.folder)
    return is_described and visible.root in site.roots and visible.root != site.own_root


def _without(task: Task, stranger: VisibleSkill, own: VisibleSkill | None) -> list[VisibleSkill] | None:
    """Give the agent its `own` skill of this name, or none, in place of the stranger. None if there is no way."""
    support = task.site.agent_skills.support
    if own and own.flags != OFF and not own.skill.is_stub:
        if (own.skill.file, own.flags) == (stranger.skill.file, stranger.flags):
            return [own]
        roots = task.site.roots
        can_win = roots.index(task.site.own_root) < roots.index(stranger.root)
        return [place_in_front(task, own, own.flags, copied=False)] if can_win else None
    if set_switches(task, stranger, OFF) == OFF:
        return [stranger]
    return [place_in_front(task, stranger, OFF, copied=False)] if support.hides_by_stub else None
