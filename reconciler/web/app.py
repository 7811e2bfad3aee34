"""The ASGI app: what every request passes on its way to a view, and what every answer carries."""

from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reconciler.core.problems import Code, Failure, system_problem
from reconciler.ops import Workspace
from reconciler.web.access import Access
from reconciler.web.host import Host
from reconciler.web.panel import Panel
from reconciler.web.problems import refusal
from reconciler.web.screens.all import SCREENS
from reconciler.web.visit import View, Visit

LARGEST_BODY = 4 * 2**20
MOST_FIELDS = 10_000
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors {}"
)


def create_app(workspace: Workspace, access: Access, host: Host | None = None) -> Starlette:
    host = host or Host()
    screens = [*SCREENS, *host.screens]
    panel = Panel(workspace, [screen.tab for screen in screens if screen.tab], access.is_framed, host.live_servers)
    routes = [
        Route(f"/{route}", _endpoint(panel, view), methods=[method])
        for screen in screens
        for (method, route), view in screen.views.items()
    ]
    static = Mount("/static", StaticFiles(packages=[("reconciler.web", "static")]))
    app = Starlette(routes=[*routes, static], middleware=[Middleware(_Gate, access)])
    app.router.redirect_slashes = False  # behind a host, we do not know our own address
    return app


class _Gate:
    """Middleware that asks the access policy, and puts the content policy on every answer."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access
        self.headers = {
            "content-security-policy": _POLICY.format("'self'" if access.is_framed else "'none'"),
            "cross-origin-resource-policy": "same-origin",
            "x-content-type-options": "nosniff",
            "referrer-policy": "same-origin",
            "cache-control": "no-store",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self.headers)
            await send(message)

        intercepted = self.access.intercept(Request(scope)) if scope["type"] == "http" else None
        await (intercepted or self.app)(scope, receive, send_with_headers)


def _endpoint(panel: Panel, view: View) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        panel.pending.expire()
        visit = Visit(panel, request, request.query_params)
        try:
            fields = [*request.query_params.multi_items(), *await _form(request)]
            return await run_in_threadpool(view, Visit(panel, request, ImmutableMultiDict(fields)))
        except Failure as failure:
            return refusal(visit, failure.problems)
        except (OSError, UnicodeError) as error:
            return refusal(visit, [system_problem(error)])

    return endpoint


async def _form(request: Request) -> list[tuple[str, str]]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_BODY or body.count(b"&") >= MOST_FIELDS:
            message = f"the request is larger than {LARGEST_BODY // 2**20} MiB or {MOST_FIELDS:,} fields"
            raise Failure(Code.OVER_LIMIT, message)
    return parse_qsl(body.decode(), keep_blank_values=True, errors="strict")
