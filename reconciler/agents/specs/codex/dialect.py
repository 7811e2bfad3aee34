"""Codex's entries. It has no references, but has keys of its own for a few ways to forward a variable."""

import re
from collections.abc import Container, Mapping

from reconciler.agents.dialect import Dialect
from reconciler.agents.entries import Entry, NeedsBridge, cannot
from reconciler.agents.switched_entries import transport_key
from reconciler.core.references import NAME, Ref
from reconciler.core.servers import Fields, Http, Server, Stdio
from reconciler.formats.tree import as_map

_STDIO_ONLY = (*Stdio._fields, "env_vars")
_EXTRA_TYPES: dict[str, tuple[str, tuple[type, ...]]] = {
    **dict.fromkeys(("startup_timeout_sec", "tool_timeout_sec"), ("a number", (int, float))),
    "startup_timeout_ms": ("a whole number", (int,)),
    **dict.fromkeys(("enabled", "required", "supports_parallel_tool_calls"), ("true or false", (bool,))),
    **dict.fromkeys(("enabled_tools", "disabled_tools", "scopes", "args", "env_vars"), ("a list", (list,))),
    **dict.fromkeys(("env", "http_headers", "env_http_headers", "tools", "oauth"), ("a map", (dict,))),
    **dict.fromkeys(("bearer_token_env_var", "http_headers_helper", "oauth_resource", "cwd"), ("text", (str,))),
    "http_headers_helper_env_vars": ("a list", (list,)),
}
_HOLDING_TEXT = (
    *("enabled_tools", "disabled_tools", "scopes", "args", "http_headers_helper_env_vars"),
    *("env", "http_headers", "env_http_headers"),
)
_APPROVAL_MODES = ("auto", "prompt", "writes", "approve")
_RENAMED = {"http_headers": "headers", "headers": "ignored headers"}  # `headers` must not pass for the real key
STAND_INS = {"url": "http://localhost/off", "command": "off"}
"""By transport, what fills an entry that is there only to switch a wider one off."""


def stand_in_for(wider: object) -> Entry:
    """Switches a wider entry off. A lone `enabled` would be fatal once that entry is gone."""
    key = transport_key(wider) or "command"
    return {key: STAND_INS[key], "enabled": False}


class CodexDialect(Dialect):
    """Codex's entries to and from servers."""

    def shown(self, fields: Fields) -> Fields:
        return {} if fields == stand_in_for(fields) else super().shown(fields)

    def read(self, entry: object) -> Server:
        if not isinstance(entry, dict):
            return super().read(entry)
        rest = dict(entry)
        forwarded, by_variable = _take_forwarded(rest), _take_header_variables(rest)
        server = super().read({_RENAMED.get(key, key): value for key, value in rest.items()})
        if forwarded or by_variable:
            fields = server.fields()
            fields["env"] = forwarded | as_map(fields.get("env"))
            fields["headers"] = as_map(fields.get("headers")) | by_variable
            server = Server.from_fields(fields)
        return server

    def write(self, server: Server) -> Entry:
        assert server.transport
        plain = server._replace(timeout=None, enabled=True)
        if isinstance(server.transport, Http):
            entry = self._http_entry(plain, server.transport)
        else:
            entry = self._stdio_entry(plain, server.transport)
        _check_extra(server.extra.get(self.spec.name, {}), misplaced=_STDIO_ONLY if server.url else ())
        return entry | self.last_keys(server)

    def _stdio_entry(self, server: Server, stdio: Stdio) -> Entry:
        forwarded = [key for key, value in stdio.env.items() if value == str(Ref(key))]
        literal = {key: value for key, value in stdio.env.items() if key not in forwarded}
        entry = super().write(server._replace(transport=stdio._replace(env=literal)))
        return entry | {"env_vars": forwarded} if forwarded else entry

    def _http_entry(self, server: Server, http: Http) -> Entry:
        literal, by_variable, token = {}, {}, None
        for header, value in http.headers.items():
            match = re.fullmatch(rf"(Bearer )?\$\{{({NAME})\}}", str(value))
            if match and not match[1]:
                by_variable[header] = match[2]
            elif match and header.lower() == "authorization":
                token = match[2]
            else:
                literal[header] = value
        entry = super().write(server._replace(transport=http._replace(headers=literal)))
        optional = {
            "http_headers": entry.pop("headers", None),
            "env_http_headers": by_variable,
            "bearer_token_env_var": token,
        }
        return entry | {key: value for key, value in optional.items() if value}

    def spell_reference(self, field: str, ref: Ref) -> str:
        if ref.default is not None:
            raise NeedsBridge(f"it cannot expand a default in {field}")
        if field.startswith("env."):
            raise NeedsBridge(f"it forwards variables only whole and under their own name ({field})")
        if field.startswith("headers."):
            raise NeedsBridge(f"it cannot mix text and a variable in {field}")
        raise NeedsBridge(f"it cannot expand a variable in {field}")


def _take_forwarded(entry: Entry) -> Entry:
    """Take `env_vars` out of the entry, as references, if it names only variables of this machine."""
    listed = entry.get("env_vars")
    if not isinstance(listed, list):
        return {}
    names = [one.get("name") if isinstance(one, dict) and one.get("source") != "remote" else one for one in listed]
    if not all(isinstance(name, str) for name in names):
        return {}
    del entry["env_vars"]
    return {str(name): f"${{{name}}}" for name in names}


def _take_header_variables(entry: Entry) -> Entry:
    """Take the headers that come from variables out of the entry, as references."""
    headers: Entry = {}
    if isinstance(entry.get("env_http_headers"), dict):
        headers = {header: f"${{{name}}}" for header, name in as_map(entry.pop("env_http_headers")).items()}
    if isinstance(entry.get("bearer_token_env_var"), str) and (token := entry.pop("bearer_token_env_var")):
        headers["Authorization"] = f"Bearer ${{{token}}}"
    return headers


def _check_extra(extra: Mapping[str, object], misplaced: Container[str]) -> None:
    for key, value in extra.items():
        fatal = f"`{key}` in `extra` would stop its configuration from loading"
        if key == "bearer_token" or key in misplaced:
            raise cannot(fatal, "Remove it")
        if key in _EXTRA_TYPES and type(value) not in _EXTRA_TYPES[key][1]:
            raise cannot(fatal, f"Make it {_EXTRA_TYPES[key][0]}")
        items = list(value.values()) if isinstance(value, dict) else value
        if key in _HOLDING_TEXT and isinstance(items, list) and not all(isinstance(item, str) for item in items):
            raise cannot(fatal, "Put quotes around each item")
        if key == "default_tools_approval_mode" and value not in _APPROVAL_MODES:
            raise cannot(fatal, f"Make it one of {', '.join(_APPROVAL_MODES)}")
