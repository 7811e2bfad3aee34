"""Slots that this run cannot judge, and whose records therefore stay as they are."""

from collections.abc import Container

from reconciler.agents.registry import Agents
from reconciler.core.paths import parent_of, within
from reconciler.core.slots import LINES, Record, Slot
from reconciler.disk import look


def absent_folder(path: str, made: Container[str]) -> str | None:
    """The folder around a path, if that is not there now, as on a disk that is not mounted.

    `made` are the folders that we created. If only those are missing, the path is plainly gone.
    """
    folder = parent_of(path)
    while folder in made:
        folder = parent_of(folder)
    return None if look.isdir(folder) else folder


def is_out_of_reach(agents: Agents, slot: Slot, record: Record, made: Container[str]) -> bool:
    """Whether the slot is absent, or lies in another home of its agent. It is seen to when that is back."""
    if absent_folder(slot.path, made):
        return True
    project = agents.inputs.projects.of_layer(record.label.layer)
    if slot.format == LINES or (project and within(slot.path, project.path)):
        return False
    return not agents[record.label.agent].reads(slot, project.path if project else None)
