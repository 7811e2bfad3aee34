"""The form that each server takes in an agent that keeps its servers in maps: its own, or the bridge."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property

from reconciler.agents.bridging import TeamFile, Written
from reconciler.agents.server_maps import ServerMaps
from reconciler.agents.team_paths import TeamSpelling
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Kind, Label
from reconciler.core.problems import Code, Failure
from reconciler.core.references import variables_of
from reconciler.core.servers import Server
from reconciler.core.slots import Role, Slot
from reconciler.core.tools import ToolSwitches, deny_list, simplified
from reconciler.manifest.inheritance import inherit, own_tools
from reconciler.manifest.model import Rule
from reconciler.observed.projects import Project

_Definitions = list[tuple[Rule, Project | None]]
"""The definitions of one name, the global one first."""


class ServerForms:
    """One agent's entries. A name that several layers define is looked at in all of them together."""

    def __init__(self, maps: ServerMaps, claims: Claims) -> None:
        self.maps, self.claims, self._inputs = maps, claims, maps.inputs
        self._clashes: dict[str, str | None] = {}

    def written(self, rule: Rule, project: Project | None, *, on: bool, by_switch: bool = False) -> Written:
        """The entry for a definition, in this project's map or else the user's."""
        server = self._inputs.localized(rule)._replace(enabled=on or by_switch)
        if on:
            self.maps.variables.report_unset(self.claims, rule, server, "cannot configure")
        if rule.name not in self._clashes:
            self._clashes[rule.name] = self._clash_of_forms(rule.name)
        written = self._written(rule, server, project, self._clashes[rule.name])
        for caveat in self.maps.dialect.caveats(rule.name, written.server, self.maps.variables.values()):
            self.claims.warn(Kind.SERVER, rule.name, caveat)
        if on and written.recipe and self.maps.bridging.splits_arguments and " " in self._inputs.machine.program:
            self._warn_of_split_program(rule)
        return written

    def _warn_of_split_program(self, rule: Rule) -> None:
        message = f"{self.maps.spec.title} cannot start the bridge for server {rule.name}: skillmcp's path has a space"
        hint = "Install skillmcp in a folder whose path has none."
        self.claims.warn(Kind.SERVER, rule.name, self._inputs.manifest.problem(Code.UNSUPPORTED, rule, message, hint))

    def bridged(self, rule: Rule, project: Project | None, reason: str) -> Written:
        """The entry that every agent would write alike: it starts the bridge, and relies on no other setting."""
        return self._whole(rule, self._inputs.localized(rule), project, reason)

    def _written(self, rule: Rule, server: Server, project: Project | None, reason: str | None = None) -> Written:
        if server.tools and simplified(server.tools) == self._denied_globally(rule.name):
            server = server._replace(tools={})
        return self._whole(rule, server, project, reason or self._breaking_value(server, project))

    def _breaking_value(self, server: Server, project: Project | None) -> str | None:
        """Why a reference is not safe with this agent. A team's file must be safe with any member's values."""
        pattern = self.maps.spec.entries.references.breaks_on
        for name in sorted(variables_of(server)) if pattern else ():
            if project and project.shared:
                return f"a quote in a member's value of {name} would break its settings"
            if re.search(str(pattern), self.maps.variables.values().get(name, "")):
                return f"the value of {name} would break its settings"
        return None

    def _whole(self, rule: Rule, server: Server, project: Project | None, reason: str | None) -> Written:
        assert rule.server
        team = None
        if project and project.shared:
            way = os.path.relpath(self._inputs.manifest.path, project.path).replace(os.sep, "/")
            team = TeamFile(way, as_declared=rule.server)
            portable = TeamSpelling(self.maps.spec, self._inputs, project).portable(rule, server)
            if not portable:
                reason = reason or "it has no spelling of that path for a file that a team shares"
            server = portable or server
        return self.maps.bridging.written(rule.name, server, self.maps.entry_for, reason=reason, team=team)

    # One name in several layers

    @cached_property
    def _in_projects(self) -> dict[str, _Definitions]:
        """By name, the definitions that projects have, or derive by switching tools."""
        base = self._inputs.manifest.base.servers
        found: dict[str, _Definitions] = {}
        for project in self._inputs.projects.present:
            rules = project.layer.servers
            candidates = [*rules.all, *base.all] if rules.with_tools else rules.all
            for name in dict.fromkeys(rule.name for rule in candidates if rule.server):
                rule = inherit([base, rules], self.maps.name, self._inputs.machine, name).definition
                if rule and rule.layer == project.layer.id:
                    found.setdefault(name, []).append((rule, project))
        return found

    def _global(self, name: str) -> Rule | None:
        return inherit([self._inputs.manifest.base.servers], self.maps.name, self._inputs.machine, name).definition

    def _clash_of_forms(self, name: str) -> str | None:
        if name not in self._in_projects:
            return None
        wider = self._global(name)
        definitions = [(wider, None), *self._in_projects[name]] if wider else self._in_projects[name]
        if len(definitions) < 2:
            return None
        with suppress(Failure):  # each layer reports its own
            entries = [self._written(rule, self._inputs.localized(rule), project) for rule, project in definitions]
            return self.maps.clash_of_forms(entries)
        return None

    # Tools that the agent's own settings deny

    @cached_property
    def _others_entries(self) -> dict[str, set[str | None]]:
        """By name, the known projects that have a server which is not ours. None is the global layer."""
        maps, found = self.maps, defaultdict(set)
        for project in (None, *(project.path for project in self._inputs.projects.present), *maps.known_projects()):
            for servers in maps.maps(project):
                with suppress(Failure):  # where the file matters to us, that is reported already
                    for name, entry in maps.others_entries(servers).items():
                        if not maps.is_a_switch(entry):
                            found[name].add(project)
        return dict(found)

    @cached_property
    def _all_names(self) -> set[str]:
        """The agent's names of the servers that it will have, in any project that is known."""
        rules = self._inputs.manifest.rules(Kind.SERVER)
        return {*(self.maps.server_names.of(rule.name) for rule in rules if rule.server), *self._others_entries}

    def _beside(self, name: str, project: Project | None) -> set[str]:
        """The servers that a layer's switches for this one say nothing about. One may have the same name, in a project."""
        key = self.maps.server_names.of(name)
        defined_in = {None, *(one.path for _, one in self._in_projects.get(name, ()) if one)}
        has_namesake = not project and self._others_entries.get(key, set()) - defined_in
        return self._all_names if has_namesake else self._all_names - {key}

    def _denied_globally(self, name: str) -> ToolSwitches:
        """The global layer's switches, if the agent's list of denied tools takes them. No project can undo that list."""
        wider = self._global(name)
        tools = simplified(wider.server.tools) if wider and wider.server else {}
        restrictions, key = self.maps.restrictions, self.maps.server_names.of(name)
        if not (tools and restrictions.can_deny(key, tools)) or restrictions.denies_others_too(key, self._all_names):
            return {}
        in_projects = [simplified(rule.server.tools) for rule, _ in self._in_projects.get(name, ()) if rule.server]
        return tools if all(set(tools) <= set(deny_list(narrower) or ()) for narrower in in_projects) else {}

    def denials(self, name: str) -> list[Slot]:
        """The items of that list on which every entry of this server relies."""
        key = self.maps.server_names.of(name)
        return [self.maps.restrictions.denial(key, tool) for tool in self._denied_globally(name)]

    def claim_denials(self, label: Label, project: Project | None) -> None:
        """For a server of the manifest's. A denial of the user's is lifted only for a tool that the layer itself names."""
        rules = (project.layer if project else self._inputs.manifest.base).servers
        own = own_tools(rules, self.maps.name, self._inputs.machine, label.name)
        if not (own and self.maps.support.tool_denials):
            return
        key, denied = self.maps.server_names.of(label.name), self._denied_globally(label.name)
        for tool in () if project else denied:
            claim = Claim(label, True, Role.SWITCH, f"tools off: {', '.join(denied)}")
            self.claims.add(self.maps.restrictions.denial(key, tool), claim)
        # What is off globally and on in a project must leave the global list, which no project can undo.
        narrower = (
            [] if project else [one.server.tools for one, _ in self._in_projects.get(label.name, ()) if one.server]
        )
        if wanted := [name for tools in (own, *narrower) for name, on in tools.items() if on]:
            from reconciler.desired.tool_denials import users_denials

            denials = users_denials(self.maps, self.claims, label, project)
            denials.lift(own, list(dict.fromkeys(wanted)), ours=denied, others=self._beside(label.name, project))
