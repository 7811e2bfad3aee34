"""Problems as the panel shows them: masked, with a button for each remedy that it can carry out."""

from collections.abc import Iterable, Sequence
from dataclasses import is_dataclass, replace
from typing import Any, NamedTuple

from starlette.responses import Response

from reconciler import ops
from reconciler.core.layers import LAYERED_KINDS
from reconciler.core.masking import mask_text
from reconciler.core.problems import Code, Fix, Problem, Remedy
from reconciler.ops.apply import Apply
from reconciler.ops.forget import Forget
from reconciler.ops.import_ import Import
from reconciler.ops.reading import LayerChoice
from reconciler.ops.toggle import Toggle
from reconciler.ops.update import Update
from reconciler.render.problems import advice_of, statement_of
from reconciler.web.language import phrase
from reconciler.web.panel import PendingRequest
from reconciler.web.visit import Visit

_LABELS = {
    Fix.OVERWRITE: phrase("Overwrite {name}"),
    Fix.REPLACE: phrase("Replace {name}"),
    Fix.SAVE_ONLY: phrase("Change only the manifest"),
    Fix.KEEP_LITERAL: phrase("{name} is no secret"),
    Fix.APPLY: phrase("Review what is pending"),
    Fix.APPLY_OVERWRITING: phrase("Let the manifest win"),
    Fix.START_MANIFEST: phrase("Import what I have"),
    Fix.FILL_MANIFEST: phrase("Import what I have"),
    Fix.IMPORT: phrase("Import {name}"),
    Fix.IMPORT_EDIT: phrase("Keep the edit of {name}"),
    Fix.SHARE: phrase("Give them to the other agents too"),
    Fix.FORGET: phrase("Stop managing {name}"),
    Fix.ENABLE: phrase("Switch {name} on"),
    Fix.DISABLE: phrase("Switch {name} off"),
    Fix.UPDATE: phrase("Update {name}"),
    Fix.REVIEW_UPDATE: phrase("Update {name}"),
    Fix.UPDATE_ALL: phrase("Check for updates"),
    Fix.EDIT: phrase("Edit {name}"),
    Fix.SET_SECRET: phrase("Set {name}"),
    Fix.LOG_IN: phrase("Sign in to {name}"),
    Fix.HISTORY: phrase("History"),
    Fix.UNDO_LATER: phrase("History"),
    Fix.SEARCH: phrase("Find"),
    Fix.SEE_COST: phrase("Cost"),
}
_ROUTES = {
    Fix.EDIT: ("get", "edit-skill"),
    Fix.SET_SECRET: ("get", "secret"),
    Fix.LOG_IN: ("post", "sign-in"),
    Fix.HISTORY: ("get", "changes"),
    Fix.UNDO_LATER: ("get", "changes"),
    Fix.SEARCH: ("get", "find"),
    Fix.SEE_COST: ("get", "cost"),
}
_FIELDS = {
    Fix.OVERWRITE: "overwrite",
    Fix.REPLACE: "overwrite",
    Fix.KEEP_LITERAL: "literal",
    Fix.SAVE_ONLY: "save_only",
    Fix.SHARE: "share",
}
_PARAMETERS = {Fix.SEARCH: "q", Fix.SEE_COST: "agent"}
_EVIDENT = (Fix.RENAME, Fix.GIVE_NAME, Fix.GIVE_DESCRIPTION, Fix.GIVE_COMMAND, Fix.SAY_TRANSPORT, Fix.LIST)
"""The form or the list that these point to is on the screen already."""


class Button(NamedTuple):
    """A remedy that one click carries out, or opens the plan of."""

    label: str
    method: str
    url: str


class Notice(NamedTuple):
    """A problem, ready to be shown."""

    message: str
    place: str
    advice: str
    """Its hint, and the remedies that take the command line."""
    buttons: Sequence[Button]


