"""The keys that an agent saves in an entry, such as approvals: which stay in it, which we take out, and which return."""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from reconciler.core.digests import Digest, digest
from reconciler.core.slots import KeyPath
from reconciler.engine.ledger import SavedCopy
from reconciler.engine.step import Step
from reconciler.formats.documents import Document


class Earlier(NamedTuple):
    """An entry from the journal, with the keys that we owe it. It may have others, which have since been revoked."""

    copy: SavedCopy
    entry: object
    keys: frozenset[KeyPath]


def key_digests(paths: Iterable[KeyPath]) -> frozenset[Digest]:
    """Keys as the ledger has them. The agent chose their names, so even those may be secret."""
    return frozenset(map(digest, paths))


class AgentsKeys:
    """Those keys, while one step writes one entry."""

    def __init__(self, document: Document, step: Step) -> None:
        self._document, self._selector, self._own_keys = document, step.slot.selector, step.seen.own_keys
        self._present = document.find(self._selector)
        self.value = step.value
        """What to write, with the keys that it has been given so far."""
        if self.value is not None and self._present is not None:
            self.value = document.with_agents_keys(self._selector, self.value, self._present, self._own_keys)
        self.lost = self.keys_of(self._present).difference(self._own_keys, self.keys_of(self.value))
        """The keys that the entry has now, and cannot keep."""

    def keys_of(self, entry: object) -> frozenset[KeyPath]:
        return frozenset(self._document.free_keys(self._selector, entry))

    @property
    def loses_something(self) -> bool:
        return bool(self.lost) or (self.value is None and self._document.beyond_meaning(self._selector, self._present))

    def earlier(self, copy: SavedCopy, entry: object) -> Earlier:
        if copy.keys is None:
            return Earlier(copy, entry, self.that_cannot_have_stayed(entry))
        return Earlier(copy, entry, frozenset(path for path in self.keys_of(entry) if digest(path) in copy.keys))

    def that_cannot_have_stayed(self, entry: object) -> frozenset[KeyPath]:
        """The keys of an earlier entry that do not suit the present one, so their absence is not the user's doing."""
        bare = self._document.own_part(self._selector, self._present, ())
        stayed = None if bare is None else self._document.with_agents_keys(self._selector, bare, entry, ())
        return self.keys_of(entry) - self.keys_of(stayed)

    def take_from(self, entry: object, keys: Container[KeyPath]) -> None:
        """Add these keys of another entry, where they suit the value and it has none of its own."""
        if self.value is not None and entry is not None:
            others = [path for path in self.keys_of(entry) if path not in keys]
            merged = self._document.with_agents_keys(self._selector, self.value, entry, [*self._own_keys, *others])
            # In some formats the keys that are added last win.
            self.value = self._document.with_agents_keys(self._selector, merged, self.value, self._own_keys)

    def take_back(self, removed: Sequence[Earlier]) -> tuple[SavedCopy, ...]:
        """Add the keys that we once took out of this very server. Returns the copies that still have some to give."""
        return tuple(self._taking_back(removed[::-1]))[::-1]

    def _taking_back(self, newest_first: Sequence[Earlier]) -> Iterator[SavedCopy]:
        for copy, entry, keys in newest_first:
            is_back = self.value is not None and self._document.is_same_server(self._selector, self.value, entry)
            if is_back:
                self.take_from(entry, keys)
                keys -= self.keys_of(self.value)
            if keys or not is_back:
                yield copy._replace(keys=key_digests(keys))
