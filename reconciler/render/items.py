"""The skills and servers of `list`."""

from collections.abc import Iterator, Sequence

from reconciler.ops.inventory import Item
from reconciler.ops.list import summary_of
from reconciler.render.changes import names_other_agents
from reconciler.render.colours import Paint
from reconciler.render.problems import worded
from reconciler.render.text import table

_HEADER = ("AGENT", "KIND", "NAME", "STATE", "STATUS", "LAYER", "ORIGIN", "DESCRIPTION")


def item_data(item: Item) -> dict[str, object]:
    data: dict[str, object] = {
        "agent": item.agent,
        "kind": item.kind,
        "name": item.name,
        "state": str(item.state),
        "status": item.status,
        "layer": str(item.layer or ""),
        "origin": item.origin,
        "path": item.path,
        "description": item.skill.metadata.description if item.skill else summary_of(item),
    }
    if item.skill:
        data |= item.state._asdict()
    if item.server and item.server.tools:
        data["tools"] = dict(item.server.tools)
    if item.bridged:
        data["bridged"] = True
    if item.cause:
        data["cause"] = item.cause
    if item.plugin:
        data["plugin"] = item.plugin
    if item.problem:
        data["problem"] = worded(item.problem)
    return data


def item_table(items: Sequence[Item], width: int | None, paint: Paint) -> Iterator[str]:
    first = 0 if names_other_agents(item.agent for item in items) else 1
    rows = [
        (
            item.agent,
            item.kind,
            item.name,
            str(item.state),
            item.status,
            str(item.layer or ""),
            item.origin,
            summary_of(item),
        )
        for item in items
    ]
    return table(_HEADER[first:], [row[first:] for row in rows], width, paint)
