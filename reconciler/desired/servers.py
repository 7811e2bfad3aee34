"""Claims that give each agent, in each layer, the servers that the manifest asks for."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from reconciler.agents.entries import Entry, cannot
from reconciler.agents.registry import Agents
from reconciler.agents.server_maps import ServerMaps
from reconciler.agents.spec import Ascent
from reconciler.core.claims import Claims
from reconciler.core.layers import Kind, is_glob
from reconciler.core.problems import Code, Failure, Fix, Problem, Remedy, did_you_mean
from reconciler.desired.keeping_out import keep_out_others, warn_of_ignored_maps
from reconciler.desired.server_forms import ServerForms
from reconciler.desired.server_layer import ServerLayer
from reconciler.desired.shared_files import SharedFiles
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.model import Layer, Manifest, Rule
from reconciler.observed.inputs import Inputs
from reconciler.observed.projects import Project


def claim_servers(agents: Agents, claims: Claims) -> None:
    inputs = agents.inputs
    layers = [inputs.manifest.base, *(project.layer for project in inputs.projects.present)]
    has_rules = any(layer.servers.all for layer in layers)  # if not, no agent's file is so much as read
    shared, in_projects = SharedFiles(claims), []
    # A file's owner comes before those that borrow it, since where they write may depend on what it does.
    for agent in sorted(agents.managed, key=lambda agent: bool(agent.spec.servers and agent.spec.servers.borrowed)):
        if has_rules and isinstance(agent.servers, ServerMaps):
            in_projects += _claim_layers(agent.servers, claims, shared)
        agent.servers.claim_own(claims)
    for layer in in_projects:
        keep_out_others(layer)
    warn_of_ignored_maps(agents, shared, claims)
    _give_one_way_out(claims)
    if inputs.manifest.panel and not any(agent.servers.conversations() for agent in agents.managed):
        message = "`panel: on` does nothing, since none of these agents can show the panel"
        claims.notes.append(inputs.manifest.problem(Code.NO_EFFECT, None, message))
    shared.check()
    _note_idle_switches(agents, claims)
    _check_tools_of_others(agents, claims)


def _claim_layers(maps: ServerMaps, claims: Claims, shared: SharedFiles) -> list[ServerLayer]:
    """Returns those of the projects."""
    forms, layers = ServerForms(maps, claims), []
    wider = ServerLayer(forms, shared, None, {}, {}).claim()
    claimed: dict[str, Entry] = {}
    projects = maps.inputs.projects.present
    for project in projects if maps.spec.ascent is Ascent.NONE else sorted(projects, key=lambda one: len(one.path)):
        if not maps.support.project:
            from reconciler.desired.global_only import report_project

            report_project(maps, claims, project, wider)
        elif maps.maps(project.path)[0] in maps.maps(None):
            _refuse_layer(maps, claims, project)
        elif project.layer.servers.all or wider:
            layers.append(ServerLayer(forms, shared, project, wider, _outer_entries(maps, project, claimed)))
            claimed[project.path] = layers[-1].claim()
    return layers


def _outer_entries(maps: ServerMaps, project: Project, claimed: Mapping[str, Entry]) -> Entry:
    """The servers that the agent will find in the folders around a project. `claimed` has those of outer projects."""
    entries: Entry = {}
    for folder in reversed(maps.places.folders_from(project.path)[1:]) if project.layer.servers.all else ():
        if folder in claimed:
            entries |= claimed[folder]
            continue
        for servers in reversed(maps.maps(folder)):
            with suppress(Failure):  # that file is no part of this plan
                entries |= maps.others_entries(servers)
    return {name: entry for name, entry in entries.items() if not maps.is_a_switch(entry)}


def _give_one_way_out(claims: Claims) -> None:
    """Where several agents refuse one rule, the list of agents that each error suggests leaves out all of them."""
    refusing: dict[tuple[int | None, object], set[str]] = {}
    for problem in claims.errors:
        narrowings = (one for one in problem.remedies if one.fix is Fix.NARROW_ENTRY)
        refusing.setdefault((problem.line, problem.about), set()).update(one.subjects[0] for one in narrowings)
    for index, problem in enumerate(claims.errors):
        if len(agents := refusing[problem.line, problem.about]) > 1 and problem.remedies:
            remedies = (_without(agents, one) if one.fix is Fix.NARROW_ENTRY else one for one in problem.remedies)
            claims.errors[index] = problem._replace(remedies=tuple(filter(None, remedies)))


def _without(refusing: set[str], narrowing: Remedy) -> Remedy | None:
    agent, *others = narrowing.subjects
    remaining = [one for one in others if one not in refusing]
    return Fix.NARROW_ENTRY.of(agent, *remaining) if remaining else None


def _refuse_layer(maps: ServerMaps, claims: Claims, project: Project) -> None:
    """For a project, such as `~`, whose file is the user's own."""
    machine = maps.inputs.machine
    reason = f"it would reach every project, since {machine.short(maps.maps(project.path)[0].path)} is the global file"
    problem = cannot(reason, "Move the entry to the global layer, or name a narrower folder").problem
    for rule in project.layer.servers.all:
        if rule.applies(maps.name, machine):
            maps.refuse(claims, rule.name, rule, problem)


