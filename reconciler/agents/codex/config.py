"""Entries in config.toml: reading them, and what may not be written."""

from collections.abc import Container, Mapping
from typing import Any

from reconciler.claims.config_agent import ServerMap
from reconciler.claims.entries import read_entry, reader, seconds
from reconciler.core.changes import Vocabulary
from reconciler.core.problems import Code, Failure
from reconciler.core.references import Ref
from reconciler.core.servers import Server
from reconciler.formats.documents import TomlConfig

STDIO_ONLY = ("command", "args", "env", "env_vars", "cwd")
HTTP_ONLY = ("url", "http_headers", "env_http_headers", "bearer_token_env_var", "http_headers_helper", "oauth_resource")
_EXTRA_TYPES: dict[str, tuple[str, tuple[type, ...]]] = {
    **dict.fromkeys(("startup_timeout_sec", "tool_timeout_sec"), ("a number", (int, float))),
    "startup_timeout_ms": ("a whole number", (int,)),
    **dict.fromkeys(("enabled", "required", "supports_parallel_tool_calls"), ("true or false", (bool,))),
    **dict.fromkeys(("enabled_tools", "disabled_tools", "scopes", "args", "env_vars"), ("a list", (list,))),
    **dict.fromkeys(("env", "http_headers", "env_http_headers", "tools", "oauth"), ("a map", (dict,))),
}
_literal = reader(r"(?!)")
STAND_INS = {"url": "http://localhost/off", "command": "off"}


class Config(ServerMap, TomlConfig):
    key = "mcp_servers"
    vocabulary = Vocabulary("mcp_servers env skills config name path enabled http localhost projects")

    def shown(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        return {} if any(fields == {key: value, "enabled": False} for key, value in STAND_INS.items()) else fields

    @staticmethod
    def read(entry: Any) -> Server:
        if not isinstance(entry, dict):
            return read_entry(entry, "codex", _literal)
        rest = dict(entry)

        def take(key: str, kind: Any) -> Any:
            return rest.pop(key) if isinstance(rest.get(key), kind) else None

        names = [
            v.get("name") if isinstance(v, dict) and v.get("source") != "remote" else v
            for v in _list(rest.get("env_vars"))
        ]
        forwarded = names if all(isinstance(name, str) for name in names) and take("env_vars", list) else []
        headers = {header: f"${{{name}}}" for header, name in (take("env_http_headers", dict) or {}).items()}
        if token := take("bearer_token_env_var", str):
            headers["Authorization"] = f"Bearer ${{{token}}}"
        timeout, enabled = take("tool_timeout_sec", int | float), take("enabled", bool)
        # Codex ignores `headers`, so that key must not pass for the real one.
        renamed = {"http_headers": "headers", "headers": "ignored headers"}
        server = read_entry({renamed.get(key, key): value for key, value in rest.items()}, "codex", _literal)
        return server._replace(
            env={**{str(name): f"${{{name}}}" for name in forwarded}, **server.env},
            headers={**server.headers, **headers},
            timeout=seconds(timeout) if timeout else None,
            enabled=enabled is not False,
        )


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def refuse_reference(field: str, ref: Ref) -> str:
    if field.startswith("env.") and ref.default is None:
        name = field.removeprefix("env.")
        raise Failure(
            Code.UNSUPPORTED,
            f"it forwards variables only whole and under their own name ({field})",
            hint=f"Write {name}: ${{{name}}}",
        )
    if field.startswith("headers.") and ref.default is None:
        raise Failure(
            Code.UNSUPPORTED,
            f"it cannot mix text and a variable in {field}",
            hint="Put the whole value in one variable",
        )
    what = "a default" if ref.default is not None else "a variable"
    raise Failure(
        Code.UNSUPPORTED, f"it cannot expand {what} in {field}", hint="Pass the value as NAME: ${NAME} under `env`"
    )


def check_extra(extra: Mapping[str, Any], misplaced: Container[str]) -> None:
    for key, value in extra.items():
        fatal = f"`{key}` in `extra` would stop its configuration from loading"
        if key == "bearer_token" or key in misplaced:
            raise Failure(Code.UNSUPPORTED, fatal, hint="Remove it")
        if key in _EXTRA_TYPES and type(value) not in _EXTRA_TYPES[key][1]:
            raise Failure(Code.UNSUPPORTED, fatal, hint=f"Make it {_EXTRA_TYPES[key][0]}")


def transport_of(entry: Any) -> str | None:
    return next((key for key in STAND_INS if isinstance(entry, dict) and key in entry), None)


def stand_in_for(wider: Any) -> dict[str, Any]:
    """Switches a wider entry off. A lone `enabled` would be fatal once that entry is gone."""
    key = transport_of(wider) or "command"
    return {key: STAND_INS[key], "enabled": False}
