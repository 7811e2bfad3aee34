"""The real agents' lists of servers and denials of tools, against what `list` says of them."""

import json
import sys

import pytest
from support.home import ECHO
from support.real_agents import CHAT_AGENTS, real_agents

from reconciler.core.tools import is_on

pytestmark = pytest.mark.clients
SERVER = {"command": sys.executable, "args": [str(ECHO)]}
NAMES = ("db", "private", "other")


@pytest.fixture
def agents(home):
    with real_agents(home) as agents:
        yield agents


def amend(home, file, settings):
    home.write(file, json.dumps((json.loads(home.read(file)) if (home / file).exists() else {}) | settings))


def offered(home, agents, agent):
    """The tools that the model gets in the project, which must be those that `list` shows."""
    if agent in CHAT_AGENTS:
        agents.set_up(agent)
    if agent == "qwen":
        agents.command(agent, "mcp", "approve", "--all", cwd="api")
    turn = agents.turn(agent, "api")
    tools = turn.tools_of(*NAMES) if agent in CHAT_AGENTS else turn.tools
    items = home.ok("list", "--agent", agent, "--project", "api", "--format", "json").json["items"]
    running = {item["name"]: item.get("tools", {}) for item in items if item["state"] == "on"}
    assert tools == {(name, tool) for name in running for tool in ("echo", "inspect") if is_on(running[name], tool)}
    return tools


@pytest.mark.parametrize(
    ("agent", "lists", "running"),
    [
        ("gemini", {"allowed": ["private"]}, set(NAMES)),
        ("gemini", {"allowed": ["private", "db"]}, {"db"}),
        ("qwen", {"allowed": ["p*", "other"], "excluded": ["o?her"]}, {"db", "private"}),
    ],
)
def test_a_teams_list_beside_a_members_own(home, agents, agent, lists, running):
    amend(home, f".{agent}/settings.json", {"mcp": lists, "mcpServers": {"private": SERVER, "other": SERVER}})
    manifest = {"agents": [agent], "projects": {".": {"mcp": {"*": "off", "db": SERVER}}}}
    home.env["SKILLMCP_MANIFEST"] = str(home.write("api/skillmcp.yaml", json.dumps(manifest)))
    home.apply()
    assert {name for name, _ in offered(home, agents, agent)} == running


@pytest.mark.parametrize(
    ("agent", "file", "settings"),
    [
        ("claude", ".claude/settings.json", {"permissions": {"deny": ["mcp__*__echo", "mcp__db__inspec?"]}}),
        ("opencode", ".config/opencode/opencode.json", {"permission": {"*_echo": {"*": "deny"}}}),
    ],
)
def test_a_wildcard_over_the_servers_name_denies_a_tool(home, agents, agent, file, settings):
    amend(home, file, settings)
    home.manifest(json.dumps({"agents": [agent], "mcp": {"db": SERVER}}))
    home.apply()
    assert offered(home, agents, agent) == {("db", "inspect")}


def test_a_project_of_opencodes_cannot_reopen_a_tool_that_is_off(home, agents):
    amend(home, ".config/opencode/opencode.json", {"tools": {"db_echo": False}})
    amend(home, "api/opencode.json", {"permission": "allow"})
    home.manifest(json.dumps({"agents": ["opencode"], "mcp": {"db": SERVER | {"tools": {"echo": "off"}}}}))
    home.apply()
    assert offered(home, agents, "opencode") == {("db", "inspect")}
