"""Spells a server that was found so that it holds on other machines, and in the manifest's own words where it can."""

import os
import re

from reconciler.agents.registry import spec_of
from reconciler.core.machine import Machine
from reconciler.core.paths import within
from reconciler.core.references import escape
from reconciler.core.servers import Http, OAuth, Server, Value
from reconciler.core.tools import simplified
from reconciler.manifest.paths import spelled_argument
from reconciler.manifest.server_paths import localized
from reconciler.ops.importing.candidates import Candidate
from reconciler.ops.reading import Reading
from reconciler.ops.taken_secrets import SecretsTakenOut


def _paths_in(machine: Machine) -> re.Pattern[str]:
    """Matches the home folder. On Windows, any spelling of it does, and the group is the rest of the path."""
    home = re.escape(escape(machine.home))
    if machine.os != "windows":
        return re.compile(rf"(?<![\w.~-])(?<!\w/){home}(?![\w.-])()")
    home = home.replace(r"\\", r"[/\\]")
    return re.compile(rf"(?i)(?<![\w.~-])(?<!\w/){home}(?![\w.-])((?:[/\\][^:;=$]*)?)")


class Spelling:
    """The words in which a manifest holds one server that was found."""

    def __init__(self, reading: Reading, secrets: SecretsTakenOut, found: Candidate) -> None:
        self._reading, self._secrets, self._found = reading, secrets, found

    def portable(self, server: Server) -> Server:
        """With other words for the paths in the home, and for those that were resolved against a project."""
        project, original, machine = self._found.project, dict(self._found.server.texts()), self._reading.machine
        home = _paths_in(machine)

        def spell(field: str, value: Value) -> Value:
            if not isinstance(value, str) or field.startswith(Http._fields):
                return value
            if project and value != original.get(field) and within(value, project):
                return spelled_argument(value, self._reading.manifest, machine)
            if os.path.dirname(machine.home) == machine.home:  # a home at the root would match every path
                return value

            def for_home(match: re.Match[str]) -> str:
                inside = match[1].replace("\\", "/")
                is_expanded = (inside or value[match.end() :]).startswith("/") or (field == "cwd" and value == match[0])
                return ("~" if match.start() == 0 and is_expanded else "${HOME}") + inside

            return home.sub(for_home, value)

        return server.map(spell)

    def like(self, known: Server, server: Server) -> Server:
        """`server`, in the words of the `known` one wherever they say the same."""
        name, secrets = self._found.name, self._secrets
        spelled, expanded = dict(known.texts()), dict(self._localized(known).texts())
        stripped = secrets.without_secret_defaults(name, server, kept=spelled)
        here, findings = dict(self._localized(stripped).texts()), secrets.findings(name, stripped)

        def spell(field: str, value: Value) -> Value:
            if secrets.is_declared_literal(name, field):
                return secrets.put_back(value)
            is_same = secrets.explains(expanded.get(field), here[field], is_secret=bool(findings.get(field)))
            return spelled[field] if is_same else value

        return self._with_settings_of(known, server.map(spell))

    def _localized(self, server: Server) -> Server:
        return localized(server, self._reading.manifest.folder, self._reading.machine)

    def _with_settings_of(self, known: Server, server: Server) -> Server:
        """With what the manifest says and this agent's entry could not."""
        found, timeout = self._found, server.timeout or known.timeout
        if found.agent and found.agent in self._reading.manifest.agents and spec_of(found.agent).entries.timeout_key:
            timeout = server.timeout
        # An agent that signs in by itself needs no key for that.
        oauth = known.oauth if server.url and server.oauth is None and known.oauth == OAuth() else server.oauth
        return server._replace(
            timeout=timeout,
            enabled=server.enabled and (known.enabled or not found.managed),
            extra=self._extra_of_both(known, server),
            oauth=oauth,
            tools=known.tools if simplified(known.tools) == simplified(server.tools) else server.tools,
        )

    def _extra_of_both(self, known: Server, server: Server) -> dict[str, dict[str, object]]:
        dialect = self._found.dialect
        extra = {agent: dict(keys) for agent, keys in known.extra.items() if agent != dialect}
        extra |= {agent: dict(keys) for agent, keys in server.extra.items()}
        # The condition that layers give an entry of ours is no part of its definition.
        condition = spec_of(dialect).entries.condition_key if self._found.managed else None
        if condition and condition not in known.extra.get(dialect, {}):
            extra.get(dialect, {}).pop(condition, None)
        return {agent: keys for agent, keys in extra.items() if keys}
