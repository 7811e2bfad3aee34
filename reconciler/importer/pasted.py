"""Server entries in a file or on stdin, in the shapes that agents and their documentation use."""

import os
from typing import Any

from reconciler.claims.entries import read_entry, reader
from reconciler.core.machine import load_module
from reconciler.core.problems import Code, Failure, located
from reconciler.core.references import NAME
from reconciler.core.servers import Server
from reconciler.formats.json_edit import Json
from reconciler.formats.tree import dig
from reconciler.manifest.load import HTTP_TYPES

PASTED = "pasted"
_SERVER_MAPS = (("mcpServers",), ("servers",), ("mcp", "servers"))
_TELLING_KEYS = {"command", "url", "httpUrl", "serverUrl"}
_PROJECT_PLACES = (".mcp.json", ".vscode", ".cursor", ".codex", ".gemini")
read_reference = reader(rf"\$\{{({NAME})(?::-([^}}]*))?\}}")


def _read_pasted(entry: Any) -> Server:
    if not isinstance(entry, dict):
        return read_entry(entry, PASTED, read_reference)
    renamed = {"httpUrl": "url", "serverUrl": "url", "transport": "type", "transportType": "type"}
    entry = {renamed.get(key, key): value for key, value in entry.items()}
    if str(entry.get("type")).lower() in HTTP_TYPES:
        entry["type"] = "http"
    return read_entry(entry, PASTED, read_reference, "timeout")


def project_of(path: str, home: str) -> str | None:
    """The project that a file belongs to, if it lies where an agent looks for a project's servers."""
    folder, name = os.path.split(path)
    if name != ".mcp.json":
        folder, name = os.path.split(folder)
    return folder if name in _PROJECT_PLACES and folder != home else None


def dialect_of(path: str) -> str:
    """The agent whose syntax a file is written in, or `PASTED` for the one that most of them share."""
    folder, name = os.path.split(path)
    if name.endswith((".toml", ".yml", ".yaml")):
        return "codex" if name.endswith(".toml") else "dsh"
    return "gemini" if os.path.basename(folder) == ".gemini" or "gemini" in name else PASTED


def pasted_servers(text: str, path: str) -> list[tuple[str, Server, str | None]]:
    """Each server's name and definition, and the folder to which the file confines it, if any."""
    dialect = dialect_of(path)
    with located(path):
        if dialect == "codex":
            config = load_module("agents", "codex").FORMATS["config"](path, text)
            return [(name, config.read(entry), None) for name, entry in config.children(("mcp_servers",)).items()]
        if dialect == "dsh":
            dsh = load_module("agents", "dsh")
            rows = dsh.FORMATS["patch"](path, text).rows
            return [(row.server_name, dsh.read_row(row.data), None) for row in rows if row.server_name]
        read = load_module("agents", "gemini").FORMATS["settings"].read if dialect == "gemini" else _read_pasted
        maps = _server_maps(text)
        return [(name, read(entry), folder) for folder, servers in maps for name, entry in servers.items()]


def _server_maps(text: str) -> list[tuple[str | None, dict[str, Any]]]:
    # Documentation often shows only the inside of the outer braces.
    body = f"{{{text}\n}}" if text.lstrip("\ufeff \t\r\n").startswith('"') else text
    data = Json(body, comments=True, trailing_commas=True).data
    maps: list[tuple[str | None, Any]] = [(None, dig(data, path)) for path in _SERVER_MAPS]
    projects = dig(data, ("projects",))  # Claude Code's own file
    if isinstance(projects, dict):
        maps += [(folder, one.get("mcpServers")) for folder, one in projects.items() if isinstance(one, dict)]
    if found := [(folder, servers) for folder, servers in maps if isinstance(servers, dict)]:
        return found
    if any(isinstance(dig(data, (key,)), str) for key in _TELLING_KEYS):
        raise Failure(Code.LEFT_OUT, "this server has no name", hint='Wrap it as {"NAME": {...}}.')
    entries = {name: entry for name, entry in (data or {}).items() if isinstance(entry, dict)}
    is_bare_map = any(_TELLING_KEYS & entry.keys() for entry in entries.values())
    return [(None, entries)] if is_bare_map else []
