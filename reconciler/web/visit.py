"""Screens, and the visit that each of their views is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from reconciler import ops
from reconciler.web.language import LANGUAGES, Translator, language_for
from reconciler.web.live import LiveServers
from reconciler.web.templating import TEMPLATES

Answer = TypeVar("Answer")
View = Callable[["Visit"], Response]
_STICKY = ("layer", "lang", "theme")


class Tab(NamedTuple):
    """A screen's place in the navigation."""

    route: str
    title: str
    icon: str


class Screen:
    """Some routes that belong together."""

    def __init__(self, tab: Tab | None = None) -> None:
        self.tab = tab
        self.views: dict[tuple[str, str], View] = {}

    def get(self, route: str) -> Callable[[View], View]:
        return lambda view: self.views.setdefault(("GET", route), view)

    def post(self, route: str) -> Callable[[View], View]:
        return lambda view: self.views.setdefault(("POST", route), view)


@dataclass
class Panel:
    """What all visits share."""

    workspace: ops.Workspace
    tabs: Sequence[Tab]
    is_framed: bool
    live_servers: LiveServers
    activities: list[str] = field(default_factory=list)


class Visit(Translator):
    """One HTTP request. `fields` holds its query and its form."""

    def __init__(self, panel: Panel, request: Request, fields: ImmutableMultiDict[str, str]) -> None:
        super().__init__(language_for(fields.get("lang", ""), request.headers.get("accept-language", "")))
        self.panel, self.request, self.fields, self.workspace = panel, request, fields, panel.workspace

    def text(self, name: str) -> str:
        """A field of one line, or nothing."""
        return self.fields.get(name, "").strip()

    def ask(self, query: ops.Query[Answer]) -> Answer:
        return ops.ask(self.workspace, query)

    def url(self, route: str, **parameters: object) -> str:
        """A relative address that keeps the chosen layer, language and theme."""
        merged: Mapping[str, object] = {name: self.text(name) for name in _STICKY} | parameters
        query = urlencode({name: value for name, value in merged.items() if value}, doseq=True, errors="replace")
        return f"{route}?{query}" if query else route

    def render(self, template: str, status: int = 200, **values: object) -> Response:
        theme = self.text("theme") if self.text("theme") in ("light", "dark") else ""
        shared = {"visit": self, "t": self.t, "tn": self.tn, "url": self.url, "theme": theme, "languages": LANGUAGES}
        return HTMLResponse(TEMPLATES.get_template(template).render(shared | values), status)
