"""Servers in the data of a snippet, in the shapes that clients and their documentation use."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from reconciler.agents.denials import denies_some_calls, switched_by, tools_in
from reconciler.agents.entries import Entry, TimeoutKey, read_entry, value_reader
from reconciler.agents.lifting import lifted
from reconciler.agents.other_tools import maps_in
from reconciler.agents.own_forms import from_own_keys, idle_keys
from reconciler.agents.registry import AGENT_NAMES, spec_of
from reconciler.agents.rule_maps import is_a_word
from reconciler.agents.spec import References, RuleWords, ToolDenials
from reconciler.core.problems import Code, Failure
from reconciler.core.recipes import Secret
from reconciler.core.references import NAME
from reconciler.core.servers import OAuth, Server
from reconciler.core.tools import ToolSwitches, layered, narrowed
from reconciler.formats.tree import as_map, peek
from reconciler.ops.importing.client_shapes import TELLING_KEYS, in_usual_shape

_Denying = tuple[ToolDenials, dict[str, object] | list[object]]

PASTED = "pasted"
_SERVER_MAPS = r"(?:\w+\.)?mcpServers|(?:mcp[._]|context_)?servers|mcp|extensions"
_NOT_SERVERS = ("builtin", "platform", "frontend")
"""The types of those extensions that are part of their client."""
_ALLOW_LIST = r"tools|(?:enabled|include|allowed|available)_?[tT]ools"
_DENY_LIST = r"(?:disabled|excluded?|denied|blocked|disallowed)_?[tT]ools"
_REFERENCES = References(pattern=rf"\$\{{({NAME})(?::-([^}}]*))?\}}")
read_pasted_value = value_reader(_REFERENCES.pattern)


class PastedServer(NamedTuple):
    """A server's name and definition, and the folder to which the text confines it, if any."""

    name: str
    server: Server
    folder: str | None = None
    dialect: str = PASTED
    secrets: Mapping[str, Secret] = {}
    denies_some_calls: bool = False


def servers_in_data(data: object) -> list[PastedServer]:
    if not isinstance(data, dict | None):
        hint = "Give a client's settings in JSON, TOML or YAML, or a line such as `CLIENT mcp add ...`."
        raise Failure(Code.INVALID_SERVER, "this is no map of servers", hint=hint)
    settings = data or {}
    maps = list(_named_maps(settings)) or [(None, _bare_map(settings))]
    denying = list(_rules_in(settings))
    found = []
    for folder, entries in maps:
        for name, entry in entries.items():
            server, bridged = lifted(_read(entry), PASTED)
            server = server._replace(tools=_with_denials(server.tools, denying, name))
            partly = any(denies_some_calls(one, name, rules) for one, rules in denying)
            found.append(PastedServer(name, server, folder, PASTED, bridged.recipe.secrets if bridged else {}, partly))
    return found


def _read(entry: object) -> Server:
    """With SSE, sign-in and tool lists in whichever client's keys."""
    tools = {}
    if isinstance(entry, dict):
        entry = in_usual_shape(entry)
        tools = _take_tools(entry)
    server = read_entry(entry, PASTED, read_pasted_value, TimeoutKey("timeout"))
    extra = dict(server.extra.get(PASTED, {}))
    if extra.get("oauth") in (True, {}) and (extra.pop("oauth") or not server.sends_authorization) and server.url:
        server = server._replace(oauth=OAuth())
    formats = [spec_of(name).entries._replace(references=_REFERENCES) for name in AGENT_NAMES]
    idle = {key for one in formats for key in idle_keys(one, extra)}
    server = server._replace(extra={PASTED: {key: value for key, value in extra.items() if key not in idle}})
    for one in formats:
        server = from_own_keys(one, server, PASTED)
    return server._replace(tools=tools)


def _take_tools(entry: Entry) -> dict[str, bool]:
    """A tool is on only if every list lets it through."""
    allowed: list[str] | None = None
    denied: list[str] = []
    for key, names in list(entry.items()):
        if not (isinstance(names, list) and re.fullmatch(f"{_ALLOW_LIST}|{_DENY_LIST}", key)):
            continue
        del entry[key]
        if re.fullmatch(_DENY_LIST, key):
            denied += map(str, names)
        elif names != ["*"] and (names or not key.startswith("available")):  # there, an empty list means all
            allowed = [str(name) for name in names if allowed is None or name in allowed]
    tools = {} if allowed is None else {"*": False} | dict.fromkeys(allowed, True)
    return layered(tools, dict.fromkeys(denied, False))


def _rules_in(settings: Entry) -> Iterator[_Denying]:
    """Each agent's way to deny tools, with what the settings hold in its places, as one map or one list."""
    for places in (spec_of(name).servers for name in AGENT_NAMES):
        if places and (denials := places.tool_denials):
            found = [peek(settings, keys) for keys in dict.fromkeys(place.keys for place in denials.places)]
            if denials.words:
                yield denials, _merged(found, denials.words)
            else:
                yield denials, [item for one in found if isinstance(one, list) for item in one]


def _merged(maps: list[object], words: RuleWords) -> dict[str, object]:
    """One word is the rule for `*`. A tool that is denied but for some arguments counts as denied."""
    rules: dict[str, object] = {}
    for one in maps:
        for key, value in ({"*": one} if is_a_word(one) else as_map(one)).items():
            usual = as_map(value).get("*")
            if value is not None:
                rules[str(key)] = usual if words.denies(usual) else value
    return rules


def _with_denials(tools: ToolSwitches, denying: list[_Denying], server: str) -> ToolSwitches:
    """With what the settings around the server deny, in any agent's way. A map may make exceptions."""
    for denials, rules in denying:
        if isinstance(rules, dict):
            denied = switched_by(denials, server, rules.items())
        else:
            denied = {tool: False for item in rules for tool in tools_in(denials, server, str(item))}
        tools = narrowed(tools, denied)
    return tools


def _named_maps(settings: Entry) -> Iterator[tuple[str | None, Entry]]:
    """The maps under the usual keys: at the top, and under `projects` by folder."""
    for key, value in settings.items():
        if key == "mcp" and isinstance(peek(value, ["servers"]), dict):
            yield from _named_maps({"servers": peek(value, ["servers"])})
        elif key in ("mcp", "extensions"):  # these hold other things too
            entries: Entry = {name: one for name, one in maps_in(value) if one.get("type") not in _NOT_SERVERS}
            yield from [(None, entries)] if entries and isinstance(value, dict) else ()
        elif re.fullmatch(_SERVER_MAPS, str(key)) and isinstance(value, dict | list):
            yield None, value if isinstance(value, dict) else _by_name(value)
    for folder, one in maps_in(settings.get("projects")):
        if isinstance(servers := one.get("mcpServers"), dict):
            yield folder, servers


def _by_name(entries: list[object]) -> Entry:
    if not all(isinstance(peek(entry, ["name"]), str) for entry in entries):
        raise Failure(Code.INVALID_SERVER, "a server in this list has no name", hint="Give each a `name`.")
    return {str(peek(entry, ["name"])): entry for entry in entries}


def _bare_map(settings: Entry) -> Entry:
    if any(isinstance(settings.get(key), str) for key in TELLING_KEYS):
        if "name" in settings:
            return _by_name([settings])
        raise Failure(Code.INVALID_SERVER, "this server has no name", hint='Wrap it as {"NAME": {...}}.')
    entries = dict(maps_in(settings))
    return dict(entries) if any(TELLING_KEYS & entry.keys() for entry in entries.values()) else {}
