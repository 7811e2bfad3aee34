"""Spells a server that was found so that it holds on other machines, and in the manifest's own words where it can."""

import os
import re
from collections.abc import Sequence

from reconciler.agents.own_forms import idle_keys
from reconciler.agents.registry import spec_of
from reconciler.core.machine import Machine
from reconciler.core.paths import within
from reconciler.core.references import escape
from reconciler.core.servers import Http, OAuth, Server, Stdio, Value
from reconciler.core.tools import simplified
from reconciler.manifest.paths import spelled_argument
from reconciler.manifest.server_paths import HOME, localized, with_home, with_separator
from reconciler.ops.importing.candidates import Candidate
from reconciler.ops.reading import Reading
from reconciler.ops.taken_secrets import SecretsTakenOut

_BEFORE_A_PATH = r"(?<![\w.~-])(?<![\w?.][/\\])"
r"""Rules out `/mnt/home/me`, and Windows' `\\?\C:\Users\me`."""
_AFTER_A_FOLDER = r"""(?=$|[/\\"'`:;,)\]}|&\n]| [&|;<>]| --?\w)"""
"""Rules out a neighbour whose name starts alike, such as `/home/me old`."""
_FOLDER_VARIABLE = r"\$\{(?:userHome|workspaceFolder|workspaceRoot)\}"


def _home_in_text(machine: Machine) -> re.Pattern[str]:
    """Matches the home folder, on Windows with either slash."""
    home = re.escape(escape(machine.home))
    if machine.os == "windows":
        home = home.replace(r"\\", r"[/\\]")
    return re.compile(_BEFORE_A_PATH + home + _AFTER_A_FOLDER)


def _with_tilde(machine: Machine, field: str, value: str) -> str:
    """If the value starts with a path in the home."""
    home = _home_in_text(machine).match(value)
    rest = value[home.end() :] if home else value
    if not (home and (rest.startswith(("/", os.sep)) or (field == "cwd" and not rest))):
        return value
    return with_separator("~" + os.sep + rest[1:], "/") if rest else "~"


class Spelling:
    """The words in which a manifest holds one server that was found."""

    def __init__(self, reading: Reading, secrets: SecretsTakenOut, found: Candidate) -> None:
        self._reading, self._secrets, self._found = reading, secrets, found

    def portable(self, server: Server) -> Server:
        """With other words for the paths that were resolved against a project, and for those in the home.

        A path in the home gets them only if they give the server the very same text on this machine.
        """
        project, machine = self._found.project, self._reading.machine
        original = [str(text) for _, text in self._found.server.texts()]
        home, has_variable = _home_in_text(machine), self._names_a_folder_by_variable(original)

        def spell(field: str, value: Value) -> Value:
            if not isinstance(value, str) or field.startswith(Http._fields):
                return value
            if project and within(value, project) and not any(value in text for text in original):
                return spelled_argument(value, self._reading.manifest, machine)
            if os.path.dirname(machine.home) == machine.home or not home.search(value):  # the root starts every path
                return value
            spellings = [home.sub(str(HOME), text) for text in (_with_tilde(machine, field, value), value)]
            if has_variable and escape(machine.home) in value:  # its slashes are those of a variable's value
                return spellings[0]
            return next(
                (one for one in spellings if self._text_here(field, one) == self._text_here(field, value)), value
            )

        return server.map(spell)

    def _names_a_folder_by_variable(self, texts: Sequence[str]) -> bool:
        slot = self._found.slot
        entry = self._reading.inputs.snapshot.find(slot) if slot else None
        return bool(re.search(_FOLDER_VARIABLE, str([entry, texts])))

    def _text_here(self, field: str, value: str) -> str:
        """What a server on this machine would get for a manifest's value."""
        alone = Stdio("", cwd=value) if field == "cwd" else Stdio("", (value,))
        *_, (_, text) = self._localized(Server(alone)).texts()
        return with_home(str(text), self._reading.machine)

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
        may_sign_in = server.url and server.oauth is None and not server.sends_authorization
        oauth = known.oauth if may_sign_in and known.oauth == OAuth() else server.oauth
        return server._replace(
            timeout=timeout,
            enabled=known.enabled if found.managed else server.enabled,  # see `hand_switches`
            extra=self._extra_of_both(known, server),
            oauth=oauth,
            tools=known.tools if simplified(known.tools) == simplified(server.tools) else server.tools,
        )

    def _extra_of_both(self, known: Server, server: Server) -> dict[str, dict[str, object]]:
        dialect = self._found.dialect
        extra = {agent: dict(keys) for agent, keys in known.extra.items() if agent != dialect}
        extra |= {agent: dict(keys) for agent, keys in server.extra.items()}
        if self._found.is_bridged and server.url:  # its entry could not hold these
            extra[dialect] = idle_keys(spec_of(dialect).entries, known.extra.get(dialect, {})) | extra.get(dialect, {})
        # The condition that layers give an entry of ours is no part of its definition.
        condition = spec_of(dialect).entries.condition_key if self._found.managed else None
        if condition and condition not in known.extra.get(dialect, {}):
            extra.get(dialect, {}).pop(condition, None)
        return {agent: keys for agent, keys in extra.items() if keys}
