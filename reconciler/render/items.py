"""A skill or server of `list` and `show`, as JSON."""

from reconciler.ops.inventory import Item
from reconciler.ops.list import summary_of
from reconciler.render.problems import worded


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
    if item.caveat:
        data["caveat"] = item.caveat
    if item.plugin:
        data["plugin"] = item.plugin
    if item.problem:
        data["problem"] = worded(item.problem)
    return data
