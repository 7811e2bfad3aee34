"""A step: what a plan does to one slot."""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from reconciler.core.changes import WRITING, Action, Change
from reconciler.core.layers import Label
from reconciler.core.slots import Role, Slot, State
from reconciler.engine.stores.folder import Probe
from reconciler.engine.stores.observation import Observation


class Step(NamedTuple):
    """One slot's change, with all that it takes to carry it out and to journal it."""

    slot: Slot
    change: Change
    role: Role = Role.ENTRY
    value: object = None
    """What to write. None empties the slot."""
    seen: Observation = Observation(None, None, None)
    probe: Probe = Probe()
    written: State | None = None
    """The state that it leaves. It is not the wanted one where a switch is put back."""
    foreign: bool = False
    """What is there was never ours."""
    precious: bool = False
    """It takes away something that we did not write."""
    spelled_like: str | None = None
    """A copy of the file from when it held this value, whose spelling the result should have."""

    @property
    def writes(self) -> bool:
        return self.change.action in WRITING


def changes_of(steps: Sequence[Step]) -> list[Change]:
    """One change for each thing that the user named, however many slots it takes."""
    changes: dict[tuple[Label, Action, str], Change] = {}
    switches: set[tuple[Label, Action, str]] = set()
    for step in steps:
        if step.role is Role.SUPPORT:
            continue
        change = step.change
        # A folder beside the manifest has no agent, and several may have a skill of one name.
        place = change.path if any((change.before, change.problem, step.foreign, not change.label.agent)) else ""
        # Of a skill's two flags, one may be new and the other changed.
        key = (change.label, Action.UPDATE if change.action is Action.CREATE else change.action, place)
        first = changes.setdefault(key, change)
        says_more = bool(change.items and not first.items) or (step.role is Role.ENTRY and key in switches)
        if step.role is Role.SWITCH and first is change:
            switches.add(key)
        if (first.action, change.action) == (Action.CREATE, Action.UPDATE) or says_more:
            changes[key] = _in_place_of(first, change, is_switch=key in switches)
    return [*changes.values(), *_lone_support(steps, shown={label for label, _, _ in changes})]


def _in_place_of(first: Change, change: Change, *, is_switch: bool) -> Change:
    return change._replace(switch_beside=first.detail) if is_switch else change


def _lone_support(steps: Iterable[Step], shown: Container[Label]) -> Iterator[Change]:
    for step in steps:
        if step.role is Role.SUPPORT and step.change.label not in shown and step.change.action is not Action.ADOPT:
            yield step.change._replace(detail="its line in git's exclude file")
