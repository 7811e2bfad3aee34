"""A conversation's own switches, in a private folder of our state. The agent's plugin reads that too."""

import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple
from urllib.parse import quote

from pydantic import Field, TypeAdapter

from reconciler.core.digests import digest, sha256
from reconciler.core.layers import Kind
from reconciler.core.problems import Code, Failure
from reconciler.core.skills import Skill
from reconciler.core.slots import Content
from reconciler.disk.reading import list_folder, read
from reconciler.engine import files
from reconciler.engine.ledger_format import ledger_path
from reconciler.engine.mutexes import own_mutex
from reconciler.engine.scratch import fill
from reconciler.engine.stores.folder import state_of
from reconciler.ops.reading import Reading

_VERSION = 1
_FILE = "conversation.json"
_TEMPORARY, _REVEALED = "taken", "revealed"
"""Two skill roots: for temporary skills, and for those that are off in the project."""


@dataclass
class ConversationRules:
    """All that a conversation says for itself. Among globs, a later one wins."""

    names: dict[Kind, dict[str, bool]] = field(default_factory=dict)
    tools: dict[str, dict[str, bool]] = field(default_factory=dict)
    """By server."""
    temporary: Annotated[dict[str, str], Field(alias="taken")] = field(default_factory=dict)
    """Each temporary skill, and where it was copied from."""
    members: dict[str, dict[Kind, list[str]]] = field(default_factory=dict)
    """Those that each switched group had last. A skill is `SOURCE/NAME`, or a bare name."""
    entries: dict[str, list[str]] = field(default_factory=dict)
    """Those that each switched server had last. After `forget`, nothing else tells whose they are."""
    revealed: dict[str, str | None] = field(default_factory=dict)
    """The source of each skill that it has switched on."""

    def __bool__(self) -> bool:
        return bool(self.temporary) or any(self.names.values()) or any(self.tools.values())

    def of(self, kind: Kind) -> dict[str, bool]:
        return self.names.setdefault(kind, {})


_SWITCHES = TypeAdapter(ConversationRules)


class Owner(NamedTuple):
    """The manifest and the agent's home that a conversation's folder belongs to."""

    manifest: str | None = None
    agent_home: str | None = None


def owner_of(folder: str) -> Owner:
    """It is empty if the file is damaged, or older than this field."""
    try:
        return Owner(*map(str, json.loads(read(os.path.join(folder, _FILE)) or b"")["owner"]))
    except (ValueError, TypeError, KeyError, OSError, Failure):
        return Owner()


class ConversationStore:
    """One conversation's folder."""

    def __init__(self, reading: Reading, conversation: str) -> None:
        if not conversation.strip("."):
            raise Failure(Code.USAGE, "this names no conversation")
        self._reading, self._top = reading, reading.machine.conversations
        self._folder = os.path.join(self._top, quote(conversation, safe="!'()*"))  # as encodeURIComponent does
        self._file = os.path.join(self._folder, _FILE)

    @contextmanager
    def locked(self) -> Iterator[None]:
        files.make_state_folder(self._reading.machine.state)
        os.makedirs(self._top, 0o700, exist_ok=True)
        with own_mutex(os.path.join(self._top, ".lock")):
            yield

    def _stored(self) -> Mapping[str, object]:
        data = read(self._file)
        try:
            stored = {"version": _VERSION} if data is None else dict(json.loads(data))
            if stored["version"] == _VERSION:
                return stored | {"switches": _SWITCHES.validate_python(stored.get("switches", {}))}
        except (ValueError, TypeError, KeyError):
            pass
        message = "this conversation's switches cannot be read, so it gets no MCP server"
        raise Failure(Code.DAMAGED_STATE, message, self._file, hint="Reset the conversation.")

    def switches(self) -> ConversationRules:
        switches = self._stored()["switches"]
        assert isinstance(switches, ConversationRules)
        return switches

    def is_current(self) -> bool:
        """Whether nothing has been applied since its effect was worked out."""
        return self._stored().get("ledger", self._ledger) == self._ledger

    @property
    def _ledger(self) -> dict[str, str]:
        return {"path": ledger_path(self._reading.machine), "sha256": sha256(self._reading.ledger_bytes or b"")}

    def path_of_temporary(self, name: str) -> str:
        return os.path.join(self._folder, _TEMPORARY, name)

    def add_temporary(self, name: str, content: Content) -> None:
        """Built aside, since the agent watches the root."""
        draft = files.draft_of(os.path.join(self._folder, _TEMPORARY))
        files.remove(draft)
        fill({draft: content})
        files.remove(self.path_of_temporary(name))
        os.makedirs(os.path.join(self._folder, _TEMPORARY), exist_ok=True)
        os.rename(draft, self.path_of_temporary(name))

    def revealed_skills(self) -> list[Skill]:
        paths = (entry.path for entry in list_folder(os.path.join(self._folder, _REVEALED)))
        return list(filter(None, map(self._reading.disk.skill, paths)))

    def save(
        self,
        switches: ConversationRules,
        effect: Mapping[str, object],
        agent_home: str,
        revealed: Mapping[str, Content],
        kept: Collection[str],
    ) -> None:
        """Of the skills that were revealed before, only those at the `kept` paths stay."""
        if not switches:
            self.clear()
            return
        states = {name: state_of(content) for name, content in revealed.items()}
        skills_digest = digest([switches.temporary, states, *sorted(kept)])
        earlier = self._stored().get("effect")
        if not (isinstance(earlier, dict) and earlier.get("skillsDigest") == skills_digest):
            self._reveal(revealed, kept)
        roots = [root for root, skills in ((_TEMPORARY, switches.temporary), (_REVEALED, revealed or kept)) if skills]
        effect = {**effect, "roots": roots, "skillsDigest": skills_digest}
        written = _SWITCHES.dump_python(switches, mode="json", by_alias=True)
        stored = {"version": _VERSION, "switches": written, "ledger": self._ledger, "effect": effect}
        stored["owner"] = Owner(self._reading.path, agent_home)
        files.replace(self._file, json.dumps(stored, indent=1).encode(), private=True)
        for entry in list_folder(os.path.join(self._folder, _TEMPORARY)):
            if entry.name not in switches.temporary:
                files.remove(entry.path)

    def _reveal(self, skills: Mapping[str, Content], kept: Collection[str]) -> None:
        root = os.path.join(self._folder, _REVEALED)
        for entry in list_folder(root):
            if entry.path not in kept:
                files.remove(entry.path)
        fill({os.path.join(root, name): content for name, content in skills.items()})

    def clear(self) -> None:
        files.remove(self._file)
        files.remove(self._folder)
