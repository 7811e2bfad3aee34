"""A text as the grammars read it: each reference is a hole, or is its default, which may be a secret."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reconciler.core.credentials.names import Role, secret_name
from reconciler.core.credentials.pieces import HOLE, Finding, Piece
from reconciler.core.credentials.words import pattern
from reconciler.core.references import NAME

_REFERENCE = rf"(?<!\$)\$\{{({NAME})(?::-([^{{}}]*))?\}}"
_GLUE = r"[\W_]{0,3}|[;,& ]*[A-Za-z_]{1,24}=|[a-z]{2,3}[-_]"


class _Literal(NamedTuple):
    """A stretch without references, and where it starts in the view and in the original."""

    start: int
    length: int
    original_start: int


class View:
    """The text without the syntax of its references, and the way back to positions in the original."""

    def __init__(self, original: str) -> None:
        self.secret_defaults: list[Piece] = []
        """The defaults of variables that are named as secrets, which are that wherever they stand."""
        self._literals: list[_Literal] = []
        self._parts: list[str] = []
        self._length = position = 0
        references = pattern(_REFERENCE).finditer(original) if "${" in original else ()
        for reference in references:
            self._add(original[position : reference.start()], position)
            self._add_reference(reference)
            position = reference.end()
        self._add(original[position:], position)
        self.text = "".join(self._parts)

    def _add(self, literal: str, original_start: int) -> None:
        self._literals.append(_Literal(self._length, len(literal), original_start))
        self._parts.append(literal)
        self._length += len(literal)

    def _add_reference(self, reference: re.Match[str]) -> None:
        name, default = reference.groups()
        if not default:
            self._parts.append(HOLE)
            self._length += len(HOLE)
            return
        if secret_name(name):
            self.secret_defaults.append(Piece(default, self._length, Role.SECRET, name))
        self._add(default, reference.start(2))

    def placed(self, findings: Iterable[Finding]) -> list[Finding]:
        """The findings in the original, cut at its references, less the glue between those, as in `${A}:${B}`."""
        return [part for finding in findings for part in self._cut(finding)]

    def _cut(self, finding: Finding) -> Iterator[Finding]:
        first = bisect_right(self._literals, finding.start, key=lambda literal: literal.start) - 1
        for index in range(first, len(self._literals)):
            literal = self._literals[index]
            if literal.start >= finding.end:
                return
            start, end = max(finding.start, literal.start), min(finding.end, literal.start + literal.length)
            is_whole = (start, end) == (finding.start, finding.end)
            if start < end and (is_whole or not is_glue(self.text[start:end])):
                shift = literal.original_start - literal.start
                yield finding._replace(start=start + shift, end=end + shift)


def is_glue(text: str) -> bool:
    """Whether text beside a reference only joins or labels it."""
    return bool(pattern(_GLUE).fullmatch(text))
