"""An agent on this machine: its description, bound to the inputs of one plan."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from reconciler.agents.dialect import Dialect
from reconciler.agents.other_tools import OtherTools
from reconciler.agents.places import Places
from reconciler.agents.server_maps import ServerMaps
from reconciler.agents.servers import AgentServers
from reconciler.agents.skills import AgentSkills, Plugin
from reconciler.agents.spec import AgentSpec
from reconciler.agents.variables import AgentVariables
from reconciler.core.layers import Kind
from reconciler.core.paths import within
from reconciler.core.slots import FLAGS, FOLDER, Slot
from reconciler.disk import look
from reconciler.formats.documents import Document
from reconciler.observed.inputs import Inputs

if TYPE_CHECKING:
    from reconciler.agents.plugins import Provided


class OwnCode(NamedTuple):
    """The classes that stand in for the usual ones, where an agent is too odd for a description."""

    skills: type[AgentSkills] = AgentSkills
    servers: type[AgentServers] | None = None
    dialect: type[Dialect] = Dialect
    other_tools: type[OtherTools] = OtherTools
    documents: Mapping[str, type[Document]] = {}
    """By format, for files that are not plain settings."""


def _usual_servers(spec: AgentSpec) -> type[AgentServers]:
    if not (spec.servers and spec.servers.merging):
        return ServerMaps
    from reconciler.agents.switched_entries import SwitchedEntries

    return SwitchedEntries


class Agent:
    """One agent's skills, servers and variables."""

    def __init__(self, spec: AgentSpec, code: OwnCode, inputs: Inputs, project_formats: Mapping[str, str]) -> None:
        self.spec, self.name, self.title = spec, spec.name, spec.title
        self._places = Places(spec.name, inputs.snapshot, project_formats, spec.ascent)
        self.variables = AgentVariables(spec, self._places, inputs)
        self.skills = code.skills(spec, self._places, inputs)
        servers = code.servers or _usual_servers(spec)
        self.servers = servers(code.dialect(spec), self._places, self.variables, inputs)
        self.other_tools = code.other_tools(self.skills)
        self._roots: dict[str | None, list[str]] = {}
        self._skill_files: dict[str | None, set[str]] = {}
        self._provided: dict[str | None, list[Provided]] = {}

    def reads(self, slot: Slot, project: str | None) -> bool:
        """Whether the slot lies where the agent now looks, globally or in this project, and not in another home."""
        layers = {None, project}
        if slot.format == FLAGS:
            return any(slot.path in self._files_of_skills(layer) for layer in layers)
        if slot.format == FOLDER:
            is_for_skills = any(within(slot.path, root) for layer in layers for root in self._real_roots(layer))
        else:
            switches = self.spec.skills.switches
            is_for_skills = any(slot.path in self._places.switch_files(switches, layer) for layer in layers)
        return is_for_skills or self.servers.has_slot(slot, project)

    def provided(self, project: str | None) -> "Sequence[Provided]":
        """The skills and servers that its plugins bring, everywhere or in this real folder."""
        if project not in self._provided:
            self._provided[project] = []
            odd = self._odd_plugins
            in_roots = [*(self.skills.plugin_folders(project) if project else ()), *self._in_global_roots]
            if odd or in_roots or self._may_have_plugins or self.skills.package_folders(project):
                from reconciler.agents.plugins import PluginReader

                self._provided[project] = PluginReader(self.skills, self.servers, project).provided(odd, in_roots)
        return self._provided[project]

    @cached_property
    def _may_have_plugins(self) -> bool:
        support = self.spec.plugins
        if support and support.local_markets and self._places.value(support.local_markets.place, None):
            return True
        return bool(support and look.isdir(self._places.path(support.folder)))

    @cached_property
    def _in_global_roots(self) -> list[str]:
        return self.skills.plugin_folders(None)

    @cached_property
    def _odd_plugins(self) -> list[Plugin]:
        return self.skills.odd_plugins()

    def provided_names(self, kind: Kind, projects: Sequence[str]) -> set[str]:
        """As a manifest's rules have them."""
        return {one.key for project in (None, *projects) for one in self.provided(project) if one.kind is kind}

    def _real_roots(self, project: str | None) -> list[str]:
        if project not in self._roots:
            self._roots[project] = self.skills.real_roots(project)
        return self._roots[project]

    def _files_of_skills(self, project: str | None) -> set[str]:
        if project not in self._skill_files:
            skills = (skill for root in self._real_roots(project) for skill in self.skills.found_in(root))
            self._skill_files[project] = {skill.file for skill in skills}
        return self._skill_files[project]
