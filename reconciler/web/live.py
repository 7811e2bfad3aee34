"""What a running agent knows of its servers."""

from collections.abc import Callable, Mapping

from starlette.requests import Request

from reconciler.ops.conversation_host import LiveServer as LiveServer

LiveServers = Callable[[Request], Mapping[str, LiveServer]]
"""Gives the servers by the names of their entries. It is called in a thread, whenever servers are shown."""


def no_live_servers(_request: Request) -> Mapping[str, LiveServer]:
    return {}
