"""Changes of one conversation's own switches. None touches a manifest or an agent's files, so none has a plan."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from reconciler.core.layers import LAYERED_KINDS, Kind, is_glob, noun_for
from reconciler.core.problems import Code, Failure, Fix, did_you_mean, raise_all
from reconciler.core.slots import Tree
from reconciler.disk.secret_store import SecretStore
from reconciler.disk.skill_files import files_of
from reconciler.engine.files import mark
from reconciler.engine.trust import is_trusted
from reconciler.ops.conversation import Conversation, ConversationPlan
from reconciler.ops.conversation_choices import Choice, choices_of
from reconciler.ops.conversation_store import ConversationRules, ConversationStore
from reconciler.ops.lookup import source_skill
from reconciler.ops.reading import Reading
from reconciler.ops.skill_targets import parse_skill_target
from reconciler.ops.workspace import Workspace
from reconciler.sources.opening import Uncached


class ConversationChange(ABC):
    """One change. A subclass is a dataclass of plain data."""

    @abstractmethod
    def make(self, reading: Reading, conversation: Conversation, store: ConversationStore) -> Sequence[str]:
        """Returns the names that it was about."""


def change_conversation(workspace: Workspace, conversation: Conversation, change: ConversationChange) -> Sequence[str]:
    reading = Reading(workspace)
    store = ConversationStore(reading, conversation.id)
    with store.locked():
        return change.make(reading, conversation, store)


def _save(plan: ConversationPlan, store: ConversationStore) -> None:
    reading, skills, servers = plan.reading, plan.skills(), plan.server_effect
    if is_trusted(reading.ledger, reading.manifest):  # otherwise the bridge refuses a recipe that is new
        mark(map(SecretStore(reading.machine.state).mark_of, servers.guarded_recipes))
    switches = replace(plan.switches, members=plan.members_of_groups_off())
    store.save(switches, {**servers.settings, "off": skills.off}, skills.contents)


@dataclass(frozen=True)
class Refresh(ConversationChange):
    """Work out again what the switches come to: after an apply, or `always`."""

    always: bool = False

    def make(self, reading: Reading, conversation: Conversation, store: ConversationStore) -> Sequence[str]:
        if store.switches() and (self.always or not store.is_current()):
            _save(ConversationPlan(reading, conversation, store.switches()), store)
        return ()


@dataclass(frozen=True)
class ToggleInConversation(ConversationChange):
    """Switch these names or globs on or off. With `tools`, switch only those tools of these servers."""

    names: tuple[str, ...]
    on: bool
    kind: Kind | None = None
    tools: tuple[str, ...] = ()

    def make(self, reading: Reading, conversation: Conversation, store: ConversationStore) -> Sequence[str]:
        switches = store.switches()
        choices = choices_of(ConversationPlan(reading, conversation, switches))
        meant = {name: _meant(choices, name, Kind.SERVER if self.tools else self.kind) for name in self.names}
        for name, matches in meant.items():
            for choice in matches:
                if self.tools:
                    _put(switches.tools.setdefault(choice.name, {}), self._tools_of(choice), self.on)
                else:
                    _put(switches.of(choice.kind), [name], self.on)
        plan = ConversationPlan(reading, conversation, switches, Uncached.FETCH)
        if self.on or self.tools:
            self._require_effect(plan, {(one.kind, one.name) for name in self.names for one in meant[name]})
        _save(plan, store)
        return self.names

    def _tools_of(self, server: Choice) -> Sequence[str]:
        """A slip in the name must not pass for a tool that is off."""
        known = [tool.name for tool in server.tools]
        for tool in self.tools:
            may_be_hidden = self.on and (server.hides_by_glob or not known)
            if not (tool in known or is_glob(tool) or may_be_hidden):
                hint = did_you_mean(tool, known) or ("" if known else "Its tools are known once it runs.")
                raise Failure(Code.UNKNOWN_NAME, f"server {server.name} has no tool {tool}", hint=hint or None)
        return self.tools

    def _require_effect(self, plan: ConversationPlan, switched: set[tuple[Kind, str]]) -> None:
        raise_all(plan.session.problems.errors)
        for choice in (one for one in choices_of(plan) if (one.kind, one.name) in switched):
            raise_all(filter(None, [choice.problem]))
            if choice.is_copy and plan.server_effect.guarded_recipes:
                plan.reading.require_applied()
            if not (self.tools or choice.on) and choice.name in self.names:
                message = f"{choice.kind.noun} {choice.name} cannot be switched on for one conversation"
                raise Failure(Code.NO_EFFECT, message, hint="Switch it on for the project.")


@dataclass(frozen=True)
class AddTemporarySkill(ConversationChange):
    """Copy one skill of a source for this conversation. It takes the place of any other of its name."""

    target: str

    def make(self, reading: Reading, conversation: Conversation, store: ConversationStore) -> Sequence[str]:
        switches, target = store.switches(), parse_skill_target(reading, self.target)
        skill = source_skill(reading, target)
        if problem := reading.agents[conversation.agent].skills.objection_to(skill):
            raise Failure(*problem)
        store.add_temporary(skill.name, Tree(files_of(skill)))
        switches.temporary[skill.name] = target.address
        switches.of(Kind.SKILL).pop(skill.name, None)
        if ConversationPlan(reading, conversation, switches).own_switch(Kind.SKILL, skill.name) is False:
            switches.of(Kind.SKILL)[skill.name] = True  # against a glob or a group
        _save(ConversationPlan(reading, conversation, switches), store)
        return [skill.name]


@dataclass(frozen=True)
class Inherit(ConversationChange):
    """Take back the switches and temporary skills with these names. With no names, take back all."""

    names: tuple[str, ...] = ()
    kind: Kind | None = None

    def make(self, reading: Reading, conversation: Conversation, store: ConversationStore) -> Sequence[str]:
        if not self.names:
            store.clear()  # without reading it, since it may be damaged
            return ()
        switches = store.switches()
        for name in self.names:
            if not self._forget(switches, name):
                raise Failure(Code.UNKNOWN_NAME, f"this conversation has no switch for {name}")
        _save(ConversationPlan(reading, conversation, switches), store)
        return self.names

    def _forget(self, switches: ConversationRules, name: str) -> bool:
        maps: list[tuple[Kind, dict[str, Any]]] = list(switches.names.items())
        maps += [(Kind.SERVER, switches.tools), (Kind.SKILL, switches.temporary)]
        forgotten = [by_name.pop(name) for kind, by_name in maps if self.kind in (None, kind) and name in by_name]
        return bool(forgotten)


def _meant(choices: Sequence[Choice], name: str, kind: Kind | None) -> list[Choice]:
    """A glob is for skills and servers alike, and for no group."""
    candidates = [choice for choice in choices if kind in (None, choice.kind)]
    if is_glob(name):
        matches = [one for one in candidates if one.kind in LAYERED_KINDS and fnmatchcase(one.name, name)]
    else:
        matches = [one for one in candidates if one.name == name]
    if not matches:
        hint = did_you_mean(name, (choice.name for choice in candidates))
        raise Failure(Code.UNKNOWN_NAME, f"there is no {noun_for(kind)} {name} here", hint=hint)
    if len(matches) > 1 and not is_glob(name):
        message = f"{name} is a {' and a '.join(choice.kind.noun for choice in matches)}"
        raise Failure(Code.AMBIGUOUS_NAME, message, remedies=[Fix.CHOOSE_KIND.of()])
    return matches


def _put(switches: dict[str, bool], names: Iterable[str], on: bool) -> None:
    """What was typed last wins, so it goes to the end, and a glob takes the place of the names that it matches."""
    for name in names:
        for earlier in [one for one in switches if one == name or (is_glob(name) and fnmatchcase(one, name))]:
            del switches[earlier]
        switches[name] = on
