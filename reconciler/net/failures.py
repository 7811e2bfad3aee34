"""The words for a request that failed. `service` is a host or a catalog, as the user knows it."""

from collections.abc import Mapping

from reconciler.core.problems import Code, Failure
from reconciler.net.retries import is_rate_limit, retry_after

PROXY_LOGIN_REQUIRED = 407


def unreachable(service: str, cause: object) -> Failure:
    hint = "Check the address, the network and any proxy."
    return Failure(Code.UNREACHABLE, f"cannot reach {service} ({cause})", hint=hint)


def no_answer(service: str, seconds: float) -> Failure:
    return Failure(Code.UNREACHABLE, f"{service} did not answer in {seconds:g} s", hint="Try again later.")


def cut_short(service: str, cause: str) -> Failure:
    return Failure(Code.UNREACHABLE, f"the transfer from {service} was cut short ({cause})", hint="Try again.")


def rate_limited(service: str, cause: str, *, wait: float | None = None, takes_token: bool = False) -> Failure:
    when = "later" if wait is None else f"in {max(wait, 1):.0f} s"
    hint = f"Try again {when}, or use a token." if takes_token else f"Try again {when}."
    return Failure(Code.RATE_LIMITED, f"{service} is rate limiting this machine ({cause})", hint=hint)


def proxy_refused() -> Failure:
    hint = "Write it as http://USER:PASSWORD@HOST:PORT."
    return Failure(Code.ACCESS_DENIED, "the proxy refused the login", hint=hint)


def refused(
    service: str, status: int, headers: Mapping[str, str], *, detail: str = "", takes_token: bool = False
) -> Failure:
    """The failure for an answer that is not the one asked for. `detail` is the server's own explanation."""
    if is_rate_limit(status, headers):
        return rate_limited(service, f"HTTP {status}", wait=retry_after(headers), takes_token=takes_token)
    if status == PROXY_LOGIN_REQUIRED:
        return proxy_refused()
    message = f"{service} answered HTTP {status}"
    if detail:
        message += f": {detail}"
    if status >= 500:
        return Failure(Code.UNREACHABLE, message, hint="Try again later.")
    if status in (401, 403):
        return Failure(Code.ACCESS_DENIED, message)
    if status == 404:
        return Failure(Code.NOT_FOUND, message)
    return Failure(Code.BAD_ANSWER, message)
