"""Keeps credentials out of everything that we print."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from reconciler.credentials import MASK, expression_spans, replace_spans, secret_name, spans_in, spans_of
from reconciler.model import Js, Server, Value

_SERVER_FIELDS = ("command", "args", "env", "cwd", "url", "headers")
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)


def printable(text: str, keep: str = "") -> str:
    """Spells out whatever would move the cursor, change colours, reorder or hide text."""
    if text.isascii() and text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)


def mask_text(text: str, known: Iterable[str] = ()) -> str:
    """For free text such as a server's stderr. `known` are values that must not show."""
    for secret in sorted({secret for secret in known if len(secret) > 3}, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return replace_spans(text, spans_in(text))


def mask_fields(fields: Mapping[str, Any] | None, *, found: bool) -> dict[str, Any] | None:
    """A server's fields as JSON. Of those `found` on disk, no literal `env` or `headers` value shows."""
    if fields is None:
        return None
    server = Server(**{key: fields[key] for key in _SERVER_FIELDS if key in fields})

    def mask(field: str, value: Value) -> Value:
        if isinstance(value, Js):
            return f"!!js {replace_spans(value.code, expression_spans(server, field, value, found))}"
        return replace_spans(value, spans_of(server, field, value, lambda _name, _text: found))

    masked = server.map(mask).fields()
    # An `extra` is free-form, but the rest (a timeout, a commit, an address) is ours.
    return {
        key: masked.get(key, _mask_extra(value, False) if key == "extra" else value) for key, value in fields.items()
    }


def _mask_extra(value: Any, hidden: bool) -> Any:
    if isinstance(value, Mapping):
        opaque = re.compile(r"(?:^|[_ ])(?:env|headers|entry|args)$", re.I)
        return {
            key: _mask_extra(item, hidden or secret_name(key) or bool(opaque.search(key)))
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_mask_extra(item, hidden) for item in value]
    if isinstance(value, bool | None):
        return value
    if hidden:
        return MASK
    return value if isinstance(value, int | float) else mask_text(str(value))
