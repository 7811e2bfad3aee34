"""Writes a server in an agent's own form where it has one, and otherwise as an entry that starts the bridge."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from reconciler.agents.entries import Entry, NeedsBridge, cannot
from reconciler.agents.lifting import HANDED_PREFIX
from reconciler.agents.own_forms import idle_keys
from reconciler.agents.spec import AgentSpec
from reconciler.core import credentials
from reconciler.core.machine import PROGRAM, Machine
from reconciler.core.problems import Failure
from reconciler.core.recipes import ALIAS_PREFIX, BRIDGE, Recipe, Secret
from reconciler.core.references import Ref, escape, refs_in, required_variables, variables_of
from reconciler.core.servers import Js, Server, Stdio, Value
from reconciler.core.tools import simplified
from reconciler.manifest.model import Manifest
from reconciler.manifest.server_paths import localized

Writer = Callable[[Server], Entry]
"""Gives an agent's own entry, or raises `NeedsBridge`."""

_FOR_THE_NETWORK = ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR")
_FOR_A_PASSWORD_MANAGER = (
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),
    *("DISPLAY", "WAYLAND_DISPLAY", "GNUPGHOME", "PASSWORD_STORE_DIR", "SSH_AUTH_SOCK"),
)


class Written(NamedTuple):
    """A server's entry for one agent."""

    entry: Entry
    server: Server
    """What the entry itself says, which may be to start the bridge."""
    recipe: Recipe | None = None
    reason: str = ""
    """Why it takes the bridge."""

    def remarks(self, name: str, *, runs_as: str) -> str:
        """What a plan says of it."""
        renamed = [f"runs as {runs_as}"] if runs_as != name else []
        bridged = [f"through the bridge: {self.reason}"] if self.recipe else []
        return "; ".join([*renamed, *bridged])

    @property
    def guarded_recipe(self) -> str | None:
        """The recipe's text, if it may run only once it has been applied."""
        return self.recipe.text if self.recipe and self.recipe.secrets else None


class TeamFile(NamedTuple):
    """Says that an entry goes into a file that a team shares, which holds no path of this machine."""

    manifest: str
    """The manifest's path from the project."""
    as_declared: Server
    """The server with its paths as the manifest spells them."""


