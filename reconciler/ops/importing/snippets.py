"""The servers in any text: an agent's file, a snippet for another client, command lines, or a README with those."""

import re
import textwrap

from reconciler.agents.registry import AGENT_NAMES, Agents, spec_of
from reconciler.core.problems import Failure, located
from reconciler.formats.json_edit import Json
from reconciler.formats.yaml_read import Yaml
from reconciler.ops.importing.command_lines import entries_in_commands, has_commands
from reconciler.ops.importing.pasted import PastedServer, servers_in_data

_FENCED_BLOCK = re.compile(r"^[ \t]*(?P<fence>`{3,}|~{3,})[^\n`]*\n(?P<text>.*?)^[ \t]*(?P=fence)", re.M | re.S)
_STARTS_LIKE_JSON = re.compile(r'\s*(?:[{"]|//|/\*|\[\s*[{\d\]])')
_SUFFIX_BY_CONTENT = {r"(?m)^\s*\[?mcp_servers[.\]]|^\s*mcp_servers\s*=": ".toml", r"\bserverName:": ".yml"}


def servers_in_text(agents: Agents, text: str, path: str) -> list[PastedServer]:
    """Of a README's blocks, which give one server for many clients, the first with each name counts."""
    with located(path):
        is_document = _dialect_by_name(path) or _STARTS_LIKE_JSON.match(text.removeprefix("\ufeff"))
        blocks = [] if is_document else [textwrap.dedent(match["text"]) for match in _FENCED_BLOCK.finditer(text)]
        return _in_blocks(agents, blocks, path) if blocks else _in_snippet(agents, text, path)


def _in_blocks(agents: Agents, blocks: list[str], path: str) -> list[PastedServer]:
    by_name: dict[str, PastedServer] = {}
    failures = []
    for block in blocks:
        try:
            for one in _in_snippet(agents, block, path):
                by_name.setdefault(one.name, one)
        except Failure as failure:  # most blocks are about something else
            failures.append(failure)
    if failures and not by_name:
        raise failures[0]
    return list(by_name.values())


def _in_snippet(agents: Agents, text: str, path: str) -> list[PastedServer]:
    body = text.removeprefix("\ufeff")
    if has_commands(body):
        return servers_in_data({"mcpServers": entries_in_commands(body)})
    is_json = bool(_STARTS_LIKE_JSON.match(body))
    if dialect := _dialect_of(body, path, is_json=is_json):
        found = [PastedServer(*one, dialect=dialect) for one in agents[dialect].servers.in_file(path, text)]
        if found or not is_json:
            return found
    if not is_json:
        return servers_in_data(Yaml(body, any_tag=True).data)
    # Documentation often shows only the inside of the outer braces.
    body = f"{{{body}\n}}" if body.lstrip().startswith('"') else body
    return servers_in_data(Json(body, comments=True, trailing_commas=True).data)


def _dialect_of(text: str, path: str, *, is_json: bool) -> str | None:
    """The agent in whose own syntax it is written, if that is not the one which most clients share."""
    suffix = next((suffix for pattern, suffix in _SUFFIX_BY_CONTENT.items() if re.search(pattern, text)), None)
    if suffix and not is_json:
        return _dialect_by_name(suffix)
    is_other_yaml = path.endswith((".yml", ".yaml")) and not suffix
    return None if is_other_yaml else _dialect_by_name(path)


def _dialect_by_name(path: str) -> str | None:
    return next((name for name in AGENT_NAMES if re.search(spec_of(name).own_files or "(?!)", path)), None)
