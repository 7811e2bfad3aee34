"""The time-outs, and the rules and the loop for trying again."""

import math
from collections.abc import Callable, Mapping
from time import monotonic, sleep, time
from typing import TypeVar

from reconciler.core.problems import Failure

TIMEOUT = 30
"""Seconds that a server may stay silent."""
CATALOG_TIME_LIMIT = 40
"""Seconds for a catalog's whole answer, with every attempt. The MCP Registry has been known to take 25."""
ATTEMPTS = 3
FIRST_WAIT = 0.5
"""Seconds before the second attempt, where the server names none. It doubles for each further one."""
LONGEST_WAIT = 30

T = TypeVar("T")


class Transient(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, failure: Failure, *, wait: float | None) -> None:
        """`wait` is the seconds until that attempt, or None to back off."""
        super().__init__(failure)
        self.failure = failure
        self.wait = wait


class Deadline:
    """The time that is left of a limit on a whole request. Without a limit, only silence ends the request."""

    def __init__(self, limit: float | None = None) -> None:
        self.limit = limit
        self._end = math.inf if limit is None else monotonic() + limit

    @property
    def remaining(self) -> float:
        return self._end - monotonic()

    def timeout(self) -> float:
        """The seconds that the server may stay silent from now. Raises `TimeoutError` if none are left."""
        seconds = TIMEOUT if self.limit is None else self.remaining
        if seconds <= 0:
            raise TimeoutError
        return seconds


def with_retries(attempt: Callable[[], T], deadline: Deadline | None = None) -> T:
    """The result of `attempt`, which is repeated while it raises `Transient`.

    The last failure is raised as a plain `Failure`, so one such loop inside another does not multiply the attempts.
    """
    deadline = deadline or Deadline()
    backoff = FIRST_WAIT
    attempts_left = ATTEMPTS
    while True:
        try:
            return attempt()
        except Transient as transient:
            attempts_left -= 1
            wait = backoff if transient.wait is None else transient.wait
            if not attempts_left or wait > LONGEST_WAIT or wait >= deadline.remaining:
                raise transient.failure from None
        if wait:
            sleep(wait)
        backoff *= 2


def is_rate_limit(status: int, headers: Mapping[str, str]) -> bool:
    if status == 403:  # as GitHub says it
        return "Retry-After" in headers or headers.get("X-RateLimit-Remaining") == "0"
    return status == 429


def is_transient(status: int, headers: Mapping[str, str]) -> bool:
    return status in (500, 502, 503, 504) or is_rate_limit(status, headers)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait. It may give a number or a date."""
    from email.utils import mktime_tz, parsedate_tz  # slow to import, and git:// and ssh never get here

    text = headers.get("Retry-After", "").strip()
    if text.isdecimal():
        return float(text)
    try:
        date = parsedate_tz(text)
        return max(0.0, mktime_tz(date) - time()) if date else None
    except (ValueError, OverflowError):
        return None
