"""Splices into comma-separated collections: JSON, YAML's flow style and TOML's inline values.

Removing a member cuts exactly what adding it wrote: the member, the blanks before it and one comma.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from reconciler.formats.text import Splice, Text
from reconciler.formats.tree import GONE, same, settled

Key = str | int
"""A key of a map, or an index into a list."""
Address = tuple[Key, ...]
"""The keys and indexes that lead from the root to a value."""
Additions = Sequence[tuple[str | None, object]]
"""New members: each one's key, which is None in a list, and its value."""


class Span:
    """The place of a value in the text. `members` is None for a value that can only be replaced whole."""

    __slots__ = ("end", "members", "start")

    def __init__(self, start: int, end: int, members: "list[Member] | None" = None) -> None:
        self.start = start
        self.end = end
        self.members = members


class Member(NamedTuple):
    """An entry of a map, which starts at its key, or an item of a list."""

    key: Key
    start: int
    value: Any
    """Its `Span`, which in YAML is a `Node`."""
    dotted: bool = False
    """Whether `key` is only the first part of a TOML key such as `a.b`."""


def by_key(collection: object) -> dict[Key, object]:
    """A map as it is, or a list by index."""
    if isinstance(collection, list):
        return dict(enumerate(collection))
    assert isinstance(collection, dict)
    return collection


def compare(old: object, new: object) -> tuple[dict[Key, object], dict[Key, object]]:
    """By key or index: the new value (or GONE) of each member that changes, and the members to add."""
    before, after = by_key(old), by_key(new)
    changed = {key: after.get(key, GONE) for key, value in before.items() if not same(value, after.get(key, GONE))}
    added = {key: value for key, value in after.items() if key not in before and value is not GONE}
    return changed, added


def alike(old: object, new: object) -> bool:
    """Whether both are maps, or both are lists."""
    return any(isinstance(old, kind) and isinstance(new, kind) for kind in (dict, list))


