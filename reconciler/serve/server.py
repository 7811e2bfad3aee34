"""Runs the tools as an MCP server on stdin and stdout."""

import functools
import os
import signal
import threading
from collections.abc import Callable

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from reconciler import __version__
from reconciler.core.problems import Failure, Problem, system_problem
from reconciler.ops.serve import TemporarySkills, temporary_skills
from reconciler.ops.workspace import Workspace
from reconciler.render.problems import advice_of, statement_of, worded
from reconciler.serve.tools import SkillTools


def serve(workspace: Workspace, *, allow_apply: bool) -> None:
    server, one_at_a_time = MCPServer("skillmcp", version=__version__, log_level="ERROR"), threading.Lock()

    def reported(tool: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(tool)
        def call(**arguments: object) -> object:
            try:
                with one_at_a_time:
                    return tool(**arguments)
            except Failure as failure:
                raise ToolError("\n".join(map(_for_the_model, failure.problems))) from None
            except (OSError, UnicodeError) as error:
                raise ToolError(_for_the_model(system_problem(error))) from None

        return call

    with temporary_skills(workspace.machine) as temporary:
        _stop_on_signals(temporary)
        tools = SkillTools(workspace, temporary, allow_apply=allow_apply)
        for tool in (tools.skill_find, tools.skill_install, tools.skill_remove, tools.skill_list):
            server.tool(structured_output=False)(reported(tool))
        server.run()


def _for_the_model(problem: Problem) -> str:
    """The model has no command line, so remedies are for it to pass on."""
    if not problem.remedies:
        return worded(problem)
    return f"{statement_of(problem)}. Ask the user to do this: {advice_of(problem)}"


def _stop_on_signals(temporary: TemporarySkills) -> None:
    def stop(*_: object) -> None:
        temporary.remove_all()
        os._exit(0)  # the thread that reads stdin would keep an orderly exit waiting

    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), stop)
