"""The pieces into which a text is cut, and the findings that come of them."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from reconciler.core.credentials.names import Role, role_of
from reconciler.core.wording import MASK

HOLE = "\0"
"""What stands in for a reference while a text is read."""


class Finding(NamedTuple):
    """A stretch of text that is a credential, or may be one."""

    start: int
    end: int
    certain: bool
    name: str
    """The flag, key or parameter that it goes with, or "" if none."""


class Piece(NamedTuple):
    """A stretch of a text, with what is known of it from its surroundings."""

    text: str
    start: int = 0
    """Where it starts in the whole text."""
    role: Role = Role.UNKNOWN
    name: str = ""
    executed: bool = False
    """It may be, or choose, code that runs. A reviewer must see it unless it is a credential for certain."""

    def part(self, start: int, end: int | None = None, role: Role | None = None) -> "Piece":
        """A stretch of this piece, which keeps its role unless given another."""
        return Piece(self.text[start:end], self.start + start, role or self.role, self.name, self.executed)

    def value_of(self, name: str, start: int = 0, end: int | None = None) -> "Piece":
        """A stretch of this piece that goes with a name, which decides its role."""
        return Piece(self.text[start:end], self.start + start, role_of(name), name, self.executed)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """The findings in order, with those that overlap made one."""
    result: list[Finding] = []
    for finding in sorted(findings):
        if not result or finding.start > result[-1].end:
            result.append(finding)
            continue
        last = result[-1]
        end = max(last.end, finding.end)
        result[-1] = Finding(last.start, end, certain=last.certain or finding.certain, name=last.name or finding.name)
    return result


def replace(text: str, findings: Iterable[Finding], replacement: Callable[[Finding], str] = lambda _: MASK) -> str:
    """The text with something else, by default the mask, in place of each finding."""
    parts, position = [], 0
    for finding in findings:
        parts += [text[position : finding.start], replacement(finding)]
        position = finding.end
    return "".join(parts) + text[position:]
