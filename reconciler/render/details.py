"""One skill or server for a terminal, from data that is masked already."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from reconciler.core.changes import flattened
from reconciler.core.masking import printable
from reconciler.render.text import paint, shown

if TYPE_CHECKING:
    from rich.markdown import Markdown

_PLAIN_FACTS = (
    "description",
    "problem",
    "state",
    "status",
    "agent",
    "layer",
    "origin",
    "release",
    "path",
    "command",
    "add",
)


def _facts(details: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    yield from ((key, details[key]) for key in _PLAIN_FACTS if details.get(key))
    for decision in details.get("decided_by", ()):
        yield "decided", "{value} by `{entry}` in layer {layer} ({path}:{line})".format_map(decision)
    if details.get("decided_by") == []:
        yield "decided", "by no entry of the manifest"
    for other in details.get("others", ()):
        yield "also", "{agent}: {state}, {status}, {path}".format_map(other)
    yield from ((key, shown(value)) for key, value in flattened(details.get("settings")))
    yield from (("needs", f"{name} {about}") for name, about in details.get("variables", {}).items())
    yield from (("note", note) for note in details.get("notes", ()))
    if "files" in details:
        yield "files", ", ".join(details["files"])


def fact_lines(details: Mapping[str, Any]) -> Iterator[str]:
    facts = [(printable(key), printable(" ".join(str(value).split()))) for key, value in _facts(details)]
    width = max(len(key) for key, _ in facts)
    yield paint(printable(f"{details['kind']} {details['name']}"), 1)
    yield from (f"  {key:<{width}}  {value}" for key, value in facts)


def body_of(text: str) -> str:
    """A skill's Markdown without its frontmatter."""
    _, fence, rest = text.replace("\r\n", "\n").partition("\n---\n")
    has_frontmatter = fence and text.lstrip("\ufeff").startswith("---")
    return printable(rest if has_frontmatter else text.replace("\r\n", "\n"), keep="\t\n").strip("\n")


def rendered(body: str) -> "Markdown":
    from rich.markdown import Markdown, MarkdownIt  # type: ignore[attr-defined]

    markdown = Markdown("", hyperlinks=False)
    # By default HTML and comments are dropped. The model reads them, so a reviewer must see them.
    markdown.parsed = MarkdownIt("commonmark", {"html": False}).enable("table").disable("reference").parse(body)
    return markdown
