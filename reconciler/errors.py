"""Diagnostics: what is wrong, where, and what to do next."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Problem(NamedTuple):
    """One diagnostic. Its text never quotes a value read from an agent's file."""

    message: str
    path: str | None = None
    line: int | None = None
    hint: str | None = None

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.path and self.line else self.path
        text = f"{place}: {self.message}" if place else self.message
        return f"{text}. {self.hint}" if self.hint else text


class Failure(Exception):
    """An expected failure: the command prints its problems and exits with 1."""

    def __init__(self, message: str, path: str | None = None, line: int | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.problems = [Problem(message, path, line, hint)]

    @property
    def problem(self) -> Problem:
        """The first, for callers that know there is just one."""
        return self.problems[0]

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def raise_all(problems: Iterable[Problem]) -> None:
    """Report every problem at once, if there are any."""
    if unique := list(dict.fromkeys(problems)):
        failure = Failure(unique[0].message)
        failure.problems = unique
        raise failure


@contextmanager
def located(path: str, line: int | None = None) -> Iterator[None]:
    """Give a place to failures raised by code that only sees text."""
    try:
        yield
    except Failure as failure:
        failure.problems = [p if p.path else p._replace(path=path, line=p.line or line) for p in failure.problems]
        raise


def nearest(name: str, known: Iterable[str]) -> str | None:
    """A "did you mean" hint, if any known name is close."""
    import difflib

    close = difflib.get_close_matches(name.lower(), sorted(known), n=3)
    return f"Did you mean {' or '.join(close)}?" if close else None


def unknown_name(
    name: str, known: Iterable[str], kind: str | None = None, otherwise: str = "See `skillmcp list`."
) -> Failure:
    what = {"skill": "skill", "mcp": "server", None: "skill or server"}[kind]
    return Failure(f"there is no {what} {name}", hint=nearest(name, set(known) - {name}) or otherwise)


def unloadable(problem: Problem) -> Failure:
    """For a skill whose frontmatter has this problem."""
    return Failure(f"dsh would drop this skill: {problem.message}", problem.path, problem.line, problem.hint)
