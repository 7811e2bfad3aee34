"""The relay in front of a server that has an address."""

import asyncio
import json
import logging
from collections import deque
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import suppress

import anyio
import httpx2
from mcp.client.streamable_http import MCP_SESSION_ID
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from mcp_types import jsonrpc_message_adapter

from reconciler.bridge.agent import DISCOVER, GRACE_SECONDS, INVALID_REQUEST, AgentPipe, id_of
from reconciler.bridge.connection import Remote, connected, first_cause
from reconciler.bridge.headers import ProtocolHeaders
from reconciler.bridge.processes import on_stop_signals
from reconciler.bridge.refusals import failure_of_error, failure_of_response, is_denial, may_explain_itself
from reconciler.bridge.tool_filter import Message
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Problem

_Send = Callable[[SessionMessage], Awaitable[None]]
_OWN_ID = "skillmcp-initialize"
"""The id of an `initialize` that we repeat. Its answer is not the agent's."""


def relay_remote(remote: Remote, machine: Machine, agent: AgentPipe) -> int:
    """Relay until the agent ends, and return the status to end with. A negative one stands for a signal."""
    logging.disable(logging.CRITICAL)  # the SDK logs what it receives, unmasked
    return asyncio.run(_Relay(remote, machine, agent).run())


class _Relay:
    """One agent's conversation with one server.

    Until the server has answered once, any failure ends it. After that a failure costs one request, since a network
    comes back and a user can sign in again, while few agents restart a program. SSE is one connection, and ends with it.
    """

    def __init__(self, remote: Remote, machine: Machine, agent: AgentPipe) -> None:
        self._remote, self._machine, self._agent = remote, machine, agent
        self._headers = ProtocolHeaders()
        self._outbox = deque[Message]()
        self._may_send = asyncio.Event()
        self._initialize: Message | None = None
        self._awaited: str | int | None = None
        """The id of an `initialize` in progress. All else waits for the session that it opens."""
        self._has_started = self._has_left = False
        self._sent: set[str | int | None] = set()
        """Requests that the server has, and has not answered."""
        self._failed: set[str | int | None] = set()
        """Requests that we have answered ourselves, so the SDK's vaguer error for each is dropped."""
        self._repeated: Message | None = None
        self._failure: Failure | None = None
        self._status = 0

    async def run(self) -> int:
        loop = asyncio.get_running_loop()

        def on_loop(work: Callable[..., None], *arguments: object) -> None:
            with suppress(RuntimeError):  # it has closed
                loop.call_soon_threadsafe(work, *arguments)

        with anyio.CancelScope() as self._whole:
            on_stop_signals(lambda number: on_loop(self._stop, -number))
            self._agent.listen(lambda message: on_loop(self._queue, message), lambda: on_loop(self._wind_down))
            try:
                while True:
                    await self._session()
            except Exception as error:
                self._fail(failure_of_error(first_cause(error)))
        if self._failure:
            raise self._failure
        return self._status

    async def _session(self) -> None:
        """It returns when the server has forgotten the session."""
        with anyio.CancelScope() as self._this_session:
            connection = connected(self._remote, self._machine, self._watch)
            async with connection as (inbox, outbox), anyio.create_task_group() as tasks:
                tasks.start_soon(self._write, outbox.send)
                await self._read(inbox)
                if not self._this_session.cancel_called:
                    self._fail(Failure(Code.UNREACHABLE, "the server closed the connection"))

    def _queue(self, message: Message) -> None:
        self._outbox.append(message)
        self._may_send.set()

    async def _write(self, send: _Send) -> None:
        while True:
            while self._outbox and self._awaited is None:
                message = self._outbox.popleft()
                if message.get("method") == "initialize":
                    self._initialize, self._awaited = message, id_of(message)
                if wrapped := self._wrapped(message):
                    self._sent.add(id_of(message) if "method" in message else None)
                    await send(wrapped)
            self._may_send.clear()
            await self._may_send.wait()

    def _wrapped(self, message: Message) -> SessionMessage | None:
        try:
            # JavaScript can cut a string within a character, which the SDK could not send.
            text = json.dumps(message, ensure_ascii=False, allow_nan=False).encode(errors="replace")
            parsed = jsonrpc_message_adapter.validate_json(text, by_name=False)
            return SessionMessage(parsed, ClientMessageMetadata(headers=self._headers.of(message)))
        except ValueError:
            self._awaited = None
            if "method" in message and "id" in message:
                self._agent.send_error(id_of(message), "The message is not valid JSON-RPC", INVALID_REQUEST)
            return None

    async def _read(self, inbox: AsyncIterable[SessionMessage | Exception]) -> None:
        async for received in inbox:
            if isinstance(received, SessionMessage):
                self._deliver(received.message.model_dump(by_alias=True, exclude_unset=True))
            elif isinstance(received, ValueError):
                self._agent.report(Problem(Code.BAD_ANSWER, "it sent something that is not JSON-RPC"))

    def _deliver(self, message: Message) -> None:
        request = None if "method" in message else id_of(message)
        if request is not None:
            self._sent.discard(request)
            is_awaited = request == self._awaited
            self._headers.learn(message, "initialize" if is_awaited else None)
            self._has_started |= "result" in message
            if is_awaited:
                self._awaited = None
                self._may_send.set()
            if request == _OWN_ID or request in self._failed:
                self._failed.discard(request)
                return
        self._agent.send(message)
        if self._has_left:
            self._wind_down()

    def _watch(self, request: httpx2.Request, outcome: httpx2.Response | Exception) -> None:
        failure = failure_of_error(outcome) if isinstance(outcome, Exception) else failure_of_response(outcome)
        if failure is None or self._whole.cancel_called:
            return
        if self._remote.sse:
            self._fail(failure)
        elif request.method == "POST":  # a server need not offer the stream that GET asks for
            self._post_failed(json.loads(request.content), outcome, failure)

    def _post_failed(self, message: Message, outcome: httpx2.Response | Exception, failure: Failure) -> None:
        request = id_of(message) if "method" in message else None
        if isinstance(outcome, httpx2.Response) and not is_denial(outcome):
            if self._can_start_anew(message, outcome):
                return self._start_anew(message)
            if message.get("method") == DISCOVER or may_explain_itself(outcome, at_start=not self._has_started):
                return None
        if not self._has_started or request == _OWN_ID:
            return self._fail(failure)
        words = self._agent.report(failure.problem)
        if request is not None:
            self._failed.add(request)
            self._agent.send_error(request, words)
        return None

    def _can_start_anew(self, message: Message, response: httpx2.Response) -> bool:
        is_forgotten = response.status_code == httpx2.codes.NOT_FOUND and MCP_SESSION_ID in response.request.headers
        return is_forgotten and "method" in message and "id" in message and message != self._repeated

    def _start_anew(self, unheard: Message) -> None:
        """Open another session, as the agent would if it knew, and repeat the request that the server did not take."""
        if self._this_session.cancel_called:
            return
        self._this_session.cancel()
        for request in self._sent.intersection(self._agent.pending.copy()) - {unheard["id"]}:
            self._agent.send_error(request, "The server ended the session. Try again")
        self._sent.clear()
        opening = [
            {**(self._initialize or {}), "id": _OWN_ID},
            {"jsonrpc": "2.0", "method": "notifications/initialized"},
        ]
        self._outbox.extendleft(reversed([*opening, unheard]))
        self._repeated = unheard

    def _wind_down(self) -> None:
        """The agent has closed our input. It may still read the answers that it is owed."""
        self._has_left = True
        patience = GRACE_SECONDS if self._agent.pending else 0
        self._whole.deadline = min(self._whole.deadline, asyncio.get_running_loop().time() + patience)

    def _stop(self, status: int) -> None:
        self._status = status
        self._whole.cancel()

    def _fail(self, failure: Failure) -> None:
        if not self._whole.cancel_called:
            self._failure = failure
            self._whole.cancel()
