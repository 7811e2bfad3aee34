"""Changes of one conversation's own switches. None touches a manifest or an agent's files, so none has a plan."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reconciler.core.changes import Fact
from reconciler.core.digests import digest
from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Failure
from reconciler.core.slots import Tree
from reconciler.disk.secret_store import SecretStore
from reconciler.disk.skill_files import files_of
from reconciler.engine.files import mark
from reconciler.engine.stores.folder import state_of
from reconciler.engine.trust import is_trusted
from reconciler.ops.conversation import Conversation, ConversationPlan, conversations_of
from reconciler.ops.conversation_cleanup import remove_abandoned
from reconciler.ops.conversation_store import ConversationRules, ConversationStore
from reconciler.ops.lookup import source_skill
from reconciler.ops.reading import Reading
from reconciler.ops.skill_targets import parse_skill_target
from reconciler.ops.workspace import Workspace
from reconciler.sources.facts import facts_of


class ConversationChange(ABC):
    """One change. A subclass is a dataclass of plain data."""

    @abstractmethod
    def make(self, reading: Reading, conversation: Conversation, store: ConversationStore) -> Sequence[str]:
        """Returns the names that there is something to say about. Each subclass says which."""


def change_conversation(workspace: Workspace, conversation: Conversation, change: ConversationChange) -> Sequence[str]:
    reading = Reading(workspace)
    store = ConversationStore(reading, conversation.id)
    with store.locked():
        remove_abandoned(reading, conversations_of(reading, conversation.agent), conversation.id)
        return change.make(reading, conversation, store)


def save_plan(plan: ConversationPlan, store: ConversationStore) -> None:
    reading, skills, servers = plan.reading, plan.skills(), plan.server_effect
    if plan.is_applied:  # otherwise the bridge refuses a recipe that is new
        mark(map(SecretStore(reading.machine.state).mark_of, servers.guarded_recipes))
    home = conversations_of(reading, plan.conversation.agent).home_folder
    kept = [skill.path for skill in plan.kept_skills.values()]
    store.save(plan.rules_to_store(), {**servers.settings, "off": skills.off}, home, skills.contents, kept)


@dataclass(frozen=True)
class Refresh(ConversationChange):
    """Work out again what the switches come to: after an apply, or `always` while the manifest is as it was applied."""

    always: bool = False

    def make(self, reading: Reading, conversation: Conversation, store: ConversationStore) -> Sequence[str]:
        if store.switches() and (
            not store.is_current() or (self.always and is_trusted(reading.ledger, reading.manifest))
        ):
            save_plan(ConversationPlan(reading, conversation, store.switches()), store)
        return ()


class NeedsConsent(Failure):
    """The refusal of a temporary skill that has facts which the user has not accepted."""

    def __init__(self, name: str, facts: Sequence[Fact], digest: str) -> None:
        super().__init__(Code.NOT_CONFIRMED, f"skill {name} has to be reviewed first")
        self.name, self.facts, self.digest = name, facts, digest


@dataclass(frozen=True)
class AddTemporarySkill(ConversationChange):
    """Copy one skill of a source for this conversation, in the place of any other of its name. `make` returns that."""

    target: str
    accepted: str | None = None
    """The digest of a `NeedsConsent` that the user has said yes to."""

    def make(self, reading: Reading, conversation: Conversation, store: ConversationStore) -> Sequence[str]:
        switches, target = store.switches(), parse_skill_target(reading, self.target)
        skill = source_skill(reading, target)
        if problem := reading.agents[conversation.agent].skills.objection_to(skill):
            raise Failure(*problem)
        files = files_of(skill)
        facts, state = facts_of(files, {}), digest(state_of(Tree(files)))
        if facts and state != self.accepted:
            raise NeedsConsent(skill.name, facts, state)
        store.add_temporary(skill.name, Tree(files))
        switches.temporary[skill.name] = target.address
        switches.of(Kind.SKILL).pop(skill.name, None)
        if ConversationPlan(reading, conversation, switches).own_switch(Kind.SKILL, skill.name) is False:
            switches.of(Kind.SKILL)[skill.name] = True  # against a glob or a group
        save_plan(ConversationPlan(reading, conversation, switches), store)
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
        save_plan(ConversationPlan(reading, conversation, switches), store)
        return ()

    def _forget(self, switches: ConversationRules, name: str) -> bool:
        maps: list[tuple[Kind, dict[str, Any]]] = list(switches.names.items())
        maps += [(Kind.SERVER, switches.tools), (Kind.SKILL, switches.temporary)]
        forgotten = [by_name.pop(name) for kind, by_name in maps if self.kind in (None, kind) and name in by_name]
        return bool(forgotten)
