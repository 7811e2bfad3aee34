"""One launch of dsh with a session layer: an overlay patch, and a folder of skills that it mounts."""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from reconciler.agents.dsh.expressions import Condition, read_condition
from reconciler.agents.dsh.home import Home, Located
from reconciler.agents.dsh.rows import read_row, write_row
from reconciler.agents.dsh.scope import PLUGIN
from reconciler.agents.dsh.servers import ServerClaims
from reconciler.claims.agent import Agent
from reconciler.claims.contents import STUB_DESCRIPTION, Contents, generated, stub
from reconciler.claims.slots import Content
from reconciler.disk import read_file
from reconciler.errors import Problem
from reconciler.formats.yaml_emit import block
from reconciler.manifest.layers import Layer, Rules, inherit, localized
from reconciler.model import OFF, Flags, Server, Skill
from reconciler.references import required_variables
from reconciler.sources.gather import Stock

SHOW = "DSH_SKILLMCP_SHOW"


class Session:
    """What the session `layers` change, for a launch in `folder`."""

    def __init__(
        self, dsh: Agent, home: Home, layers: Sequence[Layer], folder: str, profile: str | None, stock: Stock
    ) -> None:
        self.dsh, self.context, self.layers, self.profile = dsh, dsh.context, layers, profile
        self.home, self.folder, manifest = home, folder, self.context.manifest
        project = self.context.project_at(self.folder)
        wider = [manifest.base, manifest.profiles.get(profile or ""), project.layer if project else None]
        self.stack = [*filter(None, wider), *layers]
        self.contents = Contents(self.context, stock.chosen)
        self.skills: dict[str, tuple[Skill, Flags]] = {}
        self.servers: dict[str, Server | bool] = {}
        self.overlay: list[dict[str, Any]] = []
        self.shown: list[str] = []
        if any(layer.skills.all for layer in layers):
            self._decide_skills([layer.skills for layer in self.stack])
        if any(layer.mcp.all for layer in layers):
            self._decide_servers([layer.mcp for layer in self.stack])

    def _decide_skills(self, stack: list[Rules]) -> None:
        context, dsh = self.context, self.dsh
        seen: dict[str, Skill] = {}
        # One `dsh web` can open the manifest's other projects too.
        folders = [dsh.project_root(self.folder), None, *(project.path for project in context.projects)]
        for root in (root for folder in folders for root in dsh.skill_roots(folder)):
            for skill in dsh.skills_in(context.disk.real(root)):
                record = context.placed.get(skill.entry)
                if dsh.loads(skill) and (skill.head.name not in seen or _is_stub(seen[skill.head.name])):
                    seen[skill.head.name] = skill._replace(source=record.source if record else None)
        for name in {**self.contents.offered, **seen}:
            if choice := self.contents.choose(dsh, stack, name):
                skill, setting, flags = choice
            elif name in seen:
                skill = seen[name]
                setting = inherit(stack, dsh.name, dsh.machine, name, skill.source)
                flags = OFF if _is_stub(skill) else setting.flags(self.contents.original_flags(skill))
            else:
                continue
            if any(map(setting.decided_in, self.layers)):
                self.skills[name] = skill, flags

    def _decide_servers(self, stack: list[Rules]) -> None:
        context, dsh = self.context, self.dsh
        claims = ServerClaims(dsh, self.home)
        rows: dict[str, list[Located]] = {}  # by the manifest's name, which a project's row may not have
        for located in self.home.rows:
            if (name := located.row.server_name) and (not self.profile or located.profile in (None, self.profile)):
                record = context.records.get(located.slot)
                rows.setdefault(record.label.name if record else name, []).append(located)
        for name in dict.fromkeys([*(rule.name for rules in stack for rule in rules.all if rule.server), *rows]):
            setting = inherit(stack, dsh.name, dsh.machine, name)
            if not any(map(setting.decided_in, self.layers)):
                continue
            rule = setting.definition
            redefined = rule and rule.layer.startswith("session:")
            row_name = claims.names.get((rule.layer, name), name) if rule else name
            running = False
            for located in rows.get(name, ()):
                in_layer = not rule or located.profile == (
                    rule.layer[8:] if rule.layer.startswith("profile:") else None
                )
                if not setting.on or redefined or (located.row.server_name == row_name and not in_layer):
                    self._switch(located, False)
                elif located.row.server_name == row_name:
                    self._switch(located, True)
                    running = True
            if setting.on and not (rule and rule.layer.startswith("project:")):
                self.shown.append(row_name)
            if setting.on and rule and rule.server and not running:
                server = self.servers[row_name] = localized(rule.server, context.manifest.folder, dsh.machine)
                self.overlay.append({"insert": [write_row(f"skillmcp_run-{row_name}", row_name, server, Condition())]})
                dsh.warn_of_unset(rule, server, "skips")

    def _switch(self, located: Located, on: bool) -> None:
        name, data = str(located.row.server_name), self.home.effective(located)
        self.servers[name] = on
        condition = read_condition(data.get("disabled"))
        if on and not (condition.off or condition.profiles):
            return
        if not located.row.id:
            message = f"server {name} has no id, so a launch cannot switch it"
            self.context.problems.append(Problem(message, located.patch.path, located.line, "Give its row an id."))
        guarded = Condition(not on, (), tuple(required_variables(read_row(located.row.data))), condition.other)
        self.overlay.append({"id": located.row.id, "disabled": guarded.written()})

    def files(self, folder: str) -> dict[str, Content]:
        """What to write under `folder`, by path."""
        skills = os.path.join(folder, "skills")
        contents: dict[str, Content] = {}
        for name, (skill, flags) in self.skills.items():
            content = stub(name) if flags == OFF else self.contents.of(self.dsh, skill, flags)
            contents[os.path.join(skills, name + ".md" * (content == skill.file))] = content
        mount = {"insert": [{"id": "skillmcp_run", "name": "./scope.mjs", "config": {"skills": skills}}]}
        overlay = [*self.overlay, *([mount] if self.skills else [])]
        files = {"patch.yml": generated(block(overlay, "") or "[]\n"), "scope.mjs": read_file(PLUGIN)}
        return contents | {os.path.join(folder, "overlay"): {name: file for name, file in files.items() if file}}

    def command(self, command: Sequence[str], folder: str) -> list[str]:
        at = CommandLine.of(command).options_at
        return [*command[:at], "--patch", os.path.join(folder, "overlay", "patch.yml"), *command[at:]]

    @property
    def variables(self) -> dict[str, str]:
        return {SHOW: ",".join(self.shown)}


def _is_stub(skill: Skill) -> bool:
    return skill.head.description == STUB_DESCRIPTION


class CommandLine(NamedTuple):
    profile: str | None
    options_at: int
    """Where our `--patch` goes: after the profile and the user's own patches, before the app's arguments."""

    @staticmethod
    def of(command: Sequence[str]) -> "CommandLine":
        programs = (i for i, word in enumerate(command) if re.search(r"(?:^|[/\\])dsh(?:\.\w+|@[\w.-]+)?$", word))
        at, profile = next(programs, 0) + 1, None
        if at < len(command) and not command[at].startswith("-"):
            at, profile = at + 1, command[at]
        while at < len(command) and (option := command[at].partition("="))[0] in ("--profile", "--patch"):
            value = option[2] if option[1] else "".join(command[at + 1 : at + 2])
            profile = value if option[0] == "--profile" else profile
            at += 1 if option[1] else 2
        return CommandLine(profile, at)
