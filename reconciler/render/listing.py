"""The table of `list`: a row for each skill or server, and a column for each agent."""

from collections.abc import Iterator, Mapping, Sequence

from reconciler.core.layers import GLOBAL, LAYERED_KINDS
from reconciler.core.skills import MODEL_ONLY, OFF, ON, USER_ONLY
from reconciler.core.wording import FEW_AGENTS, counted
from reconciler.ops.inventory import Item, Status
from reconciler.ops.list import Listing, Row, source_of, summary_of_row
from reconciler.render.colours import Colour, Paint
from reconciler.render.tables import aligned, cell, width_of, wrapped

Column = list[str]
"""Its title, and then its cells."""
Headings = Mapping[str, Sequence[str]]
"""By the title of a column of states, the agents that it is for."""

_WORDS: dict[object, tuple[str, str, str]] = {
    ON: ("on", "on", ""),
    OFF: ("off", "off", ""),
    USER_ONLY: ("user", "usr", "only you can invoke it"),
    MODEL_ONLY: ("model", "mod", "only the model can invoke it"),
    Status.BROKEN: ("broken", "bad", "the agent cannot load it"),
    Status.SHADOWED: ("shadowed", "shd", "another copy wins"),
    None: ("-", "-", "the agent does not have it"),
}
"""For each thing that a cell can say: the word, its short form, and what the legend says of it."""
_NOT_MANAGED = "*"
_NAME_WIDTHS = 24, 40
"""What a name may always take, and what a rare one may take at most. One that needs more gets a line of its own."""
_SHORTEST_EXTRA, _WIDEST_EXTRA = 10, 24


def listing_lines(listing: Listing, width: int | None, paint: Paint) -> Iterator[str]:
    rows = listing.rows
    kinds, names = ["KIND", *(row.kind for row in rows)], ["NAME", *(cell(row.name) for row in rows)]
    headings, is_tight = _headings(listing, width and width - _span([kinds], gap=2) - _usual_width(names))
    states = _agent_columns(rows, headings, is_tight=is_tight)
    gap, extras = 1 if is_tight else 2, _extra_columns(rows)
    name_width, *extra_widths = _shares(names, extras, width and width - _span([kinds, *states], gap), gap)
    columns = [kinds, names, *states, *extras[: len(extra_widths)]]
    widths = [_widest(kinds), name_width, *map(_widest, states), *extra_widths]
    yield from aligned(list(zip(*columns, strict=True)), widths, paint, gap, names_at=1)
    yield ""
    for line in (*_legend(listing, is_tight=is_tight), *_titles_spelled_out(headings), *_caveats(rows)):
        yield from (paint(part, Colour.DIM) for part in wrapped("", line, width, indent=0))


def _widest(column: Column) -> int:
    return max(map(width_of, column))


