"""Finding more: in the two catalogs, in a repository, or in a newer commit of a source."""

from dataclasses import replace

from starlette.responses import Response

from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Failure
from reconciler.ops.add import is_registry_name
from reconciler.ops.add_skills import AddSkills
from reconciler.ops.add_target import request_to_add
from reconciler.ops.browse import Browse
from reconciler.ops.lookup import LookUp, RegistryServer, RemoteSkill
from reconciler.ops.remove import Remove
from reconciler.ops.search import Hits, Search
from reconciler.ops.update import Update
from reconciler.render.details import remote_details
from reconciler.web.language import phrase
from reconciler.web.problems import notices
from reconciler.web.proposals import review
from reconciler.web.visit import Screen, Tab, Visit

screen = Screen(Tab("find", phrase("Find"), "search"))


@screen.get("find")
def find(visit: Visit) -> Response:
    hits, errors = visit.ask(Search(visit.text("q")), reuse_on="poll") if visit.text("q") else Hits([], [])
    return visit.render("find.html", hits=hits, notices=notices(visit, errors), outline=visit.outline)


def _target(visit: Visit) -> str:
    if not visit.text("target"):
        raise Failure(Code.USAGE, visit.t("Give the address of a repository."))
    return visit.text("target")


@screen.post("look")
def look(visit: Visit) -> Response:
    """A POST, since it fetches from whatever address it is given."""
    target = _target(visit)
    contents = None if is_registry_name(target) else visit.ask(Browse(target, sizes=False))
    found = contents or visit.ask(LookUp(target))
    if isinstance(found, RemoteSkill):
        return visit.render("found_skill.html", found=found)
    if isinstance(found, RegistryServer):
        problems = notices(visit, [found.problem] if found.problem else [])
        return visit.render("found_server.html", found=found, facts=remote_details(found).more_facts, notices=problems)
    return visit.render("found_source.html", found=found)


@screen.post("install")
def install(visit: Visit) -> Response:
    target = _target(visit)
    request = replace(request_to_add(target), layer=visit.layer)
    return review(visit, request, visit.t("Install {name}", name=target))


@screen.post("install-picked")
def install_picked(visit: Visit) -> Response:
    target, picked = _target(visit), tuple(f"@{name}" for name in visit.fields.getlist("picked"))
    if not picked:
        raise Failure(Code.USAGE, visit.t("Nothing is selected."))
    return review(visit, AddSkills(target, more=picked, layer=visit.layer), visit.t("Install from {name}", name=target))


@screen.post("update")
def update(visit: Visit) -> Response:
    name = visit.text("name")
    title = visit.t("Update {name}", name=name) if name else visit.t("Check for updates")
    return review(visit, Update((name,) if name else ()), title)


@screen.post("remove-source")
def remove_source(visit: Visit) -> Response:
    name = visit.text("name")
    return review(visit, Remove(name, Kind.SOURCE), visit.t("Remove {name}", name=name))
