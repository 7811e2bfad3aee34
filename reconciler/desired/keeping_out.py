"""What a file of servers that is written for one agent does to the others that read it."""

from contextlib import suppress

from reconciler.agents.entries import cannot
from reconciler.agents.registry import AGENT_NAMES, Agents
from reconciler.agents.server_maps import ServerMaps
from reconciler.core.claims import Claims
from reconciler.core.layers import Kind, Label
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.slots import Slot
from reconciler.desired.server_layer import ServerLayer
from reconciler.desired.shared_files import SharedFiles
from reconciler.manifest.inheritance import Setting

_RENAME = "Give one of the two servers another name."


def keep_out_others(layer: ServerLayer) -> None:
    """Keep from an agent what is written for others into a project's map that it reads. Call it when all have claimed."""
    for slot, owner in layer.shared.meant_for_others(layer.maps_read, layer.maps.name):
        key = slot.selector[-1]
        if key in layer.claimed or _has_stronger(layer, key, than=slot.parent):
            continue
        name = layer.claims.by_slot[slot].label.name
        label = Label(layer.maps.name, layer.layer.id, Kind.SERVER, name)
        reads = f"{layer.maps.spec.title} reads {layer.inputs.machine.short(slot.path)}"
        setting = layer.setting_of(name)
        try:
            _keep_out(layer, slot, label, setting)
        except Failure as failure:
            message = f"{reads}, so it will get server {name} as it is meant for {owner}: {failure.problem.message}"
            layer.claims.warn(Kind.SERVER, name, Problem(Code.UNSUPPORTED, message, hint=failure.problem.hint))
            continue
        if key not in layer.claimed and _runs_users_own(layer, key, setting):
            message = f"{reads}, so keeping out the {name} of {owner} also switches off your own server {name} here"
            layer.claims.warn(Kind.SERVER, name, Problem(Code.OVERRIDDEN, message, hint=_RENAME))


def _has_stronger(layer: ServerLayer, key: str, than: Slot) -> bool:
    """Whether the user has an entry of this name that the agent takes instead."""
    assert layer.project
    maps = layer.maps.maps(layer.project.path)
    is_replaced = layer.maps.ignores_own_map(layer.project.path, layer.shared.files)
    slots = [] if is_replaced else [one.child(key) for one in maps[: maps.index(than)]]
    entries = (layer.inputs.snapshot.find(slot) for slot in slots if not layer.inputs.ownership.mine(slot))
    return any(layer.maps.dialect.read(entry).transport for entry in entries)


def _runs_users_own(layer: ServerLayer, key: str, setting: Setting) -> bool:
    """Whether the agent has a global server of this name that the manifest does not switch off."""
    return key in layer.wider and setting.on is not False


def _keep_out(layer: ServerLayer, slot: Slot, label: Label, setting: Setting) -> None:
    """Raises `Failure` where the agent would lose a server of its own by that."""
    key, claims = slot.selector[-1], layer.claims
    if setting.on and setting.definition:
        if slot.parent == layer.map:
            raise cannot("that hides the global server of this name", _RENAME)
        layer.claim_entry(label, key, setting.definition, on=True)
        return
    # What a team commits must not depend on this member's own servers.
    is_teams = bool(layer.project and layer.project.shared)
    if _runs_users_own(layer, key, setting) and not is_teams:
        raise cannot("that hides your own server of this name", _RENAME)
    for other, claim in list(claims.by_slot.items()):
        if claim.label == label:  # a bare `on` does not make another agent's server wanted here
            del claims.by_slot[other]
    layer.maps.switch(claims, label, False, layer.project, claims.by_slot[slot].value, None)


def warn_of_ignored_maps(agents: Agents, shared: SharedFiles, claims: Claims) -> None:
    """For a plan that creates a file which an agent will read in place of its own. Another manifest may name that agent."""
    inputs = agents.inputs
    if not inputs.projects.present or all(map(inputs.snapshot.has_file, shared.files)):
        return
    in_ledger = {record.label.agent for record in inputs.ownership.records.values()}
    for name in sorted(in_ledger.union(inputs.manifest.agents).intersection(AGENT_NAMES)):
        maps = agents[name].servers
        if not isinstance(maps, ServerMaps):
            continue
        for project in inputs.projects.present:
            if maps.ignores_own_map(project.path, shared.files) and not maps.ignores_own_map(project.path):
                with suppress(Failure):  # a broken file has no servers to lose
                    _warn_of_losses(maps, project.path, claims)


def _warn_of_losses(maps: ServerMaps, project: str, claims: Claims) -> None:
    inputs, (own, *_, borrowed) = maps.inputs, maps.maps(project)
    for name in maps.others_entries(own):
        message = f"{maps.spec.title} will lose server {name}, once {inputs.machine.short(borrowed.path)} exists"
        owner = inputs.ownership.other_owner(own.child(name))
        hint = "To keep it, declare it here, or globally." if owner else "Move its entry there, or import it."
        claims.warn(Kind.SERVER, name, Problem(Code.OVERRIDDEN, message, own.path, hint=hint))
