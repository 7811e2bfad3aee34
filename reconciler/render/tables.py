"""Aligned columns that fit a terminal."""

import re
from collections.abc import Iterator, Sequence

from reconciler.core.masking import printable
from reconciler.render.colours import Colour, Paint

_WIDEST_COLUMN = 40
_NARROWEST_COLUMN = 8
_ROOM_FOR_THE_LAST = 20


def cell(text: str) -> str:
    """Any text as one harmless line."""
    return printable(" ".join(text.split()))


def width_of(text: str) -> int:
    """On a terminal, where some characters take two columns."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def fitted(text: str, width: int) -> str:
    """Padded or cut to just this width."""
    if width_of(text) > width:
        text = text[:width]
        while text and width_of(text) > width - 3:
            text = text[:-1]
        text += "..."[:width]
    return text + " " * (width - width_of(text))


def aligned(rows: Sequence[Sequence[str]], widths: Sequence[int], paint: Paint, gap: int = 2) -> Iterator[str]:
    """The first row is the header."""
    for number, row in enumerate(rows):
        line = (" " * gap).join(map(fitted, row, widths)).rstrip()
        yield line if number else paint(line, Colour.BOLD)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], width: int | None, paint: Paint) -> Iterator[str]:
    """Within `width`, the last column is cut first, and then the widest. Without one, nothing is cut."""
    cells = [list(header), *(list(map(cell, row)) for row in rows)]
    *firsts, last = (max(map(width_of, column)) for column in zip(*cells, strict=True))
    if width:
        firsts = [min(size, _WIDEST_COLUMN) for size in firsts]
        room = width - 2 * len(firsts)
        while sum(firsts) + min(last, _ROOM_FOR_THE_LAST) > room and max(firsts) > _NARROWEST_COLUMN:
            firsts[firsts.index(max(firsts))] -= 1
        last = max(room - sum(firsts), 0)
    return aligned(cells, [*firsts, last], paint)


def wrapped(start: str, text: str, width: int | None, indent: int) -> list[str]:
    """`start` and `text`, of which nothing is lost. Lines break between words, but not in a path or in advice to be typed."""
    if not width or len(start) + len(text) <= width:
        return [start + text]
    import textwrap

    text = re.sub("`skillmcp [^`]*`", lambda advice: advice[0].replace(" ", "\0"), text)
    lines = textwrap.wrap(
        text,
        width,
        initial_indent=start,
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace("\0", " ") for line in lines] or [start]
