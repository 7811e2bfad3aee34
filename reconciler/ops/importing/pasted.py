"""Servers in JSON, in the shapes that agents and their documentation use."""

from typing import NamedTuple

from reconciler.agents.entries import Entry, TimeoutKey, read_entry, value_reader
from reconciler.agents.other_tools import maps_in
from reconciler.agents.own_forms import from_own_keys, take_tools
from reconciler.agents.registry import AGENT_NAMES, spec_of
from reconciler.agents.spec import References
from reconciler.core.problems import Code, Failure
from reconciler.core.references import NAME
from reconciler.core.servers import SSE, OAuth, Server
from reconciler.formats.json_edit import Json
from reconciler.formats.tree import dig
from reconciler.manifest.server_checks import HTTP_TYPES

PASTED = "pasted"
_SERVER_MAPS = (("mcpServers",), ("servers",), ("mcp", "servers"))
_TELLING_KEYS = {"command", "url", "httpUrl", "serverUrl"}
_RENAMED = {"httpUrl": "url", "serverUrl": "url", "transport": "type", "transportType": "type"}
_REFERENCES = References(pattern=rf"\$\{{({NAME})(?::-([^}}]*))?\}}")
read_pasted_value = value_reader(_REFERENCES.pattern)


class PastedServer(NamedTuple):
    """A server's name and definition, and the folder to which the text confines it, if any."""

    name: str
    server: Server
    folder: str | None = None


def pasted_servers(text: str) -> list[PastedServer]:
    # Documentation often shows only the inside of the outer braces.
    body = f"{{{text}\n}}" if text.lstrip("\ufeff \t\r\n").startswith('"') else text
    data = Json(body, comments=True, trailing_commas=True).data
    maps = _named_maps(data) or [(None, _bare_map(data))]
    return [PastedServer(name, _read(entry), folder) for folder, servers in maps for name, entry in servers.items()]


def _read(entry: object) -> Server:
    if isinstance(entry, dict):
        entry = {_RENAMED.get(key, key): value for key, value in entry.items()}
        if str(entry.get("type")).lower() in HTTP_TYPES:
            entry["type"] = "http"
        elif str(entry.get("type")).lower() == SSE:
            entry["type"] = SSE
    return _with_fields_of_any_agent(read_entry(entry, PASTED, read_pasted_value, TimeoutKey("timeout")))


def _with_fields_of_any_agent(server: Server) -> Server:
    """SSE, sign-in and tool lists, in whichever agent's keys."""
    for name in AGENT_NAMES:
        server = from_own_keys(spec_of(name).entries._replace(references=_REFERENCES), server, PASTED)
    extra = dict(server.extra.get(PASTED, {}))
    if extra.get("tools") == ["*"]:
        del extra["tools"]
    if extra.get("oauth") in (True, False, {}) and extra.pop("oauth") is not False and server.url:
        server = server._replace(oauth=server.oauth or OAuth())
    tools = dict(server.tools)
    for allowed, denied in (("tools", None), ("allowedTools", None), ("enabledTools", "disabledTools")):
        tools |= take_tools(extra, allowed, denied)
    return server._replace(tools=tools, extra={PASTED: extra} if extra else {})


def _named_maps(data: object) -> list[tuple[str | None, Entry]]:
    """The maps under the usual keys: at the top, and under `projects` by folder."""
    maps: list[tuple[str | None, object]] = [(None, dig(data, keys)) for keys in _SERVER_MAPS]
    maps += [(folder, one.get("mcpServers")) for folder, one in maps_in(dig(data, ("projects",)))]
    return [(folder, servers) for folder, servers in maps if isinstance(servers, dict)]


def _bare_map(data: object) -> Entry:
    if any(isinstance(dig(data, (key,)), str) for key in _TELLING_KEYS):
        raise Failure(Code.INVALID_SERVER, "this server has no name", hint='Wrap it as {"NAME": {...}}.')
    entries = dict(maps_in(data))
    return dict(entries) if any(_TELLING_KEYS & entry.keys() for entry in entries.values()) else {}
