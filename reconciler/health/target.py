"""The server that a check is made on."""

import os
import shutil
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from reconciler.core.references import resolve
from reconciler.core.servers import Server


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
    fields = server.map(lambda _, value: resolve(str(value), variables)).fields()
    return Target(
        name=name,
        command=fields.get("command"),
        args=fields.get("args", []),
        env={**inherited, **fields.get("env", {})},
        cwd=os.path.join(folder, fields.get("cwd", "")),
        url=fields.get("url"),
        headers=fields.get("headers", {}),
    )
