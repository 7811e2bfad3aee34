"""The HTTP server behind an agent's web UI.

The agent's plugin starts this process, reads a port and a token from it, and passes on each request that the agent has
let in. Those are all under /skillmcp/. The routes under /host/ are the plugin's own.
"""

import json
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from reconciler.core.problems import Failure
from reconciler.ops import Workspace
from reconciler.ops.conversation_changes import Refresh, change_conversation
from reconciler.ops.conversation_host import read_report
from reconciler.web.access import Embedded
from reconciler.web.app import create_app
from reconciler.web.host import Host
from reconciler.web.hosted.agent import HostAgent
from reconciler.web.hosted.slash_command import SlashCommand
from reconciler.web.listening import http_server, listen
from reconciler.web.screens.conversation import conversation_screen

BASE = "/skillmcp"


def serve(workspace: Workspace, agent: str, announce: Callable[[str], None], until: Callable[[], object]) -> None:
    """Serve the panel until `until` returns, which is how this ends with its agent, however that ends."""
    listener, token = listen(), secrets.token_urlsafe(32)
    server = http_server(_OnlyThePlugin(hosted_app(HostAgent(workspace, agent)), token))

    def stop_in_time() -> None:
        until()
        server.should_exit = True  # a change that is under way is finished first

    threading.Thread(target=stop_in_time, daemon=True).start()
    with listener, suppress(KeyboardInterrupt):
        announce(json.dumps({"port": listener.getsockname()[1], "token": token}))
        server.run([listener])


class _OnlyThePlugin:
    """Middleware that asks for the token, since any program on this machine can reach the port."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            given = Headers(scope=scope).get("x-skillmcp-token", "").encode(errors="replace")
            if not secrets.compare_digest(given, self._token):
                app = PlainTextResponse("This port is for the agent that started it.", 401)
        await app(scope, receive, send)


def hosted_app(agent: HostAgent) -> Starlette:
    command = SlashCommand(agent)

    async def answer_plugin(request: Request) -> Response:
        message, what = await request.json(), request.path_params["what"]
        agent.report = read_report(message["live"])
        if what == "refresh":
            await run_in_threadpool(_refresh, agent, message.get("opened"))
        if what == "command":
            is_ok, text = await run_in_threadpool(command.answer, message.get("conversation"), message["text"])
            return JSONResponse({"ok": is_ok, "text": text})
        return JSONResponse({})

    def add_slash(request: Request) -> Response:
        return RedirectResponse(f".{BASE}/?{request.url.query}".removesuffix("?"), 308)

    panel = create_app(agent.workspace, Embedded(), Host([conversation_screen(agent)], agent.live_servers))
    from_plugin = Route("/host/{what}", answer_plugin, methods=["POST"])
    app = Starlette(routes=[from_plugin, Route(BASE, add_slash), Mount(BASE, panel)])
    app.router.redirect_slashes = False
    return app


def _refresh(agent: HostAgent, opened: str | None) -> None:
    """Bring the open conversations up to date.

    Where it fails, the plugin keeps off what was off, and the quick panel shows the cause.
    """
    for id in (id for id, one in agent.report.conversations.items() if one.has_switches):
        with suppress(Failure, OSError):
            change_conversation(agent.workspace, agent.conversation(id), Refresh(always=id == opened))
