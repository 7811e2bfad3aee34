"""The list of skills, by source."""

from collections import Counter

from starlette.responses import Response

from reconciler.core.layers import Kind
from reconciler.ops.list import SearchWords
from reconciler.ops.overview import GetOverview, Overview
from reconciler.ops.rows import Row
from reconciler.web.language import phrase
from reconciler.web.paging import Page
from reconciler.web.visit import Screen, Tab, Visit

screen = Screen(Tab("skills", phrase("Skills"), "book"))


@screen.get("skills")
def skills(visit: Visit) -> Response:
    return show_skills(visit, visit.ask(GetOverview(Kind.SKILL, visit.text("layer")), reuse_on="filter"))


def show_skills(visit: Visit, overview: Overview) -> Response:
    sources = {source.name: number for number, source in enumerate(overview.outline.sources)}

    def order(row: Row) -> tuple[int, str]:
        return sources.get(row.item.origin, len(sources)), row.item.origin

    rows = sorted(matching(visit, overview), key=order)
    return visit.render(
        "skills.html",
        overview=overview,
        page=Page(rows, visit.number("page")),
        totals=Counter(row.item.origin for row in overview.rows),
        totals_on=Counter(row.item.origin for row in overview.rows if row.is_on),
    )


def matching(visit: Visit, overview: Overview) -> list[Row]:
    """The rows that have every word of the search, and the chosen state."""
    words, state = SearchWords(visit.text("q"), visit.workspace.machine), visit.text("state")
    rows = (row for row in overview.rows if not visit.text("q") or any(map(words.are_in, row.texts)))
    return [row for row in rows if not state or row.is_on == (state == "on")]
