"""list: every skill and server that the agents get in one place."""

from dataclasses import dataclass

from reconciler.core.masking import mask_fields
from reconciler.core.tools import shown_switches, simplified
from reconciler.core.wording import command_line
from reconciler.ops.inventory import Item, Viewpoint, inventories, items_of
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query


@dataclass(frozen=True)
class List(Query[list[Item]]):
    """`text` searches names, descriptions and paths."""

    text: str | None = None
    viewpoint: Viewpoint = Viewpoint()

    def answer(self, reading: Reading) -> list[Item]:
        items = items_of(inventories(reading, self.viewpoint))
        if not self.text:
            return items
        return [item for item in items if self.text.casefold() in _searchable(item).casefold()]


def summary_of(item: Item) -> str:
    """One masked line on what an item is, or what is wrong with it."""
    if item.problem:
        return item.problem.message
    if item.cause:
        return item.cause
    if item.server:
        line = command_line(mask_fields(item.server.fields(), found=True) or {})
        tools = simplified(item.server.tools)
        return f"{line} (tools: {shown_switches(tools)})" if tools else line
    return item.skill.metadata.description if item.skill else ""


def _searchable(item: Item) -> str:
    return "\n".join([*item.names, summary_of(item), item.path, item.slot.path if item.slot else ""])
