"""A plan as JSON."""

from reconciler.core.changes import Change, Report
from reconciler.core.layers import Label
from reconciler.core.masking import mask_sides
from reconciler.render.changes import differing_names, in_manifests_terms, reading_order
from reconciler.render.problems import PLAIN_APPLY, Invocation, worded


def label_data(label: Label) -> dict[str, object]:
    return {"agent": label.agent or None, "layer": str(label.layer), "kind": label.kind, "name": label.name}


def _facts_data(change: Change) -> list[dict[str, object]]:
    from reconciler.render.facts import fact_data

    return list(map(fact_data, change.facts))


def change_data(change: Change, command: Invocation = PLAIN_APPLY) -> dict[str, object]:
    if change.shown and any(side and "bridge" in side for side in change.shown):
        change = in_manifests_terms(change)  # a recipe is one text, in which nothing could be masked
    before, after = mask_sides(change)
    optional = {
        "detail": change.detail,
        "before": before,
        "after": after,
        "fields": change.before and change.after and differing_names(change.before, change.after),
        "items": [{"action": action, "name": name} for action, name in change.items],
        "facts": change.facts and _facts_data(change),
        "reason": change.problem and worded(change.problem, command),
        "code": change.problem and change.problem.code,
    }
    data = {"action": change.action, **label_data(change.label), "path": change.path}
    return data | {key: value for key, value in optional.items() if value}


def report_data(report: Report, command: Invocation = PLAIN_APPLY) -> dict[str, object]:
    data: dict[str, object] = {
        "warnings": [worded(problem, command) for problem in report.warnings],
        "notes": [worded(problem, command) for problem in report.notes],
        "changes": [change_data(change, command) for change in sorted(report.changes, key=reading_order)],
    }
    if report.cost:
        data["cost"] = [one._asdict() for one in report.cost]
    return data | {"code": report.conflicts[0].code} if report.conflicts else data
