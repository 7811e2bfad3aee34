"""The results of `check`."""

from collections.abc import Iterable, Iterator, Sequence

from reconciler.core.layers import Kind
from reconciler.core.masking import printable
from reconciler.core.wording import counted
from reconciler.ops.check import Checked, Health
from reconciler.render.changes import names_other_agents
from reconciler.render.colours import Colour, Paint
from reconciler.render.problems import advice_of

_COLOURS = {Health.OK: Colour.GREEN, Health.BROKEN: Colour.RED, Health.SKIPPED: Colour.YELLOW}


def _message(result: Checked) -> str:
    advice = advice_of(result.advice) if result.advice else ""
    return f"{result.message}. {advice}" if advice else result.message


def checked_data(result: Checked) -> dict[str, object]:
    item = result.item
    data: dict[str, object] = {"agent": item.agent, "kind": item.kind, "name": item.name}
    data |= {"status": result.health, "message": _message(result), "tools": result.tools, "children": result.children}
    return {key: value for key, value in data.items() if value is not None}


def checked_lines(results: Sequence[Checked], paint: Paint, *, with_sound_skills: bool) -> Iterator[str]:
    """Skills that load are usually only counted, and agents with the same result share a line."""
    shows_agents = names_other_agents(result.item.agent for result in results)
    alike: dict[object, list[Checked]] = {}
    for result in results:
        if with_sound_skills or result.item.server or result.health is not Health.OK:
            alike.setdefault(tuple(_lines(result, "", paint)), []).append(result)
    for group in alike.values():
        agents = ", ".join(dict.fromkeys(result.item.agent for result in group))
        yield from _lines(group[0], f"{agents} " if shows_agents and agents else "", paint)
    yield _summary(results)


def _summary(results: Sequence[Checked]) -> str:
    skills = _things(result for result in results if result.item.kind is Kind.SKILL)
    servers = _things(result for result in results if result.item.kind is Kind.SERVER)
    broken = _things(result for result in results if result.health is Health.BROKEN)
    return f"Checked {counted(skills, 'skill')} and {counted(servers, 'server')}: {broken or 'none'} broken."


def _things(results: Iterable[Checked]) -> int:
    """One that several agents have counts once."""
    return len({(result.item.kind, result.item.manifests_name) for result in results})


def _lines(result: Checked, who: str, paint: Paint) -> Iterator[str]:
    first, *rest = _message(result).split("\n")
    if result.tools:
        rest.append(f"tools: {', '.join(result.tools)}")
    if result.children is not None:
        rest.append(f"behind the gateway: {', '.join(result.children) or 'nothing'}")
    mark = paint(f"{result.health:<8}", _COLOURS[result.health])
    yield mark + printable(f"{who}{result.item.kind} {result.item.manifests_name}: {first}")
    yield from (f"          {printable(line)}" for line in rest)
