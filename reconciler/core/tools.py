"""Which of a server's tools are on."""

from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase

from reconciler.core.layers import is_glob

ToolSwitches = Mapping[str, bool]
"""On or off, by name or glob. An exact name beats a glob, and a later glob an earlier one. Any other tool is on."""


def is_on(switches: ToolSwitches, tool: str) -> bool:
    if tool in switches:
        return switches[tool]
    matching = [on for pattern, on in switches.items() if is_glob(pattern) and fnmatchcase(tool, pattern)]
    return matching[-1] if matching else True


def layered(wider: ToolSwitches, narrower: ToolSwitches) -> dict[str, bool]:
    """One map that says the same as two layers. Whatever the narrower one mentions, even by a glob, it decides."""
    return {key: on for key, on in wider.items() if not is_covered(key, by=narrower)} | dict(narrower)


def narrowed(own: ToolSwitches, denied: ToolSwitches) -> dict[str, bool]:
    """An entry's switches together with the agent's denials. Neither undoes an `off` of the other."""
    both = layered(own, {tool: on for tool, on in denied.items() if not on or is_on(own, tool)})
    return both | {tool: False for tool, on in own.items() if not on and is_on(both, tool)}


def is_covered(key: str, by: Collection[str]) -> bool:
    """Whether these keys decide every tool that the key does. Of a glob that is known only for itself and `*`."""
    return key in by or "*" in by or (not is_glob(key) and any(fnmatchcase(key, pattern) for pattern in by))


def simplified(switches: ToolSwitches) -> dict[str, bool]:
    """Without the switches that plainly change nothing. It is empty if no tool is off."""
    globs: dict[str, bool] = {}
    for pattern, on in switches.items():
        if pattern == "*":
            globs.clear()
        is_redundant = not on and "*" in globs and not any(globs.values())
        if is_glob(pattern) and (globs or not on) and not is_redundant:
            globs[pattern] = on
    return globs | {name: on for name, on in switches.items() if not is_glob(name) and on != is_on(globs, name)}


def allow_list(switches: ToolSwitches) -> list[str] | None:
    """The only tools that are on, if they can all be named. `switches` are `simplified`."""
    names = [name for name in switches if name != "*"]
    return names if switches.get("*") is False and not any(map(is_glob, names)) else None


def deny_list(switches: ToolSwitches) -> list[str] | None:
    """The names and globs that are off, if there is no exception to any. `switches` are `simplified`."""
    return None if any(switches.values()) else list(switches)


def shown_switches(switches: ToolSwitches) -> str:
    """On one line and in their order, which counts among globs."""
    return ", ".join(f"{tool} {'on' if on else 'off'}" for tool, on in switches.items())
