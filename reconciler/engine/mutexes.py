"""Mutual exclusion between processes: our own, and the two protocols that agents use."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from reconciler.agents.servers import Mutex
from reconciler.core.digests import sha256
from reconciler.core.problems import Code, Failure
from reconciler.disk.reading import read
from reconciler.engine import files

PATIENCE = 60
STALE_AFTER = 10
"""Seconds after which a directory lock that nobody has touched may be taken over."""


def process_alive(pid: int) -> bool:
    if sys.platform == "win32":  # where signal 0 would end the process
        import ctypes

        kernel = ctypes.windll.kernel32
        handle = kernel.OpenProcess(0x100000, False, pid)
        alive = bool(handle) and kernel.WaitForSingleObject(handle, 0) != 0
        kernel.CloseHandle(handle)
        return alive
    try:
        os.kill(pid, 0)
    except PermissionError:
        return True
    except (ProcessLookupError, OverflowError):
        return False
    return True


def _wait_for(path: str, attempt: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not attempt():
        if time.monotonic() > deadline:
            raise Failure(
                Code.BUSY,
                f"still locked after {PATIENCE} s",
                path,
                hint="Wait for the program that holds it, or remove it.",
            )
        time.sleep(0.01)


def try_lock(descriptor: int) -> bool:
    """The system releases this kind when the file is closed or the process ends, however it ends."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError as error:
        if error.errno:  # Wine gives none for a lock that is taken
            raise
        return False
    return True


@contextmanager
def own_mutex(path: str) -> Iterator[None]:
    with open(path, "ab") as file:
        _wait_for(path, lambda: try_lock(file.fileno()))
        yield


class HeldMutexes(ExitStack):
    """The agents' mutexes that we hold. They are taken late, since an agent may wait only two seconds for one."""

    def __init__(self) -> None:
        super().__init__()
        self._held: set[Mutex] = set()

    def take(self, mutexes: Iterable[Mutex]) -> None:
        for mutex in sorted(set(mutexes) - self._held):
            self.enter_context(agent_mutex(mutex))
            self._held.add(mutex)
            self.callback(self._held.remove, mutex)


def agent_mutex(mutex: Mutex) -> AbstractContextManager[None]:
    return _pid_file(mutex.path) if mutex.style == "pid file" else _directory(mutex.path)


@contextmanager
def _pid_file(path: str) -> Iterator[None]:
    """A file that holds its owner's process id. Nobody takes over an empty one, so ours appears whole, as a link."""
    draft = path + ".skillmcp"

    def create(name: str) -> bool:
        try:
            os.link(draft, name)
        except FileExistsError:
            return False
        return True

    def abandoned(content: bytes | None) -> bool:
        if content is None or not content.strip().isdigit():
            return False
        # Our own number is that of an earlier run: in a container, each run may get the same one.
        return int(content) == os.getpid() or not process_alive(int(content))

    def attempt() -> bool:
        if not create(path):
            holder = read(path)
            takeover = f"{path}.takeover-{sha256(holder or b'')[:16]}"
            if abandoned(holder) and (create(takeover) or abandoned(read(takeover))):
                if read(path) == holder:
                    files.unlink(path)
                files.unlink(takeover)
            return False
        return True

    with suppress(FileNotFoundError):
        files.unlink(draft)
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
            file.write(f"{os.getpid()}\n")
        _wait_for(path, attempt)
    finally:
        with suppress(FileNotFoundError):
            files.unlink(draft)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            files.unlink(path)


@contextmanager
def _directory(path: str) -> Iterator[None]:
    """Whoever made the directory holds the lock while they keep touching it."""

    def attempt() -> bool:
        try:
            os.mkdir(path)
        except FileExistsError:
            with suppress(FileNotFoundError):
                if time.time() - os.stat(path).st_mtime > STALE_AFTER:
                    os.rmdir(path)
            return False
        return True

    def keep_fresh() -> None:
        while not released.wait(STALE_AFTER / 5):
            with suppress(OSError):
                os.utime(path)

    _wait_for(path, attempt)
    released = threading.Event()
    threading.Thread(target=keep_fresh, daemon=True).start()
    try:
        yield
    finally:
        released.set()
        with suppress(FileNotFoundError):
            os.rmdir(path)
