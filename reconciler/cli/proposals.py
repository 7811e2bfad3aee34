"""Preview, show, ask, carry out: the way of every command that writes."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

import click

from reconciler import ops
from reconciler.cli.options import Consent
from reconciler.cli.terminal import current_terminal
from reconciler.cli.workspace import current_workspace
from reconciler.core.changes import Report
from reconciler.core.masking import mask_text
from reconciler.core.problems import Code, Failure
from reconciler.core.wording import as_argument
from reconciler.ops.request import Proposal, Request
from reconciler.ops.workspace import Workspace, manifest_passed_over
from reconciler.render.changes import summary
from reconciler.render.colours import Paint, plain
from reconciler.render.problems import Invocation, one_line_note
from reconciler.render.text import beside_the_plan, cost_lines, outcome_lines

MoreLines = Callable[[Paint], Iterable[str]]
"""Further lines to show with a plan, such as a diff."""
_BEFORE_VALUES = frozenset(("--", "--env", "--header"))


def show_report(report: Report, format: str, more: MoreLines = lambda _paint: ()) -> None:
    terminal = current_terminal()
    if format == "json":
        terminal.say_json(_report_json(report, more))
    elif format == "markdown":
        from reconciler.render.markdown import fenced, markdown_lines

        terminal.say([*markdown_lines(report), *fenced(list(more(plain)))])
    else:
        _show_text(report, list(more(terminal.paint())), says_no_changes=True)
    terminal.diagnose("conflict", report.conflicts)


def _report_json(report: Report, more: MoreLines) -> dict[str, object]:
    from reconciler.render.data import report_data

    data, diff = report_data(report, current_terminal().command), "\n".join(more(plain))
    return data | {"diff": diff} if diff else data


def _show_text(report: Report, lines: list[str], *, says_no_changes: bool) -> None:
    terminal = current_terminal()
    terminal.diagnose("note", report.notes)
    terminal.diagnose("warning", report.warnings)
    gap = [""] if lines else []
    if report.changes:
        from reconciler.render.plans import plan_lines, total_lines

        rows = plan_lines(report.changes, terminal.paint(), terminal.width, folds=terminal.folds, agents=report.agents)
        lines = [*rows, *lines, *gap, *total_lines(report, terminal.width)]
    elif says_no_changes:
        lines = [*lines, *gap, *cost_lines(report), summary(report.changes)]
    terminal.say(lines)


def preview(request: Request, repeat_as: str | None = None, *, argument: str | None = None) -> Proposal:
    """What the request would do. `argument` is the manifest, if the command takes it as one.

    `repeat_as` is how to type the command again, if it has no arguments to leave out.
    """
    terminal = current_terminal()
    overwritten = click.get_current_context().params.get("overwrite", ())
    again = [*repeat_as.split(), *(f"--overwrite={name}" for name in overwritten)] if repeat_as else _typed_again()
    terminal.command = Invocation(" ".join(map(as_argument, again)) or None)
    workspace = current_workspace(argument=argument)
    try:
        proposal = ops.preview(workspace, request)
    except Failure as failure:
        if failure.problem.code is not Code.NO_MANIFEST:  # that error names the repository's itself
            _say_which_manifest(workspace, request)
        raise
    _say_which_manifest(workspace, request)
    return proposal


def _say_which_manifest(workspace: Workspace, request: Request) -> None:
    """Once, though a command may preview several times."""
    terminal = current_terminal()
    if request.is_about_found_manifest and (note := manifest_passed_over(workspace)):
        line = one_line_note(note, terminal.paint(err=True))
        if (True, line) not in terminal.said:
            terminal.say(line, err=True)


def _typed_again() -> list[str]:
    """The arguments without consent and manifest. Empty unless all are names or paths: anything else may be a secret."""
    pairs = pairwise(("", *current_terminal().words))
    words = [word for last, word in pairs if {last, word}.isdisjoint(("-f", "--file")) and word not in ("-y", "--yes")]
    are_names = all(re.fullmatch(r"[\w@*?~./-]+", word) for word in words) and _BEFORE_VALUES.isdisjoint(words)
    return words if are_names and mask_text(" ".join(words)) == " ".join(words) else []


def execute(request: Request, consent: Consent, repeat_as: str | None = None) -> int:
    return confirm_and_carry_out(preview(request, repeat_as), consent)


def confirm_and_carry_out(
    proposal: Proposal, consent: Consent, more: MoreLines = lambda _paint: (), digest: MoreLines | None = None
) -> int:
    """In text, a `digest` takes the place of the plan and all beside it."""

    def lines(paint: Paint) -> list[str]:
        return [*beside_the_plan(proposal, paint), *more(paint)]

    must_ask = proposal.needs_consent and not consent.yes
    if consent.format == "json":
        return _as_json(proposal, lines, must_ask=must_ask)
    terminal = current_terminal()
    shown = list((digest or lines)(terminal.paint()))
    _show_text(proposal.report._replace(changes=[]) if digest else proposal.report, shown, says_no_changes=not shown)
    terminal.diagnose("conflict", proposal.report.conflicts)
    if proposal.report.conflicts:
        return 1
    if must_ask:
        _ask()
    outcome = ops.carry_out(proposal)
    terminal.say(outcome_lines(outcome, terminal.width if outcome.reload_advice else None))
    return 0


def _as_json(proposal: Proposal, lines: MoreLines, *, must_ask: bool) -> int:
    if proposal.report.conflicts:
        show_report(proposal.report, "json", lines)
        return 1
    if must_ask:
        show_report(proposal.report, "json", lines)
        _ask()
        ops.carry_out(proposal)
        return 0
    # The JSON is printed last, so that a failure can take its place. It is made first, since a diff reads the files.
    data = _report_json(proposal.report, lines)
    ops.carry_out(proposal)
    current_terminal().say_json(data)
    return 0


def _ask() -> None:
    if not current_terminal().confirm("Go ahead?"):
        raise click.Abort
