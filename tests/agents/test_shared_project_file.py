"""A project's .mcp.json, which Claude Code, Copilot CLI, Qwen Code and Kimi Code all read."""

import json
import tempfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support.home import Home

READERS = ["claude", "copilot", "qwen", "kimi"]


def declare(home, agents, in_project, *, team=False, everywhere=()):
    (home / "api/.git/info").mkdir(parents=True, exist_ok=True)
    for folder in (".claude", ".copilot", ".qwen", ".kimi-code"):  # a team's manifest spares agents that are absent
        (home / folder).mkdir(exist_ok=True)
    data = {"agents": agents, "mcp": dict(everywhere), "projects": {"." if team else "~/api": {"mcp": in_project}}}
    path = home.write(f"{'api' if team else 'dotfiles'}/skillmcp.yaml", json.dumps(data))
    home.env["SKILLMCP_MANIFEST"] = str(path)


def data_in(home, path, *keys):
    data = json.loads(home.read(path)) if (home / path).exists() else {}
    for key in keys:
        data = data.get(key, {})
    return data


def running(home, agent):
    """By name, the command of each server that the agent starts in the project, worked out from its own rules."""
    shared = data_in(home, "api/.mcp.json", "mcpServers")
    if agent == "claude":
        own = data_in(home, ".claude.json", "projects", (home / "api").as_posix())
        entries = data_in(home, ".claude.json", "mcpServers") | shared | own.get("mcpServers", {})
        off = own.get("disabledMcpServers", [])
    elif agent == "copilot":
        here = shared if (home / "api/.mcp.json").exists() else data_in(home, "api/.github/mcp.json", "mcpServers")
        entries = data_in(home, ".copilot/mcp-config.json", "mcpServers") | here
        files = (
            ".copilot/settings.json",
            "api/.github/copilot/settings.json",
            "api/.github/copilot/settings.local.json",
        )
        off = [name for file in files for name in data_in(home, file, "disabledMcpServers")]
    elif agent == "qwen":
        files = (".qwen/settings.json", "api/.qwen/settings.json")
        entries = data_in(home, files[0], "mcpServers") | shared | data_in(home, files[1], "mcpServers")
        off = [name for file in files for name in data_in(home, file, "mcp", "excluded")]
    else:
        entries = data_in(home, ".kimi-code/mcp.json", "mcpServers") | shared
        for name, entry in data_in(home, "api/.kimi-code/mcp.json", "mcpServers").items():
            entries[name] = entry if "command" in entry else entries.get(name, {}) | entry
        off = [name for name, entry in entries.items() if entry.get("enabled") is False]
    return {name: entry["command"] for name, entry in entries.items() if name not in off and "command" in entry}


def listed(home, agent):
    items = home.ok("list", "--agent", agent, "--project", home / "api", "--format", "json").json["items"]
    return {one["name"]: one["description"] for one in items if one["state"] == "on" and one["status"] != "shadowed"}


some = st.lists(st.sampled_from(READERS), min_size=1, unique=True)
in_a_layer = st.none() | st.tuples(st.sampled_from(["on", "on", "off"]), some)
layers = st.tuples(in_a_layer, in_a_layer, st.booleans())


@settings(max_examples=60)
@given(st.permutations(READERS), st.booleans(), st.booleans(), layers, layers)
def test_each_reader_runs_what_is_meant_for_it_or_the_plan_warns(agents, team, has_theirs, earlier, later):
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder, "home"))
        declare(home, agents, {}, team=team)
        if has_theirs:
            home.write("api/.mcp.json", '{"mcpServers": {"theirs": {"command": "theirs"}}}')
        before = home.snapshot()
        for wide, narrow, is_defined in (earlier, later):
            everywhere = {"db": {"command": "wide", "enabled": wide[0], "agents": wide[1]}} if wide else {}
            here = {"db": {"enabled": narrow[0], "agents": narrow[1]}} if narrow else {}
            if narrow and is_defined:
                here["db"]["command"] = "narrow"
            declare(home, agents, here, team=team, everywhere=everywhere)
            home.apply()
        warned = [one.message for one in home.report().warnings]
        for agent, title in zip(READERS, ("Claude Code", "Copilot CLI", "Qwen Code", "Kimi Code"), strict=True):
            rules = [one["db"] for one in (everywhere, here) if one and agent in one["db"]["agents"]]
            commands = [rule["command"] for rule in rules if "command" in rule]
            wanted = {"db": commands[-1]} if commands and rules[-1]["enabled"] == "on" else {}
            found = running(home, agent)
            assert listed(home, agent) == found
            assert found.pop("theirs", None) == ("theirs" if has_theirs else None)
            is_explained = agent in ("claude", "copilot") and wanted and any(one.startswith(title) for one in warned)
            assert found == wanted or is_explained, agent
        declare(home, agents, {}, team=team)
        home.ok("destroy", "--yes")
        assert home.snapshot() == before


