"""Defining a server: by a form, or by pasting what its README shows."""

from starlette.responses import Response

from reconciler.core.problems import Code, Failure
from reconciler.ops.add import AddServer
from reconciler.ops.import_ import Import
from reconciler.ops.server_form import EditServer, FilledForm, FillServerForm, ServerForm
from reconciler.web.proposals import review
from reconciler.web.visit import Screen, Visit

screen = Screen()


@screen.get("server-form")
def form(visit: Visit) -> Response:
    name = visit.text("name")
    filled = visit.ask(FillServerForm(name, visit.layer)) if name else FilledForm(ServerForm(), "")
    return visit.render("server_form.html", name=name, form=filled.form, version=filled.version)


def _typed(visit: Visit) -> ServerForm:
    """Only the fields of the way that is chosen."""
    if visit.text("way") != "url":
        return ServerForm(command=visit.text("command"), env=visit.text("env"), cwd=visit.text("cwd"))
    is_sse, signs_in = visit.text("transport") == "sse", visit.text("oauth") == "on"
    return ServerForm(url=visit.text("url"), headers=visit.text("headers"), sse=is_sse, oauth=signs_in)


@screen.post("add-server")
def add(visit: Visit) -> Response:
    name, typed = visit.text("name"), _typed(visit)
    if visit.text("way") == "snippet":
        return _paste(visit, replacing=None)
    if not name:
        raise Failure(Code.USAGE, visit.t("Give the server a name."))
    request = AddServer(
        name,
        typed.words(),
        typed.url or None,
        env=typed.variables(),
        headers=typed.header_values(),
        transport=("sse" if typed.sse else "http") if typed.url and visit.text("transport") else None,
        oauth=typed.oauth if typed.url and visit.text("oauth") else None,
        layer=visit.layer,
    )
    return review(visit, request, visit.t("Add {name}", name=name))


@screen.post("edit-server")
def edit(visit: Visit) -> Response:
    name = visit.text("name")
    if visit.text("way") == "snippet":
        return _paste(visit, replacing=name)
    request = EditServer(name, visit.text("version"), _typed(visit), layer=visit.layer)
    return review(visit, request, visit.t("Edit {name}", name=name))


def _paste(visit: Visit, replacing: str | None) -> Response:
    request = Import(text=visit.text("snippet"), layer=visit.layer, overwrite=(replacing,) if replacing else ())
    return review(visit, request, visit.t("Import the snippet"))
