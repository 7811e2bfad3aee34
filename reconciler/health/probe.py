"""Finding out which transport an address speaks, and whether it wants a sign-in."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import httpx2

from reconciler.bridge.http import EVENT_STREAM, JSON, media_type
from reconciler.core.machine import Machine
from reconciler.core.problems import Failure
from reconciler.core.servers import looks_like_sse
from reconciler.health.http import NETWORK_ERRORS, NO_ROUTE, UNAUTHORIZED, asking, client_for, offers_oauth

_FIRST_EVENT_BYTES = 2**14


class Probed(NamedTuple):
    """What an address showed of itself."""

    sse: bool
    needs_sign_in: bool


def probe(url: str, headers: Mapping[str, str], machine: Machine, seconds: float) -> Probed | None:
    """None if it cannot tell. `seconds` is for each request. It opens no session, and prefers streamable HTTP."""
    with suppress(Failure, *NETWORK_ERRORS), client_for(url, headers, seconds, machine) as client:
        with asking(client, "POST", url) as posted:
            if posted.is_success and media_type(posted) in (JSON, EVENT_STREAM):
                return Probed(sse=False, needs_sign_in=False)
        with asking(client, "GET", url) as got:
            if _names_an_endpoint(got, seconds):
                return Probed(sse=True, needs_sign_in=False)
        return _from_refusals(posted, got, seconds, machine)
    return None


def _names_an_endpoint(response: httpx2.Response, seconds: float) -> bool:
    """The older transport opens by saying where to post."""
    if not (response.is_success and media_type(response) == EVENT_STREAM):
        return False
    start, deadline = b"", time.monotonic() + seconds
    with suppress(httpx2.TimeoutException):
        for chunk in response.iter_bytes():
            start += chunk
            if b"event:endpoint" in start.replace(b" ", b""):
                return True
            if len(start) > _FIRST_EVENT_BYTES or time.monotonic() > deadline:
                break
    return False


def _from_refusals(posted: httpx2.Response, got: httpx2.Response, seconds: float, machine: Machine) -> Probed | None:
    denial = next((one for one in (posted, got) if one.status_code == UNAUTHORIZED), None)
    if denial is not None:  # it shows a stranger no more, so its routes and the customary path must do
        sse = posted.status_code in NO_ROUTE or looks_like_sse(denial.request.url.path)
        return Probed(sse, offers_oauth(denial, seconds, machine))
    wants_a_session = posted.status_code == httpx2.codes.BAD_REQUEST and media_type(posted) != "text/html"
    return Probed(sse=False, needs_sign_in=False) if wants_a_session else None
