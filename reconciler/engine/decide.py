"""The ownership rule: the table in docs/ownership.md."""

from enum import StrEnum, auto

from reconciler.core.slots import State


class Decision(StrEnum):
    """What to do with one slot."""

    NONE = auto()
    ADOPT = auto()
    CREATE = auto()
    UPDATE = auto()
    DELETE = auto()
    EDITED = auto()
    """A conflict: it has been edited by hand."""
    FOREIGN = auto()
    """A conflict: it is someone else's."""


CONFLICTS = frozenset((Decision.EDITED, Decision.FOREIGN))


def decide(wanted: State | None, recorded: State | None, found: State | None) -> Decision:
    """None is "nothing", and the first row that fits decides."""
    if found == wanted:
        return Decision.ADOPT if recorded is None and wanted is not None else Decision.NONE
    if found is None:
        return Decision.CREATE
    if found == recorded:
        return Decision.DELETE if wanted is None else Decision.UPDATE
    return Decision.FOREIGN if recorded is None else Decision.EDITED


def decide_switch(wanted: State | None, recorded: State | None, found: State | None, *, named: bool) -> Decision:
    """Naming a switch is consent to set it. One that is no longer named, and has been flipped since, stays."""
    decision = decide(wanted, recorded, found)
    if decision not in CONFLICTS:
        return decision
    if not named:
        return Decision.NONE
    return Decision.DELETE if wanted is None else Decision.UPDATE
