"""Merges the servers that were found into a draft of the manifest."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from reconciler.changes import differing
from reconciler.claims.context import Context
from reconciler.errors import Failure, Problem
from reconciler.importer.portable import portable, verbatim
from reconciler.importer.variables import Variables
from reconciler.manifest.edit import Draft, definition, project_layer
from reconciler.manifest.layers import localized
from reconciler.model import GLOBAL, Server


class Found(NamedTuple):
    name: str
    server: Server
    where: str
    layer: str = GLOBAL
    project: str | None = None
    agent: str | None = None
    managed: bool = False


def found_servers(context: Context, agent_name: str) -> Iterator[Found]:
    """In the agent's own files, and those of the project in the working directory."""
    agent, seen = context.agent(agent_name), set()
    known = [*agent.known_projects(), *(project.path for project in context.projects)]
    for folder in (None, context.disk.real(context.machine.cwd), *known):
        for entry in agent.servers(None, folder):
            if entry.slot in seen or entry.bundled:
                continue
            seen.add(entry.slot)
            record = context.records.get(entry.slot)
            layer = f"profile:{entry.profile}" if entry.profile else GLOBAL
            layer = project_layer(context.manifest, context.machine, entry.project) if entry.project else layer
            server = entry.server._replace(enabled=entry.on and entry.server.enabled) if not record else entry.server
            if record and record.owner == context.manifest.path:
                yield Found(
                    record.label.name, server, entry.slot.path, record.label.layer, entry.project, agent_name, True
                )
            elif not record or context.orphaned(record):
                yield Found(entry.name, server, entry.slot.path, layer, entry.project, agent_name)


class ServerImport:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.variables = Variables(context.agent("dsh").variables(), cautious=True)
        self.entries: dict[tuple[str, str], Server] = {}
        """By layer and name, what to write."""
        self.left_out: list[Problem] = []
        self.notes: list[Problem] = []
        self.with_literals: list[str] = []
        """Servers whose entries on this machine hold a value where the manifest has a reference."""
        self._declared = {
            (layer.name, rule.name): rule.server._replace(enabled=bool(rule.on))
            for layer in context.manifest.layers
            for rule in layer.mcp.all
            if rule.server
        }

    def take(self, servers: Iterable[Found], *, replace: bool = False) -> None:
        for found in servers:
            try:
                self._take(found, replace)
            except Failure as failure:
                self.left_out.append(
                    Problem(f"left out server {found.name}: {failure.problems[0].message}", found.where)
                )

    def _take(self, found: Found, replace: bool) -> None:
        key, said = (found.layer, found.name), list[str]()
        server = verbatim(found.server) if found.agent == "dsh" else found.server
        server = portable(found.name, server, found.project, said.append)
        declared = self._declared.get(key) or (self._declared.get((GLOBAL, found.name)) if found.managed else None)
        known = self.entries.get(key) or declared
        if known:
            server = self._spelled_like(known, server, found)
            fields = differing(known._replace(extra={}).fields(), server._replace(extra={}).fields())
            if fields and not replace:
                message = f"{', '.join(fields)} differs from the {found.name} that the manifest has"
                raise Failure(f"{message}; `skillmcp import {found.name}` replaces that one")
            if server == known or (declared and not replace):
                return
        protected = self.variables.protect(found.name, server)
        self.with_literals += (
            [found.name] if protected != server and found.agent in self.context.manifest.agents else []
        )
        self.entries[key] = protected
        self.notes += [Problem(f"server {found.name}: {text}", found.where) for text in said]

    def _spelled_like(self, known: Server, server: Server, found: Found) -> Server:
        """`server`, in the manifest's own words wherever they say the same."""
        spelled = dict(known.values())
        expanded = dict(localized(known, self.context.manifest.folder, self.context.machine).values())
        here = dict(localized(server, self.context.manifest.folder, self.context.machine).values())
        server = server.map(lambda f, value: spelled[f] if self.variables.explains(expanded.get(f), here[f]) else value)
        extra = {agent: keys for agent, keys in known.extra.items() if agent != found.agent} | dict(server.extra)
        if found.managed and server.enabled:
            server = server._replace(enabled=known.enabled)
            # The condition that layers give a row is not part of its definition.
            if "disabled" not in known.extra.get("dsh", {}) and "dsh" in extra:
                extra["dsh"] = {key: value for key, value in extra["dsh"].items() if key != "disabled"}
        timeout = server.timeout or (None if found.managed and found.agent != "cursor" else known.timeout)
        return server._replace(timeout=timeout, extra={agent: keys for agent, keys in extra.items() if keys})

    def write(self, draft: Draft) -> None:
        for (layer, name), server in self.entries.items():
            old: Any = draft.section(layer, "mcp").get(name)
            conditions = {key: old[key] for key in ("when", "agents") if key in old} if isinstance(old, dict) else {}
            draft.set(layer, "mcp", name, definition(server) | conditions)
