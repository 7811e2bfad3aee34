"""Claude Code."""

import os
from functools import cached_property
from typing import Any

from reconciler.claims.agent import AgentLock, Toggle
from reconciler.claims.config_agent import ConfigAgent, ServerMap
from reconciler.claims.context import Context
from reconciler.claims.entries import read_entry, reader, spelled
from reconciler.claims.slots import Slot
from reconciler.core.problems import Code, Failure
from reconciler.core.references import NAME, Ref
from reconciler.core.servers import Server
from reconciler.core.skills import OFF, ON, USER_ONLY, Skill
from reconciler.formats.documents import JsonConfig
from reconciler.formats.tree import ITEM, dig

_RESERVED = ("workspace", "computer-use", "claude-in-chrome")
_BLANKED = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "HTTPS_PROXY", "NPM_TOKEN")
_OVERRIDES = {ON: "on", OFF: "off", USER_ONLY: "user-invocable-only"}
_read = reader(rf"\$\{{({NAME})(?::-([^}}]*))?\}}")


class Servers(ServerMap, JsonConfig):
    @staticmethod
    def read(entry: Any) -> Server:
        return read_entry(entry, "claude", _read, "timeout")

    def meaning(self, selector: tuple[str, ...], value: Any) -> Any:
        untyped = isinstance(value, dict) and "url" in value and "type" not in value  # Claude Code skips these
        return super().meaning(selector, {**value, "type": "missing"} if untyped else value)


def _reference(field: str, ref: Ref) -> str:
    if ref.name in _BLANKED and field.startswith(("url", "headers")):
        raise Failure(Code.UNSUPPORTED, f"it blanks {ref.name} in {field}", hint="Use a variable with another name")
    return str(ref)


class Claude(ConfigAgent):
    title = "Claude Code"
    global_skill_wins = lends_skills = True

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self._checkouts: dict[str, str] = {}

    @cached_property
    def _folder(self) -> str:
        return self.machine.folder("CLAUDE_CONFIG_DIR", "~/.claude")

    @cached_property
    def _state(self) -> str:
        legacy = os.path.join(self._folder, ".config.json")
        usual = os.path.join(self.machine.folder("CLAUDE_CONFIG_DIR", "~"), ".claude.json")
        return legacy if os.path.exists(legacy) else usual

    def _main_checkout(self, project: str) -> str:
        """The folder under which it files a project. A repository's worktrees all share one."""
        if not (repository := self.context.disk.repository(project)):
            return project
        if repository not in self._checkouts:
            parent, name = os.path.split(self.context.disk.git_folder(repository, common=True))
            self._checkouts[repository] = parent if name == ".git" else repository
        return self._checkouts[repository]

    def _in_state(self, project: str, *selector: str) -> Slot:
        key = self._main_checkout(project).replace(os.sep, "/")
        return self.context.slot("claude.servers", self._state, "projects", key, *selector)

    def skill_home(self, project: str | None) -> str:
        return os.path.join(project, ".claude", "skills") if project else os.path.join(self._folder, "skills")

    def loads(self, skill: Skill) -> bool:
        return True  # even without a name or a description

    def skill_toggles(self, name: str, file: str, project: str | None) -> list[Toggle]:
        path = (project, ".claude", "settings.local.json") if project else (self._folder, "settings.json")
        slot = self.context.slot("claude.settings", os.sep.join(path), "skillOverrides", name)
        return [Toggle(slot, _OVERRIDES, lifts=True, private=True)]

    def server_maps(self, project: str | None, *, shared: bool = False) -> list[Slot]:
        if not project:
            return [self.context.slot("claude.servers", self._state, "mcpServers")]
        team = self.context.slot("claude.servers", os.path.join(project, ".mcp.json"), "mcpServers")
        personal = self._in_state(project, "mcpServers")
        return [team, personal] if shared else [personal, team]

    def server_toggles(self, name: str, project: str | None) -> list[Toggle]:
        states = {ON: False, OFF: True}
        return [Toggle(self._in_state(project, "disabledMcpServers", ITEM, name), states)] if project else []

    def check_place(self, slot: Slot, project: str) -> None:
        if slot.selector[0] == "projects" and (repository := self._main_checkout(project)) != project:
            raise Failure(
                Code.UNSUPPORTED,
                "it keeps project servers per git repository",
                hint=f"Name {repository} as the project",
            )

    def write(self, name: str, server: Server) -> dict[str, Any]:
        if name in _RESERVED:
            raise Failure(Code.UNSUPPORTED, "it reserves that name", hint="Rename the server")
        if server.cwd:
            raise Failure(
                Code.UNSUPPORTED, "it ignores `cwd`", hint="Start the server through a script that changes folder"
            )
        if server.timeout and server.timeout < 1:
            raise Failure(Code.UNSUPPORTED, "it ignores a timeout under one second", hint="Raise it")
        entry = {"type": "http" if server.url else "stdio", **spelled(server, _reference, rf"\$\{{{NAME}(?::-|\}})")}
        return entry | ({"timeout": round(server.timeout * 1000)} if server.timeout else {})

    def known_projects(self) -> list[str]:
        document = self.context.document(self.server_maps(None)[0])
        assert isinstance(document, Servers)
        return [key for key, value in document.children(("projects",)).items() if dig(value, ("mcpServers",))]

    def lock(self, path: str) -> AgentLock | None:
        # Beside the link, if the file is one.
        return AgentLock(self._state + ".lock", "directory") if path == self.context.disk.real(self._state) else None


AGENT = Claude
FORMATS = {"servers": Servers, "settings": JsonConfig}
