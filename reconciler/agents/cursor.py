"""Cursor, as its documentation describes it."""

import os
from typing import Any

from reconciler.claims.agent import Entry
from reconciler.claims.config_agent import ConfigAgent, ServerMap
from reconciler.claims.entries import read_entry, reader, spelled
from reconciler.claims.slots import Slot
from reconciler.core.problems import Code, Failure
from reconciler.core.references import NAME, Ref, escape
from reconciler.core.servers import Server
from reconciler.core.skills import ON, Flags, Skill
from reconciler.formats.documents import JsonConfig

_WORKSPACE = "${workspaceFolder}"
_read = reader(rf"\$\{{(?:env:|(?=workspaceFolder\}}))({NAME})\}}")


class Servers(ServerMap, JsonConfig):
    comments = trailing_commas = True

    @staticmethod
    def read(entry: Any) -> Server:
        return read_entry(entry, "cursor", _read)


def _reference(field: str, ref: Ref) -> str:
    if ref.default is not None:
        raise Failure(
            Code.UNSUPPORTED, f"it has no default for the reference in {field}", hint=f"Write ${{{ref.name}}}"
        )
    return _WORKSPACE if str(ref) == _WORKSPACE else f"${{env:{ref.name}}}"


class Cursor(ConfigAgent):
    title = "Cursor"
    has_timeout = False
    lists_every_copy = True
    skill_depth = 6

    def skill_home(self, project: str | None) -> str:
        return os.path.join(project or self.machine.home, ".cursor", "skills")

    def skill_roots(self, project: str | None) -> list[str]:
        folders = (".cursor", ".agents", ".claude", ".codex")
        return [os.path.join(project or self.machine.home, folder, "skills") for folder in folders]

    def obeyed(self, flags: Flags) -> Flags:
        return Flags(flags.model, True)  # it has no `user-invocable`

    def nearest(self, flags: Flags) -> Flags:
        return ON if flags.model else flags

    def can_link(self, skill: Skill, flags: Flags) -> bool:
        return False  # reports differ on whether it follows links

    def server_maps(self, project: str | None, *, shared: bool = False) -> list[Slot]:
        path = os.path.join(project or self.machine.home, ".cursor", "mcp.json")
        return [self.context.slot("cursor.servers", path, "mcpServers")]

    def project_spelling(self, field: str, server: Server, project: str) -> str | None:
        return _WORKSPACE

    def servers(self, profile: str | None, project: str | None) -> list[Entry]:
        def resolved(entry: Entry) -> Server:
            folder = escape(str(entry.project))
            return entry.server.map(lambda _, value: str(value).replace(_WORKSPACE, folder))

        return [e._replace(server=resolved(e)) if e.project else e for e in super().servers(profile, project)]

    def write(self, name: str, server: Server) -> dict[str, Any]:
        if server.cwd:
            raise Failure(
                Code.UNSUPPORTED, "it has no `cwd`", hint="Start the server through a script that changes folder"
            )
        if server.timeout:
            self.context.warnings.append(self.context.at(None, f"Cursor has no timeout, so server {name} runs without"))
        return ({} if server.url else {"type": "stdio"}) | spelled(server, _reference, r"\$\{")


AGENT = Cursor
FORMATS = {"servers": Servers}
