"""A plan as people see it. Its values are not masked yet, so only `render` may print them."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from reconciler.core.layers import Label
from reconciler.core.problems import Problem
from reconciler.core.servers import Fields


class Action(StrEnum):
    """What a plan does to one thing."""

    CREATE = auto()
    UPDATE = auto()
    DELETE = auto()
    ADOPT = auto()
    FORGET = auto()
    CONFLICT = auto()


WRITING = frozenset((Action.CREATE, Action.UPDATE, Action.DELETE))


class FactKind(StrEnum):
    """Something that a reviewer should know about a third party's skill. Programs rely on these values."""

    COMMANDS = auto()
    HOOKS = auto()
    SERVERS = auto()
    PLUGIN = auto()
    INVISIBLE = auto()
    TOOLS = auto()
    EXECUTABLES = auto()
    ORIGIN = auto()


class Fact(NamedTuple):
    """The commands, tools or files of one kind that a skill brings."""

    kind: FactKind
    items: tuple[str, ...]
    is_new: bool = False
    """The skill is installed already, and these are what the update adds."""


class Change(NamedTuple):
    """One line of a plan."""

    action: Action
    label: Label
    path: str
    detail: str = ""
    before: Fields | None = None
    """A server's fields as found, or a source's."""
    after: Fields | None = None
    items: Sequence[tuple[Action, str]] = ()
    """The files of a copy, the skills of a source, or the effects of a setting, that change."""
    problem: Problem | None = None
    """For a conflict: what is in the way, and the ways out."""
    declared: bool = False
    """`before` is an older manifest's, so this is a difference between two manifests and nothing is to be done."""
    shown: tuple[Fields | None, Fields | None] | None = None
    """`before` and `after` in a manifest's terms, where they come from an agent's file."""
    show_path: bool = False
    """The label alone does not say which thing this is."""
    facts: Sequence[Fact] = ()
    switch_beside: str = ""
    """The detail of a switch that is written with this entry, elsewhere in the agent's settings."""


class Vocabulary(NamedTuple):
    """What a diff of an agent's file may show unmasked."""

    words: str = ""
    lines: str | None = None
    """A pattern for the lines that hold only names."""


class Edit(NamedTuple):
    """One file's bytes before and after a change; None where it does not exist."""

    path: str
    """Relative for a file that a source publishes, which is not on this machine."""
    before: bytes | None
    after: bytes | None
    secret: bool = False
    """The file is an agent's, and may hold credentials anywhere."""
    vocabulary: Vocabulary = Vocabulary()
    private: bool = False
    """The file is named, and nothing of it is shown."""
    of_mode: bool = False
    """The two sides say in words whether the file is executable, and are not its content."""

    @property
    def action(self) -> Action:
        return action_between(self.before, self.after)


class CostChange(NamedTuple):
    """How a plan changes the characters that one agent sends with every request."""

    agent: str
    where: str | None
    """The project or profile, for people. None in the working folder."""
    skill_chars: int = 0
    tool_chars: int = 0
    unknown_servers: Sequence[str] = ()
    """They change too, by an amount that no live check has shown."""
    past_budget: int = 0
    """How many skills its budget will cut."""
    passes_budget: bool = False
    """It cut none before."""
    replaced_built_ins: Sequence[str] = ()
    """The agent's own skills that give way to namesakes, by which adding a skill can lower the cost."""
    restored_built_ins: Sequence[str] = ()


class Report(NamedTuple):
    """A plan's changes, with what else the user should know."""

    changes: Sequence[Change]
    warnings: Sequence[Problem] = ()
    notes: Sequence[Problem] = ()
    cost: Sequence[CostChange] = ()
    agents: Sequence[str] = ()
    """All that the manifest names."""

    @property
    def conflicts(self) -> list[Problem]:
        return [change.problem for change in self.changes if change.problem]


def action_between(before: object, after: object) -> Action:
    """What happens to a thing that changes. None is "nothing"."""
    if before is None:
        return Action.CREATE
    return Action.DELETE if after is None else Action.UPDATE


def flattened(fields: Fields | None, prefix: str = "") -> Iterator[tuple[str, object]]:
    """Nested maps as `env.PORT`, and lists whole."""
    for key, value in (fields or {}).items():
        if isinstance(value, Mapping) and value:
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def differing(before: Fields | None, after: Fields | None) -> list[str]:
    """The flattened fields that differ."""
    old, new = dict(flattened(before)), dict(flattened(after))
    return [field for field in old | new if old.get(field, ...) != new.get(field, ...)]


def compared(before: Mapping[str, object], after: Mapping[str, object]) -> list[tuple[Action, str]]:
    """What happens to each key that changes."""
    names = [name for name in sorted({*before, *after}) if before.get(name) != after.get(name)]
    return [(action_between(before.get(name), after.get(name)), name) for name in names]
