"""What an agent's settings, outside its entries, keep from the model: whole servers, and single tools."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from reconciler.agents.denials import denies_some_calls, item_for, spelled, switched_by, tools_in
from reconciler.agents.places import Places, is_a_projects
from reconciler.agents.spec import Place, ServerFilter, ServerPlaces
from reconciler.agents.wildcards import matches
from reconciler.core.claims import Claims
from reconciler.core.layers import is_glob
from reconciler.core.paths import within
from reconciler.core.servers import Server, Stdio
from reconciler.core.slots import Slot
from reconciler.core.tools import ToolSwitches, deny_list
from reconciler.formats.tree import ITEM
from reconciler.observed.inputs import Inputs


class Restrictions:
    """One agent's `ServerFilter`s and `ToolDenials`, as read. `project` None leaves out the files of projects."""

    def __init__(self, support: ServerPlaces, places: Places, inputs: Inputs) -> None:
        self._support, self._places = support, places
        self._snapshot, self._ownership = inputs.snapshot, inputs.ownership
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
        if denials.words:
            rules = self._places.rule_maps(denials.places, denials.words, project)
            return switched_by(denials, name, rules.merged(self._snapshot.find).items())
        items = (str(item) for place in denials.places for item in self._list(place, project) or ())
        return {tool: False for item in items for tool in tools_in(denials, name, item)}

    def denying_some_calls(self, name: str, project: str | None) -> list[str]:
        """The files that deny a tool of this server only for certain arguments."""
        denials = self._support.tool_denials
        if not denials:
            return []
        return [
            self._places.file_path(place.file, project)
            for place in denials.places
            if denies_some_calls(denials, name, self._places.value(place, project))
        ]

    @property
    def writes_denials(self) -> bool:
        return bool(self._support.tool_denials and self._support.tool_denials.are_written)

    def can_deny(self, name: str, tools: ToolSwitches) -> bool:
        """Whether the user's list can say all that these switches do. They are `simplified`."""
        denied = deny_list(tools) if self.writes_denials and spelled(name) == name else None
        return denied is not None and all(re.fullmatch(r"[A-Za-z0-9_*-]+", tool) for tool in denied)

    @staticmethod
    def denies_others_too(name: str, servers: Iterable[str]) -> bool:
        """Whether an item for this server could also match a tool of another, as `a_b` does for `a.b`."""
        return any(f"{spelled(other)}__".startswith(f"{name}__") for other in servers if other != name)

    def denial(self, name: str, tool: str) -> Slot:
        """One item of the user's list."""
        denials = self._support.tool_denials
        assert denials
        return self._places.slot(denials.user, None).child(ITEM).child(item_for(denials, name, tool))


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
