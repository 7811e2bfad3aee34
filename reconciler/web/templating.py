"""The templates' environment, in which all that comes from outside stays text."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from reconciler.core.digests import sha256
from reconciler.core.masking import mask_text, printable
from reconciler.ops.list import summary_of
from reconciler.render.changes import SIGNS
from reconciler.web.connections import CONNECTION_STATUS
from reconciler.web.markdown import as_html, with_code


def _visible(value: object) -> object:
    """Autoescaping stops markup. This stops what would hide or reorder text."""
    return printable(value, keep="\n\r\t") if type(value) is str else value


def _element_id(*parts: object) -> str:
    """The same for the same thing on every refresh, whatever characters its name has."""
    return "e" + sha256(ascii(parts).encode())[:12]


TEMPLATES = Environment(
    loader=PackageLoader("reconciler.web"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_visible,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {"markdown": as_html, "masked": mask_text, "summary": summary_of, "with_code": with_code}
TEMPLATES.globals |= {"id_of": _element_id, "signs": SIGNS, "connection_status": CONNECTION_STATUS}
