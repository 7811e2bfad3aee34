"""The templates' environment, in which all that comes from outside stays text."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from reconciler.core.masking import printable


def _visible(value: object) -> object:
    """Autoescaping stops markup. This stops what would hide or reorder text."""
    return printable(value, keep="\n\r\t") if type(value) is str else value


TEMPLATES = Environment(
    loader=PackageLoader("reconciler.web"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_visible,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
