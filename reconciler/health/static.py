"""Checks that start nothing."""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from reconciler.health import Target, Verdict, http_error
from reconciler.health.gateway import named_children


def executable(target: Target) -> str | None:
    command = str(target.command)
    command = os.path.join(target.cwd, command) if os.path.dirname(command) else command
    return shutil.which(command, path=target.env.get("PATH"))


def check_command(target: Target) -> Verdict:
    if not os.path.isdir(target.cwd):
        return Verdict(f"its folder {target.cwd} does not exist")
    return Verdict(None if executable(target) else f"the command {target.command} is not found, or not executable")


def check_static(targets: Sequence[Target], seconds: float) -> list[Verdict]:
    def check(target: Target) -> Verdict:
        if target.url:
            return _check_address(target.url, target, seconds)
        return check_command(target)._replace(children=named_children(target))

    with ThreadPoolExecutor(32) as pool:
        return list(pool.map(check, targets))


def _check_address(url: str, target: Target, seconds: float) -> Verdict:
    import httpx2

    headers = {"Accept": "application/json, text/event-stream", **target.headers}

    def status(method: str, body: object = None) -> int:
        # Without reading the answer, which may be an endless event stream.
        with httpx2.stream(method, url, headers=headers, json=body, timeout=seconds) as response:
            return response.status_code

    try:
        # A healthy server may answer 400, and may have no route for GET at all.
        if (code := status("GET")) in (404, 405, 501):
            posted = status("POST", {"jsonrpc": "2.0", "id": 0, "method": "ping"})
            code = code if posted == 501 else posted
        return Verdict(http_error(code))
    except httpx2.TimeoutException:
        return Verdict(f"no answer in {seconds:g} s")
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        return Verdict(f"cannot connect: {error}")
