"""YAML to data and positions, read as dsh reads it (YAML 1.2, no merge keys, no repeated keys)."""

import json
import re
from collections.abc import Iterable
from typing import Any

import yaml

from reconciler.core.problems import Code, Failure
from reconciler.core.servers import Js
from reconciler.formats.brackets import Member, Span
from reconciler.formats.text import MAX_DEPTH, Text, check_depth, too_deep

MAX_CHARACTERS = 4_000_000
MAX_ALIASED_VALUES = 200_000
_TAG = "tag:yaml.org,2002:"
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# Unlike dsh, libyaml takes three more characters for line breaks, and refuses JSON's escape for an
# emoji. Stand-ins of the same length go through the parser.
_BREAKS, _STAND_INS, _BACKSLASH = "\x85\u2028\u2029", "\U0010fff0\U0010fff1\U0010fff2", "\U0010fff3"
_PAIR = "{0}u[dD][89abAB][0-9a-fA-F]{{2}}{0}u[dD][c-fC-F][0-9a-fA-F]{{2}}"


class Plain(str):
    """An unquoted scalar, kept as typed."""

    __slots__ = ()


class Node(Span):
    __slots__ = ("data", "size", "style")
    data: Any
    size: int
    style: str
    """`block`, `flow`, `alias`, or a scalar's indicator."""

    def child(self, key: Any) -> Member | None:
        members = self.members or []
        if isinstance(self.data, list) and isinstance(key, int):
            members = members[key : key + 1]
        return next((member for member in members if member.key == key), None)


def typed(text: str) -> Any:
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


def _disguised(body: str) -> str:
    if "\\u" in body:
        body = re.sub(_PAIR.format(r"\\"), lambda pair: pair[0].replace("\\", _BACKSLASH), body)
    return body.translate(str.maketrans(_BREAKS, _STAND_INS)) if any(char in body for char in _BREAKS) else body


def _undisguised(value: str, *, escapes: bool) -> str:
    if escapes:
        value = re.sub(
            _PAIR.format(_BACKSLASH), lambda pair: json.loads(f'"{pair[0]}"'.replace(_BACKSLASH, "\\")), value
        )
    return value.translate(str.maketrans(_STAND_INS + _BACKSLASH, _BREAKS + "\\"))


