"""File edits as a unified diff.

An agent's file can hold a secret in any spelling: folded, escaped, in a comment, or on the line
next to ours. So its diff has no context, and shows only the words that the masked plan already
shows, and keys that are made of words of the trade. Every other word is masked.
"""

import difflib
import json
import os
import re
from collections.abc import Iterable, Iterator

from reconciler.core import credentials
from reconciler.core.changes import Change, Edit
from reconciler.core.masking import mask_sides, mask_text, printable
from reconciler.core.wording import MASK
from reconciler.render.colours import Colour, Paint, plain
from reconciler.render.settings import mask_findings, mask_lines, mask_yaml

_WORD = r"\w+"
_KEY_OR_CHUNK = (
    r"""(?:^[\s-]*+["']?|[{,] ?")(?P<key>[\w.-]++|(?:/|[A-Z]:\\)[^"':]*+)["']?(?::(?=[\s"{\[]|$)| = )"""
    r"""|[^\s"',\[\]{}]+"""
)
_KEYS_ABOUT_SECRETS = ("bearer_token_env_var", "bearer_token", "oauth", "auth")
_SETTINGS_SUFFIXES = ("", ".toml", ".ini", ".cfg", ".conf", ".properties", ".env")


def _public_words(changes: Iterable[Change]) -> set[str]:
    words = {"true", "false", "on", "off"}
    for change in changes:
        sides = mask_sides(change)
        timeouts = [round(side["timeout"] * 1000) for side in sides if side and "timeout" in side]
        said = [change.label.words, change.path, change.detail, sides, timeouts]
        words.update(re.findall(_WORD, json.dumps(said, ensure_ascii=False)))
    return words


def _with_masked_key(match: re.Match[str], public: set[str]) -> str:
    """A key can be the secret itself, or a line of one that only looks like a key."""
    key = match["key"]
    is_folder = "/" in key or "\\" in key
    is_known = all(word in public or credentials.is_jargon(word) for word in re.findall(_WORD, key))
    if is_folder or is_known or key in _KEYS_ABOUT_SECRETS:
        return mask_text(match[0])
    return match.string[match.start() : match.start("key")] + MASK + match.string[match.end("key") : match.end()]


def _mask_agents_line(line: str, public: set[str], only_names: str | None) -> str:
    def mask(match: re.Match[str]) -> str:
        if match["key"]:
            return _with_masked_key(match, public)
        words = list(re.finditer(_WORD, match[0]))
        private = next((word for word in words if word[0] not in public), None)
        if not private:
            return match[0]
        # To the end of the chunk, since the punctuation of a secret is part of it.
        return MASK if private is words[0] else match[0][: private.start()] + MASK

    return mask_text(line) if only_names and re.fullmatch(only_names, line) else re.sub(_KEY_OR_CHUNK, mask, line)


def _hunks(before: list[str], after: list[str], context: int) -> Iterator[str | tuple[str, int]]:
    """Each hunk's header, then each of its lines as its sign and its index on its own side."""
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
            yield from ((" " if tag == "equal" else "-", start + i) for i in range(old_first, old_last))
            yield from (("+", start + i) for i in range(new_first, new_last) if tag != "equal")


def _lines(data: bytes | None) -> list[str]:
    text = (data or b"").decode("utf-8-sig", errors="replace")
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def _masked(path: str, lines: list[str]) -> list[str]:
    """The lines of any file but an agent's."""
    if not os.path.isabs(path):  # a publisher must not be able to hide text from a reviewer
        return lines
    text, suffix = "\n".join(lines), os.path.splitext(path)[1].lower()
    if suffix in (".yaml", ".yml", ".json"):
        return mask_yaml(text).split("\n")
    if suffix in _SETTINGS_SUFFIXES or os.path.basename(path).startswith(".env."):
        return mask_lines(text).split("\n")
    return mask_findings(text, credentials.in_source_text(path, text)).split("\n")


def _edit_lines(edit: Edit, context: int, public: set[str], paint: Paint) -> Iterator[str]:
    sides, public = (_lines(edit.before), _lines(edit.after)), public.union(edit.vocabulary.words.split())
    old, new = sides if edit.secret else (_masked(edit.path, lines) for lines in sides)
    for entry in _hunks(*sides, 0 if edit.secret else context):
        if isinstance(entry, str):
            yield paint(entry, Colour.CYAN)
            continue
        sign, index = entry
        text = (new if sign == "+" else old)[index]
        line = sign + printable(
            _mask_agents_line(text, public, edit.vocabulary.lines) if edit.secret else text, keep="\t"
        )
        yield line if sign == " " else paint(line, Colour.GREEN if sign == "+" else Colour.RED)


def diff_lines(
    edits: Iterable[Edit], changes: Iterable[Change] = (), context: int = 2, paint: Paint = plain
) -> Iterator[str]:
    """The edits as masked lines. A file that exists to hold credentials is named, and never shown."""
    for edit, lines in file_diffs(edits, changes, context, paint):
        yield paint(f"--- {printable(edit.path) if edit.before is not None else '/dev/null'}", Colour.BOLD)
        yield paint(f"+++ {printable(edit.path) if edit.after is not None else '/dev/null'}", Colour.BOLD)
        yield from lines


def file_diffs(
    edits: Iterable[Edit], changes: Iterable[Change] = (), context: int = 2, paint: Paint = plain
) -> Iterator[tuple[Edit, Iterable[str]]]:
    """Each edit with its masked lines, without the two that name its file."""
    public = _public_words(changes)
    for edit in edits:
        if edit.private or (os.path.isabs(edit.path) and credentials.is_secret_file(edit.path)):
            yield edit, ["(private)"]
        elif _is_binary(edit.before) or _is_binary(edit.after):
            yield edit, ["(binary)"]
        else:
            yield edit, _edit_lines(edit, context, public, paint)


def _is_binary(data: bytes | None) -> bool:
    """One stray NUL must not hide a whole script from its reviewer."""
    return data is not None and data.count(b"\0") * 1000 > max(len(data), 1000)
