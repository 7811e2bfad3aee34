"""The server that a check is made on."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from reconciler.bridge.processes import find_program
from reconciler.bridge.resolution import filled, resolved
from reconciler.bridge.tokens import TokenFile
from reconciler.core.machine import Machine, environment_of
from reconciler.core.recipes import Recipe
from reconciler.core.servers import Http, Server
from reconciler.core.tools import ToolSwitches


class Target(NamedTuple):
    """A server with its references resolved, as its agent or the bridge would start or contact it."""

    name: str
    command: str | None
    args: Sequence[str]
    env: Mapping[str, str]
    cwd: str
    url: str | None
    headers: Mapping[str, str]
    sse: bool = False
    tools: ToolSwitches = {}
    sign_in: TokenFile | None = None
    """Only the bridge has one. An agent that signs in by itself keeps its own tokens."""
    machine: Machine | None = None
    """As the bridge sees it: an agent may not hand over the proxy or the certificates."""
    values: Mapping[str, str] = {}
    """What a recipe's references stood for, secrets included. A verdict may quote them, so mask it with these."""

    def executable(self) -> str | None:
        """The program that the command means, from the server's own folder and with its own PATH."""
        return find_program(str(self.command), self.cwd, self.env)


def target_of(
    name: str, server: Server, variables: Mapping[str, str], inherited: Mapping[str, str], folder: str
) -> Target:
    """A server as a target. References resolve against `variables`, of which it gets only the `inherited` unasked."""
    return _target(name, filled(server, variables), inherited, folder)


def target_of_recipe(recipe: Recipe, machine: Machine, env: Mapping[str, str], folder: str) -> Target:
    """What the bridge would run, if its agent started it in this folder with just these variables.

    Like the bridge, this runs the commands of secrets, and raises `Failure` for whatever is missing.
    """
    own = machine._replace(env=env, cwd=folder)
    server, inherited, values = resolved(recipe, own)
    target = _target(recipe.name, server, inherited, folder)
    return target._replace(sign_in=TokenFile.of(recipe, server, own), machine=own, values=values)


def _target(name: str, server: Server, inherited: Mapping[str, str], folder: str) -> Target:
    way = server.transport
    if isinstance(way, Http):
        headers = {header: str(value) for header, value in way.headers.items()}
        return Target(name, None, [], inherited, folder, str(way.url), headers, server.sse, server.tools)
    assert way
    env = environment_of(inherited, {variable: str(value) for variable, value in way.env.items()})
    cwd = os.path.join(folder, str(way.cwd or ""))
    return Target(name, str(way.command), [str(word) for word in way.args], env, cwd, None, {}, tools=server.tools)
