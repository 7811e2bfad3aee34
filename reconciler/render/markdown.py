"""A plan as a pull-request comment. Outside text only ever appears inside code spans."""

import re
from collections.abc import Iterator

from reconciler.core.changes import Change, Report
from reconciler.core.masking import mask_sides, printable
from reconciler.render.text import (
    DIFFERENCES,
    by_layer,
    changed_fields,
    command_line,
    describe,
    is_switch,
    order,
    summary,
)


def code(text: str, *, in_table: bool = False) -> str:
    """A code span. In a table, where renderers disagree about pipes, one of HTML with entities."""
    text = printable(text)
    if in_table and "|" in text:
        return "<code>" + re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", text) + "</code>"
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`" if text else ""


def _attention(change: Change) -> str | None:
    """What a reviewer must not miss: code that will run, and instructions that will change."""
    before, after = mask_sides(change)
    if not after or change.action not in ("create", "update") or is_switch(change):
        return None
    name, fields = code(change.label.name), changed_fields(change)
    if change.label.kind == "source":
        where = code(after.get("from") or after.get("address") or "")
        if before and "commit" in fields and "commit" in before and "commit" in after:
            return f"**Moved pin** {name}: {where} from {code(before['commit'][:12])} to {code(after['commit'][:12])}"
        if "from" in fields or "address" in fields:
            return f"**{'Changed' if before else 'New'} source** {name}: {where}"
    elif line := command_line(after):
        if {"command", "args", "url"}.intersection(fields):
            age = "Changed" if command_line(before or {}) else "New"
            return f"**{age} {'command' if 'command' in after else 'address'}** {name}: {code(line)}"
        if settings := [field for field in fields if field.startswith(("env", "cwd", "headers", "extra"))]:
            return f"**Changed settings** {name}: {', '.join(map(code, settings))}"
    return None


def markdown_lines(report: Report) -> Iterator[str]:
    yield f"### skillmcp: {summary(report.changes).removeprefix('Plan: ')}"
    if attention := [line for line in dict.fromkeys(map(_attention, sorted(report.changes, key=order))) if line]:
        yield from ("", "> [!WARNING]", *(f"> - {line}" for line in attention))
    for heading, groups in by_layer(report.changes).items():
        yield from ("", f"#### {code(heading)}", "", "| Action | Kind | Name | Details |", "|---|---|---|---|")
        for change, agents in groups:
            headline, lines = describe(change)
            details = [headline, *lines, *(f"{action} {item}" for action, item in change.items)]
            cell = "<br>".join(code(line, in_table=True) for line in details if line)
            kind = change.label.kind + (f" ({', '.join(agents)})" if any(agents) else "")
            action = DIFFERENCES[change.action] if change.declared else change.action
            yield f"| {action} | {kind} | {code(change.label.name, in_table=True)} | {cell} |"
    conflicts = [change.problem for change in report.changes if change.problem]
    for title, problems in (("Conflicts", conflicts), ("Warnings", report.warnings)):
        if problems:
            yield from ("", f"#### {title}", "", *(f"- {code(str(problem))}" for problem in problems))


def fenced(lines: list[str]) -> list[str]:
    """A diff in a block that nothing inside it can close."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`+", "\n".join(lines))), 0)
    return ["", f"{fence}diff", *lines, fence] if lines else []
