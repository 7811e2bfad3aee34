"""`enable` and `disable` for one agent, where agents read each other's files."""

import json

import pytest


def having(home, folder):
    items = home.ok("list", "--project", folder, "--format", "json").json["items"]
    return {item["agent"] for item in items if item["state"] == "on" and item["status"] != "shadowed"}


def walk(home, agents, name, *layer):
    """From Claude Code alone to all, to none and back, one agent at a time."""
    home.apply()
    expected, others = {"claude"}, agents[1:]
    steps = [*(("enable", one) for one in others), *(("disable", one) for one in agents)]
    steps += [*(("enable", one) for one in reversed(agents)), *(("disable", one) for one in others)]
    for command, agent in steps:
        home.ok(command, name, "--agent", agent, "--yes", *layer)
        expected = expected | {agent} if command == "enable" else expected - {agent}
        assert (having(home, "api"), home.changes()) == (expected, []), (command, agent)


@pytest.mark.parametrize("in_project", [False, True])
def test_a_skill_of_claude_codes(home, in_project):
    home.git("api", "init")
    home.skill("dotfiles/skills/x")
    agents, rules = ["claude", "opencode", "copilot"], {"skills": {"mine/x": {"agents": ["claude"]}}}
    layers = {"projects": {"~/api": rules}} if in_project else rules
    home.manifest(json.dumps({"agents": agents, "sources": {"mine": "./skills"}, **layers}, indent=2))
    walk(home, agents, "x", *(["--project", "api"] if in_project else []))


def test_a_skill_that_a_glob_keeps_to_claude_code_can_be_given_to_opencode(home):
    home.skill("dotfiles/skills/x")
    home.manifest("agents: [claude, opencode]\nsources: {mine: ./skills}\nskills:\n  mine/*: {agents: [claude]}\n")
    home.apply()
    home.ok("enable", "x", "--agent", "opencode", "--yes")
    assert (having(home, "dotfiles"), home.changes()) == ({"claude", "opencode"}, [])


def test_a_server_in_a_teams_file(home):
    home.git("api", "init")
    home.write(".claude.json", "{}")
    agents, rules = ["claude", "copilot", "qwen", "kimi"], {"mcp": {"db": {"command": "db", "agents": ["claude"]}}}
    manifest = home.write("api/skillmcp.yaml", json.dumps({"agents": agents, "projects": {".": rules}}, indent=2))
    home.env["SKILLMCP_MANIFEST"] = str(manifest)
    walk(home, agents, "db", "--project", "api")
