"""Preview, show, confirm: the way of every click that writes."""

from starlette.responses import Response

from reconciler import ops
from reconciler.core.problems import Code, Failure
from reconciler.ops.import_ import Import
from reconciler.ops.plain_switch import is_plain_switch
from reconciler.ops.secret import SetSecret
from reconciler.ops.undo import Undo
from reconciler.web.panel import Offer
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


def at_once(visit: Visit, request: ops.Request, title: str = "") -> Response:
    """Carry out a plain switch, and offer to undo it. Anything more is reviewed first."""
    title = title or request.command
    try:
        with visit.panel.writing:
            proposal = ops.preview(visit.workspace, request)
            if is_plain_switch(proposal):
                outcome = ops.carry_out(proposal)
                visit.panel.last_switch = outcome.journal_number
                return _done(visit, outcome, title, has_seen_plan=False)
    except Failure as failure:
        return refusal(visit, failure.problems, request)
    return _show(visit, proposal, title)


def _show(visit: Visit, proposal: ops.Proposal, title: str) -> Response:
    can_go_ahead = not (proposal.report.conflicts or proposal.plan.is_idle)
    offer = visit.panel.offers.add(Offer(proposal.request, title, proposal.digest)) if can_go_ahead else None
    return visit.render("review.html", title=title, plan=plan_view(visit, proposal), offer=offer)


def _done(visit: Visit, outcome: ops.Outcome, title: str, *, has_seen_plan: bool) -> Response:
    report = outcome.proposal.report
    unheeded = [*report.warnings, *(note for note in report.notes if note.code is Code.NO_EFFECT)]
    caveats = [] if has_seen_plan else notices(visit, unheeded[:_CAVEATS_SHOWN])
    request = outcome.proposal.request
    is_only_saved = getattr(request, "save_only", False) or (isinstance(request, Import) and request.text is not None)
    return visit.render("done.html", title=title, outcome=outcome, caveats=caveats, is_only_saved=is_only_saved)


def _offer(visit: Visit) -> Offer:
    offer = visit.panel.offers.get(visit.text("offer"))
    if not offer:
        raise Failure(Code.STALE, visit.t("This button has been used, or is out of date. Nothing was written."))
    return offer


@screen.post("review")
def review_offer(visit: Visit) -> Response:
    offer = _offer(visit)
    return review(visit, offer.request, offer.title)


@screen.post("confirm")
def confirm(visit: Visit) -> Response:
    request, title, digest = _offer(visit)
    try:
        with visit.panel.writing:
            outcome = ops.commit(visit.workspace, request, digest or "")
    except Failure as failure:
        again = Button(visit.t("Show the new plan"), "post", visit.url("review", offer=visit.text("offer")))
        return refusal(visit, failure.problems, request, again if failure.problem.code is Code.STALE else None)
    visit.panel.offers.drop(visit.text("offer"))
    if isinstance(request, SetSecret):
        visit.panel.checks.clear()  # they were made with another value
    return _done(visit, outcome, title, has_seen_plan=True)


@screen.post("undo")
def undo(visit: Visit) -> Response:
    """Right after a plain switch, undoing it is as plain."""
    number = visit.number("number")
    if number is None:
        raise Failure(Code.USAGE, "say which change to undo")
    request, title = Undo(number), visit.t("Undo change {number}", number=number)
    with visit.panel.writing:
        if visit.panel.last_switch == number:
            proposal = ops.preview(visit.workspace, request)
            if not proposal.report.conflicts:
                return _done(visit, ops.carry_out(proposal), visit.t("Undone"), has_seen_plan=True)
    return review(visit, request, title)


@screen.get("progress")
def progress(visit: Visit) -> Response:
    return visit.render("progress.html", sources=list(visit.panel.fetching))
