"""A plan as JSON."""

from typing import Any

from reconciler.core.changes import Change, Report, differing
from reconciler.core.masking import mask_sides
from reconciler.render.text import order


def change_data(change: Change) -> dict[str, Any]:
    before, after = mask_sides(change)
    optional = {
        "detail": change.detail,
        "before": before,
        "after": after,
        "fields": change.before and change.after and differing(change.before, change.after),
        "items": [{"action": action, "name": name} for action, name in change.items],
        "reason": change.problem and str(change.problem),
    }
    label = change.label._asdict() | {"agent": change.label.agent or None}
    return {"action": change.action, **label, "path": change.path} | {
        key: value for key, value in optional.items() if value
    }


def report_data(report: Report) -> dict[str, Any]:
    return {
        "version": 1,
        "warnings": list(map(str, report.warnings)),
        "notes": list(map(str, report.notes)),
        "changes": [change_data(change) for change in sorted(report.changes, key=order)],
    }
