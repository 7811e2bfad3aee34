"""Colours for a terminal. A renderer takes `painted` or `plain`, whichever suits where its text goes."""

from collections.abc import Callable
from enum import IntEnum


class Colour(IntEnum):
    """The codes of the terminal's own palette."""

    BOLD = 1
    DIM = 2
    RED = 31
    GREEN = 32
    YELLOW = 33
    MAGENTA = 35
    CYAN = 36


Paint = Callable[[str, Colour], str]


def painted(text: str, colour: Colour) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m" if text else ""


def plain(text: str, _colour: Colour) -> str:
    return text
