"""Splices into comma-separated collections: JSON, YAML's flow style and TOML's inline values.

Removing a member cuts exactly what adding it wrote: the member, the blanks before it and one comma.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from reconciler.formats.text import Splice, Text
from reconciler.formats.tree import GONE, same, settled


class Span:
    """Where a value stands. `members` is None for a value that can only be replaced whole."""

    __slots__ = ("end", "members", "start")

    def __init__(self, start: int, end: int, members: "list[Member] | None" = None) -> None:
        self.start, self.end, self.members = start, end, members


class Member(NamedTuple):
    key: Any
    start: int
    value: Any
    """Its `Span`."""
    dotted: bool = False


def compare(old: Any, new: Any) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """By key or position: the new value (or GONE) of each member that changes, and those to add."""
    olds, news = (old, new) if isinstance(old, dict) else (dict(enumerate(old)), dict(enumerate(new)))
    changed = {key: news.get(key, GONE) for key, value in olds.items() if not same(value, news.get(key, GONE))}
    return changed, {key: value for key, value in news.items() if key not in olds and value is not GONE}


def alike(old: Any, new: Any) -> bool:
    return any(isinstance(old, kind) and isinstance(new, kind) for kind in (dict, list))


class BracketEditor(ABC):
    gap: re.Pattern[str]
    """Blanks and comments."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.splices: list[Splice] = []

    @abstractmethod
    def render(self, key: str | None, value: Any, indent: str | None) -> str:
        """A member, or a bare value; on one line if `indent` is None."""

    def members(self, span: Span) -> list[Member] | None:
        return span.members

    def edit_inline(self, span: Span, old: Any, new: Any, path: tuple[Any, ...] = ()) -> None:
        members = self.members(span) if alike(old, new) else None
        if members is None:
            own_line = "\n" in self.text.body[span.start : span.end]
            indent = self.text.indent(span.start) if own_line else None
            self.splices.append((span.start, span.end, self.render(None, new, indent)))
            return
        changed, added = compare(old, new)
        kept = []
        for index, member in enumerate(members):
            value = changed.get(member.key)
            if member.key not in changed:
                kept.append(member)
            elif value is GONE or member.dotted:
                self._remove(span, member, members[index - 1] if index else None)
                added |= {} if value is GONE else {member.key: value}
            else:
                kept.append(member)
                self.edit_inline(member.value, old[member.key], value, (*path, member.key))

        def rendered(indent: str | None) -> list[str]:
            keyed = isinstance(old, dict)
            return [self.render(key if keyed else None, settled(v), indent) for key, v in added.items()]

        trailing = bool(members) and self._comma(members[-1]) is not None
        if kept:
            comma, end = self._comma(kept[-1]), kept[-1].value.end
            if comma is None and added:
                self.splices.append((end, end, ","))
            elif comma is not None and not added and not trailing:
                self.splices.append((comma, comma + 1, ""))
        if added and members:
            self._append(span, members, rendered, "," * trailing, spaced=bool(kept))
        elif added:
            self.fill(span, rendered, path)
        elif members and not kept:
            self.emptied(span, path)

    def fill(self, span: Span, rendered: Callable[[str | None], Sequence[str]], path: tuple[Any, ...]) -> None:
        """Add to an empty collection, ahead of any comment in it."""
        at = self.opening(span) + 1
        self.splices.append((at, at, ", ".join(rendered(None))))

    def emptied(self, span: Span, path: tuple[Any, ...]) -> None:  # noqa: B027
        """Called when a collection loses its last member."""

    def opening(self, span: Span) -> int:
        return span.start

    def content_end(self, offset: int) -> int:
        """Step back over the blanks before `offset`."""
        while self.text.body[offset - 1] in " \t\r\n":
            offset -= 1
        return offset

    def _comma(self, member: Member) -> int | None:
        at = self.text.skip(self.gap, member.value.end)
        return at if self.text.body[at] == "," else None

    def _remove(self, span: Span, member: Member, previous: Member | None) -> None:
        body = self.text.body
        start, end, comma = self.content_end(member.start), member.value.end, self._comma(member)
        if comma is not None:
            self.splices.append((comma, comma + 1, ""))
        after = end if comma is None else comma + 1
        if start == member.start:  # the first of a line such as `[a, b]`
            if comma is not None and re.match(r" [^\s#/\]}]", body[after : after + 2]):
                self.splices.append((after, after + 1, ""))
        elif "\n" in body[start : member.start]:
            # The line break stays if something else needs the line, or a comment above would swallow the bracket.
            rest = body[after : self.text.line_end(after)].strip()
            mark = (self._comma(previous) if previous else None) or self.opening(span)
            under_comment = self.gap.fullmatch(body[mark + 1 : start] + "]")
            if rest[:1] not in "]}" or (under_comment and self.text.before(span.end - 1).strip()):
                start = member.start
        self.splices.append((start, end, ""))

    def _append(
        self,
        span: Span,
        members: list[Member],
        rendered: Callable[[str | None], Sequence[str]],
        trailing: str,
        spaced: bool,
    ) -> None:
        last, at = members[-1], self.content_end(span.end - 1)
        own_line = not self.text.before(last.start).strip(" \t")
        if own_line or self.text.body[last.value.end : at].strip(", \t\r\n"):  # or a comment ends the line
            indent = self.text.indent(last.start) + ("" if own_line else "  ")
            text = ",".join(f"\n{indent}{member}" for member in rendered(indent))
        else:
            text = " " * spaced + ", ".join(rendered(None))
        self.splices.append((at, at, text + trailing))
