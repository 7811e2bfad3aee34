"""Slots that this run cannot judge, and whose records therefore stay as they are."""

import os
from collections.abc import Container

from reconciler.agents.registry import Agents
from reconciler.core.paths import parent_of, within
from reconciler.core.slots import LINES, Record, Slot


def is_absent(slot: Slot, made: Container[str]) -> bool:
    """Whether the slot's folder is not there now, as on a disk that is not mounted.

    `made` are the folders that we created. If only those are missing, the slot is plainly gone.
    """
    folder = parent_of(slot.path)
    while folder in made:
        folder = parent_of(folder)
    return not os.path.isdir(folder)


def is_out_of_reach(agents: Agents, slot: Slot, record: Record, made: Container[str]) -> bool:
    """Whether the slot is absent, or lies in another home of its agent. It is seen to when that is back."""
    if is_absent(slot, made):
        return True
    project = agents.inputs.projects.of_layer(record.label.layer)
    if slot.format == LINES or (project and within(slot.path, project.path)):
        return False
    return not agents[record.label.agent].reads(slot, project.path if project else None)
