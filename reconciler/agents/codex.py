"""Codex. It expands nothing, and one invalid entry stops its whole configuration from loading."""

import os
import re
from collections.abc import Container, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from reconciler.changes import Label
from reconciler.claims.agent import Toggle
from reconciler.claims.config_agent import ConfigAgent, ServerMap
from reconciler.claims.contents import generated
from reconciler.claims.context import Project
from reconciler.claims.entries import read_entry, reader, seconds, spelled
from reconciler.claims.slots import Claim, Slot
from reconciler.credentials import spans_in
from reconciler.disk import content_of, read_text, within
from reconciler.errors import Failure, Problem
from reconciler.formats import tree, yaml_edit
from reconciler.formats.documents import TomlConfig
from reconciler.formats.text import decode
from reconciler.formats.yaml_read import Yaml
from reconciler.model import OFF, ON, SKILL_FILE, USER_ONLY, File, Flags, Server, Skill
from reconciler.references import Ref

_INHERITED = ("HOME", "PATH", "USER", "LOGNAME", "SHELL", "LANG", "TERM", "TMPDIR", "TZ")
_POLICY = "agents/openai.yaml"
_STDIO_ONLY = ("command", "args", "env", "env_vars", "cwd")
_HTTP_ONLY = (
    "url",
    "http_headers",
    "env_http_headers",
    "bearer_token_env_var",
    "http_headers_helper",
    "oauth_resource",
)
_EXTRA_TYPES: dict[str, tuple[str, tuple[type, ...]]] = {
    **dict.fromkeys(("startup_timeout_sec", "tool_timeout_sec"), ("a number", (int, float))),
    "startup_timeout_ms": ("a whole number", (int,)),
    **dict.fromkeys(("enabled", "required", "supports_parallel_tool_calls"), ("true or false", (bool,))),
    **dict.fromkeys(("enabled_tools", "disabled_tools", "scopes", "args", "env_vars"), ("a list", (list,))),
    **dict.fromkeys(("env", "http_headers", "env_http_headers", "tools", "oauth"), ("a map", (dict,))),
}
_HARMLESS = ("enabled", "startup_timeout_sec", "startup_timeout_ms")
_RENAME = "Give the project's server another name"
_literal = reader(r"(?!)")


class Config(ServerMap, TomlConfig):
    key = "mcp_servers"

    @staticmethod
    def read(entry: Any) -> Server:
        if not isinstance(entry, dict):
            return read_entry(entry, "codex", _literal)
        rest = dict(entry)

        def take(key: str, kind: Any) -> Any:
            return rest.pop(key) if isinstance(rest.get(key), kind) else None

        names = [
            v.get("name") if isinstance(v, dict) and v.get("source") != "remote" else v
            for v in _list(rest.get("env_vars"))
        ]
        forwarded = names if all(isinstance(name, str) for name in names) and take("env_vars", list) else []
        headers = {header: f"${{{name}}}" for header, name in (take("env_http_headers", dict) or {}).items()}
        if token := take("bearer_token_env_var", str):
            headers["Authorization"] = f"Bearer ${{{token}}}"
        timeout, enabled = take("tool_timeout_sec", int | float), take("enabled", bool)
        # Codex ignores `headers`, so that key must not pass for the real one.
        renamed = {"http_headers": "headers", "headers": "ignored headers"}
        server = read_entry({renamed.get(key, key): value for key, value in rest.items()}, "codex", _literal)
        return server._replace(
            env={**{str(name): f"${{{name}}}" for name in forwarded}, **server.env},
            headers={**server.headers, **headers},
            timeout=seconds(timeout) if timeout else None,
            enabled=enabled is not False,
        )


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _is_plain(skill: Skill) -> bool:
    """Codex skips a SKILL.md that is a link or starts with a BOM."""
    return not skill.head.bom and skill.file == os.path.join(str(skill.target), SKILL_FILE)


def _refuse(field: str, ref: Ref) -> str:
    if field.startswith("env.") and ref.default is None:
        name = field.removeprefix("env.")
        raise Failure(
            f"it forwards variables only whole and under their own name ({field})", hint=f"Write {name}: ${{{name}}}"
        )
    if field.startswith("headers.") and ref.default is None:
        raise Failure(f"it cannot mix text and a variable in {field}", hint="Put the whole value in one variable")
    what = "a default" if ref.default is not None else "a variable"
    raise Failure(f"it cannot expand {what} in {field}", hint="Pass the value as NAME: ${NAME} under `env`")


def _check_extra(extra: Mapping[str, Any], misplaced: Container[str]) -> None:
    for key, value in extra.items():
        fatal = f"`{key}` in `extra` would stop its configuration from loading"
        if key == "bearer_token" or key in misplaced:
            raise Failure(fatal, hint="Remove it")
        if key in _EXTRA_TYPES and type(value) not in _EXTRA_TYPES[key][1]:
            raise Failure(fatal, hint=f"Make it {_EXTRA_TYPES[key][0]}")


