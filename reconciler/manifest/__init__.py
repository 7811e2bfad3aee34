"""The manifest and its lock: schema, loading, layers and edits."""

from collections.abc import Callable
from typing import Any


def mapped(data: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of nested maps and lists, with `change(scalar)` in place of each scalar."""
    if isinstance(data, dict):
        return {key: mapped(item, change) for key, item in data.items()}
    return [mapped(item, change) for item in data] if isinstance(data, list) else change(data)
