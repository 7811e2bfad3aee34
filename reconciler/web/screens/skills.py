"""The list of skills."""

from starlette.responses import Response

from reconciler.ops.list import List
from reconciler.web.language import phrase
from reconciler.web.visit import Screen, Tab, Visit

screen = Screen(Tab("skills", phrase("Skills"), "book"))


@screen.get("")
@screen.get("skills")
def skills(visit: Visit) -> Response:
    return visit.render("skills.html", items=[item for item in visit.ask(List()) if item.skill])
