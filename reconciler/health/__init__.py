"""Whether servers work."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from reconciler.core.references import resolve
from reconciler.core.servers import Server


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


def http_error(status: int) -> str | None:
    if status in (401, 403):
        return f"needs authorization (HTTP {status})"
    return f"the address answers HTTP {status}" if status == 404 or status >= 500 else None
