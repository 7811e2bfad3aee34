"""Output and questions. Results go to stdout; progress, questions and diagnostics to stderr."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import click

from reconciler.core.problems import Code, Failure, Problem
from reconciler.disk.trail import Variables
from reconciler.render.colours import Paint, painted, plain
from reconciler.render.problems import Invocation, diagnostic, errors_data

_VARIABLES = Variables(os.environ)


class Terminal:
    """The streams of one command."""

    def __init__(self, words: Sequence[str] = (), *, wants_json: bool) -> None:
        self.words, self.owes_json = words, wants_json
        self.command = Invocation()
        self.folds = False
        """Whether like changes and warnings are folded. Only a command that can unfold them does so."""
        self.said: list[tuple[bool, str]] = []
        """Each text, after whether it went to stderr."""
        self.is_repeatable = False
        """Whether the command had nothing to do, so that the same again would only say the same."""

    def paint(self, *, err: bool = False) -> Paint:
        if _VARIABLES.get("NO_COLOR"):
            return plain
        return painted if _VARIABLES.get("FORCE_COLOR") or (sys.stderr if err else sys.stdout).isatty() else plain

    @property
    def width(self) -> int | None:
        """None for a pipe, unless $COLUMNS gives one."""
        columns = _VARIABLES.get("COLUMNS", "")
        if columns.isdecimal() and len(columns) < 6 and int(columns):
            return int(columns)
        return (os.get_terminal_size().columns or None) if sys.stdout.isatty() else None

    @property
    def is_interactive(self) -> bool:
        """Whether a list can be drawn, and keys read."""
        return sys.stdin.isatty() and sys.stdout.isatty() and _VARIABLES.get("TERM") != "dumb"

    def say(self, lines: str | Iterable[str], *, err: bool = False) -> None:
        text = lines if isinstance(lines, str) else "\n".join(lines)
        if text:
            self.said.append((err, text))
            click.echo(text, err=err, color=True)

    def page(self, text: str) -> bool:
        """Say it, through the user's pager if it is longer than the terminal. Returns whether it was."""
        is_long = self.is_interactive and 0 < os.get_terminal_size().lines <= text.count("\n") + 1
        if is_long:
            click.echo_via_pager(text)
        else:
            self.say(text)
        return is_long

    def say_json(self, data: Mapping[str, object]) -> None:
        self.owes_json = False
        self.say(json.dumps({"version": 1, **data}, indent=2, default=str))

    def diagnose(self, level: str, problems: Iterable[Problem]) -> None:
        paint = self.paint(err=True)
        self.say((diagnostic(level, problem, self.command, paint, folds=self.folds) for problem in problems), err=True)

    def fail(self, problems: Sequence[Problem]) -> None:
        self.diagnose("error", problems)
        self.errors_as_json(problems)

    def errors_as_json(self, problems: Sequence[Problem]) -> None:
        """Stdout holds one JSON value, whatever happens."""
        if self.owes_json:
            self.say_json(errors_data(problems, self.command))

    def confirm(self, question: str, *, default: bool = False) -> bool:
        if not sys.stdin.isatty():
            message = "nothing was written: there is no terminal to ask on"
            raise Failure(Code.NOT_CONFIRMED, message, hint="Add --yes to go ahead.")
        return click.confirm(question, default=default, err=True)


def current_terminal() -> Terminal:
    terminal = click.get_current_context().find_object(Terminal)
    assert terminal
    return terminal


@contextmanager
def fetching(names: list[str]) -> Iterator[Callable[[str], None]]:
    """Shows which sources are being fetched."""
    if not sys.stderr.isatty():
        yield lambda _name: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("fetching {task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        tasks = {name: progress.add_task(name, total=1) for name in names}
        yield lambda name: progress.advance(tasks[name])
