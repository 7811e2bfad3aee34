"""Run a command in a forked child, and kill or fail it at a chosen write."""

import builtins
import errno
import json
import os
import shutil
import signal
import tempfile
from contextlib import contextmanager
from itertools import count

from reconciler.engine import folder_writer, mutexes
from support.home import Home, Result
from support.needs import require

_CALLS = ("mkdir", "rmdir", "unlink", "rename", "replace", "link", "symlink", "chmod", "fsync")
_NEED_NO_SPACE = ("rmdir", "unlink")


def _before_each_write(callback):
    """`fsync` stands for the writing of a file's bytes."""

    def wrap(owner, name, writes=lambda *_, **__: True):
        real = getattr(owner, name)

        def call(*arguments, **options):
            if writes(*arguments, **options):
                callback(name, arguments[0])
            return real(*arguments, **options)

        setattr(owner, name, call)

    for name in _CALLS:
        wrap(os, name)
    wrap(os, "open", lambda _, flags, *__, **___: flags & os.O_CREAT)
    wrap(builtins, "open", lambda _, mode="r", *__, **___: mode[0] in "wax")


def run_with_fault(home, arguments, fault, number):
    """`fault` is "SIGKILL" or an errno's name. Returns the result, and the write that it struck, if any."""
    require("fork")
    reader, writer = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            numbers = count()

            def strike(call, path):
                if ".cache" in str(path) or (fault == "ENOSPC" and call in _NEED_NO_SPACE) or next(numbers) != number:
                    return
                os.write(writer, json.dumps(f"{call} {path}").encode() + b"\n")
                if fault == "SIGKILL":
                    os.kill(os.getpid(), signal.SIGKILL)
                code = getattr(errno, fault)
                raise OSError(code, os.strerror(code), None if isinstance(path, int) else path)

            _before_each_write(strike)
            try:
                result = home.run(*arguments)
            except BaseException as error:
                result = Result(70, "", f"traceback: {error!r}")
            os.write(writer, json.dumps(result).encode() + b"\n")
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        lines = [json.loads(line) for line in pipe]
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    struck = lines[0] if isinstance(lines[0], str) else None
    return Result(status, "", "") if status else Result(*lines[-1]), struck


def without_waits(monkeypatch):
    monkeypatch.setattr(folder_writer, "WATCHER_PAUSE", 0)
    monkeypatch.setattr(mutexes, "STALE_AFTER", 0.01)


@contextmanager
def home_in_memory():
    """For tests that write thousands of times, where the system has a file system in memory."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as folder:
        yield Home(os.path.join(folder, "home"))


@contextmanager
def restorable(home):
    """Yields a function that puts the home back as it is now."""
    saved = home.path.with_name("saved")
    shutil.copytree(home.path, saved, symlinks=True)

    def restore():
        shutil.rmtree(home.path)
        shutil.copytree(saved, home.path, symlinks=True)

    yield restore
    shutil.rmtree(saved)
