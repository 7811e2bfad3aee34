"""What can be done to a skill and to a server alike: switch it, move it, import it, remove it."""

from glob import escape
from typing import Literal

from starlette.responses import Response

from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Failure
from reconciler.ops.import_ import Import
from reconciler.ops.move import Move
from reconciler.ops.overview import GetOverview, Overview
from reconciler.ops.remove import Remove
from reconciler.ops.toggle import Toggle
from reconciler.web.proposals import at_once, review
from reconciler.web.visit import Screen, Visit

screen = Screen()
_FLAGS: tuple[Literal["model", "user"], ...] = ("model", "user")


def _kind(visit: Visit) -> Kind:
    return next((kind for kind in (Kind.SERVER, Kind.GROUP) if kind == visit.text("kind")), Kind.SKILL)


def _overview(visit: Visit) -> Overview:
    return visit.ask(GetOverview(_kind(visit), visit.text("layer")))


def _switch(visit: Visit, request: Toggle, what: str) -> Response:
    title = visit.t("Switch {name} on", name=what) if request.on else visit.t("Switch {name} off", name=what)
    return at_once(visit, request, title)


@screen.post("switch")
def switch(visit: Visit) -> Response:
    name, tool = visit.text("name"), visit.text("tool")
    flags = tuple(flag for flag in _FLAGS if flag == visit.text("flag"))
    tools = (escape(tool),) if tool else ()
    agents = tuple(visit.fields.getlist("agent"))
    request = Toggle((name,), bool(visit.text("on")), flags, _kind(visit), tools, agents, layer=visit.layer)
    part = {"model": visit.t("model invocation"), "user": visit.t("user invocation")}.get(visit.text("flag"))
    part = part or tool or ", ".join(agents)
    return _switch(visit, request, f"{name} ({part})" if part else name)


@screen.post("switch-selection")
def switch_selection(visit: Visit) -> Response:
    names = tuple(visit.fields.getlist("selected"))
    if not names:
        raise Failure(Code.USAGE, visit.t("Nothing is selected."))
    request = Toggle(names, bool(visit.text("on")), kind=_kind(visit), layer=visit.layer)
    return _switch(visit, request, visit.t("the selection ({n})", n=len(names)))


@screen.post("switch-source")
def switch_source(visit: Visit) -> Response:
    overview, origin = _overview(visit), visit.text("origin")
    request = Toggle(overview.names_from(origin), bool(visit.text("on")), kind=overview.kind, layer=visit.layer)
    return _switch(visit, request, visit.t("all of {name}", name=origin))


@screen.post("inherit")
def inherit(visit: Visit) -> Response:
    name = visit.text("name")
    return review(visit, Remove(name, _kind(visit), layer=visit.layer), visit.t("Let {name} inherit", name=name))


@screen.post("remove")
def remove(visit: Visit) -> Response:
    overview = _overview(visit)
    row = overview.row(visit.text("name"))
    layer = overview.own_layer(row)
    return review(visit, Remove(row.name, overview.kind, layer=layer), visit.t("Remove {name}", name=row.name))


@screen.post("move")
def move(visit: Visit) -> Response:
    overview, is_copy = _overview(visit), bool(visit.text("copy"))
    row, target = overview.row(visit.text("name")), overview.outline.place(visit.text("to"))
    origin = overview.origin_of(row)
    title = visit.t("Copy {name}", name=row.name) if is_copy else visit.t("Move {name}", name=row.name)
    return review(visit, Move(row.name, origin, is_copy, overview.kind, layer=target.choice), title)


@screen.post("import")
def import_one(visit: Visit) -> Response:
    overview = _overview(visit)
    row = overview.row(visit.text("name"))
    layer = overview.own_layer(row)
    return review(visit, Import(row.name, kind=overview.kind, layer=layer), visit.t("Import {name}", name=row.name))
