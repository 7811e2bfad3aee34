"""The checks of a server that has an address. They use httpx2, as the MCP SDK does, and are never retried."""

import ssl
from typing import TypedDict

import httpx2

from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure
from reconciler.health.target import Target
from reconciler.health.verdict import Verdict, connection_error, silence_error, status_error
from reconciler.net.routes import is_http_address, proxy_for, tls_context

_PING = {"jsonrpc": "2.0", "id": 0, "method": "ping"}
_NO_ROUTE = (404, 405, 501)
_NOT_IMPLEMENTED = 501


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


def check_address(target: Target, seconds: float, machine: Machine) -> Verdict:
    """Whether something answers at the server's address."""
    url = str(target.url)
    headers = {"Accept": "application/json, text/event-stream", **target.headers}
    try:
        with httpx2.Client(headers=headers, timeout=seconds, **client_options(url, machine)) as client:
            return Verdict(status_error(_telling_status(client, url)))
    except httpx2.TimeoutException:
        return Verdict(silence_error(seconds))
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError, Failure) as error:
        return Verdict(connection_error(error))


def _telling_status(client: httpx2.Client, url: str) -> int:
    """The status to judge by. A healthy server may answer 400, and may have no route for GET at all."""
    # Neither answer is read, since it may be an endless event stream.
    with client.stream("GET", url) as got:
        if got.status_code not in _NO_ROUTE:
            return got.status_code
    with client.stream("POST", url, json=_PING) as posted:
        return got.status_code if posted.status_code == _NOT_IMPLEMENTED else posted.status_code
