"""A conversation that types `/skillmcp`, without a running dsh."""

import json
import re

from reconciler import ops
from reconciler.ops.conversation_changes import Refresh, change_conversation
from reconciler.ops.conversation_host import read_report
from reconciler.web.hosted.agent import HostAgent
from reconciler.web.hosted.slash_command import SlashCommand
from support.web import machine_of

MANIFEST = """
    panel: on
    sources: {mine: ./skills}
    secrets: {PASSWORD: {command: [echo, hunter2]}}
    skills: {mine/*: on, mine/draft: off}
    mcp:
      db: {command: db}
      narrow: {command: narrow, tools: {write: off}}
      dormant: {command: dormant, enabled: off, env: {A: "${TOKEN}"}}
      vault: {command: vault, env: {A: "${PASSWORD}"}}
      quiet: {command: quiet}
    groups:
      web: {skills: [mine/react], mcp: [dormant], enabled: off}
      data: {skills: [beta], mcp: [db]}
    projects:
      ~/project: {mcp: {quiet: off}}
      ~/other: {mcp: {theirs: {command: theirs}}}
    """
FOLDER = ".local/state/skillmcp/conversations"


class Chat:
    """A conversation in ~/project, in a dsh that reports these tools."""

    def __init__(self, home):
        self.home, self.agent = home, HostAgent(ops.open_workspace(machine_of(home)), "dsh")
        self.command = SlashCommand(self.agent)
        self.report()

    def report(self, **errors):
        tools = ["mcp__db__read", "mcp__db__write", "mcp__narrow__read", "mcp__vault__read", "mcp__launched__read"]
        servers = {tool.split("__")[1]: {"state": "connected"} for tool in tools}
        servers |= {name: {"state": "failed", "error": error} for name, error in errors.items()}
        conversations = {name: {"folder": str(self.home / "project")} for name in ("a", "b")}
        live = {"profile": "web", "servers": servers, "tools": tools, "conversations": conversations}
        self.agent.report = read_report(live)

    def ok(self, line, conversation="a"):
        is_ok, text = self.command.answer(conversation, line)
        assert is_ok, text
        return text

    def fails(self, line, conversation="a"):
        before = self.home.snapshot(), self.stored
        is_ok, text = self.command.answer(conversation, line)
        assert not is_ok, text
        assert (self.home.snapshot(), self.stored) == before
        return text

    def refresh(self):
        change_conversation(self.agent.workspace, self.agent.conversation("a"), Refresh())

    @property
    def stored(self):
        path = self.home / FOLDER / "a/conversation.json"
        return path.read_text() if path.exists() else None

    @property
    def effect(self):
        """What the plugin is told to do, without the parts that are empty."""
        effect = json.loads(self.stored)["effect"]
        return {key: value for key, value in effect.items() if value and key not in ("seen", "skillsDigest")}

    def recipe(self, server):
        return json.loads(self.effect["mount"][server]["config"]["args"][1])


def new_chat(home):
    for name in ("alpha", "beta", "draft", "react"):
        home.skill(f"dotfiles/skills/{name}")
    for name in ("project", "other"):
        (home / name / ".git").mkdir(parents=True)
    home.env["TOKEN"] = "plain-looking-value"
    home.manifest(MANIFEST)
    home.apply()
    return Chat(home)


def code_in(plan):
    return re.search(r"/skillmcp (yes \w+)$", plan)[1]
