"""What an agent would see at a site, if the site's own layer had no rules."""

from reconciler.desired.skills.context import SkillPlan
from reconciler.desired.skills.site import Site, Visible, VisibleSkill


def visible_at(site: Site, plan: SkillPlan) -> Visible:
    """The skills in its roots, those that the plan has put there for other agents, and a project's global ones."""
    obeyed = site.agent_skills.obeyed
    visible: Visible = {}
    for root, skills in site.by_root.items():
        for placed in plan.placed.get(root, ()):
            visible.setdefault(placed.skill.name, []).append(placed._replace(flags=obeyed(placed.flags)))
        for skill in filter(site.counts, skills):
            flags = obeyed(plan.frontmatter.once_applied(skill))
            visible.setdefault(skill.name, []).append(VisibleSkill(skill, root, flags))
    for name, outside in plan.visible_outside(site).items():
        here = visible.get(name, [])
        visible[name] = outside + here if site.agent_skills.global_wins else here + outside
    return visible
