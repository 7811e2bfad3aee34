"""A proposal as the panel shows it. All of its text has been masked by `render`."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reconciler import ops
from reconciler.core.changes import Edit
from reconciler.core.masking import mask_fields
from reconciler.core.wording import command_line
from reconciler.ops.add_skills import AddSkills
from reconciler.ops.apply import Apply
from reconciler.ops.new import New
from reconciler.ops.skill_form import SaveSkill
from reconciler.ops.update import Update, published_edits
from reconciler.render.colours import Colour
from reconciler.render.diff import diff_lines
from reconciler.render.entries import Entry, by_layer
from reconciler.render.text import cost_lines
from reconciler.web.problems import Notice, notices
from reconciler.web.visit import Visit

MOST_DIFF_LINES = 10_000
_HEADER = "\0"
"""Marks the two lines that name a file. No line of a diff has it otherwise."""


class FileDiff(NamedTuple):
    """The diff of one file."""

    path: str
    lines: Sequence[str]
    is_open: bool


class PlanView(NamedTuple):
    """All that there is to read before going ahead."""

    layers: dict[str, list[Entry]]
    diffs: Sequence[FileDiff]
    unshown_files: int
    own_edits: Sequence[Edit]
    """Only to be named."""
    dormant: Sequence[tuple[str, str]]
    conflicts: Sequence[Notice]
    warnings: Sequence[Notice]
    notes: Sequence[Notice]
    needs_consent: bool
    cost: str


def plan_view(visit: Visit, proposal: ops.Proposal) -> PlanView:
    report, request = proposal.report, proposal.request
    conflicts = [one.problem.concerning(*one.label.subject) for one in report.changes if one.problem]
    edits = _edits_to_show(proposal)
    diffs, shown = _diffs(proposal, edits), {edit.path for edit in edits}
    return PlanView(
        by_layer(report.changes),
        diffs,
        unshown_files=len(edits) - len(diffs),
        own_edits=[edit for edit in proposal.own_edits if edit.path not in shown],
        dormant=[(one.name, command_line(mask_fields(fields, found=False) or {})) for one, fields in proposal.dormant],
        conflicts=notices(visit, conflicts, request),
        warnings=notices(visit, report.warnings, request),
        notes=notices(visit, report.notes, request),
        needs_consent=proposal.needs_consent,
        cost=" ".join(cost_lines(report)),
    )


def _edits_to_show(proposal: ops.Proposal) -> list[Edit]:
    """Other requests only move or restore the user's own files, such as stored secrets, so those stay unread."""
    manifest = [proposal.plan.manifest_edit] if proposal.plan.manifest_edit else []
    if isinstance(proposal.request, Update):
        return list(published_edits(proposal))
    if isinstance(proposal.request, Apply | AddSkills | New | SaveSkill):
        return [*manifest, *(edit for edit in proposal.plan.edits() if edit not in manifest)]
    return manifest


def _diffs(proposal: ops.Proposal, edits: Sequence[Edit]) -> list[FileDiff]:
    def mark(text: str, colour: Colour) -> str:
        return _HEADER + text if colour is Colour.BOLD else text

    is_the_point = isinstance(proposal.request, Update | SaveSkill | New)
    files = _by_file(diff_lines(edits, proposal.report.changes, paint=mark))
    return [
        FileDiff(edit.path, lines, is_open=is_the_point or edit.path == proposal.plan.manifest.path)
        for edit, lines in zip(edits, files, strict=False)
    ]


def _by_file(lines: Iterable[str]) -> list[list[str]]:
    """Whole files, until there are enough lines."""
    files: list[list[str]] = []
    for count, line in enumerate(lines):
        if line.startswith(_HEADER + "---"):
            if count > MOST_DIFF_LINES:
                break
            files.append([])
        elif not line.startswith(_HEADER):
            files[-1].append(line)
    return files
