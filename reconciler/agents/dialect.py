"""Servers to and from one agent's entries, as its `EntryFormat` describes them."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from reconciler.agents.entries import (
    Entry,
    NeedsBridge,
    TimeoutKey,
    cannot,
    read_entry,
    refuse_other_fields,
    value_reader,
)
from reconciler.agents.lifting import Bridged, lifted, shown_fields
from reconciler.agents.own_forms import own_keys
from reconciler.agents.spec import AgentSpec
from reconciler.core.problems import Code, Fix, Problem
from reconciler.core.references import NAME, Part, Ref, parse, refs_in
from reconciler.core.servers import (
    TEXT_FIELDS,
    TRANSPORT_FIELDS,
    Fields,
    Http,
    Js,
    Server,
    Stdio,
    Transport,
    Value,
    map_texts,
)
from reconciler.core.slots import MEANING, KeyPath

_USUAL_KEYS = frozenset((*TRANSPORT_FIELDS, "type", "transport", "timeout", "enabled", "disabled"))


class Dialect:
    """Reads and writes one agent's entries. It is pure: the same server always gives the same entry."""

    def __init__(self, spec: AgentSpec) -> None:
        self.spec = spec
        self.format = spec.entries
        self._timeout = TimeoutKey(self.format.timeout_key, self.format.timeout_in_seconds)
        self._field_for = {**self.format.aliases, **{key: field for field, key in self.format.keys.items()}}
        self.read_value = value_reader(self.format.references.pattern)
        self._off = self.format.off or self.format.also_off
        named_keys = (self.format.timeout_key, self._off and self._off[0], self.format.references.bearer_key)
        self._known_keys = _USUAL_KEYS.union(self._field_for, self.format.settings, filter(None, named_keys))
        if self.format.shape:
            self._known_keys |= self.format.shape.keys
        self._own_variables = tuple(spec.servers.team_paths) if spec.servers else ()

    # Reading

    def read(self, entry: object) -> Server:
        enabled = True
        if isinstance(entry, dict) and self.format.shape:
            from reconciler.agents.shapes import to_usual

            entry = to_usual(self.format.shape, entry)
        if isinstance(entry, dict) and not entry.keys().isdisjoint(self._field_for):
            renamed = {key: field for key, field in self._field_for.items() if field not in entry}
            entry = {renamed.get(key, key): value for key, value in entry.items()}
        if isinstance(entry, dict) and self._off and isinstance(entry.get(self._off[0]), bool):
            entry = dict(entry)
            enabled = entry.pop(self._off[0]) is not self._off[1]
        server = read_entry(entry, self.spec.name, self.read_value, self._timeout)
        if self.format.references.bearer_key:
            server = self._with_bearer_header(server, self.format.references.bearer_key)
        return server if enabled else server._replace(enabled=False)

    def _with_bearer_header(self, server: Server, key: str) -> Server:
        extra = dict(server.extra.get(self.spec.name, {}))
        variable, http = extra.pop(key, None), server.transport
        if not (isinstance(variable, str) and isinstance(http, Http)):
            return server
        headers = {**http.headers, "Authorization": f"Bearer {Ref(variable)}"}
        return server._replace(transport=http._replace(headers=headers), extra={self.spec.name: extra} if extra else {})

    def server_in(self, entry: object) -> tuple[Server, Bridged | None]:
        """What an entry comes to, in a manifest's terms. See `lifted`."""
        return lifted(self.read(entry), self.spec.name, self.format)

    def meaning(self, entry: object, version: int = MEANING) -> Fields:
        """What an entry says, as we read it in that version."""
        if not isinstance(entry, dict):
            return self.read(entry).fields()
        if self.format.url_needs_type and "url" in entry and "type" not in entry:
            entry = {**entry, "type": "missing"}
        unread = {key: entry[key] for key, since in self.format.read_since.items() if since > version and key in entry}
        if not unread:
            return self.read(entry).fields()
        rest = {key: value for key, value in entry.items() if key not in unread}
        return self.read(rest).with_extra(self.spec.name, unread).fields()

    def shown(self, fields: Fields) -> Fields:
        """See `Document.shown`."""
        if self.spec.servers and self.spec.servers.merging and fields.keys() <= {"enabled"}:
            return {}
        return shown_fields(fields, self.spec.name, self.format)

    # Keys that the agent saves

    def free_keys(self, entry: object) -> tuple[KeyPath, ...]:
        """The path of each value under a key that says nothing of how the server runs."""
        if not isinstance(entry, dict) or self._known_keys.issuperset(entry):
            return ()
        return tuple(_leaves({key: value for key, value in entry.items() if key not in self._known_keys}))

    def own_part(self, entry: object, own_keys: Collection[KeyPath]) -> object:
        for path in self.free_keys(entry):
            if path not in own_keys:
                entry = _without(entry, path)
        return entry

    def with_agents_keys(self, entry: object, old: object, own_keys: Collection[KeyPath]) -> object:
        theirs = [path for path in self.free_keys(old) if path not in own_keys]
        for path in self._that_suit(theirs, entry, old) if theirs else ():
            entry = _with_default(entry, path, old)
        return entry

    @property
    def _token_key(self) -> str | None:
        """The key under which the agent saves a server's tokens, if it keeps them in the entry."""
        sign_in, servers = self.format.sign_in, self.spec.servers
        if sign_in and servers and sign_in.token_in_record and sign_in.token_file == servers.user.file:
            return sign_in.token_in_record[0]
        return None

    def _that_suit(self, paths: list[KeyPath], entry: object, old: object) -> list[KeyPath]:
        """Those of the `old` entry's keys that the new one may have.

        Some agents refuse the keys of an address beside a command. A token, or a way to sign in, is only for its origin.
        """
        sign_in = self.format.sign_in
        transport, earlier = (self.server_in(one)[0].transport for one in (entry, old))
        sign_ins = [path for path in paths if path[0] in (self._token_key, *self.format.remote_keys)]
        if sign_ins and _origin(transport) != _origin(earlier):
            paths = [path for path in paths if path not in sign_ins]
        if type(transport) is not type(earlier):
            return [path for path in paths if path[0] in self.format.approvals]
        if type(self.read(entry).transport) is type(self.read(old).transport):  # both or neither start the bridge
            return paths
        for_an_address = {*self.format.remote_keys, *(sign_in.keys if sign_in else ())}
        return [path for path in paths if path[0] not in for_an_address]

    # Writing

    def write(self, server: Server) -> Entry:
        """The entry without `extra`. Raises `NeedsBridge`, or `Failure` for what not even the bridge can do."""
        assert server.transport
        self.check(server)
        entry: Entry = {}
        if type(server.transport) in self.format.types:
            entry["type"] = self.format.types[type(server.transport)]
        server, bearer = self._without_bearer_header(server)
        for field, value in map_texts(server.transport_fields(), self.spell).items():
            entry[self.format.keys.get(field, field)] = value
        entry |= bearer | own_keys(self.format, server, self.spell) | self.last_keys(server)
        if not self.format.shape:
            return entry
        from reconciler.agents.shapes import from_usual

        return from_usual(self.format.shape, entry)

    def _without_bearer_header(self, server: Server) -> tuple[Server, Entry]:
        """The server, and the key that stands for that header if the agent has one."""
        key, http = self.format.references.bearer_key, server.transport
        if not (key and isinstance(http, Http)):
            return server, {}
        headers = dict(http.headers)
        match = re.fullmatch(rf"Bearer \$\{{({NAME})\}}", str(headers.pop("Authorization", "")))
        return (server._replace(transport=http._replace(headers=headers)), {key: match[1]}) if match else (server, {})

    def last_keys(self, server: Server) -> Entry:
        """The timeout, and the key that says that it is off."""
        off = dict([self._off]) if self._off and not server.enabled else {}
        return {**self._timeout.written(server), **off}

    def check(self, server: Server) -> None:
        refuse_other_fields(server, (*TEXT_FIELDS, "transport", "tools", "timeout", "enabled", "extra"))
        if server.timeout and server.timeout < self.format.shortest_timeout:
            raise cannot(f"it ignores a timeout under {self.format.shortest_timeout:g} s", "Raise it")
        if any(map(_has_expression, server.extra.get(self.spec.name, {}).values())):
            raise cannot("it cannot evaluate the !!js in `extra`", "Write a plain value there")
        if not isinstance(server.transport, Stdio):
            return
        for key in server.extra.get(self.spec.name, {}):
            if key in self.format.remote_keys:
                raise cannot(f"`{key}` in `extra` is only for an entry with an address", "Remove it")
        if server.transport.cwd and not self.format.has_cwd:
            raise NeedsBridge("it has no `cwd`")
        for key in server.transport.env:
            if self.format.dropped_env and re.fullmatch(self.format.dropped_env, key):
                raise NeedsBridge(f"it drops {key} from `env`")

    def spell(self, field: str, value: Value) -> str:
        """One piece of text in the agent's syntax."""
        if isinstance(value, Js):
            raise cannot(f"it cannot evaluate the !!js in {field}", "Write ${VARIABLE} there")
        expands = self.format.references.expands
        if "$" not in value and not (expands and re.search(expands, value)):
            return value
        parts = parse(value)
        if expands and any(re.search(expands, text) for text in _literal_texts(parts)):
            raise NeedsBridge(f"it would expand the literal {'`$`' if '$' in value else '`{`'} text in {field}")
        return "".join([part if isinstance(part, str) else self.spell_reference(field, part) for part in parts])

    def spell_reference(self, field: str, ref: Ref) -> str:
        references = self.format.references
        if references.blanked and field.startswith(Http._fields) and re.fullmatch(references.blanked, ref.name):
            raise NeedsBridge(f"it blanks {ref.name} in {field}")
        if str(ref) in self._own_variables:
            return str(ref)
        if references.plain is None:
            raise NeedsBridge(f"it cannot expand a variable in {field}")
        if ref.default is None:
            return references.plain.format(name=ref.name)
        if references.with_default is None:
            raise NeedsBridge(f"it has no default for the reference in {field}")
        return references.with_default.format(name=ref.name, default=ref.default)

    def caveats(self, name: str, server: Server, variables: Mapping[str, str]) -> Iterator[Problem]:
        """What will differ from the definition, although the agent runs the server."""
        title, twice = self.spec.title, self.format.references.expanded_twice_in
        if server.timeout and not self.format.timeout_key:
            yield Problem(Code.UNSUPPORTED, f"{title} has no timeout, so server {name} runs without")
        if not twice:
            return
        for ref in (ref for field, value in server.texts() if field.startswith(twice) for ref in refs_in(value)):
            if re.search(r"\$[\w{]", variables.get(ref.name, "")):
                message = f"{title} will damage the value of {ref.name} for server {name}: it holds a `$`"
                yield Problem(Code.UNSUPPORTED, message, remedies=(Fix.SET_SECRET.of(ref.name),))


