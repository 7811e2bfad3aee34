"""The agent that shows the panel, as it last reported itself."""

from starlette.requests import Request

from reconciler import ops
from reconciler.core.layers import is_glob
from reconciler.ops.conversation import Conversation
from reconciler.ops.conversation_host import Connections, FindConversation, HostReport, LiveServer


class HostAgent:
    """The agent that shows the panel. Its plugin sends a new `report` before each request that it passes on."""

    def __init__(self, workspace: ops.Workspace, name: str) -> None:
        self.workspace, self.name, self.report = workspace, name, HostReport()

    def conversation(self, id: str | None) -> Conversation:
        return ops.ask(self.workspace, FindConversation(self.name, self.report, id))

    def workspace_of(self, conversation: Conversation) -> ops.Workspace:
        """The workspace in which a path that the user types starts from the conversation's folder."""
        return self.workspace._replace(machine=self.workspace.machine._replace(cwd=conversation.folder))

    def connections(self, conversation: str | None = None) -> dict[str, LiveServer]:
        return ops.ask(self.workspace, Connections(self.name, self.report, conversation))

    def live_servers(self, _request: Request) -> dict[str, LiveServer]:
        """The servers by entry, without the tools whose names the agent has lost. A check finds those."""
        return {
            entry: server._replace(tools=[tool for tool in server.tools if not is_glob(tool)])
            for entry, server in self.connections().items()
            if server.state != "stopped"
        }
