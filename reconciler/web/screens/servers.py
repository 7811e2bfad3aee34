"""The list of servers, and the secrets that they need."""

from starlette.responses import Response

from reconciler.core.layers import Kind
from reconciler.ops.check import Check
from reconciler.ops.overview import GetOverview
from reconciler.ops.secret import ListSecrets
from reconciler.web.health import health_of, remember_checks
from reconciler.web.language import phrase
from reconciler.web.paging import Page
from reconciler.web.screens.skills import matching
from reconciler.web.visit import Screen, Tab, Visit

screen = Screen(Tab("servers", phrase("Servers"), "plug"))


@screen.get("servers")
def servers(visit: Visit) -> Response:
    overview = visit.ask(GetOverview(Kind.SERVER, visit.text("layer")), reuse_on="filter")
    page, live = Page(matching(visit, overview), visit.number("page")), visit.panel.live_servers(visit.request)
    return visit.render(
        "servers.html",
        overview=overview,
        page=page,
        health={row.name: health_of(visit, overview, row, live) for row in page.entries},
        variables=visit.ask(ListSecrets(), reuse_on="filter") if overview.outline.exists else [],
    )


@screen.post("check")
def check(visit: Visit) -> Response:
    """One server, or all that are on. It starts them."""
    overview = visit.ask(GetOverview(Kind.SERVER, visit.text("layer")))
    name = overview.row(visit.text("name")).name if visit.text("name") else None
    remember_checks(visit, overview, visit.ask(Check(name, live=True, viewpoint=overview.place.viewpoint)))
    return Response(status_code=204)
