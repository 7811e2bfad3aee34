"""Makes a server from any agent fit for a manifest, or says why it cannot be."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any

from reconciler.core import credentials
from reconciler.core.problems import Code, Failure
from reconciler.core.references import escape, variable_name
from reconciler.core.servers import SERVER_NAME, Js, Server, Value
from reconciler.formats.yaml_emit import quoted
from reconciler.importer.pasted import PASTED, read_reference

_SHAPE = "its `{key}` has a shape that a manifest cannot hold"
_REFUSED = {
    r"oauth.*|auth|authProviderType|scopes|target(?:Audience|ServiceAccount)": "it signs in with OAuth, which dsh cannot",
    r"(?:enabled|disabled|include|exclude|allowed)_?[tT]ools|tools|sandbox.*": "it limits its tools, and importing it without `{key}` would widen access",
    r"envFile|headersHelper|http_headers_helper|bearer_token|ignored headers": "`{key}` has no equal in a manifest",
    r"args|env|cwd|headers": _SHAPE,
}
_EDITOR_VARIABLE = re.compile(
    r"\$?\$\{(?:(env|input):([^}]+)|(userHome|workspaceFolder|workspaceRoot|pathSeparator|/))\}"
)
_RELATIVE = re.compile(r"\.\.?(?:/|$)")
Say = Callable[[str], None]


def portable(name: str, server: Server, origin: str, project: str | None, say: Say) -> Server:
    """Raises `Failure` with the reason for leaving it out. `say` takes each thing that changes.

    `origin` is the agent in whose dialect it was written, or `PASTED`.
    """
    if not SERVER_NAME.fullmatch(name):
        proposal = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[-32:] or "server"
        raise Failure(
            Code.LEFT_OUT, f"dsh refuses this name; rename it, say to {proposal}, which changes its tools' names"
        )
    server = _verbatim(server) if origin == "dsh" else server
    extra = dict(server.extra.get(origin, {}))
    server = _absorb(server._replace(extra={}), extra, say)
    _check_transport(server, extra, origin)
    _check_extra(extra)
    _check_keys([*server.env, *server.headers, *extra])
    if server.url and (server.env or server.cwd):
        say("`env` and `cwd` are left out: they do nothing for an HTTP server")
        server = server._replace(env={}, cwd=None)
    if origin == PASTED and server.timeout and server.timeout < 1:
        say("its timeout was read as seconds, being too short for milliseconds")
        server = server._replace(timeout=round(server.timeout * 1000))
    if extra and origin == PASTED:
        say(f"no agent is known to read {', '.join(extra)}; it is kept under `extra.dsh`, where it does no harm")
    if extra:
        server = server._replace(extra={"dsh" if origin == PASTED else origin: extra})
    if origin == "dsh":
        return server
    return _anchored(server.map(lambda field, value: _translated(field, value, project, say)), project)


def _absorb(server: Server, extra: dict[str, Any], say: Say) -> Server:
    """Take out of `extra` what was plainly meant, although its agent would not read it so."""
    if isinstance(env := extra.get("env"), dict) and _are_scalars(env.values()):
        say("numbers in `env` became text, and nulls were left out")
        texts = {name: _as_text(value) for name, value in extra.pop("env").items() if value is not None}
        server = server._replace(env={**server.env, **texts})
    if isinstance(args := extra.get("args"), list) and _are_scalars(args):
        say("numbers in `args` became text, and nulls were left out")
        server = server._replace(args=tuple(_as_text(value) for value in extra.pop("args") if value is not None))
    for key, off in (("disabled", True), ("enabled", False)):
        if isinstance(extra.get(key), bool) and extra.pop(key) is off:
            server = server._replace(enabled=False)
    return server


def _are_scalars(values: Iterable[Any]) -> bool:
    return all(isinstance(value, str | int | float | None) for value in values)


def _as_text(value: Any) -> Value:
    return read_reference(value if isinstance(value, str) else str(value).lower())


def _check_transport(server: Server, extra: dict[str, Any], origin: str) -> None:
    kind = extra.get("type") or extra.get("transport")
    if not kind and origin != "dsh" and str(server.url).partition("?")[0].rstrip("/").endswith("/sse"):
        kind = "sse"
    if kind in ("sse", "ws"):
        raise Failure(Code.LEFT_OUT, f"it uses {kind.upper()}, and only stdio and streamable HTTP are supported")
    for key in ("command", "url", "entry", "tcp"):
        if key in extra:
            raise Failure(Code.LEFT_OUT, _SHAPE.format(key=key))
    if not (server.command or server.url):
        raise Failure(Code.LEFT_OUT, "it has no command or url")
    if kind or (server.command and (server.url or server.headers)) or (server.url and server.args):
        raise Failure(Code.LEFT_OUT, "its transport, command and url do not agree")
    if isinstance(server.url, str) and not server.url.startswith(("http://", "https://", "${")):
        raise Failure(Code.LEFT_OUT, "its url is not an HTTP address")


def _check_extra(extra: dict[str, Any]) -> None:
    for key, value in extra.items():
        # dsh's expressions are kept verbatim, even those that stand for a whole `env`.
        if isinstance(value, Js) or value in (["*"], None) or (value == [] and _lists_exceptions(key)):
            continue
        for pattern, reason in _REFUSED.items():
            if re.fullmatch(pattern, key):
                raise Failure(Code.LEFT_OUT, reason.format(key=key))
    if any(item.findings for item in credentials.in_data(extra)):
        raise Failure(Code.LEFT_OUT, "a setting that only its agent knows seems to hold a credential")


def _check_keys(keys: Iterable[str]) -> None:
    if any(map(credentials.in_key, keys)):
        raise Failure(Code.LEFT_OUT, "the name of one of its settings seems to hold a credential")


def _lists_exceptions(key: str) -> bool:
    """An empty list of tools to hide changes nothing, but an empty list of tools to allow hides them all."""
    return not re.fullmatch(r"(?:enabled|include)_?[tT]ools", key)


def _translated(field: str, value: Value, project: str | None, say: Say) -> Value:
    """A value with the variables of VS Code and Cursor in the manifest's syntax."""
    if isinstance(value, Js):
        return value

    def editor_variable(match: re.Match[str]) -> str:
        group, name, builtin = match.groups()
        if group:
            return f"${{{name if group == 'env' else variable_name(name)}}}"
        if builtin == "userHome":
            return "~" if match.start() == 0 else "${HOME}"
        if not builtin.startswith("workspace"):
            return "/"
        if not project:
            raise Failure(Code.LEFT_OUT, f"{field} uses ${{{builtin}}}; import it with --project")
        return escape(project)

    value = _EDITOR_VARIABLE.sub(editor_variable, value)
    if re.search(r"\$\$\{|(?<!\$)\$[A-Z_]{2}", value):
        say(f"{field} holds `$` text that stays literal; write ${{NAME}} if a variable was meant")
    return value


def _anchored(server: Server, project: str | None) -> Server:
    """An agent starts a relative path from the project; a manifest would start it from its own folder."""

    def anchor(field: str, value: Value | None, base: Value | None) -> Value | None:
        if not (isinstance(value, str) and _RELATIVE.match(value)):
            return value
        if not isinstance(base, str):
            raise Failure(
                Code.LEFT_OUT,
                f"its {field} is relative to the folder in which the agent starts; import it with --project",
            )
        return os.path.normpath(f"{base}/{value}").replace(os.sep, "/")

    root = project and escape(project)
    cwd = None if server.cwd == "." and not project else anchor("cwd", server.cwd, root)
    return server._replace(cwd=cwd, command=anchor("command", server.command, cwd or root))


def _verbatim(server: Server) -> Server:
    """For a dsh row: spell as expressions the values that a manifest would expand and dsh does not."""

    def keep(field: str, value: Value) -> Value:
        if isinstance(value, Js) or "${" in value:
            return value
        is_path = field in ("command", "cwd") and (value == "~" or _RELATIVE.match(value))
        return Js(quoted(value)) if is_path or value.startswith("~/") else value

    return server.map(keep)
