"""The live check: the real MCP handshake, with every server at once."""

import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

import anyio
import httpx2
from mcp import Client
from mcp.client import Transport

from reconciler.bridge.connection import Remote, connected, first_cause
from reconciler.core.machine import Machine
from reconciler.core.problems import Failure
from reconciler.core.tools import is_on
from reconciler.disk.temporary import temporary_folder
from reconciler.health.gateway import listed_children, named_children, profile_query
from reconciler.health.http import NO_ROUTE, check_address, status_verdict
from reconciler.health.processes import started
from reconciler.health.scripts import script_error
from reconciler.health.sizes import ServerSize, ToolSize, tool_size
from reconciler.health.static import AT_ONCE, command_error
from reconciler.health.stdio import stdio_transport
from reconciler.health.target import Target
from reconciler.health.verdict import Verdict, connection_error, failed, silence_error

MAX_PAGES = 100
LINES_SHOWN = 20
_LOG_TAIL_BYTES = 2**16


def check_live(targets: Sequence[Target], seconds: float, machine: Machine) -> list[Verdict]:
    """A verdict for each target, in their order."""
    logging.disable(logging.CRITICAL)  # the SDK logs what it receives, unmasked
    try:
        verdicts = anyio.run(_check_all, targets, seconds, machine)
    finally:
        logging.disable(logging.NOTSET)
    if len(verdicts) < len(targets):
        raise KeyboardInterrupt
    return [verdicts[index] for index in range(len(targets))]


async def _check_all(targets: Sequence[Target], seconds: float, machine: Machine) -> dict[int, Verdict]:
    """The verdicts by index, of which some are missing if we were told to stop."""
    verdicts = {}
    room = anyio.Semaphore(AT_ONCE)
    # Several agents' copies of one server take turns, since they may want the same port or file.
    turns = defaultdict[str, anyio.Lock](anyio.Lock)

    async def check(index: int, target: Target) -> None:
        handshake = _over_http if target.url else _over_stdio
        async with turns[target.name], room:
            verdict = await handshake(target, seconds, target.machine or machine)
            children = await _children(target, seconds)
            verdicts[index] = verdict._replace(children=children)

    async with anyio.create_task_group() as watching:
        watching.start_soon(_cancel_on_signal, watching.cancel_scope)
        async with anyio.create_task_group() as checks:
            for index, target in enumerate(targets):
                checks.start_soon(check, index, target)
        watching.cancel_scope.cancel()
    return verdicts


async def _cancel_on_signal(scope: anyio.CancelScope) -> None:
    """Servers run in sessions of their own, so they would outlive a signal that ended us at once."""
    if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            await anext(signals)
            scope.cancel()


async def _children(target: Target, seconds: float) -> list[str] | None:
    query = profile_query(target)
    if not query:
        return named_children(target)
    with anyio.move_on_after(seconds), suppress(OSError, ValueError):
        async with started(target, query, subprocess.DEVNULL) as docker:
            assert docker.stdout
            chunks = [chunk async for chunk in docker.stdout]
            return listed_children(b"".join(chunks))
    return None


async def _list_tools(transport: Transport, mode: str) -> ServerSize:
    """Do the handshake, in the SDK's `mode`, and list the tools."""
    tools: list[ToolSize] = []
    async with Client(transport, mode=mode, cache=None) as client:
        instructions = len(client.instructions or "")
        if client.server_capabilities.tools is None:
            return ServerSize(tools, instructions)
        cursor = None
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += [tool_size(tool.name, tool.description or "", tool.input_schema) for tool in page.tools]
            cursor = page.next_cursor
            if not cursor:
                break
    return ServerSize(tools, instructions)


def _listing(target: Target, size: ServerSize) -> Verdict:
    names = [tool.name for tool in size.tools]
    return Verdict(tools=[name for name in names if is_on(target.tools, name)], all_tools=names, size=size)


def _cause(error: BaseException | None) -> str:
    if error is None:
        return "the message was refused"
    error = first_cause(error)
    return str(error).partition("\n")[0] or type(error).__name__


async def _over_http(target: Target, seconds: float, machine: Machine) -> Verdict:
    remote = Remote(str(target.url), target.headers, target.sse, target.sign_in)
    last: httpx2.Response | Exception | None = None

    def watch(request: httpx2.Request, outcome: httpx2.Response | Exception) -> None:
        nonlocal last
        if request.method == "POST" or target.sse:
            last = outcome
            if target.sse and not (isinstance(outcome, httpx2.Response) and outcome.status_code < 400):
                waiting.cancel()  # the SDK would wait for an answer that cannot come

    cause, mode = None, "legacy" if target.sse else "auto"  # the newer era has no SSE
    try:
        with anyio.move_on_after(seconds) as waiting:
            return _listing(target, await _list_tools(connected(remote, machine, watch), mode))
        if anyio.current_time() >= waiting.deadline:
            return Verdict(silence_error(seconds))
    except Exception as error:
        cause = first_cause(error)
    if not isinstance(last, httpx2.Response):
        problem = last or cause
        return failed(problem) if isinstance(problem, Failure) else Verdict(connection_error(_cause(problem)))
    verdict = await anyio.to_thread.run_sync(_refusal, target, last, seconds, machine)
    return verdict if verdict.error else Verdict(f"the handshake failed (HTTP {last.status_code}): {_cause(cause)}")


def _refusal(target: Target, last: httpx2.Response, seconds: float, machine: Machine) -> Verdict:
    """Where the status says little, the static check can tell a wrong transport or a web page."""
    verdict = status_verdict(last, seconds, machine)
    if verdict.error and last.status_code not in NO_ROUTE:
        return verdict
    static = check_address(target, seconds, machine)
    return static if static.error else verdict


async def _over_stdio(target: Target, seconds: float, machine: Machine) -> Verdict:
    cannot_start = command_error(target)
    if cannot_start:
        return Verdict(cannot_start)
    with tempfile.TemporaryFile(dir=temporary_folder(machine)) as stderr:
        verdict = Verdict(silence_error(seconds))
        with anyio.move_on_after(seconds):
            verdict = await _stdio_handshake(target, stderr)
        if verdict.error:
            return Verdict("\n".join([script_error(target) or verdict.error, *_last_lines(stderr)]))
        return verdict


async def _stdio_handshake(target: Target, stderr: IO[bytes]) -> Verdict:
    reason = ""
    # `initialize` first: a server that only knows the newer request refuses it at once, while
    # one that only knows `initialize` may ignore the newer one, or exit on it.
    for mode in ("legacy", "auto"):
        stderr.seek(0)
        stderr.truncate()
        try:
            return _listing(target, await _list_tools(stdio_transport(target, stderr), mode))
        except Exception as error:
            reason = _cause(error)
        if "closed" in reason.lower():
            return Verdict("it exited before it answered")
    return Verdict(reason)


def _last_lines(log: IO[bytes]) -> list[str]:
    """The end of a log. It has whole lines only, since the tail of a secret cannot be recognised."""
    size = log.seek(0, os.SEEK_END)
    start = max(size - _LOG_TAIL_BYTES, 0)
    log.seek(start)
    if start:
        log.readline()
    return log.read().decode(errors="replace").strip().splitlines()[-LINES_SHOWN:]
