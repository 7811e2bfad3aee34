"""One launch of dsh with session layers: an overlay patch, and a folder of skills that our plugin mounts."""

import os
import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from reconciler.agents.entries import Entry
from reconciler.agents.servers import AgentServers, SessionSkills
from reconciler.agents.specs.dsh.expressions import Condition, read_condition
from reconciler.agents.specs.dsh.home import Home, PatchRow
from reconciler.agents.specs.dsh.row_names import RowNames
from reconciler.agents.specs.dsh.rows import DSH, read_row, write_row
from reconciler.agents.specs.dsh.scope import plugin_files
from reconciler.core.claims import Claims
from reconciler.core.layers import is_glob
from reconciler.core.problems import Code
from reconciler.core.references import required_variables
from reconciler.core.servers import Server
from reconciler.core.skills import File, on_or_off
from reconciler.core.slots import Content, Tree
from reconciler.formats.yaml_emit import block
from reconciler.manifest.inheritance import inherit, strongest_first
from reconciler.manifest.model import Layer, Rule

_SHOW_VARIABLE = "DSH_SKILLMCP_SHOW"
_PROGRAM = r"(?:[^=]*[/\\])?dsh(?:\.\w+|@[\w.-]+)?"


class DshSession:
    """What the session `layers` change, for a launch in `folder`."""

    def __init__(
        self, home: Home, dsh: AgentServers, claims: Claims, layers: Sequence[Layer], folder: str, profile: str | None
    ) -> None:
        self._home, self._variables, self._claims, self._inputs = home, dsh.variables, claims, home.inputs
        self._dsh = dsh
        self.guarded_recipes: list[str] = []
        self._layers, self._folder, self._profile = layers, folder, profile
        self.servers: dict[str, Server | bool] = {}
        self.available: set[str] = set()
        self._overlay: list[Entry] = []
        self._shown: list[str] = []
        self._hidden: list[str] = []
        self._rows: dict[str, list[PatchRow]] = {}
        """By the manifest's name, which a project's row may not have."""
        self._in_projects: set[str] = set()
        if any(layer.servers.all for layer in layers):
            self._collect_rows()
            self._decide_servers()

    def _collect_rows(self) -> None:
        for one in self._home.rows:
            name = one.row.server_name
            if not name or (self._profile and one.profile not in (None, self._profile)):
                continue
            record = self._inputs.ownership.records.get(one.slot)
            self._rows.setdefault(record.label.name if record else name, []).append(one)
            if record and record.label.layer.project:
                self._in_projects.add(record.label.name)

    def _decide_servers(self) -> None:
        stack = [layer.servers for layer in self._inputs.projects.stack_at(self._folder, self._profile, self._layers)]
        defined = [rule.name for rules in stack for rule in rules.all if rule.server]
        row_names = RowNames(self._home, self._dsh.server_names)
        for name in dict.fromkeys([*defined, *self._rows]):
            setting = inherit(stack, DSH, self._inputs.machine, name)
            if setting.definition or name in self._rows:
                self.available.add(name)
            if setting.switch and any(map(setting.decided_in, self._layers)):
                self._decide(name, setting.switch, setting.definition, row_names)

    def _decide(self, name: str, switch: Rule, definition: Rule | None, row_names: RowNames) -> None:
        rows, is_a_projects = self._rows.get(name, []), name in self._in_projects
        if not switch.on:
            for one in rows:
                self._switch(one, None, hide=True)
            return
        if is_a_projects and not definition and is_glob(switch.name):  # a glob takes none out of its project
            return
        row_name = row_names.of(definition) if definition else name
        self._run(row_name, switch, definition, rows)
        is_hidden_here = any(one.hides(row_name, self._profile, self._folder) for one in self._home.scopings.values())
        # A project that has its own server of this name keeps that one alone.
        if (definition and definition.layer.session) or not is_a_projects or is_hidden_here:
            self._shown.append(row_name)

    def _run(self, name: str, switch: Rule, definition: Rule | None, rows: list[PatchRow]) -> None:
        """Switch on the row that holds this definition, or add one."""
        is_running = False
        for one in rows:
            has_name = one.row.server_name == name
            is_replaced = definition and (
                definition.layer.session or (has_name and one.profile != definition.layer.profile)
            )
            if is_replaced:
                self._switch(one, None, hide=not has_name)
            elif has_name:
                self._switch(one, switch)
                is_running = True
        if definition and definition.server and not is_running:
            server = self._inputs.localized(definition)
            self.servers[name] = server
            write = partial(write_row, f"skillmcp_run-{name}", name, condition=Condition())
            row = self._dsh.bridging.written(definition.name, server, write)
            self._overlay.append({"insert": [row.entry]})
            self.guarded_recipes += filter(None, [row.guarded_recipe])
            self._variables.report_unset(self._claims, definition, server, "skips")

    def _switch(self, one: PatchRow, on: Rule | None, *, hide: bool = False) -> None:
        """`on` is the rule that switches the row on. With `hide`, it is enough that no agent sees it."""
        name, row = str(one.row.server_name), one.row
        self.servers[name] = bool(on)
        condition = read_condition(self._home.effective(one).get("disabled"))
        if not condition.profiles and condition.off != bool(on):
            return
        if hide and not row.id:  # an overlay can address a row only by its id
            self._hidden.append(name)
            return
        if not row.id:
            self._refuse(one, "has no id", on, "Give its row an id.")
        elif on and row.in_disabled_group:
            self._refuse(one, "is in a group that is switched off", on, "Switch that group on in the patch.")
        server = read_row(row.data)
        if on:
            self._variables.report_unset(self._claims, on._replace(name=name), server, "skips")
        guarded = Condition(off=not on, variables=tuple(required_variables(server)), other=condition.other)
        self._overlay.append({"id": row.id, "disabled": guarded.written()})

    def _refuse(self, one: PatchRow, cause: str, on: Rule | None, hint: str) -> None:
        message = f"server {one.row.server_name} {cause}, so a launch cannot switch it {on_or_off(bool(on))}"
        self._claims.errors.append(one.problem(Code.UNSUPPORTED, message, hint))

    def _skill_limits(self) -> list[list[object]]:
        """For skills that only dsh will meet: each bare rule, strongest first, and who loses the skill by it."""
        limits: list[list[object]] = []
        stack = [layer.skills for layer in self._inputs.projects.stack_at(self._folder, self._profile, self._layers)]
        for layer in reversed(self._layers):
            for rule in strongest_first(layer.skills, stack, DSH, self._inputs.machine):
                flags = {"modelInvocable": rule.model, "userInvocable": rule.user}
                lost = {key: False for key, flag in flags.items() if (rule.on if flag is None else flag) is False}
                if not rule.source and rule.applies(DSH, self._inputs.machine):
                    limits.append([rule.name, lost])
        return limits

    def files(self, folder: str, skills: SessionSkills) -> dict[str, Content]:
        root, limits = os.path.join(folder, "skills"), self._skill_limits()
        overlay = list(self._overlay)
        if skills.contents or skills.off or limits or self._hidden:
            config = {"skills": root, "off": list(skills.off), "limits": limits, "hide": self._hidden}
            overlay.append({"insert": [{"id": "skillmcp_run", "name": "./scope.mjs", "config": config}]})
        patch = File.of_text(block(overlay, "") or "[]\n")
        contents: dict[str, Content] = {root: Tree({})}
        contents |= {os.path.join(root, name): content for name, content in skills.contents.items()}
        return contents | {os.path.join(folder, "overlay"): Tree({"patch.yml": patch, **plugin_files()})}

    def command(self, command: Sequence[str], folder: str) -> list[str]:
        at = CommandLine.of(command).options_at
        return [*command[:at], "--patch", os.path.join(folder, "overlay", "patch.yml"), *command[at:]]

    def variables(self) -> dict[str, str]:
        return {_SHOW_VARIABLE: ",".join(self._shown)}


class CommandLine(NamedTuple):
    """What we need to know of a command that starts dsh, perhaps through a wrapper."""

    profile: str | None
    options_at: int
    """Where our `--patch` goes: after the profile and the user's own patches, before the app's arguments."""

    @staticmethod
    def of(command: Sequence[str]) -> "CommandLine":
        programs = (index for index, word in enumerate(command) if re.fullmatch(_PROGRAM, word))
        at, profile = next(programs, 0) + 1, None
        if at < len(command) and not command[at].startswith("-"):
            at, profile = at + 1, command[at]
        while at < len(command):
            option, equals, value = command[at].partition("=")
            if option not in ("--profile", "--patch"):
                break
            if option == "--profile":
                profile = value if equals else "".join(command[at + 1 : at + 2])
            at += 1 if equals else 2
        return CommandLine(profile, at)
