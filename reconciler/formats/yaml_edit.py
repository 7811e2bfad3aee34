"""Splices into YAML at the parser's positions."""

import re
from functools import cached_property
from typing import Any

from reconciler.core.problems import Failure
from reconciler.formats.brackets import BracketEditor, Member, Span, alike, compare
from reconciler.formats.text import Splice, unsafe_edit
from reconciler.formats.tree import GONE, Notes, is_empty, settled
from reconciler.formats.yaml_emit import block, inline, pair, wants_block
from reconciler.formats.yaml_read import Node, Yaml

_GAP = r"(?:\s|#[^\n]*)*+"
_PROPERTIES = re.compile(rf"(?:{_GAP}[&!]\S*)*+{_GAP}")
_KEY = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')?.*?:(?=\s)""")


def rewrite(document: Yaml, wanted: Any, notes: Notes) -> str:
    """The document's text, changed as little as possible to hold `wanted` (see `tree`)."""
    editor = _Editor(document)
    body = editor.edit_root(document.root, wanted, notes)
    if not _holds(document, body, settled(wanted, document.data)):
        raise _refusal(document, editor.splices)
    return document.text.saved(body)


def _holds(like: Yaml, body: str, data: Any) -> bool:
    try:
        return bool(Yaml(body, as_typed=like.as_typed, any_tag=like.any_tag).data == data)
    except Failure:
        return False


def _refusal(document: Yaml, splices: list[Splice]) -> Failure:
    text = document.text
    for alias, target in document.aliases:
        if any(start <= text.line_end(target.end) and end >= target.start for start, end, _ in splices):
            return unsafe_edit("an anchor that an alias shares", text.line(alias.start))
    shape = "its layout (a block scalar that would take in the lines below, or an explicit `?` key)"
    return unsafe_edit(shape, text.line(splices[0][0]) if splices else None)


class _Editor(BracketEditor):
    gap = re.compile(_GAP)

    def __init__(self, document: Yaml) -> None:
        super().__init__(document.text)
        self.document, self.body = document, document.text.body

    @cached_property
    def step(self) -> str:
        """How far the document indents a map inside a map."""
        root = self.document.root
        for outer in root.members or () if root and isinstance(root.data, dict) else ():
            if outer.value.style == "block" and isinstance(outer.value.data, dict):
                inner = outer.value.members[0]
                return " " * max(len(self.text.before(inner.start)) - len(self.text.before(outer.start)), 1)
        return "  "

    def render(self, key: str | None, value: Any, indent: str | None) -> str:
        return inline(value, in_flow=True) if key is None else pair(key, value)

    def opening(self, span: Span) -> int:
        """The offset after any anchor, tag and comments at `span.start`."""
        return self.text.skip(_PROPERTIES, span.start)

    def members(self, span: Span) -> list[Member] | None:
        # `[a: b]` holds a map without brackets of its own.
        bracketed = span.members is not None and self.body[self.opening(span)] in "[{"
        return span.members if bracketed else None

    def edit_root(self, root: Node | None, wanted: Any, notes: Notes) -> str:
        if root is None or root.data is None:
            at = self.text.line_end(root.end) if root and root.start < root.end else len(self.body)
            at = self.text.line_start(root.start) if root and self.body.startswith("...", root.start) else at
            self.splices += [(root.start, root.end, "")] if root else []
            self.splices.append((at, at, inline(wanted) + "\n" if is_empty(wanted) else block(wanted, "")))
        elif re.fullmatch(r"\[ *\]|\{ *\}", self.body[root.start : root.end]) and not is_empty(wanted):
            at = self.text.line_end(root.end)
            alone = not self.text.before(root.start).strip() and not self.body[root.end : at].strip()
            start, end = (self.text.line_start(root.start), at) if alone else (root.start, root.end)
            end = end if alone or self.body[end : end + 2] != " #" else end + 1
            notes["root"] = [start, self.body[start:end]]
            self.splices.append((start, end, ""))
            self._insert(at, wanted, "")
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
            entry = self.splices[0][0]
            if text.endswith("\n") and not (
                at <= entry and re.fullmatch(r"(?:[ \t\r]*\n|[ \t]+#.*\n)*", body[at:entry])
            ):
                at = entry  # the lines above have changed since
            before = body[body.rfind("\n", 0, at) + 1 : at]
            restored = body[:at] + text + body[at:]
            if at <= len(body) and before.strip() in ("", "---") and _holds(Yaml(""), restored, Yaml(brackets).data):
                return restored
        at = self.splices[0][0]
        return self.text.spliced([*self.splices, (at, at, brackets + "\n")])

    def _end(self, node: Node) -> int:
        """The end of the node's last line. A block scalar already ends there."""
        return node.end if self.body[node.end - 1] == "\n" else self.text.line_end(node.end)

    def _starts(self, node: Node) -> list[int]:
        """Where each member's key or dash stands. A dash may be lines above its item."""
        members = node.members or []
        if isinstance(node.data, dict):
            return [member.start for member in members]
        return [self.opening(node), *(self.text.skip(self.gap, member.value.end) for member in members[:-1])]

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
                self.splices.append((start, self._end(child), block([value], indent, self.step).lstrip(" ")))
        if added:
            self._insert(self._end(node), added if keyed else list(added.values()), indent)

    def _insert(self, at: int, members: Any, indent: str) -> None:
        # Deeper comments are about what stands above them. Below ours, they would be removed with it.
        at = self.text.skip(re.compile(rf"(?:{indent} +#[^\n]*\n)*"), at)
        self.splices.append((at, at, block(members, indent, self.step)))

    def _keeps_shape(self, node: Node, new: Any) -> bool:
        if not alike(node.data, new) or is_empty(new):
            return False
        first = next(iter(node.members or ()))
        shares_a_line = bool(self.text.before(self._starts(node)[0]).strip())
        return not (shares_a_line and compare(node.data, new)[0].get(first.key) is GONE)

    def _replace_value(self, key_start: int, node: Node, new: Any, indent: str) -> None:
        lines = block(new, indent + self.step, self.step) if wants_block(new) else ""
        text = "" if lines else inline(new)
        if text and node.start < node.end and node.style != "block":
            self.splices.append((node.start, node.start + len(self.document.source(node)), text))
            return
        after_colon = self.text.skip(_KEY, key_start)
        next_line = self.text.line_end(after_colon)
        head = text and " " + text
        if node.start < next_line <= node.end:
            self.splices.append((after_colon, self._end(node), f"{head}\n{lines}"))
        else:  # a comment on the key's line stays
            self.splices.append((after_colon, node.end if node.end < next_line else after_colon, head))
            self.splices.append((next_line, max(self._end(node), next_line), lines))