def _usual_width(names: Column) -> int:
    """Enough for nine names in ten, and for any short one."""
    widths = sorted(map(width_of, names))
    return min(widths[-1], max(widths[len(widths) * 9 // 10], _NAME_WIDTHS[0]))


def _span(columns: Sequence[Column], gap: int) -> int:
    return sum(_widest(column) + gap for column in columns)


def _headings(listing: Listing, room: int | None) -> tuple[Headings, bool]:
    """The columns of states for this much room, and whether their words must be short."""
    has_many = len(listing.agents) > FEW_AGENTS
    kept_for_extras = 2 * (_SHORTEST_EXTRA + 2) if has_many else 0

    def fit(headings: Headings) -> bool:
        columns = _agent_columns(listing.rows, headings, is_tight=False)
        return room is None or _span(columns, gap=2) + kept_for_extras <= room

    one_each = {agent: [agent] for agent in listing.agents}
    if fit(one_each):
        return one_each, False
    alike = _most_alike(listing) if has_many else []
    apart = {agent: [agent] for agent in listing.agents if agent not in alike}
    shared = {"rest" if apart else "all": alike} if alike else {}
    if fit(apart | shared):
        return apart | shared, False
    return {_abbreviated(agent, listing.agents): [agent] for agent in apart} | shared, True


def _most_alike(listing: Listing) -> list[str]:
    """The largest set of agents that can share a column, if it is worth one."""
    by_states: dict[tuple[str, ...], list[str]] = {}
    for agent in listing.agents:
        states = tuple(_state(row.by_agent.get(agent), is_tight=False) for row in listing.rows)
        by_states.setdefault(states, []).append(agent)
    largest = max(by_states.values(), key=len)
    return largest if len(largest) > 2 else []


def _agent_columns(rows: Sequence[Row], headings: Headings, *, is_tight: bool) -> list[Column]:
    return [
        [title.upper(), *(_state(row.by_agent.get(agents[0]), is_tight=is_tight) for row in rows)]
        for title, agents in headings.items()
    ]


def _titles_spelled_out(headings: Headings) -> list[str]:
    keys = [f"{title.upper()} = {', '.join(agents)}" for title, agents in headings.items() if [title] != agents]
    return ["; ".join(keys)] if keys else []


def _abbreviated(agent: str, agents: Sequence[str]) -> str:
    starts = (agent[:length] for length in range(3, len(agent)))
    return next((start for start in starts if sum(other.startswith(start) for other in agents) == 1), agent)


def _meaning(item: Item | None) -> object:
    return item and (item.status if item.status in _WORDS else item.state)


def _state(item: Item | None, *, is_tight: bool) -> str:
    return _WORDS[_meaning(item)][is_tight] + (_NOT_MANAGED if item and item.status is Status.EXTERNAL else "")


def _extra_columns(rows: Sequence[Row]) -> list[Column]:
    """Those that are shown if there is room, the most useful first."""
    columns = [["SOURCE", *(cell(source_of(row.first)) for row in rows)]]
    layers = [{item.layer for item in row.by_agent.values() if item.layer not in (None, GLOBAL)} for row in rows]
    if any(layers):
        columns.append(["LAYER", *(cell(", ".join(sorted(map(str, some))) or str(GLOBAL)) for some in layers)])
    return [*columns, ["DESCRIPTION", *(cell(summary_of_row(row)) for row in rows)]]


def _shares(names: Column, extras: Sequence[Column], room: int | None, gap: int) -> list[int]:
    """The width of the names, and of each extra column that fits."""
    if room is None:
        return list(map(_widest, (names, *extras)))
    spare = min(_NAME_WIDTHS[1], room - gap - _WIDEST_EXTRA)
    widths = [max(min(_widest(names), max(_usual_width(names), spare), room), len(names[0]))]
    for column in extras:
        left = room - sum(widths) - gap * len(widths)
        if left < min(_widest(column), _SHORTEST_EXTRA):
            break
        widths.append(min(_widest(column), left, left if column is extras[-1] else _WIDEST_EXTRA))
    return widths


def _caveats(rows: Sequence[Row]) -> list[str]:
    return sorted({f"{cell(item.caveat)}." for row in rows for item in row.by_agent.values() if item.caveat})


def _legend(listing: Listing, *, is_tight: bool) -> Iterator[str]:
    shown = [row.by_agent.get(agent) for row in listing.rows for agent in listing.agents]
    meanings = set(map(_meaning, shown))
    counts = (counted(sum(row.kind is kind for row in listing.rows), kind.noun) for kind in LAYERED_KINDS)
    yield f"{', '.join(counts)}. For the reasons behind a row: skillmcp show NAME"
    keys = [f"{words[is_tight]} = {words[2]}" for meaning, words in _WORDS.items() if words[2] and meaning in meanings]
    if any(item and item.status is Status.EXTERNAL for item in shown):
        keys.append(f"{_NOT_MANAGED} = not managed by the manifest")
    yield from keys
    if Status.SHADOWED not in meanings and any(item.status is Status.SHADOWED for item in listing.items):
        yield "Some have further copies, which lose: skillmcp list --state shadowed"
