"""The check of a manifest, lock or saved plan against the validators compiled from `schema`, and its messages."""

import json
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from reconciler.core.problems import did_you_mean
from reconciler.core.servers import Js
from reconciler.disk.reading import read
from reconciler.formats.brackets import Address
from reconciler.formats.text import shown_key
from reconciler.manifest import mapped
from reconciler.manifest.quick_check import plainly_fits

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

COMPILED = os.path.join(os.path.dirname(__file__), "compiled.json")
_EXPECTED = {
    "dict_type": "a map",
    "list_type": "a list",
    "string_type": "text",
    "bytes_type": "text",
    "string_too_short": "text that is not empty",
}


class Invalid(NamedTuple):
    """A value that the schema refuses: the keys and indexes that lead to it, and what to tell the user."""

    path: tuple[Any, ...]
    message: str
    hint: str | None = None


def validate(kind: str, data: object) -> list[Invalid]:
    """Everything that is wrong with the data of a `manifest`, `lock` or `plan`."""
    schema = json.loads(read(COMPILED) or b"")[kind]
    if plainly_fits(schema, data):
        return []
    errors_at: dict[Address, list[str]] = {}
    for error in _errors(kind, schema, mapped(data, _js_as_bytes)):
        errors_at.setdefault(_path_of(error, data), []).append(error["type"])
    # A union reports every branch. The branch that got deepest is the one that was meant.
    above_an_error = {path[:depth] for path in errors_at for depth in range(len(path))}
    return [_worded(schema, path, errors) for path, errors in errors_at.items() if path not in above_an_error]


def _errors(kind: str, schema: dict[str, Any], data: object) -> "list[ErrorDetails]":
    from pydantic_core import SchemaError, SchemaValidator, ValidationError

    check: Callable[..., object]
    try:
        check = SchemaValidator(schema).validate_python
    except SchemaError:  # compiled for another release of pydantic_core; the models are only slower
        from reconciler.manifest.schema import live_adapters

        check = live_adapters()[kind].validate_python
    try:
        check(data, strict=True)
    except ValidationError as refusal:
        return refusal.errors(include_input=False, include_url=False)
    return []


def _js_as_bytes(value: object) -> object:
    return value.code.encode() if isinstance(value, Js) else value


def _path_of(error: "ErrorDetails", data: Any) -> Address:
    """The error's location, without the names that pydantic gives to a union's branches."""
    path = []
    for step in error["loc"]:
        is_key = isinstance(data, dict) and step in data
        is_index = isinstance(data, list) and isinstance(step, int)
        if is_key or is_index:
            path.append(step)
            data = data[step]
    if error["type"] == "missing":
        path.append(error["loc"][-1])
    return tuple(path)


def _worded(schema: dict[str, Any], path: Address, errors: list[str]) -> Invalid:
    """One message for the types of error that pydantic found at one place."""
    where = ".".join(shown_key(str(step)) for step in path) or "the file"
    if "extra_forbidden" in errors:
        keys = sorted(set(_keys_at(schema, schema, path[:-1])))
        hint = did_you_mean(str(path[-1]), keys) or f"Use one of: {', '.join(keys)}."
        return Invalid(path, f"unknown key {where}", hint)
    if "missing" in errors:
        return Invalid(path, f"{where} is missing", "Add it.")
    if path == ("version",):
        return Invalid(path, "this version of the format is not supported", "Write version 1, or upgrade skillmcp.")
    expected, advice = _expected(path, errors)
    return Invalid(path, f"{where} must be {expected}", advice)


def _expected(path: Address, errors: list[str]) -> tuple[str, str | None]:
    """What the value at `path` should have been, and a hint."""
    if path[-1:] == ("timeout",):
        return "a number of seconds", "Write it like 30 or 2.5."
    if path[-1:] == ("commit",):
        return "40 hex digits", None
    if path[-1:] == ("callback_port",):
        return "a port number", "Write it like 8123."
    if path[:1] == ("secrets",) and len(path) in (2, 3):
        return "`stored` or a command" if len(path) == 2 else "a list", "Write {command: [PROGRAM, ARGUMENT]}."
    is_entry = path[-2:-1] in (("skills",), ("mcp",), ("groups",)) or path[-1:] == ("oauth",)
    is_neither_switch_nor_map = "dict_type" in errors and len(set(errors)) > 1
    if is_entry and is_neither_switch_nor_map:
        return "on, off or a map", None
    if "string_pattern_mismatch" in errors:
        return "on or off", None
    alternatives = dict.fromkeys(_EXPECTED.get(error, "another value") for error in errors)
    expected = " or ".join(alternatives)
    if expected == "text":
        return expected, "Put quotes around text that holds `: `, `{` or `[`."
    return expected, None


def _keys_at(root: dict[str, Any], schema: dict[str, Any], path: Address) -> Iterator[str]:
    """The keys that the map at `path` may have, by a schema that is a part of `root`."""
    if "schema_ref" in schema:
        definitions = {definition["ref"]: definition for definition in root["definitions"]}
        yield from _keys_at(root, definitions[schema["schema_ref"]], path)
    elif "choices" in schema:  # a union
        for choice in schema["choices"]:
            yield from _keys_at(root, choice, path)
    elif "schema" in schema:  # a wrapper, such as one that allows null
        yield from _keys_at(root, schema["schema"], path)
    elif not path:
        yield from schema.get("fields", ())
    elif "values_schema" in schema:  # a map with any keys
        yield from _keys_at(root, schema["values_schema"], path[1:])
    elif path[0] in schema.get("fields", ()):
        yield from _keys_at(root, schema["fields"][path[0]], path[1:])
