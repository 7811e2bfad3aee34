"""Parsed data, and how to say what it should become.

Each format's `rewrite(wanted)` splices the differences between its data and `wanted` into the
text, parses the result, and refuses unless that equals `wanted`. Lists are aligned by position:
`GONE` marks an item to remove, and items past the end are appended.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from reconciler.core.digests import canonical
from reconciler.core.problems import Code, Failure

GONE: Any = object()
ITEM = "[]"
"""In a path, says that the next step names an item of a list: see `item_name`."""

Path = tuple[str, ...]
Notes = dict[str, Any]
"""What an edit must remember for a later one to undo it exactly. Holds names and blanks, never a value.

The ledger stores these, so the spelling of a note's key never changes.
"""


class Raw:
    """Source text to put back as it was, and the value that it stands for."""

    def __init__(self, text: str, value: object) -> None:
        self.text = text
        self.value = value


def as_map(value: object) -> dict[str, object]:
    """Empty if the value is no map."""
    return value if isinstance(value, dict) else {}


def same(old: object, new: object) -> bool:
    if old is new:
        return True
    # Python holds 1 equal to True; a file does not.
    return old == new and (isinstance(old, str) or canonical(old) == canonical(new))


def settled(wanted: object, old: object = GONE) -> Any:
    """The data that a file holds once it has become `wanted`. Parts shared with `old` are not walked."""
    if wanted is old:
        return old
    if isinstance(wanted, dict):
        old_values = old if isinstance(old, dict) else {}
        return {key: settled(value, old_values.get(key, GONE)) for key, value in wanted.items()}
    if isinstance(wanted, list):
        old_items = dict(enumerate(old)) if isinstance(old, list) else {}
        return [settled(item, old_items.get(index, GONE)) for index, item in enumerate(wanted) if item is not GONE]
    return wanted.value if isinstance(wanted, Raw) else wanted


def is_empty(container: Iterable[object]) -> bool:
    return all(item is GONE for item in container)


def item_name(item: object) -> object:
    """What identifies an item of a list: a map's `path` or `name`, or else the item itself."""
    if isinstance(item, dict):
        return item.get("path") or item.get("name")
    return item


def peek(data: object, keys: Sequence[str]) -> object:
    """The value under these keys of nested maps, or None, whatever else is in the way."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def dig(data: object, path: Path) -> Any:
    """The value at `path`, or None. Fails where a step meets another kind of value than it needs."""
    for depth, step in enumerate(path):
        if data is None:
            return None
        if step == ITEM:
            if not isinstance(data, list):
                raise _wrong_kind(path[:depth], "a list")
            return _last_named(data, path[depth + 1])
        if not isinstance(data, dict):
            raise _wrong_kind(path[:depth], "a map")
        data = data.get(step)
    return data


def _last_named(items: Sequence[object], name: str) -> object:
    return next((item for item in reversed(items) if item_name(item) == name), None)


def _wrong_kind(path: Path, expected: str) -> Failure:
    where = ".".join(path) or "the top level"
    return Failure(Code.INVALID_SYNTAX, f"{where} is not {expected}", hint=f"Make it {expected}, or remove it.")


def order_note(path: Sequence[object]) -> str:
    """The key of the note that holds a list's first order, while the list lacks a name that was there before us."""
    return "order " + canonical(path)


def _made_note(path: Path) -> str:
    """The key of the note that says that we added a container, or an item of a list."""
    return "made " + canonical(path)


def edited(data: Mapping[str, object], edits: Mapping[Path, object], notes: Notes) -> dict[str, Any]:
    """`data` with each path set, or removed for None. Containers that we added go when they empty."""
    by_parent: dict[Path, dict[str, object]] = {}
    for path, value in edits.items():
        by_parent.setdefault(path[:-1], {})[path[-1]] = value
    root = dict(data)
    for parent, values in by_parent.items():
        _set_below(root, (), parent, values, notes)
    return root


def _set_below(container: dict[str, Any], here: Path, parent: Path, values: Mapping[str, object], notes: Notes) -> None:
    """Go down from the map at `here` to `parent`, copying or adding each container on the way, and set the values."""
    if here == parent:
        _set_keys(container, values)
        return
    key = parent[len(here)]
    path = (*here, key)
    if key not in container:
        notes[_made_note(path)] = True
    contents = container.get(key) or ()
    if parent == (*path, ITEM):
        container[key] = list(contents)
        _set_items(container[key], values, path, notes)
    else:
        container[key] = dict(contents)
        _set_below(container[key], path, parent, values, notes)
    if is_empty(container[key]) and notes.pop(_made_note(path), False):
        del container[key]


def _set_keys(container: dict[str, object], values: Mapping[str, object]) -> None:
    for key, value in values.items():
        if value is None:
            container.pop(key, None)
        else:
            container[key] = value


def _set_items(items: list[object], values: Mapping[str, object], path: Path, notes: Notes) -> None:
    """Set or remove items by name. A name that was there before us goes back to its old place."""
    theirs = [name for name in _bare_names(items) if _made_note((*path, name)) not in notes]
    first_order: list[str] = notes.pop(order_note(path), theirs)
    present = _replace_items(items, values)
    for name, value in values.items():
        if value is None:
            notes.pop(_made_note((*path, name)), None)
        elif name in present:
            continue
        elif name in first_order:
            items.insert(_old_place(name, first_order, items), value)
        else:
            items.append(value)
            notes[_made_note((*path, name))] = True
    if set(first_order) - set(_bare_names(items)):
        notes[order_note(path)] = first_order


def _bare_names(items: list[object]) -> list[str]:
    return [item for item in items if isinstance(item, str)]


def _replace_items(items: list[object], values: Mapping[str, object]) -> set[str]:
    """Give each item that `values` names its new value, or GONE. Returns the names that were found."""
    found = set()
    for index, item in enumerate(items):
        name = item_name(item)
        if isinstance(name, str) and name in values:
            items[index] = GONE if values[name] is None else values[name]
            found.add(name)
    return found


def _old_place(name: str, first_order: list[str], items: list[object]) -> int:
    """The index of the first item that used to follow `name`, or else the end."""
    followers = first_order[first_order.index(name) + 1 :]
    return next((index for index, item in enumerate(items) if item in followers), len(items))
