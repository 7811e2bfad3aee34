"""The agent's end of a relay: lines of JSON-RPC on the bridge's own input and output."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from reconciler.bridge.tool_filter import Message, objection_to, without_hidden_tools
from reconciler.core.problems import Problem
from reconciler.core.tools import ToolSwitches

DISCOVER = "server/discover"
"""The first request of the newer era. If it fails, an agent goes on to `initialize`."""
GRACE_SECONDS = 2
"""How long a server may go on answering once the agent has closed our input."""
PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32602, -32603
_FIRST_REQUEST_SECONDS = 1


def line_of(message: Message) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def id_of(message: Message) -> str | int | None:
    """None too for an id that MCP does not allow, such as 1.5 or true."""
    found = message.get("id")
    return found if type(found) in (str, int) else None


class AgentPipe:
    """The agent that started us. Every message to it or from it passes the tool filter here.

    `report` tells a person of a problem, and returns the words that it used.
    """

    def __init__(
        self, source: IO[bytes], sink: IO[bytes], tools: ToolSwitches, report: Callable[[Problem], str]
    ) -> None:
        self._source, self._sink, self._tools, self.report = source, sink, tools, report
        self.pending: dict[str | int, Message] = {}
        """Its requests that have no answer yet."""
        self._writing, self._admitting = threading.Lock(), threading.Lock()
        self._is_listening = False
        self._refusal: str | None = None
        self._has_heard_enough = threading.Event()

    def listen(self, on_message: Callable[[Message], object], on_leaving: Callable[[], object]) -> None:
        """Start reading. Both are called on another thread, and must not block."""

        def read() -> None:
            with suppress(OSError):
                for line in self._source:
                    if message := self._admitted(line):
                        on_message(message)
            self._has_heard_enough.set()
            on_leaving()

        self._is_listening = True
        threading.Thread(target=read, daemon=True).start()

    def send(self, message: Message, line: bytes | None = None) -> None:
        """Pass on a server's message. `line` is how the server spelled it."""
        shown = without_hidden_tools(message, self._tools)
        if "method" not in message and (answered := id_of(message)) is not None:
            self.pending.pop(answered, None)
        with self._writing, suppress(OSError):  # it has gone, which our input will show
            self._sink.write(line if line and shown is message else line_of(shown))
            self._sink.flush()

    def send_error(self, request: str | int | None, words: str, code: int = INTERNAL_ERROR) -> None:
        self.send({"jsonrpc": "2.0", "id": request, "error": {"code": code, "message": words}})

    def refuse(self, words: str, *, at_start: bool) -> None:
        """Answer every request with this error. `at_start`, the one that the agent will report may be yet to come."""
        with self._admitting:
            self._refusal = words
            for request in list(self.pending.values()):
                self._turn_down(request)
        if at_start:
            if not self._is_listening:
                self.listen(lambda _message: None, lambda: None)
            self._has_heard_enough.wait(_FIRST_REQUEST_SECONDS)

    def _turn_down(self, request: Message) -> None:
        self.send_error(request["id"], str(self._refusal))
        if request["method"] != DISCOVER:
            self._has_heard_enough.set()

    def _admitted(self, line: bytes) -> Message | None:
        """The message for the server, if this line is one. The server gets it spelled anew, so it reads what we did."""
        message = self._parsed(line) if line.strip() else None
        if message is None:
            return None
        request = id_of(message) if "method" in message else None
        if objection := objection_to(message, self._tools):
            if request is not None:
                self.send_error(request, objection, INVALID_PARAMS)
            return None
        with self._admitting:
            if request is None:
                self._forget_cancelled(message)
            elif self._refusal:
                self._turn_down(message)
            else:
                self.pending[request] = message
            return None if self._refusal else message

    def _parsed(self, line: bytes) -> Message | None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            self.send_error(None, "The line is not JSON", PARSE_ERROR)
            return None
        if not isinstance(message, dict):
            self.send_error(None, "A line must hold one message: batches are not supported", INVALID_REQUEST)
            return None
        if "method" in message and "id" in message and id_of(message) is None:
            self.send_error(None, "An id must be a string or an integer", INVALID_REQUEST)
            return None
        return message

    def _forget_cancelled(self, message: Message) -> None:
        params = message.get("params")
        if message.get("method") == "notifications/cancelled" and isinstance(params, dict):
            with suppress(KeyError, TypeError):
                del self.pending[params["requestId"]]
