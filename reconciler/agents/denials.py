"""The meaning of the items by which an agent's settings deny tools, for one server."""

import re
from collections.abc import Iterable

from reconciler.agents.spec import ToolDenials
from reconciler.agents.wildcards import endings
from reconciler.core.layers import is_glob
from reconciler.core.tools import layered, simplified
from reconciler.formats.tree import as_map


def spelled(name: str) -> str:
    """A server's name as it stands in the names of its tools."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def item_for(denials: ToolDenials, server: str, tool: str) -> str:
    return denials.item.format(server=spelled(server), tool=tool)


def tools_in(denials: ToolDenials, server: str, item: str) -> list[str]:
    """The names and globs of the server's tools that an item is about. A wildcard may cover the server's name too."""
    prefix = item_for(denials, server, "")
    if denials.words:
        item = item.removesuffix(denials.words.optional_ending)
    elif item == prefix.rstrip("_"):
        return ["*"]
    names_no_tool = "(" in item or is_glob(re.sub(denials.wildcards, "", item))
    return [] if names_no_tool else endings(prefix, item)


def denies_some_calls(denials: ToolDenials, server: str, rules: object) -> bool:
    """Whether a list or a map denies a tool of the server only for certain arguments, which a manifest cannot say."""
    keys: list[str] = []
    if denials.words and isinstance(rules, dict):
        denies = denials.words.denies
        keys = [str(key) for key, one in rules.items() if not denies(one) and any(map(denies, as_map(one).values()))]
    elif not denials.words and isinstance(rules, list):
        keys = [str(item).partition("(")[0] for item in rules if "(" in str(item)]
    return any(tools_in(denials, server, key) for key in keys)


def switched_by(denials: ToolDenials, server: str, rules: Iterable[tuple[str, object]]) -> dict[str, bool]:
    """What the keys and values of a map do to the server's tools. The last match decides."""
    assert denials.words
    tools: dict[str, bool] = {}
    for key, value in rules:
        tools = layered(tools, dict.fromkeys(tools_in(denials, server, key), not denials.words.denies(value)))
    return simplified(tools)