def notices(visit: Visit, problems: Iterable[Problem], request: ops.Request | None = None) -> list[Notice]:
    """`request` is the one that met them, which some remedies repeat."""
    return [_notice(visit, problem, request) for problem in problems]


def _notice(visit: Visit, problem: Problem, request: ops.Request | None) -> Notice:
    buttons = {remedy: _button(visit, problem, remedy, request) for remedy in problem.remedies}
    left = tuple(one for one, button in buttons.items() if not button and one.fix not in _EVIDENT)
    if problem.hint and not problem.hint.endswith((".", "?")):  # it is the start of a sentence, which the remedies end
        left = tuple(problem.remedies)
    place = visit.workspace.machine.short(problem.path) if problem.path else ""
    return Notice(
        statement_of(problem._replace(path=None), folds=True),
        place=f"{place}:{problem.line}" if place and problem.line else place,
        advice=mask_text(advice_of(problem._replace(remedies=left))),
        buttons=[button for button in buttons.values() if button],
    )


def _button(visit: Visit, problem: Problem, remedy: Remedy, request: ops.Request | None) -> Button | None:
    if remedy.fix not in _LABELS:
        return None
    name = remedy.subjects[0] if remedy.subjects else ""
    label = visit.t(_LABELS[remedy.fix], name=mask_text(name))
    if remedy.fix in _ROUTES:
        method, route = _ROUTES[remedy.fix]
        return Button(label, method, visit.url(route, **{_PARAMETERS.get(remedy.fix, "name"): name}))
    following = _repeated(remedy, request) or _another_request(problem, remedy, request)
    if not following:
        return None
    key = visit.panel.pending.add(PendingRequest(following, label))
    return Button(label, "post", visit.url("review", pending=key))


def _repeated(remedy: Remedy, request: ops.Request | None) -> ops.Request | None:
    """The same request, with one field set, or with the remedy's names added to it."""
    field = _FIELDS.get(remedy.fix, "")
    if not (is_dataclass(request) and hasattr(request, field)):
        return None
    changes: dict[str, Any] = {field: (*getattr(request, field), *remedy.subjects) if remedy.subjects else True}
    return replace(request, **changes)


def _another_request(problem: Problem, remedy: Remedy, request: ops.Request | None) -> ops.Request | None:
    names, layer = remedy.subjects, getattr(request, "layer", LayerChoice())
    kind = next((kind for kind in LAYERED_KINDS if problem.about and problem.about.kind is kind), None)
    match remedy.fix:
        case Fix.APPLY | Fix.APPLY_OVERWRITING:
            return Apply(overwrite=names)
        case Fix.START_MANIFEST | Fix.FILL_MANIFEST:
            return Import()
        case Fix.IMPORT | Fix.IMPORT_EDIT:
            return Import(names, kind=kind)
        case Fix.FORGET:
            return Forget(names[0], kind)
        case Fix.ENABLE | Fix.DISABLE:
            return Toggle(names, on=remedy.fix is Fix.ENABLE, layer=layer)
        case Fix.UPDATE | Fix.REVIEW_UPDATE | Fix.UPDATE_ALL:
            return Update(names)
    return None


def refusal(
    visit: Visit, problems: Sequence[Problem], request: ops.Request | None = None, again: Button | None = None
) -> Response:
    """A whole page if a page was asked for, so that it can mend itself once the cause is gone."""
    shown = notices(visit, problems, request)
    if again:
        shown[-1] = shown[-1]._replace(buttons=[*shown[-1].buttons, again])
    route = visit.request.url.path.rpartition("/")[2]
    is_page = visit.purpose != "action" or route in (tab.route for tab in visit.panel.tabs)
    template = "trouble.html" if is_page and visit.request.method == "GET" else "problems.html"
    status = {Code.OVER_LIMIT: 413, Code.STALE: 409}.get(problems[0].code, 422)
    return visit.render(template, status, notices=shown, tab=route)
