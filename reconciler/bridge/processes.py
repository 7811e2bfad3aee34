"""Finding programs, and ending them with all that they started."""

import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

MARK = "SKILLMCP_STARTED"
"""A variable by which we know a program's descendants, even those that have left its process group."""


def find_program(command: str, folder: str, env: Mapping[str, str]) -> str | None:
    """The file that a command means, from this folder and with this PATH. On Windows, PATHEXT counts."""
    parent, name = os.path.split(command)
    folders = [os.path.join(folder, one) for one in ([parent] if parent else os.get_exec_path(env))]
    candidates = (os.path.join(one, name + suffix) for one in folders for suffix in _suffixes(name, env))
    return next(filter(shutil.which, candidates), None)


def _suffixes(name: str, env: Mapping[str, str]) -> list[str]:
    if sys.platform != "win32":
        return [""]
    known = env.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
    return [""] if os.path.splitext(name)[1].lower() in filter(None, known) else list(filter(None, known))


def on_stop_signals(handler: Callable[[int], object]) -> None:
    """From now on, call this with each signal by which an agent or a terminal tells us to stop."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, _frame: handler(number))


def signal_group(pid: int, number: int) -> None:
    """Signal a process that leads a session of its own, and its group. Windows can only end them."""
    if sys.platform == "win32":
        import subprocess

        subprocess.run(["taskkill", "/T", "/F", "/PID", str(pid)], capture_output=True, check=False)
        with suppress(OSError):  # in case taskkill has refused
            os.kill(pid, signal.SIGTERM)
        return
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)


def kill_group(pid: int, mark: str | None = None) -> None:
    """Kill such a group and, on Linux, whatever else has this value in `MARK`."""
    signal_group(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    if mark and sys.platform == "linux":
        for other in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError), open(f"/proc/{other}/environ", "rb") as file:
                if f"{MARK}={mark}".encode() in file.read():
                    os.kill(int(other), signal.SIGKILL)


@contextmanager
def guarded(pid: int) -> Iterator[None]:
    """If we are killed meanwhile, so is this group: a shell waits for a pipe that only our end would close."""
    if sys.platform == "win32":
        yield
        return
    import subprocess

    command = ["/bin/sh", "-c", 'read -r _; kill -s KILL -- "-$0"', str(pid)]
    nowhere = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, env={}, start_new_session=True
    ) as guard:
        try:
            yield
        finally:
            guard.kill()
