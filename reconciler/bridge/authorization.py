"""The part of a sign-in that needs a person: the way to the issuer's page, and back with a code."""

import secrets
import socket
from collections.abc import Callable

import anyio
from mcp.client.oauth import UserAuth, authorize_in_browser

from reconciler.bridge.oauth import auth_for, worded_errors
from reconciler.bridge.tokens import TokenFile
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure
from reconciler.net.routes import is_http_address

SECONDS = 300


def authorize(
    sign_in: TokenFile, machine: Machine, show_address: Callable[[str], None], read_redirect: Callable[[], str] | None
) -> None:
    with worded_errors(sign_in):
        issuer = None
        if sign_in.oauth.client_id:
            anonymous = sign_in._replace(oauth=sign_in.oauth._replace(client_id=None))
            issuer = anyio.run(auth_for(anonymous, machine).discover).authorization_server.issuer
        port = sign_in.oauth.callback_port or (_free_port() if read_redirect else 0)
        auth = auth_for(sign_in, machine, issuer, _redirect_address(sign_in, port))
        if read_redirect:
            _by_pasting(auth, show_address, read_redirect)
        else:
            anyio.run(_by_listening, auth, show_address)


def _redirect_address(sign_in: TokenFile, port: int) -> str:
    """A static client's is registered by hand, so it is plain. The SDK fills in the hash, and a port for 0."""
    if sign_in.oauth.client_id:
        return f"http://localhost:{port}/callback"
    return f"http://127.0.0.1:{port}/{{issuer_hash}}/callback"


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return int(unused.getsockname()[1])


async def _by_listening(auth: UserAuth, show_address: Callable[[str], None]) -> None:
    async def show(address: str) -> None:  # opening a browser may block until it is closed
        await anyio.to_thread.run_sync(show_address, address, abandon_on_cancel=True)

    await authorize_in_browser(auth, open_url=show, timeout=SECONDS)


def _by_pasting(auth: UserAuth, show_address: Callable[[str], None], read_redirect: Callable[[], str]) -> None:
    session = secrets.token_hex(16)
    request = anyio.run(lambda: auth.start_authorization(session_id=session))
    if not is_http_address(request.url):
        raise Failure(Code.BAD_ANSWER, "its authorization server's page is not an HTTP or HTTPS address")
    show_address(request.url)
    pasted = read_redirect().strip()
    if request.state not in pasted:
        hint = "Try again, and paste the whole address, even if its page did not load."
        raise Failure(Code.USAGE, "that is not the address that this sign-in ended on", hint=hint)
    anyio.run(lambda: auth.finish_authorization(pasted, session_id=session))
