"""Results go to stdout; progress and diagnostics to stderr."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from reconciler.core.changes import Report
from reconciler.core.problems import Problem
from reconciler.render.text import diagnostic, plan_lines, summary


def say(lines: str | Iterable[str], *, err: bool = False) -> None:
    text = lines if isinstance(lines, str) else "\n".join(lines)
    if text:
        colour = False if os.environ.get("NO_COLOR") else True if os.environ.get("FORCE_COLOR") else None
        click.echo(text, err=err, color=colour)


def say_json(data: Any) -> None:
    click.echo(json.dumps(data, indent=2, default=str))


def diagnose(level: str, problems: Iterable[Problem]) -> None:
    say((diagnostic(level, problem) for problem in problems), err=True)


def terminal_width() -> int | None:
    return os.get_terminal_size().columns or None if sys.stdout.isatty() else None


def show_report(report: Report, format: str, *, diff: Iterable[str] = ()) -> None:
    if format == "json":
        from reconciler.render.data import report_data

        lines = list(diff)
        say_json(report_data(report) | ({"diff": click.unstyle("\n".join(lines))} if lines else {}))
    elif format == "markdown":
        from reconciler.render.markdown import fenced, markdown_lines

        say([*markdown_lines(report), *fenced([click.unstyle(line) for line in diff])])
    else:
        diagnose("note", report.notes)
        diagnose("warning", report.warnings)
        lines = list(diff)
        say([*plan_lines(report.changes), *lines, *[""] * bool(lines), summary(report.changes)])
    diagnose("conflict", (change.problem for change in report.changes if change.problem))


@contextmanager
def fetching(names: list[str]) -> Iterator[Callable[[str], None]]:
    if not sys.stderr.isatty():
        yield lambda _name: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("fetching {task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        tasks = {name: progress.add_task(name, total=1) for name in names}
        yield lambda name: progress.advance(tasks[name])
