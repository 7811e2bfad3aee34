"""How things are addressed: by agent, layer, kind and name."""

from collections.abc import Sequence
from enum import StrEnum, auto
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple


class Kind(StrEnum):
    """What a manifest can name."""

    SKILL = "skill"
    SERVER = "mcp"
    SOURCE = "source"
    SECRET = "secret"
    GROUP = "group"

    @property
    def section(self) -> str:
        """Its key in a manifest."""
        return "mcp" if self is Kind.SERVER else f"{self}s"

    @property
    def noun(self) -> str:
        return "server" if self is Kind.SERVER else str(self)


LAYERED_KINDS = (Kind.SKILL, Kind.SERVER)


def noun_for(kind: Kind | None) -> str:
    return kind.noun if kind else "skill or server"


class LayerKind(StrEnum):
    """How far a layer reaches, from the widest to the narrowest."""

    GLOBAL = auto()
    PROFILE = auto()
    PROJECT = auto()
    SESSION = auto()


class LayerId(NamedTuple):
    """The name of a layer: its kind, and its key in the manifest. As text it is `global` or `project:~/code/api`."""

    kind: LayerKind
    key: str = ""

    @property
    def profile(self) -> str | None:
        return self.key if self.kind is LayerKind.PROFILE else None

    @property
    def project(self) -> str | None:
        return self.key if self.kind is LayerKind.PROJECT else None

    @property
    def session(self) -> str | None:
        return self.key if self.kind is LayerKind.SESSION else None

    def __str__(self) -> str:
        return f"{self.kind}:{self.key}" if self.key else str(self.kind)


GLOBAL = LayerId(LayerKind.GLOBAL)


@cache
def parse_layer(text: str) -> LayerId:
    """The inverse of `str`. Raises ValueError for an unknown kind."""
    kind, _, key = text.partition(":")
    return LayerId(LayerKind(kind), key)


class Label(NamedTuple):
    """The address of one skill or server for one agent. A source, or a manifest's own entry, has no agent."""

    agent: str
    layer: LayerId
    kind: Kind
    name: str

    @property
    def subject(self) -> tuple[Kind, str]:
        return self.kind, self.name

    @property
    def words(self) -> list[str]:
        return [self.agent, str(self.layer), self.kind, self.name]

    def __str__(self) -> str:
        return " ".join(filter(None, self.words))


def is_glob(name: str) -> bool:
    return "*" in name or "?" in name or "[" in name


class Patterns(NamedTuple):
    """What the user typed to pick things out. Each is a name, a glob, `SOURCE/NAME` or a whole label."""

    patterns: Sequence[str] = ()

    def match(self, label: Label, source: str | None = None) -> bool:
        if not self.patterns:
            return False
        spellings = (label.name, f"{source}/{label.name}", str(label))
        return any(name == pattern or fnmatchcase(name, pattern) for pattern in self.patterns for name in spellings)
