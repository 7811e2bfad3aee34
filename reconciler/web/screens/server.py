"""One server in full."""

from starlette.responses import Response

from reconciler.core.changes import flattened
from reconciler.core.layers import Kind
from reconciler.core.masking import mask_fields
from reconciler.ops.overview import GetDetail
from reconciler.ops.rows import Row
from reconciler.ops.secret import ListSecrets
from reconciler.render.changes import as_shown
from reconciler.web.health import health_of
from reconciler.web.problems import notices
from reconciler.web.visit import Screen, Visit

screen = Screen()


@screen.get("server")
def server(visit: Visit) -> Response:
    overview, row, reasons, _ = visit.ask(GetDetail(Kind.SERVER, visit.text("name"), visit.text("layer")))
    health = health_of(visit, overview, row, visit.panel.live_servers(visit.request))
    variables = visit.ask(ListSecrets()) if overview.outline.exists else []
    return visit.render(
        "server.html",
        overview=overview,
        row=row,
        reasons=reasons,
        health=health,
        advice=notices(visit, health.advice),
        signs_in=row.server and row.server.oauth is not None,
        settings=_settings(row),
        variables=[variable for variable in variables if row.name in variable.servers],
    )


def _settings(row: Row) -> dict[str, str]:
    fields = mask_fields(row.server.fields(), found=not row.item.setting.definition) if row.server else None
    return {key: as_shown(value) for key, value in flattened(fields) if not key.startswith(("tools.", "enabled"))}
