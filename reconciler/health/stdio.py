"""An MCP transport over a child process.

It is like the SDK's own, but the child gets its agent's environment, and nothing survives it.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import IO

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from reconciler.health.processes import exited, started
from reconciler.health.target import Target

MAX_MESSAGE_BYTES = 16 * 2**20
_QUEUE_LENGTH = 16

_Inbox = MemoryObjectReceiveStream[SessionMessage]
_Outbox = MemoryObjectSendStream[SessionMessage]


@asynccontextmanager
async def stdio_transport(target: Target, stderr: IO[bytes]) -> AsyncIterator[tuple[_Inbox, _Outbox]]:
    """Start the server, and give the streams of messages from it and to it."""
    to_client, from_server = anyio.create_memory_object_stream[SessionMessage](_QUEUE_LENGTH)
    to_server, from_client = anyio.create_memory_object_stream[SessionMessage](_QUEUE_LENGTH)
    with to_client, from_server, to_server, from_client:
        async with started(target, target.args, stderr) as process, anyio.create_task_group() as group:
            group.start_soon(_read_messages, process, to_client)
            group.start_soon(_write_messages, process, from_client)
            group.start_soon(_close_on_exit, process, to_client)
            yield from_server, to_server
            group.cancel_scope.cancel()


async def _read_messages(process: Process, to_client: _Outbox) -> None:
    assert process.stdout
    lines = BufferedByteReceiveStream(process.stdout)
    with to_client, suppress(anyio.IncompleteRead, anyio.DelimiterNotFound, anyio.BrokenResourceError):
        while True:
            line = await lines.receive_until(b"\n", MAX_MESSAGE_BYTES)
            try:
                message = jsonrpc_message_adapter.validate_json(line, by_name=False)
            except ValueError:
                continue  # servers print other things too
            await to_client.send(SessionMessage(message))


async def _write_messages(process: Process, from_client: _Inbox) -> None:
    assert process.stdin
    with from_client, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
        async for sent in from_client:
            line = sent.message.model_dump_json(by_alias=True, exclude_unset=True) + "\n"
            await process.stdin.send(line.encode())


async def _close_on_exit(process: Process, to_client: _Outbox) -> None:
    await exited(process)
    await anyio.sleep(0.2)  # for its last words to be read
    to_client.close()
