"""A plan for a terminal."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from reconciler.core.changes import Change, differing, flattened
from reconciler.core.layers import GLOBAL
from reconciler.core.masking import mask_sides, printable
from reconciler.core.problems import Problem

SIGNS = {"create": "+", "update": "~", "delete": "-", "adopt": "=", "forget": ".", "conflict": "!"}
_COLOURS = {"create": 32, "update": 33, "delete": 31, "adopt": 36, "forget": 36, "conflict": 35}
_BOLD, _DIM = 1, 2
_ITEMS_SHOWN = 12
DIFFERENCES = {"create": "added", "update": "changed", "delete": "removed"}
_DONE = {"create": "created", "update": "updated", "delete": "deleted", "adopt": "adopted", "forget": "forgotten"}


def paint(text: str, code: int) -> str:
    """Colour is always added here, and stripped on the way out where it is not wanted."""
    return f"\x1b[{code}m{text}\x1b[0m" if text else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def shown(value: Any) -> str:
    """Text bare where that is unambiguous, and anything else as JSON."""
    if isinstance(value, str) and value and value == value.strip():
        return value
    return json.dumps(value, ensure_ascii=False)


def command_line(fields: Mapping[str, Any]) -> str:
    """What a server runs or contacts, from masked fields."""
    words = [fields[key] for key in ("command", "url") if key in fields] + fields.get("args", [])
    return " ".join(
        word if word and not any(c in word for c in " \"'") else json.dumps(word, ensure_ascii=False) for word in words
    )


def _readable(fields: Mapping[str, Any] | None) -> dict[str, Any]:
    """Flat fields, with each spelling of on and off as `state`."""
    flat = dict(flattened(fields))
    if flat.pop("enabled", True) is False:
        flat["state"] = "off"
    if "agents" in flat:
        flat["agents"] = ", ".join(flat["agents"]) or "none"
    return flat


def _as_shown(change: Change) -> Change:
    return change._replace(before=change.shown[0], after=change.shown[1]) if change.shown else change


def is_switch(change: Change) -> bool:
    """Whether a server's entry is there only to switch one that is defined elsewhere."""
    return change.shown is not None and change.shown[change.after is not None] == {}


def changed_fields(change: Change) -> list[str]:
    """Going by the values before masking, so that one secret in place of another counts."""
    on, change = {"state": "on"}, _as_shown(change)
    return differing(on | _readable(change.before), on | _readable(change.after))


def describe(change: Change) -> tuple[str, list[str]]:
    """A change's headline, and a line for each field that matters, masked."""
    headline, lines = (change.detail or "put back as it was", []) if is_switch(change) else _describe_fields(change)
    return headline, [f"at {change.path}", *lines] if change.show_path else lines


def _describe_fields(change: Change) -> tuple[str, list[str]]:
    before, after = map(_readable, mask_sides(_as_shown(change)))
    if before and after and change.action != "adopt":

        def value(side: dict[str, Any], field: str) -> str:
            return shown(side[field]) if field in side else "on" if field == "state" else "(none)"

        fields = changed_fields(change)
        return change.detail, [f"{field}: {value(before, field)} -> {value(after, field)}" for field in fields]
    side = after or before
    what = command_line(side) or side.get("from") or side.get("address")
    remarks = ", ".join(filter(None, (side.get("state"), change.detail)))
    headline = f"{what}  ({remarks})" if what and remarks else what or remarks
    rest = (field for field in side if field not in ("command", "args", "url", "from", "address", "state"))
    return headline, [f"{field}: {shown(side[field])}" for field in rest] if change.action == "create" else []


def by_layer(changes: Iterable[Change]) -> dict[str, list[tuple[Change, list[str]]]]:
    """Changes in reading order. One that is the same for several agents is given once, with their names."""
    layers: dict[str, dict[Any, tuple[Change, list[str]]]] = {}
    changes = sorted(changes, key=order)
    places = Counter(label for label, _ in {(change.label, change.path) for change in changes})
    for change in (one._replace(show_path=True) if places[one.label] > 1 else one for one in changes):
        key = (
            change.show_path and change.path,
            change.action,
            change.label.subject,
            change.detail,
            repr(change.before),
            repr(change.after),
            tuple(change.items),
        )
        heading = "sources" if change.label.kind == "source" else change.label.layer.replace(":", " ", 1)
        layers.setdefault(heading, {}).setdefault(key, (change, []))[1].append(change.label.agent)
    return {heading: list(groups.values()) for heading, groups in layers.items()}


def order(change: Change) -> tuple[Any, ...]:
    agent, layer, kind, name = change.label
    return (kind != "source", layer != GLOBAL, layer, kind != "skill", name, agent != "dsh", agent, change.action)


def summary(changes: Sequence[Change], *, done: bool = False) -> str:
    if not changes:
        return "No changes."
    counts = Counter[str](change.action for change in changes)
    if changes[0].declared:
        return ", ".join(f"{counts[action]} {word}" for action, word in DIFFERENCES.items() if counts[action]) + "."
    parts = [f"{counts[action]} {past if done else 'to ' + action}" for action, past in _DONE.items() if counts[action]]
    parts += [f"{counts['conflict']} in conflict"] if counts["conflict"] else []
    return f"{'Applied' if done else 'Plan'}: {', '.join(parts)}."


def plan_lines(changes: Sequence[Change]) -> Iterator[str]:
    several = any(change.label.agent not in ("", "dsh") for change in changes)
    for heading, groups in by_layer(changes).items():
        yield paint(printable(heading), _BOLD)
        width = min(max(len(change.label.name) for change, _ in groups), 32)
        agents_width = max(len(", ".join(agents)) for _, agents in groups)
        for change, agents in groups:
            headline, lines = describe(change)
            colour, label = _COLOURS[change.action], change.label
            kind = "" if label.kind == "source" else f"{label.kind:<6}"
            who = f"{', '.join(agents):<{agents_width}}  " if several and agents_width else ""
            name = printable(label.name)
            rest = (" " * (width - len(name)) + "  " + who + paint(printable(headline), _DIM)).rstrip()
            yield f"  {paint(SIGNS[change.action], colour)} {kind}{paint(name, colour)}{rest}"
            yield from (f"      {printable(line)}" for line in lines)
            items = change.items if label.kind == "source" else change.items[:_ITEMS_SHOWN]
            yield from (f"      {paint(SIGNS[action], _COLOURS[action])} {printable(item)}" for action, item in items)
            if len(change.items) > len(items):
                yield f"      and {len(change.items) - len(items)} more"
        yield ""


def diagnostic(level: str, problem: Problem) -> str:
    colour = {"error": 31, "conflict": 35, "warning": 33}.get(level, _DIM)
    text = f"{paint(level + ':', colour)} {printable(str(problem._replace(hint=None)))}"
    return text + (f"\n  {printable(problem.hint)}" if problem.hint else "")


def table(header: Sequence[str], rows: Sequence[Sequence[str]], width: int | None) -> Iterator[str]:
    """Aligned columns. On a terminal of this `width`, the last one is cut to fit."""
    cells = [list(header), *([printable(" ".join(cell.split())) for cell in row] for row in rows)]
    widths = [min(max(len(row[column]) for row in cells), 40) for column in range(len(header) - 1)]
    for number, row in enumerate(cells):
        start = "".join(f"{cell:<{size}}  " for cell, size in zip(row, widths, strict=False))
        room = max(width - len(start), 20) if width else len(row[-1])
        line = (start + (row[-1] if len(row[-1]) <= room else row[-1][: room - 3] + "...")).rstrip()
        yield line if number else paint(line, _BOLD)
