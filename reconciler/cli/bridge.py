"""The bridge as a process: its streams, its signals and its end. It loads neither click nor `ops`."""

import gc
import os
import signal
import sys
from contextlib import suppress
from functools import partial
from typing import NoReturn

from reconciler.bridge.agent import AgentPipe
from reconciler.bridge.local import Launch, launch_of, relay_local, starting
from reconciler.bridge.processes import on_stop_signals
from reconciler.bridge.resolution import resolved
from reconciler.cli.machine import this_machine
from reconciler.core.machine import Machine
from reconciler.core.problems import Failure, Problem, system_problem
from reconciler.core.recipes import Recipe, text_in
from reconciler.core.servers import Http, Server, Stdio
from reconciler.core.tools import simplified


class _Stopped(BaseException):
    """A signal came before the server had started. Its argument is the signal's number."""


def run_bridge(argument: str) -> NoReturn:
    """Run the server of the recipe in this argument, and end as it does."""
    on_stop_signals(_stop)
    try:
        status = _status_of(text_in(argument))
    except _Stopped as stopped:
        status = -stopped.args[0]
    if status < 0:
        from reconciler.cli.supervise import end_like

        status = end_like(status)
    os._exit(status)  # a thread may still be reading our input


def _stop(number: int) -> NoReturn:
    raise _Stopped(number)


def _status_of(text: str) -> int:
    try:
        recipe = Recipe.from_text(text)
    except Failure as failure:
        _report("bridge", failure.problem)
        return 1
    tools = simplified(recipe.server.tools)
    agent = AgentPipe(sys.stdin.buffer, sys.stdout.buffer, tools, partial(_report, f"server {recipe.name}"))
    try:
        return _serve(recipe, text, agent)
    except Failure as failure:
        problems = failure.problems
    except (OSError, UnicodeError) as error:
        problems = [system_problem(error)._replace(hint=None)]
    agent.refuse("\n".join(map(agent.report, problems)), at_start=True)
    return 1


def _report(subject: str, problem: Problem) -> str:
    from reconciler.core.masking import printable
    from reconciler.render.problems import worded

    words = printable(f"skillmcp: {subject}: {worded(problem)}")
    with suppress(OSError):
        os.write(2, f"{words}\n".encode())
    return words


def _serve(recipe: Recipe, text: str, agent: AgentPipe) -> int:
    machine = this_machine()
    server, inherited, _ = resolved(recipe, machine, text)
    way, spelled = server.transport, recipe.server.transport
    if not (isinstance(way, Stdio) and isinstance(spelled, Stdio)):
        return _relay_remote(recipe, server, machine, agent)
    launch = launch_of(way, spelled, inherited, machine.cwd)
    if not simplified(server.tools):
        _become(launch)
    _collect_garbage_again()
    with open(2, "wb", buffering=0, closefd=False) as errors:
        return relay_local(launch, agent, errors)


def _become(launch: Launch) -> NoReturn:
    with starting():
        if sys.platform == "win32":  # whose exec starts another process, and ends the one that the agent watches
            import subprocess

            os._exit(subprocess.call(launch.command, env=launch.env, cwd=launch.cwd))
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.chdir(launch.cwd)
        os.execve(launch.command[0], launch.command, launch.env)


def _relay_remote(recipe: Recipe, server: Server, machine: Machine, agent: AgentPipe) -> int:
    from reconciler.bridge.tokens import TokenFile
    from reconciler.cli.lean_imports import import_less

    assert isinstance(server.transport, Http)
    sign_in = TokenFile.of(recipe, server, machine)
    if sign_in:
        sign_in.require()  # before the SDK loads, so that the agent hears at once
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"  # looking for them reads every installed package's metadata
    import_less()
    from reconciler.bridge.connection import Remote
    from reconciler.bridge.remote import relay_remote

    _collect_garbage_again()
    headers = {name: str(value) for name, value in server.transport.headers.items()}
    return relay_remote(Remote(str(server.url), headers, server.sse, sign_in), machine, agent)


def _collect_garbage_again() -> None:
    """Other commands are too short to need it. A relay lasts for days."""
    gc.freeze()
    gc.set_threshold(2000)
