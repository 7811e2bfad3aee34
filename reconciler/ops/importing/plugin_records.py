"""What an agent's own plugins have recorded: the skills that they mount from outside its roots, and their switches."""

import os
from collections.abc import Container

from reconciler.agents.agent import Agent
from reconciler.agents.other_tools import RecordedSkill, RecordedSwitches
from reconciler.core import credentials
from reconciler.core.layers import GLOBAL, Kind, LayerId
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import plain_name
from reconciler.disk import look
from reconciler.manifest.draft import Draft
from reconciler.manifest.paths import project_layer, spelled_path
from reconciler.manifest.values import left_out, switch_value
from reconciler.ops.importing.rule_agents import RuleAgents
from reconciler.ops.reading import Reading
from reconciler.sources.git.address import parse_address


class PluginRecords:
    """The skills and switches that one agent's plugins have recorded."""

    def __init__(self, reading: Reading, agent: Agent) -> None:
        self._manifest, self._machine, self._tools = reading.manifest, reading.machine, agent.other_tools
        self._agents = [agent.name] if agent.name in reading.manifest.agents else reading.manifest.agents
        self._switches = {switches.kind: switches for switches in self._tools.switches()}

    def is_off(self, kind: Kind, name: str) -> bool:
        switches = self._switches.get(kind)
        return bool(switches and not switches.by_name.get(name, not switches.default_off))

    def write(self, draft: Draft, layer: LayerId, in_roots: Container[str]) -> list[Problem]:
        """`in_roots` are the names of the skills that the agent has anyway. Returns what is left out."""
        for recorded in self._tools.skills():
            if recorded.name not in in_roots:
                self._write_skill(draft, layer, recorded, in_roots)
        for switches in self._switches.values():
            self._write_switches(draft, switches)
        return self._tools.notes

    def _write_skill(self, draft: Draft, layer: LayerId, recorded: RecordedSkill, in_roots: Container[str]) -> None:
        address, name = recorded.address, recorded.name
        is_folder = os.path.isabs(address)
        remote = None if is_folder else parse_address(address)
        has_usable_name = name == "*" or (name and name == plain_name(name))
        if not ((is_folder or remote) and has_usable_name) or credentials.in_address(address):
            message = f"left out skill {name}: a manifest cannot hold its name or its source"
            self._tools.notes.append(Problem(Code.LEFT_OUT, message, recorded.where))
            return
        if is_folder:
            address = spelled_path(look.realpath(address), self._manifest, self._machine)
        source = draft.source(address, remote.name if remote else os.path.basename(address), optional=is_folder)
        if recorded.project:
            layer = project_layer(self._manifest, self._machine, recorded.project)
        key = self._manifest.key_of(source, name)
        if key not in draft.section(layer, Kind.SKILL):
            self._set(draft, layer, Kind.SKILL, key, name == "*" or not self.is_off(Kind.SKILL, name))
            self._write_held(draft, layer, source, recorded, in_roots)

    def _write_held(
        self, draft: Draft, layer: LayerId, source: str, recorded: RecordedSkill, in_roots: Container[str]
    ) -> None:
        for inner, on in recorded.holds.items():
            if inner in in_roots:
                draft.set_if_absent(layer, Kind.SKILL, self._manifest.key_of(source, inner), left_out())
            elif not on:
                self._set(draft, layer, Kind.SKILL, self._manifest.key_of(source, inner), False)

    def _write_switches(self, draft: Draft, switches: RecordedSwitches) -> None:
        """A rule that the manifest has already is the newer word."""
        kind = switches.kind
        declared = {rule.name for rule in self._manifest.base.rules(kind).written.all}
        imported = {key.rpartition("/")[2] for key in draft.section(GLOBAL, kind)}
        if switches.default_off:
            self._set(draft, GLOBAL, kind, "*", False)
        for name, on in switches.by_name.items():
            if name not in declared and (not on or (switches.default_off and name not in imported)):
                self._set(draft, GLOBAL, kind, name, on)

    def _set(self, draft: Draft, layer: LayerId, kind: Kind, key: str, on: bool) -> None:
        if key not in draft.section(layer, kind):
            RuleAgents(self._manifest, draft).set(layer, kind, key, switch_value(on), self._agents)
