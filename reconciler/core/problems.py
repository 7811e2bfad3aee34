"""Problems: what is wrong, where, and what can be done about it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from reconciler.core.layers import Kind, LayerKind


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
    OVER_BUDGET = auto()
    NOT_ON_THIS_MACHINE = auto()
    UNSET_VARIABLE = auto()
    MISSING_SECRET = auto()
    NOT_SIGNED_IN = auto()
    CREDENTIAL = auto()
    LEFT_OUT = auto()
    REWORDED = auto()
    EXPLANATION = auto()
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
    """Repeat the request, taking over the conflicting entry NAME."""
    REPLACE = auto()
    """Repeat the request, replacing what the manifest has under NAME."""
    REPLACE_MANIFEST = auto()
    RENAME = auto()
    CHOOSE_KIND = auto()
    CHOOSE_LAYER = auto()
    CHOOSE_ORIGIN = auto()
    CHOOSE_PROJECT = auto()
    CHOOSE_MANIFEST = auto()
    GIVE_NAME = auto()
    GIVE_DESCRIPTION = auto()
    GIVE_COMMAND = auto()
    SAY_TRANSPORT = auto()
    ALLOW_NETWORK = auto()
    ALLOW_LOCK_CHANGE = auto()
    SAVE_ONLY = auto()
    KEEP_LITERAL = auto()
    ADD_LITERAL = auto()
    BRING_SKILL = auto()
    APPLY = auto()
    APPLY_OVERWRITING = auto()
    SAVE_PLAN = auto()
    START_MANIFEST = auto()
    FILL_MANIFEST = auto()
    IMPORT = auto()
    IMPORT_EDIT = auto()
    IMPORT_REPLACING = auto()
    IMPORT_INTO_PROJECT = auto()
    SHARE = auto()
    FORGET = auto()
    ENABLE = auto()
    ENABLE_IN_PROJECT = auto()
    ENABLE_FOR_AGENT = auto()
    DISABLE = auto()
    NARROW_ENTRY = auto()
    """Keep the entry from the first agent, by listing the others."""
    ONLY_FOR_AGENTS = auto()
    """Repeat the request, for all but the first of these agents."""
    SWITCH_TOOLS_THERE = auto()
    """In another manifest. The subjects are that manifest, the project, enable or disable, the server, and its tools."""
    SWITCH_TOOLS_THERE_IN_PROJECT = auto()
    EDIT = auto()
    UPDATE = auto()
    UPDATE_ALL = auto()
    REVIEW_UPDATE = auto()
    DESTROY = auto()
    DESTROY_OTHER = auto()
    LIST = auto()
    SEE_COST = auto()
    SEARCH = auto()
    HISTORY = auto()
    UNDO_LATER = auto()
    SET_SECRET = auto()
    LIST_SECRETS = auto()
    LOG_IN = auto()
    LOG_OUT = auto()

    def of(self, *subjects: str) -> "Remedy":
        return Remedy(self, subjects)


class Remedy(NamedTuple):
    """A way out of a problem: a fix, and the names or paths that it is for."""

    fix: Fix
    subjects: tuple[str, ...] = ()


class Subject(NamedTuple):
    """The skill, server, source or layer that a problem is about."""

    kind: "Kind | LayerKind"
    name: str
    agent: str = ""
    shared_cause: str = ""
    """For a server that lacks a variable: what is wrong, in the same words for every server and agent."""


class Problem(NamedTuple):
    """An error, a warning or a note. Its text never quotes a value read from an agent's file."""

    code: Code
    message: str
    path: str | None = None
    line: int | None = None
    hint: str | None = None
    """What to do by hand, in words that suit any front end. With no full stop, it is an alternative to the remedies."""
    remedies: tuple[Remedy, ...] = ()
    about: Subject | None = None
    """By this a command knows the warnings and notes that concern it, and those that repeat each other."""
    likewise: tuple[str, ...] = ()
    """The names of the others of its subject's kind, of which the same is true."""

    def concerning(self, kind: "Kind | LayerKind", name: str) -> "Problem":
        return self._replace(about=Subject(kind, name))

    def prefixed(self, words: str) -> "Problem":
        """The same problem, as the reason for something larger."""
        return self._replace(message=f"{words}: {self.message}")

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
        about: Subject | None = None,
        likewise: tuple[str, ...] = (),
    ) -> None:
        super().__init__(message)
        self.problems = [Problem(code, message, path, line, hint, tuple(remedies), about, likewise)]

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


def unknown_name(noun: str, name: str, known: Iterable[str], otherwise: Sequence[Fix] = (Fix.LIST,)) -> Failure:
    """The failure for a name that means nothing here. `noun` says what was looked for."""
    hint = did_you_mean(name, set(known) - {name})
    remedies = [] if hint else [fix.of() for fix in otherwise]
    return Failure(Code.UNKNOWN_NAME, f"there is no {noun} {name}", hint=hint, remedies=remedies)


def system_problem(error: OSError | UnicodeError) -> Problem:
    """For the two kinds of exception that any operation may raise beside `Failure`."""
    if isinstance(error, UnicodeError):
        message = "a path, an argument or a variable is not UTF-8 text, which is all that the agents' files can hold"
        return Problem(Code.USAGE, message, hint="Nothing was written. Rename it, or type it in UTF-8.")
    path = error.filename2 or error.filename
    hint = "No file is left half written. Fix the cause, and run the command again."
    return Problem(Code.SYSTEM_ERROR, error.strerror or str(error), os.fsdecode(path) if path else None, hint=hint)
