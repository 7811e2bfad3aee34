"""skills.sh and the MCP Registry."""

import json
from typing import Any, NamedTuple

from reconciler import __version__
from reconciler.core.problems import Code, Failure

TIMEOUT = 40
"""Seconds for a whole answer. The registry has been known to take 25."""
MAX_ANSWER_BYTES = 16 * 2**20
LONGEST_WAIT = 5


class NotFound(Failure):
    pass


class Result(NamedTuple):
    kind: str
    name: str
    source: str
    target: str
    """What `add` and `show` take."""
    link: str
    description: str = ""
    installs: int | None = None
    runs: frozenset[str] = frozenset()
    """A server's packages and addresses."""


def get_json(service: str, url: str, params: dict[str, Any] | None = None) -> dict[str, Any]:
    import time

    import httpx2

    headers = {"User-Agent": f"skillmcp/{__version__}", "Accept": "application/json"}
    for last in (False, True):
        deadline, body = time.monotonic() + TIMEOUT, bytearray()
        try:
            with httpx2.stream(
                "GET", url, params=params, headers=headers, timeout=TIMEOUT, follow_redirects=True
            ) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES:
                        raise Failure(Code.BAD_ANSWER, f"{service} sent more than {MAX_ANSWER_BYTES >> 20} MB")
                    if time.monotonic() > deadline:
                        raise httpx2.ReadTimeout("")
        except httpx2.TimeoutException:
            raise Failure(
                Code.BAD_ANSWER, f"{service} did not answer in {TIMEOUT} s", hint="Try again later."
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Failure(
                Code.BAD_ANSWER, f"cannot reach {service} ({error})", hint="Check the network and any proxy."
            ) from None
        wait = response.headers.get("Retry-After", "")
        if last or response.status_code not in (429, 503) or not (wait.isdigit() and int(wait) <= LONGEST_WAIT):
            break
        time.sleep(int(wait))
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        data = None
    if response.status_code == 429:
        raise Failure(
            Code.BAD_ANSWER,
            f"{service} is rate limiting this machine (HTTP 429)",
            hint=f"Try again in {wait if wait.isdigit() else 60} s.",
        )
    said = str(data.get("error") or data.get("detail") or "")[:200] if isinstance(data, dict) else ""
    if response.status_code != 200 or (isinstance(data, dict) and "error" in data):
        kind = NotFound if response.status_code == 404 else Failure
        raise kind(Code.BAD_ANSWER, f"{service} answered HTTP {response.status_code}" + f": {said}" * bool(said))
    if not isinstance(data, dict):
        raise malformed(service)
    return data


def malformed(service: str) -> Failure:
    return Failure(Code.BAD_ANSWER, f"{service} sent an answer that is not in its usual form", hint="Try again later.")