def _check_transports(wider: Any, entry: Any, where: str | None = None) -> None:
    if all(any(isinstance(one, dict) and key in one for one in (wider, entry)) for key in ("command", "url")):
        message = "one name for a stdio and an HTTP server stops its configuration from loading"
        raise Failure(f"{message} (see {where})" if where else message, hint=_RENAME)


class Codex(ConfigAgent):
    title = "Codex"
    reads_flags = False
    lists_every_copy = keeps_disabled = True
    skill_depth = 6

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
        return super().loads(skill) and _is_plain(skill)

    def flags_of(self, skill: Skill, project: str | None) -> Flags:
        policy = read_text(os.path.join(skill.entry, _POLICY)) or ""
        explicit_only = re.search(r"allow_implicit_invocation: *false", policy)
        return super().flags_of(skill, project) & (USER_ONLY if explicit_only else ON)

    def nearest(self, flags: Flags) -> Flags:
        return ON if flags.model else flags

    def can_link(self, skill: Skill, flags: Flags) -> bool:
        return flags.model and _is_plain(skill)

    def adapt(self, files: dict[str, File], flags: Flags) -> dict[str, File]:
        if (data := content_of(files[SKILL_FILE])).startswith(b"\xef\xbb\xbf"):
            files[SKILL_FILE] = generated(decode(data[3:]))
        if not flags.model:
            document = Yaml(decode(content_of(files[_POLICY])) if _POLICY in files else "", any_tag=True)
            path = ("policy", "allow_implicit_invocation")
            tree.dig(document.data, path)  # refuses a file of another shape
            files[_POLICY] = generated(
                yaml_edit.rewrite(document, tree.edited(document.data or {}, {path: False}, {}), {})
            )
        return files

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
        entry = spelled(server._replace(env=literal_env, headers=headers), _refuse, None)
        _check_extra(server.extra.get(self.name, {}), _STDIO_ONLY if server.url else _HTTP_ONLY)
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
                    raise Failure("its switch lies inside another manifest's entry", hint="Switch it in that manifest")
                self.claim(switch, Claim(label, on, "switch", str(ON if on else OFF)), project)
        elif isinstance(wider, dict) and self._enabled_for_user(label.name, wider) != on:
            # A lone `enabled` would be fatal once the user's entry is gone, so the entry is made whole.
            key = "url" if "url" in wider else "command"
            if on and spans_in(str(wider.get(key))):
                raise Failure(f"its {key} holds a credential", hint="Define the server in this project")
            value = wider.get(key) if on else {"url": "http://localhost/off", "command": "off"}[key]
            self.claim(slot, Claim(label, {key: value, "enabled": on}, detail=str(ON if on else OFF)), project)

    def _enabled_for_user(self, name: str, entry: dict[str, Any]) -> bool:
        switch = self._setting(None, "mcp_servers", name, "enabled")
        if claim := self.context.claims.get(switch):
            return bool(claim.value)
        return (self.context.original(switch) if switch in self.context.records else entry.get("enabled")) is not False

    def over(self, entry: dict[str, Any], wider: Any) -> dict[str, Any]:
        resets = {"args": [], "env_vars": [], "enabled": True}
        return entry | {key: value for key, value in resets.items() if key in wider and key not in entry}

    def check_project_entry(self, wider: Any, entry: Any) -> None:
        _check_transports(wider, entry)
        if not (isinstance(wider, dict) and isinstance(entry, dict)) or entry.get("enabled") is False:
            return
        if not entry.keys() & {"command", "url"}:
            return  # it only adjusts the user's server, so the merge is meant
        for key, value in wider.items():
            merged = isinstance(value, dict) and isinstance(entry.get(key), dict) and value.keys() - entry[key].keys()
            if merged or (key not in entry and key not in _HARMLESS):
                raise Failure(f"it would merge the user's `{key}` into the project's entry", hint=_RENAME)

    def claim_servers(self) -> None:
        super().claim_servers()
        context, place = self.context, self._setting(None, "mcp_servers")
        defined = [rule for rule in context.manifest.base.mcp.all if place.child(rule.name) in context.claims]
        # A project that the manifest does not mention can be broken by the user's file as well.
        for folder in self._trusted - {project.path for project in context.projects} if defined else ():
            with suppress(Failure):  # its own faults are not ours to report
                there = self._setting(folder, "mcp_servers")
                entries = self.entries(there) if there.path != place.path else {}
                for rule in (rule for rule in defined if rule.name in entries):
                    with self.refusing(rule.name, rule):
                        _check_transports(context.claims[place.child(rule.name)].value, entries[rule.name], there.path)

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
            self.context.notes.append(Problem(message))

    def inherited_variables(self) -> dict[str, str]:
        return {name: value for name, value in self.machine.env.items() if name in _INHERITED}


AGENT = Codex
FORMATS = {"config": Config}
