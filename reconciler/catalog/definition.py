"""A registry's record as a manifest's definition of a server.

The registry's schema defines no such mapping. This is the customary one.
"""

import re
from typing import NamedTuple

from reconciler.catalog.packages import command_for
from reconciler.catalog.record import Malformed, Package, Remote, ways_to_run
from reconciler.catalog.service import JsonObject
from reconciler.catalog.values import Values
from reconciler.core.problems import Code, Failure
from reconciler.core.servers import SSE, Http, Server, Stdio

_LONGEST_NAME = 32


class Proposal(NamedTuple):
    """A definition that could be added to a manifest, and what the user should know about it."""

    name: str
    server: Server
    variables: dict[str, str]
    """Those that the user must set, with their descriptions."""
    notes: list[str]


def server_name(registry_name: str) -> str:
    """A short name for a server: `io.github.acme/mcp-server` is better called `acme` than `mcp-server`."""
    namespace, _, own_name = registry_name.lower().partition("/")
    owner = namespace.rpartition(".")[2]
    for text in (own_name, owner):
        words = [word for word in re.findall(r"[a-z0-9]+", text) if word not in ("mcp", "server")]
        if words:
            return "-".join(words)[:_LONGEST_NAME].rstrip("-")
    return "server"


def propose(record: JsonObject) -> Proposal:
    """The first supported way to run the server. Raises `Failure` with the reasons if there is none."""
    name = record["name"]
    if record.get("status") == "deleted":
        raise Failure(Code.NOT_FOUND, f"{name} has been deleted from the registry")
    reasons = []
    try:
        for way in ways_to_run(record):
            try:
                return _proposal(record, way)
            except Failure as failure:
                reasons.append(str(failure))
    except Malformed:
        raise Failure(Code.BAD_ANSWER, f"the registry's record of {name} is malformed") from None
    why = "; ".join(dict.fromkeys(reasons)) or "it has nothing to run"
    raise Failure(Code.UNSUPPORTED, f"{name} cannot be added: {why}")


def _proposal(record: JsonObject, way: Package | Remote) -> Proposal:
    name = server_name(str(record["name"]))
    values = Values(name)
    if isinstance(way, Remote):
        server = _http_server(way, values)
    else:
        server = _stdio_server(way, str(record.get("version") or ""), values)
    notes = ["the registry marks it as deprecated"] if record.get("status") == "deprecated" else []
    return Proposal(name=name, server=server, variables=values.variables, notes=notes + values.notes)


def _http_server(remote: Remote, values: Values) -> Server:
    if remote.transport not in ("streamable-http", "streamable", SSE):
        raise Failure(Code.UNSUPPORTED, "its remote uses an unknown transport")
    url = values.filled(remote.url)
    if not url.startswith(("http://", "https://", "${")):
        raise Failure(Code.UNSUPPORTED, "its remote has no HTTP address")
    return Server(Http(url, values.headers(remote.headers)), sse=remote.transport == SSE)


def _stdio_server(package: Package, server_version: str, values: Values) -> Server:
    command = command_for(package, server_version, values)
    return Server(Stdio(command.program, tuple(command.args), command.env))