def _origin(transport: Transport | None) -> object:
    """The scheme, host and port of an address, or its whole text where a reference hides them."""
    if not isinstance(transport, Http):
        return None
    from urllib.parse import urlsplit

    with suppress(ValueError):
        address = urlsplit(str(transport.url))
        if address.hostname and "$" not in address.netloc:
            return address.scheme, address.hostname, address.port or {"http": 80, "https": 443}.get(address.scheme)
    return transport.url


def _literal_texts(parts: Sequence[Part]) -> Iterator[str]:
    """The text around references, each with the `$` of the one that follows it, and their defaults."""
    for part, following in zip(parts, [*parts[1:], ""], strict=True):
        if isinstance(part, Ref):
            yield part.default or ""
        else:
            yield part + "$" if isinstance(following, Ref) else part


def _has_expression(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_has_expression, value.values()))
    return any(map(_has_expression, value)) if isinstance(value, list) else isinstance(value, Js)


def _leaves(data: Mapping[str, object]) -> Iterator[KeyPath]:
    for key, value in data.items():
        if isinstance(value, dict) and value:
            yield from ((key, *path) for path in _leaves(value))
        else:
            yield (key,)


def _without(data: object, path: KeyPath) -> Entry:
    """A copy without one value, and without the maps that held only that."""
    assert isinstance(data, dict)
    key, rest = path[0], path[1:]
    inner = _without(data[key], rest) if rest else None
    return {**data, key: inner} if inner else {name: value for name, value in data.items() if name != key}


def _with_default(data: object, path: KeyPath, old: object) -> object:
    """A copy with one value of `old`, unless the data has its own there."""
    if not (path and isinstance(data, dict) and isinstance(old, dict)):
        return data
    key, rest = path[0], path[1:]
    if not rest:
        return {**data, key: data.get(key, old[key])}
    return {**data, key: _with_default(data.get(key, {}), rest, old[key])}
