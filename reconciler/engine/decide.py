"""The ownership rule."""

from typing import Any, Literal

Decision = Literal["none", "adopt", "create", "update", "delete", "edited", "foreign"]
"""The last two are conflicts: edited by hand, and someone else's."""


def decide(wanted: Any, recorded: Any, found: Any) -> Decision:
    """What to do with one slot. None is "nothing", and the first row that fits decides."""
    if found == wanted:
        return "adopt" if recorded is None and wanted is not None else "none"
    if found is None:
        return "create"
    if found == recorded:
        return "delete" if wanted is None else "update"
    return "foreign" if recorded is None else "edited"


def decide_switch(wanted: Any, recorded: Any, found: Any) -> Decision:
    """Naming a switch is consent to set it, and one that has been flipped since is not put back."""
    decision = decide(wanted, recorded, found)
    if decision in ("edited", "foreign"):
        return "none" if wanted is None else "update"
    return decision
