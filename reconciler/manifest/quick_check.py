"""A quick yes for data that plainly fits a compiled schema.

Importing pydantic's validator takes a tenth of a command's time, so it is asked only about data that this does not
pass. Anything that this does not know, it does not pass.
"""

import re
from collections.abc import Callable
from typing import Any

from reconciler.core.servers import Js

Schema = dict[str, Any]
Check = Callable[[object], bool]

_KNOWN_KEYS = {
    "any": set(),
    "bytes": set(),
    "str": {"min_length", "pattern"},
    "literal": {"expected"},
    "nullable": {"schema"},
    "union": {"choices"},
    "list": {"items_schema", "min_length"},
    "dict": {"keys_schema", "values_schema"},
    "typed-dict": {"fields", "ref", "config", "computed_fields", "extra_behavior"},
    "definition-ref": {"schema_ref"},
}


def plainly_fits(schema: Schema, data: object) -> bool:
    if schema["type"] != "definitions":
        return _check_for(schema, {})(data)
    return _check_for(schema["schema"], {one["ref"]: one for one in schema["definitions"]})(data)


def _check_for(schema: Schema, named: dict[str, Schema]) -> Check:
    kind = schema["type"]
    if kind not in _KNOWN_KEYS or not schema.keys() <= {"type", *_KNOWN_KEYS[kind]}:
        return lambda _: False
    if kind == "definition-ref":
        return _check_for(named[schema["schema_ref"]], named)
    if kind == "nullable":
        inner = _check_for(schema["schema"], named)
        return lambda data: data is None or inner(data)
    if kind == "union":
        choices = [_check_for(choice, named) for choice in schema["choices"]]
        return lambda data: any(choice(data) for choice in choices)
    if kind in ("list", "dict", "typed-dict"):
        return _collection_check(schema, named)
    return _scalar_check(schema)


def _scalar_check(schema: Schema) -> Check:
    if schema["type"] == "any":
        return lambda _: True
    if schema["type"] == "bytes":  # which stands for an expression
        return lambda data: isinstance(data, Js)
    if schema["type"] == "literal":
        return lambda data: not isinstance(data, bool | float) and data in schema["expected"]
    shortest, pattern = schema.get("min_length", 0), schema.get("pattern")

    def is_text(data: object) -> bool:
        if not isinstance(data, str) or len(data) < shortest:
            return False
        return pattern is None or bool(re.fullmatch(pattern, data, re.ASCII))

    return is_text


def _collection_check(schema: Schema, named: dict[str, Schema]) -> Check:
    if schema["type"] == "list":
        item = _check_for(schema["items_schema"], named)
        fewest = schema.get("min_length", 0)
        return lambda data: isinstance(data, list) and len(data) >= fewest and all(map(item, data))
    if schema["type"] == "dict":
        key, value = _check_for(schema["keys_schema"], named), _check_for(schema["values_schema"], named)
        return lambda data: isinstance(data, dict) and all(map(key, data)) and all(map(value, data.values()))
    fields = {name: _check_for(field["schema"], named) for name, field in schema["fields"].items()}
    required = {name for name, field in schema["fields"].items() if field["required"]}

    def has_fields(data: object) -> bool:
        if not isinstance(data, dict) or not required <= data.keys() <= fields.keys():
            return False
        return all(fields[name](value) for name, value in data.items())

    return has_fields
