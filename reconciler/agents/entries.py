"""Reading a server's entry, in the shape that all agents share."""

import re
from collections.abc import Callable, Container, Mapping
from typing import NamedTuple

from reconciler.core.problems import Code, Failure
from reconciler.core.references import Part, Ref, unparse
from reconciler.core.servers import SHAPES, TRANSPORT_FIELDS, Server, Value

Entry = dict[str, object]
"""A server as an agent's file holds it."""
ValueReader = Callable[[object], Value]
"""From a value in an agent's syntax to ours. Raises `Failure` for one that has no equal."""
_BRIDGED_FIELDS = {"transport": "it has no SSE", "oauth": "it cannot sign in", "tools": "its entry cannot switch tools"}


class TimeoutKey(NamedTuple):
    """Where an entry has its timeout, if anywhere, and in which unit."""

    key: str | None
    in_seconds: bool = False

    def written(self, server: Server) -> Entry:
        if not (self.key and server.timeout):
            return {}
        return {self.key: server.timeout if self.in_seconds else round(server.timeout * 1000)}


def value_reader(reference: str) -> ValueReader:
    """For a syntax whose references match this pattern (see `References.pattern`)."""

    def read_value(value: object) -> Value:
        if not isinstance(value, str):
            raise Failure(Code.INVALID_SERVER, "not text")
        if "$" not in value and not re.search(reference, value):
            return value
        parts: list[Part] = []
        position = 0
        for match in re.finditer(reference, value):
            name = next(filter(None, match.groups()))
            default = match.groups()[-1] if len(match.groups()) > 1 else None
            parts += [value[position : match.start()], Ref(name, default)]
            position = match.end()
        return unparse([*parts, value[position:]])

    return read_value


def read_entry(
    entry: object, agent: str, read_value: ValueReader, timeout: TimeoutKey, type_key: str = "type"
) -> Server:
    """Never fails and never drops: whatever our model has no place for lands in `extra`."""
    if not isinstance(entry, dict):
        return Server(None, extra={agent: {"entry": entry}})
    usual_types = ("http", "streamable-http") if "url" in entry else ("stdio",)
    fields: dict[str, object] = {}
    extra = {}
    for key, value in entry.items():
        if key in TRANSPORT_FIELDS:
            try:
                fields[key] = _read_text_field(key, value, read_value)
            except Failure:
                extra[key] = value
        elif key == timeout.key and type(value) in (int, float) and value > 0:
            fields["timeout"] = tidy_seconds(value if timeout.in_seconds else value / 1000)
        elif key != type_key or value not in usual_types:
            extra[key] = value
    if extra:
        fields["extra"] = {agent: extra}
    return Server.from_fields(fields)


def _read_text_field(field: str, value: object, read_value: ValueReader) -> object:
    shape = SHAPES.get(field)
    if shape is None:
        return read_value(value) or None
    if isinstance(shape, tuple) and isinstance(value, list):
        return [read_value(item) for item in value]
    if isinstance(shape, dict) and isinstance(value, dict):
        return {name: read_value(item) for name, item in value.items()}
    raise Failure(Code.INVALID_SERVER, "another shape")


def tidy_seconds(value: float) -> float:
    return int(value) if value == int(value) else round(value, 3)


class NeedsBridge(Exception):
    """The agent's own entry cannot say something that the bridge can do. The text is the reason."""


def refuse_other_fields(server: Server, written: Container[str]) -> None:
    """A field that a writer does not know must never be dropped in silence: it may be one that limits access."""
    for field in server.fields():
        if field in _BRIDGED_FIELDS and field not in written:
            raise NeedsBridge(_BRIDGED_FIELDS[field])
        if field not in written:
            raise cannot(f"it has no `{field}`", "Remove that")


def with_extra_keys(entry: Entry, extra: Mapping[str, object]) -> Entry:
    merged = dict(entry)
    for key, value in extra.items():
        own = merged.get(key)
        if key in ("oauth", "auth") and isinstance(own, dict) and isinstance(value, dict):
            merged[key] = with_extra_keys(own, value)
        elif key in merged:
            raise cannot(f"`extra` repeats {key}", "Set it in one place")
        else:
            merged[key] = value
    return merged


def cannot(reason: str, way_out: str) -> Failure:
    """The failure for something that an agent cannot express. The caller names the server and the agent."""
    return Failure(Code.UNSUPPORTED, reason, hint=way_out)
