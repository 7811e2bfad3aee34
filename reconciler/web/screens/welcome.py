"""The first screen, which offers `import` while there is no manifest."""

from starlette.responses import Response

from reconciler.core.layers import Kind
from reconciler.ops.import_ import Import
from reconciler.ops.overview import GetOverview
from reconciler.web.proposals import review
from reconciler.web.screens.skills import show_skills
from reconciler.web.visit import Screen, Visit

screen = Screen()


@screen.get("")
def start(visit: Visit) -> Response:
    overview = visit.ask(GetOverview(Kind.SKILL, visit.text("layer")), reuse_on="filter")
    if overview.outline.exists:
        return show_skills(visit, overview)
    return visit.render("welcome.html", manifest=overview.outline.manifest)


@screen.post("import-all")
def import_all(visit: Visit) -> Response:
    return review(visit, Import(), visit.t("Import what I have"))
