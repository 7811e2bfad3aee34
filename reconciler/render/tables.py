"""Aligned columns that fit a terminal."""

import re
from collections.abc import Iterator, Sequence

from reconciler.core.masking import printable
from reconciler.render.colours import Colour, Paint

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


def aligned(
    rows: Sequence[Sequence[str]], widths: Sequence[int], paint: Paint, gap: int = 2, names_at: int = 0
) -> Iterator[str]:
    """The first row is the header. A name is never cut: after one that is too long, the row goes on a line below."""
    between = " " * gap
    for number, row in enumerate(rows):
        cells = list(map(fitted, row, widths))
        if width_of(row[names_at]) > widths[names_at]:
            yield between.join([*cells[:names_at], row[names_at]])
            cells[: names_at + 1] = (" " * width for width in widths[: names_at + 1])
        line = between.join(cells).rstrip()
        yield line if number else paint(line, Colour.BOLD)


def _widest_within(names: Sequence[str], room: int) -> int:
    """The width of the longest name that fits. The first is the column's title, which always does."""
    return max([width_of(names[0]), *(width for width in map(width_of, names) if width <= room)])


def table(header: Sequence[str], rows: Sequence[Sequence[str]], width: int | None, paint: Paint) -> Iterator[str]:
    """The first column holds names, and only the last is cut to fit `width`. Without one, nothing is cut."""
    cells = [list(header), *(list(map(cell, row)) for row in rows)]
    *firsts, last = (max(map(width_of, column)) for column in zip(*cells, strict=True))
    if width:
        room = width - 2 * len(firsts)
        firsts[0] = _widest_within([row[0] for row in cells], room - sum(firsts[1:]) - min(last, _ROOM_FOR_THE_LAST))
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
