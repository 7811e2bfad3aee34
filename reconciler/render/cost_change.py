"""A plan's change in cost, in one line."""

from collections.abc import Iterator, Sequence

from reconciler.core.changes import CostChange
from reconciler.core.masking import printable
from reconciler.core.tokens import tokens_in
from reconciler.core.wording import counted, some_of

_NAMES_SHOWN = 3


def cost_line(costs: Sequence[CostChange]) -> str:
    """For the first place that changes. The JSON has them all."""
    where = costs[0].where
    here = [cost for cost in costs if cost.where == where]
    parts = list(_known_parts(here))
    if unknown := {name for cost in here for name in cost.unknown_servers}:
        parts.append(f"unknown for {counted(len(unknown), 'server')}")
    if others := len({cost.where for cost in costs}) - 1:
        parts.append(f"changes in {counted(others, 'other place')}")
    heading = f"Cost per request in {where}" if where else "Cost per request"
    return printable(f"{heading}: {'; '.join(parts) or 'the same'}.")


def _known_parts(costs: Sequence[CostChange]) -> Iterator[str]:
    tokens = {cost.agent: tokens_in(cost.skill_chars + cost.tool_chars) for cost in costs}
    changing = [cost for cost in costs if tokens[cost.agent]]
    if changing:
        yield ", ".join(f"{cost.agent} {tokens[cost.agent]:+,}" for cost in changing) + " tokens"
    for cost in changing:
        yield from _built_ins(cost)


def _built_ins(cost: CostChange) -> Iterator[str]:
    """Why a figure may go the other way than the plan."""
    if cost.replaced_built_ins:
        yield f"{cost.agent} drops its built-in {some_of(cost.replaced_built_ins, _NAMES_SHOWN)} for yours"
    if cost.restored_built_ins:
        yield f"{cost.agent} gets back its built-in {some_of(cost.restored_built_ins, _NAMES_SHOWN)}"
