"""File edits as a unified diff.

An agent's file can hold a secret in any spelling: folded, escaped, in a comment, or on the line
next to ours. So its diff has no context, and shows only keys and the words that the masked plan
already shows. Every other word is masked.
"""

import difflib
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from reconciler.changes import Change, Edit
from reconciler.credentials import MASK, issued_spans, named_spans, replace_spans, secret_name
from reconciler.render.masking import mask_sides, mask_text, printable
from reconciler.render.text import paint

_SETTINGS = ("", ".yaml", ".yml", ".json", ".toml", ".ini", ".env", ".local")
_WORD = re.compile(r"\w+")
_KEY_OR_CHUNK = re.compile(
    r"""(?:^[\s-]*+["']?|[{,] ?")(?P<key>[\w.-]++|(?:/|[A-Z]:\\)[^"':]*+)["']?(?::(?=[\s"{\[]|$)| = )"""
    r"""|[^\s"',\[\]{}]+"""
)
_ONLY_NAMES = re.compile(r"""\s*(?:- id: "?[\w.:-]+"?|hide: \[[\w", -]*\]|skills: "?/[^#]*)""")
_SYNTAX = """true false on off js process env ctx get profileContext name includes skillmcp deepseek ai dsh mcp client
stdio streamable http localhost mcp_servers skills config user invocable only scope skillmcp_scope mjs insert id
serverName transport disabled enabled type path hide projects profiles"""


def _public_words(changes: Iterable[Change]) -> set[str]:
    words = set(_SYNTAX.split())
    for change in changes:
        sides = mask_sides(change)
        timeouts = [round(side["timeout"] * 1000) for side in sides if side and "timeout" in side]
        said = [change.label, change.path, change.detail, sides, timeouts]
        words.update(_WORD.findall(json.dumps(said, ensure_ascii=False)))
    return words


def _mask_agents_line(line: str, public: set[str]) -> str:
    def mask(match: re.Match[str]) -> str:
        if match["key"]:
            return mask_text(match[0])
        words = list(_WORD.finditer(match[0]))
        private = next((word for word in words if word[0] not in public), None)
        if not private:
            return match[0]
        # To the end of the chunk, since the punctuation of a secret is part of it.
        return MASK if private is words[0] else match[0][: private.start()] + MASK

    return mask_text(line) if _ONLY_NAMES.fullmatch(line) else _KEY_OR_CHUNK.sub(mask, line)


def _above(lines: Sequence[str], index: int) -> Iterator[str]:
    """The keys that a line of YAML stands under, the nearest first."""
    depth = len(lines[index]) - len(lines[index].lstrip())
    for earlier in map(lines.__getitem__, range(index - 1, -1, -1)):
        text = earlier.lstrip()
        if text and not text.startswith("#") and len(earlier) - len(text) < depth:
            depth = len(earlier) - len(text)
            yield text.partition(":")[0].strip("\"'")
        if not depth:
            return


def _mask_settings_line(lines: Sequence[str], index: int) -> str:
    """A line of a manifest or the like. The name that makes a value a secret may be on an earlier line."""
    line, above = lines[index], list(_above(lines, index))
    parts = re.fullmatch(r"""(\s*(?:- +|["']?([\w.-]+)["']?: +)?)(.*)""", line, re.S)
    assert parts
    start, key, value = parts.groups()
    group = next((depth for depth, name in enumerate(above) if name in ("env", "headers")), None)
    previous = lines[index - 1].strip("\"' ").removeprefix("- ").lstrip("\"'") if index else ""
    if group and secret_name(above[group - 1]):  # the rest of a folded value
        return replace_spans(line, [(len(line) - len(line.lstrip()), len(line))])
    name = key if group == 0 else previous if start.endswith("- ") and re.fullmatch(r"-[\w-]+", previous) else None
    if name and secret_name(name) and not value.startswith(("!!js", "--", "#")):
        value, mark, comment = value.partition(" #") if value[:1] not in "\"'" else (value, "", "")
        quote = value[0] if value[:1] in ("'", '"') and value[1:].endswith(value[0]) else ""
        bare = value.removeprefix(quote).removesuffix(quote)
        return start + quote + replace_spans(bare, named_spans(name, bare)) + quote + mark + mask_text(comment)
    # In a flow map, a plain value runs to the next comma or brace.
    for pair in reversed(list(re.finditer(r"[{,] ?([\w-]+): ([^\s\"'{\[!$,}][^,{}$]*+)(?=[,}])", line))):
        line = line[: pair.start(2)] + replace_spans(pair[2], named_spans(pair[1], pair[2])) + line[pair.end() :]
    return mask_text(line)


def _hunks(before: list[str], after: list[str], context: int) -> Iterator[str | tuple[str, list[str], int]]:
    """Each hunk's header, then each of its lines as its sign, its side and its index there."""
    shorter = min(len(before), len(after))
    same_start = next((index for index in range(shorter) if before[index] != after[index]), shorter)
    same_end = next((i for i in range(shorter - same_start) if before[~i] != after[~i]), shorter - same_start)
    # `difflib` gets only the stretch that differs, which in a large file is a small part.
    start, end = max(same_start - context, 0), max(same_end - context, 0)
    matcher = difflib.SequenceMatcher(None, before[start : len(before) - end], after[start : len(after) - end])

    def stretch(first: int, last: int) -> str:
        count = last - first
        return f"{start + first + bool(count)}" + (f",{count}" if count != 1 else "")

    for group in matcher.get_grouped_opcodes(context):
        yield f"@@ -{stretch(group[0][1], group[-1][2])} +{stretch(group[0][3], group[-1][4])} @@"
        for tag, old_first, old_last, new_first, new_last in group:
            yield from ((" " if tag == "equal" else "-", before, start + i) for i in range(old_first, old_last))
            yield from (("+", after, start + i) for i in range(new_first, new_last) if tag != "equal")


def _lines(data: bytes | None) -> list[str]:
    text = (data or b"").decode(errors="replace")
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def _masked(edit: Edit, lines: list[str], index: int, public: set[str]) -> str:
    line = lines[index]
    if edit.secret:
        return _mask_agents_line(line, public)
    if not os.path.isabs(edit.path):  # a publisher must not be able to hide text from a reviewer
        return line
    if os.path.splitext(edit.path)[1] in _SETTINGS:
        return _mask_settings_line(lines, index)
    return replace_spans(line, issued_spans(line))


def diff_lines(edits: Iterable[Edit], changes: Iterable[Change] = (), context: int = 2) -> Iterator[str]:
    public = _public_words(changes)
    for edit in edits:
        yield paint(f"--- {printable(edit.path) if edit.before is not None else '/dev/null'}", 1)
        yield paint(f"+++ {printable(edit.path) if edit.after is not None else '/dev/null'}", 1)
        if any(_is_binary(side) for side in (edit.before, edit.after)):
            yield "(binary)"
            continue
        for entry in _hunks(_lines(edit.before), _lines(edit.after), 0 if edit.secret else context):
            if isinstance(entry, str):
                yield paint(entry, 36)
                continue
            sign, lines, index = entry
            line = sign + printable(_masked(edit, lines, index, public), keep="\t")
            yield line if sign == " " else paint(line, 32 if sign == "+" else 31)


def _is_binary(data: bytes | None) -> bool:
    """One stray NUL must not hide a whole script from its reviewer."""
    return data is not None and data.count(b"\0") * 1000 > max(len(data), 1000)
