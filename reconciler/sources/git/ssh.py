"""Git over ssh, through the machine's own ssh program."""

import os
import shlex
import subprocess
from contextlib import closing
from urllib.parse import urlparse

from dulwich.client import GitClient, SSHGitClient, SSHVendor, SubprocessWrapper, parse_rsync_url

from reconciler.core.machine import Machine
from reconciler.net import retries

_MAX_ANSWER_BYTES = 2**16
_KEEPALIVES = 3
"""How many may go unanswered, spread over the time-out."""


def connect(url: str, machine: Machine) -> tuple[GitClient, str]:
    """A client for `ssh://...` or `USER@HOST:PATH`, and the repository's path for it."""
    program = _SshProgram(machine)
    if url.startswith("ssh://"):
        address = urlparse(url)
        return SSHGitClient.from_parsedurl(address, vendor=program, quiet=True), address.path
    user, host, path = parse_rsync_url(url)
    return SSHGitClient(host, username=user, vendor=program, quiet=True), path


def lfs_authenticate(url: str, machine: Machine) -> bytes:
    """The host's answer on where a repository's LFS files are, and how to sign in there. Empty if it gives none."""
    client, path = connect(url, machine)
    assert isinstance(client, SSHGitClient)
    command = f"git-lfs-authenticate {shlex.quote(path)} download".encode()
    with closing(_SshProgram(machine).run_command(client.host, command, client.username, client.port)) as program:
        answer = b""
        while len(answer) < _MAX_ANSWER_BYTES and (more := program.read(_MAX_ANSWER_BYTES)):
            answer += more
        return answer


class _SshProgram(SSHVendor):
    """The ssh program, started with the machine's variables and folder. dulwich's own would inherit the process's."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine

    def run_command(
        self,
        host: str,
        command: bytes,
        username: str | None = None,
        port: int | None = None,
        password: str | None = None,
        key_filename: str | None = None,
        ssh_command: str | None = None,
        protocol_version: int | None = None,
    ) -> SubprocessWrapper:
        """Start a command on a host. `connect` gives dulwich none of the last four options to pass on."""
        options = ["-x"]
        if port:
            options += ["-p", str(port)]
        options += ["-o", "SetEnv GIT_PROTOCOL=version=2"]
        destination = f"{username}@{host}" if username else host
        process = subprocess.Popen(
            [*self._command_line(), *options, "--", destination, command],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=self._machine.env,
            cwd=self._machine.cwd,
        )
        return SubprocessWrapper(process)

    def _command_line(self) -> list[str]:
        own_command = self._machine.env.get("GIT_SSH_COMMAND")
        if own_command:
            return shlex.split(own_command, posix=os.name != "nt")
        return [
            "ssh",
            *("-o", f"ConnectTimeout={retries.TIMEOUT}"),
            *("-o", f"ServerAliveInterval={retries.TIMEOUT // _KEEPALIVES}"),
            *("-o", f"ServerAliveCountMax={_KEEPALIVES}"),
        ]
