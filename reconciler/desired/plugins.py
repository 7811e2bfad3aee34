"""The claims for the skills and servers of plugins, and warnings of what a manifest would install twice."""

import os
from functools import cached_property

from reconciler.agents.agent import Agent
from reconciler.agents.places import SwitchSlot, allowed_by, is_anothers
from reconciler.agents.plugins import Provided
from reconciler.agents.server_maps import ServerMaps
from reconciler.core.claims import Claim, Claims, InGit
from reconciler.core.layers import Kind, Label, is_glob
from reconciler.core.problems import Code, Failure
from reconciler.core.servers import Server
from reconciler.core.skills import OFF, ON, OVERLAY_PREFIX, Flags, on_or_off, plain_name
from reconciler.core.slots import FOLDER, Role, Slot
from reconciler.desired.skills.content import stub
from reconciler.manifest.inheritance import Setting, inherit, only_globs_reach
from reconciler.manifest.model import Rule
from reconciler.observed.projects import Project


class PluginLayer:
    """One agent's plugins in the global layer, or in one project."""

    def __init__(self, agent: Agent, project: Project | None, claims: Claims) -> None:
        self._agent, self._project, self._claims, self._inputs = agent, project, claims, agent.skills.inputs
        self._folder = project.path if project else None
        base = self._inputs.manifest.base
        self._stack = [base, project.layer] if project else [base]

    def claim(self) -> None:
        for one in self._agent.provided(self._folder):
            setting = self._setting(one.kind, one.key)
            # A rule that defines a server is about that server, and not about a plugin's of the same name.
            if setting.decided_in(self._stack[-1]) and not (one.is_an_entry or setting.definition):
                self._switch(one, setting)
            if one.plugin.on and one.enabled and self._allowed(one) != OFF:
                self._point_out_namesake(one)

    def _setting(self, kind: Kind, name: str) -> Setting:
        return inherit([layer.rules(kind) for layer in self._stack], self._agent.name, self._inputs.machine, name)

    def _switches(self, one: Provided) -> list[SwitchSlot]:
        return one.switches(self._agent.skills, self._folder)

    def _allowed(self, one: Provided) -> Flags:
        """What the agent's switches and our stubs allow, once the claims so far are applied."""
        if one.skill and any(self._stub_slot(one, folder) in self._claims.by_slot for folder in {self._folder, None}):
            return OFF
        switches = self._switches(one) + (one.switches(self._agent.skills, None) if self._project else [])
        return allowed_by(switches, self._state_of)

    def _state_of(self, switch: SwitchSlot) -> Flags | None:
        return switch.state_of(self._inputs.ownership.once_applied(switch.slot, self._claims))

    def _switch(self, one: Provided, setting: Setting) -> None:
        skills, label = self._agent.skills, Label(self._agent.name, self._stack[-1].id, one.kind, one.key)
        own = one.own_state(skills)
        goal = skills.nearest_state(setting.flags(own)) if one.skill else on_or_off(setting.on)
        rule = setting.model or setting.user or setting.switch
        assert rule
        if goal == OFF:
            self._switch_off(one, label)
        else:
            self._switch_on(one, label)
        if one.plugin.on and own & self._allowed(one) != goal:
            self._say_it_cannot_be(one, rule, goal)
        elif not one.plugin.on and goal != OFF and not is_glob(rule.name) and rule.name not in self._ours[one.kind]:
            message = f"{one.name} stays off for {self._agent.title}, where its plugin {one.plugin.id} is off"
            self._warn(one.kind, one.key, Code.OVERRIDDEN, rule, message, "Switch the plugin on there.")

    def _switch_off(self, one: Provided, label: Label) -> None:
        switches = self._switches(one)
        can_hide = (self._project or not one.plugin.beats_global) and not one.is_told_apart
        stack = (layer.rules(one.kind) for layer in self._stack)
        if self._project and self._project.shared and only_globs_reach(stack, one.key):
            # The team's files must not tell which plugins a member has.
            switches = [
                switch for switch in switches if not self._agent.skills.places.is_shared(switch, self._project.path)
            ]
        if switches:
            self._set(switches[0], OFF, label)
        elif one.skill and self._agent.spec.skills.hides_by_stub and can_hide and one.key not in self._ours[one.kind]:
            in_git = InGit.HIDDEN if self._project else InGit.UNRELATED
            claim = Claim(label, stub(one.name), detail="off (a stub hides it)", in_git=in_git, only_ours=True)
            self._claims.add(self._stub_slot(one, self._folder), claim._replace(holds_back=True))

    def _stub_slot(self, one: Provided, folder: str | None) -> Slot:
        root = self._inputs.disk.real(self._agent.skills.own_root(folder))
        return Slot(FOLDER, os.path.join(root, OVERLAY_PREFIX + one.key))

    def _switch_on(self, one: Provided, label: Label) -> None:
        for switch in self._switches(one):
            is_needed = self._state_of(switch) == OFF or (switch.overrides_wider and self._allowed(one) == OFF)
            is_free = is_needed and switch.slot not in self._claims.by_slot
            if is_free and not is_anothers(switch, label, self._agent.spec, self._inputs.ownership, self._claims):
                self._set(switch, ON, label)

    def _set(self, switch: SwitchSlot, state: Flags, label: Label) -> None:
        claim, servers = Claim(label, switch.values[state], Role.SWITCH, str(state)), self._agent.servers
        if label.kind is Kind.SKILL or not isinstance(servers, ServerMaps):
            self._claims.add(switch.slot, claim._replace(in_git=InGit.SHAREABLE) if self._project else claim)
            return
        try:
            servers.claim(self._claims, switch.slot, claim, self._project)
        except Failure as failure:
            if failure.problem.path:  # otherwise the switch would reach beyond the project, and is left alone
                raise

    def _say_it_cannot_be(self, one: Provided, rule: Rule, goal: Flags) -> None:
        """For a glob, once for each plugin."""
        what = f"the {one.kind.noun}s" if is_glob(rule.name) else f"{one.kind.noun} {one.name}"
        where = " in one project" if self._project else ""
        message = f"{self._agent.title} has no way to make {what} of plugin {one.plugin.id} {goal}{where}"
        hint = "Switch the whole plugin there."
        has_project_switch = one.plugin.beats_global or one.switches(self._agent.skills, self._inputs.manifest.folder)
        if goal == OFF and not self._project and has_project_switch:
            hint = "Switch it off in a project, or switch the whole plugin off there."
        self._warn(one.kind, one.key, Code.UNSUPPORTED, rule, message, hint)

    @cached_property
    def _ours(self) -> dict[Kind, set[str]]:
        """The names that the manifest installs for the agent here."""
        layers = {layer.id for layer in self._stack}
        names: dict[Kind, set[str]] = {Kind.SKILL: set(), Kind.SERVER: set()}
        for claim in self._claims.by_slot.values():
            agent, layer, kind, name = claim.label
            is_installed = claim.role is Role.ENTRY and claim.value and not claim.only_ours
            if is_installed and agent == self._agent.name and layer in layers:
                names[kind].add(name)
        return names

    def _point_out_namesake(self, one: Provided) -> None:
        rule, name = None, None
        if one.skill:
            name = next(
                (name for name in (one.skill.name, plain_name(one.short_name)) if name in self._ours[one.kind]), None
            )
        else:
            rule = self._namesake_server(one)
            name = rule.name if rule else None
        if name:
            message = f"{self._agent.title} has {one.kind.noun} {name} from its plugin {one.plugin.id} too"
            also = ", and uses that one" if one.wins(self._agent.skills) else ""
            also = f", as {one.name}" if one.name != name else also
            self._warn(
                one.kind,
                name,
                Code.CLASH,
                rule,
                message + also,
                f"Keep this entry from {self._agent.name} with `agents`, or drop the plugin.",
            )

    def _namesake_server(self, one: Provided) -> Rule | None:
        """The rule for a server of the same name, or one that runs the same thing."""
        assert one.server
        for rule in (rule for layer in self._stack for rule in layer.servers.all):
            if rule.server and (rule.name == one.short_name or _what_runs(rule.server) == _what_runs(one.server)):
                setting = self._setting(Kind.SERVER, rule.name)
                if setting.on and setting.definition is rule:
                    return rule
        return None

    def _warn(self, kind: Kind, name: str, code: Code, rule: Rule | None, message: str, hint: str) -> None:
        self._claims.warn(kind, name, self._inputs.manifest.problem(code, rule, message, hint))


def _what_runs(server: Server) -> list[str]:
    return [str(text) for field, text in server.texts() if field.startswith(("command", "args", "url"))]
