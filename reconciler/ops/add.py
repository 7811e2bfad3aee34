"""add: a server by its command or address, or from the MCP Registry."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from reconciler.agents.agent import Agent
from reconciler.catalog import registry
from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.references import Ref
from reconciler.core.servers import Http, Server, Stdio
from reconciler.engine.sync import ManifestEdit
from reconciler.manifest.paths import spelled_argument, spelled_path
from reconciler.manifest.values import defines_server, definition_value
from reconciler.ops.editing import EditRequest
from reconciler.ops.reading import Reading
from reconciler.ops.request import Proposal
from reconciler.ops.secrets import SecretsTakenOut

_RELATIVE = ("./", "../")


def is_registry_name(target: str) -> bool:
    """Whether a target is for `AddFromRegistry`, rather than for `AddSkills`."""
    return registry.is_registry_name(target)


@dataclass(frozen=True, kw_only=True)
class _ServerRequest(EditRequest):
    """A request that defines a server, with more variables or headers."""

    env: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)

    def _define(self, reading: Reading, name: str, server: Server) -> Proposal:
        layer = reading.chosen_layer(self.layer) or reading.manifest.default_layer
        fields = server.fields()
        for key, more in (("env", self.env), ("headers", self.headers)):
            given = fields.get(key)
            fields[key] = (given if isinstance(given, dict) else {}) | more
        secrets = SecretsTakenOut(reading.agents, cautious=False)
        value = definition_value(secrets.protect(name, Server.from_fields(fields)))
        draft = reading.draft(may_start_personal=True)
        old = draft.section(layer, Kind.SERVER).get(name)
        if defines_server(old) and old != value and not self.may_replace(layer, Kind.SERVER, name):
            remedies = [Fix.RENAME.of(), Fix.REPLACE.of(name)]
            raise Failure(
                Code.ALREADY_EXISTS, f"the manifest has a server {name} already", reading.path, remedies=remedies
            )
        draft.set(layer, Kind.SERVER, name, value)
        notes = _where_to_set(secrets.values, reading.agents.reached_by(layer))
        return self.proposal(reading, ManifestEdit(draft, [name])).saying(notes=notes)


def _where_to_set(variables: Iterable[str], agents: Sequence[Agent]) -> list[Problem]:
    hints = [f"For {agent.title}: {agent.variables.unset_hint}" for agent in agents]
    hint = agents[0].variables.unset_hint if len(agents) == 1 else " ".join(hints)
    message = "a credential stays out of the manifest, which refers to {}"
    return [Problem(Code.CREDENTIAL, message.format(Ref(variable)), hint=hint) for variable in variables]


@dataclass(frozen=True)
class AddServer(_ServerRequest):
    """Define a server that runs `words`, or answers at `url`."""

    name: str
    words: tuple[str, ...] = ()
    url: str | None = None

    @property
    def command(self) -> str:
        return f"add {self.name}"

    def propose(self, reading: Reading) -> Proposal:
        if bool(self.words) == bool(self.url):
            raise Failure(Code.USAGE, "a server needs either a command or an address", remedies=[Fix.GIVE_COMMAND.of()])
        return self._define(reading, self.name, Server(Http(self.url) if self.url else self._stdio(reading)))

    def _stdio(self, reading: Reading) -> Stdio:
        """Relative paths start from the working directory here, but the agent may start anywhere."""
        manifest, machine = reading.manifest, reading.machine
        program, *arguments = self.words
        if program.startswith(_RELATIVE):
            program = spelled_path(reading.disk.real_parent(machine.path(program)), manifest, machine)
        for index, word in enumerate(arguments):
            if word.startswith(_RELATIVE) and os.path.exists(machine.path(word)):
                arguments[index] = spelled_argument(reading.disk.real_parent(machine.path(word)), manifest, machine)
        return Stdio(program, tuple(arguments))


@dataclass(frozen=True)
class AddFromRegistry(_ServerRequest):
    """Define a server from its record in the MCP Registry, at a pinned version."""

    target: str
    alias: str | None = None

    @property
    def command(self) -> str:
        return f"add {self.target}"

    def propose(self, reading: Reading) -> Proposal:
        from reconciler.catalog.definition import propose

        found = propose(registry.fetch(self.target, reading.machine))
        notes = [Problem(Code.LEFT_OUT, note) for note in found.notes]
        for name, about in found.variables.items():
            notes.append(Problem(Code.UNSET_VARIABLE, f"it needs {name}: {about}" if about else f"it needs {name}"))
        return self._define(reading, self.alias or found.name, found.server).saying(notes=notes)
