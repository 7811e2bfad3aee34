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
from reconciler.formats.tree import as_map
from reconciler.formats.yaml_read import Yaml
from reconciler.sources.plugin_folder import PluginFolder, plugins_in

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
    # These take the whole folder: a new manifest brings to life files that have not changed.
    known = {finding for plugin in plugins_in(earlier) for finding in _in_plugin(plugin)}
    for finding in (finding for plugin in plugins_in(files) for finding in _in_plugin(plugin)):
        if finding not in known:
            items[finding.kind][finding.shown] = None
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
    yield from _in_hooks(_value(frontmatter, "hooks"))
    for block, inline in _RUN_ON_LOAD.findall(text):
        yield _Finding(FactKind.COMMANDS, (block or inline).strip())


def _in_hooks(hooks: object) -> Iterator[_Finding]:
    by_event = hooks if isinstance(hooks, dict) else {"": hooks}
    for event, actions in by_event.items() if hooks else ():
        for action in list(_commands(actions)) or [_as_text(actions)]:
            yield _Finding(FactKind.HOOKS, f"{event} {action}".strip(), repr(actions))


def _in_plugin(plugin: PluginFolder) -> Iterator[_Finding]:
    yield from (_Finding(FactKind.PLUGIN, one) for one in plugin.components() or [plugin.manifest_path])
    for hooks in plugin.definitions("hooks"):
        yield from _in_hooks(as_map(hooks).get("hooks", hooks))
    for key in ("mcpServers", "lspServers"):
        for servers in plugin.definitions(key):
            yield from _in_servers(as_map(servers).get(key, servers))
    for monitors in plugin.definitions("monitors"):
        for command in list(_commands(monitors)) or [_as_text(monitors)]:
            yield _Finding(FactKind.COMMANDS, command)
    for text in plugin.prompts():
        yield from _in_instructions(text)


def _in_servers(servers: object) -> Iterator[_Finding]:
    by_name = servers if isinstance(servers, dict) else {"": servers}
    for name, server in by_name.items():
        runs = ", ".join(_commands(server)) or _as_text(server)
        yield _Finding(FactKind.SERVERS, f"{name} ({runs})" if name else runs, repr(server))


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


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
    """What a server, a monitor or the hooks under one event run, fetch or ask."""
    if isinstance(value, dict):
        if "command" in value:
            arguments = value["args"] if isinstance(value.get("args"), list) else []
            yield " ".join(map(str, [value["command"], *arguments]))
        yield from (str(value[key]) for key in ("url", "prompt", "headersHelper") if key in value)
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
