"""Problems as the panel shows them."""

from collections.abc import Sequence

from starlette.responses import Response

from reconciler.core.problems import Problem
from reconciler.render.problems import worded
from reconciler.web.visit import Visit


def refusal(visit: Visit, problems: Sequence[Problem]) -> Response:
    return visit.render("problems.html", 422, problems=list(map(worded, problems)))
