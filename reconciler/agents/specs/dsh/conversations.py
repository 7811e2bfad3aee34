"""A conversation's servers, in the terms of our plugin.

A running row serves a conversation wherever it can. Otherwise the plugin starts a copy on the conversation's agent.
"""

import os
from collections.abc import Collection, Iterable
from functools import partial

from reconciler.agents.conversations import ServerEffect, ServerWish
from reconciler.agents.entries import Entry
from reconciler.agents.lifting import lifted
from reconciler.agents.servers import AgentServers
from reconciler.agents.specs.dsh.expressions import read_condition
from reconciler.agents.specs.dsh.home import Home, PatchRow
from reconciler.agents.specs.dsh.rows import DSH, read_row, write_row
from reconciler.agents.specs.dsh.tool_names import offered_name, tools_by_server
from reconciler.core.layers import is_glob
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.references import required_variables
from reconciler.core.servers import Js, Server
from reconciler.core.tools import is_on, layered
from reconciler.disk.reading import is_folder, list_folder


class DshConversations:
    """dsh's side of a conversation's switches."""

    def __init__(self, home: Home, dsh: AgentServers) -> None:
        self._home, self._dsh, self.home_folder = home, dsh, home.folder

    def stored_ids(self) -> set[str]:
        workspaces = (one.path for one in list_folder(os.path.join(self.home_folder, "sessions")) if is_folder(one))
        return {session.name for workspace in workspaces for session in list_folder(workspace)}

    def effect(self, wishes: Iterable[ServerWish], profile: str | None, folder: str) -> ServerEffect:
        effect = _Effect(self._home, self._dsh, profile, folder)
        for wish in wishes:
            effect.add(wish)
        return effect.result()

    def tools_by_entry(self, offered: Iterable[str], entries: Collection[str]) -> dict[str, list[str]]:
        return tools_by_server(offered, entries)


class _Effect:
    """What the plugin must do for one conversation."""

    def __init__(self, home: Home, dsh: AgentServers, profile: str | None, folder: str) -> None:
        self._home, self._dsh, self._profile, self._folder = home, dsh, profile, folder
        self._hide: list[str] = []
        self._show: list[str] = []
        self._deny: list[str] = []
        self._mount: dict[str, object] = {}
        self._copies: list[str] = []
        self._guarded_recipes: list[str] = []
        self._refusals: dict[str, Problem] = {}

    def result(self) -> ServerEffect:
        seen = sorted(self._home.by_server_name) if self._hide or self._deny else None
        settings = {"hide": self._hide, "show": self._show, "deny": self._deny, "mount": self._mount, "seen": seen}
        return ServerEffect(settings, self._copies, self._guarded_recipes, self._refusals)

    def add(self, wish: ServerWish) -> None:
        if not wish.entry:
            self._hide += wish.entries
            return
        row = self._row(wish.entry)
        if self._running_row_will_do(wish, row):
            self._show += [] if wish.is_on_already else [wish.entry]
            off = [tool for tool, on in wish.tools.items() if not on]
            self._deny += [offered_name(entry, tool) for entry in wish.entries for tool in off]
            return
        self._hide += wish.entries
        try:
            self._mount[wish.entry] = _as_json(self._copy(wish, row))
            self._copies.append(wish.name)
        except Failure as failure:
            self._refusals[wish.name] = failure.problem.prefixed(f"server {wish.name} cannot start here")

    def _row(self, name: str) -> PatchRow | None:
        """The one that runs, or else the narrowest. None for a row of `--patch`, which is in no file that we know."""
        rows = [one for one in self._home.by_server_name.get(name, ()) if one.profile in (None, self._profile)]
        return min(rows, key=lambda one: self._home.is_off(one, self._profile), default=None)

    def _server(self, row: PatchRow) -> Server:
        data = self._home.effective(row)
        if not (isinstance(data["config"], dict) and "serverName" in data["config"]):
            raise Failure(Code.INVALID_SERVER, "an override leaves its row without a serverName", row.patch.path)
        return lifted(read_row({"config": data["config"]}), DSH)[0]

    def _running_row_will_do(self, wish: ServerWish, row: PatchRow | None) -> bool:
        """The plugin can take single tools away, by name. It cannot give back what the bridge keeps from dsh."""
        if any(map(is_glob, wish.tools)):
            return False
        if not row:
            return True
        others = (one for one in self._home.scopings.values() if not one.conversations)
        is_hidden_by_others = any(one.hides(str(wish.entry), self._profile, self._folder) for one in others)
        if self._home.is_off(row, self._profile) or is_hidden_by_others:
            return False
        return all(is_on(self._server(row).tools, tool) for tool, on in wish.tools.items() if on)

    def _copy(self, wish: ServerWish, row: PatchRow | None) -> Entry:
        """From the row as it was applied, and not from what the manifest says now."""
        if not row:
            raise Failure(Code.UNSUPPORTED, "it came with this launch, so its tools can be switched only by name")
        data, server = self._home.effective(row), self._server(row)
        condition = read_condition(data.get("disabled"))._replace(off=False, profiles=())
        if wish.tools:
            server = server._replace(tools=layered(server.tools, wish.tools))
            write = partial(write_row, "", str(wish.entry), condition=condition)
            written = self._dsh.bridging.written(wish.name, server, write)
            data = written.entry
            self._guarded_recipes += filter(None, [written.guarded_recipe])
        needed = dict.fromkeys([*condition.variables, *required_variables(read_row({"config": data["config"]}))])
        if unset := [name for name in needed if not self._home.inputs.machine.env.get(name)]:
            raise Failure(Code.UNSET_VARIABLE, f"{unset[0]} is not set", hint="Set it, and restart dsh.")
        return {"disabled": condition._replace(variables=tuple(needed)).written(), "config": data["config"]}


def _as_json(value: object) -> object:
    """With each `!!js` as dsh's loader holds it."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    return {"__jsExpr": value.code} if isinstance(value, Js) else value
