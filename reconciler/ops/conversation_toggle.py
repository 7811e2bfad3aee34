"""The change that switches skills, servers, groups or tools in one conversation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from reconciler.core.layers import LAYERED_KINDS, Kind, is_glob, noun_for
from reconciler.core.problems import Code, Failure, Fix, did_you_mean, raise_all
from reconciler.ops.conversation import Conversation, ConversationPlan
from reconciler.ops.conversation_changes import ConversationChange, save_plan
from reconciler.ops.conversation_choices import Choice, choices_of
from reconciler.ops.conversation_store import ConversationRules, ConversationStore
from reconciler.ops.reading import Reading
from reconciler.sources.opening import Uncached


@dataclass(frozen=True)
class ToggleInConversation(ConversationChange):
    """Switch these names or globs on or off, whatever was switched before. With `tools`, only those of these servers.

    `make` returns the matches and members that cannot follow.
    """

    names: tuple[str, ...]
    on: bool
    kind: Kind | None = None
    tools: tuple[str, ...] = ()

    def make(self, reading: Reading, conversation: Conversation, store: ConversationStore) -> Sequence[str]:
        switches = store.switches()
        before = ConversationPlan(reading, conversation, switches)
        choices = choices_of(before)
        kind = Kind.SERVER if self.tools else self.kind
        meant = [(name, one) for name in self.names for one in _meant(choices, name, kind)]
        if self.tools:
            for _, server in meant:
                _put(switches.tools.setdefault(server.name, {}), self._tools_of(server), self.on)
        else:
            self._switch(before, meant, choices)
        plan = ConversationPlan(reading, conversation, switches, Uncached.FETCH)
        named = _keys(one for _, one in meant)
        switched = [one for one in choices_of(plan) if (one.kind, one.name) in named]
        if self.on or self.tools:
            self._require_effect(plan, switched)
        save_plan(plan, store)
        return [] if self.tools else self._unchanged(switched)

    def _unchanged(self, switched: Iterable[Choice]) -> list[str]:
        return sorted({one.name for one in _skills_and_servers(switched) if one.on != self.on})

    def _switch(self, before: ConversationPlan, meant: Sequence[tuple[str, Choice]], choices: Sequence[Choice]) -> None:
        switches = before.switches
        for name, choice in meant:
            if choice.kind is Kind.GROUP and self.on:
                _require_applied(before, f"group {name}")
            _put(switches.of(choice.kind), [name], self.on)
            for member in choice.members:
                switches.of(member.kind).pop(member.name, None)
        _drop_overruled_groups(switches, choices, [one for name, one in meant if is_glob(name)], on=self.on)
        # A group beats a glob, and one that is on beats one that is off. Only an exact name beats them all.
        plan = ConversationPlan(before.reading, before.conversation, switches)
        for target in _skills_and_servers(one for _, one in meant):
            if plan.own_switch(target.kind, target.name, target.source) != self.on:
                switches.of(target.kind)[target.name] = self.on

    def _tools_of(self, server: Choice) -> Sequence[str]:
        """A slip in the name must not pass for a tool that is off."""
        if self.on and not server.on:
            message = f"server {server.name} is off in this conversation, so none of its tools can be on"
            raise Failure(Code.NO_EFFECT, message, hint="Switch the server on first.")
        known = [tool.name for tool in server.tools]
        may_be_hidden = self.on and (server.hides_by_glob or not known)
        for tool in self.tools:
            if not (may_be_hidden or _matches_any(tool, known)):
                hint = did_you_mean(tool, known) or ("" if known else "Its tools are known once it runs.")
                raise Failure(Code.UNKNOWN_NAME, f"server {server.name} has no tool {tool}", hint=hint or None)
        return self.tools

    def _require_effect(self, plan: ConversationPlan, switched: Sequence[Choice]) -> None:
        raise_all(plan.session.problems.errors)
        for choice in switched:
            raise_all(filter(None, [choice.problem]))
            if choice.is_copy and plan.server_effect.guarded_recipes:
                plan.reading.require_applied()
            if not (self.tools or choice.on) and choice.name in self.names:
                raise_all(filter(None, (member.problem for member in choice.members)))
                _require_applied(plan, f"{choice.kind.noun} {choice.name}")
                message = f"{choice.kind.noun} {choice.name} cannot be switched on for one conversation"
                raise Failure(Code.NO_EFFECT, message, hint="Switch it on for the project.")


def _keys(choices: Iterable[Choice]) -> set[tuple[Kind, str]]:
    return {(one.kind, one.name) for one in choices}


def _skills_and_servers(choices: Iterable[Choice]) -> list[Choice]:
    """These choices, with each group's members in its place."""
    return [one for choice in choices for one in (choice.members if choice.kind is Kind.GROUP else [choice])]


def _matches_any(tool: str, known: Sequence[str]) -> bool:
    """`*` cannot be a slip, so it needs no known tool."""
    return tool in ("*", *known) or (is_glob(tool) and any(fnmatchcase(one, tool) for one in known))


def _require_applied(plan: ConversationPlan, what: str) -> None:
    if not plan.is_applied:
        message = f"this manifest has not been applied here as it now stands, so {what} cannot be switched on"
        raise Failure(Code.UNTRUSTED_MANIFEST, message, plan.reading.path, remedies=[Fix.APPLY.of()])


def _drop_overruled_groups(
    switches: ConversationRules, choices: Sequence[Choice], matched: Sequence[Choice], *, on: bool
) -> None:
    """Take back the opposite switch of each group whose members a glob has all matched."""
    names, groups = _keys(matched), switches.of(Kind.GROUP)
    for group in choices:
        members = _keys(group.members)
        if members and members <= names and groups.get(group.name, on) != on:
            del groups[group.name]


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
