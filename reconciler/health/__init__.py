"""Whether servers work."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote

from reconciler.credentials import harmless, secret_name, spans_of
from reconciler.model import Server
from reconciler.references import refs_in, resolve


class Target(NamedTuple):
    """A server with its references resolved, as its agent would start or contact it."""

    name: str
    command: str | None
    args: Sequence[str]
    env: Mapping[str, str]
    cwd: str
    url: str | None
    headers: Mapping[str, str]


class Verdict(NamedTuple):
    """Its text is not masked yet."""

    error: str | None = None
    tools: Sequence[str] | None = None
    children: Sequence[str] | None = None
    """The servers behind a Docker MCP gateway."""


def target_of(
    name: str, server: Server, variables: Mapping[str, str], inherited: Mapping[str, str], folder: str
) -> Target:
    """References resolve against `variables`, of which the server gets only the `inherited` without asking."""
    fields = server.map(lambda _, value: resolve(str(value), variables)).fields()
    env = {**inherited, **fields.get("env", {})}
    cwd = os.path.join(folder, fields.get("cwd", ""))
    command, url = fields.get("command"), fields.get("url")
    return Target(name, command, fields.get("args", []), env, cwd, url, fields.get("headers", {}))


def secrets_of(server: Server, variables: Mapping[str, str]) -> Iterator[str]:
    """Every secret that the server could echo, in the spellings that a log would give it."""
    referenced = {ref.name for _, value in server.values() for ref in refs_in(value)}
    values = [
        value
        for name, value in variables.items()
        if (secret_name(name) and not harmless(name, value))
        or (name in referenced and not (harmless(name, value) and "/" in value))
    ]
    for field, value in server.values():
        spans = spans_of(server, field, str(value), lambda name, text: not harmless(name, text))
        values += [str(value)[start:end] for start, end in spans]
    for secret in values:
        yield from (*secret.splitlines(), json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace"))


def http_error(status: int) -> str | None:
    if status in (401, 403):
        return f"needs authorization (HTTP {status})"
    return f"the address answers HTTP {status}" if status == 404 or status >= 500 else None
