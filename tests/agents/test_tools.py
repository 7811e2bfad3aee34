"""Single tools, in every layer and for every agent, as `list` reads them back from the agents' own files."""

import json

import pytest
from support.readers import read_json, read_toml

from reconciler.agents.registry import AGENT_NAMES, spec_of
from reconciler.core.tools import is_on

TOOLS = ("read", "write", "drop")
SETTINGS = ".claude/settings.json"
FORMS = {"none": {}, "deny": {"drop": "off"}, "allow": {"*": "off", "read": "on"}, "glob": {"*": "off", "r*": "on"}}
WITH_PROJECTS = [name for name in AGENT_NAMES if not spec_of(name).servers or spec_of(name).servers.project]
EXCEPTIONS = {"more": {"drop": "on"}, "less": {"read": "off"}, "all": {"*": "on"}}


def offered(home, agent, *options):
    items = home.ok("list", "--agent", agent, "--format", "json", *options).json["items"]
    [item] = [item for item in items if item["state"] == "on" and item["status"] != "shadowed"]
    return {tool for tool in TOOLS if is_on(item.get("tools", {}), tool)}


def wanted(switches):
    return {tool for tool in TOOLS if is_on({key: value == "on" for key, value in switches.items()}, tool)}


@pytest.mark.parametrize("exception", EXCEPTIONS)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("transport", [{"command": "run"}, {"url": "https://example.com"}], ids=["stdio", "http"])
def test_a_projects_exception_holds_there_and_nowhere_else(home, transport, form, exception):
    home.git("api", "init")
    home.trust_in_codex("api")
    projects = {"~/api": {"mcp": {"db": {"tools": EXCEPTIONS[exception]}}}}
    home.manifest(
        json.dumps({"agents": WITH_PROJECTS, "mcp": {"db": transport | {"tools": FORMS[form]}}, "projects": projects})
    )
    home.apply()
    everywhere = wanted(FORMS[form])
    in_project = {"more": everywhere | {"drop"}, "less": everywhere - {"read"}, "all": set(TOOLS)}[exception]
    for agent in WITH_PROJECTS:
        assert (offered(home, agent), offered(home, agent, "--project", "api")) == (everywhere, in_project), agent


def test_an_agent_with_its_own_form_needs_no_bridge(home):
    home.manifest("agents: [claude, codex, gemini]\nmcp: {db: {command: run, tools: {drop: off}}}")
    assert "bridge" not in home.apply().out
    assert read_json(home.read(SETTINGS)) == {"permissions": {"deny": ["mcp__db__drop"]}}
    assert read_toml(home.read(".codex/config.toml"))["mcp_servers"]["db"]["disabled_tools"] == ["drop"]
    assert read_json(home.read(".gemini/settings.json"))["mcpServers"]["db"]["excludeTools"] == ["drop"]


def test_enable_and_disable_switch_one_tool_and_leave_the_users_own_denials(home):
    theirs = '{"permissions": {"deny": ["Bash(rm *)", "mcp__db__write"]}}\n'
    home.write(SETTINGS, theirs)
    home.manifest("agents: [claude]\nmcp: {db: {command: run}}")
    home.apply()
    home.ok("disable", "db", "--tool", "drop", "--yes")
    assert offered(home, "claude") == {"read"}
    assert "to delete" not in home.ok("enable", "db", "--tool", "drop", "--yes").out
    assert home.read(SETTINGS) == theirs
    home.ok("enable", "db", "--tool", "write", "--yes")
    assert offered(home, "claude") == set(TOOLS)
    home.ok("destroy", "--yes")
    assert read_json(home.read(SETTINGS)) == read_json(theirs)


def test_a_glob_that_is_switched_last_wins(home):
    home.manifest("mcp:\n  db:\n    command: run\n    tools:\n      r*: on\n      '*d': off\n")
    home.apply()
    assert "read" not in offered(home, "dsh")
    home.ok("enable", "db", "--tool", "r*", "--yes")
    assert "read" in offered(home, "dsh")


