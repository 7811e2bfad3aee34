"""The headers that MCP wants beside a message on HTTP. An agent that speaks stdio sends none, so we derive them."""

from mcp.shared.inbound import (
    MCP_METHOD_HEADER,
    MCP_NAME_HEADER,
    MCP_PROTOCOL_VERSION_HEADER,
    NAME_BEARING_METHODS,
    encode_header_value,
    find_invalid_x_mcp_header,
    mcp_param_headers,
    x_mcp_header_map,
)
from mcp_types import PROTOCOL_VERSION_META_KEY

from reconciler.bridge.tool_filter import Message, tools_in


class ProtocolHeaders:
    """What the server's answers have taught us about headers."""

    def __init__(self) -> None:
        self._agreed_version: str | None = None
        self._mirrored: dict[str, dict[tuple[str, ...], str]] = {}
        """By tool, the arguments that its schema wants repeated in headers."""

    def learn(self, answer: Message, method: str | None) -> None:
        """`method` is that of the request."""
        if method == "initialize" and "result" in answer:
            self._agreed_version = str(answer["result"].get("protocolVersion", ""))
        for tool in tools_in(answer) or ():
            if isinstance(tool, dict) and not find_invalid_x_mcp_header(tool.get("inputSchema")):
                self._mirrored[str(tool.get("name"))] = x_mcp_header_map(tool.get("inputSchema"))

    def of(self, message: Message) -> dict[str, str]:
        """In the newer era each request names its version. In the older, `initialize` settled it."""
        method, params = message.get("method"), message.get("params")
        meta = params.get("_meta") if isinstance(params, dict) else None
        version = meta.get(PROTOCOL_VERSION_META_KEY) if isinstance(meta, dict) else None
        if isinstance(version, str) and isinstance(method, str) and isinstance(params, dict):
            return {MCP_PROTOCOL_VERSION_HEADER: encode_header_value(version), **self._routing(method, params)}
        if self._agreed_version and method != "initialize":
            return {MCP_PROTOCOL_VERSION_HEADER: encode_header_value(self._agreed_version)}
        return {}

    def _routing(self, method: str, params: Message) -> dict[str, str]:
        headers = {MCP_METHOD_HEADER: encode_header_value(method)}
        name = params.get(NAME_BEARING_METHODS.get(method, ""))
        if isinstance(name, str):
            headers[MCP_NAME_HEADER] = encode_header_value(name)
            if method == "tools/call":
                headers |= mcp_param_headers(self._mirrored.get(name, {}), params.get("arguments") or {})
        return headers
