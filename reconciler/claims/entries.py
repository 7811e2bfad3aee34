"""Reading and writing the server entries that most agents share the shape of."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from reconciler.core.problems import Code, Failure
from reconciler.core.references import Part, Ref, parse, unparse
from reconciler.core.servers import Js, Server, Value

Reader = Callable[[Any], Value]
"""From a value in an agent's syntax to ours. Raises `Failure` for one that has no equal."""


def reader(reference: str) -> Reader:
    """For a syntax whose references match this pattern: its last group is the default, if it has several."""

    def read(value: Any) -> Value:
        if not isinstance(value, str):
            raise Failure(Code.UNSUPPORTED, "not text")
        if "$" not in value:
            return value
        parts: list[Part] = []
        position = 0
        for match in re.finditer(reference, value):
            default = match.groups()[-1] if len(match.groups()) > 1 else None
            parts += [value[position : match.start()], Ref(next(filter(None, match.groups())), default)]
            position = match.end()
        return unparse([*parts, value[position:]])

    return read


def read_entry(entry: Any, agent: str, read: Reader, milliseconds: str | None = None, types: str = "type") -> Server:
    """Never fails and never drops: whatever our model has no place for lands in `extra`."""
    if not isinstance(entry, dict):
        return Server(extra={agent: {"entry": entry}})
    fields: dict[str, Any] = {}
    extra = {}
    for key, value in entry.items():
        try:
            if key in ("command", "url", "cwd"):
                fields[key] = read(value) or None
            elif key == "args" and isinstance(value, list):
                fields[key] = tuple([read(item) for item in value])
            elif key in ("env", "headers") and isinstance(value, dict):
                fields[key] = {name: read(item) for name, item in value.items()}
            elif key == milliseconds and type(value) in (int, float) and value > 0:
                fields["timeout"] = seconds(value / 1000)
            elif key != types or value not in (("http", "streamable-http") if "url" in entry else ("stdio",)):
                extra[key] = value
        except Failure:
            extra[key] = value
    return Server(**fields, extra={agent: extra} if extra else {})


def seconds(value: float) -> float:
    return int(value) if value == int(value) else round(value, 3)


def spelled(server: Server, reference: Callable[[str, Ref], str], expands: str | None) -> dict[str, Any]:
    """The definition's text fields in an agent's syntax, refusing literal text that it `expands`."""

    def spell(field: str, value: Value) -> str:
        if isinstance(value, Js):
            raise Failure(
                Code.UNSUPPORTED, f"only dsh can evaluate the !!js in {field}", hint="Write ${VARIABLE} there"
            )
        if "$" not in value:
            return value
        parts = parse(value)
        for part, following in zip(parts, [*parts[1:], ""], strict=True):
            text = part + "$" * isinstance(following, Ref) if isinstance(part, str) else part.default or ""
            if expands and re.search(expands, text):
                raise Failure(
                    Code.UNSUPPORTED,
                    f"it would expand the literal `$` text in {field}",
                    hint="Pass that text in a variable",
                )
        return "".join([part if isinstance(part, str) else reference(field, part) for part in parts])

    return server.map(spell)._replace(timeout=None, enabled=True, extra={}).fields()


def with_extra(entry: dict[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    if clash := sorted(entry.keys() & extra.keys()):
        raise Failure(Code.UNSUPPORTED, f"`extra` repeats {clash[0]}", hint="Set it in one place")
    return entry | dict(extra)


def has_expression(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(has_expression, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Js)
