"""Finds servers: in an agent's own files, or in a file that the user names."""

from collections.abc import Iterator
from typing import NamedTuple

from reconciler.claims.agent import Entry
from reconciler.claims.context import Context
from reconciler.core.digests import digest
from reconciler.core.layers import GLOBAL
from reconciler.core.servers import Server
from reconciler.importer.pasted import dialect_of, pasted_servers, project_of
from reconciler.manifest.edit import project_layer

_ROW_KEYS = ("id", "name", "config", "disabled")


class Found(NamedTuple):
    name: str
    server: Server
    where: str
    dialect: str
    layer: str = GLOBAL
    project: str | None = None
    """The folder from which its relative paths start."""
    agent: str | None = None
    """The agent that gets it from there."""
    managed: bool = False
    as_applied: bool = False
    """It is managed, and has not been edited."""
    beside: tuple[str, ...] = ()
    """Keys of its dsh row that are no part of a definition."""


def in_agent(context: Context, agent_name: str, folder: str) -> list[Found]:
    """In the agent's own files, and those of the project in `folder`. Those that run come first."""
    agent = context.agent(agent_name)
    known = [*agent.known_projects(), *(project.path for project in context.projects)]
    entries: dict[tuple[object, str], Entry] = {}
    for project in (None, folder, *known):
        for entry in agent.servers(None, project):
            if not entry.bundled:
                entries.setdefault((entry.slot, repr(entry.server)), entry)
    ordered = sorted(entries.values(), key=lambda entry: entry.shadowed or not entry.on)
    return [found for entry in ordered for found in _found(context, agent_name, entry)]


def _found(context: Context, agent: str, entry: Entry) -> Iterator[Found]:
    """Nothing if it belongs to another manifest."""
    found = Found(entry.name, entry.server, entry.slot.path, agent, GLOBAL, entry.project, agent)
    record = context.records.get(entry.slot)
    if record and context.mine(entry.slot):
        as_applied = digest(entry.server.fields()) == record.state
        yield found._replace(name=record.label.name, layer=record.label.layer, managed=True, as_applied=as_applied)
    elif not record or context.orphaned(record):
        layer = f"profile:{entry.profile}" if entry.profile else GLOBAL
        layer = project_layer(context.manifest, context.machine, entry.project) if entry.project else layer
        row = context.document(entry.slot).find(entry.slot.selector) if agent == "dsh" else ()
        beside = tuple(key for key in row or () if key not in _ROW_KEYS)
        server = entry.server._replace(enabled=entry.on and entry.server.enabled)
        yield found._replace(server=server, layer=layer, beside=beside)


def in_file(context: Context, text: str, path: str, layer: str) -> Iterator[Found]:
    for name, server, folder in pasted_servers(text, path):
        here = project_layer(context.manifest, context.machine, folder) if folder else layer
        yield Found(name, server, path, dialect_of(path), here, folder or project_of(path, context.machine.home))
