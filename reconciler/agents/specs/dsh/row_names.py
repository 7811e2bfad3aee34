"""The `serverName` under which each definition runs. dsh needs them unique, and two projects may each have a `db`."""

import os
import re
from collections.abc import Container
from functools import cached_property

from reconciler.agents.server_names import ServerNames
from reconciler.agents.specs.dsh.home import Home
from reconciler.agents.specs.dsh.patch import OUR_PREFIX, SERVER
from reconciler.agents.specs.dsh.rows import DSH
from reconciler.core.digests import sha256
from reconciler.core.layers import Kind, Label, LayerId
from reconciler.core.slots import Slot
from reconciler.manifest.inheritance import defined_in, inherit
from reconciler.manifest.model import Layer, Rule, Rules


class RowNames:
    """The manifest's definitions for dsh on this machine, and the name of the row for each."""

    def __init__(self, home: Home, server_names: ServerNames) -> None:
        self._home, self._ownership, self._server_names = home, home.inputs.ownership, server_names
        manifest, projects = home.inputs.manifest, home.inputs.projects.present
        self.definitions: dict[str, list[Rule]] = {}
        """By the manifest's name."""
        for layer in (manifest.base, *manifest.profiles.values(), *(project.layer for project in projects)):
            for rule in self._definitions_in(layer):
                self.definitions.setdefault(rule.name, []).append(rule)
        self._in_projects: dict[tuple[LayerId, str], str] = {}
        taken = set(map(server_names.of, self.definitions))
        for rule in (rule for rules in self.definitions.values() for rule in rules):
            if project := home.inputs.projects.of_layer(rule.layer):
                chosen = self._in_projects[rule.layer, rule.name] = self._choose(rule, project.path, taken)
                taken.add(chosen)

    def _definitions_in(self, layer: Layer) -> list[Rule]:
        """A layer that switches a wider server's tools has a row of its own for it."""
        manifest, machine = self._home.inputs.manifest, self._home.inputs.machine
        own = [rule for rule in layer.servers.all if rule.server and rule.applies(DSH, machine)]
        wider = [manifest.base.servers] if layer is not manifest.base else []
        if layer.id.project:
            # A project's row runs in every profile, so a tool that any of them switches off is off in it.
            wider += [_tools_off_in(profile) for profile in manifest.profiles.values()]
        stack = [*wider, layer.servers]
        if not any(rules.with_tools for rules in stack):
            return own
        plain_stack = [manifest.base.servers, layer.servers]
        here = [
            name for name in defined_in(stack) if _is_in(layer, inherit(plain_stack, DSH, machine, name).definition)
        ]
        found = (inherit(stack, DSH, machine, name).definition for name in here)
        return [rule._replace(layer=layer.id) for rule in found if rule]

    def of(self, rule: Rule) -> str:
        return self._in_projects.get((rule.layer, rule.name)) or self._server_names.of(rule.name)

    def slot_of(self, rule: Rule) -> Slot:
        return self._home.slot(rule.layer.profile, SERVER, self.of(rule))

    def _choose(self, rule: Rule, project: str, taken: Container[str]) -> str:
        name = self._server_names.of(rule.name)
        if len(self.definitions[rule.name]) == 1 and self._is_free(name):
            return name
        # A repository that has moved keeps its rows, which would otherwise run on beside the new ones.
        candidates = list(self._earlier.get(Label(DSH, rule.layer, Kind.SERVER, rule.name), ()))
        if folder := re.sub(r"[^A-Za-z0-9]+", "-", os.path.basename(project)).strip("-"):
            candidates.append(f"{name}-{folder}"[:32])
        unique = f"{name[:25]}-{sha256(project.encode(errors='replace'))[:6]}"
        return next((one for one in candidates if one not in taken and self._is_free(one)), unique)

    @cached_property
    def _earlier(self) -> dict[Label, list[str]]:
        names: dict[Label, list[str]] = {}
        for one in self._home.rows:
            record = self._ownership.records.get(one.slot)
            if record and not self._ownership.other_owner(one.slot):
                names.setdefault(record.label, []).append(one.slot.selector[1])
        return names

    def _is_free(self, name: str) -> bool:
        """Whether a project's server can have this name. A row with our id and no live owner is ours."""
        for one in self._home.by_server_name.get(name, ()):
            record = self._ownership.records.get(one.slot)
            is_abandoned = self._ownership.orphaned(record) if record else one.row.id == OUR_PREFIX + name
            if not (self._ownership.mine(one.slot) or is_abandoned):
                return False
        return True


def _is_in(layer: Layer, definition: Rule | None) -> bool:
    return definition is not None and definition.layer == layer.id


def _tools_off_in(profile: Layer) -> Rules:
    def only_off(rule: Rule) -> Rule:
        return rule._replace(on=None, server=None, tools={tool: on for tool, on in rule.tools.items() if not on})

    return Rules(map(only_off, profile.servers.with_tools))
