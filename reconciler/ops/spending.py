"""The items of an inventory as what their agent sends, for both `cost` and a plan's change in cost."""

from collections.abc import Iterable

from reconciler.agents.budgets import ListedSkill
from reconciler.agents.lister import Lister
from reconciler.agents.listing import Origin
from reconciler.health.sizes import recall
from reconciler.ops.inventory import Inventory, Item, Status


def is_offered(item: Item) -> bool:
    """Whether the agent offers it to the model."""
    return item.state.model and item.status in (Status.MANAGED, Status.EXTERNAL)


def lister_for(inventory: Inventory) -> Lister:
    return Lister(inventory.agent, inventory.root, inventory.profile)


def entries_of(lister: Lister, items: Iterable[Item]) -> list[ListedSkill]:
    return [lister.entry(item.name, item.skill, _origin(item)) for item in items if item.skill and is_offered(item)]


def _origin(item: Item) -> Origin:
    if item.plugin:
        return Origin.PLUGIN
    return Origin.PROJECT if item.layer and item.layer.project else Origin.USER


def server_chars(inventory: Inventory, lister: Lister, item: Item) -> int | None:
    assert item.server
    size = recall(inventory.machine, item.server, inventory.folder)
    return None if size is None else lister.server_chars(item.name, item.server, size)
