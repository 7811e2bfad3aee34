"""The words for a remote server's failure. They quote neither its address nor its answer, which may hold secrets."""

import httpx2

from reconciler.bridge.http import JSON, media_type, redirects_elsewhere
from reconciler.core.problems import Code, Failure
from reconciler.net.failures import PROXY_LOGIN_REQUIRED, refused, unreachable

_SERVICE = "the server"
_DENIED = (401, 403)


def failure_of_error(error: BaseException) -> Failure:
    if isinstance(error, Failure):
        return error
    is_harmless = isinstance(error, httpx2.ConnectError | httpx2.ProxyError | httpx2.RemoteProtocolError)
    return unreachable(_SERVICE, (is_harmless and str(error)) or type(error).__name__)


def failure_of_response(response: httpx2.Response) -> Failure | None:
    status = response.status_code
    if redirects_elsewhere(response):
        hint = "Give the address that it leads to as its `url`."
        return Failure(Code.BAD_ANSWER, f"its address redirects elsewhere (HTTP {status})", hint=hint)
    if status in _DENIED:
        hint = "Check its `headers`, or give it `oauth: on` if it signs in."
        return Failure(Code.ACCESS_DENIED, f"{_SERVICE} refused the request (HTTP {status})", hint=hint)
    return refused(_SERVICE, status, response.headers) if response.is_error else None


def is_denial(response: httpx2.Response) -> bool:
    """Whether no other request would fare better."""
    return response.status_code in (*_DENIED, PROXY_LOGIN_REQUIRED) or redirects_elsewhere(response)


def may_explain_itself(response: httpx2.Response, *, at_start: bool) -> bool:
    """Whether its body may be a JSON-RPC error, which the agent should get as it is."""
    return media_type(response) == JSON and (response.status_code == httpx2.codes.BAD_REQUEST or not at_start)
