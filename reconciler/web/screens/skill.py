"""One skill in full."""

from starlette.responses import Response

from reconciler.core.layers import Kind
from reconciler.ops.overview import GetDetail
from reconciler.web.visit import Screen, Visit

screen = Screen()


@screen.get("skill")
def skill(visit: Visit) -> Response:
    detail = visit.ask(GetDetail(Kind.SKILL, visit.text("name"), visit.text("layer")))
    return visit.render("skill.html", 200, **detail._asdict())
