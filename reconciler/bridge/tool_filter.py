"""The rule that keeps a tool that is off from being listed or called. It remembers nothing, so no id can mislead it."""

from collections.abc import Iterable
from typing import Any

from reconciler.core.tools import ToolSwitches, is_on

Message = dict[str, Any]
"""A JSON-RPC message, parsed but not validated."""


def objection_to(message: Message, switches: ToolSwitches) -> str | None:
    """Why the agent's message must not reach the server, if it must not."""
    if not switches:
        return None
    if _has_lookalike(message, ("method", "params")):
        return "The message is ambiguous"
    if str(message.get("method")).strip().casefold() != "tools/call":
        return None
    params = message.get("params")
    if not isinstance(params, dict) or not isinstance(params.get("name"), str) or _has_lookalike(params, ("name",)):
        return "The call does not name one tool"
    return None if is_on(switches, params["name"]) else f"The tool {params['name']} is switched off"


def _has_lookalike(keys: Iterable[str], meant: tuple[str, ...]) -> bool:
    """Go's JSON decoder takes `Name` for `name`, so a server could read another call than we did."""
    return any(key not in meant and key.casefold() in meant for key in keys)


def tools_in(message: Message) -> list[Any] | None:
    """The tools that a server's message lists, if it is such an answer."""
    result = message.get("result")
    tools = result.get("tools") if isinstance(result, dict) else None
    return tools if isinstance(tools, list) else None


def without_hidden_tools(message: Message, switches: ToolSwitches) -> Message:
    """The server's message as the agent may see it: the very same object, unless it lists tools."""
    tools = tools_in(message)
    if tools is None or not switches:
        return message
    named = [tool for tool in tools if isinstance(tool, dict) and isinstance(tool.get("name"), str)]
    shown = [tool for tool in named if is_on(switches, tool["name"])]
    return {**message, "result": {**message["result"], "tools": shown}}
