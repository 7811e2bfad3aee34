"""One skill in full."""

from starlette.responses import Response

from reconciler.ops.overview import GetSkill
from reconciler.web.visit import Screen, Visit

screen = Screen()


@screen.get("skill")
def skill(visit: Visit) -> Response:
    overview, row, text = visit.ask(GetSkill(visit.text("name"), visit.text("layer")))
    return visit.render("skill.html", overview=overview, row=row, skill=text)
