"""Projects for the agents other than dsh: teams beside members, nesting, and paths that must suit everyone."""

import json
import re
import tomllib

import pytest
from support.home import ECHO
from support.sight import round_trip, warnings

FILES = {
    "claude": "api/.mcp.json",
    "codex": "api/.codex/config.toml",
    "cursor": "api/.cursor/mcp.json",
    "gemini": "api/.gemini/settings.json",
}
one_file = pytest.mark.parametrize("agent", ["codex", "cursor", "gemini"])
STDIO, HTTP = '[mcp_servers.gh]\ncommand = "gh"\n', '[mcp_servers.gh]\nurl = "https://example.com"\n'
STAND_IN = '[mcp_servers.gh]\ncommand = "off"\nenabled = false\n'


@pytest.fixture(autouse=True)
def project(home):
    home.git("api", "init")
    (home / "api/part").mkdir()


def team(home, agents, mcp, folder="api", key="."):
    return home.write(f"{folder}/skillmcp.yaml", f"agents: [{agents}]\nprojects: {{{key}: {{mcp: {mcp}}}}}")


def servers(home, file):
    return (
        tomllib.loads(home.read(file))["mcp_servers"] if "codex" in file else json.loads(home.read(file))["mcpServers"]
    )


@pytest.mark.parametrize(
    ("own", "switch"), [(STDIO, "gh: off"), ("", "gh: off"), (HTTP, '"*": off'), (STDIO + "enabled = false", "gh: on")]
)
def test_a_team_cannot_switch_a_members_own_codex_server(home, own, switch):
    home.write(".codex/config.toml", own)
    error = home.fails("apply", "--yes", "-f", team(home, "codex", f"{{{switch}}}"))
    assert (error.count("must fit each member's own entry"), "agents: [" in error) == (1, False)


def test_a_team_may_switch_off_a_codex_server_that_it_defines_globally(home):
    text = "agents: [codex]\nmcp: {gh: {command: gh}}\nprojects: {.: {mcp: {gh: off}}}"
    home.ok("apply", "--yes", "-f", home.write("api/skillmcp.yaml", text))
    assert servers(home, FILES["codex"]) == {"gh": {"command": "off", "enabled": False}}


@pytest.mark.parametrize("own", ["", STDIO])
def test_a_teams_disabled_codex_server_is_the_same_for_every_member(home, own):
    home.write(".codex/config.toml", own)
    home.ok("apply", "--yes", "-f", team(home, "codex", "{gh: {command: ours, enabled: off}}"))
    assert servers(home, FILES["codex"]) == {"gh": {"command": "ours", "args": [], "env_vars": [], "enabled": False}}


def test_a_stand_in_that_breaks_a_members_codex_is_reported(home):
    home.write(".codex/config.toml", HTTP)
    home.write(FILES["codex"], STAND_IN)
    error = home.fails("apply", "--yes", "-f", team(home, "codex", "{gh: off}"))
    assert ("only switches the server off" in error, "another name" in error) == (True, False)
    assert "Codex cannot use server gh" in home.ok("plan", "-f", team(home, "codex", "{db: {command: db}}")).text


def test_a_teams_codex_entry_takes_no_arguments_from_a_members(home):
    home.ok("apply", "--yes", "-f", team(home, "codex", "{gh: {command: ours}}"))
    assert servers(home, FILES["codex"]) == {"gh": {"command": "ours", "args": [], "env_vars": [], "enabled": True}}
    home.write(".codex/config.toml", STDIO + 'args = ["mine"]\n')
    home.ok("plan", "--check", "-f", home / "api")
    home.write(FILES["codex"], '[mcp_servers.gh]\ncommand = "ours"\n')
    assert "would merge the user's `args`" in home.fails("plan", "-f", home / "api")


@one_file
def test_a_personal_server_stays_out_of_a_file_that_the_team_is_about_to_commit(home, agent):
    home.ok("apply", "--yes", "-f", manifest := team(home, agent, "{db: {command: db}}"))
    home.manifest(f"agents: [{agent}]\nprojects: {{~/api: {{mcp: {{mine: {{command: mine}}}}}}}}")
    assert f"the team's manifest {manifest}" in home.fails("apply", "--yes")


@one_file
def test_a_teams_server_stays_out_of_a_file_that_is_hidden_from_git(home, agent):
    personal = home.manifest(f"agents: [{agent}]\nprojects: {{~/api: {{mcp: {{mine: {{command: mine}}}}}}}}")
    home.apply()
    manifest = team(home, agent, "{db: {command: db}}")
    assert f"the personal manifest {personal}" in home.fails("apply", "--yes", "-f", manifest)
    home.manifest(f"agents: [{agent}]")
    home.apply()
    home.ok("apply", "--yes", "-f", manifest)
    assert FILES[agent].removeprefix("api/") in home.git("api", "status", "--porcelain", "--untracked-files")


