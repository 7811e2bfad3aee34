"""Codex. It expands nothing, and one invalid entry stops its whole configuration from loading."""

import os
from collections.abc import Container, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from reconciler.changes import Label, Vocabulary
from reconciler.claims.agent import Toggle
from reconciler.claims.config_agent import ConfigAgent, ServerMap
from reconciler.claims.contents import generated
from reconciler.claims.context import Project
from reconciler.claims.entries import read_entry, reader, seconds, spelled
from reconciler.claims.slots import Claim, Slot
from reconciler.credentials import spans_in
from reconciler.disk import content_of, files_of, read_file, within
from reconciler.errors import Failure, Problem
from reconciler.formats import tree, yaml_edit
from reconciler.formats.documents import TomlConfig
from reconciler.formats.text import decode
from reconciler.formats.yaml_read import Yaml
from reconciler.manifest.layers import Rule, inherit, is_glob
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
_RENAME = "Give one of the two servers another name"
_IMPLICIT = ("policy", "allow_implicit_invocation")
_PERSONAL = "a switch in the file that the team shares must fit each member's own entry, or their Codex cannot load"
_PERSONAL_HINT = "Drop the switch, or define the server in this project"
_literal = reader(r"(?!)")


_STAND_INS = {"url": "http://localhost/off", "command": "off"}


