"""Storing a secret. Its value goes one way only."""

from starlette.responses import Response

from reconciler.ops.secret import SetSecret, check_secret_name
from reconciler.web.proposals import review
from reconciler.web.visit import Screen, Visit

screen = Screen()


@screen.get("secret")
def form(visit: Visit) -> Response:
    check_secret_name(visit.text("name"))
    return visit.render("secret.html", name=visit.text("name"))


@screen.post("secret")
def store(visit: Visit) -> Response:
    name = visit.text("name")
    return review(visit, SetSecret(name, visit.fields.get("value", "")), visit.t("Set {name}", name=name))
