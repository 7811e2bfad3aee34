"""What an agent really gets in one folder, and why."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import TYPE_CHECKING, NamedTuple

from reconciler.agents.agent import Agent
from reconciler.agents.lifting import Bridged
from reconciler.agents.places import refusal_of_bom
from reconciler.agents.servers import FoundServer
from reconciler.core.layers import GLOBAL, LAYERED_KINDS, Kind, LayerId, LayerKind
from reconciler.core.problems import Code, Failure, Problem, did_you_mean
from reconciler.core.servers import Server
from reconciler.core.skills import OFF, ON, Flags, Skill, on_or_off, plain_name
from reconciler.core.slots import FOLDER, Record, Slot
from reconciler.manifest.inheritance import Setting, inherit
from reconciler.manifest.model import Layer
from reconciler.ops.reading import LayerChoice, Reading
from reconciler.ops.workspace import AGENT_NAMES

if TYPE_CHECKING:
    from reconciler.agents.plugins import Provided

STUB = "stub"


class Status(StrEnum):
    """How a skill or server stands to the manifest."""

    MANAGED = auto()
    EXTERNAL = auto()
    SHADOWED = auto()
    BROKEN = auto()
    NOT_APPLIED = "not applied"
    NOT_INSTALLED = "not installed"


class Item(NamedTuple):
    """One skill or server of one agent."""

    agent: str
    kind: Kind
    name: str
    state: Flags
    status: Status
    layer: LayerId | None
    path: str
    origin: str
    """For people: its source, or the folder or file that it lies in."""
    setting: Setting = Setting()
    slot: Slot | None = None
    """None where it is not the user's to remove."""
    skill: Skill | None = None
    server: Server | None = None
    problem: Problem | None = None
    plugin: str | None = None
    """The plugin or extension that it comes with."""
    bridged: Bridged | None = None
    cause: str | None = None
    """A setting of the agent's that keeps it off."""
    caveat: str | None = None
    """See `FoundServer.caveat`."""

    @property
    def manifests_name(self) -> str:
        """An agent may run a server under another."""
        return (
            self.setting.definition.name if self.server and self.setting.definition and not self.plugin else self.name
        )

    @property
    def names(self) -> set[str]:
        """A skill goes by its agent's name for it, by the manifest's, and by the one in its frontmatter."""
        if not self.skill:  # a server's agent may have refused the manifest's name
            return {self.name, self.setting.definition.name} if self.setting.definition else {self.name}
        if self.plugin:
            return {self.name, plain_name(self.name)}
        return {self.name, plain_name(self.name), self.skill.name, self.skill.metadata.alias or self.name}

    def goes_by(self, typed: str) -> bool:
        return (plain_name(typed) if self.skill else typed) in self.names


@dataclass(frozen=True)
class Viewpoint:
    """Whose skills and servers to look at, and where. With no `agents`, those of the manifest."""

    agents: tuple[str, ...] = ()
    layer: LayerChoice = LayerChoice()


