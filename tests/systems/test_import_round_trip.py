"""After `import` and `apply` on one machine, a server gets exactly the text that it had."""

import json
import os

import pytest
from support.needs import WINDOWS, needs
from support.rows import PATCH, declared, row

TOKEN = "ghp_" + "R8x2LmQ7vTn4Kc9WzYb3Hd6Fs1Ja5Ue0PgXo"  # made up


def round_trip(home, args):
    """Returns the manifest's arguments."""
    home.write(".claude.json", json.dumps({"mcpServers": {"x": {"command": "node", "args": args}}}))
    home.ok("import", "--yes")
    home.apply()
    written = json.loads(home.read(".claude.json"))["mcpServers"]["x"]["args"]
    assert [word if WINDOWS else word.replace("${HOME}", str(home.path)) for word in written] == args
    return declared(home)["mcp"]["x"]["args"]


def test_the_home_inside_other_text_keeps_its_slashes(home):
    texts = ["-e", "require('@/s.js')", '{"root": "@/notes"}', "file:///@/x", "--log=@/x", "cd @/x && ls @/y"]
    found = round_trip(home, [text.replace("@", home.path.as_posix()) for text in texts])
    assert found == [text.replace("@", "${HOME}") for text in texts]


def test_a_native_path_in_the_home_is_portable(home):
    found = round_trip(home, [str(home / "data/a.db"), f"--log={home / 'logs'}", str(home.path)])
    assert found == ["~/data/a.db", f"--log=${{HOME}}{os.sep}logs", "${HOME}"]


def test_what_only_looks_like_the_home_stays(home):
    args = [f"{home.path} old{os.sep}y", f"{home.path}+2", f"\\\\?\\{home / 'z'}", str(home / "x").upper()]
    assert round_trip(home, args) == args


@needs("Windows")
def test_a_path_is_not_respelled_to_become_portable(home):
    mixed, slashes = f"{home.path}/a\\b", (home / "a").as_posix()
    assert round_trip(home, [mixed, slashes]) == [mixed, "${HOME}/a"]


def test_a_literal_tilde_stays_literal(home):
    found = round_trip(home, ["~/bin/srv ~/data", "~\\data", "$~/x", "~", r"~\d+"])
    assert found == ["$~/bin/srv ~/data", "$~\\data", "$$~/x", "~", r"~\d+"]


def test_a_secret_that_starts_with_a_tilde_is_stored_as_it_was(home):
    env = {"PASSWORD": "~/k9!Zq#4w%Tb", "API_KEY": "~/.keys/api"}
    home.write(".claude.json", json.dumps({"mcpServers": {"x": {"command": "srv", "env": env}}}))
    home.ok("import", "--yes")
    assert declared(home)["mcp"]["x"]["env"] == {"PASSWORD": "${PASSWORD}", "API_KEY": "$~/.keys/api"}
    assert home.read(".local/state/skillmcp/secrets/PASSWORD") == env["PASSWORD"]


def test_dsh_needs_no_expression_for_a_tilde(home):
    home.write(PATCH, row("x", command="srv", args=["~/x", r"~\d+"]))
    home.ok("import", "--yes")
    assert "!!js" not in home.read("dotfiles/skillmcp.yaml")
    assert declared(home)["mcp"]["x"]["args"] == ["$~/x", r"~\d+"]
    assert home.changes() == []


def test_a_teams_file_gets_a_literal_tilde_as_it_is(home):
    home.git("dotfiles", "init")
    home.manifest("agents: [claude]\nprojects: {.: {mcp: {x: {command: wsl, args: [$~/srv]}}}}\n")
    home.apply()
    assert json.loads(home.read("dotfiles/.mcp.json"))["mcpServers"]["x"]["args"] == ["~/srv"]


def test_an_editors_variable_for_the_home_stays_portable(home):
    home.write(".cursor/mcp.json", json.dumps({"mcpServers": {"x": {"command": "srv", "args": ["${userHome}/x"]}}}))
    home.ok("import", "--yes")
    assert declared(home)["mcp"]["x"]["args"] == ["~/x"]


def test_a_snippets_tilde_is_the_home(home):
    snippet = {"mcpServers": {"x": {"command": "srv", "args": ["~/x", "${userHome}"]}}}
    home.ok("import", "-", "--yes", stdin=json.dumps(snippet))
    assert declared(home)["mcp"]["x"]["args"] == ["~/x", "${HOME}"]


@pytest.mark.parametrize(
    "respell",
    [
        pytest.param(lambda key: key + "/", id="last slash"),
        pytest.param(lambda key: key[0].lower() + key[1:], id="drive", marks=needs("Windows")),
        pytest.param(lambda key: key.replace("/", "\\"), id="backslashes", marks=needs("Windows")),
    ],
)
def test_a_server_under_a_projects_second_key_is_named_and_not_duplicated(home, respell):
    (home / "api").mkdir()
    key = (home / "api").as_posix()
    projects = {
        respell(key): {"mcpServers": {"other": {"command": "srv", "env": {"GITHUB_TOKEN": TOKEN}}}},
        key: {"mcpServers": {"main": {"command": "srv"}}},
    }
    home.write(".claude.json", json.dumps({"projects": projects}))
    said = " ".join(home.ok("import", "--yes").text.split())
    assert f"left out server other: it is under {respell(key)}" in said
    assert "credential, which stays" in said
    assert TOKEN not in said
    assert declared(home)["projects"] == {"~/api": {"mcp": {"main": {"command": "srv"}}}}
    home.apply()
    assert json.loads(home.read(".claude.json"))["projects"] == projects
