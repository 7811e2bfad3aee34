"""A member's own manifest, in a repository whose team switches off all that is not the team's."""

import json

import pytest
import yaml

HOMES = {"claude": ".claude", "copilot": ".copilot", "opencode": ".config/opencode"}


def apply_teams(home, agent):
    (home / HOMES[agent]).mkdir(parents=True, exist_ok=True)
    home.git("api", "init")
    rules = {"mcp": {"*": "off", "db": {"command": "db"}}, "skills": {"*": "off"}}
    team = home.write("api/skillmcp.yaml", json.dumps({"agents": [agent], "projects": {".": rules}}))
    home.ok("apply", "--yes", "-f", team)
    home.ok("plan", "--check", "-f", team)


def apply_own_and_then_teams(home, agent, switch):
    home.git("api", "init")
    projects = {"~/api": {"mcp": {"a": switch}}}
    home.manifest(json.dumps({"agents": [agent], "mcp": {"a": {"command": "a"}}, "projects": projects}))
    home.apply()
    apply_teams(home, agent)


def state_in_project(home, agent):
    items = home.ok("list", "--agent", agent, "--project", home / "api", "--format", "json").json["items"]
    return next(one["state"] for one in items if one["name"] == "a" and one["status"] != "shadowed")


@pytest.mark.parametrize("agent", HOMES)
def test_an_on_that_the_team_overrules_is_only_a_warning(home, agent):
    apply_own_and_then_teams(home, agent, "on")
    assert "another manifest keeps a from" in home.apply().err
    assert state_in_project(home, agent) == "off"


@pytest.mark.parametrize("agent", HOMES)
def test_the_teams_glob_leaves_a_members_own_off_alone(home, agent):
    apply_own_and_then_teams(home, agent, "off")
    assert home.changes() == []
    assert state_in_project(home, agent) == "off"


def test_import_does_not_take_the_teams_switches_for_the_members(home):
    home.write(".claude.json", '{"mcpServers": {"a": {"command": "a"}}}')
    home.skill(".claude/skills/notes")
    apply_teams(home, "claude")
    home.manifest("agents: [claude]\n")
    home.ok("import", "--yes")
    manifest = yaml.safe_load(home.read("dotfiles/skillmcp.yaml"))
    assert (list(manifest["mcp"]), len(manifest["skills"]), manifest.get("projects")) == (["a"], 1, None)
    home.apply()
