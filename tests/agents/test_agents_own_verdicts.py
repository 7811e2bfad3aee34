"""`list` and `plan` go by the agent's own settings, outside its entries."""

import json

import pytest

ENTRY = {"mcpServers": {"db": {"command": "run", "args": ["x"]}}}


def listed(home, agent):
    [item] = home.ok("list", "--agent", agent, "--format", "json").json["items"]
    return item


@pytest.mark.parametrize(
    ("agent", "file", "settings_file", "settings"),
    [
        ("gemini", ".gemini/settings.json", "api/.gemini/settings.json", {"mcp": {"allowed": ["other"]}}),
        ("claude", ".claude.json", ".claude/settings.json", {"deniedMcpServers": [{"serverName": "db"}]}),
        ("claude", ".claude.json", ".claude/settings.json", {"deniedMcpServers": [{"serverCommand": ["run", "x"]}]}),
        ("claude", "api/.mcp.json", "api/.claude/settings.local.json", {"disabledMcpjsonServers": ["db"]}),
    ],
)
def test_a_server_that_a_list_in_the_settings_blocks_is_off_with_the_cause(home, agent, file, settings_file, settings):
    home.git("api", "init")
    home.cwd = home / "api"
    home.manifest("version: 1")
    home.write(file, json.dumps(ENTRY))
    assert listed(home, agent)["state"] == "on"
    home.write(settings_file, json.dumps(settings))
    item = listed(home, agent)
    assert (item["state"], settings_file in item["cause"]) == ("off", True)


def test_plan_warns_of_a_server_that_such_a_list_keeps_off(home):
    home.write(".gemini/settings.json", '{"mcp": {"allowed": ["other"]}}')
    home.manifest("agents: [gemini]\nmcp: {db: {command: run}}")
    assert "server db stays off in Gemini CLI: mcp.allowed in ~/.gemini/settings.json leaves it out" in home.apply().err


def test_a_url_without_a_type_is_broken_where_the_agent_skips_it(home):
    home.manifest("version: 1")
    home.write(".claude.json", '{"mcpServers": {"db": {"url": "https://example.com"}}}')
    assert listed(home, "claude")["status"] == "broken"


@pytest.mark.parametrize(
    ("agent", "files", "is_set"),
    [
        ("codex", {".codex/.env": "T=x"}, True),
        ("codex", {"api/.env": "T=x"}, False),
        ("claude", {".claude/settings.json": '{"env": {"T": "x"}}'}, True),
        ("gemini", {".gemini/.env": "T=x"}, True),
        ("gemini", {".gemini/.env": "T=x", "api/.env": "OTHER=x"}, False),
        ("gemini", {"api/.env": "T=x"}, True),
    ],
)
def test_a_variable_is_set_if_the_agent_would_find_it(home, agent, files, is_set):
    home.cwd = home / "api/deep"
    home.cwd.mkdir(parents=True)
    for name, text in files.items():
        home.write(name, text)
    home.manifest(f'agents: [{agent}]\nmcp: {{db: {{command: run, env: {{T: "${{T}}"}}}}}}')
    assert ("T is not set" not in home.ok("plan").err) == is_set
