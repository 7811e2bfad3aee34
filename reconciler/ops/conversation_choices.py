"""All that a conversation, or its project, can switch, and how each stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from reconciler.core.layers import LAYERED_KINDS, Kind, LayerId, is_glob
from reconciler.core.problems import Problem
from reconciler.core.skills import OFF, Flags, Skill
from reconciler.core.tools import is_on, layered
from reconciler.manifest.inheritance import group_switch
from reconciler.manifest.model import Rule, Rules
from reconciler.ops.conversation import OWN_LAYER, Conversation, ConversationPlan, ServerHere
from reconciler.ops.conversation_store import ConversationRules, ConversationStore
from reconciler.ops.inventory import Inventory, Item, Status
from reconciler.ops.list import SearchWords
from reconciler.ops.reading import LayerChoice, Reading
from reconciler.ops.request import Query
from reconciler.ops.rows import Row
from reconciler.ops.toggle import Toggle


class ToolChoice(NamedTuple):
    """One tool of a server."""

    name: str
    on: bool
    is_own: bool


class Choice(NamedTuple):
    """One skill, server or group."""

    kind: Kind
    name: str
    on: bool
    is_own: bool
    """The layer that is looked at has a switch under this very name."""
    description: str = ""
    copied_from: str | None = None
    """Set for a temporary skill."""
    entry: str | None = None
    """The agent's name for a server."""
    tools: Sequence[ToolChoice] = ()
    hides_by_glob: bool = False
    """It may have more tools, which the agent has never seen."""
    is_copy: bool = False
    """The conversation runs the server for itself."""
    problem: Problem | None = None
    source: str | None = None
    decided_by: str | None = None
    """The conversation's glob or group that switches it."""
    members: Sequence["Choice"] = ()
    row: Row | None = None
    """The same thing in the whole panel, if the agent has it."""

    @property
    def has_own(self) -> bool:
        return self.is_own or bool(self.copied_from) or any(tool.is_own for tool in self.tools)

    def mentions(self, words: SearchWords) -> bool:
        """Whether it has every word of a search."""
        own = [
            self.name,
            self.description,
            self.source or "",
            self.copied_from or "",
            *(one.name for one in self.tools),
        ]
        return words.are_in("\n".join([*own, *(self.row.texts if self.row else ())]).casefold())


class GlobRule(NamedTuple):
    """A conversation's switch for all skills, or all servers, that match."""

    kind: Kind
    glob: str
    on: bool


class Choices(NamedTuple):
    """All that can be switched: groups first, then servers and skills, each by name."""

    choices: Sequence[Choice]
    project: LayerId
    has_own: bool
    globs: Sequence[GlobRule]

    def mentioning(self, words: SearchWords) -> "Choices":
        return self._replace(choices=[choice for choice in self.choices if choice.mentions(words)])


@dataclass(frozen=True)
class ListChoices(Query[Choices]):
    """A conversation's choices. With `of_project`, its own switches are left out."""

    conversation: Conversation
    of_project: bool = False

    def answer(self, reading: Reading) -> Choices:
        switches = (
            ConversationRules() if self.of_project else ConversationStore(reading, self.conversation.id).switches()
        )
        plan = ConversationPlan(reading, self.conversation, switches)
        choices = choices_of(plan, of_project=self.of_project)
        globs = [
            GlobRule(kind, name, on)
            for kind in LAYERED_KINDS
            for name, on in switches.of(kind).items()
            if is_glob(name)
        ]
        return Choices(choices, plan.in_project.project_layer, bool(switches), globs)


@dataclass(frozen=True)
class ProjectOf(Query[LayerChoice]):
    """The manifest's project that holds a conversation, or else the one that it would be."""

    conversation: Conversation

    def answer(self, reading: Reading) -> LayerChoice:
        inventory = Inventory(reading, reading.agents[self.conversation.agent], self.conversation.folder, None)
        project = reading.inputs.projects.of_layer(inventory.project_layer)
        return LayerChoice(project=project.path if project else inventory.root)


@dataclass(frozen=True)
class ProjectToggle(Query[Toggle]):
    """The request behind one switch of a conversation's project."""

    conversation: Conversation
    toggle: Toggle

    def answer(self, reading: Reading) -> Toggle:
        toggle = replace(self.toggle, layer=ProjectOf(self.conversation).answer(reading))
        if toggle.kind is not Kind.GROUP:
            return toggle
        plan = ConversationPlan(reading, self.conversation, ConversationRules())
        for group in choices_of(plan, of_project=True):
            if group.name in toggle.names and group.members and self._is_overruled(plan, group):
                return replace(toggle, names=(group.name, *(member.name for member in group.members)), kind=None)
        return toggle

    def _is_overruled(self, plan: ConversationPlan, group: Choice) -> bool:
        """Whether each member has a switch that beats the group's, so that the click must switch those too."""
        is_so_already = _is_switched_on(plan, group.name) == self.toggle.on
        return all(member.on != self.toggle.on and (member.is_own or is_so_already) for member in group.members)


def choices_of(plan: ConversationPlan, *, of_project: bool = False) -> list[Choice]:
    lister = _Lister(plan, plan.in_project.project_layer if of_project else OWN_LAYER)
    servers, skills = (sorted(some, key=lambda choice: choice.name) for some in (lister.servers(), lister.skills()))
    return [*lister.groups([*servers, *skills]), *servers, *skills]


