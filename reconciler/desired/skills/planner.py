"""The skill planner: from a manifest's skill rules to claims.

It goes through the **sites**, each of which is one agent in one layer: first the global layer, then
each project. For every skill name at a site it asks four questions.

1. What would the agent see here if this layer had no rules? See `visibility`.
2. Does the layer take a skill of that name from a source? See `choice`.
3. If so, `install` links or copies it. If not, `existing` applies the layer's rules to what is there.
4. Would it still get one that is placed for another agent? See `keeping_out`.

The rules give a **wish**: who should be able to invoke the skill. The **goal** is the nearest to that
which the agent can express. Where a skill that stays in place must change to meet it, `adjust` finds the means.
"""

import os
from collections.abc import Container, Sequence

from reconciler.agents.registry import Agents
from reconciler.core.claims import Claims
from reconciler.core.skills import OFF
from reconciler.desired.skills.choice import Choice
from reconciler.desired.skills.context import SkillPlan, Task
from reconciler.desired.skills.existing import switch_existing
from reconciler.desired.skills.frontmatter_flags import FrontmatterFlags
from reconciler.desired.skills.install import install
from reconciler.desired.skills.report import (
    faults_in_roots,
    idle_skill_rules,
    rules_out_of_sight,
    rules_reaching_everywhere,
    unwanted_skills,
)
from reconciler.desired.skills.shut_copies import take_over_shut_copies
from reconciler.desired.skills.site import Site, VisibleSkill
from reconciler.desired.skills.visibility import visible_at
from reconciler.observed.projects import Project
from reconciler.sources.available import Available


def claim_skills(agents: Agents, available: Available, claims: Claims) -> None:
    projects = sorted(agents.inputs.projects.present, key=lambda project: project.path.count(os.sep))  # outer first
    global_sites = _sites(agents, None)
    global_roots = {site.agent.name: site.own_root for site in global_sites}
    in_projects = [site for project in projects for site in _sites(agents, project)]
    # In a project such as `~`, the agent's root is its global one.
    unusable = [site for site in in_projects if site.own_root == global_roots[site.agent.name] or site.is_at_home]
    sites = [*global_sites, *(site for site in in_projects if site not in unusable)]

    # A flag in a skill's own file changes what every agent sees, even one that was planned earlier. So
    # a first pass, whose claims are thrown away, only finds out which flags will be set.
    frontmatter = FrontmatterFlags(agents.inputs)
    could_get_flags = {skill.name for site in sites if site.agent_skills.reads_flags for skill in site.found}
    _plan(sites, SkillPlan(available, frontmatter, Claims(), global_sites), only=could_get_flags)
    plan = SkillPlan(available, frontmatter, claims, global_sites)
    _plan(sites, plan)

    for site in unusable:
        claims.errors += rules_reaching_everywhere(site)
    for site in sites:
        take_over_shut_copies(site, plan)
        claims.warnings += [*faults_in_roots(site, plan), *unwanted_skills(site, plan), *rules_out_of_sight(site)]
    claims.notes += idle_skill_rules([*global_sites, *in_projects], plan)


def _sites(agents: Agents, project: Project | None) -> list[Site]:
    """An agent whose root others read comes before them, so that they can rely on what is placed there."""
    sites = [Site(agent, agents.inputs, project) for agent in agents.managed]

    def order(site: Site) -> tuple[int, int]:
        readers = sum(site.own_root in other.roots for other in sites)
        return -readers, len(site.roots)

    return sorted(sites, key=order)


def _plan(sites: Sequence[Site], plan: SkillPlan, only: Container[str] | None = None) -> None:
    for site in sites:
        visible = visible_at(site, plan)
        names = dict.fromkeys([*plan.chooser.by_name, *visible]) if site.rules.all else {}
        # An agent that lists every copy of a name cannot be rid of just one by that name.
        shares_roots = any(root in plan.placed for root in site.roots) and not site.agent_skills.lists_every_copy
        for name in names:
            if only is None or name in only:
                task = Task(site, plan, name)
                if after := _plan_name(task, visible.get(name, [])):
                    visible[name] = _without_others(task, after) if shares_roots else after
        if not site.project:
            plan.visible_globally[site.agent.name] = visible


def _without_others(task: Task, visible: list[VisibleSkill]) -> list[VisibleSkill]:
    from reconciler.desired.skills.keeping_out import keep_out_others

    return keep_out_others(task, visible)


def _plan_name(task: Task, visible: list[VisibleSkill]) -> list[VisibleSkill]:
    """Make the claims for one name. Returns the skills of that name which the agent will then see."""
    site = task.site
    choice = task.plan.chooser.choose(site.agent, site.stack, task.name)
    if choice and not _is_about_the_projects_own(site, choice, visible):
        if not choice.setting.decided_in(site.layer):
            return visible
        goal = task.goal_for(choice.setting, choice.flags)
        if goal != OFF:
            return install(task, choice, goal, visible)
    return switch_existing(task, visible)


def _is_about_the_projects_own(site: Site, choice: Choice, visible: list[VisibleSkill]) -> bool:
    """A project's bare name means the project's own skill, rather than a global one of that name."""
    definition = choice.setting.definition
    if not (visible and definition) or definition.layer == site.layer.id:
        return False
    winner = visible[0]
    return winner.root in site.roots and not site.is_managed(winner) and winner.skill.file != choice.skill.file
