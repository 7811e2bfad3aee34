"""JSON and JSON with comments: data, positions and splices."""

import json
import re
from typing import Any, NoReturn

from reconciler.core.digests import canonical
from reconciler.core.problems import Code, Failure
from reconciler.formats.brackets import Additions, Address, BracketEditor, Key, Member, Span
from reconciler.formats.parsed import Parsed
from reconciler.formats.text import Text, check_depth, repeated_key, skip, too_deep, unsafe_edit
from reconciler.formats.tree import Notes, order_note, settled

_STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?'  # an unclosed one matches too, or scanning would be quadratic
_COMMENT = r"//[^\r\n]*|/\*.*?(?:\*/|\Z)"
_TRAILING_COMMA = r"(?<![\s\[{,])\s*+,(?=\s*+[\]}])"
_BLANKS = re.compile(r"[ \t\r\n]*")
_SEPARATOR = re.compile(r"[ \t\r\n]*[,:]?[ \t\r\n]*")
_value_at = json.JSONDecoder().raw_decode


def _blanked(body: str, pattern: str) -> str:
    """Spaces in place of each match outside a string, so that offsets and lines hold."""

    def blank(match: re.Match[str]) -> str:
        found, string = match[0], match[1]
        is_unclosed_comment = found.startswith("/*") and not found[2:].endswith("*/")
        if string or is_unclosed_comment:
            return found
        return re.sub(r"[^\r\n]", " ", found)

    return re.sub(f"({_STRING})|{pattern}", blank, body, flags=re.S)


class Json(Parsed):
    """One parsed JSON document, in a dialect that may allow comments and trailing commas."""

    def __init__(self, raw: str, *, comments: bool = False, trailing_commas: bool = False) -> None:
        if self._takes_over(raw, comments, trailing_commas):
            return
        self.text = Text(raw)
        self._dialect = {"comments": comments, "trailing_commas": trailing_commas}
        self.strict = self.text.body
        """The body as strict JSON, at the same offsets."""
        self._members_by_offset: dict[int, list[Member]] = {}
        if comments:
            self.strict = _blanked(self.strict, _COMMENT)
        if trailing_commas:
            self.strict = _blanked(self.strict, _TRAILING_COMMA)
        try:
            self.data: Any = json.loads(self.strict, parse_constant=self._refuse_constant)
        except json.JSONDecodeError as error:
            raise self._syntax_error(error) from None
        except RecursionError:
            raise too_deep() from None
        except ValueError:
            raise Failure(Code.OVER_LIMIT, "invalid JSON: a number is too long", hint="Repair the file.") from None
        check_depth(self.data, is_json=True)

    def _refuse_constant(self, name: str) -> NoReturn:
        """Python reads NaN and Infinity, which are not JSON."""
        outside_strings = (match for match in re.finditer(f"{_STRING}|({name})", self.strict) if match[1])
        line = self.text.line(next(outside_strings).start())
        raise Failure(Code.INVALID_SYNTAX, f"invalid JSON: {name} is not a number", line=line, hint="Write a number.")

    def _syntax_error(self, error: json.JSONDecodeError) -> Failure:
        if self.strict.startswith(("//", "/*"), error.pos):
            cause = "a comment, which this file may not hold"
        elif self.strict[: error.pos + 1].rstrip("]}").rstrip().endswith(","):
            cause = "a comma with nothing after it"
        else:
            cause = error.msg.removesuffix(" at").lower()
        line, hint = self.text.line(error.pos), self.text.hint(error.pos)
        return Failure(Code.INVALID_SYNTAX, f"invalid JSON: {cause}", line=line, hint=hint)

    @property
    def root(self) -> Span:
        closing = "]" if isinstance(self.data, list) else "}"
        return Span(skip(_BLANKS, self.strict, 0), self.strict.rfind(closing) + 1)

    def members(self, span: Span) -> list[Member]:
        """The members of a collection, scanned on demand: a file can hold many megabytes that we never touch."""
        if span.start not in self._members_by_offset:
            self._members_by_offset[span.start] = self._scan_members(span.start)
        return self._members_by_offset[span.start]

    def _scan_members(self, opening: int) -> list[Member]:
        members: list[Member] = []
        is_map = self.strict[opening] == "{"
        start = skip(_BLANKS, self.strict, opening + 1)
        while self.strict[start] not in "]}":
            key: Key = len(members)
            value_start = start
            if is_map:
                key, key_end = _value_at(self.strict, start)
                value_start = skip(_SEPARATOR, self.strict, key_end)
            value_end = _value_at(self.strict, value_start)[1]
            members.append(Member(key, start, Span(value_start, value_end)))
            start = skip(_SEPARATOR, self.strict, value_end)
        return members

    def line(self, path: Address) -> int:
        """The line of the deepest key of `path` that is there."""
        span = self.root
        offset = span.start
        for step in path:
            member = self._entry(span, step)
            if member is None:
                break
            span, offset = member.value, member.start
        return self.text.line(offset)

    def _entry(self, span: Span, key: Key) -> Member | None:
        """Of a repeated key, the last counts."""
        if self.strict[span.start] != "{":
            return None
        return next((member for member in reversed(self.members(span)) if member.key == key), None)

    def _span_at(self, path: Address) -> Span | None:
        span = self.root
        for step in path:
            member = self._entry(span, step)
            if member is None:
                return None
            span = member.value
        return span

    def with_source_from(self, other: "Json", path: Address) -> str | None:
        """The text, with the other's source for the value at `path`. None if either lacks it."""
        own, theirs = self._span_at(path), other._span_at(path)
        if not (own and theirs):
            return None
        return self.text.saved(self.text.spliced([(own.start, own.end, other.text.body[theirs.start : theirs.end])]))

    def rewrite(self, wanted: object, notes: Notes) -> str:
        """The text, changed as little as possible to hold `wanted` (see `tree`)."""
        editor = _Editor(self, notes)
        editor.edit_inline(self.root, self.data, wanted)
        text = self.text.saved(self.text.spliced(editor.splices))
        spliced = self._holding(text, settled(wanted, self.data))
        if not spliced:
            raise unsafe_edit("a comment that shares a line with the entry", self.text.line(editor.splices[0][0]))
        self.hand_on(spliced)
        return text

    def _holding(self, text: str, data: object) -> "Json | None":
        """The text, parsed, if it holds just this data."""
        try:
            document = Json(text, **self._dialect)
        except Failure:
            return None
        return document if document.data == data else None


