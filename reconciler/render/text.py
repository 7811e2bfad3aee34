"""A plan, and what came of it, for a terminal."""

from collections.abc import Iterator, Sequence

from reconciler.core.changes import Action, Change, Report
from reconciler.core.layers import Kind
from reconciler.core.masking import mask_fields, printable
from reconciler.core.wording import command_line, counted, some_of
from reconciler.ops.request import Outcome, Proposal
from reconciler.render.changes import SIGNS, by_layer, describe, names_other_agents, summary
from reconciler.render.colours import Colour, Paint

ACTION_COLOURS = {
    Action.CREATE: Colour.GREEN,
    Action.UPDATE: Colour.YELLOW,
    Action.DELETE: Colour.RED,
    Action.ADOPT: Colour.CYAN,
    Action.FORGET: Colour.CYAN,
    Action.CONFLICT: Colour.MAGENTA,
}
_ITEMS_SHOWN = 12
_WIDEST_NAME = 32
_FACTS_SEEN_AT_A_GLANCE = 5


def plan_lines(changes: Sequence[Change], paint: Paint) -> Iterator[str]:
    shows_agents = names_other_agents(change.label.agent for change in changes)
    for heading, groups in by_layer(changes).items():
        yield paint(printable(heading), Colour.BOLD)
        name_width = min(max(len(change.label.name) for change, _ in groups), _WIDEST_NAME)
        agents_width = max(len(", ".join(agents)) for _, agents in groups) if shows_agents else 0
        for change, agents in groups:
            who = f"{', '.join(agents):<{agents_width}}  " if agents_width else ""
            yield from _change_lines(change, name_width, who, paint)
        yield ""
    if len({change.label.name for change in changes if change.facts}) > _FACTS_SEEN_AT_A_GLANCE:
        from reconciler.render.facts import NAMES_SHOWN, skills_by_fact

        for words, names in skills_by_fact(changes).items():
            yield printable(f"{words} ({counted(len(names), 'skill')}): {some_of(names, NAMES_SHOWN)}")
        yield ""


def _change_lines(change: Change, name_width: int, who: str, paint: Paint) -> Iterator[str]:
    headline, lines = describe(change)
    is_source, colour, name = (
        change.label.kind is Kind.SOURCE,
        ACTION_COLOURS[change.action],
        printable(change.label.name),
    )
    kind = "" if is_source else f"{change.label.kind:<6}"
    rest = " " * (name_width - len(name)) + "  " + who + paint(printable(headline), Colour.DIM)
    yield f"  {paint(SIGNS[change.action], colour)} {kind}{paint(name, colour)}{rest.rstrip()}"
    yield from (f"      {printable(line)}" for line in lines)
    items = change.items if is_source else change.items[:_ITEMS_SHOWN]
    for action, item in items:
        yield f"      {paint(SIGNS[action], ACTION_COLOURS[action])} {printable(item)}"
    if len(change.items) > len(items):
        yield f"      and {len(change.items) - len(items)} more"


def cost_lines(report: Report) -> Iterator[str]:
    if report.cost:
        from reconciler.render.cost_change import cost_line

        yield cost_line(report.cost)


def beside_the_plan(proposal: Proposal, paint: Paint) -> Iterator[str]:
    """What a proposal does that is no change of a slot or a pin: above all, its edit of the manifest."""
    plan, short = proposal.plan, proposal.workspace.machine.short
    if plan.manifest_edit:
        from reconciler.render.diff import diff_lines

        yield from diff_lines([plan.manifest_edit], paint=paint)
    for edit in proposal.own_edits:
        yield printable(f"{SIGNS[edit.action]} {short(edit.path)}")
    for name, path in proposal.saved_variables:
        yield printable(f"+ {name}=*** in {short(path)}")
    for label, fields in proposal.dormant:
        line = command_line(mask_fields(fields, found=False) or {})
        yield printable(f"Applying also lets `run` and `check` start server {label.name} ({label.layer}): {line}")


def outcome_lines(outcome: Outcome) -> Iterator[str]:
    plan, short = outcome.proposal.plan, outcome.proposal.workspace.machine.short
    if plan.report.changes:
        yield summary(plan.report.changes, done=True)
    elif edit := plan.manifest_edit:
        yield printable(f"{'Removed' if edit.after is None else 'Saved'} {short(edit.path)}.")
    elif outcome.journal_number:
        yield "Saved."
    yield from (f"  {title}: {advice}." for title, advice in outcome.reload_advice)
    yield from backup_lines(outcome)


def backup_lines(outcome: Outcome) -> Iterator[str]:
    short = outcome.proposal.workspace.machine.short
    if outcome.backup:
        yield f"  Backups are in {printable(short(outcome.backup))}."
        yield f"  To get it all back, run `skillmcp undo {outcome.journal_number}`."


def table(header: Sequence[str], rows: Sequence[Sequence[str]], width: int | None, paint: Paint) -> Iterator[str]:
    """Aligned columns. On a terminal of this `width`, the last one is cut to fit."""
    cells = [list(header), *([printable(" ".join(cell.split())) for cell in row] for row in rows)]
    widths = [min(max(len(row[column]) for row in cells), 40) for column in range(len(header) - 1)]
    for number, (*firsts, last) in enumerate(cells):
        start = "".join(f"{cell:<{size}}  " for cell, size in zip(firsts, widths, strict=True))
        room = max(width - len(start), 20) if width else len(last)
        line = (start + (last if len(last) <= room else last[: room - 3] + "...")).rstrip()
        yield line if number else paint(line, Colour.BOLD)
