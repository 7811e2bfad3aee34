"""Makes a server from any agent fit for a manifest, or says why it cannot be."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from reconciler.agents.entries import Entry
from reconciler.agents.registry import AGENT_NAMES, DEFAULT_AGENT, spec_of
from reconciler.agents.spec import EntryFormat
from reconciler.core import credentials
from reconciler.core.batch_files import is_for_every_system, without_cmd
from reconciler.core.problems import Code, Failure, Fix
from reconciler.core.references import escape, variable_name
from reconciler.core.servers import SHAPES, Js, Server, Stdio, Value, looks_like_sse
from reconciler.disk import look
from reconciler.formats.yaml_emit import quoted
from reconciler.manifest.server_checks import SERVER_NAME, faults_of
from reconciler.manifest.server_paths import with_literal_tilde, with_separator
from reconciler.ops.importing.candidates import Candidate
from reconciler.ops.importing.pasted import PASTED, read_pasted_value

_SHAPE = "its `{key}` has a shape that a manifest cannot hold"
_LIMITING_KEYS = r"sandbox.*|\w*[tT]ools|disabled|enabled"
"""Keys of any client without which a server would have more access."""
_REFUSED = {r"bearer_token|ignored headers": "`{key}` has no equal in a manifest", "|".join(SHAPES): _SHAPE}
_EDITOR_VARIABLE = r"\$?\$\{(?:(env|input):([^}]+)|(userHome|workspaceFolder|workspaceRoot|pathSeparator|/))\}"
_RELATIVE = r"\.\.?(?:[/\\]|$)"


def _left_out(reason: str, *fixes: Fix) -> Failure:
    return Failure(Code.LEFT_OUT, reason, remedies=[fix.of() for fix in fixes])


def is_confined(server: Server) -> bool:
    """Whether only one agent can run it as it is meant."""
    has_key = any(_confines(key, value) for keys in server.extra.values() for key, value in keys.items())
    return has_key or any("${workspaceFolder}" in str(text) for _, text in server.texts())


def _confines(key: str, value: object) -> bool:
    default = key == "enabled"
    formats = [spec_of(name).entries for name in AGENT_NAMES]
    if value is None or value is default or any(value == one.remote_defaults.get(key) for one in formats):
        return False
    needed = (pattern for one in formats for pattern in one.needed_keys)
    return any(re.fullmatch(pattern, key) for pattern in (_LIMITING_KEYS, *needed))


class Conversion:
    """One candidate on its way into a manifest. `said` collects each thing that changes about it."""

    def __init__(self, found: Candidate, managed: Sequence[str], is_set: Callable[[str], bool]) -> None:
        """`managed` are the manifest's agents. If one of them has the server, it must go on getting just the same.

        `is_set` says whether that agent has a value for a variable.
        """
        self._found, self._managed, self._is_set = found, managed, is_set
        self._stays = found.agent in managed
        self._format = EntryFormat() if found.dialect == PASTED else spec_of(found.dialect).entries
        self.said: list[str] = []
        self.only_for: str | None = None
        """The one agent that can run it as it is."""

    def definition(self) -> Server:
        """Raises `Failure` with the reason for leaving it out."""
        found = self._found
        if not SERVER_NAME.fullmatch(found.name):
            raise _left_out("a manifest cannot hold this name; rename it, without `*`, `?` or `[`")
        # An agent with expressions takes all else literally, so its values need no translating.
        is_literal = self._format.evaluates_js
        server = found.server.map(_as_expression_if_expanded) if is_literal else found.server
        extra = dict(server.extra.get(found.dialect, {}))
        server = self._absorbing(server._replace(extra={}), extra)
        self._check_transport(server, extra)
        if self._is_sse_by_its_address(server):
            server = server._replace(sse=True)
        if any(credentials.in_key(key) for key in (*extra, *(field.partition(".")[2] for field, _ in server.texts()))):
            raise _left_out("the name of one of its settings seems to hold a credential")
        self._check_references(server)
        if found.problem and self._stays:
            raise _left_out(found.problem)
        if found.beside:
            self.said.append(f"its {', '.join(found.beside)} stays in this row, but does not reach other machines")
        server = self._with_extra(self._for_every_system(self._tidied(server)), extra)
        server = server if found.dialect == PASTED else server.map(self._keeping_tilde)
        server = server if is_literal else self._anchored(server.map(self._translated))
        for fault in faults_of(found.name, server, {}):
            raise _left_out(fault.message)
        return server

    def _absorbing(self, server: Server, extra: Entry) -> Server:
        """Take out of `extra` what was plainly meant, although its agent would not read it so."""
        fields, env, args = server.fields(), extra.get("env"), extra.get("args")
        if isinstance(env, dict) and _are_scalars(env.values()):
            self.said.append("numbers in `env` became text, and nulls were left out")
            forwarded = server.transport.env if isinstance(server.transport, Stdio) else {}
            fields["env"] = {**forwarded, **{name: _as_text(one) for name, one in env.items() if one is not None}}
            del extra["env"]
        if isinstance(args, list) and _are_scalars(args):
            self.said.append("numbers in `args` became text, and nulls were left out")
            fields["args"] = [_as_text(one) for one in args if one is not None]
            del extra["args"]
        for key, off in (("disabled", True), ("enabled", False)):
            # An agent that is not known to read the key keeps it, and goes on doing whatever it does with it.
            is_kept = self._stays and extra.get(key) is off
            if isinstance(extra.get(key), bool) and not is_kept and extra.pop(key) is off:
                fields["enabled"] = False
        return Server.from_fields(fields)

    def _is_sse_by_its_address(self, server: Server) -> bool:
        """For an entry that need not say, or an agent that tries both."""
        tries_both = self._found.dialect == PASTED or self._format.has_sse
        has_said = self._stays and self._format.url_needs_type
        return tries_both and not has_said and looks_like_sse(str(server.url))

    def _check_transport(self, server: Server, extra: Entry) -> None:
        kind = extra.get("type") or extra.get("transport")
        if kind == "ws":
            raise _left_out("it uses a WebSocket, and only stdio, HTTP and SSE are supported")
        for key in ("command", "url", "entry", "tcp"):
            if key in extra:
                raise _left_out(_SHAPE.format(key=key))
        if not server.transport:
            raise _left_out("it has no command or url")
        if kind or server.misplaced.keys() - {"env", "cwd"}:
            raise _left_out("its transport, command and url do not agree")
        if isinstance(server.url, str) and not server.url.startswith(("http://", "https://", "${")):
            raise _left_out("its url is not an HTTP address")

    def _check_references(self, server: Server) -> None:
        for field, value in server.texts():
            if re.search(self._format.references.others or "(?!)", str(value)):
                raise _left_out(f"its {field} refers to a file, and a manifest can refer only to variables")

    def _tidied(self, server: Server) -> Server:
        if server.misplaced:
            self.said.append("`env` and `cwd` are left out: they do nothing for an HTTP server")
            server = server._replace(misplaced={})
        if self._found.dialect == PASTED and server.timeout and server.timeout < 1:
            self.said.append("its timeout was read as seconds, being too short for milliseconds")
            server = server._replace(timeout=round(server.timeout * 1000))
        return server

    def _for_every_system(self, server: Server) -> Server:
        stdio = server.transport
        if not isinstance(stdio, Stdio) or any(isinstance(word, Js) for word in (stdio.command, *stdio.args)):
            return server
        command, *args = without_cmd([str(word) for word in (stdio.command, *stdio.args)])
        if command != stdio.command:
            gain = "starts on every system" if is_for_every_system(command) else "needs no cmd.exe in front"
            self.said.append(f"its command became {command}, which {gain}")
        return server._replace(transport=stdio._replace(command=command, args=tuple(args)))

    def _with_extra(self, server: Server, extra: Entry) -> Server:
        for key in sorted(extra.keys() & set(self._format.approvals)):
            self.said.append(
                f"what {spec_of(self._found.dialect).title} has saved in its `{key}` stays on this machine"
            )
            del extra[key]
        if server.oauth and server.oauth.client_secret:
            for key in sorted(extra.keys() & set(self._format.remote_keys)):
                self.said.append(f"the rest of its `{key}` is left out: the bridge finds that out by itself")
                del extra[key]
        _check_extra(extra)
        self._confine(extra)
        if not extra:
            return server
        if self._found.dialect != PASTED or self.only_for:
            return server.with_extra(self.only_for or self._found.dialect, extra)
        self.said.append(
            f"no agent is known to read {', '.join(extra)}; it is kept under `extra.{DEFAULT_AGENT}`, where it does no harm"
        )
        return server.with_extra(DEFAULT_AGENT, extra)

    def _confine(self, extra: Entry) -> None:
        for key, value in extra.items():
            if _confines(key, value) and key != self._format.condition_key:
                self._keep_to(self._reader_of(key), f"its `{key}`")

    def _reader_of(self, key: str) -> str:
        if self._found.dialect != PASTED:
            return self._found.dialect
        for agent in self._managed:
            entries = spec_of(agent).entries
            if key in (*entries.settings, *entries.remote_keys) and self.only_for in (None, agent):
                return agent
        raise _left_out(f"none of the manifest's agents reads its `{key}`")

    def _keep_to(self, agent: str, what: str) -> None:
        self.only_for = agent
        self.said.append(f"it is kept to {spec_of(agent).title}, since only that has {what}")

    def _keeping_tilde(self, field: str, value: Value) -> Value:
        """An agent passes `~/` on, and it may mean the home in WSL or on another host. In a README it means this one."""
        kept = with_literal_tilde(field, value)
        if kept != value:
            self.said.append(f"{field} starts with `$~`, so that its `~` stays literal; drop the `$` for your home")
        return kept

    def _translated(self, field: str, value: Value) -> Value:
        """A value with the variables of editors in the manifest's syntax."""
        if isinstance(value, Js):
            return value
        value = re.sub(_EDITOR_VARIABLE, partial(self._editor_variable, field), value)
        if re.search(r"\$\$\{|(?<!\$)\$[A-Z_]{2}", value):
            self.said.append(f"{field} holds `$` text that stays literal; write ${{NAME}} if a variable was meant")
        return value

    def _editor_variable(self, field: str, match: re.Match[str]) -> str:
        group, name, builtin = match.groups()
        if group:
            return self._reference(field, match[0], name if group == "env" else variable_name(name))
        if builtin == "userHome":
            return (
                "~" if match.string.startswith((match[0] + "/", match[0] + "\\")) and not match.start() else "${HOME}"
            )
        if not builtin.startswith("workspace"):
            return "/"
        places = spec_of(self._found.dialect).servers if self._stays else None
        if not self._found.project and places and places.team_paths.project == match[0]:
            self._keep_to(self._found.dialect, match[0])
            return match[0]
        if not self._found.project:
            raise _left_out(f"{field} uses ${{{builtin}}}", Fix.CHOOSE_PROJECT)
        return escape(self._found.project)

    def _reference(self, field: str, text: str, variable: str) -> str:
        """No plan would put a variable that is not set in place of the text that an agent passes on now."""
        if self._stays and not self._is_set(variable):
            self.said.append(
                f"{field} keeps {text} as text, since {variable} is not set; once it is, write ${{{variable}}} there"
            )
            return text
        return f"${{{variable}}}"

    def _anchored(self, server: Server) -> Server:
        """An agent starts a relative path from the project; a manifest would start it from its own folder."""
        stdio, project = server.transport, self._found.project
        if not isinstance(stdio, Stdio):
            return server
        root = project and escape(project)
        cwd = None if stdio.cwd is None or (stdio.cwd == "." and not root) else _anchored("cwd", stdio.cwd, root)
        if project and not cwd:
            stdio = stdio._replace(args=tuple(_anchored_script(argument, project) for argument in stdio.args))
        return server._replace(
            transport=stdio._replace(cwd=cwd, command=_anchored("command", stdio.command, cwd or root))
        )