def _inside_note(address: Address) -> str:
    """The key of the note that holds the blanks of an empty collection, while we have members in it."""
    return "inside " + canonical(address)


def _pad_note(address: Address) -> str:
    """The key of the note that holds the blanks beside the brackets of a one-line list, while we have emptied it."""
    return "pad " + canonical(address)


def _tight_note(address: Address) -> str:
    """The key of the note that a list has no blanks after its commas, while we have taken items out of it."""
    return "tight " + canonical(address)


class _Editor(BracketEditor):
    """One edit of a JSON document, in the document's own indentation."""

    gap = re.compile(rf"(?:\s|{_COMMENT})*+", re.S)

    def __init__(self, document: Json, notes: Notes) -> None:
        super().__init__(document.text)
        self.document = document
        self.notes = notes
        first_indented = re.search(r'^([ \t]+)"', self.body, re.M)
        self.step = first_indented[1] if first_indented else "  "

    def members(self, span: Span) -> list[Member]:
        members = self.document.members(span)
        seen = set()
        for member in members:
            if member.key in seen:
                raise repeated_key(str(member.key), self.text.line(member.start))
            seen.add(member.key)
        return members

    def render(self, key: str | None, value: object, indent: str | None) -> str:
        if indent is None:
            text = json.dumps(settled(value), ensure_ascii=False)
        else:
            text = json.dumps(settled(value), ensure_ascii=False, indent=self.step).replace("\n", "\n" + indent)
        if key is not None:
            text = f"{json.dumps(key, ensure_ascii=False)}: {text}"
        return text.encode(errors="backslashreplace").decode()  # half a surrogate pair stays an escape

    def fill(self, span: Span, additions: Additions, address: Address) -> None:
        closing = span.end - 1
        inside = self.body[span.start + 1 : closing]
        pad = self.notes.pop(_pad_note(address), None)
        if pad is not None and not inside:
            self.insert(closing, pad + self.on_one_line(additions, self.blanks_after_comma(address)) + pad)
            return
        if inside.isspace():
            self.notes[_inside_note(address)] = inside
        outer = self.text.indent(span.start)
        end = self.content_end(closing)
        has_comment = bool(inside.strip())
        is_one_line_file = bool(address) and "\n" not in self.body[:-1]  # a bare `{}` shows no preference
        if "\n" in inside:
            self.insert(end, self.on_own_lines(additions, outer + self.step))
        elif has_comment or is_one_line_file:
            super().fill(span, additions, address)
        else:
            self.replace(end, closing, self.on_own_lines(additions, outer + self.step) + "\n" + outer)

    def shrunk(self, members: list[Member], address: Address) -> None:
        is_tight = len(members) > 1 and self.body[members[0].value.end : members[1].start] == ","
        if is_tight and order_note(address) in self.notes:
            self.notes[_tight_note(address)] = ""

    def blanks_after_comma(self, address: Address) -> str:
        blanks: str = self.notes.get(_tight_note(address), " ")
        if order_note(address) not in self.notes:  # all are back
            self.notes.pop(_tight_note(address), None)
        return blanks

    def emptied(self, span: Span, address: Address) -> None:
        closing = span.end - 1
        end = self.content_end(closing)
        blanks = self.body[end:closing]
        source = self.body[span.start : span.end]
        if order_note(address) in self.notes and "\n" not in source:  # it goes back on one line
            self.notes[_pad_note(address)] = blanks
        first_blanks = self.notes.pop(_inside_note(address), "")
        is_strict = source == self.document.strict[span.start : span.end]
        if is_strict and blanks != first_blanks:  # after a comment, the line break has to stay
            self.replace(end, closing, first_blanks)
