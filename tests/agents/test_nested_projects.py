"""Agents that also read the folders around the one in which they start, or a global file that beats a project's."""

import json

import pytest


def states(home, agent, folder):
    items = home.ok("list", "--agent", agent, "--project", home / folder, "--format", "json").json["items"]
    return {one["name"]: one["state"] for one in items if one["status"] != "shadowed"}


@pytest.mark.parametrize("is_ours", [True, False])
@pytest.mark.parametrize("key", ["up", "*"])
def test_opencode_switches_off_a_server_of_the_folder_above(home, is_ours, key):
    (home / "api/sub").mkdir(parents=True)
    projects = {"~/api/sub": {"mcp": {key: "off"}}}
    if is_ours:
        projects["~/api"] = {"mcp": {"up": {"command": "up"}}}
    else:
        home.write("api/opencode.json", '{"mcp": {"up": {"type": "local", "command": ["up"]}}}')
    home.manifest(json.dumps({"agents": ["opencode"], "projects": projects}))
    home.apply()
    assert json.loads(home.read("api/sub/.opencode/opencode.json"))["mcp"] == {"up": {"enabled": False}}
    assert (states(home, "opencode", "api"), states(home, "opencode", "api/sub")) == ({"up": "on"}, {"up": "off"})


@pytest.mark.parametrize("name", ["everywhere", "up"])
def test_copilot_cli_cannot_switch_a_server_below_the_top_of_a_repository(home, name):
    home.git("api", "init")
    (home / "api/sub").mkdir()
    projects = {"~/api": {"mcp": {"up": {"command": "up"}}}, "~/api/sub": {"mcp": {name: "off"}}}
    home.manifest(json.dumps({"agents": ["copilot"], "mcp": {"everywhere": {"command": "x"}}, "projects": projects}))
    assert "it switches servers only at the top of a git repository" in home.fails("apply", "--yes")


@pytest.mark.parametrize(
    ("stated", "rule", "is_overruled"),
    [
        ({"enabled": True}, "off", True),
        ({}, "off", False),
        ({"enabled": False}, "off", False),
        ({"enabled": False}, "on", True),
        ({}, {"command": "ours"}, True),
    ],
)
def test_a_global_file_that_beats_the_projects_gets_a_warning(home, stated, rule, is_overruled):
    (home / "api").mkdir()
    home.write(".opencode/opencode.json", json.dumps({"mcp": {"db": {"type": "local", "command": ["db"], **stated}}}))
    home.manifest(json.dumps({"agents": ["opencode"], "projects": {"~/api": {"mcp": {"db": rule}}}}))
    assert ("this file's server db beats that of project:~/api" in home.apply().err) == is_overruled


def test_a_further_folder_that_is_the_usual_one_does_not_beat_a_project(home):
    (home / "api").mkdir()
    home.env["OPENCODE_CONFIG_DIR"] = str(home / ".config/opencode")
    home.manifest("agents: [opencode]\nmcp: {db: {command: db, enabled: off}}\nprojects: {~/api: {mcp: {db: on}}}\n")
    assert not home.apply().err
    assert states(home, "opencode", "api") == {"db": "on"}


def test_a_switch_in_an_entry_that_is_rewritten_does_not_count_for_a_project(home):
    (home / "api").mkdir()
    home.write(".config/opencode/opencode.json", '{"mcp": {"a": {"type": "local", "command": ["a"]}}}')
    home.manifest("agents: [opencode]\nmcp: {a: off}\n")
    home.apply()
    home.manifest("agents: [opencode]\nmcp: {a: {command: b, enabled: off}}\nprojects: {~/api: {mcp: {a: off}}}\n")
    home.apply("--overwrite", "a")
    assert not (home / "api/.opencode").exists()
