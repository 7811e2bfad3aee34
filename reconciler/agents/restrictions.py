"""What an agent's settings, outside its entries, keep from the model: whole servers, and single tools."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from reconciler.agents.places import Places
from reconciler.agents.spec import Place, ServerPlaces
from reconciler.core.paths import within
from reconciler.core.servers import Server, Stdio
from reconciler.core.slots import Slot
from reconciler.core.tools import ToolSwitches, deny_list, layered, simplified
from reconciler.formats.tree import ITEM
from reconciler.observed.snapshot import Snapshot

if TYPE_CHECKING:
    from reconciler.agents.rule_maps import RuleMaps

DENYING = (False, "deny")
"""The values by which a map denies a tool."""


class Restrictions:
    """Reads one agent's `ServerFilter`s and `ToolDenials`. `project` None leaves out the files of projects."""

    def __init__(self, support: ServerPlaces, places: Places, snapshot: Snapshot) -> None:
        self._support, self._places, self._snapshot = support, places, snapshot
        self._lists: dict[tuple[Place, str | None], Sequence[object] | None] = {}

    def _list(self, place: Place, project: str | None) -> Sequence[object] | None:
        if (place, project) not in self._lists:
            items = self._places.value(place, project)
            self._lists[place, project] = items if isinstance(items, list) else None
        return self._lists[place, project]

    def cause(self, name: str, server: Server, project: str | None, *, is_teams: bool) -> str | None:
        """The setting that keeps this server from running, if one does."""
        for one in self._support.filters:
            items = self._list(one.place, project)
            if not items or (one.only_for_teams_file and not is_teams):
                continue
            if any(_is_about(item, name, server) for item in items) != one.allows:
                file = self._snapshot.machine.short(self._places.file_path(one.place.file, project))
                key = one.place.keys[-1] if len(one.place.keys) > 2 else ".".join(one.place.keys)
                return f"{key} in {file} {'leaves it out' if one.allows else 'names it'}"
        return None

    def distrust(self, folder: str) -> str | None:
        """The setting that keeps every server from running in this folder, if one does."""
        trust, machine = self._support.folder_trust, self._snapshot.machine
        levels = self._places.value(trust.place, None) if trust else None
        if not (trust and isinstance(levels, dict)):
            return None
        if machine.env.get(trust.variable) == "true" or self._places.value(trust.enabled, None) is False:
            return None
        reach = {
            path: os.path.dirname(path) if level == trust.for_the_parent else path for path, level in levels.items()
        }
        covering = [path for path in levels if within(folder, self._snapshot.disk.real(reach[path]))]
        if not covering or levels[max(covering, key=len)] != trust.distrusted:
            return None
        return f"{machine.short(self._places.file_path(trust.place.file))} says not to trust this folder"

    def denied_tools(self, name: str, project: str | None) -> dict[str, bool]:
        denials = self._support.tool_denials
        if not denials:
            return {}
        if denials.are_maps:
            return self.switched_in(self._places.rule_maps(denials.places, project), name, self._snapshot.find)
        items = [item for place in denials.places for item in self._list(place, project) or ()]
        return dict.fromkeys(tools_in(items, self.item(name, "")), False)

    def switched_in(
        self, rules: "RuleMaps", name: str, value_of: Callable[[Slot], object], new: Iterable[Slot] = ()
    ) -> dict[str, bool]:
        """What these maps do to a server's tools. See `RuleMaps.merged`."""
        from reconciler.agents.rule_maps import name_in

        prefix, tools = self.item(name, ""), dict[str, bool]()
        for key, slot in rules.merged(value_of, new).items():
            if key != prefix.rstrip("_"):  # that is one of the agent's own tools
                named = tools_in([name_in(key)], prefix)
                tools = layered(tools, dict.fromkeys(named, value_of(slot) not in DENYING))
        return simplified(tools)

    def item(self, name: str, tool: str) -> str:
        """How the denials name a server's tool."""
        assert self._support.tool_denials
        return self._support.tool_denials.item.format(server=_spelled(name), tool=tool)

    @property
    def writes_denials(self) -> bool:
        return bool(self._support.tool_denials and self._support.tool_denials.are_written)

    def can_deny(self, name: str, tools: ToolSwitches) -> bool:
        """Whether the user's list can say all that these switches do. They are `simplified`."""
        denied = deny_list(tools) if self.writes_denials and _spelled(name) == name else None
        return denied is not None and all(re.fullmatch(r"[A-Za-z0-9_*-]+", tool) for tool in denied)

    @staticmethod
    def denies_others_too(name: str, servers: Iterable[str]) -> bool:
        """Whether an item for this server could also match a tool of another, as `a_b` does for `a.b`."""
        return any(f"{_spelled(other)}__".startswith(f"{name}__") for other in servers if other != name)

    def denial(self, name: str, tool: str) -> Slot:
        """One item of the user's list."""
        denials = self._support.tool_denials
        assert denials
        return self._places.slot(denials.user, None).child(ITEM).child(self.item(name, tool))


def _spelled(name: str) -> str:
    """As a server's name stands in the names of its tools."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def tools_in(items: Sequence[object], prefix: str) -> Iterator[str]:
    for item in map(str, items):
        if item.startswith(prefix) and "(" not in item:
            yield item.removeprefix(prefix)
        elif item == prefix.rstrip("_") or (item.endswith("*") and fnmatchcase(prefix, item)):
            yield "*"


def _is_about(item: object, name: str, server: Server) -> bool:
    if not isinstance(item, dict):
        return item == name
    stdio = server.transport
    if isinstance(stdio, Stdio) and item.get("serverCommand") == [stdio.command, *stdio.args]:
        return True
    has_url = server.url and "serverUrl" in item and fnmatchcase(str(server.url), str(item["serverUrl"]))
    return bool(has_url) or item.get("serverName") == name