class Config(ServerMap, TomlConfig):
    key = "mcp_servers"
    vocabulary = Vocabulary("mcp_servers env skills config name path enabled http localhost projects")

    def shown(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        return {} if any(fields == {key: value, "enabled": False} for key, value in _STAND_INS.items()) else fields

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


def _bars_model(policy: File | None) -> bool:
    with suppress(Failure):  # a file that cannot be parsed sets no policy
        return bool(policy and tree.dig(Yaml(decode(content_of(policy)), any_tag=True).data, _IMPLICIT) is False)
    return False


def _with_policy(files: dict[str, File], *, implicit: bool) -> dict[str, File]:
    document = Yaml(decode(content_of(files[_POLICY])) if _POLICY in files else "", any_tag=True)
    tree.dig(document.data, _IMPLICIT)  # refuses a file of another shape
    wanted = tree.edited(document.data or {}, {_IMPLICIT: implicit}, {})
    return files | {_POLICY: generated(yaml_edit.rewrite(document, wanted, {}))}


def _transport(entry: Any) -> str | None:
    return next((key for key in _STAND_INS if isinstance(entry, dict) and key in entry), None)


def _stand_in(wider: Any) -> dict[str, Any]:
    """Switches a wider entry off. A lone `enabled` would be fatal once that entry is gone."""
    key = _transport(wider) or "command"
    return {key: _STAND_INS[key], "enabled": False}


def _clash(first: Any, second: Any) -> bool:
    return {_transport(first), _transport(second)} == _STAND_INS.keys()


def _check_merge(wider: Any, entry: Any, whose: str) -> None:
    if not (isinstance(wider, dict) and _transport(entry)) or entry.get("enabled") is False or _clash(wider, entry):
        return  # without a command or url it only adjusts the wider server, so the merge is meant
    for key, value in wider.items():
        merged = isinstance(value, dict) and isinstance(entry.get(key), dict) and value.keys() - entry[key].keys()
        if merged or (key not in entry and key not in _HARMLESS):
            raise Failure(f"it would merge {whose} `{key}` into the project's entry", hint=_RENAME)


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
        return super().loads(skill) and _is_plain(skill)

    def flags_of(self, skill: Skill, project: str | None) -> Flags:
        barred = _bars_model(read_file(os.path.join(skill.entry, _POLICY)))
        return super().flags_of(skill, project) & (USER_ONLY if barred else ON)

    def opened_to_model(self, skill: Skill) -> Skill | None:
        policy = skill.listed().get(_POLICY) if skill.listed else read_file(os.path.join(str(skill.target), _POLICY))
        if not _bars_model(policy):
            return None
        return skill._replace(listed=lambda: _with_policy(files_of(skill), implicit=True))

    def nearest(self, flags: Flags) -> Flags:
        return ON if flags.model else flags

    def can_link(self, skill: Skill, flags: Flags) -> bool:
        return flags.model and _is_plain(skill)

    def adapt(self, files: dict[str, File], flags: Flags) -> dict[str, File]:
        if (data := content_of(files[SKILL_FILE])).startswith(b"\xef\xbb\xbf"):
            files[SKILL_FILE] = generated(decode(data[3:]))
        return files if flags.model else _with_policy(files, implicit=False)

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
            if project and project.shared and self._setting(None, Config.key, label.name) not in self.context.claims:
                raise Failure(_PERSONAL, hint=_PERSONAL_HINT)
            key = _transport(wider) or "command"
            if on and spans_in(str(wider.get(key))):
                raise Failure(f"its {key} holds a credential", hint="Define the server in this project")
            entry = {key: wider.get(key), "enabled": True} if on else _stand_in(wider)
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
        _check_merge(wider, entry, "the user's")

    def claim_servers(self) -> None:
        super().claim_servers()
        manifest, projects = self.context.manifest, self.context.projects
        if any(layer.mcp.all for layer in (manifest.base, *(project.layer for project in projects))):
            _Merge(self).check(self._trusted)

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

    def inherited_variables(self, folder: str | None = None) -> dict[str, str]:
        return {name: value for name, value in self.machine.env.items() if name in _INHERITED}


class _Merge:
    """Codex merges the user's file with each one from the top of the repository down to where it works."""

    def __init__(self, codex: Codex) -> None:
        self.codex, self.context = codex, codex.context
        self.projects = {project.path: project for project in self.context.projects}
        self.claimed: dict[str, dict[str, Any]] = {}
        """By file, the entries that this manifest wants."""
        for slot, claim in self.context.claims.items():
            if slot.format == "codex.config" and slot.selector[:-1] == (Config.key,):
                self.claimed.setdefault(slot.path, {})[slot.selector[-1]] = claim.value
        self._entries: dict[str | None, dict[str, Any]] = {}

    def check(self, trusted: set[str]) -> None:
        # A project that the manifest does not mention can be broken by the user's file as well.
        for folder in sorted(trusted | self.projects.keys()):  # outer before inner
            if self._place(folder) == self._place(None):
                continue
            outers = self._outer_folders(folder)
            for wider in (None, *outers):
                for name in sorted(self.entries(folder).keys() & self.entries(wider).keys()):
                    self._check_pair(name, wider, folder)
            if project := self.projects.get(folder):
                self._refuse_idle_switches(project)
                for outer in outers:
                    self._keep_out(outer, project)

    def _place(self, folder: str | None) -> Slot:
        return self.codex.server_maps(folder)[0]

    def _ours(self, folder: str | None) -> dict[str, Any]:
        return self.claimed.get(self._place(folder).path, {})

    def entries(self, folder: str | None) -> dict[str, Any]:
        """As they will be."""
        if folder not in self._entries:
            place, found = self._place(folder), {}
            with suppress(Failure):  # where the file matters to us, that is reported already
                found = self.codex.entries(place)
            others = {name: entry for name, entry in found.items() if not self.context.mine(place.child(name))}
            self._entries[folder] = others | self._ours(folder)
        return self._entries[folder]

    def _outer_folders(self, folder: str) -> list[str]:
        """Nearest first."""
        top, outers = self.codex.project_root(folder), []
        while folder != top:
            outers.append(folder := os.path.dirname(folder))
        return [outer for outer in outers if self._place(outer) != self._place(None)]

    def _rule(self, name: str, folder: str | None) -> Rule | None:
        """The entry of this folder's own layer that speaks of the server."""
        project = self.projects.get(folder) if folder else None
        if folder and not project:
            return None
        layer = project.layer if project else self.context.manifest.base
        return inherit([layer.mcp], self.codex.name, self.codex.machine, name).switch

    def _check_pair(self, name: str, wider: str | None, folder: str) -> None:
        above, entry = self.entries(wider)[name], self.entries(folder)[name]
        rule = self._rule(name, folder) or self._rule(name, wider)
        if not _clash(above, entry):
            if wider and (name in self._ours(folder) or name in self._ours(wider)):
                with self.codex.refusing(name, rule):
                    _check_merge(above, entry, "the outer project's")
            return
        first, second = (self.codex.machine.short(self._place(one).path) for one in (wider, folder))
        reason = (
            f"one name for a stdio and an HTTP server, in {first} and {second}, stops its configuration from loading"
        )
        hint = _RENAME
        for one, file in ((above, first), (entry, second)):
            if one == _stand_in(one):
                hint = f"The entry in {file} only switches the server off. Remove it, and the switch that wrote it"
        if rule:
            self.codex.refuse(name, rule, reason, hint)
        elif folder in self.projects:
            self.context.warnings.append(Problem(f"Codex cannot use server {name}: {reason}", hint=f"{hint}."))

    def _refuse_idle_switches(self, project: Project) -> None:
        """A team's switch that matches nothing on this machine would fail only for other members."""
        for rule in project.layer.mcp.all if project.shared else ():
            known = rule.name in self.entries(None) or rule.name in self.entries(project.path)
            is_switch = rule.on is False and not rule.server and not is_glob(rule.name)
            if is_switch and not known and rule.applies(self.codex.name, self.codex.machine):
                self.codex.refuse(rule.name, rule, _PERSONAL, _PERSONAL_HINT)

    def _keep_out(self, outer: str, project: Project) -> None:
        """Only the nearest project counts, so hide what this manifest gives an outer one."""
        context, place, here = self.context, self._place(project.path), self.entries(project.path)
        is_teams = context.disk.tracked(place.path) or context.opposite_writer(place.path, project)
        for name, entry in self._ours(outer).items():
            is_global = name in self.entries(None)
            if _transport(here.get(name)) or (entry.get("enabled") is False and not is_global):
                continue
            if is_global or name in here or (is_teams and not project.shared):
                inner, around = map(context.machine.short, (project.path, outer))
                message = f"Codex adds nested projects up, so in {inner} server {name} is as it is in {around}"
                context.warnings.append(context.at(self._rule(name, outer), message, "Define it in both projects."))
            else:
                here[name] = _stand_in(entry)
                label = Label(self.codex.name, project.layer.name, "mcp", name)
                self.codex.claim(place.child(name), Claim(label, here[name], detail=str(OFF)), project)


AGENT = Codex
FORMATS = {"config": Config}
