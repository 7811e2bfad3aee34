"""A server as a row of a dsh patch, and back."""

import re
from typing import Any

from reconciler.agents.dsh.expressions import Condition, read_condition, read_value, write_value
from reconciler.claims.entries import read_entry, with_extra
from reconciler.core.references import required_variables
from reconciler.core.servers import Js, Server

MCP_CLIENT = "@deepseek-ai/dsh-mcp-client"
_OUR_PROGRAM = r"(?:^|[/\\])skillmcp(?:\.exe|[@=][\w.=]+)?$"
_DEFAULTS = {"toolCallTimeoutMs": 60000, "failOnStartupError": False, "maxInstructionBytes": 32768}
_RECONNECT = {"enabled": True, "initialDelayMs": 500, "maxDelayMs": 30000, "maxAttempts": 10}
# dsh keeps its own variables from servers, and `skillmcp serve` would then work on another dsh home.
_FOR_SERVE = {name: f"${{{name}:-}}" for name in ("DSH_HOME", "DSH_AGENTS_HOME")}


def _is_serve(server: Server) -> bool:
    words = (server.command, *server.args)
    return "serve" in words and any(isinstance(word, str) and re.search(_OUR_PROGRAM, word) for word in words)


def write_row(row_id: str, name: str, server: Server, condition: Condition) -> dict[str, Any]:
    extra = dict(server.extra.get("dsh", {}))
    own = read_condition(extra.pop("disabled", False))
    if _is_serve(server):
        server = server._replace(env={**_FOR_SERVE, **server.env})
    fields = server.map(lambda _, value: write_value(value))._replace(timeout=None, enabled=True, extra={}).fields()
    config = {"serverName": name, "transport": "streamable-http" if server.url else "stdio", **fields}
    if server.timeout:
        config["toolCallTimeoutMs"] = round(server.timeout * 1000)
    if not (condition.off or condition.profiles):
        condition = own
    variables = tuple(dict.fromkeys([*required_variables(server), *own.variables]))
    disabled = condition._replace(variables=variables, other=own.other).written()
    row = {"id": row_id, "name": MCP_CLIENT} | ({"disabled": disabled} if disabled else {})
    return row | {"config": with_extra(config, extra)}


def read_row(row: dict[str, Any]) -> Server:
    """The row's meaning. Its id, spelled-out defaults and our guard on its variables do not count."""
    config = {key: value for key, value in row["config"].items() if _DEFAULTS.get(key, ...) != value}
    del config["serverName"]
    config.setdefault("transport", "missing")
    if isinstance(config.get("reconnect"), dict):
        reconnect = {key: value for key, value in config.pop("reconnect").items() if _RECONNECT.get(key, ...) != value}
        config |= {"reconnect": reconnect} if reconnect else {}
    server = read_entry(config, "dsh", read_value, "toolCallTimeoutMs", "transport")
    if _is_serve(server):
        server = server._replace(env={k: v for k, v in server.env.items() if _FOR_SERVE.get(k) != v})
    if config["transport"] == "http":  # other agents' word for it, which dsh refuses
        server = server._replace(extra={"dsh": {**server.extra.get("dsh", {}), "transport": "http"}})
    if "disabled" not in row:
        return server
    condition, guarded = read_condition(row["disabled"]), required_variables(server)
    disabled = condition._replace(variables=tuple(v for v in condition.variables if v not in guarded)).written()
    if isinstance(disabled, Js):
        return server._replace(extra={"dsh": {**server.extra.get("dsh", {}), "disabled": disabled}})
    return server._replace(enabled=not disabled)
