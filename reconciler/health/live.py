"""The real MCP handshake, with every server at once."""

import logging
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import IO, Any

import anyio
import httpx2
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from reconciler.health import Target, Verdict, http_error
from reconciler.health.static import check_command, executable

AT_ONCE = 32
MAX_PAGES = 100
MAX_MESSAGE_BYTES = 16 * 2**20


def check_live(targets: Sequence[Target], seconds: float) -> list[Verdict]:
    logging.disable(logging.CRITICAL)  # the SDK logs what it receives, unmasked
    verdicts = [Verdict()] * len(targets)

    async def check(index: int, limiter: anyio.Semaphore) -> None:
        async with limiter:
            target = targets[index]
            verdicts[index] = await (_over_http if target.url else _over_stdio)(target, seconds)

    async def check_all() -> None:
        limiter = anyio.Semaphore(AT_ONCE)
        async with anyio.create_task_group() as group:
            for index in range(len(targets)):
                group.start_soon(check, index, limiter)

    anyio.run(check_all)
    return verdicts


async def _tools(transport: Any, mode: Any) -> list[str]:
    async with Client(transport, mode=mode, cache=None) as client:
        names: list[str] = []
        cursor = None
        for _ in range(MAX_PAGES if client.server_capabilities.tools is not None else 0):
            page = await client.list_tools(cursor=cursor)
            names += [tool.name for tool in page.tools]
            if not (cursor := page.next_cursor):
                break
        return names


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error).partition("\n")[0] or type(error).__name__


async def _over_http(target: Target, seconds: float) -> Verdict:
    statuses: list[int] = []

    async def note(response: httpx2.Response) -> None:  # the SDK reports all refusals alike
        if response.request.method == "POST":
            statuses.append(response.status_code)

    try:
        with anyio.fail_after(seconds):
            async with httpx2.AsyncClient(
                headers=dict(target.headers), timeout=seconds + 1, event_hooks={"response": [note]}
            ) as http:
                return Verdict(tools=await _tools(streamable_http_client(str(target.url), http_client=http), "auto"))
    except TimeoutError:
        return Verdict(f"no answer in {seconds:g} s")
    except Exception as error:
        return Verdict(
            (statuses and http_error(statuses[-1]))
            or f"{'the handshake failed' if statuses else 'cannot connect'}: {_cause(error)}"
        )


async def _over_stdio(target: Target, seconds: float) -> Verdict:
    if (missing := check_command(target)).error:
        return missing
    with tempfile.TemporaryFile() as stderr:
        with anyio.move_on_after(seconds) as deadline:
            # `initialize` first: a server that only knows the newer request refuses it at once, while
            # one that only knows `initialize` may ignore the newer one, or exit on it.
            for mode in ("legacy", "auto"):
                stderr.truncate(stderr.seek(0))
                try:
                    return Verdict(tools=await _tools(_child(target, stderr), mode))
                except Exception as error:
                    reason = _cause(error)
                    if "closed" in reason.lower():
                        reason = "it exited before it answered"
                        break
        reason = f"no answer in {seconds:g} s" if deadline.cancelled_caught else reason
        stderr.seek(max(stderr.seek(0, os.SEEK_END) - 65536, 0))
        said = stderr.read().decode(errors="replace").strip().splitlines()[-8:]
    return Verdict(reason + "".join(f"\n{line}" for line in said))


@asynccontextmanager
async def _child(target: Target, stderr: IO[bytes]) -> AsyncIterator[Any]:
    """Like the SDK's stdio transport, but with exactly the agent's environment, and nothing survives it."""
    command = [executable(target) or "", *target.args]
    process = await anyio.open_process(command, stderr=stderr, env=target.env, cwd=target.cwd, start_new_session=True)
    deliver, incoming = anyio.create_memory_object_stream[Any](16)
    outgoing, pending = anyio.create_memory_object_stream[SessionMessage](16)

    async def read() -> None:
        assert process.stdout
        lines = BufferedByteReceiveStream(process.stdout)
        with deliver, suppress(anyio.IncompleteRead, anyio.DelimiterNotFound, anyio.BrokenResourceError):
            while True:
                line = await lines.receive_until(b"\n", MAX_MESSAGE_BYTES)
                with suppress(ValueError):  # servers print other things too
                    await deliver.send(SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False)))

    async def write() -> None:
        assert process.stdin
        with pending, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
            async for sent in pending:
                await process.stdin.send(
                    sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                )

    async def watch() -> None:
        while process.returncode is None:  # not `wait`: a grandchild can keep the pipes open
            await anyio.sleep(0.05)
        await anyio.sleep(0.2)
        deliver.close()

    try:
        async with anyio.create_task_group() as group:
            for task in (read, write, watch):
                group.start_soon(task)
            yield incoming, outgoing
            group.cancel_scope.cancel()
    finally:
        with anyio.CancelScope(shield=True):
            await _stop(process)


async def _stop(process: Process) -> None:
    """Closed input, then a polite signal, let `docker run` and its like stop what they started."""
    assert process.stdin
    with suppress(OSError, anyio.BrokenResourceError):
        await process.stdin.aclose()
    for force in (False, True):
        with anyio.move_on_after(0.5):
            while process.returncode is None:
                await anyio.sleep(0.02)
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True, check=False)
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL if force else signal.SIGTERM)
    with anyio.move_on_after(1):
        await process.aclose()
