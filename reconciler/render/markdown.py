"""A plan as a pull-request comment. Outside text only ever appears inside code spans."""

import re
from collections.abc import Iterator, Sequence

from reconciler.core.changes import Action, Change, Report
from reconciler.core.layers import Kind
from reconciler.core.masking import mask_sides, printable
from reconciler.core.servers import TEXT_FIELDS, Fields
from reconciler.core.wording import command_line, some_of
from reconciler.render.changes import DIFFERENCES, changed_fields, in_manifests_terms, is_switch, reading_order, summary
from reconciler.render.entries import Entry, by_layer
from reconciler.render.facts import NAMES_SHOWN, skills_by_fact
from reconciler.render.problems import worded
from reconciler.render.text import cost_lines


def code(text: str, *, in_table: bool = False) -> str:
    """A code span. In a table, where renderers disagree about pipes, one of HTML with entities."""
    text = printable(text)
    if in_table and "|" in text:
        return "<code>" + re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", text) + "</code>"
    if "`" not in text:
        return f"`{text}`" if text else ""
    fence = _fence_for(text, 1)
    return f"{fence} {text} {fence}"


def _fence_for(text: str, shortest: int) -> str:
    return "`" * max(shortest, *(len(run) + 1 for run in re.findall("`+", text)), 0)


def _attention(change: Change) -> str | None:
    """What a reviewer must not miss: code that will run, and instructions that will change."""
    before, after = mask_sides(in_manifests_terms(change))
    if not after or change.action not in (Action.CREATE, Action.UPDATE) or is_switch(change):
        return None
    about = _about_source if change.label.kind is Kind.SOURCE else _about_server
    return about(code(change.label.name), before or {}, after, changed_fields(change))


def _about_source(name: str, before: Fields, after: Fields, changed: Sequence[str]) -> str | None:
    where = code(str(after.get("from") or after.get("address") or ""))
    if "commit" in changed and "commit" in before and "commit" in after:
        old, new = (code(str(side["commit"])[:12]) for side in (before, after))
        return f"**Moved pin** {name}: {where} from {old} to {new}"
    if "from" in changed or "address" in changed:
        return f"**{'Changed' if before else 'New'} source** {name}: {where}"
    return None


def _about_server(name: str, before: Fields, after: Fields, changed: Sequence[str]) -> str | None:
    line = command_line(after)
    sources = after.get("secrets")
    if isinstance(sources, dict) and any(field.startswith("secrets") for field in changed):
        listed = ", ".join(f"{code(variable)} from {code(source)}" for variable, source in sources.items())
        return f"**Secrets** {name}{': ' + code(line) if line else ''}: {listed}"
    if line and {"command", "args", "url"}.intersection(changed):
        age = "Changed" if command_line(before) else "New"
        return f"**{age} {'command' if 'command' in after else 'address'}** {name}: {code(line)}"
    settings = [field for field in changed if field.startswith((*TEXT_FIELDS, "tools", "extra"))]
    return f"**Changed settings** {name}: {', '.join(map(code, settings))}" if line and settings else None


def markdown_lines(report: Report) -> Iterator[str]:
    yield f"### skillmcp: {summary(report.changes).removeprefix('Plan: ')}"
    attention = dict.fromkeys(filter(None, map(_attention, sorted(report.changes, key=reading_order))))
    for words, names in skills_by_fact(report.changes).items():
        attention[f"**{words}**: {some_of(list(map(code, names)), NAMES_SHOWN)}"] = None
    if attention:
        yield from ("", "> [!WARNING]", *(f"> - {line}" for line in attention))
    for heading, groups in by_layer(report.changes).items():
        yield from ("", f"#### {code(heading)}", "", "| Action | Kind | Name | Details |", "|---|---|---|---|")
        yield from map(_row, groups)
    for line in cost_lines(report):
        yield from ("", code(line))
    for title, problems in (("Conflicts", report.conflicts), ("Warnings", report.warnings)):
        if problems:
            yield from ("", f"#### {title}", "", *(f"- {code(worded(problem))}" for problem in problems))


def _row(entry: Entry) -> str:
    change, agents, headline, lines = entry
    details = [headline, *lines, *(f"{action} {item}" for action, item in change.items)]
    cell = "<br>".join(code(line, in_table=True) for line in details if line)
    kind = f"{entry.kind} ({', '.join(agents)})" if any(agents) else entry.kind
    action = DIFFERENCES[change.action] if change.declared else change.action
    return f"| {action} | {kind} | {code(change.label.name, in_table=True)} | {cell} |"


def fenced(lines: Sequence[str]) -> list[str]:
    """A diff in a block that nothing inside it can close."""
    fence = _fence_for("\n".join(lines), 3)
    return ["", f"{fence}diff", *lines, fence] if lines else []
