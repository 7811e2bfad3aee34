"""Child processes that leave nothing behind."""

import glob
import os
import secrets
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import IO

import anyio
from anyio.abc import Process

from reconciler.health.target import Target

_MARK = "SKILLMCP_CHECK"
"""A variable by which we know a server's descendants, even those that have left its process group."""


@asynccontextmanager
async def started(target: Target, args: Sequence[str], stderr: IO[bytes] | int) -> AsyncIterator[Process]:
    """The target's program, running with these arguments. Afterwards it is stopped, with all that it started."""
    mark = secrets.token_hex(8)
    command = [target.executable() or "", *args]
    env = {**target.env, _MARK: mark}
    with anyio.CancelScope(shield=True):  # a deadline must not fall between starting it and knowing its id
        process = await anyio.open_process(command, stderr=stderr, env=env, cwd=target.cwd, start_new_session=True)
    try:
        yield process
    finally:
        with anyio.CancelScope(shield=True):
            await _stop(process, mark)


async def exited(process: Process) -> None:
    """Unlike `wait`, this returns while a grandchild keeps the pipes open."""
    while process.returncode is None:
        await anyio.sleep(0.02)


async def _stop(process: Process, mark: str) -> None:
    """Closed input, then a polite signal, let `docker run` and its like stop what they started."""
    assert process.stdin
    with suppress(OSError, anyio.BrokenResourceError):
        await process.stdin.aclose()
    for force in (False, True):
        with anyio.move_on_after(0.5):
            await exited(process)
        _end(process.pid, mark, force=force)
    with anyio.move_on_after(1):
        await process.aclose()


def _end(pid: int, mark: str, *, force: bool) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(pid)], capture_output=True, check=False)
        return
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL if force else signal.SIGTERM)
    if force:
        _kill_marked(mark)


def _kill_marked(mark: str) -> None:
    for path in glob.glob("/proc/[0-9]*/environ"):  # only Linux has these
        with suppress(OSError), open(path, "rb") as file:
            if f"{_MARK}={mark}".encode() in file.read():
                pid = int(path.split("/")[2])
                os.kill(pid, signal.SIGKILL)
