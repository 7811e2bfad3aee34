"""Servers that could be imported: those in an agent's own files, and those in a file that the user names."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from reconciler.agents.registry import spec_of
from reconciler.agents.servers import AgentServers, FoundServer
from reconciler.core.layers import GLOBAL, LayerId, LayerKind
from reconciler.core.problems import located
from reconciler.core.recipes import Secret
from reconciler.core.servers import Http, OAuth, Server
from reconciler.core.slots import Slot
from reconciler.manifest.paths import project_layer
from reconciler.ops.importing.pasted import PASTED, PastedServer, pasted_servers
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


def in_agent(reading: Reading, name: str, folder: str) -> list[Candidate]:
    """In the agent's own files, and those of the project in `folder`. Those that run come first."""
    servers = reading.agents[name].servers
    projects = [folder, *servers.known_projects(), *(project.path for project in reading.inputs.projects.present)]
    distinct: dict[tuple[Slot, str], FoundServer] = {}
    for project in (None, *projects):
        for found in servers.found(None, project):
            if not found.bundled and not reading.inputs.ownership.other_owner(found.slot):
                distinct.setdefault((found.slot, repr(found.server)), found)
    ordered = sorted(distinct.values(), key=lambda found: found.shadowed or not found.on)
    return [_candidate(reading, name, found) for found in ordered]


def _candidate(reading: Reading, agent: str, found: FoundServer) -> Candidate:
    slot, ownership = found.slot, reading.inputs.ownership
    candidate = Candidate(found.name, found.server, slot.path, agent, project=found.project, agent=agent, slot=slot)
    if ownership.mine(slot):
        label = ownership.records[slot].label
        as_applied = ownership.still_set(slot) and not found.overridden
        return candidate._replace(name=label.name, layer=label.layer, managed=True, as_applied=as_applied)
    layer = LayerId(LayerKind.PROFILE, found.profile) if found.profile else GLOBAL
    if found.project:
        layer = project_layer(reading.manifest, reading.machine, found.project)
    server = found.server._replace(enabled=found.on and found.server.enabled)
    if server.oauth is None and _signs_in(reading.agents[agent].servers, found):
        server = server._replace(oauth=OAuth())
    secrets = found.bridged.recipe.secrets if found.bridged else {}
    return candidate._replace(server=server, layer=layer, beside=found.beside, secrets=secrets)


def _signs_in(servers: AgentServers, found: FoundServer) -> bool:
    """Its entry need not say so, but the agent has a token for it."""
    way = found.server.transport
    is_open = isinstance(way, Http) and "authorization" not in map(str.lower, way.headers)
    return is_open and bool(servers.is_signed_in(found.name))


def in_text(reading: Reading, text: str, path: str) -> list[Candidate]:
    """In a file's text, which is read in the syntax that its path suggests."""
    manifest, machine = reading.manifest, reading.machine
    dialect = next((name for name in AGENT_NAMES if re.search(spec_of(name).own_files or "(?!)", path)), PASTED)
    with located(path):
        if dialect == PASTED:
            servers = pasted_servers(text)
        else:
            servers = [PastedServer(*one) for one in reading.agents[dialect].servers.in_file(path, text)]
    around = _project_of(path, machine.home)
    return [
        Candidate(
            name,
            server,
            path,
            dialect,
            layer=project_layer(manifest, machine, folder) if folder else manifest.default_layer,
            project=folder or around,
        )
        for name, server, folder in servers
    ]


def _project_of(path: str, home: str) -> str | None:
    """The project that a file belongs to, if it lies where an agent or an editor looks for a project's servers."""
    places = {spec.servers.project.file.path for spec in map(spec_of, AGENT_NAMES) if spec.servers}
    tops = {".vscode", *(place.partition("/")[0] for place in places)}
    folder, name = os.path.split(path)
    if name not in places:
        folder, name = os.path.split(folder)
    return folder if name in tops and folder != home else None
