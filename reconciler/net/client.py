"""The HTTP client of git sources and the catalogs."""

import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from typing import NamedTuple, TypeVar
from urllib.parse import urljoin, urlsplit

import urllib3
from urllib3.exceptions import HTTPError

from reconciler.core.machine import Machine
from reconciler.core.problems import Failure
from reconciler.net import failures, retries
from reconciler.net.retries import Deadline, Transient
from reconciler.net.routes import DEFAULT_PORTS, Proxy, is_http_address, proxy_for, tls_context

MAX_REDIRECTS = 20
_CHUNK_BYTES = 2**16

T = TypeVar("T")


class Request(NamedTuple):
    """A GET, or a POST if it has a body. It must be safe to repeat."""

    service: str
    """What failures call the server."""
    url: str
    headers: Mapping[str, str]
    body: bytes | None = None
    time_limit: float | None = None
    """Seconds for the whole answer, with every attempt."""


class Answer(NamedTuple):
    """A server's answer, of any status, whose body has not been read yet."""

    url: str
    """Where it came from, after any redirects."""
    status: int
    headers: Mapping[str, str]
    chunks: Iterator[bytes]


class HttpClient:
    """Requests from one machine, on connections that stay open until `close`."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._pools: dict[tuple[Proxy | None, bool], urllib3.PoolManager] = {}

    def close(self) -> None:
        for pool in self._pools.values():
            pool.clear()

    def send(self, request: Request, read: Callable[[Answer], T]) -> T:
        """What `read` makes of the answer. It is called for each attempt, and raises `Failure` for a refusal."""
        deadline = Deadline(request.time_limit)
        return retries.with_retries(lambda: self._attempt(request, read, deadline), deadline)

    def _attempt(self, request: Request, read: Callable[[Answer], T], deadline: Deadline) -> T:
        url, response = self._follow_redirects(request, deadline)
        with closing(response):
            chunks = _chunks(response, request.service, deadline)
            try:
                return read(Answer(url, response.status, response.headers, chunks))
            except Failure as failure:
                if retries.is_transient(response.status, response.headers):
                    raise Transient(failure, wait=retries.retry_after(response.headers)) from None
                raise

    def _follow_redirects(self, request: Request, deadline: Deadline) -> tuple[str, urllib3.BaseHTTPResponse]:
        """urllib3 would keep the first address's proxy and certificates for all the others."""
        for _ in range(MAX_REDIRECTS + 1):
            response = self._open(request, deadline)
            location = response.get_redirect_location()
            if not location:
                return request.url, response
            response.close()
            request = _redirected(request, response.status, location)
        raise failures.unreachable(request.service, "too many redirects")

    def _open(self, request: Request, deadline: Deadline) -> urllib3.BaseHTTPResponse:
        if not is_http_address(request.url):
            raise failures.unreachable(request.service, "not an HTTP or HTTPS address")
        try:
            return self._pool_for(request.url).urlopen(
                "GET" if request.body is None else "POST",
                request.url,
                headers=request.headers,
                body=request.body,
                timeout=deadline.timeout(),
                retries=False,
                redirect=False,
                preload_content=False,
            )
        except (HTTPError, TimeoutError, ValueError) as error:
            cause = _root_cause(error)
            if isinstance(cause, TimeoutError):
                raise _timed_out(request.service, deadline) from None
            failure = failures.unreachable(request.service, cause)
            if isinstance(cause, ssl.SSLError | ValueError):  # a bad certificate or address stays bad
                raise failure from None
            raise Transient(failure, wait=0) from None

    def _pool_for(self, url: str) -> urllib3.PoolManager:
        proxy = proxy_for(url, self._machine)
        uses_tls = urlsplit(url).scheme == "https" or (proxy is not None and proxy.uses_tls)
        if (proxy, uses_tls) not in self._pools:
            self._pools[proxy, uses_tls] = _new_pool(proxy, tls_context(self._machine) if uses_tls else None)
        return self._pools[proxy, uses_tls]


def _new_pool(proxy: Proxy | None, tls: ssl.SSLContext | None) -> urllib3.PoolManager:
    if proxy:
        return urllib3.ProxyManager(proxy.url, proxy_headers=proxy.headers, proxy_ssl_context=tls, ssl_context=tls)
    return urllib3.PoolManager(ssl_context=tls)


def _redirected(request: Request, status: int, location: str) -> Request:
    """The request that a redirect asks for. A login never follows it to another origin."""
    try:
        url = urljoin(request.url, location)
        same_origin = _origin(url) == _origin(request.url)
    except ValueError:
        raise failures.unreachable(request.service, "it redirects to an invalid address") from None
    dropped = set() if same_origin else {"authorization"}
    if status == 303:  # "See Other" is always a GET
        request = request._replace(body=None)
        dropped |= {"content-length", "content-type"}
    headers = {name: value for name, value in request.headers.items() if name.lower() not in dropped}
    return request._replace(url=url, headers=headers)


def _origin(url: str) -> tuple[str, str | None, int | None]:
    address = urlsplit(url)
    return address.scheme, address.hostname, address.port or DEFAULT_PORTS.get(address.scheme)


def _chunks(response: urllib3.BaseHTTPResponse, service: str, deadline: Deadline) -> Iterator[bytes]:
    """The body as it arrives, so that a server which sends it drop by drop still meets the deadline."""
    try:
        while chunk := response.read1(_CHUNK_BYTES, decode_content=True):
            if deadline.remaining <= 0:
                raise _timed_out(service, deadline)
            yield chunk
    except HTTPError as error:
        if isinstance(_root_cause(error), TimeoutError):
            raise _timed_out(service, deadline) from None
        raise Transient(failures.cut_short(service, "the connection closed"), wait=0) from None


def _timed_out(service: str, deadline: Deadline) -> Transient:
    return Transient(failures.no_answer(service, deadline.limit or retries.TIMEOUT), wait=0)


def _root_cause(error: BaseException) -> BaseException:
    """The system's own error, which urllib3 wraps as a cause or as an argument."""
    for inner in (error.__cause__, *error.args):
        if isinstance(inner, BaseException):
            return _root_cause(inner)
    return error
