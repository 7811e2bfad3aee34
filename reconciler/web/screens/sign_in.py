"""Signing in to a server. The bridge waits in a thread, while the user is on the issuer's page."""

import threading
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from starlette.responses import Response

from reconciler.core.problems import Failure
from reconciler.ops.login import BridgeSignIn, FindSignIns
from reconciler.web.panel import Attempt
from reconciler.web.problems import notices
from reconciler.web.visit import Screen, Visit

screen = Screen()


def _begin(sign_in: BridgeSignIn) -> Attempt:
    attempt = Attempt(sign_in.agents, Future(), Future())

    def run() -> None:
        try:
            sign_in.log_in(attempt.address.set_result)
            attempt.ending.set_result(None)
        except Exception as error:  # it is raised again where the ending is read
            attempt.ending.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # a daemon, so that it never keeps the panel from stopping
    either: list[Future[Any]] = [attempt.address, attempt.ending]
    wait(either, return_when=FIRST_COMPLETED)
    return attempt


@screen.post("sign-in")
def begin(visit: Visit) -> Response:
    name = visit.text("name")
    waiting = visit.panel.sign_ins.get(name) or []
    if all(attempt.ending.done() for attempt in waiting):  # one that waits may hold a fixed port
        sign_ins = visit.ask(FindSignIns(name, visit.place.viewpoint))
        visit.panel.sign_ins.put(name, list(map(_begin, sign_ins.bridge)))
    return state(visit)


@screen.get("sign-in")
def state(visit: Visit) -> Response:
    name = visit.text("name")
    attempts, problems = visit.panel.sign_ins.get(name) or [], []
    for attempt in (attempt for attempt in attempts if attempt.ending.done()):
        try:
            attempt.ending.result()
        except Failure as failure:
            problems += failure.problems
    own = visit.ask(FindSignIns(name, visit.place.viewpoint)).own
    return visit.render("sign_in.html", name=name, attempts=attempts, own=own, notices=notices(visit, problems))


@screen.post("sign-out")
def sign_out(visit: Visit) -> Response:
    name = visit.text("name")
    for sign_in in visit.ask(FindSignIns(name, visit.place.viewpoint)).bridge:
        sign_in.log_out()
    return visit.render("said.html", text=visit.t("Signed out of {name}", name=name))
