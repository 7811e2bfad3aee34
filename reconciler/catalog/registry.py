"""The official MCP Registry."""

import re
from urllib.parse import quote

from reconciler.catalog.record import what_it_runs
from reconciler.catalog.result import Result
from reconciler.catalog.service import JsonObject, Service
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Fix

SERVICE = Service(
    name="the MCP Registry", site="https://registry.modelcontextprotocol.io", mirror_variable="SKILLMCP_REGISTRY_URL"
)
MAX_PAGES = 20
_PAGE_SIZE = 100
_SHORTEST_QUERY = 3
_WORDS_ASKED = 3
_PAGES_FOR_A_WORD = 3
_SERVERS = "/v0.1/servers"
_NAME = re.compile(r"(?!git(?:hub|lab)\.com/)([A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+/[A-Za-z0-9._-]+)(?:@([\w.+-]+))?", re.A)


def is_registry_name(text: str) -> bool:
    """Whether a text is a server's `NAMESPACE/NAME`. A namespace has a dot, and a GitHub owner never does."""
    return bool(_NAME.fullmatch(text))


def search(query: str, limit: int, machine: Machine) -> list[Result]:
    """The servers that match, each at its latest version. Deprecated ones come last."""
    words = query.lower().split()
    if len(words) > 1:
        records = _with_all_of(words, limit, machine)
    else:
        records = _named_like(query.strip(), machine, limit, MAX_PAGES)
    return sorted(map(_result, records[:limit]), key=lambda result: result.deprecated)


def _with_all_of(words: list[str], limit: int, machine: Machine) -> list[JsonObject]:
    """The registry matches only a piece of a name. So ask for each piece, and look for the other words ourselves."""
    from concurrent.futures import ThreadPoolExecutor

    longest = sorted((word for word in words if len(word) >= _SHORTEST_QUERY), key=len, reverse=True)
    pieces = dict.fromkeys(["-".join(words), "".join(words), *longest[:_WORDS_ASKED]])
    enough = max(limit, _PAGES_FOR_A_WORD * _PAGE_SIZE)
    with ThreadPoolExecutor() as pool:
        answers = pool.map(lambda piece: _named_like(piece, machine, enough, enough // _PAGE_SIZE + 1), pieces)
        by_name = {record["name"]: record for records in answers for record in records}

    def found_in(record: JsonObject, *keys: str) -> int:
        text = " ".join(str(record.get(key) or "") for key in keys).lower()
        return sum(word in text for word in words)

    matching = [one for one in by_name.values() if found_in(one, "name", "title", "description") == len(words)]
    return sorted(matching, key=lambda record: found_in(record, "name"), reverse=True)


def _named_like(piece: str, machine: Machine, enough: int, pages: int) -> list[JsonObject]:
    parameters: dict[str, str | int] = {"search": piece, "version": "latest", "limit": min(enough, _PAGE_SIZE)}
    records: dict[object, JsonObject] = {}
    for _ in range(min(pages, MAX_PAGES)):
        page = SERVICE.get(machine, _SERVERS, parameters)
        records |= {record["name"]: record for record in _records(page) if record["status"] != "deleted"}
        cursor = _next_cursor(page)
        if not cursor or cursor == parameters.get("cursor") or len(records) >= enough:
            break
        parameters["cursor"] = cursor
    return list(records.values())


def fetch(target: str, machine: Machine) -> JsonObject:
    """The record of `NAME` or `NAME@VERSION`."""
    name, _, version = target.partition("@")
    try:
        return _record(SERVICE.get(machine, _version_path(name, version or "latest")))
    except Failure as failure:
        if failure.problem.code != Code.NOT_FOUND:
            raise
        message = f"{SERVICE.name} has no server {target}, or it was deleted"
        raise Failure(Code.NOT_FOUND, message, remedies=[Fix.SEARCH.of(name.rpartition("/")[2])]) from None


def _version_path(name: str, version: str) -> str:
    return f"{_SERVERS}/{quote(name, safe='')}/versions/{quote(version, safe='')}"


def _records(page: JsonObject) -> list[JsonObject]:
    entries = page.get("servers")
    if "servers" not in page or not isinstance(entries, list | None):
        raise SERVICE.malformed()
    return [_record(entry) for entry in entries or []]


def _next_cursor(page: JsonObject) -> str:
    metadata = page.get("metadata")
    if not isinstance(metadata, dict):
        return ""
    return str(metadata.get("nextCursor") or "")


def _record(entry: object) -> JsonObject:
    """What the publisher wrote of a server, with the registry's `status` for it."""
    fields = _object(entry)
    server = _object(fields.get("server"))
    if "name" not in server:
        raise SERVICE.malformed()
    meta = _object(fields.get("_meta") or {})
    official = _object(meta.get("io.modelcontextprotocol.registry/official") or {})
    return {**server, "name": str(server["name"]), "status": official.get("status", "active")}


def _object(value: object) -> JsonObject:
    if not isinstance(value, dict):
        raise SERVICE.malformed()
    return value


def _result(record: JsonObject) -> Result:
    name = str(record["name"])
    return Result(
        kind="mcp",
        name=name,
        source=name.partition("/")[0],
        target=name if is_registry_name(name) else "",
        link=_own_link(record) or SERVICE.site + _version_path(name, "latest"),
        description=str(record.get("description") or ""),
        deprecated=record["status"] == "deprecated",
        runs=what_it_runs(record),
    )


def _own_link(record: JsonObject) -> str:
    repository = record.get("repository")
    if isinstance(repository, dict) and repository.get("url"):
        return str(repository["url"])
    return str(record.get("websiteUrl") or "")
