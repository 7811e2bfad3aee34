"""All agents, found by the names of the modules in `specs`. Each is imported only when it is needed."""

from functools import cached_property

from reconciler.agents.agent import Agent, OwnCode
from reconciler.agents.server_file import ServerFile
from reconciler.agents.spec import AgentSpec
from reconciler.core.layers import LayerId, LayerKind
from reconciler.core.modules import load_module, modules_in
from reconciler.core.slots import FLAGS, FOLDER, LINES
from reconciler.formats.documents import Document, Lines, Settings, SkillFlags
from reconciler.manifest.model import Roster
from reconciler.observed.inputs import Inputs

DEFAULT_AGENT = "dsh"
AGENT_NAMES = tuple(sorted(modules_in("agents.specs"), key=lambda name: name != DEFAULT_AGENT))
ROSTER = Roster(AGENT_NAMES, default=(DEFAULT_AGENT,))
BUILT_IN_FOLDERS = (".system",)
"""Where agents keep the skills that they ship, inside a root. It is here so that a plan need not load every agent."""
_OWN_DOCUMENTS: dict[str, type[Document]] = {FLAGS: SkillFlags, LINES: Lines}


def spec_of(name: str) -> AgentSpec:
    spec: AgentSpec = load_module("agents.specs", name).SPEC
    return spec


def _code_of(name: str) -> OwnCode:
    code: OwnCode = getattr(load_module("agents.specs", name), "CODE", OwnCode())
    return code


def agents_with(layer: LayerKind) -> list[str]:
    """The agents that have this kind of layer."""
    return [name for name in AGENT_NAMES if layer in spec_of(name).layers]


def is_known_format(format: str) -> bool:
    return format == FOLDER or format in _OWN_DOCUMENTS or format.partition(".")[0] in AGENT_NAMES


def open_document(format: str, path: str, text: str | None) -> Document:
    """Parse a file in the format that a slot names."""
    if format in _OWN_DOCUMENTS:
        return _OWN_DOCUMENTS[format](path, text)
    agent, _, name = format.partition(".")
    spec, code = spec_of(agent), _code_of(agent)
    if name in code.documents:
        return code.documents[name](path, text)
    maps = (spec.servers.user, spec.servers.project) if spec.servers else ()
    if any(place and place.file.format == name for place in maps):
        return ServerFile(path, text, spec.formats[name], code.dialect(spec))
    return Settings(path, text, spec.formats[name])


class Agents:
    """The agents, for the inputs of one plan."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self._by_name: dict[str, Agent] = {}

    def __getitem__(self, name: str) -> Agent:
        if name not in self._by_name:
            self._by_name[name] = Agent(spec_of(name), _code_of(name), self.inputs, self._project_formats)
        return self._by_name[name]

    @cached_property
    def _project_formats(self) -> dict[str, str]:
        """A project's file that several agents read has the format of the one that may write it, its owner first."""
        formats = {}
        for name in self.inputs.manifest.agents:
            places = spec_of(name).servers
            if places and places.project:
                formats[places.project.file.path] = f"{name}.{places.project.file.format}"
            if places and places.borrowed and places.borrowed.replaces_own:
                formats.setdefault(places.borrowed.place.file.path, f"{name}.{places.borrowed.place.file.format}")
        return formats

    @property
    def managed(self) -> list[Agent]:
        """Those that the manifest names."""
        return [self[name] for name in self.inputs.manifest.agents]

    def reached_by(self, layer: LayerId) -> list[Agent]:
        """Those that get what a layer says. A profile or a session is for any agent that has such a thing."""
        if layer.profile or layer.session:
            return [self[name] for name in agents_with(layer.kind)]
        return self.managed
