"""The result of a check, in the words that the static and the live one share."""

from collections.abc import Sequence
from typing import NamedTuple

from reconciler.core.problems import Code, Failure
from reconciler.health.sizes import ServerSize
from reconciler.net.failures import PROXY_LOGIN_REQUIRED, proxy_refused


class Verdict(NamedTuple):
    """What a check found out about one server. Its text is not masked yet."""

    error: str | None = None
    tools: Sequence[str] | None = None
    """Those that are on."""
    children: Sequence[str] | None = None
    """The servers behind a Docker MCP gateway."""
    all_tools: Sequence[str] | None = None
    """Those that the server has, on or off."""
    needs_sign_in: bool = False
    """The cause is a 401 that offers OAuth, or that our own token is missing or refused."""
    size: ServerSize | None = None


def failed(failure: Failure) -> Verdict:
    """The verdict for a server that we could not even ask."""
    if failure.problem.code is Code.NOT_SIGNED_IN:
        return Verdict(failure.problem.message, needs_sign_in=True)
    return Verdict(connection_error(failure))


def silence_error(seconds: float) -> str:
    return f"no answer in {seconds:g} s"


def connection_error(cause: object) -> str:
    return f"cannot connect: {cause}"


def status_error(status: int) -> str | None:
    """What is wrong with a server that answers with this HTTP status, if the status alone tells."""
    if status in (401, 403):
        return f"needs authorization (HTTP {status})"
    if status == PROXY_LOGIN_REQUIRED:
        return connection_error(proxy_refused())
    if status == 404 or status >= 500:
        return f"the address answers HTTP {status}"
    return None
