"""The server that a check is made on."""

import os
import shutil
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from reconciler.core.references import resolve
from reconciler.core.servers import Http, Server, Value


class Target(NamedTuple):
    """A server with its references resolved, as its agent would start or contact it."""

    name: str
    command: str | None
    args: Sequence[str]
    env: Mapping[str, str]
    cwd: str
    url: str | None
    headers: Mapping[str, str]

    def executable(self) -> str | None:
        """The program that the command means, from the server's own folder and with its own PATH."""
        command = str(self.command)
        if os.path.dirname(command):
            command = os.path.join(self.cwd, command)
        folders = [os.path.join(self.cwd, folder) for folder in os.get_exec_path(self.env)]
        return shutil.which(command, path=os.pathsep.join(folders))


def target_of(
    name: str, server: Server, variables: Mapping[str, str], inherited: Mapping[str, str], folder: str
) -> Target:
    """A server as a target. References resolve against `variables`, of which it gets only the `inherited` unasked."""

    def text(value: Value) -> str:
        return resolve(str(value), variables)

    way = server.transport
    if isinstance(way, Http):
        headers = {header: text(value) for header, value in way.headers.items()}
        return Target(name, None, [], inherited, folder, text(way.url), headers)
    assert way
    env = {**inherited, **{variable: text(value) for variable, value in way.env.items()}}
    cwd = os.path.join(folder, text(way.cwd or ""))
    return Target(name, text(way.command), [text(argument) for argument in way.args], env, cwd, None, {})
