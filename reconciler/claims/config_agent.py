"""Servers for an agent that keeps them in a map, with one file for the user and one for each project."""

from abc import abstractmethod
from typing import Any

from reconciler.changes import Label
from reconciler.claims.agent import Agent, Entry, Toggle
from reconciler.claims.context import Project
from reconciler.claims.entries import has_expression, with_extra
from reconciler.claims.slots import Claim, Slot
from reconciler.errors import Failure
from reconciler.formats.documents import Config
from reconciler.manifest.layers import Rule, Setting, inherit, localized
from reconciler.model import OFF, ON, Server


class ServerMap(Config):
    """A file whose server entries lie directly under `key`, at any depth."""

    key = "mcpServers"

    @staticmethod
    @abstractmethod
    def read(entry: Any) -> Server: ...

    def holds_server(self, selector: tuple[str, ...]) -> bool:
        return selector[-2:-1] == (self.key,)

    def meaning(self, selector: tuple[str, ...], value: Any) -> Any:
        return self.read(value).fields() if self.holds_server(selector) else value


class ConfigAgent(Agent):
    keeps_disabled = False
    """An entry can say that it is off. Otherwise a server that is off is left out."""

    @abstractmethod
    def server_maps(self, project: str | None, *, shared: bool = False) -> list[Slot]:
        """The maps that hold this layer's servers, the one that we write first."""

    @abstractmethod
    def write(self, name: str, server: Server) -> dict[str, Any]:
        """The agent's entry. Raises `Failure` for what the agent cannot express."""

    def server_toggles(self, name: str, project: str | None) -> list[Toggle]:
        return []

    def over(self, entry: dict[str, Any], wider: Any) -> dict[str, Any]:
        """A project's entry, with whatever it needs to replace the user's."""
        return entry

    def check_place(self, slot: Slot, project: str) -> None:
        """Raises `Failure` if writing this slot would reach beyond the project."""

    def check_project_entry(self, name: str, wider: Any, entry: Any) -> None:
        """Raises `Failure` if a project's entry cannot stand beside the user's."""

    def entries(self, place: Slot) -> dict[str, Any]:
        document = self.context.document(place)
        assert isinstance(document, ServerMap)
        return dict(document.children(place.selector))

    def is_off(self, name: str, project: str | None) -> bool:
        toggles = self.server_toggles(name, project)
        return any(self.context.document(t.slot).find(t.slot.selector) == t.states[OFF] for t in toggles)

    def servers(self, profile: str | None, project: str | None) -> list[Entry]:
        found: list[Entry] = []
        names = set()
        project = project and self.project_root(project)
        for layer in [project, None] if project else [None]:
            for place in self.server_maps(layer):
                document = self.context.document(place)
                assert isinstance(document, ServerMap)
                for name, entry in self.entries(place).items():
                    server = document.read(entry)
                    on = server.enabled and not any(self.is_off(name, where) for where in {None, project})
                    problem = None if server.command or server.url else "it has no usable command or url"
                    found.append(Entry(name, server, child(place, name), None, layer, on, name in names, problem))
                    names.add(name)
        return found

    def claim_servers(self) -> None:
        wider = self._claim_layer(None, {})
        for project in self.context.projects:
            self._claim_layer(project, wider)

    def _claim_layer(self, project: Project | None, wider: dict[str, Any]) -> dict[str, Any]:
        """Returns the layer's entries as they will be."""
        context, base = self.context, self.context.manifest.base
        layer = project.layer if project else base
        if not (
            layer.mcp.all or (project and wider) or (not project and any(p.layer.mcp.all for p in context.projects))
        ):
            return {}
        places = self.server_maps(project and project.path, shared=bool(project and project.shared))
        entries = {
            name: entry
            for place in reversed(places)
            for name, entry in self.entries(place).items()
            if not context.mine(child(place, name))
        }
        stack = [base.mcp, layer.mcp] if project else [base.mcp]
        for name in dict.fromkeys(
            [*(rule.name for rules in stack for rule in rules.all if rule.server), *entries, *wider]
        ):
            setting = inherit(stack, self.name, self.machine, name)
            try:
                if setting.decided_in(layer):
                    label = Label(self.name, layer.name, "mcp", name)
                    self._claim_server(label, setting, project, places[0], entries, wider)
                ours = setting.definition or setting.switch
                if ours and name in entries and name in wider:
                    self.check_project_entry(name, wider[name], entries[name])
            except Failure as failure:
                problem = failure.problems[0]
                if problem.path:
                    raise
                others = ", ".join(agent for agent in context.manifest.agents if agent != self.name)
                hint = f"{problem.hint}, or keep this entry from {self.name} with `agents: [{others}]`."
                rule = setting.definition if setting.on and setting.definition else setting.switch
                context.problems.append(
                    context.at(rule, f"server {name} cannot go to {self.title}: {problem.message}", hint)
                )
        return entries

    def _claim_server(
        self,
        label: Label,
        setting: Setting,
        project: Project | None,
        place: Slot,
        entries: dict[str, Any],
        wider: dict[str, Any],
    ) -> None:
        name, rule, on = label.name, setting.definition, bool(setting.on)
        defined_here = rule and rule.layer == label.layer
        base = inherit([self.context.manifest.base.mcp], self.name, self.machine, name)
        switched_on_here = rule and on and not base.on
        if rule and (defined_here or switched_on_here) and (on or (self.keeps_disabled and name not in wider)):
            entries[name] = self.over(self._entry(rule, on), wider[name]) if name in wider else self._entry(rule, on)
            self.claim(child(place, name), Claim(label, entries[name]), project)
            if on:
                self._claim_toggles(label, True, project, lift_only=True)
        elif name in entries or name in wider:
            self.switch_server(label, on, project, entries.get(name), wider.get(name))

    def claim(self, slot: Slot, claim: Claim, project: Project | None) -> None:
        if project:
            self.check_place(slot, project.path)
        in_project = project if project and slot.path != self.server_maps(None)[0].path else None
        self.context.claim(slot, claim, in_project, shared=True)

    def _entry(self, rule: Rule, on: bool) -> dict[str, Any]:
        assert rule.server
        server = localized(rule.server, self.context.manifest.folder, self.machine)._replace(enabled=on)
        extra = server.extra.get(self.name, {})
        if has_expression(extra):
            raise Failure("only dsh can evaluate the !!js in `extra`", hint="Write a plain value there")
        if on:
            self.warn_of_unset(rule, server, "cannot configure")
        return with_extra(self.write(rule.name, server), extra)

    def switch_server(self, label: Label, on: bool, project: Project | None, here: Any, wider: Any) -> None:
        """Switch an entry that stands `here`, in the `wider` layer, or both."""
        if not self._claim_toggles(label, on, project, lift_only=on):
            where = "for one project" if project else "without removing it"
            hint = "Define it only where it should be on" if project else f"Run `skillmcp import {label.name}` first"
            raise Failure(f"it cannot switch a server off {where}", hint=hint)
        if on and project and self._is_off_globally(label.name):
            raise Failure("a project cannot undo the user's own switch", hint="Define the server in this project only")

    def _is_off_globally(self, name: str) -> bool:
        claims = self.context.claims
        return any(
            (claims[t.slot].value if t.slot in claims else self.context.original(t.slot)) == t.states[OFF]
            for t in self.server_toggles(name, None)
        )

    def _claim_toggles(self, label: Label, on: bool, project: Project | None, *, lift_only: bool) -> bool:
        toggles = self.server_toggles(label.name, project and project.path)
        for toggle in toggles if on else toggles[:1]:
            if not lift_only or self.context.original(toggle.slot) == toggle.states[OFF]:
                state = ON if on else OFF
                self.claim(toggle.slot, Claim(label, toggle.states[state], "switch", str(state)), project)
        return on or bool(toggles)


def child(place: Slot, name: str) -> Slot:
    return Slot(place.format, place.path, (*place.selector, name))
