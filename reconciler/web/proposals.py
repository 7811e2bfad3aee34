"""Preview, show, confirm: the way of every click that writes."""

from starlette.responses import Response

from reconciler import ops
from reconciler.core.problems import Code, Failure
from reconciler.ops.review import is_only_saved
from reconciler.ops.secret import SetSecret
from reconciler.ops.undo import Undo
from reconciler.web.panel import PendingRequest
from reconciler.web.plans import plan_view
from reconciler.web.problems import Button, notices, refusal
from reconciler.web.visit import Screen, Visit

screen = Screen()
_CAVEATS_SHOWN = 3


def review(visit: Visit, request: ops.Request, title: str) -> Response:
    """Show the plan, with a button that carries out just that."""
    try:
        return _show(visit, ops.preview(visit.workspace, request), title)
    except Failure as failure:
        return refusal(visit, failure.problems, request)


def at_once(visit: Visit, request: ops.Request, title: str = "", done: str = "") -> Response:
    """Carry out a plain switch or its undo, and say `done` or else the title. Anything more is reviewed first."""
    title = title or request.command
    try:
        with visit.panel.writing:
            proposal = ops.preview(visit.workspace, request)
            if outcome := visit.panel.switches.carry_out(proposal):
                return _done(visit, outcome, done or title, has_caveats=not done)
    except Failure as failure:
        return refusal(visit, failure.problems, request)
    return _show(visit, proposal, title)


def _show(visit: Visit, proposal: ops.Proposal, title: str) -> Response:
    can_go_ahead = not (proposal.report.conflicts or proposal.plan.is_idle)
    pending = (
        visit.panel.pending.add(PendingRequest(proposal.request, title, proposal.digest)) if can_go_ahead else None
    )
    return visit.render("review.html", title=title, plan=plan_view(visit, proposal), pending=pending)


def _done(visit: Visit, outcome: ops.Outcome, title: str, *, has_caveats: bool) -> Response:
    report = outcome.proposal.report
    unheeded = [*report.warnings, *(note for note in report.notes if note.code is Code.NO_EFFECT)]
    caveats = notices(visit, unheeded[:_CAVEATS_SHOWN]) if has_caveats else []
    is_saved = is_only_saved(outcome.proposal.request)
    return visit.render("done.html", title=title, outcome=outcome, caveats=caveats, is_only_saved=is_saved)


def _pending(visit: Visit) -> PendingRequest:
    pending = visit.panel.pending.get(visit.text("pending"))
    if not pending:
        raise Failure(Code.STALE, visit.t("This button has been used, or is out of date. Nothing was written."))
    return pending


@screen.post("review")
def review_pending(visit: Visit) -> Response:
    pending = _pending(visit)
    return review(visit, pending.request, pending.title)


@screen.post("confirm")
def confirm(visit: Visit) -> Response:
    request, title, digest = _pending(visit)
    try:
        with visit.panel.writing:
            outcome = ops.commit(visit.workspace, request, digest or "")
    except Failure as failure:
        again = Button(visit.t("Show the new plan"), "post", visit.url("review", pending=visit.text("pending")))
        return refusal(visit, failure.problems, request, again if failure.problem.code is Code.STALE else None)
    visit.panel.pending.drop(visit.text("pending"))
    if isinstance(request, SetSecret):
        visit.panel.checks.clear()  # they were made with another value
    return _done(visit, outcome, title, has_caveats=False)


@screen.post("cancel")
def cancel(visit: Visit) -> Response:
    """A plan was closed. Its request may hold a secret."""
    visit.panel.pending.drop(visit.text("pending"))
    return Response(status_code=204)


@screen.post("undo")
def undo(visit: Visit) -> Response:
    number = visit.number("number")
    if number is None:
        raise Failure(Code.USAGE, "say which change to undo")
    return at_once(visit, Undo(number), visit.t("Undo change {number}", number=number), visit.t("Undone"))


@screen.get("progress")
def progress(visit: Visit) -> Response:
    return visit.render("progress.html", sources=list(visit.panel.fetching))