def test_switching_a_tool_leaves_a_server_that_is_off_off(home):
    home.git("api", "init")
    home.manifest("mcp: {db: {command: run}}\nprojects: {~/api: {mcp: {db: off}}}")
    home.apply()
    home.ok("disable", "db", "--tool", "drop", "--project", "api", "--yes")
    assert {item["state"] for item in home.ok("list", "--project", "api", "--format", "json").json["items"]} == {"off"}


def test_a_profile_and_a_session_have_their_own_tools(home):
    home.manifest("""
        mcp: {db: {command: run, tools: {drop: off}}}
        profiles: {web: {mcp: {db: {tools: {write: off}}}}}
        sessions: {chores: {mcp: {db: {tools: {drop: on}}}}}
        """)
    home.apply()
    assert offered(home, "dsh", "--profile", "headless") == {"read", "write"}
    assert offered(home, "dsh", "--profile", "web") == {"read"}
    assert offered(home, "dsh", "--profile", "web", "--session", "chores") == {"read", "drop"}


def test_a_projects_row_keeps_off_what_a_profile_switches_off(home):
    home.git("api", "init")
    home.manifest("""
        mcp: {db: {command: run, tools: {drop: off}}}
        profiles: {web: {mcp: {db: {tools: {write: off}}}}}
        projects: {~/api: {mcp: {db: {tools: {drop: on}}}}}
        """)
    home.apply()
    assert offered(home, "dsh", "--profile", "web", "--project", "api") == {"read", "drop"}


def test_a_glob_of_servers_switches_the_tools_of_each(home):
    home.manifest("mcp: {db: {command: run}, '*': {tools: {drop: off}}}")
    home.apply()
    assert offered(home, "dsh") == {"read", "write"}


def test_the_tools_of_someone_elses_server_are_not_said_to_be_off_while_they_are_on(home):
    home.write(".claude.json", '{"mcpServers": {"db": {"command": "run"}}}')
    home.manifest("agents: [claude]")
    assert "skillmcp import db" in home.fails("disable", "db", "--tool", "drop", "--yes")
    home.ok("import", "db", "--yes")
    home.ok("disable", "db", "--tool", "drop", "--yes")
    assert offered(home, "claude") == {"read", "write"}


def test_switching_a_server_on_brings_the_denials_that_its_entry_relies_on(home):
    home.manifest("agents: [claude]\nmcp: {db: {command: run, enabled: off}}")
    home.apply()
    home.ok("disable", "db", "--tool", "drop", "--no-apply")
    home.ok("enable", "db", "--yes")
    assert offered(home, "claude") == {"read", "write"}


def test_a_glob_does_not_take_the_place_of_a_wider_glob(home):
    home.manifest("mcp: {db: {command: run, tools: {'*': off, read: on}}}")
    home.apply()
    home.ok("enable", "db", "--tool", "[!w]*", "--yes")
    assert offered(home, "dsh") == {"read", "drop"}


@pytest.mark.parametrize("agent", WITH_PROJECTS)
def test_a_projects_tool_switch_leaves_a_pending_command_pending(home, agent):
    home.git("api", "init")
    home.manifest(f"agents: [{agent}]\nmcp: {{db: {{command: reviewed}}}}\n")
    home.apply()
    home.manifest(f"agents: [{agent}]\nmcp: {{db: {{command: unseen}}}}\n")
    assert "stays pending" in home.ok("disable", "db", "--tool", "drop", "--project", "api", "--yes").err
    assert "unseen" not in home.ok("list", "--project", "api").out


def test_a_tool_switch_says_that_it_applies_a_pending_one(home):
    home.manifest("agents: [codex]\nmcp: {db: {command: run, tools: {write: off}}}")
    home.apply()
    home.manifest("agents: [codex]\nmcp: {db: {command: run}}")
    assert "pending change of tools, which this applies too" in home.ok("disable", "db", "--tool", "drop", "--yes").err
