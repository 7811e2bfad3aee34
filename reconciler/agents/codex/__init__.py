"""Codex. It expands nothing, and one invalid entry stops its whole configuration from loading."""

import os
from functools import cached_property
from typing import Any

from reconciler.agents.codex.config import (
    HTTP_ONLY,
    STDIO_ONLY,
    Config,
    check_extra,
    refuse_reference,
    stand_in_for,
    transport_of,
)
from reconciler.agents.codex.merge import PERSONAL, PERSONAL_HINT, Merge, check_merge
from reconciler.agents.codex.policy import POLICY, bars_model, is_plain, with_policy
from reconciler.claims.agent import Toggle
from reconciler.claims.config_agent import ConfigAgent
from reconciler.claims.contents import generated
from reconciler.claims.context import Project
from reconciler.claims.entries import spelled
from reconciler.claims.slots import Claim, Slot
from reconciler.core import credentials
from reconciler.core.changes import Label
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.servers import Server
from reconciler.core.skills import OFF, ON, SKILL_FILE, USER_ONLY, File, Flags, Skill
from reconciler.disk import content_of, files_of, read_file, within
from reconciler.formats import tree
from reconciler.formats.text import decode

_INHERITED = ("HOME", "PATH", "USER", "LOGNAME", "SHELL", "LANG", "TERM", "TMPDIR", "TZ")


