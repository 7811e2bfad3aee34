"""The user's own denials of a server's tools, which lie in an agent's settings and outside the entry."""

from collections.abc import Container, Iterator, Sequence

from reconciler.agents.places import is_a_projects
from reconciler.agents.restrictions import DENYING, tools_in
from reconciler.agents.rule_maps import RuleMaps
from reconciler.agents.server_maps import ServerMaps
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Kind, Label, is_glob
from reconciler.core.paths import within
from reconciler.core.problems import Code, Problem
from reconciler.core.slots import Role, Slot
from reconciler.core.tools import ToolSwitches, is_on
from reconciler.formats.tree import ITEM
from reconciler.observed.projects import Project


class UsersDenials:
    """Those of one server in one layer. A team's manifest neither lifts a member's denials nor relies on them."""

    def __init__(self, maps: ServerMaps, claims: Claims, name: str, project: Project | None) -> None:
        assert maps.support.tool_denials
        self._maps, self._claims, self._project, self._denials = maps, claims, project, maps.support.tool_denials
        self._key, self._folder = maps.server_names.of(name), project.path if project else None
        self._is_teams = bool(project and project.shared)

    def _value(self, slot: Slot) -> object:
        return self._maps.inputs.ownership.once_applied(slot, self._claims)

    def _may_write(self, slot: Slot) -> bool:
        if not self._folder:
            return True
        is_teams = self._maps.inputs.disk.tracked(slot.path) or (self._is_teams and slot.path == self._own_file.path)
        return within(slot.path, self._folder) and is_teams == self._is_teams

    @property
    def _own_file(self) -> Slot:
        return self._maps.maps(self._folder, shared=self._is_teams)[0]

    def _set(self, slot: Slot, value: object, label: Label, tool: str) -> None:
        detail = f"{tool} is no longer denied{'' if self._project else ' everywhere'}"
        self._maps.claim(self._claims, slot, Claim(label, value, Role.SWITCH, detail), self._project)

    def lift(self, label: Label, tools: ToolSwitches, wanted: Sequence[str], ours: Container[str]) -> None:
        """Make way for the `wanted` tools, which a layer names. `ours` are the denials that this plan writes."""
        if self._denials.are_maps:
            self._lift_in_maps(label, [tool for tool, on in tools.items() if on])
            return
        for slot, tool, is_only_this_servers in self._listed():
            blocked = [name for name in wanted if not is_on({tool: False}, name)]
            if tool in ours or not (blocked and self._value(slot)):
                continue
            # Only if the manifest says what becomes of all that the item denies.
            if tool in tools and is_only_this_servers and self._may_write(slot):
                self._set(slot, False, label, tool)
            else:
                self._warn(label, slot, list(filter(tools.get, blocked)))

    def _warn(self, label: Label, denial: Slot, staying_off: Sequence[str]) -> None:
        for tool in staying_off:
            message = f"tool {tool} of server {label.name} stays off in {self._maps.spec.title}: this file denies it"
            problem = Problem(Code.OVERRIDDEN, message, denial.path, hint="Change that list.")
            self._claims.warn(Kind.SERVER, label.name, problem)

    def _listed(self) -> Iterator[tuple[Slot, str, bool]]:
        """The items that are there or that we took out, each with its tools, and whether it is about no other server."""
        places, prefix = self._maps.places, self._maps.restrictions.item(self._key, "")
        for place in (one for one in self._denials.places if self._folder or not is_a_projects(one)):
            listed, items = places.slot(place, self._folder).child(ITEM), places.value(place, self._folder)
            owned = (slot for slot in self._maps.inputs.ownership.owned if slot.path == listed.path)
            taken_out = [slot.selector[-1] for slot in owned if slot.parent == listed]
            for item in dict.fromkeys([*map(str, items), *taken_out]) if isinstance(items, list) else ():
                for tool in tools_in([item], prefix):
                    yield listed.child(item), tool, f"{item}__".startswith(prefix)

    # Maps

    @property
    def _rules(self) -> RuleMaps:
        team = self._maps.support.project
        places = [one for one in self._denials.places if not self._is_teams or (team and one.file == team.file)]
        return self._maps.places.rule_maps(places, self._folder)

    def _lift_in_maps(self, label: Label, wanted: Sequence[str]) -> None:
        rules = self._rules
        for tool in wanted:
            item = self._maps.restrictions.item(self._key, tool)
            denial = rules.deciding(item, self._value)
            if denial and self._value(denial) in DENYING:
                own = denial if self._may_write(denial) else self._own_file._replace(selector=denial.selector)
                lifted = True if self._value(denial) is False else "ask"  # consent to a call is the user's to give
                self._set(rules.slot_for(item, own.parent), lifted, label, tool)

    def left_to_the_entry(self, tools: ToolSwitches) -> ToolSwitches:
        """Without the switches that the maps have already. The bridge would hold those against a subagent too."""
        theirs = self._maps.restrictions.switched_in(self._rules, self._key, self._value, self._claims.by_slot)
        if not theirs or _globs_in_both(theirs, tools) != _globs_in_both(tools, theirs):
            return tools
        opened = (key for key, on in theirs.items() if on)
        unwanted = [key for key in opened if not (tools.get(key) if is_glob(key) else is_on(tools, key))]
        rest = {key: on for key, on in tools.items() if on or theirs.get(key) is not False}
        return dict.fromkeys(unwanted, False) | rest


def _globs_in_both(first: ToolSwitches, second: ToolSwitches) -> list[str]:
    """In the order of the first, which counts among globs."""
    return [key for key in first if is_glob(key) and key in second]
