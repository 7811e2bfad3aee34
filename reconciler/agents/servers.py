"""What the rest of skillmcp may ask about any agent's servers."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from reconciler.agents.bridging import Bridging
from reconciler.agents.dialect import Dialect
from reconciler.agents.lifting import Bridged
from reconciler.agents.places import Places
from reconciler.agents.server_names import ServerNames
from reconciler.agents.variables import AgentVariables
from reconciler.core.claims import Claim, Claims
from reconciler.core.problems import Failure
from reconciler.core.servers import Server
from reconciler.core.slots import Content, Slot
from reconciler.core.wording import as_argument
from reconciler.disk.reading import read_text
from reconciler.formats.tree import peek
from reconciler.manifest.model import Layer
from reconciler.observed.inputs import Inputs
from reconciler.observed.projects import Project

if TYPE_CHECKING:
    from reconciler.agents.conversations import Conversations


class FoundServer(NamedTuple):
    """A server as it stands in one of an agent's files."""

    name: str
    server: Server
    slot: Slot
    profile: str | None = None
    project: str | None = None
    on: bool = True
    shadowed: bool = False
    problem: str | None = None
    """Why the agent cannot run it."""
    bundled: bool = False
    """It comes with a plugin, and is not the user's to change."""
    added_by: str | None = None
    """The file of that plugin, if it has put the entry among the user's."""
    beside: tuple[str, ...] = ()
    """Keys around it that are no part of a definition."""
    overridden: bool = False
    """Another entry changes it, so `server` is not what its slot holds."""
    bridged: Bridged | None = None
    """Set if the entry starts the bridge. `server` is then what the bridge runs."""
    cause: str | None = None
    """The setting that keeps it off, where that is no switch of its own."""
    caveat: str | None = None
    """Why the agent runs this entry in place of the project's."""
    borrowed: bool = False
    """It lies in another agent's file."""
    is_a_switch: bool = False
    """It only says whether a wider entry is on."""


class Mutex(NamedTuple):
    """A lock that an agent takes while it writes a file."""

    path: str
    style: Literal["pid file", "directory"]


class SessionSkills(NamedTuple):
    """What session layers do to skills."""

    contents: Mapping[str, Content]
    """The skills to put ahead of all others, by the name of their folder or file."""
    off: Sequence[str]


class Session(Protocol):
    """What session layers change about an agent's servers, and how it is launched with them."""

    servers: dict[str, Server | bool]
    """By the name that it runs under: a definition to add, or whether to run the entry that is there."""
    available: set[str]
    """The manifest's names of the servers that have an entry or a definition here."""
    guarded_recipes: list[str]
    """See `Claim.guarded_recipe`."""

    def files(self, folder: str, skills: SessionSkills) -> dict[str, Content]:
        """What to write under a temporary folder, by path."""

    def command(self, command: Sequence[str], folder: str) -> list[str]: ...

    def variables(self) -> dict[str, str]: ...


class AgentServers(ABC):
    """One agent's servers on this machine. `ServerMaps` serves any agent that keeps them in maps."""

    def __init__(self, dialect: Dialect, places: Places, variables: AgentVariables, inputs: Inputs) -> None:
        self.spec, self.dialect, self.places, self.variables, self.inputs = (
            dialect.spec,
            dialect,
            places,
            variables,
            inputs,
        )
        self.name = self.spec.name

    @cached_property
    def server_names(self) -> ServerNames:
        return ServerNames(self.spec.entries, self.inputs.manifest)

    @cached_property
    def bridging(self) -> Bridging:
        return Bridging(self.spec, self.inputs.manifest, self.inputs.machine)

    def login_command(self, name: str) -> str | None:
        """What makes the agent itself sign in to a server, if it can."""
        sign_in = self.spec.entries.sign_in
        return sign_in.command.format(name=as_argument(name)) if sign_in else None

    def is_signed_in(self, name: str) -> bool | None:
        """Whether the agent itself has a token for this server. None if it keeps its tokens where we cannot tell."""
        sign_in = self.spec.entries.sign_in
        if not (sign_in and sign_in.token_file):
            return None
        file, tokens = sign_in.token_file, None
        path = self.places.path(file) if isinstance(file, str) else self.places.file_path(file)
        with suppress(ValueError, Failure):
            tokens = peek(json.loads(read_text(path) or ""), sign_in.token_keys)
        if sign_in.token_in_record:
            return bool(peek(tokens, [name, *sign_in.token_in_record]))
        if isinstance(tokens, list):
            return any(peek(token, ["serverName"]) == name for token in tokens)
        if isinstance(tokens, dict):
            return any(
                key.partition("|")[0] == name and peek(one, ["accessToken"]) != "" for key, one in tokens.items()
            )
        return False if self.inputs.machine.os == "linux" else None

    @abstractmethod
    def found(self, profile: str | None, folder: str | None) -> list[FoundServer]:
        """The servers in its files that bear on this profile and folder."""

    def in_effect(self, profile: str | None, folder: str) -> list[FoundServer]:
        """What is `found`, as the agent treats it when it starts in this folder."""
        return self.found(profile, folder)

    def covers_subfolders(self, project: Project) -> bool:
        """Whether a project's servers hold when the agent starts below the project's folder."""
        return True

    def names(self, projects: Sequence[str]) -> set[str]:
        """The names of its servers, globally and in these projects."""
        return {one.name for folder in (None, *projects) for one in self.found(None, folder)}

    @abstractmethod
    def in_file(self, path: str, text: str) -> list[tuple[str, Server]]:
        """The servers in a file that is written in its syntax."""

    @abstractmethod
    def has_slot(self, slot: Slot, project: str | None) -> bool:
        """Whether the slot lies in one of its present files, globally or for this project."""

    @abstractmethod
    def mutex(self, path: str) -> Mutex | None:
        """The lock that it takes to write the file with this real path."""

    def refusal(self, name: str, server: Server) -> str | None:
        """Why it cannot express this definition, if it cannot."""
        return None

    def known_projects(self) -> list[str]:
        """Folders for which the user's own file defines servers."""
        return []

    def profiles(self) -> set[str]:
        return set()

    def claim_own(self, claims: Claims) -> None:  # noqa: B027
        """Make the claims that only this agent needs."""

    def claim_for_released(self, claims: Claims) -> None:  # noqa: B027
        """Claim what released entries need in order to stay as they are, when the manifest has left this agent."""

    def narrow(self, own: dict[Slot, Claim | None], earlier: Claims, claims: Claims) -> None:  # noqa: B027
        """For an agent with one slot that speaks of many servers: rewrite its claim to hold only this edit's change."""

    def profile_of(self, command: Sequence[str]) -> str | None:
        """The profile that this command line starts."""
        return None

    def session(self, layers: Sequence[Layer], folder: str, profile: str | None, claims: Claims) -> Session | None:
        """One launch with these session layers, if the agent has a way to do that. Problems go to `claims`."""
        return None

    def conversations(self) -> "Conversations | None":
        """For an agent that can show the panel in its own web UI."""
        return None
