"""The results of `search`."""

from collections.abc import Iterator

from reconciler.core.masking import printable
from reconciler.core.wording import counted
from reconciler.ops.search import Hit
from reconciler.render.colours import Colour, Paint


def _add_command(hit: Hit) -> str | None:
    return f"skillmcp add {hit.result.target}" if hit.result.target else None


def hit_data(hit: Hit) -> dict[str, object]:
    facts = {key: value for key, value in hit.result._asdict().items() if key not in ("target", "runs")}
    return facts | {"installed": hit.installed, "add": _add_command(hit)}


def hit_lines(hit: Hit, paint: Paint) -> Iterator[str]:
    result, marks = hit.result, [hit.result.source]
    if result.installs is not None:
        marks.append(counted(result.installs, "install"))
    if result.deprecated:
        marks.append("deprecated")
    if hit.installed:
        marks.append("installed")
    yield f"{result.kind:<6}{paint(printable(result.name), Colour.BOLD)}  {printable(', '.join(filter(None, marks)))}"
    lines = " ".join(result.description.split()), result.link, _add_command(hit) or "(its source cannot be added)"
    yield from (f"      {printable(line)}" for line in lines if line)
