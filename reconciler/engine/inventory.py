"""What an agent really gets in one folder, and why."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reconciler.claims.agent import Agent, Entry, Launch
from reconciler.claims.contents import STUB_DESCRIPTION
from reconciler.claims.slots import FLAGS, FOLDER, Slot
from reconciler.errors import Problem
from reconciler.manifest.layers import Layer, Setting, inherit
from reconciler.model import GLOBAL, OFF, ON, Flags, Server, Skill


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
        self.stack = [
            manifest.base,
            *filter(None, (manifest.profiles.get(profile or ""), project and project.layer)),
            *sessions,
        ]

    def skills(self) -> Iterator[Item]:
        """The winner of each name comes before those that it shadows."""
        agent, disk = self.agent, self.context.disk
        layers = [None, self.root] if agent.global_skill_wins else [self.root, None]
        global_roots = [disk.real(root) for root in agent.skill_roots(None)]
        roots = {
            root: None if root in global_roots else folder
            for folder in layers
            for root in map(disk.real, agent.skill_roots(folder))
        }
        switched = {slot.path for slot in self.context.records if slot.format == FLAGS}
        stack = [layer.skills for layer in self.stack]
        winners: set[str] = set()
        for root, folder in roots.items():
            for skill in agent.skills_in(root):
                head, record = skill.head, self.context.placed.get(skill.entry)
                flags = agent.flags_of(skill, self.root) if agent.loads(skill) else OFF
                rivalry = skill.file if agent.lists_every_copy else head.name
                status = "managed" if record or skill.file in switched else "external"
                status = "broken" if not agent.loads(skill) else "shadowed" if rivalry in winners else status
                winners.update([rivalry] if agent.loads(skill) else [])
                source = record.source if record else None
                is_stub = head.description == STUB_DESCRIPTION
                yield Item(
                    agent.name,
                    "skill",
                    head.name,
                    str(flags),
                    status,
                    record.label.layer if record else self.project_layer if folder else GLOBAL,
                    skill.file,
                    "stub" if is_stub else source or agent.machine.short(root),
                    head.description,
                    inherit(stack, agent.name, agent.machine, head.name, source),
                    Slot(FOLDER, skill.entry),
                    skill,
                    flags,
                    problem=head.problem if status == "broken" else None,
                )

    def servers(self) -> Iterator[Item]:
        for entry in self.agent.servers(self.profile, self.folder):
            yield self._server(entry)

    def _server(self, entry: Entry) -> Item:
        agent, record = self.agent, self.context.records.get(entry.slot)
        layer = f"profile:{entry.profile}" if entry.profile else self.project_layer if entry.project else GLOBAL
        status = "shadowed" if entry.shadowed else "broken" if entry.problem else "managed" if record else "external"
        reason = entry.problem
        line = self.context.document(entry.slot).line(entry.slot.selector) if reason else None
        return Item(
            agent.name,
            "mcp",
            entry.name,
            str(ON if entry.on else OFF),
            status,
            record.label.layer if record else layer,
            entry.slot.path,
            agent.machine.short(entry.slot.path),
            setting=inherit(
                [one.mcp for one in self.stack], agent.name, agent.machine, record.label.name if record else entry.name
            ),
            slot=None if entry.bundled else entry.slot,
            server=entry.server,
            problem=Problem(reason, entry.slot.path, line) if reason else None,
        )

    def launched(self, items: list[Item], launch: Launch | None) -> list[Item]:
        """The items as they are during a launch with this inventory's session."""
        if not launch:
            return items
        agent, layer = self.agent, self.stack[-1].name
        added = []
        for name, (skill, flags) in launch.skills.items():
            setting = inherit([one.skills for one in self.stack], agent.name, agent.machine, name, skill.source)
            origin = skill.source or agent.machine.short(os.path.dirname(skill.entry))
            added.append(
                Item(
                    agent.name,
                    "skill",
                    name,
                    str(flags),
                    "managed",
                    layer,
                    skill.file,
                    origin,
                    skill.head.description,
                    setting,
                    None,
                    skill,
                    flags,
                )
            )
        for name, server in launch.servers.items():
            if isinstance(server, Server):
                setting = inherit([one.mcp for one in self.stack], agent.name, agent.machine, name)
                path = self.context.manifest.path
                added.append(
                    Item(
                        agent.name,
                        "mcp",
                        name,
                        str(ON),
                        "managed",
                        layer,
                        path,
                        "the manifest",
                        setting=setting,
                        server=server,
                    )
                )
        replaced = {(item.kind, item.name) for item in added}
        return added + [
            item._replace(state=str(ON if launch.servers[item.name] else OFF))
            if item.server and item.name in launch.servers
            else item
            for item in items
            if (item.kind, item.name) not in replaced
        ]
