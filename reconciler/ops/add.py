"""add: a server by its command or address, or from the MCP Registry."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from reconciler.catalog import registry
from reconciler.core.layers import Kind
from reconciler.core.paths import RELATIVE
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.servers import Http, OAuth, Server, Stdio, looks_like_sse
from reconciler.disk import look
from reconciler.engine.sync import ManifestEdit
from reconciler.manifest.paths import spelled_argument, spelled_path
from reconciler.manifest.server_values import with_switches_of
from reconciler.manifest.values import defines_server, definition_value
from reconciler.ops.editing import EditRequest
from reconciler.ops.reading import Reading
from reconciler.ops.request import Doubt, Proposal
from reconciler.ops.taken_secrets import SecretsTakenOut

_PROBE_SECONDS = 4


def is_registry_name(target: str) -> bool:
    """Whether a target is for `AddFromRegistry`, rather than for `AddSkills`."""
    return registry.is_registry_name(target)


@dataclass(frozen=True, kw_only=True)
class _ServerRequest(EditRequest):
    """A request that defines a server, with more variables or headers."""

    env: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    transport: Literal["http", "sse"] | None = None
    oauth: bool | None = None
    """With `transport`, None to ask the server."""
    offline: bool = False
    literal: tuple[str, ...] = ()
    """Fields, such as `env.LICENSE`, whose doubtful values are no secrets."""

    def _define(self, reading: Reading, name: str, server: Server, public: Collection[str] = ()) -> Proposal:
        """The `public` fields are not the user's, and so hold no secret of theirs."""
        layer = reading.chosen_layer(self.layer) or reading.manifest.default_layer
        fields = server.fields()
        for key, more in (("env", self.env), ("headers", self.headers)):
            given = fields.get(key)
            fields[key] = (given if isinstance(given, dict) else {}) | more
        secrets = SecretsTakenOut(
            reading.agents, cautious=True, literal=self._literal_keys(name, public), for_review=True
        )
        server, notes = self._as_it_answers(reading, Server.from_fields(fields))
        definition = definition_value(secrets.protect(name, server))
        notes += map(_taken_for_a_secret, secrets.doubts)
        draft = reading.draft(may_start_personal=True)
        old = draft.section(layer, Kind.SERVER).get(name)
        value = with_switches_of(definition, old)
        if defines_server(old) and old != value and not self.may_replace(layer, Kind.SERVER, name):
            remedies = [Fix.RENAME.of(), Fix.REPLACE.of(name)]
            raise Failure(
                Code.ALREADY_EXISTS, f"the manifest has a server {name} already", reading.path, remedies=remedies
            )
        draft.set(layer, Kind.SERVER, name, value)
        return self.proposal(reading, secrets.store_in(ManifestEdit(draft, [name]))).saying(notes=notes)

    def _literal_keys(self, name: str, public: Collection[str]) -> set[str]:
        typed = {*(f"env.{key}" for key in self.env), *(f"headers.{key}" for key in self.headers)}
        fields = {*(one.removeprefix(f"{name}:") for one in self.literal), *set(public).difference(typed)}
        return {f"{name}:{one}" for one in fields}

    def _asks(self, url: str) -> bool:
        is_all_said = self.transport is not None and self.oauth is not None
        return not (self.offline or is_all_said or "${" in url)

    def _as_it_answers(self, reading: Reading, server: Server) -> tuple[Server, list[Problem]]:
        """With its transport and its need of a sign-in. No header is sent, since nothing is agreed to yet."""
        way, url, notes = server.transport, str(server.url), []
        if not isinstance(way, Http):
            if self.transport or self.oauth:
                raise Failure(Code.USAGE, "only a server with an address has a transport or a sign-in")
            return server, []
        sse, signs_in = server.sse or looks_like_sse(url), False
        if self._asks(url):
            from reconciler.health.probe import probe  # httpx2 is slow to import

            if probed := probe(url, {}, reading.machine, _PROBE_SECONDS):
                sse, signs_in = probed.sse, probed.needs_sign_in and not way.headers
            elif not self.transport:
                message = f"the address gave no clear answer, so it is taken for {'SSE' if sse else 'streamable HTTP'}"
                notes = [Problem(Code.UNREACHABLE, message, remedies=(Fix.SAY_TRANSPORT.of(),))]
        sse = self.transport == "sse" if self.transport else sse
        signs_in = signs_in if self.oauth is None else self.oauth
        return server._replace(sse=sse, oauth=OAuth() if signs_in else None), notes


def _taken_for_a_secret(doubt: Doubt) -> Problem:
    message = f"{doubt.field} may hold a secret, so the manifest gets a reference in its place"
    return Problem(Code.CREDENTIAL, message, remedies=(Fix.ADD_LITERAL.of(doubt.field),))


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
        if program.startswith(RELATIVE):
            program = spelled_path(reading.disk.real_parent(machine.path(program)), manifest, machine)
        for index, word in enumerate(arguments):
            if word.startswith(RELATIVE) and look.exists(machine.path(word)):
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
        public = [address for address, _ in found.server.texts()]
        return self._define(reading, self.alias or found.name, found.server, public).saying(notes=notes)
