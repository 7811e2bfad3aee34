"""Screens, and the visit that each of their views is given."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TypeVar, cast
from urllib.parse import urlencode

from markupsafe import Markup
from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from reconciler import ops
from reconciler.ops.outline import GetOutline, Outline, Place
from reconciler.ops.reading import LayerChoice
from reconciler.web.language import LANGUAGES, Translator, language_for
from reconciler.web.panel import Panel, Tab
from reconciler.web.templating import TEMPLATES

__all__ = ["Screen", "Tab", "View", "Visit"]

Answer = TypeVar("Answer")
View = Callable[["Visit"], Response]
_STICKY = ("layer", "lang", "theme")


class Screen:
    """Some routes that belong together."""

    def __init__(self, tab: Tab | None = None) -> None:
        self.tab = tab
        self.views: dict[tuple[str, str], View] = {}

    def get(self, route: str) -> Callable[[View], View]:
        return lambda view: self.views.setdefault(("GET", route), view)

    def post(self, route: str) -> Callable[[View], View]:
        return lambda view: self.views.setdefault(("POST", route), view)


class Visit(Translator):
    """One HTTP request. `fields` holds its query and its form."""

    def __init__(self, panel: Panel, request: Request, fields: ImmutableMultiDict[str, str]) -> None:
        super().__init__(language_for(fields.get("lang", ""), request.headers.get("accept-language", "")))
        self.panel, self.request, self.fields, self.workspace = panel, request, fields, panel.workspace
        self.purpose = request.headers.get("x-panel", "load")
        """Why the script asks: an `action`, a `refresh` after one, a `poll`, or a `filter` that is being typed."""

    def text(self, name: str) -> str:
        """A field of one line, or nothing."""
        return self.fields.get(name, "").strip()

    def number(self, name: str) -> int | None:
        text = self.text(name)
        return int(text) if text.isdecimal() and len(text) < 10 else None

    def ask(self, query: ops.Query[Answer], *, reuse_on: str | None = None) -> Answer:
        """For the purpose `reuse_on`, the last answer will do."""
        answer = self.panel.answers.get(query) if self.purpose == reuse_on else None
        if answer is None:
            answer = ops.ask(self.workspace, query)
        if reuse_on:
            self.panel.answers.put(query, answer)
        return cast(Answer, answer)

    @cached_property
    def outline(self) -> Outline:
        return self.ask(GetOutline())

    @property
    def place(self) -> Place:
        return self.outline.place(self.text("layer"))

    @property
    def layer(self) -> LayerChoice:
        """For a request. The default layer takes no look at the manifest."""
        return self.place.choice if self.text("layer") else LayerChoice()

    def url(self, route: str, **parameters: object) -> str:
        """A relative address that keeps the chosen layer, language and theme."""
        merged: Mapping[str, object] = {name: self.text(name) for name in _STICKY} | parameters
        query = urlencode({name: value for name, value in merged.items() if value}, doseq=True, errors="replace")
        return f"{route}?{query}" if query else route

    def render(self, template: str, status: int = 200, **values: object) -> Response:
        theme = self.text("theme") if self.text("theme") in ("light", "dark") else ""
        shared = {"visit": self, "t": self.t, "tn": self.tn, "url": self.url, "theme": theme, "languages": LANGUAGES}
        shared["short"] = self.workspace.machine.short
        page = TEMPLATES.get_template(template).render(shared | values)
        if self.purpose == "load" and self.request.method == "GET" and page.lstrip().startswith("<dialog"):
            tab = "skills" if template.startswith("skill") else "servers"
            return self.render("dialog_page.html", status, dialog=Markup(page), tab=tab)
        return HTMLResponse(page.encode(errors="replace"), status)  # a folder's name need not be UTF-8
