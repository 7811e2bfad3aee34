"""The results of `cost`, as bars that fit 80 columns and as JSON."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reconciler.agents.budgets import Seen
from reconciler.core.layers import Kind
from reconciler.core.masking import mask_text, printable
from reconciler.core.tokens import tokens_in
from reconciler.core.wording import counted, some_of
from reconciler.ops.cost import AgentCost, CostItem, Share
from reconciler.render.colours import Colour, Paint
from reconciler.render.tables import fitted, width_of

_WIDTH, _LABEL_WIDTH, _BAR_WIDTH = 80, 38, 20
_ROWS_SHOWN, _NAMES_SHOWN = 5, 3
_LOSSES = {Seen.SHORTENED: "shortened", Seen.NAME_ONLY: "name only", Seen.ABSENT: "not listed"}


class _Row(NamedTuple):
    """One bar."""

    label: str
    chars: int | None
    is_partial: bool = False
    """There is more, of unknown size."""


def cost_data(cost: AgentCost) -> dict[str, object]:
    return {
        "agent": cost.agent,
        "skill_chars": cost.skill_chars,
        "tool_chars": cost.tool_chars,
        "budget": cost.budget,
        "tokens": tokens_in(cost.skill_chars + cost.tool_chars),
        "frame_chars": cost.frame_chars,
        "unknown_servers": cost.unknown_servers,
        "estimate": cost.is_estimate,
        "sources": [share._asdict() for share in cost.by_source],
        "groups": [share._asdict() for share in cost.by_group],
        "items": [item._asdict() | {"tokens": item.chars and tokens_in(item.chars)} for item in cost.items],
    }


def cost_report(costs: Sequence[AgentCost], paint: Paint, *, in_full: bool) -> Iterator[str]:
    for cost in costs:
        yield from _agent_lines(cost, paint, None if in_full else _ROWS_SHOWN)
        yield ""
    yield "Tokens are estimated, at four characters each."
    if any(cost.unknown_servers for cost in costs):
        yield "To measure the servers, run `skillmcp cost --live`."
    if not in_full and any(len(cost.items) > _ROWS_SHOWN for cost in costs):
        yield "For every skill and server, add --all."


def _agent_lines(cost: AgentCost, paint: Paint, limit: int | None) -> Iterator[str]:
    total, at_least = cost.skill_chars + cost.tool_chars, "at least " if cost.unknown_servers else ""
    headline = f"{cost.title}: {at_least}{total:,} characters, about {tokens_in(total):,} tokens a request"
    yield paint(headline, Colour.BOLD)
    for sentence in (*_totals(cost), *_losses(cost, limit and _NAMES_SHOWN)):
        text = printable(mask_text(sentence))
        yield from textwrap.wrap(text, _WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
    # The short form has named the servers of unknown size already, and they would crowd out the largest.
    items = [_item_row(item) for item in cost.items if item.chars is not None or not limit]
    yield from _table("Largest", items, limit, paint)
    if len(cost.by_source) > 1:
        yield from _table("By source", list(map(_share_row, cost.by_source)), limit, paint)
    yield from _table("By group", list(map(_share_row, cost.by_group)), limit, paint)


def _totals(cost: AgentCost) -> Iterator[str]:
    if cost.is_estimate:
        yield f"This is an estimate: how {cost.title} lists skills and tools is not known."
    skills = sum(item.kind is Kind.SKILL for item in cost.items)
    budget = f"; the budget is {cost.budget:,}" if cost.budget else ""
    yield f"{counted(skills, 'skill')}: {cost.skill_chars:,} characters{budget}."
    if measured := len(cost.items) - skills - len(cost.unknown_servers):
        deferred = "; schemas are sent only on demand" if cost.defers_tools else ""
        yield f"{counted(measured, 'server')}: {cost.tool_chars:,} characters{deferred}."
    if cost.unknown_servers:
        names = some_of(cost.unknown_servers, _NAMES_SHOWN)
        yield f"{counted(len(cost.unknown_servers), 'server')} of unknown size: {names}."


def _losses(cost: AgentCost, limit: int | None) -> Iterator[str]:
    """The skills that the model will not see in full."""
    if cost.omits_descriptions:
        yield f"{cost.title} is set to list skills without their descriptions."
    for past_budget in (True, False):
        for seen, words in _LOSSES.items():
            names = sorted(item.name for item in cost.items if (item.seen, item.past_budget) == (seen, past_budget))
            if names and not (seen is Seen.NAME_ONLY and cost.omits_descriptions):
                heading = f"Past the budget, {words}" if past_budget else words.capitalize()
                yield f"{heading} ({len(names):,}): {some_of(names, limit or len(names))}."


def _item_row(item: CostItem) -> _Row:
    return _Row(f"{item.kind:<6}{item.name}", item.chars)


def _share_row(share: Share) -> _Row:
    is_known = share.unknown < share.items
    return _Row(f"{share.name} ({share.items:,})", share.chars if is_known else None, is_known and share.unknown > 0)


def _table(title: str, rows: Sequence[_Row], limit: int | None, paint: Paint) -> Iterator[str]:
    if not rows:
        return
    yield paint(f"  {title:<{_LABEL_WIDTH + 2}}{'chars':>9}{'tokens':>8}", Colour.DIM)
    shown, largest = rows[:limit], max(row.chars or 0 for row in rows)
    for row in shown:
        *above, label = _label(row.label)
        yield from above
        if row.chars is None:
            yield f"{label}{'unknown':>9}"
            continue
        chars = f"{'>' if row.is_partial else ''}{row.chars:,}"
        bar = "#" * max(round(_BAR_WIDTH * row.chars / largest), 1) if row.chars else ""
        yield f"{label}{chars:>9}{tokens_in(row.chars):>8,} {paint(bar, Colour.CYAN)}".rstrip()
    if len(rows) > len(shown):
        yield f"    and {len(rows) - len(shown):,} more"


def _label(text: str) -> list[str]:
    """Padded to its column. A longer one gets a line of its own, above an empty column."""
    label = printable(mask_text(text))
    lines = [label, ""] if width_of(label) > _LABEL_WIDTH else [label]
    return [f"    {fitted(line, max(width_of(line), _LABEL_WIDTH))}" for line in lines]
