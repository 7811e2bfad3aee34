"""Splices into YAML at the parser's positions."""

import re
from collections.abc import Iterable
from functools import cached_property

from reconciler.core.problems import Code, Failure
from reconciler.formats.brackets import BracketEditor, Member, Span, alike, compare
from reconciler.formats.text import Splice, line_end_hint, unsafe_edit
from reconciler.formats.tree import GONE, Notes, is_empty, settled
from reconciler.formats.yaml_emit import block, inline, pair, wants_block
from reconciler.formats.yaml_read import Node, Yaml

_GAP = r"(?:\s|#[^\n]*)*+"
_ANCHOR_AND_TAG = re.compile(rf"(?:{_GAP}[&!]\S*)*+{_GAP}")
_KEY_AND_COLON = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')?.*?:(?=\s)""")
_EMPTY_BRACKETS = r"\[ *\]|\{ *\}"
_BLANK_LINES_AND_INDENTED_COMMENTS = r"(?:[ \t\r]*\n|[ \t]+#.*\n)*"
_ROOT_NOTE = "root"
"""The key of the note that holds the offset and text of the `[]` that a document had before its first entry."""


def rewrite(document: Yaml, wanted: Iterable[object], notes: Notes) -> str:
    """The document's text, changed as little as possible to hold `wanted`, a map or a list (see `tree`)."""
    editor = _Editor(document)
    text = document.text.saved(editor.edit_root(wanted, notes))
    spliced = _holding(text, settled(wanted, document.data), as_typed=document.as_typed, any_tag=document.any_tag)
    if not spliced:
        raise _refusal(document, editor.splices)
    document.hand_on(spliced)
    return text


def _holding(text: str, data: object, *, as_typed: bool = False, any_tag: bool = False) -> Yaml | None:
    """The text, parsed, if it holds just this data."""
    try:
        document = Yaml(text, as_typed=as_typed, any_tag=any_tag)
    except Failure:
        return None
    return document if document.data == data else None


def _refusal(document: Yaml, splices: list[Splice]) -> Failure:
    """The likeliest reason why the splices did not give the wanted data."""
    text = document.text
    if hint := line_end_hint(text.body):
        return Failure(Code.UNSAFE_EDIT, "cannot be edited safely because of its line ends", line=1, hint=hint)
    for alias, target in document.aliases:
        if any(start <= text.line_end(target.end) and end >= target.start for start, end, _ in splices):
            return unsafe_edit("an anchor that an alias shares", text.line(alias.start))
    shape = "its layout (a block scalar that would take in the lines below, or an explicit `?` key)"
    return unsafe_edit(shape, text.line(splices[0][0]) if splices else None)


