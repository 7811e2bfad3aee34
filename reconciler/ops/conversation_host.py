"""What an agent that shows the panel reports of itself: its servers' connections, and its open conversations."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

from reconciler.core.masking import mask_text, secrets_of
from reconciler.core.problems import Code, Failure
from reconciler.ops.conversation import Conversation, conversations_of
from reconciler.ops.reading import Reading
from reconciler.ops.request import Query

State = Literal["starting", "connected", "failed", "stopped"]


@dataclass(frozen=True)
class ReportedServer:
    """One entry's connection, as the agent's plugin sends it."""

    state: State
    error: str = ""
    """It may quote a secret."""


@dataclass(frozen=True)
class Reported:
    """The entries that are loaded, and the names under which the model is offered their tools."""

    servers: dict[str, ReportedServer] = field(default_factory=dict)
    tools: tuple[str, ...] = ()


@dataclass(frozen=True)
class ReportedConversation(Reported):
    """One open conversation, with the servers that it runs for itself."""

    folder: str | None = None
    has_switches: bool = False


@dataclass(frozen=True)
class HostReport(Reported):
    """All that the agent reports."""

    profile: str | None = None
    conversations: dict[str, ReportedConversation] = field(default_factory=dict)


read_report = TypeAdapter(HostReport).validate_python


class LiveServer(NamedTuple):
    """One server's connection, as the agent has it now."""

    agent: str
    state: State
    reason: str = ""
    """Why it is not connected. `Connections` masks it, and the panel any other."""
    tools: Sequence[str] = ()
    """By the server's own names for them, without the agent's prefix."""


@dataclass(frozen=True)
class Connections(Query[dict[str, LiveServer]]):
    """Each entry's connection. With a `conversation`, its own copies stand in for the others."""

    agent: str
    report: HostReport
    conversation: str | None = None

    def answer(self, reading: Reading) -> dict[str, LiveServer]:
        own = self.report.conversations.get(self.conversation or "", Reported())
        servers = self.report.servers | own.servers
        tools = _tools(reading, self.agent, self.report, own)
        return {
            entry: LiveServer(self.agent, server.state, self._masked(reading, entry, server.error), tools[entry])
            for entry, server in servers.items()
        }

    def _masked(self, reading: Reading, entry: str, error: str) -> str:
        """Without the entry, we cannot tell which of its words are secret."""
        with suppress(Failure):
            found = reading.agents[self.agent].servers.found(self.report.profile, None) if error else []
            if fields := [one.server.fields() for one in found if one.name == entry]:
                return mask_text(error, [secret for one in fields for secret in secrets_of(one, reading.machine.env)])
        return ""


@dataclass(frozen=True)
class FindConversation(Query[Conversation]):
    """The conversation with an id from the browser, if the agent has it open. Its folder comes from the agent."""

    agent: str
    report: HostReport
    id: str | None

    def answer(self, reading: Reading) -> Conversation:
        own = self.report.conversations.get(self.id or "")
        if not (self.id and own):
            title = reading.agents[self.agent].title
            hint = f"Open it again. If skillmcp has just been upgraded, restart {title}."
            raise Failure(Code.NOT_FOUND, f"{title} does not report this conversation", hint=hint)
        tools = _tools(reading, self.agent, self.report, own)
        return Conversation(self.agent, self.id, own.folder or reading.machine.cwd, self.report.profile, tools)


def _tools(reading: Reading, agent: str, *reports: Reported) -> Mapping[str, tuple[str, ...]]:
    entries = {entry for report in reports for entry in report.servers}
    offered = dict.fromkeys(tool for report in reports for tool in report.tools)
    by_entry = conversations_of(reading, agent).tools_by_entry(offered, entries)
    return {entry: tuple(by_entry.get(entry, ())) for entry in entries}
