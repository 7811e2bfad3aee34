"""What is pending, and what has been done."""

from functools import partial

from starlette.responses import Response

from reconciler import ops
from reconciler.core.problems import Code, Failure, Fix
from reconciler.ops.apply import Apply
from reconciler.ops.history import History
from reconciler.render.history import what_changed
from reconciler.web.language import phrase
from reconciler.web.paging import Page
from reconciler.web.plans import plan_view
from reconciler.web.problems import notices
from reconciler.web.proposals import review
from reconciler.web.visit import Screen, Tab, Visit

screen = Screen(Tab("changes", phrase("Changes"), "history"))
_APPLIES_ON_A_PAGE = 20


@screen.get("changes")
def changes(visit: Visit) -> Response:
    """Merely looking fetches nothing. The history shows even if the manifest does not plan, since undo may mend it."""
    plan, problems = None, []
    try:
        plan = plan_view(visit, ops.preview(visit.workspace, Apply(offline=True)))
    except Failure as failure:
        problems = [
            problem._replace(remedies=(Fix.APPLY.of(),)) if problem.code is Code.OFFLINE else problem
            for problem in failure.problems
            if problem.code is not Code.NO_MANIFEST
        ]
    page = Page(visit.ask(History()), visit.number("page"), _APPLIES_ON_A_PAGE)
    summary = partial(what_changed, machine=visit.workspace.machine)
    return visit.render("changes.html", plan=plan, notices=notices(visit, problems), page=page, what_changed=summary)


@screen.post("apply")
def apply(visit: Visit) -> Response:
    return review(visit, Apply(), visit.t("Apply the manifest"))
