"""A server as a row of a dsh patch, and back."""

import re
from collections.abc import Mapping
from typing import Any

from reconciler.agents.entries import Entry, TimeoutKey, read_entry, refuse_other_fields, with_extra_keys
from reconciler.agents.specs.dsh.expressions import Condition, read_condition, read_value, write_value
from reconciler.core.references import required_variables
from reconciler.core.servers import TRANSPORT_FIELDS, Js, Server, Stdio, map_texts

DSH = "dsh"
MCP_CLIENT = "@deepseek-ai/dsh-mcp-client"
TIMEOUT = TimeoutKey("toolCallTimeoutMs")
_OUR_PROGRAM = r"(?:^|[/\\])skillmcp(?:\.exe|[@=][\w.=]+)?$"
_DEFAULTS = {"toolCallTimeoutMs": 60000, "failOnStartupError": False, "maxInstructionBytes": 32768}
_RECONNECT_DEFAULTS = {"enabled": True, "initialDelayMs": 500, "maxDelayMs": 30000, "maxAttempts": 10}
# dsh keeps its own variables from servers, and `skillmcp serve` would then work on another dsh home.
_FOR_SERVE = {name: f"${{{name}:-}}" for name in ("DSH_HOME", "DSH_AGENTS_HOME")}


def _running_serve(server: Server) -> Stdio | None:
    """The server's transport, if it runs `skillmcp serve`."""
    stdio = server.transport
    if not isinstance(stdio, Stdio) or "serve" not in stdio.args:
        return None
    words = (word for word in (stdio.command, *stdio.args) if isinstance(word, str))
    return stdio if any(re.search(_OUR_PROGRAM, word) for word in words) else None


def write_row(row_id: str, name: str, server: Server, condition: Condition) -> Entry:
    """`condition` says where the layers want it to run. Raises `NeedsBridge` for what a row cannot say."""
    refuse_other_fields(server, (*TRANSPORT_FIELDS, "timeout", "enabled", "extra"))
    extra = dict(server.extra.get(DSH, {}))
    own_condition = read_condition(extra.pop("disabled", False))
    if stdio := _running_serve(server):
        server = server._replace(transport=stdio._replace(env={**_FOR_SERVE, **stdio.env}))
    config: Entry = {"serverName": name, "transport": "streamable-http" if server.url else "stdio"}
    config |= map_texts(server.transport_fields(), lambda _, value: write_value(value))
    config |= TIMEOUT.written(server)
    if not (condition.off or condition.profiles):
        condition = own_condition
    variables = tuple(dict.fromkeys([*required_variables(server), *own_condition.variables]))
    row: Entry = {"id": row_id, "name": MCP_CLIENT}
    if disabled := condition._replace(variables=variables, other=own_condition.other).written():
        row["disabled"] = disabled
    row["config"] = with_extra_keys(config, extra)
    return row


def read_row(row: Mapping[str, object]) -> Server:
    """The row's meaning. Its id, spelled-out defaults and our guard on its variables do not count."""
    config = _without_defaults(row["config"], _DEFAULTS)
    del config["serverName"]
    config.setdefault("transport", "missing")
    if isinstance(config.get("reconnect"), dict):
        reconnect = _without_defaults(config.pop("reconnect"), _RECONNECT_DEFAULTS)
        if reconnect:
            config["reconnect"] = reconnect
    server = read_entry(config, DSH, read_value, TIMEOUT, type_key="transport")
    if stdio := _running_serve(server):
        server = server._replace(transport=stdio._replace(env=_without_defaults(stdio.env, _FOR_SERVE)))
    if config["transport"] == "http":  # other agents' word for it, which dsh refuses
        server = server.with_extra(DSH, {"transport": "http"})
    return _with_condition(server, read_condition(row["disabled"])) if "disabled" in row else server


def _without_defaults(settings: Any, defaults: Mapping[str, object]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if defaults.get(key, ...) != value}


def _with_condition(server: Server, condition: Condition) -> Server:
    guarded = required_variables(server)
    disabled = condition._replace(
        variables=tuple(name for name in condition.variables if name not in guarded)
    ).written()
    if isinstance(disabled, Js):
        return server.with_extra(DSH, {"disabled": disabled})
    return server._replace(enabled=not disabled)
