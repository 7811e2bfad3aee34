"""How large a server's tools are, and the cache that remembers it. Of their text, only the names are kept."""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from reconciler.core.digests import digest
from reconciler.core.machine import Machine
from reconciler.core.problems import Failure
from reconciler.core.servers import Server, Stdio
from reconciler.disk import cache
from reconciler.disk.reading import read

_MAPS_OF_SCHEMAS = ("properties", "$defs", "definitions")
_HOLDERS_OF_SCHEMAS = ("items", "anyOf", "oneOf", "allOf", "additionalProperties")


class ToolSize(NamedTuple):
    """One tool's name, and the characters in the rest of it."""

    name: str
    description: int
    schema: Mapping[str, int]
    """By keyword, since an agent may leave some out. Punctuation is under the empty one."""
    first_line: int = 0
    """Of its description."""


class ServerSize(NamedTuple):
    """All tools of a server, on or off, and the characters in its instructions."""

    tools: Sequence[ToolSize] = ()
    instructions: int = 0


def tool_size(name: str, description: str, schema: object) -> ToolSize:
    by_keyword = _by_keyword(schema)
    by_keyword[""] = _json_chars(schema) - by_keyword.total()
    whole, first_line = (_json_chars(text) - len('""') for text in (description, description.partition("\n")[0]))
    return ToolSize(name, whole, dict(by_keyword), first_line)


def _by_keyword(schema: object) -> Counter[str]:
    """The characters of each keyword that holds no further schema, at any depth."""
    chars = Counter[str]()
    waiting = [schema]
    while waiting:
        node = waiting.pop()
        waiting += node if isinstance(node, list) else []
        for keyword, value in node.items() if isinstance(node, dict) else ():
            if keyword in _MAPS_OF_SCHEMAS and isinstance(value, dict):
                waiting += value.values()
            elif keyword in _HOLDERS_OF_SCHEMAS:
                waiting.append(value)
            else:
                is_a_word = keyword.lstrip("$").isalpha() and len(keyword) < 24  # any other might hold anything
                chars[keyword if is_a_word else "other"] += _json_chars({keyword: value}) - 1
    return chars


def _json_chars(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def remember(machine: Machine, server: Server, folder: str, size: ServerSize) -> None:
    with suppress(OSError):  # a check does not fail for want of a cache
        cache.store(_path(machine, server, folder), json.dumps(size).encode())


def recall(machine: Machine, server: Server, folder: str) -> ServerSize | None:
    """From the last live check of this definition, for any agent and under any name."""
    with suppress(Failure, ValueError, TypeError, AttributeError):  # a damaged file is as good as none
        tools, instructions = json.loads(read(_path(machine, server, folder)) or b"")
        sizes = [
            ToolSize(str(name), int(description), {key: int(chars) for key, chars in schema.items()}, *map(int, more))
            for name, description, schema, *more in tools
        ]
        return ServerSize(sizes, int(instructions))
    return None


def _path(machine: Machine, server: Server, folder: str) -> str:
    """A command that names a file by a relative path is another server in another folder."""
    way = server.transport
    words = map(str, (way.command, *way.args)) if isinstance(way, Stdio) else ()
    is_local = any(not os.path.isabs(word) and os.path.isfile(os.path.join(folder, word)) for word in words)
    identity = digest([server.transport_fields(), folder if is_local else None])
    return os.path.join(machine.cache, "tool-sizes", f"{identity}.json")