def _note_idle_switches(agents: Agents, claims: Claims) -> None:
    manifest, projects = agents.inputs.manifest, agents.inputs.projects.present
    layers = [manifest.base, *manifest.profiles.values(), *(project.layer for project in projects)]
    names = {rule.name for rule in manifest.rules(Kind.SERVER) if rule.server}
    switches = [rule for layer in layers for rule in layer.servers.all if rule.name not in names]
    if not switches:
        return
    for agent in agents.managed:
        names.update(agent.servers.names([project.path for project in projects]))
        names.update(agent.provided_names(Kind.SERVER, [project.path for project in projects]))
    for rule in switches:
        if rule.name not in names and not (is_glob(rule.name) and any(map(rule.matches, names))):
            claims.notes.append(_idle(manifest, rule, names).concerning(Kind.SERVER, rule.name))


def _idle(manifest: Manifest, rule: Rule, names: set[str]) -> Problem:
    hint = did_you_mean(rule.name, names) if rule.group else None
    return manifest.problem(Code.NO_EFFECT, rule, f"{rule.key} matches no server on this machine", hint)


def _check_tools_of_others(agents: Agents, claims: Claims) -> None:
    """Tools are switched in a server's entry, so one that is not ours would keep offering a tool that is off."""
    inputs, manifest = agents.inputs, agents.inputs.manifest
    for layer in (layer for layer in manifest.layers if layer.servers.with_tools):
        for (name, owner), rules in _switched_servers_of_others(agents, layer).items():
            rule = min(rules.values(), key=lambda one: is_glob(one.name))
            problem = (
                _of_other_manifest(inputs, rule, name, owner) if owner else _undefined(manifest, rule, name, rules)
            )
            (claims.warnings if is_glob(rule.name) else claims.errors).append(problem.concerning(Kind.SERVER, name))


def _switched_servers_of_others(agents: Agents, layer: Layer) -> dict[tuple[str, str | None], dict[str, Rule]]:
    """By a server's name and the manifest that has it, and then by agent's title, the rule that switches its tools."""
    inputs, ownership = agents.inputs, agents.inputs.ownership
    project, stack = inputs.projects.of_layer(layer.id), [inputs.manifest.base.servers, layer.servers]
    others: dict[tuple[str, str | None], dict[str, Rule]] = {}
    for agent in agents.reached_by(layer.id):
        for found in agent.servers.found(layer.id.profile, project.path if project else None):
            owner = ownership.other_owner(found.slot)
            name = (
                ownership.records[found.slot].label.name if owner else agent.servers.server_names.meant_by(found.name)
            )
            setting = inherit(stack, agent.name, inputs.machine, name)
            is_ours = setting.definition or ownership.mine(found.slot)
            if setting.tools and not is_ours and found.on and setting.on is not False:
                others.setdefault((name, owner), {})[agent.title] = setting.tools
    return others


def _undefined(manifest: Manifest, rule: Rule, name: str, agents: Iterable[str]) -> Problem:
    message = f"the tools of server {name} cannot be switched in {', '.join(agents)}"
    problem = manifest.problem(Code.NOT_MANAGED, rule, f"{message}: the manifest does not define it there")
    return problem._replace(remedies=(Fix.IMPORT.of(name),))


def _of_other_manifest(inputs: Inputs, rule: Rule, name: str, owner: str) -> Problem:
    short, project = inputs.machine.short, inputs.projects.of_layer(rule.layer)
    on = [*rule.tools.values()][-1]
    tools = [tool for tool, state in rule.tools.items() if state == on]
    subjects = short(owner), short(project.path) if project else "", "enable" if on else "disable", name, *tools
    fixes = [Fix.SWITCH_TOOLS_THERE_IN_PROJECT, Fix.SWITCH_TOOLS_THERE] if project else [Fix.SWITCH_TOOLS_THERE]
    message = f"server {name} belongs to the manifest {short(owner)}, which alone can switch its tools"
    problem = inputs.manifest.problem(Code.OTHER_MANIFEST, rule, message)
    return problem._replace(remedies=tuple(fix.of(*subjects) for fix in fixes))
