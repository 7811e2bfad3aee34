"""Makes a server from any agent fit for a manifest, or says why it cannot be."""

import re
from collections.abc import Callable
from typing import Any

from reconciler.changes import flattened
from reconciler.claims.entries import reader
from reconciler.credentials import secret_name, spans_in
from reconciler.errors import Failure
from reconciler.formats.yaml_emit import quoted
from reconciler.importer.pasted import PASTED
from reconciler.model import SERVER_NAME, Js, Server, Value
from reconciler.references import NAME, escape, variable_name

_REFUSED = {
    r"oauth.*|auth|authProviderType|scopes|target(?:Audience|ServiceAccount)": "it signs in with OAuth, which dsh cannot",
    r"(?:enabled|disabled|include|exclude|allowed)_?[tT]ools|tools|sandbox.*": "it limits its tools, and importing it without `{key}` would widen access",
    r"envFile|headersHelper|http_headers_helper|bearer_token|ignored headers": "`{key}` has no equal in a manifest",
    r"tcp|entry|command|args|env|cwd|url|headers": "its `{key}` has a shape that a manifest cannot hold",
}
_EDITOR_VARIABLE = re.compile(
    r"\$?\$\{(?:(env|input):([^}]+)|(userHome|workspaceFolder|workspaceRoot|pathSeparator|/))\}"
)
_loose = reader(rf"\$\{{({NAME})(?::-([^}}]*))?\}}")
Say = Callable[[str], None]


def portable(name: str, server: Server, project: str | None, say: Say) -> Server:
    """Raises `Failure` with the reason for leaving it out. `say` takes each thing that changes."""
    if not SERVER_NAME.fullmatch(name):
        proposal = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[-32:] or "server"
        raise Failure(f"dsh refuses this name; rename it, say to {proposal}, which changes its tools' names")
    agent, extra = next(iter(server.extra.items()), ("", {}))
    server, extra = _absorb(server._replace(extra={}), dict(extra), agent, say)
    kind = extra.get("type") or extra.get("transport")
    if kind in ("sse", "ws") or (not kind and agent != "dsh" and str(server.url).rstrip("/").endswith("/sse")):
        raise Failure(f"it uses {str(kind or 'sse').upper()}, and only stdio and streamable HTTP are supported")
    for key, value in extra.items():
        for pattern, reason in _REFUSED.items():
            if re.fullmatch(pattern, key) and value not in ([], ["*"]):
                raise Failure(reason.format(key=key))
    if (
        kind
        or bool(server.command) == bool(server.url)
        or (server.url and server.args)
        or (server.command and server.headers)
    ):
        raise Failure("its transport, command and url do not agree")
    if isinstance(server.url, str) and not server.url.startswith(("http://", "https://", "${")):
        raise Failure("its url is not an HTTP address")
    if server.url and (server.env or server.cwd):
        say("`env` and `cwd` are left out: they do nothing for an HTTP server")
        server = server._replace(env={}, cwd=None)
    if any(isinstance(v, str) and (spans_in(v) or secret_name(k.rpartition(".")[2])) for k, v in _leaves(extra)):
        raise Failure("a setting that only its agent knows seems to hold a credential")
    if extra and agent == PASTED:
        say(f"left out {', '.join(extra)}, which no agent is known to read")
    elif extra:
        server = server._replace(extra={agent: extra})
    return server.map(lambda field, value: _portable_value(field, value, project, say))


def _leaves(extra: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(key, str(value) if isinstance(value, list | Js) else value) for key, value in flattened(extra)]


def _absorb(server: Server, extra: dict[str, Any], agent: str, say: Say) -> tuple[Server, dict[str, Any]]:
    """Take in what was plainly meant, although its agent would not read it so."""
    for key in ("env", "args"):
        values = extra.get(key)
        items = values.items() if isinstance(values, dict) else enumerate(values) if isinstance(values, list) else None
        if items is None or isinstance(values, dict) != (key == "env"):
            continue
        texts = {
            name: value if isinstance(value, str) else str(value).lower() for name, value in items if value is not None
        }
        if all(
            isinstance(value, str | int | float | None)
            for value in (values.values() if isinstance(values, dict) else values or ())
        ):
            say(f"numbers in `{key}` became text, and nulls were left out")
            read: dict[Any, Value] = {name: _loose(text) for name, text in texts.items()}
            server = (
                server._replace(env={**server.env, **read})
                if key == "env"
                else server._replace(args=tuple(read.values()))
            )
            del extra[key]
    for key, off in (("disabled", True), ("enabled", False)):
        if isinstance(extra.get(key), bool):
            server = server._replace(enabled=server.enabled and extra.pop(key) is not off)
            extra.pop(key, None)
    if agent == PASTED and server.timeout and server.timeout < 1:
        say("its timeout was read as seconds, being too short for milliseconds")
        server = server._replace(timeout=round(server.timeout * 1000))
    return server, extra


def _portable_value(field: str, value: Value, project: str | None, say: Say) -> Value:
    if isinstance(value, Js):
        return value

    def editor_variable(match: re.Match[str]) -> str:
        if match[1]:
            return f"${{{match[2] if match[1] == 'env' else variable_name(match[2])}}}"
        if match[3] == "userHome":
            return "~" if match.start() == 0 else "${HOME}"
        if match[3].startswith("workspace") and not project:
            raise Failure(f"{field} uses ${{{match[3]}}}; import it with --project")
        return escape(str(project)) if match[3].startswith("workspace") else "/"

    value = _EDITOR_VARIABLE.sub(editor_variable, value)
    if re.search(r"\$\$\{|(?<!\$)\$[A-Z_]{2}", value):
        say(f"{field} holds `$` text that stays literal; write ${{NAME}} if a variable was meant")
    if field in ("command", "cwd") and re.match(r"\.\.?(?:/|$)", value):
        if project:
            return f"{escape(project)}/{value}"
        say(f"{field} is a relative path, which now starts from the manifest's folder")
    return value


def verbatim(server: Server) -> Server:
    """For a dsh row: spell as expressions the values that a manifest would expand and dsh does not."""

    def keep(field: str, value: Value) -> Value:
        relative = r"\.\.?(?:/|$)|~$|" if field in ("command", "cwd") else ""
        expands = isinstance(value, str) and re.match(relative + "~/", value) and "${" not in value
        return Js(quoted(str(value))) if expands else value

    return server.map(keep)
