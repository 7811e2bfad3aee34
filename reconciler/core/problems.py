"""Problems: what is wrong, where, and what can be done about it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum, auto
from typing import NamedTuple


class Code(StrEnum):
    """The kind of a problem. Programs rely on these values, so they never change."""

    # What was asked for
    USAGE = auto()
    UNKNOWN_NAME = auto()
    AMBIGUOUS_NAME = auto()
    ALREADY_EXISTS = auto()
    NOT_MANAGED = auto()
    NOT_ALLOWED = auto()
    NOT_CONFIRMED = auto()
    PENDING_CHANGE = auto()
    STALE = auto()
    # Our own files
    NO_MANIFEST = auto()
    UNTRUSTED_MANIFEST = auto()
    INVALID_MANIFEST = auto()
    INVALID_LOCK = auto()
    OUTDATED_LOCK = auto()
    INVALID_PLAN = auto()
    DAMAGED_STATE = auto()
    NEWER_FORMAT = auto()
    # Any file
    INVALID_SYNTAX = auto()
    UNSAFE_EDIT = auto()
    OVER_LIMIT = auto()
    UNREADABLE = auto()
    UNWRITABLE = auto()
    BUSY = auto()
    SYSTEM_ERROR = auto()
    # Ownership
    EDITED = auto()
    NOT_OURS = auto()
    OTHER_MANIFEST = auto()
    TRACKED_BY_GIT = auto()
    CLASH = auto()
    # Skills and servers
    INVALID_SKILL = auto()
    INVALID_SERVER = auto()
    UNSUPPORTED = auto()
    OVERRIDDEN = auto()
    NO_EFFECT = auto()
    NOT_ON_THIS_MACHINE = auto()
    UNSET_VARIABLE = auto()
    CREDENTIAL = auto()
    LEFT_OUT = auto()
    REWORDED = auto()
    # Sources and services
    INVALID_ADDRESS = auto()
    NOT_FOUND = auto()
    OFFLINE = auto()
    UNREACHABLE = auto()
    ACCESS_DENIED = auto()
    RATE_LIMITED = auto()
    BAD_ANSWER = auto()
    UNSAFE_SOURCE = auto()


class Fix(StrEnum):
    """Something that skillmcp itself can do about a problem. Each front end words it in its own way."""

    OVERWRITE = auto()


class Remedy(NamedTuple):
    """A way out of a problem: a fix, and the skill, server, source or path that it is for."""

    fix: Fix
    subject: str = ""


class Problem(NamedTuple):
    """An error, a warning or a note. Its text never quotes a value read from an agent's file."""

    code: Code
    message: str
    path: str | None = None
    line: int | None = None
    hint: str | None = None
    """What to do outside skillmcp, in words that suit any front end."""
    remedies: Sequence[Remedy] = ()

    @property
    def statement(self) -> str:
        """The place and the message."""
        if self.path and self.line:
            return f"{self.path}:{self.line}: {self.message}"
        return f"{self.path}: {self.message}" if self.path else self.message

    def __str__(self) -> str:
        return f"{self.statement}. {self.hint}" if self.hint else self.statement


class Failure(Exception):
    """An expected error, which ends an operation. It carries one problem or several."""

    def __init__(
        self,
        code: Code,
        message: str,
        path: str | None = None,
        line: int | None = None,
        hint: str | None = None,
        remedies: Sequence[Remedy] = (),
    ) -> None:
        super().__init__(message)
        self.problems = [Problem(code, message, path, line, hint, tuple(remedies))]

    @property
    def problem(self) -> Problem:
        """The first, for callers that know there is just one."""
        return self.problems[0]

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def raise_all(problems: Iterable[Problem]) -> None:
    """Report every problem at once, if there are any."""
    unique = list(dict.fromkeys(problems))
    if unique:
        failure = Failure(*unique[0])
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


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """A hint that names the known names which are close to this one, if any is."""
    import difflib

    close = difflib.get_close_matches(name.lower(), sorted(known), n=3)
    return f"Did you mean {' or '.join(close)}?" if close else None


def unknown_name(
    name: str, known: Iterable[str], kind: str | None = None, otherwise: str = "See `skillmcp list`."
) -> Failure:
    what = {"skill": "skill", "mcp": "server", None: "skill or server"}[kind]
    return Failure(
        Code.UNKNOWN_NAME, f"there is no {what} {name}", hint=did_you_mean(name, set(known) - {name}) or otherwise
    )


def unloadable(problem: Problem) -> Failure:
    """For a skill whose frontmatter has this problem."""
    return Failure(
        Code.INVALID_SKILL, f"dsh would drop this skill: {problem.message}", problem.path, problem.line, problem.hint
    )
