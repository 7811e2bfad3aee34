"""JSON and JSON with comments: data, positions and splices."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from reconciler.core.digests import canonical
from reconciler.core.problems import Code, Failure
from reconciler.formats.brackets import BracketEditor, Member, Span
from reconciler.formats.text import Text, check_depth, skip, too_deep, unsafe_edit
from reconciler.formats.tree import Notes, Path, order_note, settled

_STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?'  # an unclosed one matches too, or scanning would be quadratic
_COMMENT = r"//[^\r\n]*|/\*.*?(?:\*/|\Z)"
_BLANKS = re.compile(r"[ \t\r\n]*")
_SEPARATOR = re.compile(r"[ \t\r\n]*[,:]?[ \t\r\n]*")
_scan = json.JSONDecoder().raw_decode


def _blanked(body: str, pattern: str) -> str:
    """Spaces in place of each match outside a string, so that offsets and lines hold."""

    def blank(match: re.Match[str]) -> str:
        unclosed = match[0].startswith("/*") and not match[0][2:].endswith("*/")
        return match[0] if match[1] or unclosed else re.sub(r"[^\r\n]", " ", match[0])

    return re.sub(f"({_STRING})|{pattern}", blank, body, flags=re.S)


class Json:
    def __init__(self, raw: str, *, comments: bool = False, trailing_commas: bool = False) -> None:
        self.text = Text(raw)
        self._dialect = {"comments": comments, "trailing_commas": trailing_commas}
        self.strict = self.text.body
        """The body as strict JSON, at the same offsets."""
        self._members: dict[int, list[Member]] = {}
        if comments:
            self.strict = _blanked(self.strict, _COMMENT)
        if trailing_commas:
            self.strict = _blanked(self.strict, r"(?<![\s\[{,])\s*+,(?=\s*+[\]}])")
        try:
            self.data: Any = json.loads(self.strict, parse_constant=self._refuse_constant)
        except json.JSONDecodeError as error:
            raise self._syntax_error(error) from None
        except RecursionError:
            raise too_deep() from None
        except ValueError:
            raise Failure(Code.INVALID_SYNTAX, "invalid JSON: a number is too long", hint="Repair the file.") from None
        check_depth(self.data)

    def _refuse_constant(self, name: str) -> None:
        at = next(match.start() for match in re.finditer(f"{_STRING}|({name})", self.strict) if match[1])
        raise Failure(
            Code.INVALID_SYNTAX,
            f"invalid JSON: {name} is not a number",
            line=self.text.line(at),
            hint="Write a number.",
        )

    def _syntax_error(self, error: json.JSONDecodeError) -> Failure:
        cause = error.msg.removesuffix(" at").lower()
        if self.strict.startswith(("//", "/*"), error.pos):
            cause = "a comment, which this file may not hold"
        elif self.strict[: error.pos + 1].rstrip("]}").rstrip().endswith(","):
            cause = "a comma with nothing after it"
        return Failure(
            Code.INVALID_SYNTAX,
            f"invalid JSON: {cause}",
            line=self.text.line(error.pos),
            hint=self.text.hint(error.pos),
        )

    @property
    def root(self) -> Span:
        return Span(skip(_BLANKS, self.strict, 0), self.strict.rfind("]" if isinstance(self.data, list) else "}") + 1)

    def members(self, span: Span) -> list[Member]:
        """Scanned on demand: Claude Code's state can be many megabytes that we never touch."""
        if span.start in self._members:
            return self._members[span.start]
        members: list[Member] = []
        at, keyed = skip(_BLANKS, self.strict, span.start + 1), self.strict[span.start] == "{"
        while self.strict[at] not in "]}":
            start, key = at, len(members)
            if keyed:
                key, at = _scan(self.strict, at)
                at = skip(_SEPARATOR, self.strict, at)
            end = _scan(self.strict, at)[1]
            members.append(Member(key, start, Span(at, end)))
            at = skip(_SEPARATOR, self.strict, end)
        self._members[span.start] = members
        return members

    def line(self, path: Path) -> int:
        span, offset = self.root, self.root.start
        for step in path:
            members = self.members(span) if self.strict[span.start] == "{" else []
            if not (member := next((m for m in reversed(members) if m.key == step), None)):
                break
            span, offset = member.value, member.start
        return self.text.line(offset)

    def rewrite(self, wanted: Any, notes: Notes) -> str:
        """The text, changed as little as possible to hold `wanted` (see `tree`)."""
        editor = _Editor(self, notes)
        editor.edit_inline(self.root, self.data, wanted)
        body = self.text.spliced(editor.splices)
        try:
            right = Json(body, **self._dialect).data == settled(wanted, self.data)
        except Failure:
            right = False
        if not right:
            raise unsafe_edit("a comment that shares a line with the entry", self.text.line(editor.splices[0][0]))
        return self.text.saved(body)


class _Editor(BracketEditor):
    gap = re.compile(rf"(?:\s|{_COMMENT})*+", re.S)

    def __init__(self, document: Json, notes: Notes) -> None:
        super().__init__(document.text)
        self.document, self.notes = document, notes
        indented = re.search(r'^([ \t]+)"', document.text.body, re.M)
        self.step = indented[1] if indented else "  "

    def members(self, span: Span) -> list[Member]:
        members = self.document.members(span)
        seen = set()
        for member in members:
            if member.key in seen:
                line = self.text.line(member.start)
                raise Failure(
                    Code.INVALID_SYNTAX, f"the key {member.key!r} is repeated", line=line, hint="Keep one of the two."
                )
            seen.add(member.key)
        return members

    def render(self, key: str | None, value: Any, indent: str | None) -> str:
        text = json.dumps(settled(value), ensure_ascii=False, indent=None if indent is None else self.step)
        text = text.replace("\n", f"\n{indent}")
        text = text if key is None else f"{json.dumps(key, ensure_ascii=False)}: {text}"
        return text.encode(errors="backslashreplace").decode()  # half a surrogate pair stays an escape

    def fill(self, span: Span, rendered: Callable[[str | None], Sequence[str]], path: tuple[Any, ...]) -> None:
        inside, outer = self.text.body[span.start + 1 : span.end - 1], self.text.indent(span.start)
        one_line_file = bool(path) and "\n" not in self.text.body[:-1]
        if (pad := self.notes.pop("pad " + canonical(path), None)) is not None and not inside:
            self.splices.append((span.end - 1, span.end - 1, pad + ", ".join(rendered(None)) + pad))
            return
        if inside.isspace():
            self.notes["inside " + canonical(path)] = inside
        if "\n" not in inside and (inside.strip() or one_line_file):
            super().fill(span, rendered, path)
            return
        at = self.content_end(span.end - 1)
        text = ",".join(f"\n{outer}{self.step}{member}" for member in rendered(outer + self.step))
        if "\n" in inside:
            self.splices.append((at, at, text))
        else:
            self.splices.append((at, span.end - 1, f"{text}\n{outer}"))

    def emptied(self, span: Span, path: tuple[Any, ...]) -> None:
        inside = self.notes.pop("inside " + canonical(path), "")
        whole, at = slice(span.start, span.end), self.content_end(span.end - 1)
        if order_note(path) in self.notes and "\n" not in self.text.body[whole]:  # it goes back on one line
            self.notes["pad " + canonical(path)] = self.text.body[at : span.end - 1]
        commented = self.text.body[whole] != self.document.strict[whole]
        if not commented and self.text.body[at : span.end - 1] != inside:
            self.splices.append((at, span.end - 1, inside))
