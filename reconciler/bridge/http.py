"""The HTTP policy of `net`, for httpx2, which is the only client that the MCP SDK works with."""

import re
import ssl
from collections.abc import Mapping
from typing import TypedDict

import httpx2

from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure
from reconciler.net.routes import is_http_address, proxy_for, tls_context

EVENT_STREAM, JSON = "text/event-stream", "application/json"
_UNLIMITED = httpx2.Limits(max_connections=None, max_keepalive_connections=8, keepalive_expiry=4)
"""Each call in progress holds a connection. An idle one is dropped before Node and uvicorn drop it, at 5 s."""


class ClientOptions(TypedDict):
    """The arguments that make an httpx2 client follow the machine's settings, and none of the process's."""

    proxy: httpx2.Proxy | None
    verify: ssl.SSLContext
    trust_env: bool


def client_options(url: str, machine: Machine) -> ClientOptions:
    if not is_http_address(url):
        raise Failure(Code.INVALID_ADDRESS, "not an HTTP or HTTPS address")
    tls = tls_context(machine)
    options = ClientOptions(proxy=None, verify=tls, trust_env=False)
    proxy = proxy_for(url, machine)
    if proxy:
        options["proxy"] = httpx2.Proxy(proxy.url, headers=proxy.headers, ssl_context=tls if proxy.uses_tls else None)
    return options


class Routes(httpx2.AsyncBaseTransport):
    """A transport that goes each host's own way: a server may be exempt from the proxy while its issuer is not."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._by_origin: dict[tuple[str, bytes], httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        origin = (request.url.scheme, request.url.netloc)
        if origin not in self._by_origin:
            options = client_options(str(request.url), self._machine)
            self._by_origin[origin] = httpx2.AsyncHTTPTransport(limits=_UNLIMITED, **options)
        return await self._by_origin[origin].handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._by_origin.values():
            await transport.aclose()


def sendable(headers: Mapping[str, str]) -> httpx2.Headers:
    """Checked here, since the library's own error would quote the value."""
    for name, value in headers.items():
        if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value.strip()):
            raise Failure(Code.INVALID_SERVER, f"the header {name} has a line break or a control character in it")
    return httpx2.Headers(
        [(name.encode(), value.strip().encode(errors="surrogateescape")) for name, value in headers.items()]
    )


def media_type(response: httpx2.Response) -> str:
    content_type: str = response.headers.get("content-type", "")
    return content_type.partition(";")[0].strip().lower()


def redirects_elsewhere(response: httpx2.Response) -> bool:
    """Whether it is a redirect that the SDK does not follow: one that would drop the message, or leave the server."""
    following, sent = response.next_request, response.request
    if following is None:
        return False
    is_same_server = following.url.netloc == sent.url.netloc and following.url.scheme in (sent.url.scheme, "https")
    return following.method != sent.method or not is_same_server
