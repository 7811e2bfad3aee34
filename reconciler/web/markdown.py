"""A skill's Markdown as HTML that can do nothing, and that hides nothing from its reader."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from reconciler.core.masking import printable
from reconciler.render.details import body_of

# With these rules off, a link, an image or a comment shows as it was typed, just as the model reads it.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
_PARSER.disable(["reference", "link", "image", "autolink", "entity"])
_HEADINGS_ABOVE = 2


def with_code(message: str) -> Markup:
    """One of our messages, with what it has in backticks set as code. All else stays text."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(printable(message, keep="\n\r\t")))))


def as_html(text: str) -> Markup:
    tokens: Sequence[Token] = _PARSER.parse(body_of(text))
    for token in tokens:
        token.attrs.pop("style", None)  # a column's alignment, which the content policy would refuse
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + _HEADINGS_ABOVE, 6)}"
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))