class BracketEditor(ABC):
    """An editor of the collections between brackets. It gathers `splices`; a subclass supplies a format's spelling."""

    gap: re.Pattern[str]
    """Blanks and comments."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.body = text.body
        self.splices: list[Splice] = []

    @abstractmethod
    def render(self, key: str | None, value: object, indent: str | None) -> str:
        """A member, or a bare value; on one line if `indent` is None."""

    def members(self, span: Span) -> list[Member] | None:
        return span.members

    def opening(self, span: Span) -> int:
        """The offset of a collection's opening bracket."""
        return span.start

    def fill(self, span: Span, additions: Additions, address: Address) -> None:
        """Add to an empty collection, ahead of any comment in it."""
        self.insert(self.opening(span) + 1, self.on_one_line(additions))

    def emptied(self, span: Span, address: Address) -> None:  # noqa: B027
        """Called when a collection loses its last member."""

    def shrunk(self, members: list[Member], address: Address) -> None:  # noqa: B027
        """Called when a collection loses any of these members."""

    def blanks_after_comma(self, address: Address) -> str:
        """For members that are added on one line."""
        return " "

    def replace(self, start: int, end: int, text: str) -> None:
        self.splices.append((start, end, text))

    def insert(self, offset: int, text: str) -> None:
        self.replace(offset, offset, text)

    def delete(self, start: int, end: int) -> None:
        self.replace(start, end, "")

    def on_one_line(self, additions: Additions, blanks: str = " ") -> str:
        return f",{blanks}".join(self.render(key, value, None) for key, value in additions)

    def on_own_lines(self, additions: Additions, indent: str) -> str:
        return ",".join(f"\n{indent}{self.render(key, value, indent)}" for key, value in additions)

    def content_end(self, offset: int) -> int:
        """Step back over the blanks before `offset`."""
        while self.body[offset - 1] in " \t\r\n":
            offset -= 1
        return offset

    def edit_inline(self, span: Span, old: object, new: object, address: Address = ()) -> None:
        """Turn the value at `span` from `old` into `new`: member by member if possible, or else whole."""
        members = self.members(span) if alike(old, new) else None
        if members is None:
            self._replace_whole(span, new)
            return
        kept, additions = self._edit_members(span, members, old, new, address)
        if len(kept) < len(members):
            self.shrunk(members, address)
        if not members:
            if additions:
                self.fill(span, additions, address)
        elif additions:
            self._append(span, members, kept, additions, self.blanks_after_comma(address))
        elif kept:
            self._drop_leftover_comma(kept[-1], members[-1])
        else:
            self.emptied(span, address)

    def _replace_whole(self, span: Span, new: object) -> None:
        spans_lines = "\n" in self.body[span.start : span.end]
        indent = self.text.indent(span.start) if spans_lines else None
        self.replace(span.start, span.end, self.render(None, new, indent))

    def _edit_members(
        self, span: Span, members: list[Member], old: object, new: object, address: Address
    ) -> tuple[list[Member], Additions]:
        """Change or remove the members that are there. Returns those that stay, and what is left to add."""
        old_values = by_key(old)
        changed, added = compare(old, new)
        kept = []
        previous = None
        for member in members:
            value = changed.get(member.key)
            if member.key not in changed:
                kept.append(member)
            elif value is GONE:
                self._remove(span, member, previous)
            elif member.dotted:  # it holds only a part of the value, which is written anew
                self._remove(span, member, previous)
                added[member.key] = value
            else:
                kept.append(member)
                self.edit_inline(member.value, old_values[member.key], value, (*address, member.key))
            previous = member
        if isinstance(old, list):
            return kept, [(None, settled(value)) for value in added.values()]
        return kept, [(str(key), settled(value)) for key, value in added.items()]

    def _comma_after(self, member: Member) -> int | None:
        offset = self.text.skip(self.gap, member.value.end)
        return offset if self.body[offset] == "," else None

    def _drop_leftover_comma(self, new_last: Member, old_last: Member) -> None:
        """A collection ends with a comma only if it did before."""
        comma = self._comma_after(new_last)
        if comma is not None and self._comma_after(old_last) is None:
            self.delete(comma, comma + 1)

    def _remove(self, span: Span, member: Member, previous: Member | None) -> None:
        start = self.content_end(member.start)
        after = member.value.end
        comma = self._comma_after(member)
        if comma is not None:
            self.delete(comma, comma + 1)
            after = comma + 1
        blanks_before = self.body[start : member.start]
        if not blanks_before:
            # The first of a line such as `[a, b]` takes the space after its comma instead.
            if comma is not None and re.match(r" [^\s#/\]}]", self.body[after : after + 2]):
                self.delete(after, after + 1)
        elif "\n" in blanks_before:
            needs_line_break = self._line_goes_on(after) or self._comment_would_hide_bracket(span, previous, start)
            if needs_line_break:
                start = member.start
        self.delete(start, member.value.end)

    def _line_goes_on(self, offset: int) -> bool:
        """Whether anything but a closing bracket comes next on this line."""
        rest = self.body[offset : self.text.line_end(offset)].strip()
        return bool(rest) and rest[0] not in "]}"

    def _comment_would_hide_bracket(self, span: Span, previous: Member | None, offset: int) -> bool:
        """Whether the closing bracket would land in a comment, if the line break at `offset` went."""
        comma = self._comma_after(previous) if previous else None
        separator = self.opening(span) if comma is None else comma
        ends_in_comment = self.gap.fullmatch(self.body[separator + 1 : offset] + "]")
        return bool(ends_in_comment) and not self.text.starts_line(span.end - 1)

    def _append(self, span: Span, members: list[Member], kept: list[Member], additions: Additions, blanks: str) -> None:
        """Add after the last member, and in its layout."""
        if kept and self._comma_after(kept[-1]) is None:
            self.insert(kept[-1].value.end, ",")
        last = members[-1]
        end = self.content_end(span.end - 1)
        on_own_line = not self.text.before(last.start).strip(" \t")
        comment_follows = bool(self.body[last.value.end : end].strip(", \t\r\n"))
        if on_own_line:
            text = self.on_own_lines(additions, self.text.indent(last.start))
        elif comment_follows:
            text = self.on_own_lines(additions, self.text.indent(last.start) + "  ")
        elif kept:
            text = blanks + self.on_one_line(additions, blanks)
        else:
            text = self.on_one_line(additions, blanks)
        if self._comma_after(last) is not None:
            text += ","
        self.insert(end, text)
