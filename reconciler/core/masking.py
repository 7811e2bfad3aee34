"""Keeps credentials out of everything that we print."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

from reconciler.core import credentials
from reconciler.core.changes import Change
from reconciler.core.credentials import MASK, expression_spans, harmless, replace_spans, secret_name, spans_in, spans_of
from reconciler.core.references import refs_in
from reconciler.core.servers import Js, Server, Value

_SERVER_FIELDS = ("command", "args", "env", "cwd", "url", "headers")
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff\U000e0000-\U000e007f]"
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

    masked = {**fields, **server.map(mask).fields()}
    # The rest (a timeout, a commit, a switch) is ours, and holds no free text.
    return masked | {key: _mask_free(fields[key], found) for key in ("extra", "from", "address") if key in fields}


def mask_sides(change: Change) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
    return mask_fields(change.before, found=not change.declared), mask_fields(change.after, found=False)


def _mask_free(value: Any, found: bool, name: str = "", hidden: bool = False) -> Any:
    """Data of any shape. All is `hidden` below a secret's name and, if `found`, below what a server would get."""
    hidden = hidden or (found and bool(re.search(r"(?i)(?:envs?|environment|headers|entry|args)$", name)))
    secret = hidden or secret_name(name)
    if isinstance(value, Mapping):
        return {key: _mask_free(item, found, str(key), secret) for key, item in value.items()}
    if isinstance(value, list | tuple):
        flags = map(credentials.flag_of, [None, *value], value)
        return [_mask_free(item, found, flag, secret) for flag, item in zip(flags, value, strict=True)]
    if isinstance(value, str):
        return replace_spans(value, credentials.whole(value) if hidden else credentials.argument_spans(name, value))
    if isinstance(value, bool | None) or (isinstance(value, int | float) and not secret):
        return value
    return MASK if secret else mask_text(str(value))


def secrets_of(server: Server, variables: Mapping[str, str]) -> Iterator[str]:
    """Every secret that the server could echo, in the spellings that a log would give it."""
    referenced = {ref.name for _, value in server.values() for ref in refs_in(value)}
    values = [
        value
        for name, value in variables.items()
        if (secret_name(name) and not harmless(name, value))
        or (name in referenced and not (harmless(name, value) and "/" in value))
    ]
    for field, value in server.values():
        spans = spans_of(server, field, str(value), lambda name, text: not harmless(name, text))
        values += [str(value)[start:end] for start, end in spans]
    for secret in values:
        yield from (*secret.splitlines(), json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace"))
