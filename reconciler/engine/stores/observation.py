"""What a store sees in a slot."""

from typing import NamedTuple

from reconciler.core.slots import KeyPath, State


class Observation(NamedTuple):
    """The three states that decide what happens to a slot. None is "nothing"."""

    wanted: State | None
    recorded: State | None
    """The same as `found` whenever the slot holds what its record says, in whatever terms that was made."""
    found: State | None
    own_keys: tuple[KeyPath, ...] = ()
    """In a server's entry, the keys that are ours, or are about to be, and would otherwise be the agent's."""
