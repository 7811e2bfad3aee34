"""The live check: the real MCP handshake, with every server at once."""

import logging
import os
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

import anyio
import httpx2
from mcp import Client
from mcp.client import Transport
from mcp.client.streamable_http import streamable_http_client

from reconciler.core.machine import Machine
from reconciler.disk.temporary import temporary_folder
from reconciler.health.gateway import listed_children, named_children, profile_query
from reconciler.health.http import client_options
from reconciler.health.processes import started
from reconciler.health.static import AT_ONCE, command_error
from reconciler.health.stdio import stdio_transport
from reconciler.health.target import Target
from reconciler.health.verdict import Verdict, connection_error, silence_error, status_error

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
            verdict = await handshake(target, seconds, machine)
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
    if sys.platform != "win32":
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


async def _tool_names(transport: Transport, mode: str) -> list[str]:
    """Do the handshake, in the SDK's `mode`, and list the tools."""
    names: list[str] = []
    async with Client(transport, mode=mode, cache=None) as client:
        if client.server_capabilities.tools is None:
            return names
        cursor = None
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            names += [tool.name for tool in page.tools]
            cursor = page.next_cursor
            if not cursor:
                break
    return names


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error).partition("\n")[0] or type(error).__name__


async def _over_http(target: Target, seconds: float, machine: Machine) -> Verdict:
    url = str(target.url)
    last_status: int | None = None

    async def note_status(response: httpx2.Response) -> None:  # the SDK reports all refusals alike
        nonlocal last_status
        if response.request.method == "POST":
            last_status = response.status_code

    try:
        with anyio.fail_after(seconds):
            http = httpx2.AsyncClient(
                headers=dict(target.headers),
                timeout=seconds + 1,  # so that our own deadline comes first
                event_hooks={"response": [note_status]},
                **client_options(url, machine),
            )
            async with http:
                return Verdict(tools=await _tool_names(streamable_http_client(url, http_client=http), "auto"))
    except TimeoutError:
        return Verdict(silence_error(seconds))
    except Exception as error:
        if last_status is None:
            return Verdict(connection_error(_cause(error)))
        return Verdict(status_error(last_status) or f"the handshake failed (HTTP {last_status}): {_cause(error)}")


async def _over_stdio(target: Target, seconds: float, machine: Machine) -> Verdict:
    cannot_start = command_error(target)
    if cannot_start:
        return Verdict(cannot_start)
    with tempfile.TemporaryFile(dir=temporary_folder(machine)) as stderr:
        verdict = Verdict(silence_error(seconds))
        with anyio.move_on_after(seconds):
            verdict = await _stdio_handshake(target, stderr)
        if verdict.error:
            return Verdict("\n".join([verdict.error, *_last_lines(stderr)]))
        return verdict


async def _stdio_handshake(target: Target, stderr: IO[bytes]) -> Verdict:
    reason = ""
    # `initialize` first: a server that only knows the newer request refuses it at once, while
    # one that only knows `initialize` may ignore the newer one, or exit on it.
    for mode in ("legacy", "auto"):
        stderr.seek(0)
        stderr.truncate()
        try:
            return Verdict(tools=await _tool_names(stdio_transport(target, stderr), mode))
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
