"""Checks that start nothing."""

import os
import shutil

from reconciler.health import Target, Verdict, http_error


def executable(target: Target) -> str | None:
    command = str(target.command)
    command = os.path.join(target.cwd, command) if os.path.dirname(command) else command
    return shutil.which(command, path=target.env.get("PATH"))


def check_command(target: Target) -> Verdict:
    if not os.path.isdir(target.cwd):
        return Verdict(f"its folder {target.cwd} does not exist")
    return Verdict(None if executable(target) else f"the command {target.command} is not found, or not executable")


def check_static(target: Target, seconds: float) -> Verdict:
    if not target.url:
        return check_command(target)
    import httpx2

    try:
        # Without reading the body, which may be an endless event stream. A healthy server may answer 400.
        headers = {"Accept": "application/json, text/event-stream", **target.headers}
        with httpx2.stream("GET", target.url, headers=headers, timeout=seconds) as response:
            return Verdict(http_error(response.status_code) if response.status_code != 501 else None)
    except httpx2.TimeoutException:
        return Verdict(f"no answer in {seconds:g} s")
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        return Verdict(f"cannot connect: {error}")