def _is_switched_on(plan: ConversationPlan, group: str) -> bool:
    switch = group_switch(plan.with_own.stack, plan.agent.name, plan.reading.machine, group)
    return bool(switch and switch.on)


class _Lister:
    """A plan's choices, from the viewpoint of one of its layers."""

    def __init__(self, plan: ConversationPlan, layer: LayerId) -> None:
        self._plan = plan
        self._layer = plan.layer if layer == OWN_LAYER else plan.reading.manifest.layer(layer)
        self._items: dict[tuple[Kind, str], list[Item]] = {}
        for item in plan.in_project.items():
            self._items.setdefault((item.kind, item.name), []).append(item)

    def _row(self, kind: Kind, name: str) -> Row | None:
        items = self._items.get((kind, name))
        return Row(name, items) if items else None

    def _decided_by(self, kind: Kind, name: str, source: str | None = None) -> str | None:
        rule = self._plan.own_rule(kind, name, source)
        if not rule or self._is_own(kind, name):
            return None
        return f"group {rule.group}" if rule.group else rule.key

    def _own_rules(self, kind: Kind, name: str) -> list[Rule]:
        return self._layer.rules(kind).written.exact.get(name, [])

    def _is_own(self, kind: Kind, name: str) -> bool:
        if self._layer.id == OWN_LAYER:
            return name in self._plan.switches.of(kind)
        return any(not rule.is_only_about_tools for rule in self._own_rules(kind, name))

    def groups(self, others: Sequence[Choice]) -> Iterator[Choice]:
        """Where all of its members agree, a group shows what they do."""
        plan = self._plan
        for name in sorted({*plan.groups, *plan.members}):
            keys = plan.members_of(name)
            rules = {kind: Rules(keys.get(kind, ())) for kind in LAYERED_KINDS}
            members = [one for one in others if rules[one.kind].matching(one.name, one.source)]
            states = {member.on for member in members}
            on = states.pop() if len(states) == 1 else _is_switched_on(plan, name)
            description = ", ".join(rule.name for some in keys.values() for rule in some)
            yield Choice(Kind.GROUP, name, on, name in self._layer.groups, description, members=members)

    def skills(self) -> Iterator[Choice]:
        plan = self._plan
        skills = self._skills_in_project() | plan.session.skills
        skills |= {name: (skill, skill.metadata.flags) for name, skill in plan.kept_skills.items()}
        store = ConversationStore(plan.reading, plan.conversation.id)
        for name in plan.switches.temporary:
            if skill := plan.reading.disk.skill(store.path_of_temporary(name)):
                skills[name] = skill, skill.metadata.flags
        for name, (skill, flags) in skills.items():
            is_off = flags == OFF or plan.own_switch(Kind.SKILL, name, skill.source) is False
            yield Choice(
                Kind.SKILL,
                name,
                on=not is_off,
                is_own=self._is_own(Kind.SKILL, name),
                description="" if skill.is_stub else skill.metadata.description,
                copied_from=plan.switches.temporary.get(name),
                source=skill.source,
                decided_by=self._decided_by(Kind.SKILL, name, skill.source),
                row=self._row(Kind.SKILL, name),
            )

    def _skills_in_project(self) -> dict[str, tuple[Skill, Flags]]:
        """A skill that is off is described by what its stub hides, or by its source."""
        skills: dict[str, tuple[Skill, Flags]] = {}
        for item in chain.from_iterable(self._items.values()):
            if item.skill and item.status is not Status.BROKEN:
                first, flags = skills.get(item.name, (item.skill, item.state))
                skills[item.name] = item.skill if first.is_stub else first, flags
        for skill in self._plan.available.chosen:
            first, flags = skills.get(skill.name, (skill, OFF))
            if self._plan.in_project.setting(Kind.SKILL, skill.name, skill.source).definition:
                skills[skill.name] = skill if first.is_stub else first._replace(source=skill.source), flags
        return skills

    def servers(self) -> Iterator[Choice]:
        effect = self._plan.server_effect
        for name, server in self._plan.servers.items():
            if not server.entry:
                continue
            switch, applied = (
                self._plan.own_switch(Kind.SERVER, name),
                server.found.server.tools if server.found else {},
            )
            yield Choice(
                Kind.SERVER,
                name,
                on=(server.is_on if switch is None else switch) and name not in effect.refusals,
                is_own=self._is_own(Kind.SERVER, name),
                entry=server.entry,
                tools=self._tools(name, server),
                hides_by_glob=any(is_glob(tool) and not on for tool, on in applied.items()),
                is_copy=name in effect.copies,
                problem=effect.refusals.get(name),
                decided_by=self._decided_by(Kind.SERVER, name),
                row=self._row(Kind.SERVER, server.entry),
            )

    def _tools(self, name: str, server: ServerHere) -> list[ToolChoice]:
        own = self._plan.switches.tools.get(name, {})
        switches = layered(server.found.server.tools if server.found else {}, own)
        # The entry of a wider layer may know of tools that this one hides.
        seen = {tool for entry in server.entries for tool in self._plan.conversation.tools.get(entry, ())}
        names = {*seen, *own, *(tool for tool in switches if not is_glob(tool))}
        in_layer = {*own, *(tool for rule in self._own_rules(Kind.SERVER, name) for tool in rule.tools)}
        return [ToolChoice(tool, is_on(switches, tool), tool in in_layer) for tool in sorted(names)]
