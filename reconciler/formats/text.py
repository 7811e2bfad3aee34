"""What all formats share: text as it was saved, splices into it, and the failures that any format can meet."""

import gc
import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property

from reconciler.core import credentials
from reconciler.core.problems import Code, Failure
from reconciler.core.wording import MASK

MAX_DEPTH = 100
_SHORT_NAME = r"[\w.~/*@+-]{1,32}"
Splice = tuple[int, int, str]
"""Replace `body[start:end]`. The new text ends its lines with a bare line feed."""


def decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Failure(Code.INVALID_SYNTAX, "the file is not UTF-8 text", line=line, hint="Save it as UTF-8.") from None


def too_deep(line: int | None = None) -> Failure:
    return Failure(Code.OVER_LIMIT, f"nested more than {MAX_DEPTH} levels deep", line=line, hint="Flatten it.")


def check_depth(data: object, *, is_json: bool = False) -> None:
    """JSON's scalars refer to no other object, so they need not be sorted out."""
    level = [data]
    for _ in range(MAX_DEPTH + 1):
        containers = level if is_json else [item for item in level if type(item) in (dict, list)]
        level = gc.get_referents(*containers)  # their contents, at C speed
    if level:
        raise too_deep()


def unsafe_edit(shape: str, line: int | None = None) -> Failure:
    hint = "Rewrite that part in a plainer form, then run the command again."
    return Failure(Code.UNSAFE_EDIT, f"cannot be edited safely because of {shape}", line=line, hint=hint)


def line_end_hint(text: str) -> str | None:
    """For text with the line ends of the classic Mac, which few programs take for line ends."""
    return "Its lines end in a bare CR. Save it with LF or CRLF." if re.search("\r[^\r\n]", text) else None


def repeated_key(key: str, line: int) -> Failure:
    message = f"the key '{shown_key(key)}' is repeated"
    return Failure(Code.INVALID_SYNTAX, message, line=line, hint="Keep one of the two.")


def shown_key(key: str) -> str:
    """What a message may say of a key from a file: a slip such as `{TOKEN=value}` puts a credential in one.

    A short plain name shows whole. `NAME=value` and `Name: value` show the name. Anything else is masked.
    """
    if _is_short_name(key):
        return key
    # A value has to follow, or this could be base64 and its padding.
    assignment = re.match(r"(?P<name>[^=:]*)(?:=|: ?)(?=[^=])", key)
    if assignment and _is_short_name(assignment["name"]):
        return assignment[0] + MASK
    return MASK


def _is_short_name(text: str) -> bool:
    return bool(re.fullmatch(_SHORT_NAME, text)) and not credentials.in_key(text)


def skip(pattern: re.Pattern[str], text: str, offset: int) -> int:
    """The offset after whatever the pattern matches at `offset`."""
    match = pattern.match(text, offset)
    return match.end() if match else offset


class Text:
    """A file's text. Parsers see `body`, which has no BOM and ends its last line; `saved` undoes both."""

    def __init__(self, raw: str) -> None:
        self.bom = "\ufeff" if raw.startswith("\ufeff") else ""
        body = raw.removeprefix(self.bom)
        first_break = max(body.find("\n"), 0)
        self.newline = "\r\n" if body.endswith("\r", 0, first_break) else "\n"
        self._unterminated = bool(body) and not body.endswith("\n")
        if self._unterminated:
            body += "\r\n" if body.endswith("\r") else self.newline  # so that `saved` leaves the file's own "\r"
        self.body = body

    def saved(self, body: str) -> str:
        if self._unterminated and body.endswith("\n"):
            body = body[:-1].removesuffix("\r")
        return self.bom + body

    def spliced(self, splices: Iterable[Splice]) -> str:
        """The new body. Insertions at one offset keep their order."""
        pieces, position = [], 0
        for start, end, text in sorted(splices, key=lambda splice: splice[:2]):
            pieces += [self.body[position:start], text.replace("\r\n", "\n").replace("\n", self.newline)]
            position = max(position, end)
        return "".join([*pieces, self.body[position:]])

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.body))]

    def line(self, offset: int) -> int:
        """The number of the line that holds `offset`. The end of the text is on the last line."""
        last_character = max(len(self.body) - 1, 0)
        return bisect_right(self._line_starts, min(offset, last_character))

    def hint(self, offset: int, usual: str = "Repair the file.") -> str:
        """The hint for a syntax error, which is often in something pasted. A parser may notice a line late."""
        above = self.line_start(max(self.line_start(offset) - 1, 0))
        near = self.body[above : self.line_end(offset)]
        if re.search("^```", near, re.M):
            return "Remove the ``` lines, which belong to Markdown."
        if "\xa0" in near:
            line = self.line(above + near.index("\xa0"))
            return f"Line {line} holds a no-break space: type an ordinary one."
        return line_end_hint(near) or usual

    def skip(self, pattern: re.Pattern[str], offset: int) -> int:
        return skip(pattern, self.body, offset)

    def line_offset(self, line: int) -> int:
        return self._line_starts[line - 1]

    def line_start(self, offset: int) -> int:
        return self.body.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        """The offset after the line break that follows `offset`."""
        return self.body.find("\n", offset) + 1 or len(self.body)

    def before(self, offset: int) -> str:
        """The part of its line that comes before `offset`."""
        return self.body[self.line_start(offset) : offset]

    def column(self, offset: int) -> int:
        return offset - self.line_start(offset)

    def starts_line(self, offset: int) -> bool:
        """Whether only blanks come before `offset` on its line."""
        return not self.before(offset).strip()

    def indent(self, offset: int) -> str:
        """The blanks that begin the line, up to `offset`."""
        before = self.before(offset)
        return before[: len(before) - len(before.lstrip(" \t"))]