class Yaml:
    """One parsed document. With `as_typed`, unquoted scalars stay text (`Plain`), and empty ones None."""

    def __init__(self, raw: str, *, as_typed: bool = False, any_tag: bool = False) -> None:
        if len(raw) > MAX_CHARACTERS:
            raise Failure(
                Code.INVALID_SYNTAX, f"YAML longer than {MAX_CHARACTERS:,} characters", hint="Split or shorten it."
            )
        self.text = Text(raw)
        self.as_typed, self.any_tag = as_typed, any_tag
        self.problems: list[Failure] = []
        """Repeated keys of an `as_typed` document, left for the caller to report with its own."""
        self.aliases: list[tuple[Node, Node]] = []
        """Each alias, and the node that it stands for."""
        body = _disguised(self.text.body)
        self._stand_ins = body != self.text.body
        try:
            self.root = self._compose(yaml.CBaseLoader(body))
        except yaml.reader.ReaderError as error:
            line = body.encode().count(b"\n", 0, error.position) + 1
            raise Failure(
                Code.INVALID_SYNTAX, "invalid YAML: a control character", line=line, hint="Remove it."
            ) from None
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        self.data: Any = self.root.data if self.root else None
        if self.aliases:
            check_depth(self.data)

    def line(self, path: Iterable[Any]) -> int:
        """The line of the deepest part of `path` that is there."""
        node, offset = self.root, self.root.start if self.root else 0
        for step in path:
            if not node or not (member := node.child(step)):
                break
            node, offset = member.value, member.start
        return self.text.line(offset)

    def source(self, node: Node) -> str:
        """The node's text, without the blank lines that end a block scalar."""
        return self.text.body[node.start : node.end].rstrip(" \t\r\n")

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> Failure:
        # The problem alone: the full message would quote the line, which may hold a secret.
        unfinished = error.context_mark and ("quoted" in str(error.context) or "simple key" in str(error.context))
        mark = error.context_mark if unfinished else error.problem_mark
        offset = min(mark.index if mark else 0, len(self.text.body) - 1)
        line = self.text.body[self.text.line_start(offset) : self.text.line_end(offset)]
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and so can meet its own limit before ours
            return too_deep(self.text.line(offset))
        hint = "Check the indentation, and put quotes around text that holds `: `, `{`, `[` or starts with * or @."
        if "\t" in line[: len(line) - len(line.lstrip())]:
            hint = "Indent with spaces, not tabs."
        return Failure(
            Code.INVALID_SYNTAX,
            f"invalid YAML: {error.problem}",
            line=self.text.line(offset),
            hint=self.text.hint(offset, hint),
        )

    def _fail(self, message: str, offset: int, hint: str) -> Failure:
        return Failure(Code.INVALID_SYNTAX, message, line=self.text.line(offset), hint=hint)

    def _check_tag(self, event: Any, known: tuple[str, ...]) -> None:
        if not self.any_tag and event.tag.removeprefix(_TAG) not in known:
            hint = 'Write !!js "..." for an expression, or put quotes around text that starts with `!`.'
            raise self._fail("unknown YAML tag", event.start_mark.index, hint)

    def _scalar(self, event: Any) -> Any:
        value, tag = event.value, event.tag
        if self._stand_ins:
            value = _undisguised(value, escapes=event.style == '"')
        if tag == _TAG + "js":
            return Js(value)
        if tag:
            self._check_tag(event, ("str", "int", "float", "bool", "null"))
        if event.style or tag == _TAG + "str":
            return value
        if self.as_typed:
            return Plain(value) if value else None
        return typed(value)

    def _compose(self, parser: Any) -> Node | None:
        # Events rather than `yaml.compose`: that recurses in C, and gives an alias its anchor's place.
        anchors: dict[str, Node] = {}
        stack: list[tuple[Node, Node | None, str | None]] = []
        root = key = None
        aliased = 0
        while (event := parser.get_event()) is not None:
            kind = type(event)
            if kind is yaml.ScalarEvent:
                node = Node(event.start_mark.index, event.end_mark.index)
                node.data, node.style, anchor = self._scalar(event), event.style, event.anchor
                node.size = 1 + len(event.value) // 100  # long text counts as many values
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if event.tag:
                    self._check_tag(event, ("map", "seq"))
                node = Node(event.start_mark.index, event.end_mark.index, [])
                node.data = {} if kind is yaml.MappingStartEvent else []
                node.style, node.size = "flow" if event.flow_style else "block", 1
                stack.append((node, key, event.anchor))
                key = None
                if len(stack) > MAX_DEPTH:
                    raise too_deep(self.text.line(node.start))
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                node, key, anchor = stack.pop()
                # A block collection's own end mark would swallow the comments after it.
                last = node.members[-1].value if node.style == "block" and node.members else None
                node.end = last.end if last else event.end_mark.index
            elif kind is yaml.AliasEvent:
                node, anchor = Node(event.start_mark.index, event.end_mark.index), None
                if event.anchor not in anchors:
                    raise self._fail("an alias has no anchor", node.start, "Put quotes around text that starts with *.")
                target = anchors[event.anchor]
                node.data, node.style, node.size = target.data, "alias", target.size
                self.aliases.append((node, target))
                if (aliased := aliased + node.size) > MAX_ALIASED_VALUES:
                    message = f"aliases expand to more than {MAX_ALIASED_VALUES:,} values"
                    raise self._fail(message, node.start, "Use fewer aliases.")
            elif kind is yaml.DocumentStartEvent and root:
                raise self._fail("a second YAML document", event.start_mark.index, "Remove this `---` line.")
            else:
                continue
            if anchor:
                anchors[anchor] = node
            if not stack:
                root = node
            elif key is None and type(stack[-1][0].data) is dict:
                key = node
            else:
                self._attach(stack[-1][0], key, node)
                key = None
        return root

    def _attach(self, parent: Any, key: Node | None, node: Node) -> None:
        parent.size += node.size + (key.size - 1 if key else 0)
        if key is None:
            parent.members.append(Member(len(parent.data), node.start, node))
            parent.data.append(node.data)
            return
        if isinstance(key.data, Js):
            raise self._fail("a !!js expression is read as a key", key.start, "Put quotes around the expression.")
        name = str(key.data) if isinstance(key.data, str) else self.text.body[key.start : key.end]
        if name in parent.data:
            repeated = self._fail(f"the key {name!r} is repeated", key.start, "Keep one of the two.")
            if not self.as_typed:
                raise repeated
            self.problems.append(repeated)
            return
        parent.members.append(Member(name, key.start, node))
        parent.data[name] = node.data
