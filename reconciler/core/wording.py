"""Small pieces of text that operations and renderers both need."""

import json
import os
import re
from collections.abc import Sequence

from reconciler.core.servers import Fields, texts_in

MASK = "***"
"""What shows in place of a secret."""
FEW_AGENTS = 4
"""So many are always named one by one."""


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def some_of(names: Sequence[str], limit: int) -> str:
    """The first names, and a count of the rest."""
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


def which_agents(some: Sequence[str], everyone: Sequence[str]) -> str:
    """Their names or, for most of many, `all` or `all but` the others."""
    others = [agent for agent in everyone if agent not in some]
    if len(set(some)) <= max(FEW_AGENTS, len(others)) or not set(some) <= set(everyone):
        return ", ".join(some)
    return f"all but {', '.join(others)}" if others else "all"


def command_line(fields: Fields) -> str:
    """What a server runs or contacts, from masked fields."""
    words = [str(text) for field, text in texts_in(fields) if field.startswith(("command", "url", "args."))]
    return " ".join(word if re.fullmatch(r"[^ \"']+", word) else json.dumps(word, ensure_ascii=False) for word in words)


def as_argument(text: str) -> str:
    """As one word for a shell."""
    if re.fullmatch(r"~?[\w@%+=:,./-]+", text):
        return text
    if os.name == "nt" and not re.search(r'["$`%!]|\\$', text):  # cmd.exe knows only these quotes
        return f'"{text}"'
    return "'" + text.replace("'", "'\\''") + "'"
