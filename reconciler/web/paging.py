"""Long lists, a page at a time."""

from collections.abc import Sequence
from typing import Generic, TypeVar

Entry = TypeVar("Entry")
PAGE_SIZE = 50


class Page(Generic[Entry]):
    """One page of a list. A number past the end means the last."""

    def __init__(self, entries: Sequence[Entry], number: int | None, size: int = PAGE_SIZE) -> None:
        self.total = len(entries)
        self.last = max((self.total + size - 1) // size, 1)
        self.number = min(number or 1, self.last)
        self.start = (self.number - 1) * size
        self.entries = entries[self.start : self.start + size]
