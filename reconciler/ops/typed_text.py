"""Command lines, variables and headers, as people type them."""

import re
import shlex

from reconciler.core.problems import Code, Failure
from reconciler.core.references import Ref


def words_of(line: str) -> tuple[str, ...]:
    """Quotes keep words together. A backslash is a character, as in a path on Windows."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        return tuple(lexer)
    except ValueError:
        raise Failure(Code.USAGE, "the command has a quote that never ends") from None


def pair_of(text: str, separator: str) -> tuple[str, str] | None:
    """A variable's name and value for `=`, or a header's for `:`. A variable's name alone passes on the user's own."""
    if separator == "=" and text.isidentifier():
        return text, str(Ref(text))
    pair = re.fullmatch(rf"([^={separator}\s]+)(?:=|{separator}\s*)(.*)", text, re.S)
    return (pair[1], pair[2]) if pair else None
