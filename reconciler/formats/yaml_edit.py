"""Splices into YAML at the parser's positions."""

import re
from collections.abc import Iterator
from typing import Any

from reconciler.errors import Failure
from reconciler.formats.brackets import BracketEditor, Member, Span, alike, compare
from reconciler.formats.text import Text, unsafe_edit
from reconciler.formats.tree import GONE, Notes, is_empty, settled
from reconciler.formats.yaml_emit import block, inline, pair, wants_block
from reconciler.formats.yaml_read import Node, Yaml

_GAP = r"(?:\s|#[^\n]*)*"
_PROPERTIES = re.compile(rf"(?:{_GAP}[&!]\S*)*+{_GAP}")
_COLON = re.compile(r":(?=\s)")


def rewrite(document: Yaml, wanted: Any, notes: Notes) -> str:
    """The document's text, changed as little as possible to hold `wanted` (see `tree`)."""
    editor = _Editor(document.text)
    body = editor.edit_root(document.root, wanted, notes)
    if not _holds(document, body, settled(wanted, document.data)):
        alias = next((node for node in _nodes(document.root) if node.style == "alias"), None)
        if alias:
            raise unsafe_edit("an anchor that an alias shares", document.text.line(alias.start))
        line = document.text.line(editor.splices[0][0]) if editor.splices else None
        raise unsafe_edit("its layout (an indented comment after a block scalar, or an explicit `?` key)", line)
    return document.text.saved(body)


def _holds(like: Yaml, body: str, data: Any) -> bool:
    try:
        return bool(Yaml(body, as_typed=like.as_typed, any_tag=like.any_tag).data == data)
    except Failure:
        return False


def _nodes(node: Node | None) -> Iterator[Node]:
    if node:
        yield node
        for member in node.members or ():
            yield from _nodes(member.value)


class _Editor(BracketEditor):
    gap = re.compile(_GAP)

    def __init__(self, text: Text) -> None:
        super().__init__(text)
        self.body = text.body

    def render(self, key: str | None, value: Any, indent: str | None) -> str:
        return inline(value, in_flow=True) if key is None else pair(key, value)

    def opening(self, span: Span) -> int:
        """The offset after any anchor, tag and comments at `span.start`."""
        return self._skip(_PROPERTIES, span.start)

    def members(self, span: Span) -> list[Member] | None:
        # `[a: b]` holds a map without brackets of its own.
        bracketed = span.members is not None and self.body[self.opening(span)] in "[{"
        return span.members if bracketed else None

    def edit_root(self, root: Node | None, wanted: Any, notes: Notes) -> str:
        if root is None or root.data is None:
            at = len(self.body) if root is None or root.start == root.end else self.text.line_end(root.end)
            self.splices += [(root.start, root.end, "")] if root else []
            self.splices.append((at, at, inline(wanted) + "\n" if is_empty(wanted) else block(wanted, "")))
        elif re.fullmatch(r"\[ *\]|\{ *\}", self.body[root.start : root.end]) and not is_empty(wanted):
            at = self.text.line_end(root.end)
            alone = not self.text.before(root.start).strip() and not self.body[root.end : at].strip()
            start, end = (self.text.line_start(root.start), at) if alone else (root.start, root.end)
            end = end if alone or self.body[end : end + 2] != " #" else end + 1
            notes["root"] = [start, self.body[start:end]]
            self.splices += [(start, end, ""), (at, at, block(wanted, ""))]
        elif root.style == "flow":
            self.edit_inline(root, root.data, wanted)
        else:
            self._edit_block(root, wanted)
            if is_empty(wanted):
                return self._with_empty_root(inline(wanted), notes.pop("root", None))
        return self.text.spliced(self.splices)

    def _with_empty_root(self, brackets: str, noted: list[Any] | None) -> str:
        """Put `[]` back where it stood, or else where the last entry was: dsh cannot boot without it."""
        body = self.text.spliced(self.splices)
        if noted:
            at, text = int(noted[0]), str(noted[1])
            before = body[body.rfind("\n", 0, at) + 1 : at]
            restored = body[:at] + text + body[at:]
            if at <= len(body) and before.strip() in ("", "---") and _holds(Yaml(""), restored, Yaml(brackets).data):
                return restored
        at = self.splices[0][0]
        return self.text.spliced([*self.splices, (at, at, brackets + "\n")])

    def _skip(self, pattern: re.Pattern[str], offset: int) -> int:
        match = pattern.match(self.body, offset)
        return match.end() if match else offset

    def _end(self, node: Node) -> int:
        """The end of the node's last line. A block scalar already ends there."""
        return node.end if self.body[node.end - 1] == "\n" else self.text.line_end(node.end)

    def _starts(self, node: Node) -> list[int]:
        """Where each member's key or dash stands. A dash may be lines above its item."""
        members = node.members or []
        if isinstance(node.data, dict):
            return [member.start for member in members]
        return [self.opening(node), *(self._skip(self.gap, member.value.end) for member in members[:-1])]

    def _edit_block(self, node: Node, new: Any) -> None:
        changed, added = compare(node.data, new)
        starts = self._starts(node)
        indent = " " * len(self.text.before(starts[0]))
        keyed = isinstance(node.data, dict)
        for member, start in zip(node.members or (), starts, strict=True):
            if member.key not in changed:
                continue
            value, child = changed[member.key], member.value
            if value is GONE:
                self.splices.append((self.text.line_start(start), self._end(child), ""))
            elif child.style == "flow" and child.members and alike(child.data, value):
                self.edit_inline(child, child.data, value)
            elif child.style == "block" and self._keeps_shape(child, value):
                self._edit_block(child, value)
            elif keyed:
                self._replace_value(start, child, value, indent)
            else:
                self.splices.append((start, self._end(child), block([value], indent).lstrip(" ")))
        if added:
            # Comments indented under the last member are about it, so ours goes after them.
            at = self._skip(re.compile(rf"(?:{indent} +#[^\n]*\n)*"), self._end(node))
            self.splices.append((at, at, block(added if keyed else list(added.values()), indent)))

    def _keeps_shape(self, node: Node, new: Any) -> bool:
        if not alike(node.data, new) or is_empty(new):
            return False
        first = next(iter(node.members or ()))
        shares_a_line = bool(self.text.before(self._starts(node)[0]).strip())
        return not (shares_a_line and compare(node.data, new)[0].get(first.key) is GONE)

    def _replace_value(self, key_start: int, node: Node, new: Any, indent: str) -> None:
        lines = block(new, indent + "  ") if wants_block(new) else ""
        if not lines and node.start < node.end and node.style not in ("block", "|", ">"):
            self.splices.append((node.start, node.end, inline(new)))
            return
        colons = list(_COLON.finditer(self.body, key_start, min(node.start + 1, self.text.line_end(key_start))))
        after_colon = (colons[0] if self.body[key_start] not in "\"'" else colons[-1]).end() if colons else node.start
        head_end = self.text.line_end(after_colon)
        head = "" if lines else " " + inline(new)
        if node.end < head_end or node.start >= head_end:  # a comment on the key's line stays
            self.splices.append((after_colon, max(node.end, after_colon) if node.end < head_end else after_colon, head))
            self.splices.append((head_end, max(self._end(node), head_end), lines))
        else:
            self.splices.append((after_colon, self._end(node), f"{head}\n{lines}"))
