"""What a manifest talks about: servers, skills and their flags. No I/O."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from reconciler.errors import Problem

SKILL_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
SERVER_NAME = re.compile(r"[A-Za-z0-9_-]{1,32}")
SKILL_FILE = "SKILL.md"
GLOBAL = "global"


class Js:
    """A `!!js` expression: dsh evaluates it, we never do."""

    def __init__(self, code: str) -> None:
        self.code = code

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Js) and other.code == self.code

    def __hash__(self) -> int:
        return hash(self.code)

    def __repr__(self) -> str:
        return f"!!js {self.code}"


Value = str | Js
"""Text in the manifest's syntax (see `references`), or an expression."""


class Server(NamedTuple):
    command: Value | None = None
    args: tuple[Value, ...] = ()
    env: Mapping[str, Value] = {}
    cwd: Value | None = None
    url: Value | None = None
    headers: Mapping[str, Value] = {}
    timeout: float | None = None
    enabled: bool = True
    extra: Mapping[str, Mapping[str, Any]] = {}

    def fields(self) -> dict[str, Any]:
        """The fields that differ from their defaults, as the manifest spells them."""
        return {
            key: list(value) if key == "args" else value  # type: ignore[arg-type]
            for (key, default), value in zip(self._field_defaults.items(), self, strict=True)
            if value != default
        }

    def values(self) -> Iterator[tuple[str, Value]]:
        """Everything that can hold a reference, each with its field: `url`, `args.0`, `env.PORT`."""
        for field, value in (("command", self.command), ("cwd", self.cwd), ("url", self.url)):
            if value is not None:
                yield field, value
        for index, value in enumerate(self.args):
            yield f"args.{index}", value
        for key, value in self.env.items():
            yield f"env.{key}", value
        for key, value in self.headers.items():
            yield f"headers.{key}", value

    def map(self, change: Callable[[str, Value], Value]) -> "Server":
        """A copy with `change(field, value)` in place of each of `values()`."""
        return Server(
            None if self.command is None else change("command", self.command),
            tuple([change(f"args.{index}", value) for index, value in enumerate(self.args)]),
            {key: change(f"env.{key}", value) for key, value in self.env.items()},
            None if self.cwd is None else change("cwd", self.cwd),
            None if self.url is None else change("url", self.url),
            {key: change(f"headers.{key}", value) for key, value in self.headers.items()},
            self.timeout,
            self.enabled,
            self.extra,
        )


class Flags(NamedTuple):
    """Who may invoke a skill."""

    model: bool = True
    user: bool = True

    def __and__(self, other: "Flags") -> "Flags":
        return Flags(self.model and other.model, self.user and other.user)

    def __str__(self) -> str:
        return ("off", "user only", "model only", "on")[2 * self.model + self.user]


ON, OFF, USER_ONLY = Flags(True, True), Flags(False, False), Flags(False, True)


class Head(NamedTuple):
    """A skill's frontmatter. `problem` is why dsh would drop the skill."""

    name: str
    description: str = ""
    flags: Flags = ON
    problem: Problem | None = None
    bom: bool = False
    internal: bool = False
    """Its author hides it from globs, with `metadata.internal`."""


class File(NamedTuple):
    """One file of a skill: its bytes, or the path that holds them."""

    digest: str
    content: bytes | str

    @property
    def executable(self) -> bool:
        return self.digest.endswith("x")


class Skill(NamedTuple):
    """A skill that a source offers, or that lies in one of an agent's roots."""

    head: Head
    entry: str
    """Its folder or flat file, not followed if that is a link; for git, its path in the repository."""
    file: str
    """The real path of its Markdown."""
    target: str | None = None
    """What a link to it points at, if it may be linked."""
    source: str | None = None
    listed: Callable[[], Mapping[str, File]] | None = None
    """Its files, unless they are simply everything under `target`."""


def key_of(layer: str, kind: str) -> str | None:
    """The key in a layer's name, such as `web` in `profile:web`, if the layer is of this kind."""
    return layer[len(kind) + 1 :] if layer.startswith(f"{kind}:") else None


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_digest(data: bytes, executable: bool = False) -> str:
    return sha256(data)[:32] + ("x" if executable else "")


canonical = json.JSONEncoder(sort_keys=True, default=lambda odd: {"!": repr(odd)}, check_circular=False).encode


def digest(value: Any) -> str:
    """Equal for values that are equal after parsing. The ledger stores these, so never change it."""
    return sha256(canonical(value).encode())[:32]
