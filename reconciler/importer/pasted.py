"""Server entries in a file or on stdin, in the shapes that agents and their documentation use."""

import os
from collections.abc import Iterator
from typing import Any

from reconciler.claims.entries import read_entry, reader
from reconciler.errors import Failure, located
from reconciler.formats.json_edit import Json
from reconciler.formats.tree import dig
from reconciler.machine import load_module
from reconciler.manifest.load import HTTP_TYPES
from reconciler.model import Server
from reconciler.references import NAME

PASTED = "pasted"
_read = reader(rf"\$\{{({NAME})(?::-([^}}]*))?\}}")


def _read_pasted(entry: Any) -> Server:
    if not isinstance(entry, dict):
        return read_entry(entry, PASTED, _read)
    renamed = {"httpUrl": "url", "serverUrl": "url", "transport": "type", "transportType": "type"}
    entry = {renamed.get(key, key): value for key, value in entry.items()}
    if str(entry.get("type")).lower() in HTTP_TYPES:
        entry["type"] = "http"
    return read_entry(entry, PASTED, _read, "timeout")


def pasted_servers(text: str, path: str) -> Iterator[tuple[str, Server]]:
    with located(path):
        if path.endswith(".toml"):
            config = load_module("agents", "codex").FORMATS["config"](path, text)
            yield from ((name, config.read(entry)) for name, entry in config.children(("mcp_servers",)).items())
        elif path.endswith((".yml", ".yaml")):
            dsh = load_module("agents", "dsh")
            rows = dsh.FORMATS["patch"](path, text).rows
            yield from ((row.server_name, dsh.read_row(row.data)) for row in rows if row.server_name)
        else:
            is_gemini = ".gemini" in path.split(os.sep) or "gemini" in os.path.basename(path)
            read = load_module("agents", "gemini").FORMATS["settings"].read if is_gemini else _read_pasted
            yield from ((name, read(entry)) for name, entry in _server_map(text).items())


def _server_map(text: str) -> dict[str, Any]:
    # Documentation often shows only the inside of the outer braces.
    body = f"{{{text}\n}}" if text.lstrip("\ufeff \t\r\n").startswith('"') else text
    data = Json(body, comments=True, trailing_commas=True).data
    for path in (("mcpServers",), ("servers",), ("mcp", "servers")):
        if isinstance(servers := dig(data, path), dict):
            return servers
    if isinstance(data, dict) and any(isinstance(data.get(key), str) for key in ("command", "url")):
        raise Failure("this server has no name", hint='Wrap it as {"NAME": {...}}.')
    keys = {"command", "url", "httpUrl", "serverUrl"}
    return {name: entry for name, entry in (data or {}).items() if isinstance(entry, dict) and keys & entry.keys()}