@one_file
def test_a_project_at_home_cannot_write_the_global_servers(home, agent):
    home.manifest(f'agents: [{agent}]\nprojects: {{"~": {{mcp: {{db: {{command: db}}}}}}}}')
    assert "would reach every project" in home.fails("apply", "--yes")


def nested(outer, inner, rest=""):
    return f"agents: [codex]\n{rest}\nprojects: {{~/api/part: {{mcp: {inner}}}, ~/api: {{mcp: {outer}}}}}"


def test_codex_hides_an_outer_projects_server_in_the_inner(home):
    destroy = round_trip(home, nested("{db: {command: db}}", "{}"))
    assert servers(home, "api/part/.codex/config.toml") == {"db": {"command": "off", "enabled": False}}
    assert (warnings(home), home.git("api", "status", "--porcelain")) == ("", "")
    destroy()


def test_a_repository_inside_a_project_needs_no_hiding(home):
    home.git("api/part", "init")
    round_trip(home, nested("{db: {command: db}}", "{}"))
    assert not (home / "api/part/.codex").exists()


def test_an_outer_switch_that_codex_carries_inwards_is_warned_of(home):
    round_trip(home, nested("{gh: off}", "{}", "mcp: {gh: {command: gh}}"))
    assert "in ~/api/part server gh is as it is in ~/api" in warnings(home)


@pytest.mark.parametrize(
    ("outer", "reason"), [('url: "https://example.com"', "a stdio and an HTTP"), ("command: a, cwd: /srv", "`cwd`")]
)
def test_nested_entries_that_codex_cannot_merge_are_refused(home, outer, reason):
    home.manifest(nested(f"{{db: {{{outer}}}}}", "{db: {command: db}}"))
    assert reason in home.fails("apply", "--yes")


PATHS = '{db: {command: ./run, args: ["${MANIFEST_DIR}/data", ~/db]}}'


@pytest.mark.parametrize(
    ("agent", "key", "words"),
    [
        ("gemini", ".", ["./run", "./data"]),
        ("gemini", "part", ["./../run", "./../data"]),
        ("cursor", ".", ["${workspaceFolder}/run", "${workspaceFolder}/data", "${userHome}/db"]),
    ],
)
def test_a_teams_paths_hold_in_every_clone(home, agent, key, words):
    mcp = PATHS if agent == "cursor" else PATHS.replace(", ~/db", "")
    text = home.ok("apply", "--yes", "-f", team(home, agent, mcp, key=key)).text
    assert ("warning" in text, "$$" in text) == (False, False)
    entry = servers(home, FILES[agent].replace("api", f"api/{key}"))["db"]
    assert [entry["command"], *entry["args"]] == words
    (home / "api").rename(home / "clone")
    assert "conflict" not in home.ok("plan", "-f", home / "clone").text


@pytest.mark.parametrize("agent", ["cursor", "gemini"])
def test_check_starts_a_server_whose_path_is_portable(home, agent):
    (home / "api/echo.py").symlink_to(ECHO)
    manifest = team(home, agent, '{db: {command: python, args: ["${MANIFEST_DIR}/echo.py"]}}')
    home.ok("apply", "--yes", "-f", manifest)
    assert "db" in home.ok("check", "-f", manifest, "--project", home / "api").out


@pytest.mark.parametrize(
    ("agent", "mcp"),
    [
        ("claude", PATHS),
        ("codex", PATHS),
        ("gemini", PATHS),
        ("gemini", "{db: {command: ./run, cwd: ./part}}"),
        ("gemini", '{db: {command: run, args: ["file://${MANIFEST_DIR}"]}}'),
    ],
)
def test_a_path_with_no_portable_spelling_takes_the_bridge_and_holds_in_every_clone(home, agent, mcp):
    assert "through the bridge" in home.ok("apply", "--yes", "-f", team(home, agent, mcp)).out
    assert servers(home, FILES[agent])["db"]["command"] == "skillmcp"
    assert str(home.path) not in home.read(FILES[agent])
    (home / "api").rename(home / "clone")
    assert "conflict" not in home.ok("plan", "-f", home / "clone").text


@pytest.mark.parametrize("agent", FILES)
def test_importing_an_edit_keeps_the_manifests_own_spelling_of_paths(home, agent):
    manifest = team(home, agent, PATHS.replace("~/db", "~/db, old"))
    home.ok("apply", "--yes", "-f", manifest)
    home.write(FILES[agent], re.sub(r'"old(?=\\?")', '"new', home.read(FILES[agent])))
    home.cwd = home / "api"
    home.ok("import", "db", "--yes", "-f", manifest)
    assert PATHS.replace("~/db", "~/db, new") in manifest.read_text()
