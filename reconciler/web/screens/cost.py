"""What each agent sends the model with every request, as charts."""

from starlette.responses import Response

from reconciler.core.tokens import tokens_in
from reconciler.ops.cost import Cost
from reconciler.web.language import phrase
from reconciler.web.paging import Page
from reconciler.web.visit import Screen, Tab, Visit

screen = Screen(Tab("cost", phrase("Cost"), "chart"))
_BARS_ON_A_PAGE = 15


@screen.get("cost")
def cost(visit: Visit) -> Response:
    agents = visit.ask(Cost(viewpoint=visit.place.viewpoint)).agents
    chosen = next((one for one in agents if one.agent == visit.text("agent")), agents[0] if agents else None)
    measured = [item for item in chosen.items if item.chars is not None] if chosen else []
    page = Page(measured, visit.number("page"), _BARS_ON_A_PAGE)
    return visit.render("cost.html", agents=agents, chosen=chosen, measured=measured, page=page, tokens_in=tokens_in)
