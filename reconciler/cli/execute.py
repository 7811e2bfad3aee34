"""Plan, show, ask, apply: the way of every command that writes."""

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from reconciler.cli.options import Editing
from reconciler.cli.output import diagnose, say, show_report
from reconciler.cli.workspace import Workspace, network
from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure
from reconciler.engine.plan import Job, Plan, make_plan
from reconciler.render.text import summary

if TYPE_CHECKING:
    from reconciler.manifest.edit import Draft


def carry_out(plan: Plan, job: Job) -> str | None:
    """Returns the folder of backups, if any."""
    if plan.idle:
        return None
    from reconciler.engine.apply import apply

    return apply(plan, lambda: make_plan(job, plan.context.machine))


def manifest_diff(plan: Plan) -> Iterator[str]:
    if edits := [write.edit for write in plan.files if write.edit.path == plan.context.manifest.path]:
        from reconciler.render.diff import diff_lines

        yield from diff_lines(edits)


def execute(
    job: Job, machine: Machine, *, yes: bool, format: str, plan: Plan | None = None, diff: Iterable[str] = ()
) -> int:
    plan = plan or make_plan(job, machine)
    changes, lines = plan.report.changes, [*manifest_diff(plan), *diff]
    if format == "text" and lines and not changes:  # there is no plan to speak of, only an edit
        diagnose("note", plan.report.notes)
        diagnose("warning", plan.report.warnings)
        say(lines)
    else:
        show_report(plan.report, format, diff=lines)
    if plan.conflicts:
        return 1
    if (changes or lines or plan.files or plan.folders) and not yes:
        if not sys.stdin.isatty():
            raise Failure(
                Code.USAGE, "nothing was written: there is no terminal to ask on", hint="Add --yes to go ahead."
            )
        if not click.confirm("Go ahead?", err=True):
            raise click.Abort
    backup = carry_out(plan, job)
    if format == "text" and (changes or (lines and (plan.files or plan.folders))):
        say(_outcome(plan, backup))
    return 0


def _outcome(plan: Plan, backup: str | None) -> Iterator[str]:
    context, changes = plan.context, plan.report.changes
    yield summary(changes, done=True) if changes else f"Saved {context.machine.short(context.manifest.path)}."
    written = {
        (change.label.agent, change.label.kind)
        for change in changes
        if change.action in ("create", "update", "delete") and change.label.agent
    }
    advice = (
        f"  {context.agent(name).title}: {context.agent(name).reload_advice.get(kind, 'restart it to see the change')}."
        for name, kind in sorted(written, key=lambda pair: (pair[0] != "dsh", pair[0], pair[1] != "skill"))
    )
    yield from dict.fromkeys(advice)
    if backup and changes:
        yield f"  Backups are in {context.machine.short(backup)}."


def change(
    workspace: Workspace,
    options: Editing,
    edit: "Callable[[Draft], None]",
    names: Iterable[str],
    check: Callable[[Plan], None] | None = None,
    **more: Any,
) -> int:
    """Edit the manifest, then plan and apply that change alone. `check` may refuse the plan before it is shown."""
    command = f"{click.get_current_context().info_name} ..."
    job = Job(
        workspace.path,
        options.overwrite,
        network(),
        edit=edit,
        names=tuple(names),
        hold=options.no_apply,
        command=command,
        **more,
    )
    plan = make_plan(job, workspace.machine)
    if check:
        check(plan)
    # Changing only the manifest is what the command line has just asked for.
    return execute(job, workspace.machine, yes=options.yes or options.no_apply, format=options.format, plan=plan)
