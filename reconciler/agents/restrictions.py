"""What an agent's settings, outside its entries, keep from the model: whole servers, and single tools."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from reconciler.agents.places import Places, is_a_projects
from reconciler.agents.spec import Place, ServerFilter, ServerPlaces
from reconciler.agents.wildcards import matches
from reconciler.core.claims import Claims
from reconciler.core.layers import is_glob
from reconciler.core.paths import within
from reconciler.core.servers import Server, Stdio
from reconciler.core.slots import Slot
from reconciler.core.tools import ToolSwitches, deny_list, layered, simplified
from reconciler.formats.tree import ITEM
from reconciler.observed.inputs import Inputs

if TYPE_CHECKING:
    from reconciler.agents.rule_maps import RuleMaps

DENYING = (False, "deny")
"""The values by which a map denies a tool."""


class Restrictions:
    """One agent's `ServerFilter`s and `ToolDenials`, as read. `project` None leaves out the files of projects."""

    def __init__(self, support: ServerPlaces, places: Places, inputs: Inputs) -> None:
        self._support, self._places, self._snapshot, self._ownership = (
            support,
            places,
            inputs.snapshot,
            inputs.ownership,
        )
        self._lists: dict[tuple[Place, str | None], Sequence[object] | None] = {}

    def _list(self, place: Place, project: str | None) -> Sequence[object] | None:
        if (place, project) not in self._lists:
            items = self._places.value(place, project)
            self._lists[place, project] = items if isinstance(items, list) else None
        return self._lists[place, project]

    def cause(
        self, name: str, server: Server, project: str | None, *, is_teams: bool, claims: Claims | None = None
    ) -> str | None:
        """The setting that keeps this server from running, if one does: now, or once the `claims` are applied."""
        allowing: dict[ServerFilter, Sequence[object]] = {}
        for one in self._support.filters:
            items = self._planned(one.place, project, claims) if one.allows else self._list(one.place, project)
            if items is None or (one.only_for_teams_file and not is_teams):
                continue
            if one.allows:
                allowing[one] = items
            elif _lists(one, items, name, server):
                return f"{self._named(one.place, project)} {'has a glob for it' if one.only_globs else 'names it'}"
        lacking = _leaving_out(allowing, name, server) if allowing else None
        return f"{self._named(lacking.place, project)} leaves it out" if lacking else None

    def _planned(self, place: Place, project: str | None, claims: Claims | None) -> Sequence[object] | None:
        """A team's list may be about to come, change or go."""
        if claims and project and is_a_projects(place):
            slot = self._places.slot(place, project)
            if claim := claims.by_slot.get(slot):
                return claim.value if isinstance(claim.value, list) else None
            if self._ownership.mine(slot):
                return None
        return self._list(place, project)

    def _named(self, place: Place, project: str | None) -> str:
        key = place.keys[-1] if len(place.keys) > 2 else ".".join(place.keys)
        return f"{key} in {self._snapshot.machine.short(self._places.file_path(place.file, project))}"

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


def _leaving_out(allowing: Mapping[ServerFilter, Sequence[object]], name: str, server: Server) -> ServerFilter | None:
    """Of the lists that allow, one for which the server does not run. See `ServerFilter.adds_up`."""
    lacking = [one for one, items in allowing.items() if not _lists(one, items, name, server)]
    if not lacking:
        return None
    if lacking[0].adds_up:
        return lacking[0] if len(lacking) == len(allowing) else None
    on_all = set.intersection(*({str(item).lower() for item in items} for items in allowing.values()))
    return lacking[0] if on_all else None


def _lists(one: ServerFilter, items: Sequence[object], name: str, server: Server) -> bool:
    if not one.has_globs:
        return any(_is_about(item, name, server) for item in items)
    return any(matches(name, item) for item in map(str, items) if is_glob(item) or not one.only_globs)


def _is_about(item: object, name: str, server: Server) -> bool:
    if not isinstance(item, dict):
        return item == name
    stdio = server.transport
    if isinstance(stdio, Stdio) and item.get("serverCommand") == [stdio.command, *stdio.args]:
        return True
    has_url = server.url and "serverUrl" in item and fnmatchcase(str(server.url), str(item["serverUrl"]))
    return bool(has_url) or item.get("serverName") == name
