"""TOML: data from tomli, positions from a scanner that only ever sees valid text, and splices."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import tomli

from reconciler.core.problems import Code, Failure
from reconciler.formats.brackets import Address, BracketEditor, Key, Member, Span, alike, by_key, compare
from reconciler.formats.text import Text, check_depth, shown_key, too_deep, unsafe_edit
from reconciler.formats.tree import GONE, Notes, settled
from reconciler.formats.yaml_emit import quoted

_BARE_KEY = r"[A-Za-z0-9_-]+"
_STRING = r'"(?:\\.|[^"\\])*"' + r"|'[^']*'"
_MULTILINE_STRING = r'"""(?:\\.|[^\\])*?"{3,5}' + r"|'''.*?'{3,5}"
_UNQUOTED_VALUE = r"[^\s,\]}#]+(?: \d\d:[^\s,\]}#]*)?"  # a space may stand between a date and its time
_SCALAR = re.compile(f"{_MULTILINE_STRING}|{_STRING}|{_UNQUOTED_VALUE}", re.S)
_KEY_PART = re.compile(f"{_BARE_KEY}|{_STRING}")
_KEY = rf"(?:{_KEY_PART.pattern})(?:[ \t]*\.[ \t]*(?:{_KEY_PART.pattern}))*"
_HEADER = re.compile(rf"\[(?P<array>\[?)[ \t]*(?P<key>{_KEY})[ \t]*\]\]?")
_ASSIGNMENT = re.compile(rf"(?P<key>{_KEY})[ \t]*=[ \t]*")
_GAP = re.compile(r"(?:\s|#[^\n]*)*+")
_SEPARATOR = re.compile(rf"{_GAP.pattern},?{_GAP.pattern}")
_HEADER_LEVELS = 2
"""New tables get headers this far down, as in `[servers.NAME]`, and are inline values below that."""


class _Statement(NamedTuple):
    """A table's header or a `key = value`, and the whole lines that it takes."""

    address: Address
    table: Address
    """The table that the statement opens, or whose header it stands under."""
    start: int
    end: int
    value: Span | None
    """None for a header."""


class Toml:
    """One parsed TOML document."""

    def __init__(self, raw: str) -> None:
        self.text = Text(raw)
        try:
            self.data: dict[str, Any] = tomli.loads(self.text.body, parse_float=_float)
        except tomli.TOMLDecodeError as error:
            raise self._syntax_error(error) from None
        except RecursionError:
            raise too_deep() from None
        except ValueError:
            raise Failure(Code.OVER_LIMIT, "invalid TOML: a number is too long", hint="Repair the file.") from None
        check_depth(self.data)

    def _syntax_error(self, error: tomli.TOMLDecodeError) -> Failure:
        offset = self.text.line_offset(error.lineno)  # `error.pos` does not count carriage returns
        message = f"invalid TOML: {_with_keys_masked(error.msg)}"
        return Failure(Code.INVALID_SYNTAX, message, line=self.text.line(offset), hint=self.text.hint(offset))

    @cached_property
    def under(self) -> dict[Address, list[_Statement]]:
        """The statements at or below each address, in the order of the file."""
        under: dict[Address, list[_Statement]] = {}
        for statement in _Scanner(self.text).statements():
            for depth in range(len(statement.address) + 1):
                under.setdefault(statement.address[:depth], []).append(statement)
        return under

    def line(self, path: Address) -> int:
        """The line of the deepest part of `path` that is there."""
        while path:
            if path in self.under:
                return self.text.line(self.under[path][0].start)
            path = path[:-1]
        return 1

    def rewrite(self, wanted: object, notes: Notes) -> str:
        """The text, changed as little as possible to hold `wanted` (see `tree`)."""
        editor = _Editor(self)
        editor.edit_table((), self.data, wanted)
        body = editor.new_body()
        if not _holds(body, settled(wanted, self.data)):
            line = self.text.line(editor.splices[0][0]) if editor.splices else None
            raise unsafe_edit("the way its tables mix dotted keys and headers", line)
        return self.text.saved(body)


def _with_keys_masked(message: str) -> str:
    """tomli quotes keys as Python does. It quotes marks of syntax too, which hold no letter or digit."""

    def masked(literal: re.Match[str]) -> str:
        text = literal[0][1:-1]
        is_mark = re.fullmatch(r"\W{1,3}|\\[nrt]|\\x[0-9a-f]{2}", text)
        return literal[0] if is_mark else f"'{shown_key(text)}'"

    return re.sub(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""", masked, message)


def _float(text: str) -> float:
    return math.nan if text.endswith("nan") else float(text)  # one object, so that data that holds it equals itself


def _holds(body: str, data: object) -> bool:
    try:
        return _without_empty(Toml(body).data) == _without_empty(data)
    except Failure:
        return False


def _without_empty(data: object) -> object:
    """A table that only its children's headers defined vanishes with the last of them."""
    if not isinstance(data, dict):
        return data
    pruned = {key: _without_empty(value) for key, value in data.items()}
    return {key: value for key, value in pruned.items() if value not in ({}, [])}


class _Scanner:
    """A finder of the statements in TOML that is known to be valid."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self._last_index: dict[Address, int] = {}
        """For each array of tables, the index of its latest item."""

    def statements(self) -> Iterator[_Statement]:
        text = self.text
        table: Address = ()
        start = text.skip(_GAP, 0)
        while start < len(text.body):
            header = _HEADER.match(text.body, start)
            if header:
                table = self._open_table(_key_parts(header["key"]), is_array_item=bool(header["array"]))
                address, value, end = table, None, header.end()
            else:
                keys, value = self._assignment(start)
                address, end = table + keys, value.end
            yield _Statement(address, table, text.line_start(start), text.line_end(end), value)
            start = text.skip(_GAP, end)

    def _open_table(self, keys: tuple[str, ...], *, is_array_item: bool) -> Address:
        """The address of a header. A key that names an array of tables leads into its latest item."""
        address: Address = ()
        for key in keys[:-1]:
            address += (key,)
            if address in self._last_index:
                address += (self._last_index[address],)
        address += (keys[-1],)
        if is_array_item:
            self._last_index[address] = self._last_index.get(address, -1) + 1
            address += (self._last_index[address],)
        return address

    def _assignment(self, start: int) -> tuple[tuple[str, ...], Span]:
        match = _ASSIGNMENT.match(self.text.body, start)
        if not match:
            raise unsafe_edit("an unusual key", self.text.line(start))
        return _key_parts(match["key"]), self._value(match.end())

    def _value(self, start: int) -> Span:
        body = self.text.body
        if body[start] not in "[{":
            return Span(start, self.text.skip(_SCALAR, start))
        members: list[Member] = []
        offset = self.text.skip(_GAP, start + 1)
        while body[offset] not in "]}":
            if body[start] == "{":
                keys, value = self._assignment(offset)
                members.append(Member(keys[0], offset, value, dotted=len(keys) > 1))
            else:
                value = self._value(offset)
                members.append(Member(len(members), offset, value))
            offset = self.text.skip(_SEPARATOR, value.end)
        return Span(start, offset + 1, members)


def _key_parts(dotted_key: str) -> tuple[str, ...]:
    return tuple(map(_unquoted, _KEY_PART.findall(dotted_key)))


def _unquoted(key: str) -> str:
    if key[0] in "\"'":
        return str(tomli.loads(f"key = {key}")["key"])
    return key


class _Editor(BracketEditor):
    """One edit of a TOML document. It handles headers and dotted keys, and leaves inline values to its base."""

    gap = _GAP

    def __init__(self, document: Toml) -> None:
        super().__init__(document.text)
        self.under = document.under
        self.new_tables: list[str] = []
        """They go last, where they cannot capture anyone's keys."""

    def new_body(self) -> str:
        body = self.text.spliced(self.splices)
        tables = [table.replace("\n", self.text.newline) for table in self.new_tables]
        sections = [body, *tables] if body else tables
        return self.text.newline.join(sections)  # a blank line before each new table

    def render(self, key: str | None, value: object, indent: str | None) -> str:
        text = _inline(settled(value))
        return text if key is None else f"{_dotted(key)} = {text}"

    def edit_table(self, address: Address, old: object, new: object) -> None:
        """Edit a table, or an array of tables, that headers or dotted keys define."""
        old_values = by_key(old)
        changed, added = compare(old, new)
        for key, value in changed.items():
            child = (*address, key)
            first = self.under[child][0]
            if value is GONE:
                self._remove_all(child)
            elif first.value and first.address == child:  # one `key = value` holds all of it
                self.edit_inline(first.value, old_values[key], value)
            elif alike(old_values[key], value) and _fits_headers(child, value):
                self.edit_table(child, old_values[key], value)
            else:
                self._remove_all(child)
                added[key] = value
        if isinstance(old, list):
            self._add_array_items(address, list(added.values()))
        elif added:
            self._add_keys(address, settled(added))

    def _remove_all(self, address: Address) -> None:
        """Remove every statement at or below an address. A header takes the blank line above it along."""
        for statement in self.under[address]:
            start = statement.start
            line_above = self.text.line_start(max(start - 1, 0))
            if statement.value is None and self.body[line_above:start].isspace():
                start = line_above
            self.delete(start, statement.end)

    def _add_keys(self, address: Address, added: Mapping[str, object]) -> None:
        values: dict[Key, object] = {}
        for key, value in added.items():
            child = (*address, key)
            if not _gets_headers(child, value):
                values[key] = value
            elif isinstance(value, dict):
                self._add_keys(child, value)
            elif isinstance(value, list):
                self._add_array_items(child, value)
        if values:
            self._add_assignments(address, values)

    def _add_array_items(self, address: Address, tables: list[object]) -> None:
        for table in tables:
            self.new_tables.append(f"[[{_dotted(*address)}]]\n{_assignments(by_key(settled(table)))}")

    def _add_assignments(self, address: Address, values: Mapping[Key, object]) -> None:
        # The table's own header and keys, or dotted keys that define it from a table above.
        own = [statement for statement in self.under.get(address, ()) if len(statement.table) <= len(address)]
        if own:
            last = own[-1]
            lines = self.body[last.start : last.end]
            indent = lines.removesuffix(lines.lstrip(" \t"))
            self.insert(last.end, _assignments(values, indent, prefix=address[len(last.table) :]))
        elif address:
            self.new_tables.append(f"[{_dotted(*address)}]\n{_assignments(values)}")
        else:
            self.insert(0, _assignments(values))


def _fits_headers(address: Address, value: object) -> bool:
    """Whether the headers or dotted keys that are there can stay. Inside an entry, an empty value is spelled out."""
    if isinstance(value, list):
        return bool(value) and all(item is GONE or isinstance(item, dict) for item in value)
    return bool(value) or len(address) <= _HEADER_LEVELS or isinstance(address[-1], int)


def _gets_headers(address: Address, value: object) -> bool:
    """Whether a new value is written as a table or an array of tables, rather than inline."""
    if len(address) > _HEADER_LEVELS or not value:
        return False
    if isinstance(value, list):
        return all(isinstance(item, dict) for item in value)
    return isinstance(value, dict)


def _assignments(values: Mapping[Key, object], indent: str = "", prefix: Address = ()) -> str:
    """A `key = value` line for each value."""
    return "".join(f"{indent}{_dotted(*prefix, key)} = {_inline(value)}\n" for key, value in values.items())


def _dotted(*address: Key) -> str:
    """A dotted key. TOML has no spelling for an index, which always means the latest item."""
    keys = [key for key in address if isinstance(key, str)]
    return ".".join(key if re.fullmatch(_BARE_KEY, key) else quoted(key) for key in keys)


def _inline(value: object) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(f"{_dotted(key)} = {_inline(item)}" for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if value is None:
        raise Failure(Code.UNSUPPORTED, "TOML has no null", hint="Give the key a value, or remove it.")
    return quoted(value) if isinstance(value, str) else str(value).lower()
