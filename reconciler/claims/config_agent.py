"""Servers for an agent that keeps them in a map, with one file for the user and one for each project."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from reconciler.claims.agent import Agent, Entry, Toggle
from reconciler.claims.context import Project
from reconciler.claims.portable import with_local_paths
from reconciler.claims.servers import ServerLayer
from reconciler.claims.slots import Claim, Slot
from reconciler.core.changes import Label, Vocabulary
from reconciler.core.problems import Code, Failure
from reconciler.core.servers import Server
from reconciler.core.skills import OFF, ON, Flags
from reconciler.formats.documents import Config
from reconciler.manifest.layers import Rule


class ServerMap(Config):
    """A file whose server entries lie directly under `key`, at any depth."""

    key = "mcpServers"
    vocabulary = Vocabulary("env stdio http type name skills disabled enabled user invocable only projects")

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
    home_spelling: str | None = "${HOME}"
    """The home folder in a file that a team shares, in the manifest's syntax."""

    @abstractmethod
    def server_maps(self, project: str | None, *, shared: bool = False) -> list[Slot]:
        """The maps that hold this layer's servers, the one that we write first."""

    @abstractmethod
    def write(self, name: str, server: Server) -> dict[str, Any]:
        """The agent's entry. Raises `Failure` for what the agent cannot express."""

    def refusal(self, name: str, server: Server) -> str | None:
        try:
            self.write(name, server)
        except Failure as failure:
            return failure.problem.message
        return None

    def server_toggles(self, name: str, project: str | None) -> list[Toggle]:
        return []

    def project_spelling(self, field: str, server: Server, project: str) -> str | None:
        """The project's folder in this field of a file that a team shares, if the agent has a name for it."""
        return None

    def standalone(self, entry: dict[str, Any]) -> dict[str, Any]:
        """A project's entry, with whatever it needs to replace a wider one of its name."""
        return entry

    def check_place(self, slot: Slot, project: str) -> None:
        """Raises `Failure` if writing this slot would reach beyond the project."""

    def check_project_entry(self, wider: Any, entry: Any) -> None:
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
                if layer and place in self.server_maps(None):  # the project is the home directory
                    continue
                document = self.context.document(place)
                assert isinstance(document, ServerMap)
                for name, entry in self.entries(place).items():
                    server = document.read(entry)
                    if layer and (ours := self.context.project_at(layer)) and ours.shared:
                        server = with_local_paths(self, name, server, ours)
                    on = server.enabled and not any(self.is_off(name, where) for where in {None, project})
                    problem = None if server.command or server.url else "it has no usable command or url"
                    found.append(Entry(name, server, place.child(name), None, layer, on, name in names, problem))
                    names.add(name)
        return found

    def claim_servers(self) -> None:
        projects = self.context.projects
        if not any(layer.mcp.all for layer in (self.context.manifest.base, *(p.layer for p in projects))):
            return  # without so much as reading its files
        wider = ServerLayer(self, None, {}).claim()
        for project in projects:
            if self.server_maps(project.path)[0] == self.server_maps(None)[0]:
                self._refuse_layer(project)
            elif project.layer.mcp.all or wider:
                ServerLayer(self, project, wider).claim()

    def _refuse_layer(self, project: Project) -> None:
        """For a project, such as `~`, whose file is the user's own."""
        file = self.machine.short(self.server_maps(None)[0].path)
        for rule in project.layer.mcp.all:
            if rule.applies(self.name, self.machine):
                hint = "Move the entry to the global layer, or name a narrower folder"
                self.refuse(rule.name, rule, f"it would reach every project, since {file} is the global file", hint)

    def refuse(self, name: str, rule: Rule | None, reason: str, hint: str | None) -> None:
        agents = rule.agents if rule and rule.agents else self.context.manifest.agents
        if others := ", ".join(agent for agent in agents if agent != self.name):
            hint = f"{hint}, or keep this entry from {self.name} with `agents: [{others}]`"
        message = f"server {name} cannot go to {self.title}: {reason}"
        self.context.problems.append(self.context.at(rule, message, f"{hint}."))

    @contextmanager
    def refusing(self, name: str, rule: Rule | None) -> Iterator[None]:
        """Report what the agent cannot express at the manifest's line, and go on to the next server."""
        try:
            yield
        except Failure as failure:
            problem = failure.problem
            if problem.path:
                raise
            self.refuse(name, rule, problem.message, problem.hint)

    def claim(self, slot: Slot, claim: Claim, project: Project | None) -> None:
        if project:
            self.check_place(slot, project.path)
        in_project = project if project and slot.path != self.server_maps(None)[0].path else None
        self.context.claim(slot, claim, in_project, shared=True)

    def switch_server(self, label: Label, on: bool, project: Project | None, here: Any, wider: Any) -> None:
        """Switch an entry that stands `here`, in the `wider` layer, or both."""
        if on:
            self.lift_toggles(label, project)
        elif toggles := self.server_toggles(label.name, project and project.path):
            self._set(toggles[0], OFF, label, project)
        elif project:
            raise Failure(
                Code.UNSUPPORTED,
                "it cannot switch a server off for one project",
                hint="Define it only where it should be on",
            )
        else:
            hint = f"Run `skillmcp import {label.name}` first"
            raise Failure(Code.UNSUPPORTED, "it cannot switch a server off without removing it", hint=hint)

    def lift_toggles(self, label: Label, project: Project | None) -> None:
        """Undo whatever keeps a server off in this layer."""
        for toggle in self.server_toggles(label.name, project and project.path):
            is_off = self.context.original(toggle.slot) == toggle.states[OFF]
            if is_off and not self.context.yields(toggle.slot, label):
                self._set(toggle, ON, label, project)
        for toggle in self.server_toggles(label.name, None) if project else ():
            is_off = self.context.coming(toggle.slot) == toggle.states[OFF]
            if is_off and not self.context.yields(toggle.slot, label):
                hint = "Define it in this project under another name"
                raise Failure(Code.UNSUPPORTED, "a project cannot undo the user's own switch", hint=hint)

    def _set(self, toggle: Toggle, state: Flags, label: Label, project: Project | None) -> None:
        self.claim(toggle.slot, Claim(label, toggle.states[state], "switch", str(state)), project)
