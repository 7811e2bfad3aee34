"""YAML to data and positions, read as the agents read it: YAML 1.2, no merge keys, no repeated keys."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

import yaml

from reconciler.core.problems import Code, Failure
from reconciler.core.servers import Js
from reconciler.formats.brackets import Member, Span
from reconciler.formats.parsed import Parsed
from reconciler.formats.text import MAX_DEPTH, Text, check_depth, repeated_key, too_deep

MAX_CHARACTERS = 4_000_000
MAX_ALIASED_VALUES = 200_000
_CHARACTERS_PER_VALUE = 100
"""Towards `MAX_ALIASED_VALUES`, long text counts as many values."""
_CLOSING_EVENTS = (yaml.MappingEndEvent, yaml.SequenceEndEvent)
_TAG = "tag:yaml.org,2002:"
_JS_TAG, _STR_TAG = _TAG + "js", _TAG + "str"
_TAG_HINT = 'Write !!js "..." for an expression, or put quotes around text that starts with `!`.'
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# Unlike YAML 1.2, libyaml takes three more characters for line breaks, and refuses JSON's escape for an
# emoji. Stand-ins of the same length go through the parser.
_BREAKS = "\x85\u2028\u2029"
_BREAK_STAND_INS = "\U0010fff0\U0010fff1\U0010fff2"
_BACKSLASH_STAND_IN = "\U0010fff3"
_SURROGATE_PAIR = "{backslash}u[dD][89abAB][0-9a-fA-F]{{2}}{backslash}u[dD][c-fC-F][0-9a-fA-F]{{2}}"


class Plain(str):
    """An unquoted scalar, kept as typed."""

    __slots__ = ()


class Node(Span):
    """A YAML value and its place. The place includes its anchor and tag, but no comment after it."""

    __slots__ = ("data", "size", "style")

    def __init__(self, start: int, end: int, data: object, style: str, size: int) -> None:
        self.start = start
        self.end = end
        self.members = None
        self.data: Any = data
        self.style = style
        """`block`, `flow`, `alias`, or a scalar's indicator."""
        self.size = size
        """How many values it holds once its aliases are expanded."""

    def child(self, key: object) -> Member | None:
        members = self.members or []
        if isinstance(self.data, list) and isinstance(key, int):
            members = members[key : key + 1]
        return next((member for member in members if member.key == key), None)


def typed(text: str) -> str | int | float | bool | None:
    """What an unquoted scalar means."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "0123456789+-.":
        if re.fullmatch(r"[-+]?[0-9]{1,300}", text):
            return int(text)
        if re.fullmatch(r"0x[0-9a-fA-F]+|0o[0-7]+", text):
            return int(text, 0)
        if re.fullmatch(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?", text):
            return float(text)
    return str(text)


class Yaml(Parsed):
    """One parsed document. With `as_typed`, unquoted scalars stay text (`Plain`), and empty ones None."""

    def __init__(self, raw: str, *, as_typed: bool = False, any_tag: bool = False) -> None:
        if len(raw) > MAX_CHARACTERS:
            raise Failure(
                Code.OVER_LIMIT, f"YAML longer than {MAX_CHARACTERS:,} characters", hint="Split or shorten it."
            )
        if self._takes_over(raw, as_typed, any_tag):
            return
        self.text = Text(raw)
        self.as_typed = as_typed
        self.any_tag = any_tag
        composer = _Composer(self.text, as_typed=as_typed, any_tag=any_tag)
        self.root = composer.compose()
        self.data: Any = self.root.data if self.root else None
        self.problems = composer.repeated_keys
        """Repeated keys of an `as_typed` document, left for the caller to report with its own."""
        self.aliases = composer.aliases
        """Each alias, and the node that it stands for."""
        if self.aliases:
            check_depth(self.data)

    def line(self, path: Iterable[object]) -> int:
        """The line of the deepest part of `path` that is there."""
        if self.root is None:
            return 1
        node, offset = self.root, self.root.start
        for step in path:
            member = node.child(step)
            if member is None:
                break
            node, offset = member.value, member.start
        return self.text.line(offset)

    def source(self, node: Node) -> str:
        """The node's text, without the blank lines that end a block scalar."""
        return self.text.body[node.start : node.end].rstrip(" \t\r\n")


