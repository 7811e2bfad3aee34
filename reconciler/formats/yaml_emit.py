"""Data to YAML that reads the same under YAML 1.1, YAML 1.2 and both of dsh's parsers."""

import json
import re
from typing import Any

from reconciler.core.servers import Js
from reconciler.formats.tree import GONE, Raw
from reconciler.formats.yaml_read import Plain

_START = r"(?:[A-Za-z/]|\.\.?/|~/)"
_SAFE_IN_FLOW = re.compile(_START + r"[A-Za-z0-9_./*@+=-]*")
_SAFE_IN_BLOCK = re.compile(rf"(?!.*(?:: | #|[: ]$))(?:{_START}|\$)[A-Za-z0-9_./*@+=${{}}:#, -]*")
_SAFE_AS_TYPED = re.compile(r"-{0,2}[A-Za-z0-9.+~][A-Za-z0-9_./+=-]*")
_KEYWORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class Inline(dict[str, Any]):
    """A map to write on one line."""


def quoted(text: str) -> str:
    """A double-quoted string, equally valid as YAML, JSON, TOML and JavaScript."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False))


def inline(value: Any, *, in_flow: bool = False) -> str:
    if isinstance(value, str):
        if isinstance(value, Plain) and _SAFE_AS_TYPED.fullmatch(value):
            return value
        safe = (_SAFE_IN_FLOW if in_flow else _SAFE_IN_BLOCK).fullmatch(value)
        return value if safe and value.lower() not in _KEYWORDS else quoted(value)
    if isinstance(value, Js):
        easier = '"' in value.code and "'" not in value.code and value.code.isprintable()
        safe = re.fullmatch(r"process\.env\.\w+", value.code, re.A)
        return "!!js " + (value.code if safe else f"'{value.code}'" if easier else quoted(value.code))
    if isinstance(value, dict):
        return "{" + ", ".join(pair(key, item) for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(inline(item, in_flow=True) for item in value if item is not GONE) + "]"
    return value.text if isinstance(value, Raw) else json.dumps(value)


def pair(key: str, value: Any) -> str:
    return f"{inline(key, in_flow=True)}: {inline(value, in_flow=True)}"


def wants_block(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) and item for item in value)
    return isinstance(value, dict) and bool(value) and not isinstance(value, Inline)


def block(value: Any, indent: str, step: str = "  ") -> str:
    """A map or list, as whole lines."""
    lines = []
    if isinstance(value, dict):
        for key, item in value.items():
            rest = "\n" + block(item, indent + step, step) if wants_block(item) else f" {inline(item)}\n"
            lines.append(f"{indent}{inline(key, in_flow=True)}:{rest}")
    else:
        for item in value:
            if item is not GONE:
                rest = block(item, indent + "  ", step).lstrip(" ") if wants_block(item) else inline(item) + "\n"
                lines.append(f"{indent}- {rest}")
    return "".join(lines)
