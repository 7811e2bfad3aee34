"""A server that is a program: how it starts, and the relay in front of one that has tools switched off."""

import json
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import IO, TYPE_CHECKING, NamedTuple

from reconciler.bridge.agent import GRACE_SECONDS, AgentPipe, line_of
from reconciler.bridge.processes import find_program, guarded, kill_group, on_stop_signals, signal_group
from reconciler.bridge.tool_filter import Message
from reconciler.core.batch_files import command_for
from reconciler.core.machine import environment_of
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.servers import Stdio

if TYPE_CHECKING:
    from subprocess import Popen

_SERVER_EXITED, _AGENT_LEFT = -1, 0
"""The ways for a relay to end, beside the number of a signal."""


class Launch(NamedTuple):
    """How to start a server."""

    command: list[str]
    env: Mapping[str, str]
    cwd: str


def launch_of(way: Stdio, spelled: Stdio, inherited: Mapping[str, str], folder: str) -> Launch:
    """`way` is resolved. Errors quote it as the recipe `spelled` it, which shows no value."""
    env = environment_of(inherited, {name: str(value) for name, value in way.env.items()})
    cwd = os.path.join(folder, str(way.cwd)) if way.cwd else folder
    if not os.path.isdir(cwd):
        raise Failure(Code.NOT_FOUND, f"its folder {spelled.cwd} does not exist", hint="Create it, or correct `cwd`.")
    program = find_program(str(way.command), cwd, env)
    if not program:
        message = f"the command {spelled.command} is not found, or not executable"
        raise Failure(Code.NOT_FOUND, message, hint="Install it, or put it on the agent's PATH.")
    with starting():
        return Launch(*command_for(program, [str(argument) for argument in way.args], env), cwd)


@contextmanager
def starting() -> Iterator[None]:
    """Words the system's refusal to start a program."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise Failure(Code.SYSTEM_ERROR, f"it cannot be started ({getattr(error, 'strerror', error)})") from None


def relay_local(launch: Launch, agent: AgentPipe, errors: IO[bytes]) -> int:
    """Relay until either side ends, and return the status to end with. A negative one stands for a signal."""
    from subprocess import PIPE, Popen

    endings = SimpleQueue[int]()
    on_stop_signals(endings.put)
    with starting():
        server = Popen(launch.command, stdin=PIPE, stdout=PIPE, env=launch.env, cwd=launch.cwd, start_new_session=True)
    outbox = SimpleQueue[Message | None]()

    def wait() -> None:
        server.wait()
        endings.put(_SERVER_EXITED)

    with guarded(server.pid):
        agent.listen(outbox.put, lambda: endings.put(_AGENT_LEFT))
        _in_background(lambda: _write(outbox, server))
        reader = _in_background(lambda: _read(server, agent, errors))
        waiter = _in_background(wait)
        ending = endings.get()
        outbox.put(None)
        status = _stop(server, waiter, ending)
    reader.join(GRACE_SECONDS)  # for its last words
    if ending == _SERVER_EXITED and (status or agent.pending):
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        agent.refuse(agent.report(Problem(Code.UNREACHABLE, f"it {how}")), at_start=False)
    return status


def _in_background(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def _write(outbox: SimpleQueue[Message | None], server: "Popen[bytes]") -> None:
    """On a thread of its own, so that a server that stops reading cannot hide the agent's leaving."""
    assert server.stdin
    with suppress(OSError), server.stdin as pipe:
        for message in iter(outbox.get, None):
            pipe.write(line_of(message))
            pipe.flush()


def _read(server: "Popen[bytes]", agent: AgentPipe, errors: IO[bytes]) -> None:
    assert server.stdout
    for line in server.stdout:
        try:
            parsed = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            parsed = None
        if isinstance(parsed, dict):
            agent.send(parsed, line if line.endswith(b"\n") else None)
        elif isinstance(parsed, list) and all(isinstance(message, dict) for message in parsed):
            for message in parsed:
                agent.send(message)
        else:  # servers print other things too, and what we cannot read we cannot filter
            with suppress(OSError):
                errors.write(line)


def _stop(server: "Popen[bytes]", waiter: threading.Thread, ending: int) -> int:
    """Closed input, then a polite signal, let `docker run` and its like stop what they started.

    What has left the server's process group stays, as it would without us: it may be the user's browser.
    """
    if ending == _AGENT_LEFT:
        waiter.join(GRACE_SECONDS)
    is_stubborn = ending == _AGENT_LEFT and waiter.is_alive()
    signal_group(server.pid, ending if ending > 0 else signal.SIGTERM)
    waiter.join(GRACE_SECONDS)
    kill_group(server.pid)
    waiter.join()
    return 0 if is_stubborn else server.returncode
