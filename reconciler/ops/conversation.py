"""What one conversation in an agent's web UI gets: its own switches, as a layer over its project's."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from reconciler.agents.conversations import Conversations, ServerEffect, ServerWish
from reconciler.agents.servers import FoundServer, SessionSkills
from reconciler.core.layers import Kind, LayerId, LayerKind, is_glob
from reconciler.core.problems import Code, Failure
from reconciler.core.skills import OFF, Skill
from reconciler.desired.session import SessionPlan
from reconciler.engine.trust import is_trusted
from reconciler.manifest.model import Group, Rule, Rules, layer_of
from reconciler.ops.conversation_store import ConversationRules, ConversationStore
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
    """What these switches come to, for the machine as it was applied.

    While the manifest has edits that are not applied, it adds no member to a group and takes no skill from a source.
    """

    def __init__(
        self,
        reading: Reading,
        conversation: Conversation,
        switches: ConversationRules,
        uncached: Uncached = Uncached.FAIL,
    ) -> None:
        reading.require_manifest()
        self.reading, self.conversation, self.switches = reading, conversation, switches
        self.is_applied = is_trusted(reading.ledger, reading.manifest)
        self._uncached = uncached if self.is_applied else Uncached.FAIL
        self.agent = reading.agents[conversation.agent]
        self.in_project = Inventory(reading, self.agent, conversation.folder, conversation.profile)
        self.groups = {
            name: group
            for layer in self.in_project.stack
            for name, group in layer.groups.items()
            if group.is_definition
        }
        """Each as the narrowest layer defines it."""
        self.members = {name: self._members_of(name, on=on) for name, on in switches.of(Kind.GROUP).items()}
        """Of each group that the conversation switches."""
        own_groups = {
            name: Group(Rule(name, name, OWN_LAYER, 0, on), _member_rules(self.members[name]) if on else {})
            for name, on in switches.of(Kind.GROUP).items()
        }
        self.layer = layer_of(OWN_LAYER, self._rules(Kind.SKILL), self._rules(Kind.SERVER), own_groups)
        self.with_own = Inventory(reading, self.agent, conversation.folder, conversation.profile, [self.layer])

    def _members_of(self, group: str, *, on: bool) -> dict[Kind, list[str]]:
        """Those of a group that is off stay off, though the manifest has dropped the group."""
        stored, defined = self.switches.members.get(group), self.groups.get(group)
        if not self.is_applied and (on or stored is not None):
            return stored or {}
        if defined:
            return _member_keys(defined)
        return {} if on else stored or {}

    def _rules(self, kind: Kind) -> list[Rule]:
        """A group that is off becomes a rule for each member, so that no group of the manifest can keep one on."""
        rules = [
            member._replace(key=f"group {group}", on=False, source=member.source if is_glob(member.name) else None)
            for group, on in self.switches.of(Kind.GROUP).items()
            if not on
            for member in _member_rules(self.members[group]).get(kind, ())
        ]
        return rules + [Rule(name, name, OWN_LAYER, 0, on) for name, on in self.switches.of(kind).items()]

    def members_of(self, group: str) -> Mapping[Kind, Sequence[Rule]]:
        return _member_rules(self.members[group]) if group in self.members else self.groups[group].members

    def own_rule(self, kind: Kind, name: str, source: str | None = None) -> Rule | None:
        """The rule of the conversation that decides. None where it inherits."""
        switch = self.with_own.setting(kind, name, source).switch
        return switch if switch and switch.layer == OWN_LAYER else None

    def own_switch(self, kind: Kind, name: str, source: str | None = None) -> bool | None:
        rule = self.own_rule(kind, name, source)
        return rule.on if rule else None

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
        available = self.available if self.layer.skills.all and self.is_applied else Available()
        layers = [self.layer._replace(servers=Rules())]
        return SessionPlan(self.agent, available, layers, self.in_project.folder, self.conversation.profile)

    @cached_property
    def kept_skills(self) -> dict[str, Skill]:
        """While no source counts, those that were revealed from one earlier, and are still switched on."""
        earlier = [] if self.is_applied else ConversationStore(self.reading, self.conversation.id).revealed_skills()
        installed = {name for name, (_, flags) in self.session.skills.items() if flags != OFF}
        kept = (skill._replace(source=self.switches.revealed.get(skill.name)) for skill in earlier)
        return {
            skill.name: skill
            for skill in kept
            if skill.name not in installed and self.own_switch(Kind.SKILL, skill.name, skill.source)
        }

    def rules_to_store(self) -> ConversationRules:
        """The switches, with what they stand for now."""
        skills = {name: skill for name, (skill, flags) in self.session.skills.items() if flags != OFF}
        revealed = {name: skill.source for name, skill in (skills | self.kept_skills).items()}
        entries = {wish.name: list(wish.entries) for wish in self._wishes()}
        return replace(self.switches, members=self.members, entries=entries, revealed=revealed)

    def skills(self) -> SessionSkills:
        """A plugin's skills and temporary ones are in no root, so they are switched off here."""
        contents, off = self.session.skill_contents()
        named = self.layer.skills.exact
        provided = [one.name for one in self.agent.provided(self.in_project.root) if one.kind is Kind.SKILL]
        others = {*named, *provided, *self.switches.temporary}.difference(self.session.skills)
        off = [*off, *(name for name in others if self.own_switch(Kind.SKILL, name) is False)]
        return SessionSkills(contents, sorted(set(off).difference(self.kept_skills)))

    # Servers

    @cached_property
    def servers(self) -> dict[str, ServerHere]:
        by_name: dict[str, list[FoundServer]] = {}
        last_names = {entry: name for name, entries in self.switches.entries.items() for entry in entries}
        for found in self.agent.servers.found(self.conversation.profile, self.in_project.folder):
            record = self.reading.inputs.ownership.records.get(found.slot)
            name = record.label.name if record else last_names.get(found.name, found.name)
            by_name.setdefault(name, []).append(found)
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
                yield ServerWish(name, self._last_entries(name), None, False, {})

    def _last_entries(self, name: str) -> list[str]:
        of_others = {entry for server in self.servers.values() for entry in server.entries}
        return list(
            dict.fromkeys([name, *(one for one in self.switches.entries.get(name, ()) if one not in of_others)])
        )


def _member_keys(group: Group) -> dict[Kind, list[str]]:
    """A group's members, as `ConversationRules` holds them."""
    return {
        kind: [f"{rule.source}/{rule.name}" if rule.source else rule.name for rule in rules]
        for kind, rules in group.members.items()
    }


def _member_rules(members: Mapping[Kind, Sequence[str]]) -> dict[Kind, list[Rule]]:
    def rule(kind: Kind, key: str) -> Rule:
        source, _, name = key.rpartition("/") if kind is Kind.SKILL else ("", "", key)
        return Rule(key, name, OWN_LAYER, 0, source=source or None)

    return {kind: [rule(kind, key) for key in keys] for kind, keys in members.items()}
