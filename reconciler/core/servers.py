"""MCP servers, by their transport. All code goes by the fields of the classes here."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from reconciler.core.tools import ToolSwitches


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
    """A server that answers at an address, over streamable HTTP unless its `Server` says otherwise."""

    url: Value
    headers: Mapping[str, Value] = {}


class OAuth(NamedTuple):
    """How to sign in to a server. With no `client_id`, the client registers itself."""

    client_id: Value | None = None
    client_secret: Value | None = None
    scopes: tuple[str, ...] = ()
    callback_port: int | None = None

    @staticmethod
    def from_field(field: object) -> "OAuth":
        given: dict[str, Any] = dict(field) if isinstance(field, Mapping) else {}
        return OAuth(**{**given, "scopes": tuple(given.get("scopes", ()))})

    def as_field(self) -> dict[str, object] | bool:
        return _that_are_set(self._asdict()) or True


Transport = Stdio | Http
TRANSPORT_FIELDS = (*Stdio._fields, *Http._fields)
"""The fields that every agent's entries have, under these names or others."""
TEXT_FIELDS = (*TRANSPORT_FIELDS, "oauth")
"""The fields that hold text, and so can hold references and credentials."""
SHAPES = Stdio._field_defaults | Http._field_defaults
"""The default of each optional field of a transport, which shows whether it is a list or a map."""
SSE = "sse"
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
    sse: bool = False
    """Its address speaks the older transport, of server-sent events. As a field, this is `transport: sse`."""
    oauth: OAuth | None = None
    tools: ToolSwitches = {}

    @staticmethod
    def from_fields(fields: Fields) -> "Server":
        """The inverse of `fields`."""
        given: dict[str, Any] = {key: value for key, value in fields.items() if value not in _UNSET}
        if "args" in given:
            given["args"] = tuple(given["args"])
        sse, oauth = given.pop("transport", None) == SSE, given.pop("oauth", None)
        transport = None
        for kind in (Http, Stdio):
            if kind._fields[0] in given:
                transport = kind(**{key: given.pop(key) for key in kind._fields if key in given})
                break
        misplaced = {key: given.pop(key) for key in TRANSPORT_FIELDS if key in given}
        return Server(
            transport, misplaced=misplaced, sse=sse, oauth=OAuth.from_field(oauth) if oauth else None, **given
        )

    def transport_fields(self) -> dict[str, object]:
        """Those that are set."""
        return _that_are_set(self.transport._asdict()) if self.transport else {}

    def text_fields(self) -> dict[str, object]:
        """Those that are set."""
        fields = self.transport_fields()
        if self.oauth is not None:
            fields["oauth"] = self.oauth.as_field()
        return fields

    def fields(self) -> dict[str, object]:
        """All fields that differ from their defaults."""
        fields = self.text_fields()
        fields.update(self.misplaced)
        if self.sse:
            fields["transport"] = SSE
        for key in ("tools", "timeout", "enabled", "extra"):
            if getattr(self, key) != self._field_defaults[key]:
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
        oauth = self.oauth and OAuth.from_field(_mapped("oauth", self.oauth.as_field(), change))
        return self._replace(transport=type(self.transport)(*values), oauth=oauth)

    def with_extra(self, agent: str, keys: Mapping[str, object]) -> "Server":
        """A copy with more keys for this agent's entry."""
        return self._replace(extra={**self.extra, agent: {**self.extra.get(agent, {}), **keys}})

    @property
    def url(self) -> Value | None:
        return self.transport.url if isinstance(self.transport, Http) else None

    @property
    def sends_authorization(self) -> bool:
        """Whether it has that header, which signing in would replace."""
        return isinstance(self.transport, Http) and "authorization" in map(str.lower, self.transport.headers)


def _that_are_set(values: Mapping[str, object]) -> dict[str, object]:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items() if value}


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
                if _is_text(field, key):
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
        return {key: change(f"{field}.{key}", item) if _is_text(field, key) else item for key, item in value.items()}
    return value


def _is_text(field: str, key: str) -> bool:
    return field != "oauth" or key in ("client_id", "client_secret")


def looks_like_sse(url: str) -> bool:
    """Whether the address ends in `/sse`, as those of the older transport do by custom."""
    return url.partition("?")[0].rstrip("/").endswith("/sse")
