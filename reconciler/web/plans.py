"""A proposal as the panel shows it. All of its text has been masked by `render`."""

from collections.abc import Sequence
from typing import NamedTuple

from reconciler import ops
from reconciler.core.changes import Edit
from reconciler.core.masking import mask_fields
from reconciler.core.wording import command_line
from reconciler.ops.review import edits_to_show, is_about_text, is_unrecorded
from reconciler.render.diff import file_diffs
from reconciler.render.entries import Entry, by_layer
from reconciler.render.text import cost_lines
from reconciler.web.problems import Notice, notices
from reconciler.web.visit import Visit

MOST_DIFF_LINES = 10_000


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
    is_unrecorded: bool
    """Applying would at least record the manifest as applied."""
    cost: str


def plan_view(visit: Visit, proposal: ops.Proposal) -> PlanView:
    report, request = proposal.report, proposal.request
    conflicts = [one.problem.concerning(*one.label.subject) for one in report.changes if one.problem]
    edits = edits_to_show(proposal)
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
        is_unrecorded=is_unrecorded(proposal),
        cost=" ".join(cost_lines(report)),
    )


def _diffs(proposal: ops.Proposal, edits: Sequence[Edit]) -> list[FileDiff]:
    """Whole files, until there are enough lines."""
    diffs, count = [], 0
    for edit, lines in file_diffs(edits, proposal.report.changes):
        is_open = is_about_text(proposal.request) or edit.path == proposal.plan.manifest.path
        diffs.append(FileDiff(edit.path, list(lines), is_open))
        count += len(diffs[-1].lines) + 1
        if count > MOST_DIFF_LINES:
            break
    return diffs
