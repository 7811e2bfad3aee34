"""All that a conversation, or its project, can switch, and how each stands."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reconciler.core.layers import Kind, LayerId, is_glob
from reconciler.core.problems import Problem
from reconciler.core.skills import OFF, Flags, Skill
from reconciler.core.tools import is_on, layered
from reconciler.manifest.inheritance import group_switch
from reconciler.manifest.model import Rule
from reconciler.ops.conversation import OWN_LAYER, Conversation, ConversationPlan, ServerHere
from reconciler.ops.conversation_store import ConversationRules, ConversationStore
from reconciler.ops.inventory import Status
from reconciler.ops.reading import LayerChoice, Reading
from reconciler.ops.request import Query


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

    @property
    def has_own(self) -> bool:
        return self.is_own or bool(self.copied_from) or any(tool.is_own for tool in self.tools)

    def mentions(self, text: str) -> bool:
        words = [self.name, self.description, *(tool.name for tool in self.tools)]
        return text.casefold() in "\n".join(words).casefold()


class Choices(NamedTuple):
    """Groups first, then servers and skills, each by name."""

    choices: Sequence[Choice]
    project: LayerId
    has_own: bool

    def mentioning(self, text: str) -> "Choices":
        return self._replace(choices=[choice for choice in self.choices if choice.mentions(text)])


@dataclass(frozen=True)
class ListChoices(Query[Choices]):
    """With `of_project`, the conversation's own switches are left out."""

    conversation: Conversation
    of_project: bool = False

    def answer(self, reading: Reading) -> Choices:
        switches = (
            ConversationRules() if self.of_project else ConversationStore(reading, self.conversation.id).switches()
        )
        plan = ConversationPlan(reading, self.conversation, switches)
        choices = choices_of(plan, of_project=self.of_project)
        return Choices(choices, plan.in_project.project_layer, bool(switches))


@dataclass(frozen=True)
class ProjectOf(Query[LayerChoice]):
    """The manifest's project that holds a conversation, or else the one that it would be."""

    conversation: Conversation

    def answer(self, reading: Reading) -> LayerChoice:
        folder = reading.disk.real(self.conversation.folder)
        project = reading.inputs.projects.at(folder)
        skills = reading.agents[self.conversation.agent].skills
        return LayerChoice(project=project.path if project else skills.project_root(folder))


def choices_of(plan: ConversationPlan, *, of_project: bool = False) -> list[Choice]:
    lister = _Lister(plan, plan.in_project.project_layer if of_project else OWN_LAYER)
    kinds = (lister.groups(), lister.servers(), lister.skills())
    return [choice for choices in kinds for choice in sorted(choices, key=lambda choice: choice.name)]


class _Lister:
    """Describes a plan, from the viewpoint of one of its layers."""

    def __init__(self, plan: ConversationPlan, layer: LayerId) -> None:
        self._plan = plan
        self._layer = plan.layer if layer == OWN_LAYER else plan.reading.manifest.layer(layer)

    def _own_rules(self, kind: Kind, name: str) -> list[Rule]:
        return self._layer.rules(kind).written.exact.get(name, [])

    def _is_own(self, kind: Kind, name: str) -> bool:
        return any(not rule.is_only_about_tools for rule in self._own_rules(kind, name))

    def groups(self) -> Iterator[Choice]:
        plan = self._plan
        for name, group in (plan.groups | dict(plan.layer.groups)).items():
            switch = group_switch(plan.with_own.stack, plan.agent.name, plan.reading.machine, name)
            members = ", ".join(rule.name for rules in group.members.values() for rule in rules)
            yield Choice(Kind.GROUP, name, bool(switch and switch.on), name in self._layer.groups, members)

    def skills(self) -> Iterator[Choice]:
        plan = self._plan
        skills = self._skills_in_project() | plan.session.skills
        store = ConversationStore(plan.reading, plan.conversation.id)
        for name in plan.switches.temporary:
            if skill := plan.reading.disk.skill(store.path_of_temporary(name)):
                skills[name] = skill, skill.metadata.flags
        for name, (skill, flags) in skills.items():
            is_off = flags == OFF or plan.own_switch(Kind.SKILL, name, skill.source) is False
            description = "" if skill.is_stub else skill.metadata.description
            yield Choice(
                Kind.SKILL,
                name,
                not is_off,
                self._is_own(Kind.SKILL, name),
                description,
                plan.switches.temporary.get(name),
            )

    def _skills_in_project(self) -> dict[str, tuple[Skill, Flags]]:
        """A skill that is off is described by what its stub hides, or by its source."""
        skills: dict[str, tuple[Skill, Flags]] = {}
        for item in self._plan.in_project.items():
            if item.skill and item.status is not Status.BROKEN:
                first, flags = skills.get(item.name, (item.skill, item.state))
                skills[item.name] = item.skill if first.is_stub else first, flags
        for skill in self._plan.available.chosen:
            first, flags = skills.get(skill.name, (skill, OFF))
            if self._plan.in_project.setting(Kind.SKILL, skill.name, skill.source).definition:
                skills[skill.name] = skill if first.is_stub else first, flags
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
            )

    def _tools(self, name: str, server: ServerHere) -> list[ToolChoice]:
        own = self._plan.switches.tools.get(name, {})
        switches = layered(server.found.server.tools if server.found else {}, own)
        # The entry of a wider layer may know of tools that this one hides.
        seen = {tool for entry in server.entries for tool in self._plan.conversation.tools.get(entry, ())}
        names = {*seen, *own, *(tool for tool in switches if not is_glob(tool))}
        in_layer = {*own, *(tool for rule in self._own_rules(Kind.SERVER, name) for tool in rule.tools)}
        return [ToolChoice(tool, is_on(switches, tool), tool in in_layer) for tool in sorted(names)]
