"""The skill planner.

It goes through the layers, widest first, and in each through the agents. For every skill name it asks:

1. What would this agent see here if this layer said nothing? (`visibility`)
2. Does the layer take a skill of that name from a source? (`choice`)
3. If so, install it (`install`). If not, switch what is there, should a rule ask for that (`switch`).

Both use three means, the lightest first: flags in the skill's own file (`flags`), the agent's own
settings (`settings`), and a link, copy or stub in the agent's root (`placement`, `content`).
"""

import os
from collections.abc import Container, Sequence

from reconciler.agents.registry import Agents
from reconciler.core.claims import Claims
from reconciler.core.skills import OFF
from reconciler.desired.skills.choice import Choice
from reconciler.desired.skills.flags import SkillFileFlags
from reconciler.desired.skills.install import install
from reconciler.desired.skills.report import (
    faults_in_roots,
    idle_skill_rules,
    rules_reaching_everywhere,
    unwanted_skills,
)
from reconciler.desired.skills.state import SkillPlan, Target, nearest_state
from reconciler.desired.skills.switch import switch_visible
from reconciler.desired.skills.visibility import AgentLayer, VisibleSkill
from reconciler.observed.projects import Project
from reconciler.sources.available import Available


def claim_skills(agents: Agents, available: Available, claims: Claims) -> None:
    projects = sorted(agents.inputs.projects.present, key=lambda project: project.path.count(os.sep))  # outer first
    global_layers = _agent_layers(agents, None)
    global_roots = {layer.agent.name: layer.own_root for layer in global_layers}
    in_projects = [layer for project in projects for layer in _agent_layers(agents, project)]
    # In a project such as `~`, the agent's root is its global one.
    unusable = [layer for layer in in_projects if layer.own_root == global_roots[layer.agent.name]]
    layers = [*global_layers, *(layer for layer in in_projects if layer not in unusable)]

    # A flag in a skill's own file changes what every agent sees, even one that was planned earlier. So
    # a first pass, whose claims are thrown away, only finds out which flags will be set.
    flags = SkillFileFlags(agents.inputs)
    could_get_flags = {skill.name for layer in layers if layer.skills.reads_flags for skill in layer.found}
    _plan(layers, SkillPlan(available, flags, Claims(), global_layers), only=could_get_flags)
    plan = SkillPlan(available, flags, claims, global_layers)
    _plan(layers, plan)

    for layer in unusable:
        claims.errors += rules_reaching_everywhere(layer)
    for layer in layers:
        claims.warnings += [*faults_in_roots(layer, plan), *unwanted_skills(layer, plan)]
    claims.notes += idle_skill_rules([*global_layers, *in_projects], plan)


def _agent_layers(agents: Agents, project: Project | None) -> list[AgentLayer]:
    """An agent whose root others read comes before them, so that they can rely on what is placed there."""
    layers = [AgentLayer(agent, agents.inputs, project) for agent in agents.managed]

    def order(layer: AgentLayer) -> tuple[int, int]:
        readers = sum(layer.own_root in other.roots for other in layers)
        return -readers, len(layer.roots)

    return sorted(layers, key=order)


def _plan(layers: Sequence[AgentLayer], plan: SkillPlan, only: Container[str] | None = None) -> None:
    for layer in layers:
        visible = plan.visible_in(layer)
        names = dict.fromkeys([*plan.offered, *visible]) if layer.rules.all else {}
        for name in names:
            if only is None or name in only:
                after = _plan_name(Target(layer, plan, name), visible.get(name, []))
                if after:
                    visible[name] = after
        if not layer.project:
            plan.visible_globally[layer.agent.name] = visible


def _plan_name(target: Target, visible: list[VisibleSkill]) -> list[VisibleSkill]:
    """Make the claims for one name. Returns the skills of that name which the agent will then see."""
    layer = target.layer
    choice = target.plan.chooser.choose(layer.agent, layer.stack, target.name)
    if choice and not _is_about_the_projects_own(layer, choice, visible):
        if not choice.setting.decided_in(layer.layer):
            return visible
        state = nearest_state(target, choice.setting, choice.flags)
        if state != OFF:
            return install(target, choice, state, visible)
    return switch_visible(target, visible)


def _is_about_the_projects_own(layer: AgentLayer, choice: Choice, visible: list[VisibleSkill]) -> bool:
    """A project's bare name means the project's own skill, rather than a global one of that name."""
    definition = choice.setting.definition
    if not (visible and definition) or definition.layer == layer.layer.id:
        return False
    winner = visible[0]
    is_placed = winner.placed_for or winner.skill.path in layer.inputs.ownership.placed
    return winner.root in layer.roots and not is_placed and winner.skill.file != choice.skill.file
