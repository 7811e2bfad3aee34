"""Claims that give an agent of the `ConfigAgent` kind the servers of one layer."""

from typing import TYPE_CHECKING, Any

from reconciler.claims.context import Project
from reconciler.claims.entries import has_expression, with_extra
from reconciler.claims.portable import portable
from reconciler.claims.slots import Claim
from reconciler.core.changes import Label
from reconciler.core.problems import Code, Failure
from reconciler.manifest.layers import Rule, Setting, inherit, localized

if TYPE_CHECKING:
    from reconciler.claims.config_agent import ConfigAgent

Entries = dict[str, Any]
"""By name, in the agent's own terms."""


class ServerLayer:
    def __init__(self, agent: "ConfigAgent", project: Project | None, wider: Entries) -> None:
        self.agent, self.context, self.project, self.wider = agent, agent.context, project, wider
        base = self.context.manifest.base
        self.layer = project.layer if project else base
        self.stack = [base.mcp, self.layer.mcp] if project else [base.mcp]
        places = agent.server_maps(project and project.path, shared=bool(project and project.shared))
        self.place = places[0]
        self.entries: Entries = {
            name: entry
            for place in reversed(places)
            for name, entry in agent.entries(place).items()
            if not self.context.mine(place.child(name))
        }

    def claim(self) -> Entries:
        """Returns the layer's entries as they will be."""
        defined = [rule.name for rules in self.stack for rule in rules.all if rule.server]
        for name in dict.fromkeys([*defined, *self.entries, *self.wider]):
            setting = inherit(self.stack, self.agent.name, self.context.machine, name)
            with self.agent.refusing(name, setting.definition if setting.on and setting.definition else setting.switch):
                if setting.decided_in(self.layer):
                    self._claim_server(Label(self.agent.name, self.layer.name, "mcp", name), setting)
                if setting.definition and name in self.entries and name in self.wider:
                    self.agent.check_project_entry(self.wider[name], self.entries[name])
        return self.entries

    def _claim_server(self, label: Label, setting: Setting) -> None:
        agent, name, on = self.agent, label.name, bool(setting.on)
        if setting.definition and self._needs_entry(setting.definition, on):
            entry = self._entry(setting.definition, on)
            entry = agent.standalone(entry) if self.project else entry
            agent.claim(self.place.child(name), Claim(label, entry), self.project)
            self.entries[name] = self._as_it_will_stand(name, entry) if name in self.wider else entry
            if on:
                agent.lift_toggles(label, self.project)
        elif name in self.entries or name in self.wider:
            agent.switch_server(label, on, self.project, self.entries.get(name), self.wider.get(name))

    def _as_it_will_stand(self, name: str, entry: dict[str, Any]) -> Any:
        """An entry that is there and means the same is not rewritten."""
        document, selector = self.context.document(self.place), self.place.child(name).selector
        present = document.find(selector)
        return present if document.meaning(selector, present) == document.meaning(selector, entry) else entry

    def _needs_entry(self, definition: Rule, on: bool) -> bool:
        """Whether the definition is written in this layer. If not, a switch is all that it takes."""
        if definition.layer == self.layer.name:
            # What a team shares must not depend on this member's own servers.
            replaces = definition.name in self.wider and not (self.project and self.project.shared)
            return on or (self.agent.keeps_disabled and not replaces)
        return on and not inherit(self.stack[:1], self.agent.name, self.context.machine, definition.name).on

    def _entry(self, rule: Rule, on: bool) -> dict[str, Any]:
        assert rule.server
        server = localized(rule.server, self.context.manifest.folder, self.context.machine)._replace(enabled=on)
        extra = server.extra.get(self.agent.name, {})
        if has_expression(extra):
            raise Failure(
                Code.UNSUPPORTED, "only dsh can evaluate the !!js in `extra`", hint="Write a plain value there"
            )
        if on:
            self.agent.warn_of_unset(rule, server, "cannot configure")
        if self.project and self.project.shared:
            server = portable(self.agent, rule, server, self.project)
        return with_extra(self.agent.write(rule.name, server), extra)
