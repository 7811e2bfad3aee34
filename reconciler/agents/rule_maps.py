"""Maps from names and globs to rules, which an agent merges key by key."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from reconciler.agents.spec import RuleWords
from reconciler.agents.wildcards import matches
from reconciler.core.layers import is_glob
from reconciler.core.problems import Failure
from reconciler.core.slots import Slot
from reconciler.observed.snapshot import Snapshot

ValueOf = Callable[[Slot], object]
"""Gives what a slot holds, now or once a plan is applied."""


class RuleMaps:
    """Such maps as one. A key has its place from the weakest map that has it, and its value from the strongest.

    The last match decides. One word in place of a map is the rule for `*`.
    """

    def __init__(self, maps: Sequence[Slot], words: RuleWords, snapshot: Snapshot) -> None:
        """`maps` are weakest first."""
        self._snapshot, self._ending = snapshot, words.optional_ending
        self._positions: dict[Slot, dict[str, int]] = {}
        self._one_word: set[Slot] = set()
        for rules in maps:
            with suppress(Failure):  # a broken file has no rules
                if is_a_word(snapshot.find(rules)):
                    self._one_word.add(rules)
                keys = ["*"] if rules in self._one_word else snapshot.children(rules)
                self._positions[rules] = {key: index for index, key in enumerate(keys)}
        self._globs = {rules: list(filter(is_glob, keys)) for rules, keys in self._positions.items()}
        self.maps = list(self._positions)

    def merged(self, value_of: ValueOf) -> dict[str, object]:
        """All keys in their order, each with the value that counts."""
        slots = self._merged(lambda rules: list(self._positions[rules]), value_of)
        return {key: value_of(slot) for key, slot in slots.items()}

    def deciding(self, name: str, value_of: ValueOf) -> Slot | None:
        return next(reversed(self.matching(name, value_of).values()), None)

    def would_decide(self, slot: Slot, name: str, value_of: ValueOf) -> bool:
        """Whether a rule in this slot can be written, and would be the last for the name."""
        return self.deciding(name, lambda one: one == slot or value_of(one)) == slot

    def map_of(self, rule: Slot) -> Slot:
        return rule if rule in self._one_word else rule.parent

    def slots_of(self, key: str) -> list[Slot]:
        """Where each map has this key, or could have it."""
        slots = (rules if rules in self._one_word else rules.child(key) for rules in self.maps)
        return [slot for slot in slots if key == "*" or slot not in self._one_word]

    def slot_for(self, name: str, rules: Slot) -> Slot:
        """The key of this map by which a rule for the name comes last, so that none of the user's need move."""
        keys = list(self.matching(name, self._snapshot.find))
        stronger = self.maps[self.maps.index(rules) + 1 :] if rules in self.maps else []
        beaten = {*keys[:-1], *(key for key in keys for one in stronger if key in self._positions[one])}
        usable = [key for key in (name, name + self._ending) if key not in beaten]
        return rules.child(next((key for key in usable if key in keys), usable[0] if usable else name))

    def matching(self, name: str, value_of: ValueOf) -> dict[str, Slot]:
        """The keys that match the name, in their order, each with the slot that counts."""

        def keys_in(rules: Slot) -> list[str]:
            positions, globs = self._positions[rules], self._globs[rules]
            keys = [name, name + self._ending, *(key for key in globs if matches(name, key.removesuffix(self._ending)))]
            return sorted(keys, key=lambda key: positions.get(key, len(positions)))

        return self._merged(keys_in, value_of)

    def _merged(self, keys_in: Callable[[Slot], list[str]], value_of: ValueOf) -> dict[str, Slot]:
        merged: dict[str, Slot] = {}
        for rules in self.maps:
            slots = {"*": rules} if rules in self._one_word else {key: rules.child(key) for key in keys_in(rules)}
            merged |= {key: slot for key, slot in slots.items() if value_of(slot) is not None}
        return merged


class NestedRules:
    """The rules for the names that one tool takes: a word or a map under each key of `RuleMaps` that matches the tool.

    The last key that has a rule for a name decides. Under one key maps merge, but a word and a map replace each other.
    """

    def __init__(self, outer: RuleMaps, ours: Sequence[Slot], words: RuleWords, snapshot: Snapshot) -> None:
        """`ours` are the tool's keys in the maps that we write: the global one, and then a project's."""
        self._outer, self._ours, self._snapshot, self.words = outer, ours, snapshot, words
        self._tool = ours[0].selector[-1]
        self._own_keys = (self._tool, self._tool + words.optional_ending)
        self._keys = list(outer.matching(self._tool, snapshot.find))
        self._words = {slot for key in self._keys for slot in outer.slots_of(key) if is_a_word(snapshot.find(slot))}
        self._inner = {key: self._under(key) for key in (*self._keys, *self._own_keys)}
        possible = [slot.parent.child(key) for slot in ours for key in self._own_keys]
        self._to_come = [slot for slot in possible if self._has_room_for(slot) and snapshot.find(slot) is None]
        """The maps that a plan may add."""

    def _has_room_for(self, slot: Slot) -> bool:
        return slot in self._outer.slots_of(slot.selector[-1])

    def _under(self, key: str) -> RuleMaps:
        counting: list[Slot] = []
        for slot in self._outer.slots_of(key):
            replaces = self._snapshot.find(slot) is not None and not self._words.isdisjoint([slot, *counting])
            counting = [slot] if replaces else [*counting, slot]
        return RuleMaps(counting, self.words, self._snapshot)

    @property
    def maps(self) -> list[Slot]:
        """Those that hold its rules."""
        return [slot.parent if slot in self._words else slot for one in self._inner.values() for slot in one.maps]

    def deciding(self, name: str, value_of: ValueOf) -> Slot | None:
        names = (name, name + self.words.optional_ending)
        coming = [slot for slot in self._to_come if any(value_of(slot.child(one)) for one in names)]
        rules = (self._inner[key].deciding(name, value_of) for key in reversed(self._keys_with(coming)))
        return next(filter(None, rules), None)

    def slot_for(self, name: str) -> Slot | None:
        """Where in our narrowest map a rule for the name comes last. None if it would cost the user a rule anywhere."""

        def is_beaten(slot: Slot) -> bool:
            return any(self._inner[key].deciding(name, self._snapshot.find) for key in self._free[slot])

        slot = min(self._free, key=is_beaten, default=None)
        return slot and self._inner[slot.selector[-1]].slot_for(name, slot)

    @cached_property
    def _free(self) -> dict[Slot, list[str]]:
        """The maps that we may write, each with the keys that come after it."""
        free = {}
        for slot in filter(self._is_free, map(self._ours[-1].parent.child, self._own_keys)):
            # The same plan may add the global map, which then gives the usual key its place in a project too.
            keys = self._keys_with([self._ours[0], slot])
            free[slot] = keys[keys.index(slot.selector[-1]) + 1 :]
        return free

    def _keys_with(self, added: Sequence[Slot]) -> list[str]:
        if not added:
            return self._keys
        return list(self._outer.matching(self._tool, lambda slot: slot in added or self._snapshot.find(slot)))

    def _is_free(self, slot: Slot) -> bool:
        """Whether a map there would neither replace a word, nor move a key of a stronger file past another."""
        if not (self._has_room_for(slot) and self._words.isdisjoint(self._outer.slots_of(slot.selector[-1]))):
            return False
        return [key for key in self._keys_with([slot]) if key in self._keys] == self._keys


def is_a_word(value: object) -> bool:
    """Whether this is one rule in place of a map."""
    return isinstance(value, str | bool)
