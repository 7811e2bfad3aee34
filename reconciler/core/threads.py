"""Work that mostly waits, such as fetches, run side by side."""

from collections import deque
from collections.abc import Callable, Iterable
from threading import Thread
from typing import TypeVar

FETCHES_AT_ONCE = 12
T = TypeVar("T")


def side_by_side(task: Callable[[T], None], items: Iterable[T], at_once: int = FETCHES_AT_ONCE) -> None:
    """On daemon threads: an executor would make Ctrl-C wait for a silent server. The first exception is raised."""
    pending = deque(items)
    crashes: list[Exception] = []

    def work() -> None:
        while not crashes:
            try:
                item = pending.popleft()
            except IndexError:
                return
            try:
                task(item)
            except Exception as error:
                crashes.append(error)

    threads = [Thread(target=work, daemon=True) for _ in range(min(len(pending), at_once))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if crashes:
        raise crashes[0]
