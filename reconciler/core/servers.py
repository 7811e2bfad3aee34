"""What a manifest talks about: servers, skills and their flags. No I/O."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

SERVER_NAME = re.compile(r"[A-Za-z0-9_-]{1,32}")


class Js:
    """A `!!js` expression: dsh evaluates it, we never do."""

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


class Server(NamedTuple):
    command: Value | None = None
    args: tuple[Value, ...] = ()
    env: Mapping[str, Value] = {}
    cwd: Value | None = None
    url: Value | None = None
    headers: Mapping[str, Value] = {}
    timeout: float | None = None
    enabled: bool = True
    extra: Mapping[str, Mapping[str, Any]] = {}

    def fields(self) -> dict[str, Any]:
        """The fields that differ from their defaults, as the manifest spells them."""
        return {
            key: list(value) if key == "args" else value  # type: ignore[arg-type]
            for (key, default), value in zip(self._field_defaults.items(), self, strict=True)
            if value != default
        }

    def values(self) -> Iterator[tuple[str, Value]]:
        """Everything that can hold a reference, each with its field: `url`, `args.0`, `env.PORT`."""
        for field, value in (("command", self.command), ("cwd", self.cwd), ("url", self.url)):
            if value is not None:
                yield field, value
        for index, value in enumerate(self.args):
            yield f"args.{index}", value
        for key, value in self.env.items():
            yield f"env.{key}", value
        for key, value in self.headers.items():
            yield f"headers.{key}", value

    def map(self, change: Callable[[str, Value], Value]) -> "Server":
        """A copy with `change(field, value)` in place of each of `values()`."""
        return Server(
            None if self.command is None else change("command", self.command),
            tuple([change(f"args.{index}", value) for index, value in enumerate(self.args)]),
            {key: change(f"env.{key}", value) for key, value in self.env.items()},
            None if self.cwd is None else change("cwd", self.cwd),
            None if self.url is None else change("url", self.url),
            {key: change(f"headers.{key}", value) for key, value in self.headers.items()},
            self.timeout,
            self.enabled,
            self.extra,
        )


Fields = Mapping[str, object]
"""A server as plain data, spelled as in a manifest: what `Server.fields` returns."""

TEXT_FIELDS = ("command", "args", "env", "cwd", "url", "headers")
"""The fields that hold text, and so can hold references and credentials."""


def texts_in(fields: Fields) -> Iterator[tuple[str, Value]]:
    """Every piece of text in these fields, each with its address: `url`, `args.0`, `env.PORT`."""
    for field, value in fields.items():
        if field not in TEXT_FIELDS:
            continue
        if isinstance(value, str | Js):
            yield field, value
        elif isinstance(value, list | tuple):
            yield from ((f"{field}.{index}", item) for index, item in enumerate(value))
        elif isinstance(value, dict):
            yield from ((f"{field}.{key}", item) for key, item in value.items())


def map_texts(fields: Fields, change: Callable[[str, Value], Value]) -> dict[str, object]:
    """A copy of the fields, with `change(address, text)` in place of each piece of text."""
    changed = dict(fields)
    for field, value in fields.items():
        if field not in TEXT_FIELDS:
            continue
        if isinstance(value, str | Js):
            changed[field] = change(field, value)
        elif isinstance(value, list | tuple):
            changed[field] = type(value)(change(f"{field}.{index}", item) for index, item in enumerate(value))
        elif isinstance(value, dict):
            changed[field] = {key: change(f"{field}.{key}", item) for key, item in value.items()}
    return changed
