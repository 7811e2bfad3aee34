"""Writing a skill: a new one, typed or uploaded, or one that is there."""

from starlette.responses import Response

from reconciler.core.layers import Kind
from reconciler.ops.edit import FindEditable
from reconciler.ops.new import MAX_TEXT_BYTES, New
from reconciler.ops.skill_form import ReadUpload, SaveSkill, version_of
from reconciler.web.proposals import review
from reconciler.web.visit import Screen, Visit

screen = Screen()


@screen.get("new-skill")
def new_form(visit: Visit) -> Response:
    return visit.render("skill_new.html", limit=MAX_TEXT_BYTES + 1)


@screen.post("upload")
def upload(visit: Visit) -> Response:
    form = visit.ask(ReadUpload(visit.text("file"), visit.fields.get("text", "")))
    return visit.render("fill.html", values=form._asdict())


@screen.post("new-skill")
def create(visit: Visit) -> Response:
    name, description, when_to_use = (visit.text(field) or None for field in ("name", "description", "when_to_use"))
    body = visit.fields.get("body", "").replace("\r\n", "\n")
    request = New(name, description, when_to_use, body, layer=visit.layer)
    return review(visit, request, visit.t("Create {name}", name=name or visit.t("a skill")))


@screen.get("edit-skill")
def edit_form(visit: Visit) -> Response:
    editable = visit.ask(FindEditable(visit.text("name"), Kind.SKILL, visit.layer))
    return visit.render("skill_edit.html", editable=editable, version=version_of(editable.text))


@screen.post("edit-skill")
def save(visit: Visit) -> Response:
    name = visit.text("name")
    request = SaveSkill(name, visit.text("version"), visit.fields.get("text", ""), layer=visit.layer)
    return review(visit, request, visit.t("Edit {name}", name=name))
