"""A path means the same with either slash, and the manifest gets the one that suits every system."""

import json

import pytest
import yaml
from support.needs import needs

from reconciler.manifest.server_paths import with_separator


def declared(home):
    return yaml.safe_load(home.read("dotfiles/skillmcp.yaml"))


@pytest.mark.parametrize("slash", ["/", "\\"], ids=["slash", "backslash"])
def test_a_servers_paths_are_anchored(home, slash):
    script = home.write("dotfiles/bin/main.js", "")
    words = [word.replace("/", slash) for word in ("./bin/srv.exe", "./bin/main.js", "~/data", "${MANIFEST_DIR}/x")]
    server = {"command": words[0], "args": [*words[1:], "~/data:/in/docker", ".\\d+"]}
    home.manifest(json.dumps({"agents": ["claude"], "mcp": {"x": server}}))
    home.apply()
    entry = json.loads(home.read(".claude.json"))["mcpServers"]["x"]
    paths = [home / "dotfiles/bin/srv.exe", script, home / "data", home / "dotfiles/x"]
    assert [entry["command"], *entry["args"]] == [*map(str, paths), f"{home / 'data'}:/in/docker", ".\\d+"]


def test_a_backslash_in_a_pattern_is_no_separator(home):
    regexes = [r"~\d+", r"~\.bak$", r"~\.a|~\.b", r".\.py", r"..\w*"]
    server = {"command": "x", "args": [*regexes, r"~/logs/.*\.log", r"${MANIFEST_DIR}/a\ b"], "env": {"A": regexes[0]}}
    home.manifest(json.dumps({"agents": ["claude"], "mcp": {"x": server}}))
    home.apply()
    entry = json.loads(home.read(".claude.json"))["mcpServers"]["x"]
    assert entry["args"] == [*regexes, str(home / "logs/.*") + r"\.log", str(home / "dotfiles/a") + r"\ b"]
    assert entry["env"] == server["env"]


def test_an_options_path_in_the_home_has_this_systems_separator():
    for system, expected in (("/", "--log=${HOME}/logs/x"), ("\\", r"--log=${HOME}\logs\x")):
        assert with_separator(r"--log=${HOME}\logs\x", system) == expected
    assert with_separator(r'printf "${HOME}\n"', "/") == r'printf "${HOME}\n"'


@needs("Windows")
def test_add_anchors_what_was_typed(home):
    home.write("tools/main.js", "")
    home.manifest("agents: [claude]\n")
    home.ok("add", "x", "--yes", "--", ".\\tools\\srv.exe", ".\\tools\\main.js")
    assert declared(home)["mcp"]["x"] == {"command": "~/tools/srv.exe", "args": ["~/tools/main.js"]}


@needs("Windows")
@pytest.mark.parametrize(
    "spell", [str, lambda path: path.as_posix(), lambda path: str(path).lower()], ids=["native", "slashes", "lower"]
)
def test_claudes_project_is_found_under_any_spelling(home, spell):
    (home / "App").mkdir()
    server = {"command": "x"}
    home.write(".claude.json", json.dumps({"projects": {spell(home / "App"): {"mcpServers": {"x": server}}}}))
    home.manifest("agents: [claude]\n")
    home.ok("import", "--yes")
    assert declared(home)["projects"] == {"~/App": {"mcp": {"x": server}}}
    home.apply()
    assert list(json.loads(home.read(".claude.json"))["projects"]) == [spell(home / "App")]


@pytest.mark.parametrize("slash", ["/", "\\"], ids=["slash", "backslash"])
def test_a_projects_file_is_imported_without_absolute_paths(home, slash):
    home.write("app/src/main.js", "")
    server = {"command": f".{slash}bin{slash}srv.exe", "args": [f".{slash}src{slash}main.js"]}
    file = home.write("app/.mcp.json", json.dumps({"mcpServers": {"x": server}}))
    home.manifest("version: 1\n")
    home.ok("import", "--yes", file)
    assert declared(home)["mcp"]["x"] == {"command": "~/app/bin/srv.exe", "args": ["~/app/src/main.js"]}
