"""What one conversation in an agent's web UI gets: its own switches, as a layer over its project's."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from reconciler.agents.conversations import Conversations, ServerEffect, ServerWish
from reconciler.agents.servers import FoundServer, SessionSkills
from reconciler.core.layers import Kind, LayerId, LayerKind, is_glob
from reconciler.core.problems import Code, Failure
from reconciler.desired.session import SessionPlan
from reconciler.manifest.model import Group, Rule, Rules, layer_of
from reconciler.ops.conversation_store import ConversationRules
from reconciler.ops.inventory import Inventory
from reconciler.ops.reading import Reading
from reconciler.sources.available import Available
from reconciler.sources.opening import Uncached

OWN_LAYER = LayerId(LayerKind.SESSION, "(conversation)")


@dataclass(frozen=True)
class Conversation:
    """An open conversation, as its agent reports it."""

    agent: str
    id: str
    folder: str
    profile: str | None = None
    tools: Mapping[str, tuple[str, ...]] = field(default_factory=dict, compare=False)
    """For each entry that the agent has loaded, the tools that it has."""


class ServerHere(NamedTuple):
    """One server, under the manifest's name for it."""

    entries: list[str]
    entry: str | None
    """The one that holds here. None if only other projects have the server."""
    found: FoundServer | None
    """None also for a server that came with the agent's launch."""

    @property
    def is_on(self) -> bool:
        return self.found.on if self.found else self.entry is not None


def conversations_of(reading: Reading, agent: str) -> Conversations:
    conversations = reading.agents[agent].servers.conversations()
    if not conversations:
        raise Failure(Code.UNSUPPORTED, f"{reading.agents[agent].title} cannot show the panel")
    return conversations


class ConversationPlan:
    """What these switches come to, for the machine as it was applied."""

    def __init__(
        self,
        reading: Reading,
        conversation: Conversation,
        switches: ConversationRules,
        uncached: Uncached = Uncached.FAIL,
    ) -> None:
        reading.require_manifest()
        self.reading, self.conversation, self.switches, self._uncached = reading, conversation, switches, uncached
        self.agent = reading.agents[conversation.agent]
        self.in_project = Inventory(reading, self.agent, conversation.folder, conversation.profile)
        self.groups = {
            name: group
            for layer in self.in_project.stack
            for name, group in layer.groups.items()
            if group.is_definition
        }
        """Each as the narrowest layer defines it."""
        own_groups = {
            rule.name: Group(rule, self.groups[rule.name].members if rule.name in self.groups else {})
            for rule in self._rules(Kind.GROUP)
        }
        self.layer = layer_of(OWN_LAYER, self._rules(Kind.SKILL), self._rules(Kind.SERVER), own_groups)
        self.with_own = Inventory(reading, self.agent, conversation.folder, conversation.profile, [self.layer])

    def _rules(self, kind: Kind) -> list[Rule]:
        """The members of a group that is off stay off, though the manifest has dropped the group."""
        of_dropped = (members for group, members in self.members_of_groups_off().items() if group not in self.groups)
        switches = {name: False for members in of_dropped for name in members.get(kind, ())} | self.switches.of(kind)
        return [Rule(name, name, OWN_LAYER, 0, on) for name, on in switches.items()]

    def members_of_groups_off(self) -> dict[str, dict[Kind, list[str]]]:
        members = {
            name: self.switches.members.get(name, {}) for name, on in self.switches.of(Kind.GROUP).items() if not on
        }
        for name in members.keys() & self.groups.keys():
            members[name] = {kind: [rule.name for rule in rules] for kind, rules in self.groups[name].members.items()}
        return members

    def own_switch(self, kind: Kind, name: str, source: str | None = None) -> bool | None:
        """None where the conversation inherits."""
        switch = self.with_own.setting(kind, name, source).switch
        return switch.on if switch and switch.layer == OWN_LAYER else None

    # Skills

    @cached_property
    def available(self) -> Available:
        """A source that cannot be opened must not keep anything from being switched off."""
        manifest = self.reading.manifest
        manifest = manifest._replace(sessions={**manifest.sessions, OWN_LAYER.key: self.layer})
        with suppress(Failure):
            return self.reading.sources(self._uncached).open(manifest)
        return Available()

    @cached_property
    def session(self) -> SessionPlan:
        """For skills, a conversation is like a launch."""
        available = self.available if self.layer.skills.all else Available()
        layers = [self.layer._replace(servers=Rules())]
        return SessionPlan(self.agent, available, layers, self.in_project.folder, self.conversation.profile)

    def skills(self) -> SessionSkills:
        """A plugin's skills and temporary ones are in no root, so they are switched off here."""
        contents, off = self.session.skill_contents()
        named = self.layer.skills.exact
        provided = [one.name for one in self.agent.provided(self.in_project.root) if one.kind is Kind.SKILL]
        others = {*named, *provided, *self.switches.temporary}.difference(self.session.skills)
        off = [*off, *(name for name in others if self.own_switch(Kind.SKILL, name) is False)]
        return SessionSkills(contents, sorted(off))

    # Servers

    @cached_property
    def servers(self) -> dict[str, ServerHere]:
        by_name: dict[str, list[FoundServer]] = {}
        for found in self.agent.servers.found(self.conversation.profile, self.in_project.folder):
            record = self.reading.inputs.ownership.records.get(found.slot)
            by_name.setdefault(record.label.name if record else found.name, []).append(found)
        servers = {name: self._server_here(found) for name, found in by_name.items()}
        in_files = {entry for server in servers.values() for entry in server.entries}
        return {name: ServerHere([name], name, None) for name in self.conversation.tools.keys() - in_files} | servers

    def _server_here(self, entries: list[FoundServer]) -> ServerHere:
        """Of several entries, the one that is on holds, or else that of the narrowest layer."""
        layers = [layer.id for layer in self.in_project.stack]
        ranked = []
        for found in entries:
            record = self.reading.inputs.ownership.records.get(found.slot)
            layer = record.label.layer if record else layers[0]
            if not found.shadowed and (found.on or layer in layers or not layer.project):
                ranked.append((found.on, layers.index(layer) if layer in layers else 0, found))
        chosen = max(ranked, key=lambda one: one[:2])[2] if ranked else None
        return ServerHere(list(dict.fromkeys(found.name for found in entries)), chosen.name if chosen else None, chosen)

    @cached_property
    def server_effect(self) -> ServerEffect:
        conversations = conversations_of(self.reading, self.conversation.agent)
        return conversations.effect(self._wishes(), self.conversation.profile, self.in_project.folder)

    def _wishes(self) -> Iterable[ServerWish]:
        for name, server in self.servers.items():
            switch, tools = self.own_switch(Kind.SERVER, name), self.switches.tools.get(name, {})
            if switch is not None or tools:
                is_wanted = server.is_on if switch is None else switch
                yield ServerWish(name, server.entries, server.entry if is_wanted else None, server.is_on, tools)
        # What is gone now may come back by hand, which no apply would tell us of.
        for name in sorted({*self.switches.of(Kind.SERVER), *self.switches.tools}.difference(self.servers)):
            if not is_glob(name) and (name in self.switches.tools or self.own_switch(Kind.SERVER, name) is False):
                yield ServerWish(name, [name], None, False, {})
