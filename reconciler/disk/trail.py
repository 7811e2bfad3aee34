"""The trail of a run: each path that it read or found missing, and each variable that it consulted.

While all of those are as they were, the same run would come to the same result. A path is noted just before it is read,
so a change in between shows as a change. Nothing is noted until `start` is called, which only the command line does.
"""

import os
import time
from collections.abc import Callable, Iterator, Mapping

from reconciler.disk import stamps


class Trail:
    """The answers that the functions of `stamps` gave, by path."""

    def __init__(self) -> None:
        self.started_ns = time.time_ns()
        self.targets: dict[str, object] = {}
        self.entries: dict[str, object] = {}
        self.contents: dict[str, object] = {}
        self.variables: set[str] = set()

    def covers_entry(self, path: str) -> bool:
        """A folder's stamp changes whenever an entry comes or goes, and a link cannot change in any other way."""
        return path in self.contents or path.rpartition(os.sep)[0] in self.contents


_trail: Trail | None = None
"""Read once for each use, since a fetch on another thread may abandon it."""


def start() -> None:
    global _trail
    _trail = Trail()


def finish() -> Trail | None:
    """None if it was abandoned."""
    trail = _trail
    abandon()
    return trail


def abandon() -> None:
    """For a run that depends on more than a trail can hold, such as the time."""
    global _trail
    _trail = None


def note_target(path: str) -> None:
    """The run depends on what type of file, if any, the path leads to."""
    if (trail := _trail) and path not in trail.contents:
        _note(trail.targets, stamps.target, path)


def note_entry(path: str) -> None:
    """The run depends on what type of file is at the path itself and, for a link, on its text."""
    if (trail := _trail) and not trail.covers_entry(path):
        _note(trail.entries, stamps.entry, path)


def note_content(path: str) -> None:
    """The run depends on a file's bytes or a folder's names, or on the permissions of either."""
    if (trail := _trail) and path not in trail.contents:
        _note(trail.contents, stamps.content, path)


def note_route(path: str) -> None:
    """The run depends on every link that the path leads through."""
    pending, seen = [path], set()
    while (trail := _trail) and pending:
        step = pending.pop()
        parent = os.path.dirname(step)
        if step in seen or parent == step:
            continue
        seen.add(step)
        found = trail.entries.get(step) or _note(trail.entries, stamps.entry, step)
        pending.append(parent)
        if isinstance(found, str):
            pending.append(os.path.join(os.path.realpath(parent), found))


def _note(answers: dict[str, object], question: Callable[[str], object], path: str) -> object:
    try:
        answer = question(path)
    except ValueError:  # a NUL in the path
        answer = None
    if answer is None or answers.setdefault(path, answer) != answer:
        abandon()
    return answer


class Variables(Mapping[str, str]):
    """Environment variables that note which of them are asked for."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> str:
        if trail := _trail:
            trail.variables.add(name)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        abandon()  # no two shells have all the same
        return iter(self._values)

    def __len__(self) -> int:
        abandon()
        return len(self._values)
