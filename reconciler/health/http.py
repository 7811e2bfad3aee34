"""The checks of a server that has an address, short of a handshake. They are never retried."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlsplit

import httpx2

from reconciler.bridge.http import EVENT_STREAM, JSON, client_options, media_type, redirects_elsewhere, sendable
from reconciler.core.machine import Machine
from reconciler.core.problems import Failure
from reconciler.health.target import Target
from reconciler.health.verdict import Verdict, connection_error, failed, silence_error, status_error

NETWORK_ERRORS = (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError)
NO_ROUTE = (404, 405, 501)
UNAUTHORIZED = 401
_PING = {"jsonrpc": "2.0", "id": 0, "method": "ping"}
_MAX_REDIRECTS = 5


def client_for(url: str, headers: Mapping[str, str], seconds: float, machine: Machine) -> httpx2.Client:
    sent = sendable(headers)
    sent.setdefault("Accept", f"{JSON}, {EVENT_STREAM}")
    return httpx2.Client(headers=sent, timeout=seconds, **client_options(url, machine))


@contextmanager
def asking(client: httpx2.Client, method: str, url: str) -> Iterator[httpx2.Response]:
    """The answer to a GET, or to a ping by POST, past the redirects that the SDK follows. Its body may be endless."""
    request = client.build_request(method, url, json=_PING if method == "POST" else None)
    for _ in range(_MAX_REDIRECTS):
        with closing(client.send(request, stream=True)) as response:
            if response.next_request is None or redirects_elsewhere(response):
                yield response
                return
            request = response.next_request
    raise httpx2.TooManyRedirects("it redirects in a circle")


def check_address(target: Target, seconds: float, machine: Machine) -> Verdict:
    """Whether something like an MCP server answers at the address."""
    try:
        return _signed_in(target, seconds, machine) if target.sign_in else _check(target, seconds, machine)
    except httpx2.TimeoutException:
        return Verdict(silence_error(seconds))
    except NETWORK_ERRORS as error:
        return Verdict(connection_error(error))
    except Failure as failure:
        return failed(failure)


def _signed_in(target: Target, seconds: float, machine: Machine) -> Verdict:
    """As the bridge does, this refreshes a token that is refused, once."""
    assert target.sign_in
    target.sign_in.require()
    from reconciler.bridge.oauth import access_token  # the SDK takes a second to import

    headers = {name: value for name, value in target.headers.items() if name.lower() != "authorization"}
    token = None
    for _ in range(2):
        token = access_token(target.sign_in, machine, rejected=token)
        verdict = _check(target._replace(headers={**headers, "Authorization": f"Bearer {token}"}), seconds, machine)
        if not verdict.needs_sign_in:
            break
    return verdict


def _check(target: Target, seconds: float, machine: Machine) -> Verdict:
    url = str(target.url)
    with client_for(url, target.headers, seconds, machine) as client:
        with asking(client, "GET", url) as got:
            telling = got
        if not target.sse and not _is_telling(got):
            with asking(client, "POST", url) as posted:
                telling = got if posted.status_code == httpx2.codes.NOT_IMPLEMENTED else posted
    if not target.sse and media_type(got) == EVENT_STREAM and telling.status_code in NO_ROUTE:
        return Verdict("the address speaks the older transport: give it `transport: sse`")
    verdict = status_verdict(telling, seconds, machine)
    return verdict if verdict.error else Verdict(_kind_error(telling, sse=target.sse))


def _is_telling(got: httpx2.Response) -> bool:
    """A healthy server may answer GET with 400, with no route, with a page for people, or with the way to one."""
    return (
        got.status_code not in NO_ROUTE and not got.is_redirect and media_type(got) not in ("text/html", EVENT_STREAM)
    )


def _kind_error(response: httpx2.Response, *, sse: bool) -> str | None:
    if media_type(response) == "text/html" and response.status_code not in (202, 400):
        return "the address answers with a web page, not as an MCP server"
    if sse and not (response.is_success and media_type(response) == EVENT_STREAM):
        return f"the address answers HTTP {response.status_code} with no event stream: try it without `transport: sse`"
    if response.request.method == "POST" and response.status_code in NO_ROUTE:
        return f"the address answers HTTP {response.status_code}"
    return None


def status_verdict(response: httpx2.Response, seconds: float, machine: Machine) -> Verdict:
    """What the status alone tells. It has no error if that is nothing."""
    if redirects_elsewhere(response):
        return Verdict(f"the address redirects elsewhere (HTTP {response.status_code}): use the one that it leads to")
    return Verdict(status_error(response.status_code), needs_sign_in=offers_oauth(response, seconds, machine))


def offers_oauth(response: httpx2.Response, seconds: float, machine: Machine) -> bool:
    """Whether this is a 401 from a server that names its OAuth metadata, or has it in a well-known place."""
    if response.status_code != UNAUTHORIZED:
        return False
    if "resource_metadata" in response.headers.get("WWW-Authenticate", ""):
        return True
    url = str(response.request.url)
    address = urlsplit(url)
    places = (f"protected-resource{address.path.rstrip('/')}", "protected-resource", "authorization-server")
    with suppress(*NETWORK_ERRORS), client_for(url, {}, seconds, machine) as client:
        for place in dict.fromkeys(places):
            with asking(client, "GET", f"{address.scheme}://{address.netloc}/.well-known/oauth-{place}") as document:
                if document.is_success and _is_metadata(next(document.iter_bytes(2**16), b"")):
                    return True
    return False


def _is_metadata(start: bytes) -> bool:
    return b'"authorization_servers"' in start or b'"token_endpoint"' in start
