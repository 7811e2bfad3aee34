"""Data to YAML that reads the same under YAML 1.1, YAML 1.2 and the agents' own parsers."""

import json
import re
from collections.abc import Iterable

from reconciler.core.servers import Js
from reconciler.formats.tree import GONE, Raw
from reconciler.formats.yaml_read import Plain

_START = r"(?:[A-Za-z/]|\.\.?/|~/)"
_SAFE_IN_FLOW = re.compile(_START + r"[A-Za-z0-9_./*@+=-]*")
_SAFE_IN_BLOCK = re.compile(rf"(?!.*(?:: | #|[: ]$))(?:{_START}|\$)[A-Za-z0-9_./*@+=${{}}:#, -]*")
_SAFE_AS_TYPED = re.compile(r"-{0,2}[A-Za-z0-9.+~][A-Za-z0-9_./+=-]*")
_KEYWORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Inline(dict[str, object]):
    """A map to write on one line."""


def quoted(text: str) -> str:
    """A double-quoted string, equally valid as YAML, JSON, TOML and JavaScript."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))


def inline(value: object, *, in_flow: bool = False) -> str:
    """A value on one line. Between brackets (`in_flow`), more text needs quotes."""
    if isinstance(value, str):
        return value if _is_safe_unquoted(value, in_flow) else quoted(value)
    if isinstance(value, Js):
        return "!!js " + _expression(value.code)
    if isinstance(value, dict):
        return "{" + ", ".join(pair(key, item) for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(inline(item, in_flow=True) for item in value if item is not GONE) + "]"
    if isinstance(value, Raw):
        return value.text
    return json.dumps(value)


def _is_safe_unquoted(text: str, in_flow: bool) -> bool:
    if isinstance(text, Plain) and _SAFE_AS_TYPED.fullmatch(text):
        return True
    safe = _SAFE_IN_FLOW if in_flow else _SAFE_IN_BLOCK
    return bool(safe.fullmatch(text)) and text.lower() not in _KEYWORDS


def _expression(code: str) -> str:
    """JavaScript, in the quotes that need the fewest escapes."""
    if re.fullmatch(r"process\.env\.\w+", code, re.A):
        return code
    if '"' in code and "'" not in code and code.isprintable():
        return f"'{code}'"
    return quoted(code)


def pair(key: str, value: object) -> str:
    """An entry of a map between braces."""
    return f"{inline(key, in_flow=True)}: {inline(value, in_flow=True)}"


def wants_block(value: object) -> bool:
    """Whether a value is written on lines of its own: a map with entries, or a list that holds one."""
    if isinstance(value, list):
        return any(isinstance(item, dict) and item for item in value)
    return isinstance(value, dict) and bool(value) and not isinstance(value, Inline)


def block(value: object, indent: str, step: str = "  ") -> str:
    """A map or list, as whole lines. Each level is indented by one more `step`."""
    if isinstance(value, dict):
        return "".join(_block_entry(key, item, indent, step) for key, item in value.items())
    assert isinstance(value, Iterable)
    return "".join(_block_item(item, indent, step) for item in value if item is not GONE)


def _block_entry(key: str, value: object, indent: str, step: str) -> str:
    head = f"{indent}{inline(key, in_flow=True)}:"
    if wants_block(value):
        return f"{head}\n{block(value, indent + step, step)}"
    return f"{head} {inline(value)}\n"


def _block_item(item: object, indent: str, step: str) -> str:
    if wants_block(item):
        lines = block(item, indent + "  ", step)
        return f"{indent}- {lines.lstrip(' ')}"
    return f"{indent}- {inline(item)}\n"
