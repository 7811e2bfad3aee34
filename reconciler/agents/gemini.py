"""Gemini CLI."""

import os
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from reconciler.claims.agent import Toggle
from reconciler.claims.config_agent import ConfigAgent, ServerMap
from reconciler.claims.entries import read_entry, reader, spelled
from reconciler.claims.slots import Slot
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.references import NAME, refs_in
from reconciler.core.servers import Server
from reconciler.core.skills import OFF, ON, Flags
from reconciler.disk import read_text
from reconciler.formats import dotenv
from reconciler.formats.documents import JsonConfig
from reconciler.formats.tree import ITEM

_DROPPED = r"PYTHONPATH|NODE_OPTIONS|NODE_PATH|(?:LD|DYLD)_\w+|CLASSPATH|JAVA_TOOL_OPTIONS|ENV"
_LISTED = {ON: False, OFF: True}
_read = reader(rf"\$(?:({NAME})|\{{({NAME})(?::-([^}}]*))?\}})")


class Settings(ServerMap, JsonConfig):
    comments = True

    @staticmethod
    def read(entry: Any) -> Server:
        if isinstance(entry, dict) and "httpUrl" in entry and "url" not in entry:
            entry = {"url" if key == "httpUrl" else key: value for key, value in entry.items()}
        return read_entry(entry, "gemini", _read, "timeout")


class Gemini(ConfigAgent):
    title = "Gemini CLI"
    reads_flags = False

    @cached_property
    def _home(self) -> str:
        return self.machine.folder("GEMINI_CLI_HOME", "~")

    def _setting(self, project: str | None, *selector: str) -> Slot:
        return self.context.slot(
            "gemini.settings", os.path.join(project or self._home, ".gemini", "settings.json"), *selector
        )

    def project_root(self, folder: str) -> str:
        return folder

    def skill_home(self, project: str | None) -> str:
        return os.path.join(project or self._home, ".gemini", "skills")

    def skill_roots(self, project: str | None) -> list[str]:
        return [os.path.join(project or self._home, ".agents", "skills"), self.skill_home(project)]

    def skill_toggles(self, name: str, file: str, project: str | None) -> list[Toggle]:
        return [Toggle(self._setting(project, "skills", "disabled", ITEM, name), _LISTED)]

    def nearest(self, flags: Flags) -> Flags:
        return ON if flags.model else OFF

    def server_maps(self, project: str | None, *, shared: bool = False) -> list[Slot]:
        return [self._setting(project, "mcpServers")]

    def project_spelling(self, field: str, server: Server, project: str) -> str | None:
        # It reads a project's file only when it works in that very folder.
        return "." if field == "cwd" or server.cwd in (None, project) else None

    def entries(self, place: Slot) -> dict[str, Any]:
        if (self.context.document(place).raw or "").startswith("\ufeff"):
            problem = Problem(
                Code.UNSUPPORTED,
                "Gemini CLI refuses a file that starts with a BOM",
                place.path,
                1,
                "Save it without one.",
            )
            self.context.warnings.append(problem)
        return super().entries(place)

    def server_toggles(self, name: str, project: str | None) -> list[Toggle]:
        toggles = [Toggle(self._setting(project, "mcp", "excluded", ITEM, name), _LISTED)]
        if not project:
            path = os.path.join(self._home, ".gemini", "mcp-server-enablement.json")
            slot = self.context.slot("gemini.enablement", path, name.lower(), "enabled")
            toggles.append(Toggle(slot, {ON: True, OFF: False}))
        return toggles

    def write(self, name: str, server: Server) -> dict[str, Any]:
        if dropped := next((key for key in server.env if re.fullmatch(_DROPPED, key)), None):
            raise Failure(
                Code.UNSUPPORTED, f"it drops {dropped} from `env`", hint="Set it in a script that starts the server"
            )
        for field, value in server.values():
            for ref in refs_in(value) if field.startswith(("env.", "headers.")) else ():
                if re.search(r"\$[\w{]", self.variables().get(ref.name, "")):
                    message = f"Gemini CLI will damage the value of {ref.name} for server {name}: it holds a `$`"
                    self.context.warnings.append(Problem(Code.UNSUPPORTED, message, hint="Use a value without one."))
        entry = ({"type": "http"} if server.url else {}) | spelled(server, lambda _, ref: str(ref), r"\$[\w{]")
        return entry | ({"timeout": round(server.timeout * 1000)} if server.timeout else {})

    @cached_property
    def _variables(self) -> Mapping[str, str]:
        return {**dotenv.read(read_text(os.path.join(self._home, ".gemini", ".env")) or ""), **self.machine.env}

    def variables(self, folder: str | None = None) -> Mapping[str, str]:
        return self._variables

    def inherited_variables(self, folder: str | None = None) -> dict[str, str]:
        return {k: v for k, v in self.variables().items() if not re.search("TOKEN|SECRET|PASSWORD|KEY", k, re.I)}


AGENT = Gemini
FORMATS = {"settings": Settings, "enablement": JsonConfig}
