"""The name under which dsh offers a server's tool to the model, and the way back."""

import re
from collections.abc import Collection, Iterable
from functools import cache
from itertools import product

from reconciler.core.digests import sha256

_LONGEST, _HASH = 64, 12
_MOST_GUESSED = 8
"""Underscores that may each stand for another character. The guesses double with each."""


def offered_name(server: str, tool: str) -> str:
    """dsh rewrites a name that is too long or has other characters, and ends it with a hash."""
    joined = f"mcp__{server}__{tool}"
    # JavaScript counts a character beyond 16 bits as two.
    plain = re.sub(r"[^A-Za-z0-9_-]", lambda odd: "_" if ord(odd[0]) < 2**16 else "__", joined)
    if plain == joined and len(plain) <= _LONGEST:
        return plain
    hashed = sha256(f"{server}\0{tool}".encode(errors="replace"))
    return f"{plain[: _LONGEST - _HASH - 1]}_{hashed[:_HASH]}"


def tools_by_server(offered: Iterable[str], servers: Collection[str]) -> dict[str, list[str]]:
    tools: dict[str, list[str]] = {}
    for name in offered:
        rest = name.removeprefix("mcp__")
        prefixes = (rest[: gap.start()] for gap in re.finditer("(?=__)", rest))
        if server := max((prefix for prefix in prefixes if prefix in servers), key=len, default=None):
            tools.setdefault(server, []).append(_own_name(server, name))
    return tools


@cache
def _own_name(server: str, offered: str) -> str:
    """The hash confirms a guess. If none fits, this is a glob that matches the name, whatever it was."""
    tool = offered.removeprefix(f"mcp__{server}__")
    rewritten = re.fullmatch(rf"(.*)_[0-9a-f]{{{_HASH}}}", tool)
    if not rewritten:
        return tool
    first, *others = rewritten[1].split("_")
    for odd in "./: " if len(others) <= _MOST_GUESSED else "":
        for gaps in product((odd, "_"), repeat=len(others)):
            guess = first + "".join(gap + word for gap, word in zip(gaps, others, strict=True))
            if offered_name(server, guess) == offered:
                return guess
    is_cut = len(offered) == _LONGEST
    if not (others or is_cut):  # nothing was rewritten, so the digits are the server's own
        return tool
    return rewritten[1].replace("_", "?") + ("*" if is_cut else "")
