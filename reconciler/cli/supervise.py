"""Runs a program in the foreground, so that the terminal, signals and exit status pass through."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from types import FrameType

from reconciler.core.batch_files import command_for
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure


def _die_with_parent() -> None:
    """SIGKILL cannot be passed on, but Linux can be asked to end the child when we end."""
    import ctypes

    ctypes.CDLL(None).prctl(1, signal.SIGKILL)


def _has_terminal() -> bool:
    """Then Ctrl-C reaches the child by itself, and passing it on would deliver it twice."""
    if sys.platform == "win32":
        return True
    with suppress(OSError), open("/dev/tty") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def supervise(command: list[str], env: dict[str, str]) -> int:
    if not (program := shutil.which(command[0])):
        raise Failure(Code.NOT_FOUND, f"the command {command[0]} is not found", hint="Check that it is on PATH.")
    prepare = _die_with_parent if sys.platform == "linux" else None
    # Descriptors stay open for arguments such as `--patch <(...)`. Our own are not inheritable.
    words, variables = command_for(program, command[1:], env)
    child = subprocess.Popen(words, env=variables, close_fds=False, preexec_fn=prepare)

    def pass_on(number: int, _frame: FrameType | None) -> None:
        if signal.Signals(number).name not in ("SIGINT", "SIGQUIT") or not _has_terminal():
            child.send_signal(number)

    for name in ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), pass_on)
    return child.wait()


def run_command_line(line: str, argument: str, machine: Machine) -> int:
    """Run a command such as $EDITOR holds. It may also be a path with spaces, and on Windows `\\` escapes nothing."""
    words = shlex.split(line.replace("\\", "\\\\") if machine.os == "windows" else line)
    for name, *arguments in ([line], words or [line]):
        if program := shutil.which(name):
            command = command_for(program, [*arguments, argument], dict(machine.env))
            return subprocess.call(command.words, env=command.env)
    raise FileNotFoundError(line)


def end_like(status: int) -> int:
    """End as the child ended, so that a shell sees the same."""
    if status < 0:
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status if status >= 0 else 128 - status
