"""File edits as a unified diff.

An agent's file can hold a secret in any spelling: folded, escaped, in a comment, or on the line
next to ours. So its diff has no context, and shows only keys and the words that the masked plan
already shows. Every other word is masked.
"""

import difflib
import json
import re
from collections.abc import Iterable, Iterator

from reconciler.changes import Change, Edit
from reconciler.credentials import MASK, spans_in
from reconciler.render.masking import mask_fields, mask_text, printable
from reconciler.render.text import paint

_WORD = re.compile(r"\w+")
_KEY_OR_WORD = re.compile(r"""(?:^[\s-]*|[{,]\s*)["']?(?P<key>[\w.-]+)["']?(?::(?=[\s"{\[]|$)| = )|\w+""")
_SYNTAX = """true false on off js process env ctx get profileContext name includes skillmcp deepseek ai dsh mcp client
stdio streamable http home localhost mcp_servers skills config user invocable only scope mjs"""


def _public_words(changes: Iterable[Change]) -> set[str]:
    words = set(_SYNTAX.split())
    for change in changes:
        fields = [mask_fields(change.before, found=True), mask_fields(change.after, found=False)]
        timeouts = [round(f["timeout"] * 1000) for f in fields if f and "timeout" in f]
        words.update(_WORD.findall(json.dumps([change.label, change.detail, fields, timeouts], ensure_ascii=False)))
    return words


def _changed_lines(before: list[str], after: list[str], context: int) -> Iterator[str]:
    """`difflib` on the stretch that differs, which in a large file is a small part."""
    pairs = zip(before, after, strict=False)
    start = max(
        next((i for i, (old, new) in enumerate(pairs) if old != new), min(len(before), len(after))) - context, 0
    )
    end = 0
    while end < min(len(before), len(after)) - start - context and before[-1 - end] == after[-1 - end]:
        end += 1
    end = max(end - context, 0)
    lines = difflib.unified_diff(
        before[start : len(before) - end], after[start : len(after) - end], n=context, lineterm=""
    )
    for line in list(lines)[2:]:
        yield (re.sub(r"(?<=[-+])\d+", lambda m: str(int(m[0]) + start), line) if line.startswith("@@") else line)


def diff_lines(edits: Iterable[Edit], changes: Iterable[Change] = (), context: int = 2) -> Iterator[str]:
    public = _public_words(changes)

    def word(match: re.Match[str]) -> str:
        is_key = match["key"] and not spans_in(match["key"])
        return match[0] if is_key else _WORD.sub(lambda m: m[0] if m[0] in public else MASK, match[0])

    for path, before, after, secret in edits:
        yield paint(f"--- {printable(path) if before is not None else '/dev/null'}", 1)
        yield paint(f"+++ {printable(path) if after is not None else '/dev/null'}", 1)
        if b"\0" in (before or b"") + (after or b""):
            yield "(binary)"
            continue
        old, new = (
            re.findall(r"([^\n]*?)\r?(?:\n|(?<=[^\n])\Z)", (side or b"").decode(errors="replace"))
            for side in (before, after)
        )
        for line in _changed_lines(old, new, 0 if secret else context):
            sign, text = line[0], line[1:]
            if sign != "@" and not path.endswith(".lock"):
                text = _KEY_OR_WORD.sub(word, text) if secret else mask_text(text)
            line = sign + printable(text, keep="\t")
            yield paint(line, {"+": 32, "-": 31, "@": 36}[sign]) if sign != " " else line
