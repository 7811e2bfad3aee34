"""What an agent does for the panel in its web UI, where a conversation can have switches of its own."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from reconciler.core.problems import Problem
from reconciler.core.tools import ToolSwitches


class ServerWish(NamedTuple):
    """What a conversation says of one server."""

    name: str
    entries: Sequence[str]
    """The name of each entry that the server has, in any layer."""
    entry: str | None
    """The one that holds here. None if the server is to be off."""
    is_on_already: bool
    tools: ToolSwitches


class ServerEffect(NamedTuple):
    """How an agent gives a conversation its wishes."""

    settings: Mapping[str, object]
    """For the agent's plugin, as JSON's types."""
    copies: Collection[str]
    """The servers that the conversation starts for itself, since no running one will do."""
    guarded_recipes: Sequence[str]
    """See `Claim.guarded_recipe`."""
    refusals: Mapping[str, Problem]
    """By server, why it stays off."""


class Conversations(Protocol):
    """An agent's side of a conversation's switches."""

    home_folder: str

    def stored_ids(self) -> Collection[str]:
        """The conversations that the agent can open again."""

    def effect(self, wishes: Iterable[ServerWish], profile: str | None, folder: str) -> ServerEffect: ...

    def tools_by_entry(self, offered: Iterable[str], entries: Collection[str]) -> dict[str, list[str]]:
        """From the names that the model is offered to the servers' own. One that is lost is given as a glob."""