class _Editor(BracketEditor):
    """One edit of a YAML document. It handles the block style, and leaves the flow style to its base."""

    gap = re.compile(_GAP)

    def __init__(self, document: Yaml) -> None:
        super().__init__(document.text)
        self.document = document

    @cached_property
    def step(self) -> str:
        """How far the document indents a map inside a map."""
        root = self.document.root
        if root and root.members and isinstance(root.data, dict):
            for outer in root.members:
                if outer.value.style == "block" and isinstance(outer.value.data, dict):
                    inner = outer.value.members[0]
                    return " " * max(self.text.column(inner.start) - self.text.column(outer.start), 1)
        return "  "

    def render(self, key: str | None, value: object, indent: str | None) -> str:
        return inline(value, in_flow=True) if key is None else pair(key, value)

    def opening(self, span: Span) -> int:
        """The offset after any anchor, tag and comments at `span.start`."""
        return self.text.skip(_ANCHOR_AND_TAG, span.start)

    def members(self, span: Span) -> list[Member] | None:
        # `[a: b]` holds a map without brackets of its own.
        bracketed = span.members is not None and self.body[self.opening(span)] in "[{"
        return span.members if bracketed else None

    def edit_root(self, wanted: Iterable[object], notes: Notes) -> str:
        """The new body."""
        root = self.document.root
        if root is None or root.data is None:
            self._add_root(root, wanted)
        elif re.fullmatch(_EMPTY_BRACKETS, self.body[root.start : root.end]) and not is_empty(wanted):
            self._replace_empty_root(root, wanted, notes)
        elif root.style == "flow":
            self.edit_inline(root, root.data, wanted)
        else:
            self._edit_block(root, wanted)
            if is_empty(wanted):
                return self._with_empty_root(wanted, notes)
        return self.text.spliced(self.splices)

    def _add_root(self, null: Node | None, wanted: Iterable[object]) -> None:
        """Fill a document that holds nothing, or only a null."""
        offset = len(self.body)
        if null:
            self.delete(null.start, null.end)
            if self.body.startswith("...", null.start):  # the mark that ends the document
                offset = self.text.line_start(null.start)
            elif null.start < null.end:
                offset = self.text.line_end(null.end)
        if is_empty(wanted):
            self.insert(offset, inline(wanted) + "\n")
        else:
            self.insert(offset, block(wanted, ""))

    def _replace_empty_root(self, root: Node, wanted: Iterable[object], notes: Notes) -> None:
        """Write block entries in place of `[]` or `{}`, and note what was cut."""
        start, end = root.start, root.end
        next_line = self.text.line_end(end)
        if self.text.starts_line(start) and not self.body[end:next_line].strip():
            start, end = self.text.line_start(start), next_line
        elif self.body.startswith(" #", end):
            end += 1
        notes[_ROOT_NOTE] = [start, self.body[start:end]]
        self.delete(start, end)
        self._insert_block(next_line, wanted, "")

    def _with_empty_root(self, wanted: Iterable[object], notes: Notes) -> str:
        """The new body, with `[]` or `{}` where it once stood, or else where the first entry was.

        Without the brackets the document would be null, which its reader may refuse.
        """
        first_entry = self.splices[0][0]
        noted = notes.pop(_ROOT_NOTE, None)
        if noted:
            restored = self._with_noted_root(int(noted[0]), str(noted[1]), first_entry)
            if restored is not None and _holding(restored, settled(wanted)):
                return restored
        return self.text.spliced([*self.splices, (first_entry, first_entry, inline(wanted) + "\n")])

    def _with_noted_root(self, offset: int, cut: str, first_entry: int) -> str | None:
        """The new body with the `cut` text back at `offset`, or None if that is no longer a place for it."""
        body = self.text.spliced(self.splices)
        if cut.endswith("\n"):
            between = body[offset:first_entry]
            if offset > first_entry or not re.fullmatch(_BLANK_LINES_AND_INDENTED_COMMENTS, between):
                offset = first_entry  # the lines above have changed since
        before, after = body[:offset], body[offset:]
        start_of_line = before.rpartition("\n")[2]
        if offset > len(body) or start_of_line.strip() not in ("", "---"):
            return None
        return before + cut + after

    def _end(self, node: Node) -> int:
        """The end of the node's last line. A block scalar already ends there."""
        return node.end if self.body[node.end - 1] == "\n" else self.text.line_end(node.end)

    def _starts(self, node: Node) -> list[int]:
        """Where each member's key or dash stands. A dash may be lines above its item."""
        members = node.members or []
        if isinstance(node.data, dict):
            return [member.start for member in members]
        later_dashes = [self.text.skip(self.gap, member.value.end) for member in members[:-1]]
        return [self.opening(node), *later_dashes]

    def _edit_block(self, node: Node, new: object) -> None:
        changed, added = compare(node.data, new)
        starts = self._starts(node)
        indent = " " * self.text.column(starts[0])
        for member, start in zip(node.members or (), starts, strict=True):
            if member.key in changed:
                self._edit_member(node, member.value, start, changed[member.key], indent)
        if added:
            members = added if isinstance(node.data, dict) else list(added.values())
            self._insert_block(self._end(node), members, indent)

    def _edit_member(self, parent: Node, node: Node, start: int, new: object, indent: str) -> None:
        """Change or remove a member of a block, whose key or dash is at `start`."""
        if new is GONE:
            self.delete(self.text.line_start(start), self._end(node))
        elif node.style == "flow" and node.members and alike(node.data, new):
            self.edit_inline(node, node.data, new)
        elif node.style == "block" and self._can_stay_a_block(node, new):
            self._edit_block(node, new)
        elif isinstance(parent.data, dict):
            self._replace_value(start, node, new, indent)
        else:
            self.replace(start, self._end(node), block([new], indent, self.step).lstrip(" "))

    def _insert_block(self, offset: int, members: object, indent: str) -> None:
        # Deeper comments are about what stands above them. Below ours, they would be removed with it.
        deeper_comments = re.compile(rf"(?:{indent} +#[^\n]*\n)*")
        self.insert(self.text.skip(deeper_comments, offset), block(members, indent, self.step))

    def _can_stay_a_block(self, node: Node, new: object) -> bool:
        """Whether editing the members one by one leaves a block collection."""
        if not isinstance(new, dict | list) or not alike(node.data, new) or is_empty(new):
            return False
        if self.text.starts_line(self._starts(node)[0]):
            return True
        # The first member shares its line with a dash, which would be removed along with it.
        assert node.members
        changed, _ = compare(node.data, new)
        return changed.get(node.members[0].key) is not GONE

    def _replace_value(self, key_start: int, node: Node, new: object, indent: str) -> None:
        """Write a key's value anew."""
        if wants_block(new):
            self._replace_after_key(key_start, node, "", block(new, indent + self.step, self.step))
            return
        text = inline(new)
        if not text:  # an empty value, being put back
            self._replace_after_key(key_start, node, "", "")
        elif node.style == "block" or node.start == node.end:
            self._replace_after_key(key_start, node, " " + text, "")
        else:
            self.replace(node.start, node.start + len(self.document.source(node)), text)

    def _replace_after_key(self, key_start: int, node: Node, beside: str, below: str) -> None:
        """Replace a key's value with text `beside` the colon, and whole lines `below` it."""
        after_colon = self.text.skip(_KEY_AND_COLON, key_start)
        next_line = self.text.line_end(after_colon)
        # Unless the old value runs on from the key's line, a comment on that line stays.
        if node.end < next_line:
            self.replace(after_colon, node.end, beside)
            self.insert(next_line, below)
        elif node.start >= next_line:
            self.insert(after_colon, beside)
            self.replace(next_line, self._end(node), below)
        else:
            self.replace(after_colon, self._end(node), f"{beside}\n{below}")
