"""A plan as people see it. Values here are not masked yet: only `render` may print them."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple

from reconciler.core.problems import Problem

Action = Literal["create", "update", "delete", "adopt", "forget", "conflict"]


class Label(NamedTuple):
    """What a slot is for, in the user's terms."""

    agent: str
    layer: str
    kind: str
    name: str

    @property
    def subject(self) -> tuple[str, str]:
        return self.kind, self.name

    def __str__(self) -> str:
        return " ".join(filter(None, self))


class Patterns:
    """Matches labels against what the user typed: a name, a glob, `SOURCE/NAME` or a full address."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.patterns = patterns

    def __call__(self, label: Label, source: str | None = None) -> bool:
        spellings = (label.name, f"{source}/{label.name}", str(label))
        return any(name == pattern or fnmatchcase(name, pattern) for pattern in self.patterns for name in spellings)


class Change(NamedTuple):
    action: Action
    label: Label
    path: str
    detail: str = ""
    before: Mapping[str, Any] | None = None
    """A server's fields as found, or a source's."""
    after: Mapping[str, Any] | None = None
    items: Sequence[tuple[Action, str]] = ()
    """The files of a copy, the skills of a source, or the effects of a setting, that change."""
    problem: Problem | None = None
    """For a conflict: what is in the way, and the ways out."""
    declared: bool = False
    """`before` is an older manifest's, so this is a difference between two manifests and nothing is to be done."""
    shown: tuple[Mapping[str, Any] | None, Mapping[str, Any] | None] | None = None
    """`before` and `after` in a manifest's terms, where they come from an agent's file."""
    show_path: bool = False
    """The label alone does not say which thing this is."""


class Vocabulary(NamedTuple):
    """What a diff of an agent's file may show unmasked."""

    words: str = ""
    lines: str | None = None
    """A pattern for the lines that hold only names."""


class Edit(NamedTuple):
    """One file's bytes before and after; None where it does not exist."""

    path: str
    """Relative for a file that a source publishes, which is not on this machine."""
    before: bytes | None
    after: bytes | None
    secret: bool = False
    """The file is an agent's, and may hold credentials anywhere."""
    vocabulary: Vocabulary = Vocabulary()


class Report(NamedTuple):
    changes: Sequence[Change]
    warnings: Sequence[Problem] = ()
    notes: Sequence[Problem] = ()


def flattened(fields: Mapping[str, Any] | None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested maps as `env.PORT`, lists whole."""
    for key, value in (fields or {}).items():
        if isinstance(value, Mapping) and value:
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def differing(before: Mapping[str, Any] | None, after: Mapping[str, Any] | None) -> list[str]:
    old, new = dict(flattened(before)), dict(flattened(after))
    return [field for field in {**old, **new} if old.get(field, ...) != new.get(field, ...)]


def compared(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[tuple[Action, str]]:
    """What happens to each key."""
    return [
        ("create" if name not in before else "delete" if name not in after else "update", name)
        for name in sorted({*before, *after})
        if before.get(name) != after.get(name)
    ]
