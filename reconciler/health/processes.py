"""Child processes that leave nothing behind."""

import secrets
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import IO

import anyio
from anyio.abc import Process

from reconciler.bridge.processes import MARK, kill_group, signal_group
from reconciler.core.batch_files import command_for
from reconciler.health.target import Target


@asynccontextmanager
async def started(target: Target, args: Sequence[str], stderr: IO[bytes] | int) -> AsyncIterator[Process]:
    """The target's program, running with these arguments. Afterwards it is stopped, with all that it started."""
    mark = secrets.token_hex(8)
    command, env = command_for(target.executable() or "", args, {**target.env, MARK: mark})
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
    with anyio.move_on_after(0.5):
        await exited(process)
    signal_group(process.pid, signal.SIGTERM)
    with anyio.move_on_after(0.5):
        await exited(process)
    kill_group(process.pid, mark)
    with anyio.move_on_after(1):
        await process.aclose()
