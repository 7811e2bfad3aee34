"""From the shapes that other clients give a server's entry to the one that most share."""

import re

from reconciler.agents.entries import Entry
from reconciler.core.references import NAME
from reconciler.core.servers import SSE
from reconciler.formats.tree import peek
from reconciler.manifest import mapped
from reconciler.manifest.server_checks import HTTP_TYPES

_RENAMED = {
    **dict.fromkeys(("httpUrl", "serverUrl", "uri"), "url"),
    **dict.fromkeys(("transport", "transportType"), "type"),
    **dict.fromkeys(("environment", "envs"), "env"),
    "cmd": "command",
    "toolTimeoutMs": "timeout",
    "oauthClient": "oauth",
    "working_directory": "cwd",
}
TELLING_KEYS = {"command", "url", *(key for key, field in _RENAMED.items() if field in ("command", "url"))}
_TYPES = {**dict.fromkeys((*HTTP_TYPES, "remote"), "http"), "local": "stdio", "stdio": "stdio", SSE: SSE}
_FOR_THE_CLIENT_ALONE = {
    *("name", "display_name", "description", "source", "bundled", "gallery", "version", "icon"),
    *("autoApprove", "alwaysAllow"),
}
"""Labels and approvals. Without an approval an agent asks, so none has more access."""
_OTHER_REFERENCES = rf"(?<!\$)\{{env:({NAME})\}}|\$\{{\{{ *(?:secrets|inputs)\.({NAME}) *\}}\}}"


def in_usual_shape(entry: Entry) -> Entry:
    entry = _flattened(mapped(entry, _with_usual_references))
    counts_seconds = entry.keys() & {"cmd", "uri", "autoApprove", "alwaysAllow"}
    entry = {
        _RENAMED.get(key, key): value
        for key, value in entry.items()
        if key not in _FOR_THE_CLIENT_ALONE and value is not None and (key, value) != ("settings", {})
    }
    if counts_seconds and type(timeout := entry.get("timeout")) is int and timeout <= 3600:
        entry["timeout"] = timeout * 1000
    if str(entry.get("type")).lower() in _TYPES:
        entry["type"] = _TYPES[str(entry["type"]).lower()]
    if isinstance(words := entry.get("command"), list) and words and "args" not in entry:
        entry |= {"command": words[0], "args": words[1:]}
    return _with_usual_sign_in(_with_variables(entry))


def _with_usual_references(value: object) -> object:
    if not isinstance(value, str):
        return value
    return re.sub(_OTHER_REFERENCES, lambda match: f"${{{match[1] or match[2]}}}", value)


def _flattened(entry: Entry) -> Entry:
    """With what some clients nest at the top."""
    entry = dict(entry)
    if isinstance(inner := entry.get("transport"), dict):
        del entry["transport"]
        entry |= inner
    if isinstance(inner := entry.get("command"), dict) and "path" in inner:
        entry |= {"command" if key == "path" else key: value for key, value in inner.items()}
    if isinstance(inner := entry.get("requestOptions"), dict) and inner.keys() == {"headers"}:
        del entry["requestOptions"]
        entry |= inner
    return entry


def _with_variables(entry: Entry) -> Entry:
    """With references in place of the keys that only name a variable."""
    if isinstance(names := entry.get("env_keys"), list) and isinstance(env := entry.get("env", {}), dict):
        del entry["env_keys"]
        entry["env"] = {str(name): f"${{{name}}}" for name in names} | env
    if "bearerTokenEnvVar" in entry and isinstance(headers := entry.get("headers", {}), dict):
        entry["headers"] = headers | {"Authorization": f"Bearer ${{{entry.pop('bearerTokenEnvVar')}}}"}
    return entry


def _with_usual_sign_in(entry: Entry) -> Entry:
    if entry.get("auth") == "oauth":
        entry.setdefault("oauth", bool(entry.pop("auth")))
    if peek(entry, ["oauth", "scope"]) and isinstance(oauth := entry["oauth"], dict):
        entry["oauth"] = {"scopes" if key == "scope" else key: value for key, value in oauth.items()}
    return entry
