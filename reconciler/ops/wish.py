"""What a switch asks of one skill, server or group."""

from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from reconciler.core.layers import Kind
from reconciler.core.tools import is_on
from reconciler.manifest.values import switched, with_flags, with_tool
from reconciler.ops.standing import State


class Wish(NamedTuple):
    """On or off: the thing itself or, if any are given, only these flags or tools of it."""

    on: bool
    flags: tuple[Literal["model", "user"], ...] = ()
    tools: tuple[str, ...] = ()

    def written(self, old: object, kind: Kind) -> object:
        """A rule's value, changed to say so."""
        if self.flags:
            return with_flags(old, self.flags, self.on)
        if not self.tools:
            return switched(old, kind, self.on)
        for tool in self.tools:
            old = with_tool(old, tool, self.on)
        return old

    def is_met(self, before: State, after: State) -> bool:
        """Whether an agent gets it, and nothing else changes for that agent."""
        if self.tools:
            return after._replace(tools=before.tools) == before and self._are_tools_met(before, after)
        if not self.flags:
            return self._is_set(before.on, after.on)
        flags = {"model": (before.model, after.model), "user": (before.user, after.user)}
        return all(self._is_set(was, now) if flag in self.flags else was == now for flag, (was, now) in flags.items())

    def _is_set(self, was: bool | None, now: bool | None) -> bool:
        """Taking back an `off` is enough for on."""
        return now is self.on or (self.on and was is False and now is None)

    def _are_tools_met(self, before: State, after: State) -> bool:
        def wanted(tool: str) -> bool:
            is_named = any(tool == pattern or fnmatchcase(tool, pattern) for pattern in self.tools)
            return self.on if is_named else is_on(before.tools, tool)

        return all(is_on(after.tools, tool) == wanted(tool) for tool in (*self.tools, *before.tools, *after.tools))
