"""SSE, sign-in and tool switches in an agent's own keys, and back."""

import re
from collections.abc import Callable, Mapping

from reconciler.agents.entries import Entry, NeedsBridge, value_reader
from reconciler.agents.spec import EntryFormat, SignIn
from reconciler.core.layers import is_glob
from reconciler.core.problems import Failure
from reconciler.core.references import escape, refs_in, resolve
from reconciler.core.servers import SSE, Http, OAuth, Server, Value
from reconciler.core.slots import KeyPath
from reconciler.core.tools import ToolSwitches, allow_list, deny_list
from reconciler.formats.tree import peek

Spell = Callable[[str, Value], str]
"""From a field's address and its value to the agent's syntax."""


def own_keys(format: EntryFormat, server: Server, spell: Spell) -> Entry:
    """Raises `NeedsBridge` where the agent has no way to say it."""
    entry: Entry = {}
    if server.sse and not format.has_sse:
        raise NeedsBridge("it has no SSE")
    if server.sse and Http in format.types:
        entry["type"] = SSE
    if server.oauth is not None:
        entry |= _sign_in_keys(format.sign_in, server.oauth, spell)
    if server.tools:
        entry |= tool_keys(format, server.tools)
    return entry


def tool_keys(format: EntryFormat, tools: ToolSwitches) -> Entry:
    allowed, denied = allow_list(tools), deny_list(tools)
    if format.allowed_tools_key and allowed is not None:
        return {format.allowed_tools_key: allowed}
    if format.denied_tools_key and denied and not any(map(is_glob, denied)):
        return {format.denied_tools_key: denied}
    if format.allowed_tools_key and not format.denied_tools_key:
        raise NeedsBridge("its entry can only name the tools that are on")
    raise NeedsBridge("it has no globs for tools" if format.denied_tools_key else "its entry cannot switch tools")


def _sign_in_keys(sign_in: SignIn | None, oauth: OAuth, spell: Spell) -> Entry:
    if not sign_in:
        raise NeedsBridge("it cannot sign in")
    entry: Entry = dict([sign_in.marker]) if sign_in.marker else {}
    for field, value in _sign_in_values(sign_in, oauth, spell).items():
        if not getattr(sign_in, field):
            raise NeedsBridge(f"its entry has no oauth.{field}")
        _put(entry, getattr(sign_in, field), value)
    return entry


def _sign_in_values(sign_in: SignIn, oauth: OAuth, spell: Spell) -> dict[str, object]:
    """By the field of `SignIn` that says where each goes."""
    values: dict[str, object] = {}
    for field, text in (("client_id", oauth.client_id), ("client_secret", oauth.client_secret)):
        if text and sign_in.expands_references:
            values[field] = spell(f"oauth.{field}", text)
        elif text and refs_in(text):
            raise NeedsBridge(f"it cannot expand a variable in oauth.{field}")
        elif text:
            values[field] = resolve(str(text), {})
    if oauth.scopes:
        values["scopes"] = " ".join(oauth.scopes) if sign_in.scopes_are_one_text else list(oauth.scopes)
    if port := oauth.callback_port:
        values["callback_port"] = sign_in.callback_address.format(port=port) if sign_in.callback_address else port
    return {"switch": True, **values} if values and sign_in.switch else values


def _put(entry: Entry, keys: KeyPath, value: object) -> None:
    """The keys are one or two."""
    inner = entry.get(keys[0])
    entry[keys[0]] = {**(inner if isinstance(inner, dict) else {}), keys[1]: value} if keys[1:] else value


def _take(entry: Entry, keys: KeyPath) -> None:
    """The inverse of `_put`."""
    inner = entry.pop(keys[0])
    if keys[1:] and isinstance(inner, dict) and len(inner) > 1:
        entry[keys[0]] = {key: value for key, value in inner.items() if key != keys[1]}


