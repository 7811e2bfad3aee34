"""Servers that could be imported: those in an agent's own files, and those in a file that the user names."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from reconciler.agents.registry import spec_of
from reconciler.agents.server_maps import ServerMaps
from reconciler.agents.servers import AgentServers, FoundServer
from reconciler.core.layers import GLOBAL, LayerId, LayerKind
from reconciler.core.problems import Failure, Problem
from reconciler.core.recipes import Secret
from reconciler.core.servers import OAuth, Server
from reconciler.core.slots import Slot
from reconciler.core.tools import is_on, layered
from reconciler.manifest.paths import project_layer
from reconciler.ops.importing.snippets import servers_in_text
from reconciler.ops.reading import Reading
from reconciler.ops.workspace import AGENT_NAMES


class Candidate(NamedTuple):
    """A server as it was found."""

    name: str
    server: Server
    where: str
    dialect: str
    """The agent in whose syntax it is written, or `PASTED`."""
    layer: LayerId = GLOBAL
    project: str | None = None
    """The folder from which its relative paths start."""
    agent: str | None = None
    """The agent that gets it from there."""
    slot: Slot | None = None
    managed: bool = False
    as_applied: bool = False
    """It is managed, and has not been edited."""
    beside: tuple[str, ...] = ()
    secrets: Mapping[str, Secret] = {}
    """For an entry that starts the bridge, where its secrets come from."""
    is_bridged: bool = False
    problem: str | None = None
    """Why its agent does not run it."""
    is_filtered: bool = False
    """It is off by a list in its agent's settings, which we never write."""
    is_switched_off: bool = False
    """It is managed, and the user has switched it off in the agent's settings."""
    is_switched_on: bool = False
    """It is managed, and the user has taken back the manifest's switch that kept it off."""
    has_users_denials: bool = False
    """It is managed, and the user has denied some of its tools in the agent's settings."""
    denies_some_calls: bool = False
    """It is pasted, and the text denies one of its tools for certain arguments."""


def in_agent(reading: Reading, name: str, folders: Sequence[str], skipped: list[Problem]) -> list[Candidate]:
    """In the agent's own files, and those of the projects in these folders. Those that run come first.

    A project whose file is broken goes to `skipped`.
    """
    servers = reading.agents[name].servers
    projects = [*folders, *servers.known_projects(), *(project.path for project in reading.inputs.projects.present)]
    distinct: dict[tuple[Slot, str], FoundServer] = {}
    for project in (None, *projects):
        try:
            here = servers.found(None, project)
        except Failure as failure:
            if not project:
                raise
            skipped.append(
                failure.problem.prefixed(f"left out the servers of {name} in {reading.machine.short(project)}")
            )
            continue
        for found in here:
            is_seen_already = project and not found.project
            if not is_seen_already and _is_this_agents_to_give(reading, name, found):
                distinct.setdefault((found.slot, repr(found.server)), found)
    ordered = sorted(distinct.values(), key=lambda found: found.shadowed or not found.on)
    return [_candidate(reading, name, found) for found in ordered]


def _is_this_agents_to_give(reading: Reading, agent: str, found: FoundServer) -> bool:
    ownership = reading.inputs.ownership
    record = ownership.records.get(found.slot)
    is_anothers = found.borrowed and record and record.label.agent != agent  # it is listed for that agent
    return not (found.is_a_switch or found.bundled or is_anothers or ownership.other_owner(found.slot))


def _candidate(reading: Reading, agent: str, found: FoundServer) -> Candidate:
    slot, ownership, servers = found.slot, reading.inputs.ownership, reading.agents[agent].servers
    candidate = Candidate(found.name, found.server, slot.path, agent, project=found.project, agent=agent, slot=slot)
    candidate = candidate._replace(is_bridged=bool(found.bridged))
    if ownership.mine(slot):
        label = ownership.records[slot].label
        return candidate._replace(
            name=label.name,
            layer=label.layer,
            managed=True,
            as_applied=ownership.still_set(slot) and not found.overridden,
            is_switched_off=_is_switched_off(servers, found),
            is_switched_on=_is_switched_on(servers, found),
            has_users_denials=_has_users_denials(servers, found),
        )
    layer = LayerId(LayerKind.PROFILE, found.profile) if found.profile else GLOBAL
    if found.project:
        layer = project_layer(reading.manifest, reading.machine, found.project)
    if found.borrowed:
        found = found._replace(server=_as_its_owner_reads(reading, agent, found))
    server = found.server._replace(enabled=found.on and found.server.enabled)
    if server.oauth is None and _signs_in(servers, found):
        server = server._replace(oauth=OAuth())
    return candidate._replace(
        server=server,
        layer=layer,
        beside=found.beside,
        secrets=found.bridged.recipe.secrets if found.bridged else {},
        problem=None if found.shadowed else found.problem,
        is_filtered=bool(found.cause),
    )


