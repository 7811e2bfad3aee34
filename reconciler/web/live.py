"""What a running agent knows of its servers."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from starlette.requests import Request

from reconciler.ops.conversation_host import State


class LiveServer(NamedTuple):
    """One server's connection, as the agent has it now."""

    agent: str
    state: State
    reason: str = ""
    """Why it is not connected. The panel masks it."""
    tools: Sequence[str] = ()
    """By the server's own names for them, without the agent's prefix."""


LiveServers = Callable[[Request], Mapping[str, LiveServer]]
"""Gives the servers by the names of their entries. It is called in a thread, whenever servers are shown."""


def no_live_servers(_request: Request) -> Mapping[str, LiveServer]:
    return {}
