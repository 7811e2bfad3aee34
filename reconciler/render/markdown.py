"""A plan as a pull-request comment. Outside text only ever appears inside code spans."""

import re
from collections.abc import Iterator

from reconciler.changes import Change, Report, differing
from reconciler.render.masking import mask_fields, printable
from reconciler.render.text import by_layer, command_line, describe, summary


def code(text: str, *, in_table: bool = False) -> str:
    """A code span. In a table, where renderers disagree about pipes, one of HTML with entities."""
    text = printable(text)
    if in_table and "|" in text:
        return "<code>" + re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", text) + "</code>"
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`" if text else ""


def _attention(change: Change) -> str | None:
    """What a reviewer must not miss: code that will run, and instructions that will change."""
    if not change.after or change.action not in ("create", "update"):
        return None
    name, before, after = code(change.label.name), change.before or {}, change.after
    if change.label.kind == "source":
        where = code(str(after.get("address") or after.get("from")))
        if before.get("commit") and after.get("commit") and before["commit"] != after["commit"]:
            return f"**Moved pin** {name}: {where} from {code(before['commit'][:12])} to {code(after['commit'][:12])}"
        moved = any(before.get(key) != after.get(key) for key in ("from", "address"))
        return f"**New source** {name}: {where}" if moved else None
    line = command_line(mask_fields(after, found=False) or {})
    if not line or not any(re.match(r"command|args|url|env|cwd|headers|extra", f) for f in differing(before, after)):
        return None
    return f"**{'Changed' if before else 'New'} {'command' if 'command' in after else 'address'}** {name}: {code(line)}"


def markdown_lines(report: Report) -> Iterator[str]:
    yield f"### skillmcp: {summary(report.changes).removeprefix('Plan: ')}"
    if attention := [line for line in dict.fromkeys(map(_attention, report.changes)) if line]:
        yield from ("", "> [!WARNING]", *(f"> - {line}" for line in attention))
    for heading, groups in by_layer(report.changes).items():
        yield from ("", f"#### {code(heading)}", "", "| Action | Kind | Name | Details |", "|---|---|---|---|")
        for change, agents in groups:
            headline, lines = describe(change)
            details = [headline, *lines, *(f"{action} {item}" for action, item in change.items)]
            cell = "<br>".join(code(line, in_table=True) for line in details if line)
            kind = change.label.kind + (f" ({', '.join(agents)})" if any(agents) else "")
            yield f"| {change.action} | {kind} | {code(change.label.name, in_table=True)} | {cell} |"
    conflicts = [change.problem for change in report.changes if change.problem]
    for title, problems in (("Conflicts", conflicts), ("Warnings", report.warnings)):
        if problems:
            yield from ("", f"#### {title}", "", *(f"- {code(str(problem))}" for problem in problems))


def fenced(lines: list[str]) -> list[str]:
    """A diff in a block that nothing inside it can close."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`+", "\n".join(lines))), 0)
    return ["", f"{fence}diff", *lines, fence] if lines else []
