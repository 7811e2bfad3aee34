"""Plain facts about a skill's files, for whoever reviews it. They say what is there, and never how safe it is."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from reconciler.core.changes import Fact, FactKind
from reconciler.core.problems import Failure
from reconciler.core.skills import SKILL_FILE, File, Files
from reconciler.core.wording import counted
from reconciler.disk.skill_files import content_of
from reconciler.formats.yaml_read import Yaml

_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"MZ\x90", b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_SCRIPT_ENDINGS = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".rb", ".pl", ".ps1", ".bat", ".cmd", ".exe")
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---", re.S | re.M)
_RUN_ON_LOAD = re.compile(r"```!((?:[^`]|`(?!``))*+)```|(?<!\S)!`([^`]++)`")
_TOOL = re.compile(r"(?:[^\s,()]++|\((?:[^()]++|\([^()]*+\))*+\)?|\))++")
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0"
    "\U000e0000-\U000e007f\U000e0100-\U000e01ef]+"
)
# What emoji and some scripts are spelled with, next to a character that is not ASCII.
_SPELLING = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]?[\u200c-\u200f]?")
_FLAG_OF_A_REGION = re.compile("\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f")


class _Finding(NamedTuple):
    """One item of a fact."""

    kind: FactKind
    shown: str
    content: object = None
    """With `shown`, it tells whether an earlier version had the same."""
    line: int | None = None


def facts_of(files: Files, earlier: Files) -> list[Fact]:
    """What is so of these files, and was not so of their `earlier` version."""
    items: dict[FactKind, dict[str, None]] = {kind: {} for kind in FactKind}
    for name in sorted(files):
        for kind, shown in _news(name, files[name], earlier.get(name)):
            items[kind][shown] = None
    return [Fact(kind, tuple(shown), is_new=bool(earlier)) for kind, shown in items.items() if shown]


def _news(name: str, file: File, earlier: File | None) -> Iterator[tuple[FactKind, str]]:
    if earlier and earlier.digest == file.digest:
        return
    known = {finding._replace(line=None) for finding in _findings(name, earlier)} if earlier else set()
    was_executable = any(finding.kind is FactKind.EXECUTABLES for finding in known)
    for finding in _findings(name, file):
        if finding._replace(line=None) in known:
            continue
        if finding.kind is FactKind.EXECUTABLES and was_executable:
            yield finding.kind, f"{name} (changed)"
        else:
            yield finding.kind, f"{name}:{finding.line} {finding.shown}" if finding.line else finding.shown


def _findings(name: str, file: File) -> Iterator[_Finding]:
    data = content_of(file)
    if file.executable or data.startswith(_PROGRAM_STARTS) or name.lower().endswith(_SCRIPT_ENDINGS):
        yield _Finding(FactKind.EXECUTABLES, name, file.digest.removesuffix("x"))
    is_instructions = posixpath.basename(name) == SKILL_FILE
    if b"\0" in data[:8000] and not name.endswith(".md"):
        return
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    if not text.isascii() and (name.endswith(".md") or "\ufffd" not in text):
        yield from _invisible(text)
    if is_instructions:
        yield from _in_instructions(text)
    elif name.endswith("hooks/hooks.json"):
        yield _Finding(FactKind.HOOKS, name, file.digest)


def _in_instructions(text: str) -> Iterator[_Finding]:
    fenced = _FRONTMATTER.match(text)
    frontmatter = fenced[1] if fenced else ""
    allowed = _value(frontmatter, "allowed-tools")
    for tools in allowed if isinstance(allowed, list) else [allowed or ""]:
        yield from (_Finding(FactKind.TOOLS, tool) for tool in _TOOL.findall(str(tools)))
    hooks = _value(frontmatter, "hooks")
    for event, actions in hooks.items() if isinstance(hooks, dict) else [("", hooks)] if hooks else ():
        for action in list(_commands(actions)) or [json.dumps(actions, default=str, ensure_ascii=False)]:
            yield _Finding(FactKind.HOOKS, f"{event} {action}".strip(), repr(actions))
    for block, inline in _RUN_ON_LOAD.findall(text):
        yield _Finding(FactKind.COMMANDS, (block or inline).strip())


def _value(frontmatter: str, key: str) -> object:
    """Some agents load frontmatter that is not YAML, so then the key's own lines are read, or else taken as text."""
    own_lines = re.search(rf"""^["']?{key}["']? *:(.*(?:\n(?:[ \t#-].*)?)*+)""", frontmatter, re.M)
    for text in (frontmatter, own_lines[0] if own_lines else ""):
        try:
            data = Yaml(text, any_tag=True).data
        except Failure:
            continue
        return data.get(key) if isinstance(data, dict) else None
    return own_lines[1].strip() if own_lines else None


def _commands(value: object) -> Iterator[str]:
    """What the hooks under one event run, fetch or ask."""
    if isinstance(value, dict):
        yield from (str(value[key]) for key in ("command", "url", "prompt") if key in value)
        yield from _commands(value.get("hooks"))
    elif isinstance(value, list):
        for item in value:
            yield from _commands(item)


def _invisible(text: str) -> Iterator[_Finding]:
    text = _FLAG_OF_A_REGION.sub("", text)
    runs = [run for run in _INVISIBLE.finditer(text) if not _is_spelling(text, run)]
    if runs:
        hidden = "".join(run[0] for run in runs)
        shown = f"({counted(len(hidden), 'character')}, such as U+{ord(hidden[0]):04X})"
        yield _Finding(FactKind.INVISIBLE, shown, hidden, line=text.count("\n", 0, runs[0].start()) + 1)


def _is_spelling(text: str, run: re.Match[str]) -> bool:
    neighbours = text[max(run.start() - 1, 0) : run.start()] + text[run.end() : run.end() + 1]
    return not neighbours.isascii() and bool(_SPELLING.fullmatch(run[0]))
