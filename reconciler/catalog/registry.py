"""The official MCP Registry."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from reconciler.catalog import NotFound, Result, get_json, malformed
from reconciler.catalog.definition import what_it_runs
from reconciler.core.problems import Code, Failure

SERVICE = "the MCP Registry"
_SITE = "https://registry.modelcontextprotocol.io"
MAX_PAGES = 20
_NAME = re.compile(r"(?!git(?:hub|lab)\.com/)([A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+/[A-Za-z0-9._-]+)(?:@([\w.+-]+))?", re.A)


def is_registry_name(text: str) -> bool:
    """A namespace has a dot, and a GitHub owner never does."""
    return bool(_NAME.fullmatch(text))


def _servers_url(env: Mapping[str, str]) -> str:
    return (env.get("SKILLMCP_REGISTRY_URL") or _SITE).rstrip("/") + "/v0.1/servers"


def _server(record: Any) -> dict[str, Any]:
    """A record's server, with the registry's `status` for it."""
    try:
        official = (record.get("_meta") or {}).get("io.modelcontextprotocol.registry/official") or {}
        return {**record["server"], "name": str(record["server"]["name"]), "status": official.get("status", "active")}
    except (AttributeError, KeyError, TypeError):
        raise malformed(SERVICE) from None


def _result(server: dict[str, Any]) -> Result:
    name, repository = server["name"], server.get("repository")
    link = (repository.get("url") if isinstance(repository, dict) else None) or server.get("websiteUrl")
    link = str(link or f"{_servers_url({})}/{quote(name, safe='')}/versions/latest")
    target = name if is_registry_name(name) else ""
    description = str(server.get("description") or "")
    return Result("mcp", name, name.partition("/")[0], target, link, description, runs=what_it_runs(server))


def search(query: str, limit: int, env: Mapping[str, str]) -> list[Result]:
    params: dict[str, Any] = {"search": query, "version": "latest", "limit": min(limit, 100)}
    results: dict[str, Result] = {}
    for _ in range(MAX_PAGES):
        page = get_json(SERVICE, _servers_url(env), params)
        if "servers" not in page or not isinstance(page["servers"], list | None):
            raise malformed(SERVICE)
        servers = map(_server, page["servers"] or ())
        results |= {server["name"]: _result(server) for server in servers if server["status"] != "deleted"}
        cursor = page["metadata"].get("nextCursor") if isinstance(page.get("metadata"), dict) else None
        if not cursor or cursor == params.get("cursor") or len(results) >= limit:
            break
        params["cursor"] = cursor
    return list(results.values())[:limit]


def fetch(target: str, env: Mapping[str, str]) -> dict[str, Any]:
    """The server for `NAME` or `NAME@VERSION`."""
    name, _, version = target.partition("@")
    url = f"{_servers_url(env)}/{quote(name, safe='')}/versions/{quote(version or 'latest', safe='')}"
    try:
        return _server(get_json(SERVICE, url))
    except NotFound:
        raise Failure(
            Code.BAD_ANSWER,
            f"{SERVICE} has no server {target}, or it was deleted",
            hint="Look for it with `skillmcp search`.",
        ) from None
