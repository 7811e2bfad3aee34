"""Every claim that a manifest makes on this machine."""

import os
from collections.abc import Collection

from reconciler.agents.agent import Agent
from reconciler.agents.registry import Agents
from reconciler.core.claims import Claim, Claims
from reconciler.core.paths import within
from reconciler.core.problems import Code, Problem
from reconciler.core.slots import FOLDER, Slot
from reconciler.desired.git_hiding import keep_out_of_git
from reconciler.desired.servers import claim_servers
from reconciler.desired.skills.planner import claim_skills
from reconciler.disk import look
from reconciler.manifest.model import Manifest
from reconciler.observed.inputs import Inputs
from reconciler.sources.available import Available


def make_claims(agents: Agents, available: Available, claims: Claims) -> None:
    """Fill in `claims`, with their errors, warnings and notes."""
    inputs = agents.inputs
    claims.warnings += inputs.manifest.warnings
    claims.notes += available.notes
    claim_skills(agents, available, claims)
    _protect_named_skills(inputs.manifest, available, claims)
    claim_servers(agents, claims)
    _claim_plugins(agents, claims)
    claim_for_released(agents, claims, skip=inputs.manifest.agents)
    _spare_absent_agents(agents, claims)
    keep_out_of_git(inputs, claims)
    _check_projects(inputs, claims)


def claim_for_released(agents: Agents, claims: Claims, skip: Collection[str] = ()) -> None:
    """For the agents in which the manifest has something, and which it no longer names."""
    for name in {record.label.agent for record in agents.inputs.ownership.owned.values()}.difference(skip):
        agents[name].servers.claim_for_released(claims)


def _claim_plugins(agents: Agents, claims: Claims) -> None:
    inputs = agents.inputs
    for project in (None, *inputs.projects.present):
        layers = (inputs.manifest.base, project.layer) if project else (inputs.manifest.base,)
        has_rules = any(layer.skills.all or layer.servers.all for layer in layers)
        for agent in agents.managed if has_rules else ():
            if agent.provided(project.path if project else None):
                from reconciler.desired.plugins import PluginLayer

                PluginLayer(agent, project, claims).claim()


def _spare_absent_agents(agents: Agents, claims: Claims) -> None:
    """A team's manifest names the agents of all its members, and gives no member the home of one that they lack."""
    inputs = agents.inputs
    project = inputs.projects.of_layer(inputs.manifest.default_layer)
    if not (project and project.shared):
        return
    shared = [one.path for one in inputs.projects.present if one.shared]
    outside = [slot for slot in claims.by_slot if not any(within(slot.path, folder) for folder in shared)]
    for agent in agents.managed:
        _drop_if_absent(agent, {slot for slot in outside if _is_for(agent, claims.by_slot.get(slot))}, claims)


def _is_for(agent: Agent, claim: Claim | None) -> bool:
    return bool(claim and claim.label.agent == agent.name)


def _drop_if_absent(agent: Agent, in_home: Collection[Slot], claims: Claims) -> None:
    home = os.path.dirname(agent.skills.own_root(None))
    if not in_home or look.lexists(home) or any(look.lexists(slot.path) for slot in in_home):
        return
    for slot in in_home:
        del claims.by_slot[slot]
    claims.supported = [(slot, support) for slot, support in claims.supported if support not in in_home]
    message = (
        f"{agent.title} is not on this machine, so nothing is written to {agent.skills.inputs.machine.short(home)}"
    )
    claims.notes.append(
        Problem(Code.NOT_ON_THIS_MACHINE, message, hint="If you use it, start it once and apply again.")
    )


def _protect_named_skills(manifest: Manifest, available: Available, claims: Claims) -> None:
    """An agent's root may be a source's own folder, and the manifest would not plan without a skill that it names."""
    for skill in available.chosen:
        claim = claims.by_slot.get(Slot(FOLDER, skill.path)) if skill.target else None
        if claim and claim.source != skill.source and manifest.chooses(str(skill.source), skill.name, by_glob=False):
            message = f"{claim.label} would take the place of {skill.source}/{skill.name}, which the manifest names"
            claims.errors.append(Problem(Code.CLASH, message, skill.path, hint="Remove one of the two."))


def _check_projects(inputs: Inputs, claims: Claims) -> None:
    manifest, projects = inputs.manifest, inputs.projects
    for key, layer in manifest.projects.items():
        first = projects.by_path.get(projects.with_key(key).path)
        if not first:
            message = f"project {key} is skipped: it is not on this machine"
            claims.notes.append(
                Problem(Code.NOT_ON_THIS_MACHINE, message, manifest.path, layer.line).concerning(*layer.id)
            )
        elif first.layer is not layer:
            message = f"{first.layer.id} and {layer.id} are the same folder"
            claims.errors.append(Problem(Code.CLASH, message, manifest.path, layer.line, "Merge the two."))
