"""Inventories of one kind of thing, which spare reading the other kind."""

from collections.abc import Iterator

from reconciler.ops.inventory import Inventory, Item


class SkillInventory(Inventory):
    """An inventory that reads no server."""

    def servers(self) -> list[Item]:
        return []


class ServerInventory(Inventory):
    """An inventory that reads no skill."""

    def skills(self) -> Iterator[Item]:
        return iter(())
