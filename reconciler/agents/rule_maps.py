"""Maps from names and globs to rules, which an agent merges key by key."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from reconciler.core.layers import is_glob
from reconciler.core.problems import Failure
from reconciler.core.slots import Slot
from reconciler.observed.snapshot import Snapshot

ValueOf = Callable[[Slot], object]
"""Gives what a slot holds, now or once a plan is applied."""
_OR_MORE_WORDS = " *"
"""A key with this ending also matches without it. So a name has a second key, which can go behind a glob."""


def name_in(key: str) -> str:
    return key.removesuffix(_OR_MORE_WORDS)


class RuleMaps:
    """A key has its place from the weakest map that has it, and its value from the strongest. The last match decides."""

    def __init__(self, maps: Sequence[Slot], snapshot: Snapshot) -> None:
        """`maps` are weakest first."""
        self._snapshot = snapshot
        self._positions: dict[Slot, dict[str, int]] = {}
        for rules in maps:
            with suppress(Failure):  # a broken file, or one word in place of the map, has no rules
                self._positions[rules] = {key: index for index, key in enumerate(snapshot.children(rules))}
        self._globs = {rules: list(filter(is_glob, keys)) for rules, keys in self._positions.items()}
        self.maps = list(self._positions)

    def merged(self, value_of: ValueOf, new: Iterable[Slot] = ()) -> dict[str, Slot]:
        """All keys in their order, each with the slot whose value counts. The `new` slots may be about to be filled."""
        added = [slot for slot in new if slot.selector and slot.parent in self._positions]

        def keys_in(rules: Slot) -> list[str]:
            return [*self._positions[rules], *(slot.selector[-1] for slot in added if slot.parent == rules)]

        return self._merged(keys_in, value_of)

    def deciding(self, name: str, value_of: ValueOf) -> Slot | None:
        return next(reversed(self._matching(name, value_of).values()), None)

    def slot_for(self, name: str, rules: Slot) -> Slot:
        """The key of this map by which a rule for the name comes last, so that none of the user's need move."""
        keys = list(self._matching(name, self._snapshot.find))
        stronger = self.maps[self.maps.index(rules) + 1 :] if rules in self.maps else []
        beaten = {*keys[:-1], *(key for key in keys for one in stronger if key in self._positions[one])}
        usable = [key for key in (name, name + _OR_MORE_WORDS) if key not in beaten]
        return rules.child(next((key for key in usable if key in keys), usable[0] if usable else name))

    def _matching(self, name: str, value_of: ValueOf) -> dict[str, Slot]:
        def keys_in(rules: Slot) -> list[str]:
            positions, globs = self._positions[rules], self._globs[rules]
            keys = [name, name + _OR_MORE_WORDS, *(key for key in globs if fnmatchcase(name, name_in(key)))]
            return sorted(keys, key=lambda key: positions.get(key, len(positions)))

        return self._merged(keys_in, value_of)

    def _merged(self, keys_in: Callable[[Slot], list[str]], value_of: ValueOf) -> dict[str, Slot]:
        slots = (rules.child(key) for rules in self.maps for key in keys_in(rules))
        return {slot.selector[-1]: slot for slot in slots if value_of(slot) is not None}
