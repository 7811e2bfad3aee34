"""The real MCP handshake, with every server at once."""

import logging
import os
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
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
from reconciler.health.gateway import listed_children, named_children, profile_query
from reconciler.health.processes import exited, started
from reconciler.health.static import check_command

AT_ONCE = 32
MAX_PAGES = 100
LINES_SHOWN = 20
MAX_MESSAGE_BYTES = 16 * 2**20


def check_live(targets: Sequence[Target], seconds: float) -> list[Verdict]:
    logging.disable(logging.CRITICAL)  # the SDK logs what it receives, unmasked
    try:
        verdicts = anyio.run(_check_all, targets, seconds)
    finally:
        logging.disable(logging.NOTSET)
    if len(verdicts) < len(targets):
        raise KeyboardInterrupt
    return [verdicts[index] for index in range(len(targets))]


async def _check_all(targets: Sequence[Target], seconds: float) -> dict[int, Verdict]:
    """The verdicts by index, of which some are missing if we were told to stop."""
    verdicts = {}
    room = anyio.Semaphore(AT_ONCE)
    # Several agents' copies of one server take turns, since they may want the same port or file.
    turns = defaultdict[str, anyio.Lock](anyio.Lock)

    async def check(index: int, target: Target) -> None:
        async with turns[target.name], room:
            verdict = await (_over_http if target.url else _over_stdio)(target, seconds)
            verdicts[index] = verdict._replace(children=await _children(target, seconds))

    async with anyio.create_task_group() as watching:
        watching.start_soon(_cancel_on_signal, watching.cancel_scope)
        async with anyio.create_task_group() as checks:
            for index, target in enumerate(targets):
                checks.start_soon(check, index, target)
        watching.cancel_scope.cancel()
    return verdicts


async def _cancel_on_signal(scope: anyio.CancelScope) -> None:
    """Servers run in sessions of their own, so they would outlive a signal that ended us at once."""
    if sys.platform != "win32":
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            await anext(signals)
            scope.cancel()


async def _children(target: Target, seconds: float) -> list[str] | None:
    if not (query := profile_query(target)):
        return named_children(target)
    with anyio.move_on_after(seconds), suppress(OSError, ValueError):
        async with started(target, query, subprocess.DEVNULL) as docker:
            assert docker.stdout
            return listed_children(b"".join([chunk async for chunk in docker.stdout]))
    return None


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
        if not statuses:
            return Verdict(f"cannot connect: {_cause(error)}")
        return Verdict(http_error(statuses[-1]) or f"the handshake failed (HTTP {statuses[-1]}): {_cause(error)}")


async def _over_stdio(target: Target, seconds: float) -> Verdict:
    if (missing := check_command(target)).error:
        return missing
    with tempfile.TemporaryFile() as stderr:
        reason = ""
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
        return Verdict("\n".join([reason, *_last_lines(stderr)]))


def _last_lines(log: IO[bytes]) -> list[str]:
    """Whole lines only, since the tail of a secret cannot be recognised."""
    if log.seek(max(log.seek(0, os.SEEK_END) - 65536, 0)):
        log.readline()
    return log.read().decode(errors="replace").strip().splitlines()[-LINES_SHOWN:]


@asynccontextmanager
async def _child(target: Target, stderr: IO[bytes]) -> AsyncIterator[Any]:
    """Like the SDK's stdio transport, but with the agent's environment, and nothing survives it."""
    deliver, incoming = anyio.create_memory_object_stream[Any](16)
    outgoing, pending = anyio.create_memory_object_stream[SessionMessage](16)

    async def read(process: Process) -> None:
        assert process.stdout
        lines = BufferedByteReceiveStream(process.stdout)
        with deliver, suppress(anyio.IncompleteRead, anyio.DelimiterNotFound, anyio.BrokenResourceError):
            while True:
                line = await lines.receive_until(b"\n", MAX_MESSAGE_BYTES)
                with suppress(ValueError):  # servers print other things too
                    await deliver.send(SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False)))

    async def write(process: Process) -> None:
        assert process.stdin
        with pending, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
            async for sent in pending:
                await process.stdin.send(
                    sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                )

    async def watch(process: Process) -> None:
        await exited(process)
        await anyio.sleep(0.2)  # for its last words to be read
        deliver.close()

    with deliver, incoming, outgoing, pending:
        async with started(target, target.args, stderr) as process, anyio.create_task_group() as group:
            for task in (read, write, watch):
                group.start_soon(task, process)
            yield incoming, outgoing
            group.cancel_scope.cancel()
