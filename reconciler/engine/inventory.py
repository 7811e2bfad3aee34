"""What an agent really gets in one folder, and why."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from reconciler.claims.agent import Agent, Entry, Launch
from reconciler.claims.contents import is_stub
from reconciler.claims.context import Context
from reconciler.claims.slots import FLAGS, FOLDER, Slot
from reconciler.core.layers import GLOBAL, key_of
from reconciler.core.problems import Code, Problem
from reconciler.core.servers import Server
from reconciler.core.skills import OFF, ON, SKILL_FILE, Flags, Skill
from reconciler.disk import content_of, files_of, read, walk
from reconciler.manifest.layers import Layer, Setting, inherit
from reconciler.sources.gather import Stock


class Item(NamedTuple):
    agent: str
    kind: str
    name: str
    state: str
    """on, off, user only or model only."""
    status: str
    """managed, external, shadowed or broken."""
    layer: str
    path: str
    origin: str
    description: str = ""
    setting: Setting = Setting()
    slot: Slot | None = None
    skill: Skill | None = None
    flags: Flags | None = None
    server: Server | None = None
    problem: Problem | None = None


class Inventory:
    def __init__(self, agent: Agent, folder: str, profile: str | None, sessions: Sequence[Layer] = ()) -> None:
        self.agent, self.context, self.profile = agent, agent.context, profile
        self.folder = self.context.disk.real(folder)
        self.root = agent.project_root(self.folder)
        manifest, project = self.context.manifest, self.context.project_at(folder)
        self.project_layer = project.layer.name if project else f"project:{agent.machine.short(self.root)}"
        self.sessions = sessions
        self.stack = manifest.stack(profile, key_of(project.layer.name, "project") if project else None, sessions)

    def _setting(self, kind: str, name: str, source: str | None = None) -> Setting:
        stack = [layer.rules(kind) for layer in self.stack]
        return inherit(stack, self.agent.name, self.agent.machine, name, source)

    def _skill(self, skill: Skill, flags: Flags, status: str, layer: str, origin: str, source: str | None) -> Item:
        head = skill.metadata
        origin = "stub" if is_stub(skill) else source or origin
        columns = (self.agent.name, "skill", head.name, str(flags), status, layer, skill.file, origin)
        return Item(*columns, head.description, self._setting("skill", head.name, source), skill=skill, flags=flags)

    def _declared_server(self, name: str, server: Server, on: bool, status: str, layer: str) -> Item:
        """A server that is in none of the agent's files."""
        columns = (self.agent.name, "mcp", name, str(ON if on else OFF), status, layer)
        return Item(*columns, self.context.manifest.path, "the manifest", "", self._setting("mcp", name), server=server)

    def _skill_roots(self) -> dict[str, str]:
        """The layer of each real root, strongest first."""
        agent, real = self.agent, self.context.disk.real
        wider = dict.fromkeys(map(real, agent.skill_roots(None)), GLOBAL)
        own = {root: wider.get(root, self.project_layer) for root in map(real, agent.skill_roots(self.root))}
        return wider | own if agent.global_skill_wins else own | wider

    def skills(self) -> Iterator[Item]:
        """The winner of each name comes before those that it shadows."""
        agent = self.agent
        switched = {slot.path for slot in self.context.records if slot.format == FLAGS}
        winners: set[str] = set()
        for root, root_layer in self._skill_roots().items():
            origin = agent.machine.short(root)
            for skill in agent.skills_in(root):
                record, loads = self.context.placed.get(skill.path), agent.loads(skill)
                rivalry = skill.file if agent.lists_every_copy else skill.metadata.name
                if not loads:
                    status = "broken"
                elif rivalry in winners:
                    status = "shadowed"
                else:
                    status = "managed" if record or skill.file in switched else "external"
                    winners.add(rivalry)
                flags = agent.flags_of(skill, self.root) if loads else OFF
                layer, source = (record.label.layer, record.source) if record else (root_layer, None)
                item = self._skill(skill, flags, status, layer, origin, source)
                yield item._replace(slot=Slot(FOLDER, skill.path), problem=None if loads else skill.metadata.problem)

    def servers(self) -> Iterator[Item]:
        for entry in self.agent.servers(self.profile, self.folder):
            yield self._server(entry)

    def _server(self, entry: Entry) -> Item:
        slot, record = entry.slot, self.context.records.get(entry.slot)
        layer = f"profile:{entry.profile}" if entry.profile else self.project_layer if entry.project else GLOBAL
        status = "shadowed" if entry.shadowed else "broken" if entry.problem else "managed" if record else "external"
        line = self.context.document(slot).line(slot.selector) if entry.problem else None
        return Item(
            self.agent.name,
            "mcp",
            entry.name,
            str(ON if entry.on else OFF),
            status,
            record.label.layer if record else layer,
            slot.path,
            self.agent.machine.short(slot.path),
            setting=self._setting("mcp", record.label.name if record else entry.name),
            slot=None if entry.bundled else slot,
            server=entry.server,
            problem=Problem(Code.SYSTEM_ERROR, entry.problem, slot.path, line) if entry.problem else None,
        )

    def items(self, stock: Callable[[], Stock]) -> list[Item]:
        items = [*self.skills(), *self.servers()]
        launch = self.agent.launch(self.sessions, self.folder, self.profile, stock()) if self.sessions else None
        return self._launched(items, launch) if launch else items

    def _launched(self, items: list[Item], launch: Launch) -> list[Item]:
        """The items as they are during a launch with this inventory's session."""
        layer, added = self.stack[-1].name, []
        for skill, flags in launch.skills.values():
            origin = self.agent.machine.short(os.path.dirname(skill.path))
            added.append(self._skill(skill, flags, "managed", layer, origin, skill.source))
        for name, server in launch.servers.items():
            if isinstance(server, Server):
                added.append(self._declared_server(name, server, True, "managed", layer))
        replaced = {(item.kind, item.name) for item in added}

        def switched(item: Item) -> Item:
            on = launch.servers.get(item.name) if item.server else None
            return item if on is None else item._replace(state=str(ON if on else OFF))

        return added + [switched(item) for item in items if (item.kind, item.name) not in replaced]

    def remarks(self, item: Item) -> Iterator[str]:
        """The manifest's entries that speak of an item, but not on this machine or in this place."""
        manifest, record = self.context.manifest, self.context.records.get(item.slot) if item.slot else None
        name = record.label.name if record and item.server else item.name
        here = {layer.name for layer in self.stack}
        for layer in manifest.layers:
            for rule in layer.rules(item.kind).matching(name, item.origin):
                entry = f"`{rule.key}` in layer {rule.layer} ({manifest.path}:{rule.line})"
                if layer.name not in here:
                    if rule.server and not item.setting.definition:
                        yield f"it is defined by {entry}, which does not reach here"
                elif unmet := rule.when and rule.when.unmet(self.agent.machine):
                    yield f"the `when` of {entry} does not hold: {unmet}"

    def absent_server(self, name: str) -> list[Item]:
        """The manifest's definition of a server that the agent does not get here, if there is one."""
        for layer in (*reversed(self.stack), *self.context.manifest.layers):
            for rule in layer.mcp.matching(name):
                if rule.server:
                    return [self._declared_server(name, rule.server, False, self._why_absent("mcp", name), layer.name)]
        return []

    def absent_skills(self, name: str, stock: Stock) -> list[Item]:
        """What the sources have under a name that the agent does not get here."""
        offered = {source: offer.skills[name] for source, offer in stock.offers.items() if name in offer.skills}
        return [
            self._skill(skill, OFF, self._why_absent("skill", name, source), "", "", source)
            for source, skill in offered.items()
            if skill.target or self.context.manifest.chooses(source, name)
        ]

    def _why_absent(self, kind: str, name: str, source: str | None = None) -> str:
        return "not applied" if self._setting(kind, name, source).on else "not installed"


def inventories(
    context: Context, folder: str, profile: str | None, sessions: Sequence[Layer] = (), agents: Sequence[str] = ()
) -> list[Inventory]:
    """For these agents, or else for the manifest's."""
    return [Inventory(context.agent(name), folder, profile, sessions) for name in agents or context.manifest.agents]


def gather_items(inventories: Iterable[Inventory], stock: Callable[[], Stock]) -> list[Item]:
    """Skills first, each kind by name. Only a session needs the `stock`."""
    items = (item for inventory in inventories for item in inventory.items(stock))
    return sorted(items, key=lambda item: (item.kind != "skill", item.name))


def skill_details(skill: Skill) -> dict[str, Any]:
    if not skill.target:
        files = files_of(skill)
        names, data = list(files), content_of(files[SKILL_FILE])
    elif skill.target == skill.file:
        names, data = [SKILL_FILE], read(skill.file) or b""
    else:
        names, data = [name for name, _ in walk(skill.target, (".git", "node_modules"))], read(skill.file) or b""
    return {"description": skill.metadata.description, "files": sorted(names), "text": data.decode(errors="replace")}
