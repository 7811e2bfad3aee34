"""`apply`: what it adds to a file, what it takes away, and what stops it. Conflicts are tested in engine/."""

import json

import pytest
from support.rows import PATCH, row

ADD_X = "mcp: {x: {command: x}}\n"


@pytest.mark.parametrize(
    ("path", "text"),
    [(PATCH, "- insert:\n  - {id: a"), (".claude.json", '{\n"a": ['), (".codex/config.toml", "a = 1\n[mcp_ser")],
)
def test_a_file_that_is_cut_off_is_an_error_and_no_file_at_all_is_written(home, path, text):
    home.write(path, text)
    home.skill("dotfiles/skills/a")
    home.manifest("agents: [dsh, claude, codex]\nsources: {mine: ./skills}\nskills: {mine/a: on}\n" + ADD_X)
    assert f"{path}:2" in home.fails("apply", "--yes")


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize(
    ("agent", "path", "text"),
    [
        ("dsh", PATCH, "# mine\n-   id: a # why\n    unknown: 1"),
        ("claude", ".claude.json", '{\n\t"unknown": 1.0,\n\t"mcpServers": {\n\t\t"a": {"command": "a"}\n\t}\n}'),
        ("gemini", ".gemini/settings.json", '{\n    // mine\n    "unknown": [1,2]\n}'),
        ("codex", ".codex/config.toml", "# mine\n[unknown]\n\ta='b' # why"),
    ],
)
def test_adding_a_server_only_adds_lines(home, agent, path, text, newline):
    home.write(path, text.replace("\n", newline))
    home.manifest(f"agents: [{agent}]\n{ADD_X}")
    home.apply()
    lines = iter(line.removesuffix(",") for line in home.read(path).split(newline))
    assert [line for line in text.split("\n") if line.removesuffix(",") not in lines] == []  # in their order
    assert home.read(path).count("\n") == home.read(path).count(newline) > text.count("\n")


def test_a_key_that_we_do_not_know_is_an_error_or_passed_through(home):
    home.manifest("mcp: {x: {command: x, novel: 1}}\n")
    assert "novel" in home.fails("apply", "--yes")
    home.manifest("agents: [claude]\nmcp: {x: {command: x, extra: {claude: {novel: kept}}}}\n")
    home.apply()
    assert json.loads(home.read(".claude.json"))["mcpServers"]["x"]["novel"] == "kept"


@pytest.mark.parametrize(
    "dropped",
    [
        "skills: {mine/a: on}\n" + ADD_X,
        "agents: [claude, codex, cursor, gemini]\nskills: {mine/a: on}\n" + ADD_X,
        "profiles: {web: {mcp: {x: {command: x}}}}\n",
        "projects: {~/api: {skills: {mine/a: on}, mcp: {x: {command: x}}}}\n",
    ],
    ids=["entries", "agents", "profile", "project"],
)
def test_what_leaves_the_manifest_goes_and_what_is_hand_made_stays(home, dropped):
    home.write(PATCH, row("hand", command="hand"))
    home.skill(".dsh/skills/handmade")
    home.skill("dotfiles/skills/a")
    home.git("api", "init")
    home.manifest("version: 1\n")
    before = home.snapshot()
    home.manifest("sources: {mine: ./skills}\n" + dropped)
    assert "created" in home.apply().out
    home.manifest("version: 1\n")
    home.apply()
    assert home.snapshot() == before