@pytest.mark.parametrize(
    ("server", "is_bridged"),
    [
        ({"command": "run", "env": {"A": "${A:-b}"}, "extra": {"claude": {"alwaysLoad": True}}}, False),
        ({"url": "https://example.com/mcp", "oauth": {"client_id": "app"}}, False),
        ({"command": "run", "cwd": "/srv"}, True),
        ({"command": "run", "tools": {"*": "off", "read": "on"}}, True),
        ({"command": "run", "args": ["$LITERAL"]}, True),
    ],
)
def test_claude_code_and_copilot_cli_get_one_entry_that_suits_both(home, server, is_bridged):
    declare(home, ["copilot", "claude"], {"db": server}, team=True)
    home.apply()
    assert ("bridge" in home.read("api/.mcp.json")) == is_bridged
    assert not (home / "api/.github").exists()
    assert listed(home, "claude") == listed(home, "copilot") != {}


def test_two_definitions_for_one_shared_entry_are_refused(home):
    declare(
        home, ["claude", "copilot"], {"db": {"command": "a", "per_agent": {"copilot": {"command": "b"}}}}, team=True
    )
    assert "no one entry suits both" in home.fails("apply", "--yes")


def test_copilot_clis_entries_follow_the_file_that_it_reads(home):
    home.write("api/.github/mcp.json", '{"mcpServers": {"theirs": {"command": "theirs"}}}')
    for_copilot = {"db": {"command": "db", "agents": ["copilot"]}}
    declare(home, ["claude", "copilot"], for_copilot, team=True)
    home.apply()
    assert running(home, "copilot") == {"db": "db", "theirs": "theirs"}
    declare(home, ["claude", "copilot"], for_copilot | {"web": {"command": "web"}}, team=True)
    assert "Copilot CLI will lose server theirs" in home.apply().err
    assert running(home, "copilot") == listed(home, "copilot") == {"db": "db", "web": "web"}
    assert running(home, "claude") == {"web": "web"}
    assert "ignores this file, since the project has .mcp.json" in home.ok("show", "theirs", "--project", "api").out


@pytest.mark.parametrize("team", [False, True])
def test_an_entry_that_four_agents_read_is_imported_once(home, team):
    entry = {"type": "stdio", "command": "run", "env": {"TOKEN": "${TOKEN}"}, "timeout": 5000}
    home.write("api/.mcp.json", json.dumps({"mcpServers": {"db": entry}}))
    declare(home, READERS, {}, team=team)
    home.cwd, home.env["TOKEN"] = home / "api", "canary"
    assert "left out server" not in home.ok("import", "--yes").text
    manifest = yaml.load(home.read(home.env["SKILLMCP_MANIFEST"]), yaml.BaseLoader)
    (project,) = manifest["projects"].values()
    assert project["mcp"] == {"db": {"command": "run", "env": {"TOKEN": "${TOKEN}"}, "timeout": "5"}}
    home.apply()
    assert [listed(home, agent) for agent in READERS] == [{"db": "run"}] * 4


@pytest.mark.parametrize(
    ("agent", "title", "file"),
    [
        ("copilot", "Copilot CLI", ".copilot/mcp-config.json"),
        ("qwen", "Qwen Code", ".qwen/settings.json"),
        ("kimi", "Kimi Code", ".kimi-code/mcp.json"),
    ],
)
def test_a_member_hears_that_the_teams_switch_reaches_their_own_server(home, agent, title, file):
    declare(home, READERS, {"db": {"command": "teams", "agents": ["claude"]}}, team=True)
    assert not home.report().warnings
    home.write(file, '{"mcpServers": {"db": {"command": "mine"}}}')
    (warning,) = home.report().warnings
    assert warning.message.startswith(title)
    assert "also switches off your own server db" in warning.message
    home.apply()
    assert running(home, agent) == {}


def test_a_committed_file_costs_copilot_cli_its_personal_server_and_stops_nothing_else(home):
    declare(home, ["claude", "copilot"], {"db": {"command": "mine"}})
    committed = '{"mcpServers": {"theirs": {"command": "theirs"}}}'
    home.write("api/.mcp.json", committed)
    home.git(home / "api", "init")
    home.git(home / "api", "add", ".mcp.json")
    assert "Copilot CLI goes without server db" in home.apply().err
    assert home.read("api/.mcp.json") == committed
    assert running(home, "claude") == {"db": "mine", "theirs": "theirs"}
    assert running(home, "copilot") == listed(home, "copilot") == {"theirs": "theirs"}


def test_a_team_that_does_not_name_copilot_cli_warns_of_what_its_file_hides(home):
    declare(home, ["claude", "copilot"], {"db": {"command": "mine"}})
    home.apply()
    declare(home, ["claude"], {"web": {"command": "web"}}, team=True)
    assert "Copilot CLI will lose server db" in home.apply().err
    declare(home, ["claude", "copilot"], {"db": {"command": "mine"}})
    assert "Copilot CLI goes without server db" in home.apply().err
    assert running(home, "claude") == {"db": "mine", "web": "web"}


def test_a_broken_file_of_an_agent_that_the_team_does_not_name_stops_nothing(home):
    declare(home, ["copilot"], {}, everywhere={"web": {"command": "web"}})
    home.apply()
    home.write("api/.github/mcp.json", '{ // mine\n"mcpServers": {}}')
    declare(home, ["claude"], {"db": {"command": "db"}}, team=True)
    home.apply()
    assert running(home, "claude") == {"db": "db"}
