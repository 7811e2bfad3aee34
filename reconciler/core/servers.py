"""MCP servers, by their transport. All code goes by the fields of the three classes here."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

SERVER_NAME = re.compile(r"[A-Za-z0-9_-]{1,32}")
"""What a manifest accepts. An agent may ask for more."""


class Js:
    """A `!!js` expression. An agent may evaluate it; we never do."""

    def __init__(self, code: str) -> None:
        self.code = code

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Js) and other.code == self.code

    def __hash__(self) -> int:
        return hash(self.code)

    def __repr__(self) -> str:
        return f"!!js {self.code}"


Value = str | Js
"""Text in the manifest's syntax (see `references`), or an expression."""

Fields = Mapping[str, object]
"""A server as plain data, spelled as in a manifest."""


class Stdio(NamedTuple):
    """A server that the agent starts as a program."""

    command: Value
    args: tuple[Value, ...] = ()
    env: Mapping[str, Value] = {}
    cwd: Value | None = None


class Http(NamedTuple):
    """A server that answers at an address, over streamable HTTP."""

    url: Value
    headers: Mapping[str, Value] = {}


Transport = Stdio | Http
TEXT_FIELDS = (*Stdio._fields, *Http._fields)
"""The fields that hold text, and so can hold references and credentials."""
SHAPES = Stdio._field_defaults | Http._field_defaults
"""The default of each optional text field, which shows whether it is a list or a map."""
_UNSET: tuple[object, ...] = (None, (), [], {})


class Server(NamedTuple):
    """A server's definition, in no agent's terms."""

    transport: Transport | None
    """None for an entry, found in an agent's file, that has neither a command nor an address."""
    timeout: float | None = None
    enabled: bool = True
    extra: Mapping[str, Mapping[str, object]] = {}
    """By agent, keys that only its entry has."""
    misplaced: Fields = {}
    """Fields of another transport, which an entry found in an agent's file may have."""

    @staticmethod
    def from_fields(fields: Fields) -> "Server":
        """The inverse of `fields`."""
        given: dict[str, Any] = {key: value for key, value in fields.items() if value not in _UNSET}
        if "args" in given:
            given["args"] = tuple(given["args"])
        transport = None
        for kind in (Http, Stdio):
            if kind._fields[0] in given:
                transport = kind(**{key: given.pop(key) for key in kind._fields if key in given})
                break
        misplaced = {key: given.pop(key) for key in TEXT_FIELDS if key in given}
        return Server(transport, misplaced=misplaced, **given)

    def text_fields(self) -> dict[str, object]:
        """The transport's fields that are set."""
        if self.transport is None:
            return {}
        pairs = zip(self.transport._fields, self.transport, strict=True)
        return {key: list(value) if isinstance(value, tuple) else value for key, value in pairs if value}

    def fields(self) -> dict[str, object]:
        """All fields that differ from their defaults."""
        fields = self.text_fields()
        fields.update(self.misplaced)
        for key, default in self._field_defaults.items():
            if key != "misplaced" and getattr(self, key) != default:
                fields[key] = getattr(self, key)
        return fields

    def texts(self) -> Iterator[tuple[str, Value]]:
        return texts_in(self.text_fields())

    def map(self, change: Callable[[str, Value], Value]) -> "Server":
        """A copy with `change(address, text)` in place of each of `texts()`."""
        if self.transport is None:
            return self
        pairs = zip(self.transport._fields, self.transport, strict=True)
        values: list[Any] = [_mapped(field, value, change) for field, value in pairs]
        return self._replace(transport=type(self.transport)(*values))

    def with_extra(self, agent: str, keys: Mapping[str, object]) -> "Server":
        """A copy with more keys for this agent's entry."""
        return self._replace(extra={**self.extra, agent: {**self.extra.get(agent, {}), **keys}})

    @property
    def url(self) -> Value | None:
        return self.transport.url if isinstance(self.transport, Http) else None


def texts_in(fields: Fields) -> Iterator[tuple[str, Value]]:
    """Every piece of text in these fields, each with its address: `url`, `args.0`, `env.PORT`."""
    for field, value in fields.items():
        if field not in TEXT_FIELDS:
            continue
        if isinstance(value, str | Js):
            yield field, value
        elif isinstance(value, list | tuple):
            for index, item in enumerate(value):
                yield f"{field}.{index}", item
        elif isinstance(value, dict):
            for key, item in value.items():
                yield f"{field}.{key}", item


def map_texts(fields: Fields, change: Callable[[str, Value], Value]) -> dict[str, object]:
    """A copy of the fields, with `change(address, text)` in place of each piece of text."""
    return {field: _mapped(field, value, change) if field in TEXT_FIELDS else value for field, value in fields.items()}


def _mapped(field: str, value: object, change: Callable[[str, Value], Value]) -> object:
    if isinstance(value, str | Js):
        return change(field, value)
    if isinstance(value, list | tuple):
        return type(value)([change(f"{field}.{index}", item) for index, item in enumerate(value)])
    if isinstance(value, dict):
        return {key: change(f"{field}.{key}", item) for key, item in value.items()}
    return value
