"""What an agent would see at a site, if the site's own layer had no rules.

Agents read each other's roots, so that includes what this plan puts there for others. See `keeping_out`.
"""

from functools import partial

from reconciler.core.skills import OFF
from reconciler.core.slots import FOLDER, Slot
from reconciler.desired.skills.context import SkillPlan
from reconciler.desired.skills.site import Site, Visible, VisibleSkill


def visible_at(site: Site, plan: SkillPlan) -> Visible:
    """The skills in its roots, those that the plan has put there for other agents, and a project's global ones."""
    obeyed = site.agent_skills.obeyed
    value_of = partial(site.inputs.ownership.once_applied, claims=plan.claims)
    weakest = site.agent_skills.weakest_roots(site.folder) | site.agent_skills.weakest_roots(None)
    visible: Visible = {}
    for root, skills in site.by_root.items():
        for placed in plan.placed.get(root, ()):
            visible.setdefault(placed.skill.name, []).append(placed._replace(flags=obeyed(placed.flags)))
        for skill in filter(site.counts, skills):
            if root != site.own_root and Slot(FOLDER, skill.path) in plan.claims.by_slot:
                continue  # the root's own agent replaces or removes it, so the next plan will not find it either
            is_shut = site.agent_skills.is_shut(skill, value_of)
            flags = OFF if is_shut else obeyed(plan.frontmatter.once_applied(skill))
            visible.setdefault(skill.name, []).append(VisibleSkill(skill, root, flags))
    for name, outside in plan.visible_outside(site).items():
        here = visible.get(name, [])
        visible[name] = outside + here if site.agent_skills.global_wins else here + outside
        if weakest:
            visible[name].sort(key=lambda one: one.root in weakest)
    return visible
