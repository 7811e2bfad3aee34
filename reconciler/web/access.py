"""Who gets in. The panel can make an agent run any command, so this is all that stands before the user's account."""

import secrets
from typing import Protocol

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

LOOPBACK = "127.0.0.1"


class Access(Protocol):
    """A policy that every request passes first."""

    is_framed: bool
    """Whether a page of the same origin may show the panel in a frame. No other ever may."""

    def intercept(self, request: Request) -> Response | None:
        """The answer to a request that goes no further."""


class Embedded:
    """The policy behind a host that has already checked each request's cookie, Host and Origin."""

    is_framed = True

    def intercept(self, request: Request) -> Response | None:
        if _is_marked_as_foreign(request):  # an image on another local port sends no Origin
            return PlainTextResponse("The panel does not answer to other sites.", 403)
        return None


class Standalone:
    """For a port on loopback. The token in the printed address is exchanged for a cookie."""

    is_framed = False

    def __init__(self, port: int) -> None:
        self._token, self._session = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        self._hosts = {name if port == 80 else f"{name}:{port}" for name in (LOOPBACK, "localhost")}
        self._cookie = f"skillmcp-{port}"  # a browser shares cookies among the ports of a host
        self.address = f"http://{LOOPBACK}:{port}/?token={self._token}"

    def intercept(self, request: Request) -> Response | None:
        if request.headers.get("host") not in self._hosts:
            return PlainTextResponse("The panel does not answer to this host name.", 403)
        if not _is_from_own_origin(request):
            return PlainTextResponse("The panel does not answer to other sites.", 403)
        if request.method == "GET" and _equal(request.query_params.get("token"), self._token):
            return self._welcome(request)
        if not _equal(request.cookies.get(self._cookie), self._session):
            return PlainTextResponse("Open the address that `skillmcp ui` printed, with its token.", 401)
        return None

    def _welcome(self, request: Request) -> Response:
        rest = request.url.remove_query_params("token").query
        response = RedirectResponse(f"./?{rest}" if rest else "./", 303)
        response.set_cookie(self._cookie, self._session, httponly=True, samesite="strict")
        return response


def _is_from_own_origin(request: Request) -> bool:
    """A page on another port of this host is the same site, so its requests do carry the cookie."""
    if _is_marked_as_foreign(request):
        return False
    origin = request.headers.get("origin")
    if origin is None:
        return request.method in ("GET", "HEAD")
    return origin == f"http://{request.headers['host']}"


def _is_marked_as_foreign(request: Request) -> bool:
    return request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin")


def _equal(given: str | None, expected: str) -> bool:
    return secrets.compare_digest((given or "").encode(errors="replace"), expected.encode())
