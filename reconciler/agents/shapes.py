"""Entries between an agent's own layout, as its `Shape` describes it, and the usual one."""

from reconciler.agents.entries import Entry
from reconciler.agents.spec import Shape
from reconciler.core.servers import SSE


def to_usual(shape: Shape, own: Entry) -> Entry:
    entry = _flat(shape, own)
    words = entry.get("command")
    if shape.command_holds_args and isinstance(words, list) and words:
        entry |= {"command": words[0], "args": words[1:]}
    kind = _take_type(shape, entry)
    if shape.http_url_key and shape.http_url_key in entry:
        entry["url"], kind = entry.pop(shape.http_url_key), "http"
    if kind is None and "url" in entry and shape.untyped_url_is_sse:
        kind = SSE
    return entry if kind is None else {"type": kind, **entry}


def _flat(shape: Shape, own: Entry) -> Entry:
    """A copy with the nested keys at the top, and without those that have their defaults."""
    entry = {key: value for key, value in own.items() if key not in shape.defaults or value != shape.defaults[key]}
    if shape.nested_under and isinstance(inner := entry.get(shape.nested_under), dict):
        del entry[shape.nested_under]
        entry |= inner
    return entry


def _take_type(shape: Shape, entry: Entry) -> object:
    """Take every key that names the transport out of the entry, and return the usual word for it."""
    given = [entry.pop(key) for key in shape.type_keys if key in entry]
    entry.pop("type", None)
    usual = {own: word for word, own in reversed(list(shape.type_names.items()))} | dict(shape.other_type_names)
    return usual.get(str(given[0]), given[0]) if given else None


def from_usual(shape: Shape, usual: Entry) -> Entry:
    entry = dict(usual)
    kind = entry.pop("type", None)
    if shape.command_holds_args and "command" in entry:
        arguments = entry.pop("args", [])
        assert isinstance(arguments, list)
        entry["command"] = [entry["command"], *arguments]
    if shape.http_url_key and kind == "http":
        entry = {shape.http_url_key: entry.pop("url"), **entry}
    word = shape.type_names.get(str(kind), kind)
    return {shape.type_keys[0]: word, **entry} if word and shape.type_keys else entry