def _anchored(field: str, value: Value, base: Value | None) -> Value:
    if not (isinstance(value, str) and re.match(_RELATIVE, value)):
        return value
    if not isinstance(base, str):
        raise _left_out(f"its {field} is relative to the folder in which the agent starts", Fix.CHOOSE_PROJECT)
    return os.path.normpath(os.path.join(base, with_separator(value, os.sep)))


def _as_expression_if_expanded(field: str, value: Value) -> Value:
    """Spell as an expression a relative path that a manifest would expand and its agent does not."""
    if isinstance(value, Js) or "${" in value:
        return value
    return Js(quoted(value)) if field in ("command", "cwd") and re.match(_RELATIVE, value) else value


def _are_scalars(values: Iterable[object]) -> bool:
    return all(isinstance(value, str | int | float | None) for value in values)


def _as_text(value: object) -> Value:
    return read_pasted_value(value if isinstance(value, str) else str(value).lower())


def _check_extra(extra: Entry) -> None:
    for key, value in extra.items():
        # Expressions are kept verbatim, even those that stand for a whole `env`.
        if isinstance(value, Js) or value is None:
            continue
        for pattern, reason in _REFUSED.items():
            if re.fullmatch(pattern, key):
                raise _left_out(reason.format(key=key))
    if any(item.findings for item in credentials.in_data(extra)):
        raise _left_out("a setting that only its agent knows seems to hold a credential")


def _anchored_script(argument: Value, project: str) -> Value:
    is_relative_path = isinstance(argument, str) and re.search(r"[./\\]", argument) and not os.path.isabs(argument)
    path = os.path.normpath(os.path.join(project, with_separator(str(argument), os.sep)))
    return escape(path) if is_relative_path and look.isfile(path) else argument
