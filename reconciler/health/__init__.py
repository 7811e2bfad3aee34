"""Whether servers work."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Target(NamedTuple):
    """A server with its references resolved, as its agent would start or contact it."""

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


def http_error(status: int) -> str | None:
    if status in (401, 403):
        return f"needs authorization (HTTP {status})"
    return f"the address answers HTTP {status}" if status == 404 or status >= 500 else None
