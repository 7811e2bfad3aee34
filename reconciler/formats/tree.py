"""Parsed data, and how to say what it should become.

Each format's `rewrite(wanted)` splices the differences between its data and `wanted` into the
text, parses the result, and refuses unless that equals `wanted`. Lists are aligned by position:
`GONE` marks an item to remove, and items past the end are appended.
"""

from collections.abc import Mapping
from typing import Any

from reconciler.core.digests import canonical
from reconciler.core.problems import Code, Failure

GONE: Any = object()
ITEM = "[]"
"""In a path, says that the next step names an item of a list: see `item_name`."""

Path = tuple[str, ...]
Notes = dict[str, Any]
"""What an edit must remember for a later one to undo it exactly. Holds names and blanks, never a value."""


class Raw:
    """Source text to put back as it was, and the value that it stands for."""

    def __init__(self, text: str, value: Any) -> None:
        self.text, self.value = text, value


def same(old: Any, new: Any) -> bool:
    # Python holds 1 equal to True; a file does not.
    return old is new or (old == new and (isinstance(old, str) or canonical(old) == canonical(new)))


def settled(wanted: Any, old: Any = GONE) -> Any:
    """The data that a file holds once it has become `wanted`."""
    if wanted is old:
        return old
    if isinstance(wanted, dict):
        olds = old if isinstance(old, dict) else {}
        return {key: settled(value, olds.get(key, GONE)) for key, value in wanted.items()}
    if isinstance(wanted, list):
        items = old if isinstance(old, list) else []
        return [settled(v, items[i] if i < len(items) else GONE) for i, v in enumerate(wanted) if v is not GONE]
    return wanted.value if isinstance(wanted, Raw) else wanted


def is_empty(container: Any) -> bool:
    return all(item is GONE for item in container)


def item_name(item: Any) -> Any:
    return item.get("path") or item.get("name") if isinstance(item, dict) else item


def dig(data: Any, path: Path) -> Any:
    """The value at `path`, or None."""
    for depth, step in enumerate(path):
        if data is None:
            return None
        kind = list if step == ITEM else dict
        if not isinstance(data, kind):
            name, expected = ".".join(path[:depth]) or "the top level", "a list" if kind is list else "a map"
            raise Failure(Code.INVALID_SYNTAX, f"{name} is not {expected}", hint=f"Make it {expected}, or remove it.")
        if isinstance(data, list):
            return next((item for item in reversed(data) if item_name(item) == path[depth + 1]), None)
        data = data.get(step)
    return data


def edited(data: Mapping[str, Any], edits: Mapping[Path, Any], notes: Notes) -> dict[str, Any]:
    """`data` with each path set, or removed for None. Containers that we added go when they empty."""
    by_parent: dict[Path, dict[str, Any]] = {}
    for path, value in edits.items():
        by_parent.setdefault(path[:-1], {})[path[-1]] = value
    root = dict(data)
    for parent, values in by_parent.items():
        is_list = parent[-1:] == (ITEM,)
        steps = parent[:-1] if is_list else parent
        chain: list[Any] = [root]
        for depth, step in enumerate(steps, 1):
            if step not in chain[-1]:
                notes[_made(steps[:depth])] = True
            kind = list if is_list and depth == len(steps) else dict
            chain[-1][step] = child = kind(chain[-1].get(step) or ())
            chain.append(child)
        if is_list:
            _set_items(chain[-1], values, steps, notes)
        else:
            _set_keys(chain[-1], values)
        for depth in range(len(steps), 0, -1):
            if is_empty(chain[depth]) and notes.pop(_made(steps[:depth]), False):
                del chain[depth - 1][steps[depth - 1]]
    return root


def _made(path: Path) -> str:
    return "made " + canonical(path)


def _set_keys(container: Any, values: Mapping[str, Any]) -> None:
    for key, value in values.items():
        if value is None:
            container.pop(key, None)
        else:
            container[key] = value


def order_note(path: Path) -> str:
    """Present while a list lacks a name that was there before us."""
    return "order " + canonical(path)


def _set_items(container: list[Any], values: Mapping[str, Any], path: Path, notes: Notes) -> None:
    theirs = [item for item in container if isinstance(item, str) and _made((*path, item)) not in notes]
    order = notes.pop(order_note(path), theirs)
    missing = dict(values)
    for index, item in enumerate(container):
        if isinstance(name := item_name(item), str) and name in values:
            container[index] = GONE if values[name] is None else values[name]
            missing.pop(name, None)
    for name, value in values.items():
        if value is None:
            notes.pop(_made((*path, name)), None)
        elif name in missing and name in order:  # back to its old place
            later = order[order.index(name) + 1 :]
            container.insert(next((i for i, item in enumerate(container) if item in later), len(container)), value)
        elif name in missing:
            container.append(value)
            notes[_made((*path, name))] = True
    if set(order) - {item for item in container if isinstance(item, str)}:
        notes[order_note(path)] = order
