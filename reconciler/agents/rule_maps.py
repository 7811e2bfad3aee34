"""Maps from names and globs to rules, which an agent merges key by key."""

from collections.abc import Callable, Sequence
from contextlib import suppress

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
                if isinstance(snapshot.find(rules), str):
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
        return next(reversed(self._matching(name, value_of).values()), None)

    def would_decide(self, slot: Slot, name: str, value_of: ValueOf) -> bool:
        """Whether a rule in this slot can be written, and would be the last for the name."""
        return self.deciding(name, lambda one: one == slot or value_of(one)) == slot

    def map_of(self, rule: Slot) -> Slot:
        return rule if rule in self._one_word else rule.parent

    def slot_for(self, name: str, rules: Slot) -> Slot:
        """The key of this map by which a rule for the name comes last, so that none of the user's need move."""
        keys = list(self._matching(name, self._snapshot.find))
        stronger = self.maps[self.maps.index(rules) + 1 :] if rules in self.maps else []
        beaten = {*keys[:-1], *(key for key in keys for one in stronger if key in self._positions[one])}
        usable = [key for key in (name, name + self._ending) if key not in beaten]
        return rules.child(next((key for key in usable if key in keys), usable[0] if usable else name))

    def _matching(self, name: str, value_of: ValueOf) -> dict[str, Slot]:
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
