"""TOML: data from tomli, positions from a scanner that only ever sees valid text, and splices."""

import math
import re
from functools import cached_property
from typing import Any, NamedTuple

import tomli

from reconciler.core.problems import Code, Failure
from reconciler.formats.brackets import BracketEditor, Member, Span, alike, compare
from reconciler.formats.text import Text, check_depth, too_deep, unsafe_edit
from reconciler.formats.tree import GONE, Notes, Path, settled
from reconciler.formats.yaml_emit import quoted

_STRING = r""""(?:\\.|[^"\\])*"|'[^']*\'"""
_KEY_PART = re.compile(rf"[A-Za-z0-9_-]+|{_STRING}")
_KEY = rf"(?:{_KEY_PART.pattern})(?:[ \t]*\.[ \t]*(?:{_KEY_PART.pattern}))*"
_HEADER = re.compile(rf"\[(\[?)[ \t]*({_KEY})[ \t]*\]\]?")
_ASSIGNMENT = re.compile(rf"({_KEY})[ \t]*=[ \t]*")
_SCALAR = re.compile(
    rf'''"""(?:\\.|[^\\])*?"{{3,5}}|\'\'\'.*?'{{3,5}}|{_STRING}|[^\s,\]}}#]+(?: \d\d:[^\s,\]}}#]*)?''', re.S
)
_GAP = re.compile(r"(?:\s|#[^\n]*)*+")
_SEPARATOR = re.compile(rf"{_GAP.pattern},?{_GAP.pattern}")

Address = tuple[Any, ...]
"""Keys, and an index after each array of tables."""


class _Statement(NamedTuple):
    address: Address
    table: Address
    start: int
    end: int
    value: Span | None
    """None for a table's header."""


def _keys(text: str) -> tuple[str, ...]:
    return tuple(tomli.loads(f"k = {part}")["k"] if part[0] in "\"'" else part for part in _KEY_PART.findall(text))


def _float(text: str) -> float:
    return math.nan if text.endswith("nan") else float(text)  # one object, so that data that holds it equals itself