class _Composer:
    """A builder of nodes from libyaml's events.

    `yaml.compose` will not do: it recurses in C without a limit, and gives an alias its anchor's place.
    Events are untyped here, as their published types allow for missing marks, which a parser never gives.
    """

    def __init__(self, text: Text, *, as_typed: bool, any_tag: bool) -> None:
        self.text = text
        self.as_typed = as_typed
        self.any_tag = any_tag
        self.repeated_keys: list[Failure] = []
        self.aliases: list[tuple[Node, Node]] = []
        self._anchors: dict[str, Node] = {}
        self._aliased_values = 0
        self._input = _with_stand_ins(text.body)
        self._has_stand_ins = self._input != text.body
        self._next_event: Callable[[], Any] = yaml.CBaseLoader(self._input).get_event

    def compose(self) -> Node | None:
        """The root, or None if there is no document."""
        try:
            return self._only_document()
        except yaml.reader.ReaderError as error:
            line = self._input.encode().count(b"\n", 0, error.position) + 1  # this position counts bytes
            message = "invalid YAML: a control character"
            raise Failure(Code.INVALID_SYNTAX, message, line=line, hint="Remove it.") from None
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(self.text, error) from None
        except UnicodeDecodeError:  # libyaml lets some `%` escapes through that are not UTF-8
            escape = re.search(r"!\S*%[0-9a-fA-F]{2}", self.text.body)
            raise self._failure("invalid YAML: a broken tag", escape.start() if escape else 0, _TAG_HINT) from None

    def _only_document(self) -> Node | None:
        root = None
        for event in iter(self._next_event, None):
            kind = type(event)
            if kind is yaml.DocumentStartEvent:
                if root:
                    raise self._failure("a second YAML document", event.start_mark.index, "Remove this `---` line.")
                root = self._node(self._next_event(), depth=1)
        return root

    def _node(self, event: Any, depth: int) -> Node:
        """The value that begins with this event."""
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event.anchor, event.start_mark.index, event.end_mark.index)
        if kind is yaml.ScalarEvent:
            size = 1 + len(event.value) // _CHARACTERS_PER_VALUE
            node = Node(event.start_mark.index, event.end_mark.index, self._scalar(event), event.style, size)
        else:
            node = self._collection(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _scalar(self, event: Any) -> object:
        value, tag = event.value, event.tag
        if self._has_stand_ins:
            value = _without_stand_ins(value, has_escapes=event.style == '"')
        if tag:
            if tag == _JS_TAG:
                return Js(value)
            self._check_tag(tag, ("str", "int", "float", "bool", "null"), event.start_mark.index)
        if event.style or tag == _STR_TAG:
            return value
        if self.as_typed:
            return Plain(value) if value else None
        return typed(value)

    def _collection(self, opening: Any, depth: int) -> Node:
        start = opening.start_mark.index
        if opening.tag:
            self._check_tag(opening.tag, ("map", "seq"), start)
        if depth > MAX_DEPTH:
            raise too_deep(self.text.line(start))
        style = "flow" if opening.flow_style else "block"
        if type(opening) is yaml.MappingStartEvent:
            node = self._mapping(start, style, depth)
        else:
            node = self._sequence(start, style, depth)
        if style == "block" and node.members:
            node.end = node.members[-1].value.end  # libyaml's own end would swallow the comments after it
        return node

    def _sequence(self, start: int, style: str, depth: int) -> Node:
        items: list[object] = []
        members = []
        size = 1
        while type(event := self._next_event()) not in _CLOSING_EVENTS:
            item = self._node(event, depth + 1)
            size += item.size
            members.append(Member(len(items), item.start, item))
            items.append(item.data)
        node = Node(start, event.end_mark.index, items, style, size)
        node.members = members
        return node

    def _mapping(self, start: int, style: str, depth: int) -> Node:
        entries: dict[str, object] = {}
        members = []
        size = 1
        while type(event := self._next_event()) not in _CLOSING_EVENTS:
            key = self._node(event, depth + 1)
            value = self._node(self._next_event(), depth + 1)
            size += value.size + key.size - 1  # a short key counts for nothing
            name = str(key.data) if isinstance(key.data, str) else self._key_as_written(key)
            if name in entries:
                self._report_repeated(name, key.start)
            else:
                members.append(Member(name, key.start, value))
                entries[name] = value.data
        node = Node(start, event.end_mark.index, entries, style, size)
        node.members = members
        return node

    def _key_as_written(self, key: Node) -> str:
        """The name of a key that is not text, such as a number."""
        if isinstance(key.data, Js):
            raise self._failure("a !!js expression is read as a key", key.start, "Put quotes around the expression.")
        return self.text.body[key.start : key.end]

    def _report_repeated(self, name: str, offset: int) -> None:
        failure = repeated_key(name, self.text.line(offset))
        if not self.as_typed:
            raise failure
        self.repeated_keys.append(failure)

    def _alias(self, anchor: str, start: int, end: int) -> Node:
        target = self._anchors.get(anchor)
        if target is None:
            raise self._failure("an alias has no anchor", start, "Put quotes around text that starts with *.")
        self._aliased_values += target.size
        if self._aliased_values > MAX_ALIASED_VALUES:
            message = f"aliases expand to more than {MAX_ALIASED_VALUES:,} values"
            raise Failure(Code.OVER_LIMIT, message, line=self.text.line(start), hint="Use fewer aliases.")
        node = Node(start, end, target.data, "alias", target.size)
        self.aliases.append((node, target))
        return node

    def _check_tag(self, tag: str, known: tuple[str, ...], offset: int) -> None:
        if not self.any_tag and tag.removeprefix(_TAG) not in known:
            raise self._failure("unknown YAML tag", offset, _TAG_HINT)

    def _failure(self, message: str, offset: int, hint: str) -> Failure:
        return Failure(Code.INVALID_SYNTAX, message, line=self.text.line(offset), hint=hint)


def _syntax_error(text: Text, error: yaml.MarkedYAMLError) -> Failure:
    # An unclosed quote or a key without a colon is noticed late, so point to where it began.
    unfinished = "quoted" in str(error.context) or "simple key" in str(error.context)
    mark = error.context_mark if unfinished and error.context_mark else error.problem_mark
    offset = min(mark.index if mark else 0, len(text.body) - 1)
    if "nesting depth" in str(error.problem):  # libyaml looks ahead, and so can meet its own limit before ours
        return too_deep(text.line(offset))
    line = text.body[text.line_start(offset) : text.line_end(offset)]
    if re.match(r"\s*\t", line):
        hint = "Indent with spaces, not tabs."
    else:
        hint = "Check the indentation, and put quotes around text that holds `: `, `{`, `[` or starts with * or @."
    # `problem` is one of libyaml's fixed sentences. The whole error could quote the line, and a secret in it.
    message = f"invalid YAML: {error.problem}"
    return Failure(Code.INVALID_SYNTAX, message, line=text.line(offset), hint=text.hint(offset, hint))


def _with_stand_ins(body: str) -> str:
    if "\\u" in body:
        pairs = _SURROGATE_PAIR.format(backslash=r"\\")
        body = re.sub(pairs, lambda pair: pair[0].replace("\\", _BACKSLASH_STAND_IN), body)
    if any(character in body for character in _BREAKS):
        body = body.translate(str.maketrans(_BREAKS, _BREAK_STAND_INS))
    return body


def _without_stand_ins(value: str, *, has_escapes: bool) -> str:
    def unescaped(pair: re.Match[str]) -> str:
        escapes = pair[0].replace(_BACKSLASH_STAND_IN, "\\")
        return str(json.loads(f'"{escapes}"'))

    if has_escapes:
        value = re.sub(_SURROGATE_PAIR.format(backslash=_BACKSLASH_STAND_IN), unescaped, value)
    return value.translate(str.maketrans(_BREAK_STAND_INS + _BACKSLASH_STAND_IN, _BREAKS + "\\"))
