"""A connection to a server that has an address, on the SDK's client transports. The relay and `check` share it."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from reconciler import __version__
from reconciler.bridge.http import JSON, Routes, client_options, media_type, sendable
from reconciler.bridge.tokens import TokenFile
from reconciler.core.machine import Machine

if TYPE_CHECKING:
    from mcp.client._transport import TransportStreams

CONNECT_SECONDS = 10
_DRAIN_SECONDS = 0.2

Watcher = Callable[[httpx2.Request, httpx2.Response | Exception], None]
"""Told how each request came out, which the SDK keeps to itself. A failure to sign in comes as a `Failure`."""


class Remote(NamedTuple):
    """A server that has an address. Its text is resolved."""

    url: str
    headers: Mapping[str, str]
    sse: bool
    sign_in: TokenFile | None


@asynccontextmanager
async def connected(remote: Remote, machine: Machine, watch: Watcher) -> AsyncIterator["TransportStreams"]:
    """The streams of messages from the server and to it. Neither a message's size nor a call's time is limited."""
    client = _Client(remote, machine, watch)
    if remote.sse:

        def own_client(headers: object = None, timeout: object = None, auth: object = None) -> httpx2.AsyncClient:
            return client

        async with sse_client(remote.url, httpx_client_factory=own_client, max_sse_event_size=None) as streams:
            yield streams
        return
    transport = streamable_http_client(
        remote.url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
    )
    async with client, transport as streams:
        yield streams


def first_cause(error: BaseException) -> BaseException:
    """What a task group was ended by."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


class _Client(httpx2.AsyncClient):
    """An HTTP client that signs in, and tells its watcher of each outcome."""

    def __init__(self, remote: Remote, machine: Machine, watch: Watcher) -> None:
        client_options(remote.url, machine)  # a bad address, proxy or certificate file fails here, and not in a task
        self._sign_in, self._watch = remote.sign_in, watch
        auth = None
        if remote.sign_in:
            from reconciler.bridge.oauth import auth_for

            remote.sign_in.require()
            auth = auth_for(remote.sign_in, machine)
        headers = sendable(remote.headers)
        headers.setdefault("User-Agent", f"skillmcp/{__version__}")
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
        super().__init__(auth=auth, headers=headers, timeout=timeout, transport=Routes(machine), trust_env=False)

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        try:
            response = await super().send(request, **options)
        except Exception as error:
            self._watch(request, self._worded(error))
            raise
        self._watch(request, response)
        if request.method == "POST" and media_type(response) != JSON:
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = _Drained(response.stream)
        return response

    def _worded(self, error: Exception) -> Exception:
        if self._sign_in is None:
            return error
        from mcp.client.oauth import OAuthError

        from reconciler.bridge.oauth import failure_of

        return failure_of(error, self._sign_in) if isinstance(error, OAuthError) else error


class _Drained(httpx2.AsyncByteStream):
    """A response that is read to its end before it is closed, so that its connection serves the next call.

    The SDK stops reading at the answer, which would cost each call a new connection and TLS handshake.
    """

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream, self._chunks = stream, aiter(stream)

    def __aiter__(self) -> "_Drained":
        return self

    async def __anext__(self) -> bytes:
        return await anext(self._chunks)

    async def aclose(self) -> None:
        try:
            with anyio.move_on_after(_DRAIN_SECONDS), suppress(httpx2.HTTPError):
                async for _ in self:
                    pass
        finally:
            await self._stream.aclose()
