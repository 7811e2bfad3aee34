"""A plan's changes for a terminal, with many like ones folded into one line."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reconciler.core.changes import Action, Change, Report
from reconciler.core.layers import Kind
from reconciler.core.masking import printable
from reconciler.core.wording import counted, some_of, which_agents
from reconciler.render.changes import SIGNS, names_other_agents, summary
from reconciler.render.colours import Colour, Paint
from reconciler.render.entries import Entry, by_layer, defines_a_server
from reconciler.render.tables import wrapped
from reconciler.render.text import cost_lines

_COLOURS = {
    Action.CREATE: Colour.GREEN,
    Action.UPDATE: Colour.YELLOW,
    Action.DELETE: Colour.RED,
    Action.ADOPT: Colour.CYAN,
    Action.FORGET: Colour.CYAN,
    Action.CONFLICT: Colour.MAGENTA,
}
_MOST_UNFOLDED = 5
_NAMES_IN_A_FOLD = 2
_ITEMS_SHOWN = 12
_WIDEST_NAME, _WIDEST_AGENTS = 32, 28
_FACTS_SEEN_AT_A_GLANCE = 5
_INDENT = " " * 6


class _Row(NamedTuple):
    """An entry with the text of its first columns. It may stand for many."""

    entry: Entry
    kind: str
    name: str
    is_folded: bool = False
    """Some changes, or some of its items, are only counted."""


def plan_lines(
    changes: Sequence[Change],
    paint: Paint,
    width: int | None = None,
    *,
    folds: bool = False,
    agents: Sequence[str] = (),
) -> Iterator[str]:
    """Given the manifest's `agents`, a row for most of them names only the others."""
    shows_agents, has_folded = names_other_agents(change.label.agent for change in changes), False
    for heading, entries in by_layer(changes).items():
        yield paint(printable(heading), Colour.BOLD)
        rows = list(_folded(entries) if folds else map(_row, entries))
        has_folded = has_folded or any(row.is_folded for row in rows)
        whose = [which_agents(row.entry.agents, agents) if shows_agents else "" for row in rows]
        yield from _layer_lines(rows, whose, paint, width)
        yield ""
    if has_folded:
        yield from (paint("To see every change, add --unfold.", Colour.DIM), "")
    if len({change.label.name for change in changes if change.facts}) > _FACTS_SEEN_AT_A_GLANCE:
        from reconciler.render.facts import NAMES_SHOWN, skills_by_fact

        for words, names in skills_by_fact(changes).items():
            yield printable(f"{words} ({counted(len(names), 'skill')}): {some_of(names, NAMES_SHOWN)}")
        yield ""


def total_lines(report: Report, width: int | None) -> Iterator[str]:
    """The change in cost, and the count of changes."""
    total = summary(report.changes)
    things = {(change.label.layer, change.label.subject) for change in report.changes}
    if len(things) < len({change.label for change in report.changes}):
        total += " A row counts once for each of its agents."
    for line in (*cost_lines(report), total):
        yield from wrapped("", line, width, indent=2)


def _row(entry: Entry) -> _Row:
    label = entry.change.label
    return _Row(entry, "" if label.kind is Kind.SOURCE else f"{entry.kind:<5} ", printable(label.name))


def _folded(entries: Sequence[Entry]) -> Iterator[_Row]:
    alike: dict[object, list[Entry]] = {}
    for number, entry in enumerate(entries):
        key = (entry.change.action, entry.change.label.kind, _without_name(entry), *entry.agents)
        alike.setdefault(key if _may_fold(entry) else number, []).append(entry)
    folds = {id(group[0]): group for group in alike.values() if len(group) > _MOST_UNFOLDED}
    hidden = {id(entry) for group in folds.values() for entry in group}
    for entry in entries:
        if id(entry) in folds:
            yield _fold(folds[id(entry)])
        elif id(entry) not in hidden:
            yield _with_few_items(_row(entry))


def _may_fold(entry: Entry) -> bool:
    """Never a conflict, a deletion or a command. An entry's lines hold its facts, and the path of what it overwrites."""
    change = entry.change
    actions = {change.action, *(action for action, _ in change.items)}
    is_harmless = actions.isdisjoint((Action.CONFLICT, Action.DELETE)) and not entry.lines
    return is_harmless and change.label.kind is not Kind.SOURCE and not defines_a_server(change)


def _without_name(entry: Entry) -> str:
    """`link to ~/skills/*`, for each skill that is linked from there."""
    start, found, end = entry.headline.rpartition(f"/{entry.change.label.name}")
    return f"{start}/*{end}" if found else entry.headline


def _fold(group: Sequence[Entry]) -> _Row:
    first, names = group[0], some_of([entry.change.label.name for entry in group], _NAMES_IN_A_FOLD)
    headline = ": ".join(filter(None, (_without_name(first), names)))
    entry = first._replace(change=first.change._replace(items=()), headline=headline)
    return _Row(entry, "", counted(len(group), first.change.label.kind.noun), is_folded=True)


def _with_few_items(row: _Row) -> _Row:
    """The first files of a copy or skills of a source, and every one that goes."""
    change = row.entry.change
    shown = [item for number, item in enumerate(change.items) if number < _ITEMS_SHOWN or item[0] is Action.DELETE]
    if len(shown) == len(change.items):
        return row
    rest = Counter(action for action, _ in change.items[_ITEMS_SHOWN:] if action is not Action.DELETE)
    shown += [(action, f"and {count} more") for action, count in rest.items()]
    return row._replace(entry=row.entry._replace(change=change._replace(items=shown)), is_folded=True)


def _layer_lines(rows: Sequence[_Row], agents: Sequence[str], paint: Paint, width: int | None) -> Iterator[str]:
    name_width = max((len(row.kind + row.name) for row in rows if len(row.name) <= _WIDEST_NAME), default=0)
    agents_width = max((len(who) for who in agents if len(who) <= _WIDEST_AGENTS), default=0)
    for row, who in zip(rows, agents, strict=True):
        yield from _first_lines(row, name_width, who.ljust(agents_width), paint, width)
        for line in row.entry.lines:
            yield from _below(printable(line), width)
        for action, item in row.entry.change.items:
            first, *rest = _below(f"{SIGNS[action]} {printable(item)}", width)
            yield from (first.replace(SIGNS[action], paint(SIGNS[action], _COLOURS[action]), 1), *rest)


def _first_lines(row: _Row, name_width: int, who: str, paint: Paint, width: int | None) -> Iterator[str]:
    """The name, the agents and the headline. What does not fit beside the name goes below it."""
    action, headline = row.entry.change.action, printable(row.entry.headline)
    line = f"  {paint(SIGNS[action], _COLOURS[action])} {row.kind}{paint(row.name, _COLOURS[action])}"
    line += " " * (name_width - len(row.kind + row.name))
    used, below = 4 + max(name_width, len(row.kind + row.name)), list[str]()
    for text, is_dim in ((who, False), (headline, True)):
        if not text:
            continue
        if below or (width and used + 2 + len(text.rstrip()) > width):
            below += [paint(one, Colour.DIM) if is_dim else one for one in _below(text.rstrip(), width)]
        else:
            line, used = f"{line}  {paint(text, Colour.DIM) if is_dim else text}", used + 2 + len(text)
    yield from (line.rstrip(), *below)


def _below(text: str, width: int | None) -> list[str]:
    """What runs over is indented further, so that it cannot pass for a line of its own."""
    return wrapped(_INDENT, text, width, indent=len(_INDENT) + 4)
