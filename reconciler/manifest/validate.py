"""Runs the validators compiled from `schema`, and words their errors."""

import json
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from reconciler.core.problems import did_you_mean
from reconciler.core.servers import Js
from reconciler.disk import read
from reconciler.manifest import mapped

_EXPECTED = {
    "dict_type": "a map",
    "list_type": "a list",
    "string_type": "text",
    "bytes_type": "text",
    "string_too_short": "text that is not empty",
}


class Invalid(NamedTuple):
    path: tuple[Any, ...]
    message: str
    hint: str | None = None


def validate(kind: str, data: Any) -> list[Invalid]:
    from pydantic_core import SchemaValidator, ValidationError

    schema = json.loads(read(os.path.join(os.path.dirname(__file__), "compiled.json")) or b"")[kind]
    try:
        SchemaValidator(schema).validate_python(mapped(data, _lowered), strict=True)
    except ValidationError as error:
        by_path: dict[tuple[Any, ...], list[Any]] = {}
        for detail in error.errors(include_input=False, include_url=False):
            by_path.setdefault(_path(data, detail), []).append(detail)
        # A union reports every branch. The branch that got deepest is the one that was meant.
        outer = {path[:depth] for path in by_path for depth in range(len(path))}
        return [_worded(schema, path, details) for path, details in by_path.items() if path not in outer]
    return []


def _lowered(value: Any) -> Any:
    return value.code.encode() if isinstance(value, Js) else value


def _path(data: Any, detail: Any) -> tuple[Any, ...]:
    """The error's location, without the names that pydantic gives to a union's branches."""
    path = []
    for step in detail["loc"]:
        if (isinstance(data, dict) and step in data) or (isinstance(data, list) and isinstance(step, int)):
            path.append(step)
            data = data[step]
    return (*path, detail["loc"][-1]) if detail["type"] == "missing" else tuple(path)


def _worded(schema: Any, path: tuple[Any, ...], details: list[Any]) -> Invalid:
    where = ".".join(map(str, path)) or "the file"
    kinds = {detail["type"]: detail for detail in details}
    if "extra_forbidden" in kinds:
        keys = sorted(set(_keys_at(schema, schema, path[:-1])))
        return Invalid(path, f"unknown key {where}", did_you_mean(path[-1], keys) or f"Use one of: {', '.join(keys)}.")
    if "missing" in kinds:
        return Invalid(path, f"{where} is missing", "Add it.")
    if path == ("version",):
        return Invalid(path, "this version of the format is not supported", "Write version 1, or upgrade skillmcp.")
    if path[-1:] == ("timeout",):
        return Invalid(path, f"{where} must be a number of seconds", "Write it like 30 or 2.5.")
    if path[-1:] == ("commit",):
        return Invalid(path, f"{where} must be 40 hex digits")
    is_entry = len(path) > 1 and path[-2] in ("skills", "mcp") and "dict_type" in kinds and len(kinds) > 1
    if is_entry or "string_pattern_mismatch" in kinds:
        return Invalid(path, f"{where} must be {'on, off or a map' if is_entry else 'on or off'}")
    expected = " or ".join(dict.fromkeys(_EXPECTED.get(kind, "another value") for kind in kinds))
    hint = "Put quotes around text that holds `: `, `{` or `[`." if expected == "text" else None
    return Invalid(path, f"{where} must be {expected}", hint)


def _keys_at(root: Any, schema: Any, path: tuple[Any, ...]) -> Iterator[str]:
    """The keys that the map at `path` may have."""
    if "schema_ref" in schema:
        yield from _keys_at(root, next(d for d in root["definitions"] if d["ref"] == schema["schema_ref"]), path)
    elif "fields" in schema:
        if not path:
            yield from schema["fields"]
        elif path[0] in schema["fields"]:
            yield from _keys_at(root, schema["fields"][path[0]], path[1:])
    elif "values_schema" in schema and path:
        yield from _keys_at(root, schema["values_schema"], path[1:])
    else:
        for inner in schema.get("choices") or ([schema["schema"]] if "schema" in schema else []):
            yield from _keys_at(root, inner, path)