class Inventory:
    """One agent's skills and servers in one folder, profile and session."""

    def __init__(
        self,
        reading: Reading,
        agent: Agent,
        folder: str,
        profile: str | None,
        sessions: Sequence[Layer] = (),
        *,
        is_global_view: bool = False,
    ) -> None:
        """With `is_global_view` the folder only stands for the global layer, so its own skill roots do not count."""
        self.reading, self.agent, self.profile, self.sessions = reading, agent, profile, sessions
        self.inputs, self.machine = reading.inputs, reading.machine
        self.folder = reading.disk.real(folder)
        self.root = agent.skills.project_root(self.folder)
        self._folders = agent.skills.places.folders_from(self.folder, self.root)
        project = self.inputs.projects.at(folder)
        self.project_layer = project.layer.id if project else LayerId(LayerKind.PROJECT, self.machine.short(self.root))
        self.stack = self.inputs.projects.stack_at(folder, profile, sessions)
        self._is_global_view = is_global_view
        self._rules = {kind: [layer.rules(kind) for layer in self.stack] for kind in LAYERED_KINDS}

    def items(self) -> list[Item]:
        items = [*self.skills(), *self.servers()]
        for one in self.agent.provided(self.root):
            if not self.profile or one.plugin.profile in (None, self.profile):
                self._add_provided(items, one)
        return self._during_session(items) if self.sessions else items

    def servers(self) -> list[Item]:
        return list(map(self._server, self.agent.servers.in_effect(self.profile, self.folder)))

    def setting(self, kind: Kind, name: str, source: str | None = None, alias: str | None = None) -> Setting:
        return inherit(self._rules[kind], self.agent.name, self.machine, name, source, alias)

    def skills(self) -> Iterator[Item]:
        """The winner of each name comes before those that it shadows."""
        skills, ownership = self.agent.skills, self.inputs.ownership
        winners: set[str] = set()
        for root, root_layer in self._skill_roots().items():
            origin = self.machine.short(root)
            for skill in skills.found_in(root):
                record, name = ownership.placed.get(skill.path), skills.name_of(skill)
                rivalry = skill.file if skills.lists_every_copy else name
                status = Status.MANAGED if record or skill.file in ownership.flagged_files else Status.EXTERNAL
                if not skills.loads(skill):
                    status = Status.BROKEN
                elif rivalry in winners:
                    status = Status.SHADOWED
                else:
                    winners.add(rivalry)
                yield self._found_skill(skill, status, record, root_layer, origin)

    def _found_skill(self, skill: Skill, status: Status, record: Record | None, layer: LayerId, origin: str) -> Item:
        skills, source, is_broken = self.agent.skills, record.source if record else None, status is Status.BROKEN
        return Item(
            self.agent.name,
            Kind.SKILL,
            skills.name_of(skill),
            state=OFF if is_broken else skills.state_of(skill, self._folders[0]),
            status=status,
            layer=record.label.layer if record else layer,
            path=skill.file,
            origin=STUB if skill.is_stub else source or origin,
            setting=self.setting(Kind.SKILL, skill.name, source, skills.alias_of(skill)),
            slot=Slot(FOLDER, skill.path),
            skill=skill,
            problem=skills.fault_of(skill) if is_broken else None,
        )

    def _skill_roots(self) -> dict[str, LayerId]:
        """The layer of each real root, strongest first."""
        skills = self.agent.skills
        wider = dict.fromkeys(skills.real_roots(None), GLOBAL)
        folders = [] if self._is_global_view else self._folders
        own = {root: wider.get(root, self.project_layer) for one in folders for root in skills.real_roots(one)}
        weakest = {root for one in (None, *folders) for root in skills.weakest_roots(one)}
        ranked = wider | own if skills.global_wins else own | wider
        return dict(sorted(ranked.items(), key=lambda item: item[0] in weakest))

    def _server(self, found: FoundServer) -> Item:
        slot, record = found.slot, self.inputs.ownership.records.get(found.slot)
        status, problem = Status.MANAGED if record else Status.EXTERNAL, None
        if found.problem:
            line = self.inputs.snapshot.document(slot).line(slot.selector)
            status, problem = Status.BROKEN, Problem(Code.INVALID_SERVER, found.problem, slot.path, line)
        elif refusal := refusal_of_bom(self.agent.spec, self.inputs.snapshot, slot):
            status, problem = Status.BROKEN, refusal
        layer = self.project_layer if found.project else GLOBAL
        if found.profile:
            layer = LayerId(LayerKind.PROFILE, found.profile)
        return Item(
            self.agent.name,
            Kind.SERVER,
            found.name,
            state=on_or_off(found.on),
            status=Status.SHADOWED if found.shadowed else status,
            layer=record.label.layer if record else layer,
            path=slot.path,
            origin=self.machine.short(slot.path),
            setting=self.setting(Kind.SERVER, record.label.name if record else found.name),
            slot=None if found.bundled else slot,
            server=found.server,
            bridged=found.bridged,
            cause=found.cause,
            caveat=found.caveat,
            problem=problem,
        )

    def _add_provided(self, items: list[Item], one: "Provided") -> None:
        plugin, origin = one.plugin, f"plugin {one.plugin.id}"
        rivals = [index for index, item in enumerate(items) if (item.kind, item.name) == (one.kind, one.name)]
        if one.is_an_entry:
            for index in (index for index in rivals if items[index].path == one.path):
                items[index] = items[index]._replace(origin=origin, plugin=plugin.id)
            return
        for index in rivals if one.wins(self.agent.skills) else ():
            if items[index].status is not Status.BROKEN:
                items[index] = items[index]._replace(status=Status.SHADOWED)
        is_shadowed = self._is_shadowed(one, [items[index] for index in rivals])
        is_everywhere = any(other.plugin.id == plugin.id for other in self.agent.provided(None))
        layer = GLOBAL if is_everywhere else self.project_layer
        item = Item(
            self.agent.name,
            one.kind,
            one.name,
            state=one.state(self.agent.skills, self.root),
            status=Status.SHADOWED if is_shadowed else Status.EXTERNAL,
            layer=LayerId(LayerKind.PROFILE, plugin.profile) if plugin.profile else layer,
            path=one.path,
            origin=origin,
            setting=self.setting(one.kind, one.key),
            plugin=plugin.id,
        )
        items.append(item._replace(skill=one.skill, server=one.server))

    def _is_shadowed(self, one: "Provided", rivals: Sequence[Item]) -> bool:
        """The user's own skill or server of a name wins over a plugin's, unless that has shadowed it."""
        if one.skill and self.agent.skills.lists_every_copy:
            return False
        return any(item.status in (Status.MANAGED, Status.EXTERNAL) and not item.plugin for item in rivals)

    def declared_server(self, name: str, server: Server, state: Flags, status: Status, layer: LayerId) -> Item:
        """A server that is in none of the agent's files."""
        path, setting = self.inputs.manifest.path, self.setting(Kind.SERVER, name)
        return Item(
            self.agent.name, Kind.SERVER, name, state, status, layer, path, "the manifest", setting, server=server
        )

    def offered_skill(self, skill: Skill, state: Flags, status: Status, layer: LayerId | None) -> Item:
        """A skill that is in none of the agent's roots."""
        origin = skill.source or self.machine.short(os.path.dirname(skill.path))
        setting = self.setting(Kind.SKILL, skill.name, skill.source)
        return Item(
            self.agent.name, Kind.SKILL, skill.name, state, status, layer, skill.file, origin, setting, skill=skill
        )

    def _during_session(self, items: list[Item]) -> list[Item]:
        from reconciler.desired.session import SessionPlan

        plan = SessionPlan(self.agent, self.reading.available, self.sessions, self.folder, self.profile)
        if not plan.session:
            return items
        layer, servers = self.stack[-1].id, plan.session.servers
        added = [self.offered_skill(skill, flags, Status.MANAGED, layer) for skill, flags in plan.skills.values()]
        for name, server in servers.items():
            if isinstance(server, Server):
                added.append(self.declared_server(name, server, ON, Status.MANAGED, layer))
        replaced = {(item.kind, item.name) for item in added}
        for item in items:
            is_switched = item.server and item.name in servers
            if (item.kind, item.name) not in replaced:
                added.append(item._replace(state=on_or_off(bool(servers[item.name]))) if is_switched else item)
        return added


def inventories(reading: Reading, viewpoint: Viewpoint) -> list[Inventory]:
    reading.require_named_manifest()
    choice = viewpoint.layer
    if choice.profile and choice.profile not in (profiles := reading.profiles):
        hint = did_you_mean(choice.profile, profiles) or f"Use one of: {', '.join(sorted(profiles))}."
        raise Failure(Code.UNKNOWN_NAME, f"there is no profile {choice.profile}", hint=hint)
    for name in set(viewpoint.agents).difference(AGENT_NAMES):
        raise Failure(Code.UNKNOWN_NAME, f"there is no agent {name}", hint=f"Use one of: {', '.join(AGENT_NAMES)}.")
    sessions = [reading.session(choice.session)] if choice.session else []
    folder, names = reading.folder(choice.project), viewpoint.agents or reading.manifest.agents
    return [Inventory(reading, reading.agents[name], folder, choice.profile, sessions) for name in names]


def items_of(inventories: Iterable[Inventory]) -> list[Item]:
    """Skills first, each kind by name."""
    items = (item for inventory in inventories for item in inventory.items())
    return sorted(items, key=lambda item: (item.kind is not Kind.SKILL, item.name))