def _as_its_owner_reads(reading: Reading, agent: str, found: FoundServer) -> Server:
    """An entry that several agents read is one server, written in the syntax of the file's own agent."""
    places = {name: spec.servers for name in AGENT_NAMES if (spec := spec_of(name)).servers}
    borrowed = places[agent].borrowed
    if not borrowed or borrowed.replaces_own:  # it writes that file too, in its own syntax
        return found.server
    owner = next(
        name for name, one in places.items() if one.project and one.project.file.path == borrowed.place.file.path
    )
    theirs = [one for one in reading.agents[owner].servers.found(None, found.project) if one.slot == found.slot]
    if not (theirs and theirs[0].server.transport):
        return found.server
    server, own = theirs[0].server, found.server
    return server._replace(tools=own.tools, enabled=own.enabled, sse=server.sse or own.sse, extra={})


def _is_switched_off(servers: AgentServers, found: FoundServer) -> bool:
    value_of = servers.inputs.ownership.set_by_hand
    return isinstance(servers, ServerMaps) and servers.is_switched_off(found.name, found.project, value_of)


def _is_switched_on(servers: AgentServers, found: FoundServer) -> bool:
    if not (found.on and isinstance(servers, ServerMaps)):
        return False
    ownership = servers.inputs.ownership
    slots = (switch.slot for switch in servers.switches(found.name, found.project))
    return any(ownership.mine(slot) and not ownership.still_set(slot) for slot in slots)


def _has_users_denials(servers: AgentServers, found: FoundServer) -> bool:
    if not isinstance(servers, ServerMaps):
        return False
    denied, records = servers.restrictions.denied_tools(found.name, None), servers.inputs.ownership.records
    if not servers.restrictions.writes_denials:
        return bool(denied)
    return any(servers.restrictions.denial(found.name, tool) not in records for tool in denied)


def _signs_in(servers: AgentServers, found: FoundServer) -> bool:
    """Its entry need not say so, but the agent has a token for it."""
    is_open = found.server.url is not None and not found.server.sends_authorization
    return is_open and bool(servers.is_signed_in(found.name))


def in_text(reading: Reading, text: str, path: str) -> list[Candidate]:
    """In a file's text, or in what was pasted."""
    manifest, machine = reading.manifest, reading.machine
    around = _project_of(path, machine.home)
    in_place = _as_agents_see(reading, path, around)
    found = []
    for one in servers_in_text(reading.agents, text, path):
        layer = project_layer(manifest, machine, one.folder) if one.folder else manifest.default_layer
        server = one.server
        if seen := in_place.get((one.name, one.folder or around)):
            off = {tool: False for tool in seen.tools if not is_on(seen.tools, tool) and tool not in server.tools}
            server = server._replace(tools=layered(server.tools, off), enabled=server.enabled and seen.enabled)
        candidate = Candidate(one.name, server, path, one.dialect, layer, one.folder or around, secrets=one.secrets)
        found.append(candidate._replace(denies_some_calls=one.denies_some_calls))
    return found


def _as_agents_see(reading: Reading, path: str, project: str | None) -> dict[tuple[str, str | None], Server]:
    """By name and project. If the file is an agent's own, settings in its other files may hold a server back."""
    seen: dict[tuple[str, str | None], Server] = {}
    for agent in AGENT_NAMES if os.path.isabs(path) else ():
        with suppress(Failure):  # a broken file holds nothing back
            found = in_agent(reading, agent, [project] if project else [], skipped=[])
            seen |= {(one.name, one.project): one.server for one in found if one.where == reading.disk.real(path)}
    return seen


def _project_of(path: str, home: str) -> str | None:
    """The project that a file belongs to, if it lies where an agent or an editor looks for a project's servers."""
    maps = (spec.servers for spec in map(spec_of, AGENT_NAMES) if spec.servers)
    files = [place.file for one in maps for place in (one.project, one.personal) if place]
    places = {path for file in files for path in (file.path, file.preferred_path) if path and path[0] not in "$~"}
    tops = {".vscode", *(place.partition("/")[0] for place in places)}
    folder, name = os.path.split(path)
    if name not in places:
        folder, name = os.path.split(folder)
    return folder if name in tops and folder != home else None