class Codex(ConfigAgent):
    title = "Codex"
    reads_flags = False
    lends_skills = True
    lists_every_copy = keeps_disabled = True
    skill_depth = 6
    home_spelling = None

    @cached_property
    def _home(self) -> str:
        return self.machine.folder("CODEX_HOME", "~/.codex")

    def _folder(self, project: str | None) -> str:
        return os.path.join(project, ".codex") if project else self._home

    def _setting(self, project: str | None, *selector: str) -> Slot:
        return self.context.slot("codex.config", os.path.join(self._folder(project), "config.toml"), *selector)

    def skill_home(self, project: str | None) -> str:
        # Its other root, .agents/skills, would hand every skill to dsh, Gemini and Cursor as well.
        return os.path.join(self._folder(project), "skills")

    def skill_roots(self, project: str | None) -> list[str]:
        return [self.skill_home(project), os.path.join(project or self.machine.home, ".agents", "skills")]

    def skill_toggles(self, name: str, file: str, project: str | None) -> list[Toggle]:
        def toggle(key: str, value: str) -> Toggle:
            states = {state: {key: value, "enabled": state == ON} for state in (ON, OFF)}
            return Toggle(self._setting(None, "skills", "config", tree.ITEM, value), states)

        # It ignores skills.config in a project's file, but the user's can name a skill that lies in the project.
        if project:
            return [toggle("path", file)] if within(file, project) else []
        return [toggle("path", file), toggle("name", name)]

    def loads(self, skill: Skill) -> bool:
        return super().loads(skill) and is_plain(skill)

    def flags_of(self, skill: Skill, project: str | None) -> Flags:
        barred = bars_model(read_file(os.path.join(skill.path, POLICY)))
        return super().flags_of(skill, project) & (USER_ONLY if barred else ON)

    def opened_to_model(self, skill: Skill) -> Skill | None:
        policy = skill.listed().get(POLICY) if skill.listed else read_file(os.path.join(str(skill.target), POLICY))
        if not bars_model(policy):
            return None
        return skill._replace(listed=lambda: with_policy(files_of(skill), implicit=True))

    def nearest(self, flags: Flags) -> Flags:
        return ON if flags.model else flags

    def can_link(self, skill: Skill, flags: Flags) -> bool:
        return flags.model and is_plain(skill)

    def adapt(self, files: dict[str, File], flags: Flags) -> dict[str, File]:
        if (data := content_of(files[SKILL_FILE])).startswith(b"\xef\xbb\xbf"):
            files[SKILL_FILE] = generated(decode(data[3:]))
        return files if flags.model else with_policy(files, implicit=False)

    def server_maps(self, project: str | None, *, shared: bool = False) -> list[Slot]:
        return [self._setting(project, "mcp_servers")]

    def write(self, name: str, server: Server) -> dict[str, Any]:
        forwarded = [key for key, value in server.env.items() if value == f"${{{key}}}"]
        by_variable, token = {}, None
        headers = dict(server.headers)
        for header, value in server.headers.items():
            variable = str(value).rpartition("${")[2].removesuffix("}")
            if variable.isidentifier() and value == f"${{{variable}}}":
                by_variable[header] = variable
            elif variable.isidentifier() and (header.lower(), value) == ("authorization", f"Bearer ${{{variable}}}"):
                token = variable
            else:
                continue
            del headers[header]
        literal_env = {key: value for key, value in server.env.items() if key not in forwarded}
        entry = spelled(server._replace(env=literal_env, headers=headers), refuse_reference, None)
        check_extra(server.extra.get(self.name, {}), STDIO_ONLY if server.url else HTTP_ONLY)
        optional = {
            "env_vars": forwarded,
            "http_headers": entry.pop("headers", None),
            "env_http_headers": by_variable,
            "bearer_token_env_var": token,
            "tool_timeout_sec": server.timeout,
        }
        return (
            entry
            | {key: value for key, value in optional.items() if value}
            | ({} if server.enabled else {"enabled": False})
        )

    def switch_server(self, label: Label, on: bool, project: Project | None, here: Any, wider: Any) -> None:
        slot = self.server_maps(project and project.path)[0].child(label.name)
        if isinstance(here, dict):
            switch = slot.child("enabled")
            if not on or self.context.original(switch) is False or (wider or {}).get("enabled") is False:
                if self.context.other_owner(slot):  # to that manifest, the switch would be an edit by hand
                    raise Failure(
                        Code.UNSUPPORTED,
                        "its switch lies inside another manifest's entry",
                        hint="Switch it in that manifest",
                    )
                self.claim(switch, Claim(label, on, "switch", str(ON if on else OFF)), project)
        elif isinstance(wider, dict) and self._enabled_for_user(label.name, wider) != on:
            if project and project.shared and self._setting(None, Config.key, label.name) not in self.context.claims:
                raise Failure(Code.UNSUPPORTED, PERSONAL, hint=PERSONAL_HINT)
            key = transport_of(wider) or "command"
            if on and credentials.find({key: str(wider.get(key))}):
                raise Failure(
                    Code.UNSUPPORTED, f"its {key} holds a credential", hint="Define the server in this project"
                )
            entry = {key: wider.get(key), "enabled": True} if on else stand_in_for(wider)
            self.claim(slot, Claim(label, entry, detail=str(ON if on else OFF)), project)

    def _enabled_for_user(self, name: str, entry: dict[str, Any]) -> bool:
        switch = self._setting(None, "mcp_servers", name, "enabled")
        if claim := self.context.claims.get(switch):
            return bool(claim.value)
        return (self.context.original(switch) if switch in self.context.records else entry.get("enabled")) is not False

    def standalone(self, entry: dict[str, Any]) -> dict[str, Any]:
        # Codex merges key by key, and a wider entry may come later, or on another member's machine.
        resets = {"args": [], "env_vars": [], "enabled": True} if "command" in entry else {"enabled": True}
        return entry | {key: value for key, value in resets.items() if key not in entry}

    def check_project_entry(self, wider: Any, entry: Any) -> None:
        check_merge(wider, entry, "the user's")

    def claim_servers(self) -> None:
        super().claim_servers()
        manifest, projects = self.context.manifest, self.context.projects
        if any(layer.mcp.all for layer in (manifest.base, *(project.layer for project in projects))):
            Merge(self).check(self._trusted)

    @cached_property
    def _trusted(self) -> set[str]:
        projects = self.context.siblings(self._setting(None, "projects", "")).items()
        return {
            self.context.disk.real(folder)
            for folder, settings in projects
            if isinstance(settings, dict) and settings.get("trust_level") == "trusted"
        }

    def check_place(self, slot: Slot, project: str) -> None:
        if not self._trusted & {project, self.project_root(project)}:
            message = f"Codex ignores the servers of {self.machine.short(project)} until you trust that folder"
            self.context.notes.append(Problem(Code.UNSUPPORTED, message))

    def inherited_variables(self, folder: str | None = None) -> dict[str, str]:
        return {name: value for name, value in self.machine.env.items() if name in _INHERITED}


AGENT = Codex
FORMATS = {"config": Config}
