"""Wildcards in an agent's settings. No agent has classes of characters, so a `[` stands for itself."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase


def matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def endings(prefix: str, pattern: str) -> list[str]:
    """The patterns for what may follow the prefix: after `db_`, `*_drop` leaves `drop` and `*_drop`."""
    rests = _with_empty_stars([pattern])
    for character in prefix:
        taking = (rest for rest in rests if rest[:1] in ("*", "?", character))
        rests = _with_empty_stars(rest if rest[0] == "*" else rest[1:] for rest in taking)
    return ["*"] if "*" in rests else [rest for rest in reversed(rests) if rest and f"*{rest}" not in rests]


def may_overlap(one: str, other: str) -> bool:
    """Whether a name may match both. Two patterns are told apart only by how they start."""
    start = re.split(r"[*?]", one)[0]
    return bool(endings(start, other)) if re.search(r"[*?]", other) else matches(other, one)


def _with_empty_stars(rests: Iterable[str]) -> list[str]:
    """A `*` may also stand for nothing."""
    return list(dict.fromkeys(one for rest in rests for one in (rest, rest.lstrip("*"))))
