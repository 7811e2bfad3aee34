"""Fitting a skill list into a budget, in the ways that agents do it."""

from bisect import bisect_right
from collections.abc import Sequence
from enum import StrEnum, auto
from itertools import accumulate
from typing import NamedTuple
from unicodedata import category, east_asian_width

from reconciler.agents.listing import Origin, Overflow, Unit


class Seen(StrEnum):
    """How much of a skill's entry reaches the model. Programs rely on these values."""

    FULL = auto()
    SHORTENED = auto()
    NAME_ONLY = auto()
    ABSENT = auto()


class ListedSkill(NamedTuple):
    """One skill in an agent's list."""

    name: str
    file: str
    origin: Origin
    root: str
    around: tuple[str, str]
    """The text before and after its description."""
    bare: str
    """The text without a description."""
    description: str
    seen: Seen = Seen.FULL
    is_protected: bool = False
    past_budget: bool = False

    @property
    def text(self) -> str:
        return "" if self.seen is Seen.ABSENT else self.text_with(len(self.description))

    def text_with(self, chars: int) -> str:
        """With just the start of its description."""
        return self.description[:chars].join(self.around) if chars and self.description else self.bare

    def cut_to(self, chars: int) -> "ListedSkill":
        if chars >= len(self.description):
            return self
        seen = Seen.SHORTENED if chars else Seen.NAME_ONLY
        return self._replace(description=self.description[:chars], seen=seen, past_budget=True)


def size_in(unit: Unit, text: str) -> int:
    if unit is Unit.TOKENS:
        return (len(text.encode(errors="replace")) + 3) // 4
    if unit is Unit.CHARACTERS or text.isascii():
        return len(text)
    if unit is Unit.UTF16:
        return len(text.encode("utf-16-le", errors="replace")) // 2
    return sum(map(_columns, text))


def _columns(char: str) -> int:
    if category(char) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if east_asian_width(char) in "WF" else 1


def start_of(text: str, size: int, unit: Unit) -> str:
    """As much of the text as has this size. No character is larger than two."""
    start = text[: max(size, 0)]
    while start and size_in(unit, start) > size:
        start = start[: -max((size_in(unit, start) - size) // 2, 1)]
    return start


def fitted(entries: Sequence[ListedSkill], room: int, unit: Unit, overflow: Overflow) -> list[ListedSkill]:
    """The entries as they are sent. Give first those that the agent favours."""
    if sum(size_in(unit, entry.text) for entry in entries) <= room:
        return list(entries)
    if overflow is Overflow.NAME_THE_REST:
        totals = accumulate(size_in(unit, entry.text) for entry in entries)
        return [entry if total <= room else entry.cut_to(0) for entry, total in zip(entries, totals, strict=True)]
    if overflow is Overflow.FIRST_LINES:
        return [entry.cut_to(len(entry.description.partition("\n")[0])) for entry in entries]
    if overflow is Overflow.DROP_DESCRIPTIONS:
        return _dropping_descriptions(entries, room, unit)
    if sum(size_in(unit, entry.bare) for entry in entries) <= room:
        return _shortening(entries, room, unit)
    return _dropping_skills(entries, room, unit)


def _dropping_descriptions(entries: Sequence[ListedSkill], room: int, unit: Unit) -> list[ListedSkill]:
    least = [size_in(unit, entry.text if entry.is_protected else entry.bare) for entry in entries]
    room -= sum(least)
    sent = []
    for entry, size in zip(entries, least, strict=True):
        more = size_in(unit, entry.text) - size
        fits = entry.is_protected or more <= room
        sent.append(entry if fits else entry.cut_to(0))
        room -= more if fits else 0
    return sent


def _shortening(entries: Sequence[ListedSkill], room: int, unit: Unit) -> list[ListedSkill]:
    """Each description in turn gets one more character, for as long as any fits."""

    def total_at(chars: int) -> int:
        return sum(size_in(unit, entry.text_with(chars)) for entry in entries)

    longest = max(len(entry.description) for entry in entries)
    level = bisect_right(range(longest), room, key=total_at) - 1  # skips the turns in which all of them fit
    room -= total_at(level)
    kept, growing = [level] * len(entries), list(range(len(entries)))
    while growing:
        turn, growing = growing, []
        for index in turn:
            entry, chars = entries[index], kept[index]
            more = size_in(unit, entry.text_with(chars + 1)) - size_in(unit, entry.text_with(chars))
            if chars < len(entry.description) and more <= room:
                kept[index], room = chars + 1, room - more
                growing.append(index)
    return [entry.cut_to(chars) for entry, chars in zip(entries, kept, strict=True)]


def _dropping_skills(entries: Sequence[ListedSkill], room: int, unit: Unit) -> list[ListedSkill]:
    sent = []
    for entry in entries:
        size = size_in(unit, entry.bare)
        fits = size <= room
        sent.append(entry.cut_to(0) if fits else entry._replace(seen=Seen.ABSENT, past_budget=True))
        room -= size if fits else 0
    return sent
