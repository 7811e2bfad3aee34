"""plan, apply, update and destroy."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

import click

from reconciler.cli import options
from reconciler.cli.execute import execute
from reconciler.cli.output import say, show_report
from reconciler.cli.workspace import Workspace, network
from reconciler.core.changes import Edit
from reconciler.core.digests import digest
from reconciler.core.masking import mask_fields, printable
from reconciler.core.problems import Code, Failure, Problem, did_you_mean, located
from reconciler.core.skills import File
from reconciler.disk import files_of, read_text
from reconciler.engine.plan import Job, Plan, make_plan
from reconciler.engine.writes import file_edits
from reconciler.manifest.layers import Manifest
from reconciler.render.text import command_line
from reconciler.sources.gather import Stock


def _diff(edits: Iterable[Edit], plan: Plan) -> Iterator[str]:
    from reconciler.render.diff import diff_lines

    return diff_lines(edits, plan.report.changes)


@click.command(epilog=options.example("plan --diff", "plan --check --locked", "plan --out plan.json"))
@click.option("--check", is_flag=True, help="Exit with 2 if there are changes.")
@click.option("--diff", is_flag=True, help="Show the edits to each file.")
@click.option("--out", metavar="FILE", help="Save the plan, masked, for `apply FILE`.")
@options.overwrite
@options.pins
@options.formats("markdown")
@options.file
def plan(
    check: bool,
    diff: bool,
    out: str | None,
    overwrite: tuple[str, ...],
    locked: bool,
    offline: bool,
    format: str,
    file: str | None,
) -> int:
    """Show how the machine differs from the manifest."""
    workspace = Workspace(file)
    planned = make_plan(Job(workspace.path, overwrite, network(offline=offline), locked), workspace.machine)
    show_report(planned.report, format, diff=_diff(planned.edits(), planned) if diff else ())
    if planned.conflicts:
        return 1
    if out:
        _save(planned, os.path.realpath(out), overwrite)
    return 2 if check and planned.report.changes else 0


def _save(planned: Plan, path: str, overwrite: tuple[str, ...]) -> None:
    from reconciler.engine.files import replace
    from reconciler.render.data import report_data

    if (old := read_text(path)) and not ('"digest"' in old and '"changes"' in old):
        raise Failure(Code.USAGE, "the file exists, and is not a saved plan", path, hint="Give --out another name.")
    saved = report_data(planned.report) | {
        "manifest": planned.context.manifest.path,
        "overwrite": overwrite,
        "digest": planned.digest,
    }
    replace(path, (json.dumps(saved, indent=2) + "\n").encode())
    say(f"Saved. To apply exactly this: skillmcp apply {path}", err=True)


def _read_saved(path: str) -> dict[str, Any]:
    from reconciler.formats.json_edit import Json
    from reconciler.manifest.validate import validate

    text = read_text(path) or ""
    with located(path):
        saved = Json(text).data if text.lstrip("\ufeff \r\n").startswith("{") else {}
    if validate("plan", saved):
        hint = "Make one with `skillmcp plan --out FILE`. A manifest goes after -f."
        raise Failure(Code.USAGE, "this is not a saved plan" if text else "there is no saved plan", path, hint=hint)
    return saved


def _check_saved(saved: dict[str, Any], planned: Plan, path: str) -> None:
    from reconciler.render.data import report_data

    hint = "Run `skillmcp plan --out` again, and review it."
    if saved["digest"] != planned.digest:
        message = "the saved plan is out of date: the manifest, a pin or a managed entry has changed, or it was applied"
        raise Failure(Code.USAGE, message, path, hint=hint)
    if digest(saved["changes"]) != digest(report_data(planned.report)["changes"]):
        raise Failure(Code.USAGE, "the saved plan has been edited, and does not say what it would do", path, hint=hint)


def _dormant_servers(manifest: Manifest) -> Iterator[str]:
    """Applying a manifest also lets `run` and `check` start these, which no change would show."""
    for layer in manifest.layers:
        for rule in layer.mcp.all:
            if rule.server and (not rule.on or layer in manifest.sessions.values()):
                line = command_line(mask_fields(rule.server.fields(), found=False) or {})
                yield printable(f"Applying also lets `run` and `check` start server {rule.name} ({layer.name}): {line}")


@click.command(epilog=options.example("apply", "apply --yes --overwrite github", "apply plan.json"))
@click.argument("planfile", required=False)
@options.yes
@options.overwrite
@options.pins
@options.formats()
@options.file
def apply(
    planfile: str | None,
    yes: bool,
    overwrite: tuple[str, ...],
    locked: bool,
    offline: bool,
    format: str,
    file: str | None,
) -> int:
    """Make the machine match the manifest.

    With PLANFILE, refuse unless the plan is still the one that was saved.
    """
    saved = _read_saved(planfile) if planfile else {}
    workspace = Workspace(file or saved.get("manifest"))
    job = Job(workspace.path, (*overwrite, *saved.get("overwrite", ())), network(offline=offline), locked)
    planned = make_plan(job, workspace.machine)
    if planfile:
        _check_saved(saved, planned, planfile)
    manifest = planned.context.manifest
    gains_trust = workspace.merely_found and planned.ledgers[0].applied.get(manifest.path) != manifest.digest
    dormant = _dormant_servers(manifest) if gains_trust else ()
    return execute(job, workspace.machine, yes=yes, format=format, plan=planned, diff=dormant)


@click.command(epilog=options.example("update", "update powers --diff"))
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, shell_complete=options.completing("sources"))
@click.option("--diff", is_flag=True, help="Show the text that changes in each skill.")
@options.yes
@options.overwrite
@options.formats()
@options.file
def update(
    sources: tuple[str, ...], diff: bool, yes: bool, overwrite: tuple[str, ...], format: str, file: str | None
) -> int:
    """Move the pins of git sources to their newest commits."""
    workspace = Workspace(file)
    known = workspace.manifest.sources
    for name in sources:
        if name not in known:
            raise Failure(Code.USAGE, f"there is no source {name}", workspace.path, hint=did_you_mean(name, known))
    job = Job(workspace.path, overwrite, network(), unpin=sources or tuple(known), command="update")
    planned = make_plan(job, workspace.machine)
    pins = planned.stocks[1].pins if planned.stocks[1] else {}
    notes = [
        Problem(Code.USAGE, f"source {name} has no pin: `skillmcp apply` picks up its changes")
        for name in sources
        if name not in pins
    ]
    if planned.ledgers[0].applied.get(workspace.path) != workspace.manifest.digest:
        notes.append(
            Problem(
                Code.USAGE,
                "update applies only what the pins change",
                hint="Run `skillmcp apply` for the manifest's own edits.",
            )
        )
    planned = planned._replace(report=planned.report._replace(notes=[*planned.report.notes, *notes]))
    return execute(
        job,
        workspace.machine,
        yes=yes,
        format=format,
        plan=planned,
        diff=_diff(_skill_edits(planned), planned) if diff else (),
    )


def _skill_edits(planned: Plan) -> Iterator[Edit]:
    """Between the two commits, so that skills which this machine does not install are reviewed too."""

    def files(stock: Stock | None, source: str, name: str) -> dict[str, File]:
        if not stock or name not in stock.pins.get(source, {}).get("skills", ()):
            return {}
        return files_of(stock.offers[source].skills[name])

    for change in planned.report.changes:
        for _, name in change.items if change.label.kind == "source" else ():
            old, new = (files(stock, change.label.name, name) for stock in planned.stocks)
            for path in sorted({*old, *new}):
                yield from file_edits(f"{change.label.name}/{name}/{path}", old.get(path), new.get(path))


@click.command(epilog=options.example("destroy", "destroy -f ~/old/skillmcp.yaml --yes"))
@options.yes
@options.overwrite
@options.formats()
@options.file
def destroy(yes: bool, overwrite: tuple[str, ...], format: str, file: str | None) -> int:
    """Take back all that this manifest wrote.

    Adopted entries stay as they stand. The manifest is not read, and may be gone.
    """
    workspace = Workspace(file)
    if workspace.path not in {
        *workspace.ledger.applied,
        *(record.owner for record in workspace.ledger.records.values()),
    }:
        workspace.require_named_manifest()
    return execute(
        Job(workspace.path, overwrite, destroy=True, command="destroy"), workspace.machine, yes=yes, format=format
    )
