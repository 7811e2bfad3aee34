"""The blank lines and example comments of a manifest, which an edit keeps as a person would."""

import re
from collections.abc import Container

from reconciler.formats.brackets import Member
from reconciler.formats.text import Splice
from reconciler.formats.yaml_read import Yaml

_EXAMPLE_SOURCE = (
    r"(?m)^  # (?:mine: (?P<own>\S+) +# a folder: linked, so edits are live|team: (?P<team>\./skills))\r?\n"
)
"""A line of either template."""


def _sections(document: Yaml) -> list[Member]:
    root = document.root
    return (root.members or []) if root and root.style == "block" else []


def _line_above(document: Yaml, offset: int) -> tuple[int, str]:
    """Its start and its text. Above the first line there is no text."""
    end = document.text.line_start(offset)
    start = document.text.line_start(end - 1) if end else 0
    return start, document.text.body[start:end]


def _is_set_apart(document: Yaml, section: Member) -> bool:
    """Whether a blank line stands above it, or above the comment that heads it."""
    start, line = _line_above(document, section.start)
    while line.startswith("#"):
        start, line = _line_above(document, start)
    return line.isspace()


def gaps_to_open(document: Yaml, earlier: Container[object]) -> list[Splice]:
    """A blank line above each section that is not among the `earlier` keys, if the file sets its sections apart."""
    sections = _sections(document)[1:]
    if not any(_is_set_apart(document, one) for one in sections if one.key in earlier):
        return []
    new = [one for one in sections if one.key not in earlier and not _is_set_apart(document, one)]
    return [(start, start, "\n") for start in (document.text.line_start(one.start) for one in new)]


def gaps_to_close(document: Yaml, staying: Container[object]) -> list[Splice]:
    """The blank line above each section that goes, unless the next section needs it."""
    sections, splices = _sections(document), []
    for section, following in zip(sections, [*sections[1:], None], strict=False):
        start, line = _line_above(document, section.start)
        if section.key not in staying and line.isspace() and (not following or _is_set_apart(document, following)):
            splices.append((start, start + len(line), ""))
    return splices


def examples_of_source(document: Yaml, address: str) -> list[Splice]:
    """Takes out a template's example of a source with this address."""
    examples = re.finditer(_EXAMPLE_SOURCE, document.text.body)
    return [(*example.span(), "") for example in examples if address in example.groups()]