def idle_keys(format: EntryFormat, extra: Mapping[str, object]) -> dict[str, object]:
    """Those keys of an address that ask for nothing, such as `oauth: false`. The bridge does the same without them."""
    switch = format.sign_in.switch if format.sign_in else None
    switched_off = switch[0] if switch and peek(extra, switch) is False else None
    return {
        key: value
        for key, value in extra.items()
        if key in format.remote_keys and (key == switched_off or value in (False, {}, format.remote_defaults.get(key)))
    }


def from_own_keys(format: EntryFormat, server: Server, agent: str) -> Server:
    """The inverse of `own_keys`, for a server that was read with those keys in its `extra`."""
    if agent not in server.extra:
        return server
    extra = dict(server.extra[agent])
    if server.url and format.has_sse and extra.get("type") == SSE:
        del extra["type"]
        server = server._replace(sse=True)
    if server.url and format.sign_in:
        server = server._replace(oauth=_together(server.oauth, _take_oauth(format, format.sign_in, extra)))
    tools = take_tools(extra, format.allowed_tools_key, format.denied_tools_key)
    others = {name: keys for name, keys in server.extra.items() if name != agent}
    return server._replace(tools={**server.tools, **tools}, extra=others | {agent: extra} if extra else others)


def _together(earlier: OAuth | None, later: OAuth | None) -> OAuth | None:
    """A pasted entry is read with each agent's keys in turn, and each may find only some of the settings."""
    if not (earlier and later):
        return later or earlier
    return earlier._replace(**{field: value for field, value in later._asdict().items() if value})


def take_tools(extra: Entry, allowed_key: str | None, denied_key: str | None) -> dict[str, bool]:
    """Take two lists of exact names out of the keys, as switches. A name on both is off, and a glob is no name."""
    tools = {}
    allowed, denied = _take_names(extra, allowed_key), _take_names(extra, denied_key)
    if allowed is not None:
        tools = {"*": False} | {name: True for name in allowed if not is_glob(name)}
    return tools | {name: False for name in denied or () if not is_glob(name)}


def _take_names(extra: Entry, key: str | None) -> list[str] | None:
    names = extra.get(key or "")
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        return None
    del extra[key or ""]
    return names


def _take_oauth(format: EntryFormat, sign_in: SignIn, extra: Entry) -> OAuth | None:
    if sign_in.switch and peek(extra, sign_in.switch) is False:
        return None
    readers: Mapping[str, Callable[[object], object]] = {
        "switch": lambda value: value is True,
        "client_id": lambda value: _text(format, sign_in, value),
        "client_secret": lambda value: _text(format, sign_in, value),
        "scopes": _scopes,
        "callback_port": lambda value: _port(sign_in, value),
    }
    fields = {}
    for field, read in readers.items():
        keys = getattr(sign_in, field)
        if keys and (value := read(peek(extra, keys))):
            fields[field] = value
            _take(extra, keys)
    if sign_in.marker and extra.get(sign_in.marker[0]) == sign_in.marker[1]:
        fields["switch"] = extra.pop(sign_in.marker[0])
    is_on = bool(fields)
    fields.pop("switch", None)
    return OAuth.from_field(fields) if is_on else None


def _text(format: EntryFormat, sign_in: SignIn, value: object) -> Value | None:
    if not isinstance(value, str):
        return None
    try:
        return value_reader(format.references.pattern)(value) if sign_in.expands_references else escape(value)
    except Failure:
        return None


def _scopes(value: object) -> list[str]:
    if isinstance(value, str):
        return value.split()
    return value if isinstance(value, list) and all(isinstance(scope, str) for scope in value) else []


def _port(sign_in: SignIn, value: object) -> int | None:
    if not sign_in.callback_address:
        return value if type(value) is int else None
    match = re.fullmatch(re.escape(sign_in.callback_address).replace(r"\{port\}", r"(\d{1,5})"), str(value))
    return int(match[1]) if match else None
