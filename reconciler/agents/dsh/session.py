"""One launch of dsh with a session layer: an overlay patch, and a folder of skills that it mounts."""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from reconciler.agents.dsh.expressions import Condition, read_condition
from reconciler.agents.dsh.home import Home, Located
from reconciler.agents.dsh.rows import read_row, write_row
from reconciler.agents.dsh.scope import PLUGIN, hidden_servers
from reconciler.agents.dsh.servers import ServerClaims
from reconciler.claims.agent import Agent
from reconciler.claims.contents import Contents, generated, is_stub
from reconciler.claims.slots import Content
from reconciler.core.layers import key_of
from reconciler.core.problems import Code, Problem
from reconciler.core.references import required_variables
from reconciler.core.servers import Server
from reconciler.core.skills import OFF, ON, Flags, Skill
from reconciler.disk import read_file
from reconciler.formats.yaml_emit import block
from reconciler.manifest.layers import Layer, Rule, Rules, inherit, is_glob, localized
from reconciler.sources.gather import Stock

SHOW = "DSH_SKILLMCP_SHOW"
_PROGRAM = r"(?:[^=]*[/\\])?dsh(?:\.\w+|@[\w.-]+)?"


class Session:
    """What the session `layers` change, for a launch in `folder`."""

    def __init__(
        self, dsh: Agent, home: Home, layers: Sequence[Layer], folder: str, profile: str | None, stock: Stock
    ) -> None:
        self.dsh, self.context, self.layers, self.profile = dsh, dsh.context, layers, profile
        self.home, self.folder, manifest = home, folder, self.context.manifest
        project = self.context.project_at(self.folder)
        self.stack = manifest.stack(profile, key_of(project.layer.name, "project") if project else None, layers)
        self.contents = Contents(self.context, stock.chosen)
        self.skills: dict[str, tuple[Skill, Flags]] = {}
        self.servers: dict[str, Server | bool] = {}
        self.available: set[str] = set()
        """The manifest's names of the servers that have a row or a definition here."""
        self.overlay: list[dict[str, Any]] = []
        self.shown: list[str] = []
        self.hidden: list[str] = []
        if any(layer.skills.all for layer in layers):
            self._decide_skills([layer.skills for layer in self.stack])
        if any(layer.mcp.all for layer in layers):
            self._decide_servers([layer.mcp for layer in self.stack])

    def _decide_skills(self, stack: list[Rules]) -> None:
        context, dsh = self.context, self.dsh
        here = self._skills_in([dsh.project_root(self.folder), None])
        # One `dsh web` can open the manifest's other projects too.
        seen = self._skills_in([project.path for project in context.projects]) | here
        for name in {**self.contents.offered, **seen}:
            if choice := self.contents.choose(dsh, stack, name):
                skill, setting, flags = choice
            elif name in seen:
                skill = seen[name]
                setting = inherit(stack, dsh.name, dsh.machine, name, skill.source)
                flags = OFF if is_stub(skill) else setting.flags(self.contents.original_flags(skill))
                named = any(rule and not is_glob(rule.name) for rule in setting)
                if not (name in here or named or flags == OFF):  # a glob takes no skill out of its project
                    continue
            else:
                continue
            if any(map(setting.decided_in, self.layers)):
                self.skills[name] = skill, flags

    def _skills_in(self, folders: Sequence[str | None]) -> dict[str, Skill]:
        """The first skill of each name, looking past our stubs."""
        context, dsh = self.context, self.dsh
        seen: dict[str, Skill] = {}
        for root in (root for folder in folders for root in dsh.skill_roots(folder)):
            for skill in dsh.skills_in(context.disk.real(root)):
                record = context.placed.get(skill.path)
                if dsh.loads(skill) and (skill.metadata.name not in seen or is_stub(seen[skill.metadata.name])):
                    seen[skill.metadata.name] = skill._replace(source=record.source if record else None)
        return seen

    def _limits(self) -> list[list[Any]]:
        """For skills that only dsh will meet: each bare entry, strongest first, and who loses the skill by it."""
        limits = []
        for layer in reversed(self.layers):
            last_first = layer.skills.all[::-1]
            for rule in sorted(last_first, key=lambda rule: is_glob(rule.name)):
                flags = {"modelInvocable": rule.model, "userInvocable": rule.user}
                lost = {key: False for key, flag in flags.items() if (rule.on if flag is None else flag) is False}
                if not rule.source and rule.applies(self.dsh.name, self.dsh.machine):
                    limits.append([rule.name, lost])
        return limits

    def _decide_servers(self, stack: list[Rules]) -> None:
        context, dsh = self.context, self.dsh
        row_names = ServerClaims(dsh, self.home).names
        hidden_here = hidden_servers(self.home.scopes, self.profile, self.folder)
        rows: dict[str, list[Located]] = {}  # by the manifest's name, which a project's row may not have
        in_projects = set()
        for located in self.home.rows:
            if (name := located.row.server_name) and (not self.profile or located.profile in (None, self.profile)):
                record = context.records.get(located.slot)
                rows.setdefault(record.label.name if record else name, []).append(located)
                if record and record.label.layer.startswith("project:"):
                    in_projects.add(record.label.name)
        for name in dict.fromkeys([*(rule.name for rules in stack for rule in rules.all if rule.server), *rows]):
            setting = inherit(stack, dsh.name, dsh.machine, name)
            switch, rule = setting.switch, setting.definition
            if rule or name in rows:
                self.available.add(name)
            if not switch or not any(map(setting.decided_in, self.layers)):
                continue
            if not setting.on:
                for located in rows.get(name, ()):
                    self._switch(located, None, hide=True)
            elif rule or not (name in in_projects and is_glob(switch.name)):  # a glob takes none out of its project
                row_name = row_names.get((rule.layer, name), name) if rule else name
                self._run(row_name, switch, rule, rows.get(name, []))
                # A project that has its own server of this name keeps that one alone.
                kind = rule.layer.partition(":")[0] if rule else None
                if kind == "session" or name not in in_projects or row_name in hidden_here:
                    self.shown.append(row_name)

    def _run(self, name: str, switch: Rule, rule: Rule | None, rows: list[Located]) -> None:
        """Switch on the row that holds this definition, or add one."""
        redefined = rule and rule.layer.startswith("session:")
        running = False
        for located in rows:
            named = located.row.server_name == name
            if redefined or (named and rule and located.profile != key_of(rule.layer, "profile")):
                self._switch(located, None, hide=not named)
            elif named:
                self._switch(located, switch)
                running = True
        if rule and rule.server and not running:
            server = self.servers[name] = localized(rule.server, self.context.manifest.folder, self.dsh.machine)
            self.overlay.append({"insert": [write_row(f"skillmcp_run-{name}", name, server, Condition())]})
            self.dsh.warn_of_unset(rule, server, "skips")

    def _switch(self, located: Located, on: Rule | None, *, hide: bool = False) -> None:
        """`on` is the entry that switches the row on. With `hide`, it is enough that no agent sees it."""
        name, row = str(located.row.server_name), located.row
        self.servers[name] = bool(on)
        condition = read_condition(self.home.effective(located).get("disabled"))
        if not condition.profiles and condition.off != bool(on):
            return
        if hide and not row.id:  # an overlay can address a row only by its id
            self.hidden.append(name)
            return
        if not row.id or (on and row.in_disabled_group):
            cause = "is in a group that is switched off" if row.id else "has no id"
            message = f"server {name} {cause}, so a launch cannot switch it {ON if on else OFF}"
            hint = "Switch the group on." if row.id else "Give its row an id."
            self.context.problems.append(Problem(Code.UNSUPPORTED, message, located.patch.path, located.line, hint))
        server = read_row(row.data)
        if on:
            self.dsh.warn_of_unset(on._replace(name=name), server, "skips")
        guarded = Condition(not on, (), tuple(required_variables(server)), condition.other)
        self.overlay.append({"id": row.id, "disabled": guarded.written()})

    def files(self, folder: str) -> dict[str, Content]:
        """What to write under `folder`, by path."""
        skills = os.path.join(folder, "skills")
        contents: dict[str, Content] = {skills: {}}
        for name, (skill, flags) in self.skills.items():
            self.contents.switched[skill.file] = skill.metadata.flags  # no plan is applied, so its file stays as it is
            if flags != OFF:
                content = self.contents.of(self.dsh, skill, flags)
                contents[os.path.join(skills, name + ".md" * (content == skill.file))] = content
        off = [name for name, (_, flags) in self.skills.items() if flags == OFF]
        config = {"skills": skills, "off": off, "limits": self._limits(), "hide": self.hidden}
        mount = {"insert": [{"id": "skillmcp_run", "name": "./scope.mjs", "config": config}]}
        overlay = [*self.overlay, *([mount] if self.skills or config["limits"] or self.hidden else [])]
        files = {"patch.yml": generated(block(overlay, "") or "[]\n"), "scope.mjs": read_file(PLUGIN)}
        return contents | {os.path.join(folder, "overlay"): {name: file for name, file in files.items() if file}}

    def command(self, command: Sequence[str], folder: str) -> list[str]:
        at = CommandLine.of(command).options_at
        return [*command[:at], "--patch", os.path.join(folder, "overlay", "patch.yml"), *command[at:]]

    @property
    def variables(self) -> dict[str, str]:
        return {SHOW: ",".join(self.shown)}


class CommandLine(NamedTuple):
    profile: str | None
    options_at: int
    """Where our `--patch` goes: after the profile and the user's own patches, before the app's arguments."""

    @staticmethod
    def of(command: Sequence[str]) -> "CommandLine":
        programs = (i for i, word in enumerate(command) if re.fullmatch(_PROGRAM, word))
        at, profile = next(programs, 0) + 1, None
        if at < len(command) and not command[at].startswith("-"):
            at, profile = at + 1, command[at]
        while at < len(command) and (option := command[at].partition("="))[0] in ("--profile", "--patch"):
            value = option[2] if option[1] else "".join(command[at + 1 : at + 2])
            profile = value if option[0] == "--profile" else profile
            at += 1 if option[1] else 2
        return CommandLine(profile, at)
