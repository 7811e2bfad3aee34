"""The user's own denials of a server's tools, which lie in an agent's settings and outside the entry."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Container, Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from reconciler.agents.denials import item_for, switched_by, tools_in
from reconciler.agents.places import is_a_projects
from reconciler.agents.rule_maps import RuleMaps
from reconciler.agents.server_maps import ServerMaps
from reconciler.agents.spec import RuleWords
from reconciler.agents.wildcards import matches, may_overlap
from reconciler.core.claims import Claim, Claims
from reconciler.core.layers import Kind, Label, is_glob
from reconciler.core.paths import within
from reconciler.core.problems import Code, Problem
from reconciler.core.slots import Role, Slot
from reconciler.core.tools import ToolSwitches, is_on
from reconciler.formats.tree import ITEM
from reconciler.observed.projects import Project


def users_denials(maps: ServerMaps, claims: Claims, label: Label, project: Project | None) -> "UsersDenials":
    assert maps.support.tool_denials
    return (_InMaps if maps.support.tool_denials.words else _InLists)(maps, claims, label, project)


class UsersDenials(ABC):
    """The denials of one server in one layer. A team's manifest does not lift a member's."""

    def __init__(self, maps: ServerMaps, claims: Claims, label: Label, project: Project | None) -> None:
        assert maps.support.tool_denials
        self._maps, self._claims, self._project, self._denials = maps, claims, project, maps.support.tool_denials
        self._label, self._key = label, maps.server_names.of(label.name)
        self._folder, self._is_teams = project.path if project else None, bool(project and project.shared)

    @abstractmethod
    def switches(self) -> ToolSwitches:
        """What they do to the tools, but for what the claims so far have lifted."""

    @abstractmethod
    def lift(self, own: ToolSwitches, wanted: Sequence[str], ours: Container[str], others: Collection[str]) -> None:
        """Make way for the `wanted` tools. `own` are the layer's own switches, and `ours` the denials that we write.

        `others` are the agent's names of the servers that those switches say nothing about.
        """

    def _covers_any(self, servers: Collection[str], tool: str) -> bool:
        """Whether the item for a glob of tools is about one of these servers too."""
        item = item_for(self._denials, self._key, tool)
        return is_glob(tool) and any(tools_in(self._denials, server, item) for server in servers)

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

    def _set(self, slot: Slot, value: object, tool: str) -> None:
        detail = f"{tool} is no longer denied{'' if self._project else ' everywhere'}"
        self._maps.claim(self._claims, slot, Claim(self._label, value, Role.SWITCH, detail), self._project)
        if self._maps.inputs.snapshot.find(slot) != value:
            # A plan has one row for a server, which does not show the switches beside its entry.
            name, where = self._label.name, f" in {self._label.layer.key}" if self._project else ""
            message = f"the manifest lifts {self._maps.spec.title}'s own denial of tool {tool} of server {name}{where}"
            self._claims.notes.append(Problem(Code.EXPLANATION, message, slot.path).concerning(Kind.SERVER, name))

    def _warn(self, denial: Slot, tool: str) -> None:
        name = self._label.name
        message = f"tool {tool} of server {name} stays off in {self._maps.spec.title}: this file denies it"
        self._claims.warn(Kind.SERVER, name, Problem(Code.OVERRIDDEN, message, denial.path, hint="Change it there."))


class _InLists(UsersDenials):
    """Denials that are items of lists. They have no exceptions, so one is lifted by taking it out."""

    def switches(self) -> ToolSwitches:
        return {tool: False for slot, tools in self._listed() if self._value(slot) for tool in tools}

    def lift(self, own: ToolSwitches, wanted: Sequence[str], ours: Container[str], others: Collection[str]) -> None:
        prefix = item_for(self._denials, self._key, "")
        for slot, tools in self._listed():
            denied = {tool: False for tool in tools if tool not in ours}
            blocked = [name for name in wanted if not is_on(denied, name)]
            if not (blocked and self._value(slot)):
                continue
            # Only if this layer says what becomes of all that the item denies.
            is_only_this_servers = f"{slot.selector[-1]}__".startswith(prefix) and not self._covers_any(
                others, tools[0]
            )
            if is_only_this_servers and tools[0] in own and self._may_write(slot):
                self._set(slot, False, tools[0])
                continue
            for tool in filter(own.get, blocked):
                self._warn(slot, tool)

    def _listed(self) -> Iterator[tuple[Slot, list[str]]]:
        """The items that are there or that we took out, each with its tools."""
        places = self._maps.places
        for place in (one for one in self._denials.places if self._folder or not is_a_projects(one)):
            listed, items = places.slot(place, self._folder).child(ITEM), places.value(place, self._folder)
            owned = (slot for slot in self._maps.inputs.ownership.owned if slot.path == listed.path)
            taken_out = [slot.selector[-1] for slot in owned if slot.parent == listed]
            for item in dict.fromkeys([*map(str, items), *taken_out]) if isinstance(items, list) else ():
                if tools := tools_in(self._denials, self._key, item):
                    yield listed.child(item), tools


class _InMaps(UsersDenials):
    """Denials that are rules in maps. One is lifted by a rule for the tool that comes after it."""

    @property
    def _words(self) -> RuleWords:
        assert self._denials.words
        return self._denials.words

    @cached_property
    def _rules(self) -> RuleMaps:
        team = self._maps.support.project
        places = [one for one in self._denials.places if not self._is_teams or (team and one.file == team.file)]
        return self._maps.places.rule_maps(places, self._words, self._folder)

    def switches(self) -> ToolSwitches:
        return switched_by(self._denials, self._key, self._rules.merged(self._value).items())

    def lift(self, own: ToolSwitches, wanted: Sequence[str], ours: Container[str], others: Collection[str]) -> None:
        for tool in filter(own.get, own):
            item = item_for(self._denials, self._key, tool)
            denial = self._rules.deciding(item, self._value)
            if not (denial and self._words.denies(self._value(denial))):
                continue
            rules = self._rules.map_of(denial)
            if not self._may_write(denial):
                rules = self._own_file._replace(selector=rules.selector)
            slot = self._rules.slot_for(item, rules)
            lifts_more = is_glob(tool) and (self._covers_any(others, tool) or self._reopens_a_tool(slot, tool, own))
            if not lifts_more and self._rules.would_decide(slot, item, self._value):
                self._set(slot, self._words.lifted(self._value(denial)), tool)
            else:
                self._warn(denial, tool)

    def _reopens_a_tool(self, slot: Slot, glob: str, own: ToolSwitches) -> bool:
        """Whether a rule for this glob would also overrule a narrower denial, of a tool that the layer does not name."""
        if self._is_teams:
            return True  # any member may have one
        earlier = takewhile(lambda rule: rule[0] != slot.selector[-1], self._rules.merged(self._value).items())
        denying = (tools_in(self._denials, self._key, key) for key, value in earlier if self._words.denies(value))
        narrower = (tools for tools in denying if not any(matches(glob, tool) for tool in tools))
        return any(may_overlap(glob, tool) for tools in narrower for tool in tools if tool not in own)