def _dotted(address: Address) -> str:
    keys = (key for key in address if isinstance(key, str))
    return ".".join(key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else quoted(key) for key in keys)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(f"{_dotted((key,))} = {_inline(item)}" for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if value is None:
        raise Failure(Code.INVALID_SYNTAX, "TOML has no null", hint="Give the key a value, or remove it.")
    return quoted(value) if isinstance(value, str) else str(value).lower()


def _without_empty(data: Any) -> Any:
    """A table that only its children's headers defined vanishes with the last of them."""
    if not isinstance(data, dict):
        return data
    return {key: kept for key, value in data.items() if (kept := _without_empty(value)) not in ({}, [])}


class Toml:
    def __init__(self, raw: str) -> None:
        self.text = Text(raw)
        try:
            self.data: dict[str, Any] = tomli.loads(self.text.body, parse_float=_float)
        except tomli.TOMLDecodeError as error:
            at = self.text.line_offset(error.lineno)  # `error.pos` does not count carriage returns
            raise Failure(
                Code.INVALID_SYNTAX, f"invalid TOML: {error.msg}", line=self.text.line(at), hint=self.text.hint(at)
            ) from None
        except RecursionError:
            raise too_deep() from None
        except ValueError:
            raise Failure(Code.INVALID_SYNTAX, "invalid TOML: a number is too long", hint="Repair the file.") from None
        check_depth(self.data)

    def line(self, path: Path) -> int:
        while path not in self.under and path:
            path = path[:-1]
        return self.text.line(self.under[path][0].start) if path else 1

    def rewrite(self, wanted: Any, notes: Notes) -> str:
        """The text, changed as little as possible to hold `wanted` (see `tree`)."""
        editor = _Editor(self)
        editor.edit_table((), self.data, wanted)
        body = self.text.spliced(editor.splices)
        if editor.tables:
            body += (("\n" if body else "") + "\n".join(editor.tables)).replace("\n", self.text.newline)
        try:
            right = _without_empty(Toml(body).data) == _without_empty(settled(wanted, self.data))
        except Failure:
            right = False
        if not right:
            line = self.text.line(editor.splices[0][0]) if editor.splices else None
            raise unsafe_edit("the way its tables mix dotted keys and headers", line)
        return self.text.saved(body)

    @cached_property
    def under(self) -> dict[Address, list[_Statement]]:
        """The statements at or below each address, in the order of the file."""
        under: dict[Address, list[_Statement]] = {}
        lengths: dict[Address, int] = {}
        body, table = self.text.body, Address()
        at = self.text.skip(_GAP, 0)
        while at < len(body):
            if header := _HEADER.match(body, at):
                table, value, end = (), None, header.end()
                keys = _keys(header[2])
                for depth, key in enumerate(keys, 1):
                    table += (key,)
                    if header[1] and depth == len(keys):
                        lengths[table] = lengths.get(table, 0) + 1
                    table += (lengths[table] - 1,) if table in lengths else ()
                address = table
            else:
                keys, value = self._assignment(at)
                address, end = table + keys, value.end
            statement = _Statement(address, table, self.text.line_start(at), self.text.line_end(end), value)
            for depth in range(len(address) + 1):
                under.setdefault(address[:depth], []).append(statement)
            at = self.text.skip(_GAP, end)
        return under

    def _assignment(self, at: int) -> tuple[tuple[str, ...], Span]:
        match = _ASSIGNMENT.match(self.text.body, at)
        if not match:
            raise unsafe_edit("an unusual key", self.text.line(at))
        return _keys(match[1]), self._value(match.end())

    def _value(self, start: int) -> Span:
        body = self.text.body
        if body[start] not in "[{":
            return Span(start, self.text.skip(_SCALAR, start))
        members: list[Member] = []
        at = self.text.skip(_GAP, start + 1)
        while body[at] not in "]}":
            keys, value = self._assignment(at) if body[start] == "{" else ((len(members),), self._value(at))
            members.append(Member(keys[0], at, value, dotted=len(keys) > 1))
            at = self.text.skip(_SEPARATOR, value.end)
        return Span(start, at + 1, members)


class _Editor(BracketEditor):
    gap = _GAP

    def __init__(self, document: Toml) -> None:
        super().__init__(document.text)
        self.under = document.under
        self.tables: list[str] = []
        """New tables. They go last, where they cannot capture anyone's keys."""

    def render(self, key: str | None, value: Any, indent: str | None) -> str:
        return _inline(settled(value)) if key is None else f"{_dotted((key,))} = {_inline(settled(value))}"

    def edit_table(self, address: Address, old: Any, new: Any) -> None:
        changed, added = compare(old, new)
        for key, value in changed.items():
            first = self.under[*address, key][0]
            if value is not GONE and first.value and first.address == (*address, key):
                self.edit_inline(first.value, old[key], value)
            elif alike(old[key], value) and _fits_headers((*address, key), value):
                self.edit_table((*address, key), old[key], value)
            else:
                self._remove_all((*address, key))
                added |= {} if value is GONE else {key: value}
        if isinstance(old, list):
            self._add_tables(address, list(added.values()))
        elif added:
            self._add_keys(address, settled(added))

    def _remove_all(self, address: Address) -> None:
        for statement in self.under[address]:
            above = self.text.line_start(max(statement.start - 1, 0))
            set_apart = not statement.value and self.text.body[above : statement.start].isspace()
            self.splices.append((above if set_apart else statement.start, statement.end, ""))

    def _add_keys(self, address: Address, added: dict[str, Any]) -> None:
        # The table's own header and keys, or dotted keys that define it from a table above.
        own = [s for s in self.under.get(address, ()) if len(s.table) <= len(address)]
        lines = {}
        for key, value in added.items():
            if _is_table((*address, key), value):
                self._add_tables((*address, key), value)
            else:
                lines[key] = value
        if lines and own:
            prefix, indent = address[len(own[-1].table) :], self.text.indent(self._first_character(own[-1]))
            text = "".join(f"{indent}{_dotted((*prefix, key))} = {_inline(value)}\n" for key, value in lines.items())
            self.splices.append((own[-1].end, own[-1].end, text))
        elif lines and not address:
            self.splices.append((0, 0, self._body(lines)))
        elif lines:
            self.tables.append(f"[{_dotted(address)}]\n{self._body(lines)}")

    def _first_character(self, statement: _Statement) -> int:
        line = self.text.body[statement.start : statement.end]
        return statement.start + len(line) - len(line.lstrip(" \t"))

    def _add_tables(self, address: Address, value: Any) -> None:
        if isinstance(value, list):
            self.tables += [f"[[{_dotted(address)}]]\n{self._body(item)}" for item in value]
        else:
            self._add_keys(address, value)

    def _body(self, values: dict[str, Any]) -> str:
        return "".join(self.render(key, value, None) + "\n" for key, value in values.items())


def _fits_headers(address: Address, value: Any) -> bool:
    """Whether the headers or dotted keys that are there can stay. Inside an entry, an empty value is spelled out."""
    if isinstance(value, list):
        return bool(value) and all(item is GONE or isinstance(item, dict) for item in value)
    return bool(value) or len(address) <= 2 or isinstance(address[-1], int)


def _is_table(address: Address, value: Any) -> bool:
    """Headers for the top two levels, as in `[mcp_servers.NAME]`; inline values below."""
    items = value if isinstance(value, list) else [value]
    return len(address) <= 2 and bool(value) and all(isinstance(item, dict) for item in items)