class Bridging:
    """Chooses the form of each entry for one agent."""

    def __init__(self, spec: AgentSpec, manifest: Manifest, machine: Machine) -> None:
        self._spec, self._manifest, self._machine = spec, manifest, machine

    def written(
        self, name: str, server: Server, write: Writer, *, reason: str | None = None, team: TeamFile | None = None
    ) -> Written:
        """The entry for a server. With a `reason`, it takes the bridge whatever the entry could say."""
        if server.tools:
            server = server._replace(tools=simplified(server.tools))
        secrets = self._secrets_of(server)
        try:
            if secrets:
                raise NeedsBridge(f"{next(iter(secrets))} is a secret")
            self._check_batch_file(server, team)
            self._check_quoting(server)
            own = Written(write(server), server)
            if not reason:
                return own
        except NeedsBridge as shortfall:
            reason = str(shortfall)
        return self._bridged(name, server, secrets, write, reason, team)

    def _check_batch_file(self, server: Server, team: TeamFile | None) -> None:
        """A team's file is the same on every system, so it must suit Windows."""
        if self._spec.entries.starts_batch_files or not (team or self._machine.os == "windows"):
            return
        from reconciler.core.batch_files import is_batch_file

        if isinstance(server.transport, Stdio) and is_batch_file(str(server.transport.command)):
            raise NeedsBridge(f"on Windows it cannot start {server.transport.command}, a batch file")

    @property
    def splits_arguments(self) -> bool:
        return self._spec.entries.splits_arguments_on_windows and self._machine.os == "windows"

    def _check_quoting(self, server: Server) -> None:
        if self.splits_arguments and isinstance(server.transport, Stdio):
            from reconciler.core.batch_files import needs_quoting

            if needs_quoting(str(server.transport.command), list(map(str, server.transport.args))):
                raise NeedsBridge("on Windows it does not quote arguments")

    def _bridged(
        self,
        name: str,
        server: Server,
        secrets: Mapping[str, Secret],
        write: Writer,
        reason: str,
        team: TeamFile | None,
    ) -> Written:
        if team:
            server = server._replace(transport=team.as_declared.transport, oauth=team.as_declared.oauth)
        else:
            secrets = {name: self._localized(secret) for name, secret in secrets.items()}
        inner, handed = self._without_handed_values(server)
        recipe = Recipe(name, inner._replace(timeout=None, enabled=True, extra={}), secrets, team and team.manifest)
        if not team and (secrets or server.oauth is not None):
            recipe = recipe._replace(state=self._unusual_state())
        launcher = Server(self._launcher(recipe, handed, team), server.timeout, server.enabled, self._extra(server))
        try:
            return Written(write(launcher), launcher, recipe, reason)
        except NeedsBridge as shortfall:
            raise cannot(f"{reason}, and it cannot start the bridge either: {shortfall}", "Change that") from None
        except Failure as failure:
            raise Failure(*failure.problem.prefixed(f"{reason}, so its entry would start the bridge")) from None

    def _extra(self, server: Server) -> Mapping[str, Mapping[str, object]]:
        """For the entry that starts the bridge."""
        own = server.extra.get(self._spec.name, {})
        idle = idle_keys(self._spec.entries, own) if server.url else {}
        if not idle:
            return server.extra
        return {**server.extra, self._spec.name: {key: own[key] for key in own if key not in idle}}

    def _secrets_of(self, server: Server) -> dict[str, Secret]:
        declared = self._manifest.secrets
        return {name: declared[name] for name in sorted(variables_of(server)) if name in declared} if declared else {}

    def _localized(self, secret: Secret) -> Secret:
        words = localized(secret.as_server, self._manifest.folder, self._machine).texts()
        return Secret(tuple(str(word) for _, word in words))

    def _unusual_state(self) -> str | None:
        state = self._machine.state
        return None if state == self._machine._replace(env={}).state else state

    def _without_handed_values(self, server: Server) -> tuple[Server, dict[str, Value]]:
        """The agent hands the bridge two kinds of value in variables.

        Only it can evaluate an expression. And a credential that the manifest spells out must not become an argument.
        """
        handed: dict[str, Value] = {}
        findings = credentials.find(server.text_fields()) if self._manifest.warnings else {}

        def hand_over(value: Value) -> str:
            name = f"{HANDED_PREFIX}{len(handed) + 1}"
            handed[name] = value
            return str(Ref(name, ""))

        def as_reference(field: str, value: Value) -> Value:
            if isinstance(value, Js) and not self._spec.entries.evaluates_js:
                raise cannot(f"it cannot evaluate the !!js in {field}", "Write ${VARIABLE} there")
            if isinstance(value, Js):
                return hand_over(value)
            certain = [one for one in findings.get(field, ()) if one.certain]
            if any(ref.default for ref in refs_in(value)) and certain:  # a default cannot hold a reference
                return hand_over(value)
            return (
                credentials.replace(value, certain, lambda one: hand_over(value[one.start : one.end]))
                if certain
                else value
            )

        return server.map(as_reference), handed

    def _launcher(self, recipe: Recipe, handed: Mapping[str, Value], team: TeamFile | None) -> Stdio:
        env: dict[str, Value] = {ALIAS_PREFIX + name: value for name, value in handed.items()}
        users = [recipe.server, *(secret.as_server for secret in recipe.secrets.values())]
        required = {name for user in users for name in required_variables(user)}
        known_to_bridge = {*recipe.secrets, *handed, "MANIFEST_DIR", *(["HOME"] if team else [])}
        needed = {name for user in users for name in variables_of(user)} - known_to_bridge
        for name in () if self._spec.environment.passes_all else sorted(needed):
            is_dropped = re.fullmatch(self._spec.entries.dropped_env or "(?!)", name)
            env[ALIAS_PREFIX + name if is_dropped else name] = self._forwarded(name, is_required=name in required)
        for name in self._own_needs(recipe):
            env.setdefault(name, self._forwarded(name, is_required=False))
        program = PROGRAM if team else self._machine.program
        return Stdio(escape(program), (BRIDGE, recipe.word if self.splits_arguments else recipe.text), env)

    def _forwarded(self, name: str, *, is_required: bool) -> str:
        entries = self._spec.entries
        has_defaults = entries.evaluates_js or entries.references.with_default
        return str(Ref(name, "" if has_defaults and not is_required else None))

    def _own_needs(self, recipe: Recipe) -> list[str]:
        """What the bridge itself needs, from an agent that would not hand it on unasked."""
        environment = self._spec.environment
        if environment.passes_only is None:
            withheld = [name for name in _CERTIFICATES if re.search(environment.withholds or "(?!)", name)]
            return withheld if recipe.server.url else []
        needs = list(_FOR_THE_NETWORK) if recipe.server.url else []
        if any(secret.command for secret in recipe.secrets.values()):
            needs += _FOR_A_PASSWORD_MANAGER
        if recipe.manifest and (recipe.secrets or recipe.server.oauth is not None):
            needs.append("XDG_STATE_HOME")
        return needs
