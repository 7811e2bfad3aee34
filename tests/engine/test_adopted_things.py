"""`destroy` leaves what was only adopted, and puts back what was switched."""

import json
import shutil

import pytest
from support.needs import needs
from support.rows import PATCH, row, states

OFF = {
    "kimi": {".kimi-code/mcp.json": '{"mcpServers": {"k": {"command": "k", "enabled": false}}}'},
    "cline": {
        ".cline/data/settings/cline_mcp_settings.json": '{"mcpServers": {"k": {"command": "k", "disabled": true}}}'
    },
    "opencode": {
        ".config/opencode/opencode.json": '{"mcp": {"k": {"type": "local", "command": ["k"], "enabled": false}}}'
    },
    "codex": {".codex/config.toml": '[mcp_servers.k]\ncommand = "k"\nenabled = false\n'},
    "qwen": {".qwen/settings.json": '{"mcpServers": {"k": {"command": "k"}}, "mcp": {"excluded": ["k"]}}'},
    "dsh": {PATCH: row("k", "disabled: true", command="k")},
}


@pytest.mark.parametrize("agent", OFF)
def test_a_server_that_was_off_is_off_again(home, agent):
    for path, text in OFF[agent].items():
        home.write(path, text)
    home.ok("import", "--yes")
    home.ok("enable", "k", "--yes")
    assert states(home) == {"k": "on"}
    home.ok("destroy", "--yes")
    assert {path: home.read(path) for path in OFF[agent]} == OFF[agent]


@pytest.mark.parametrize("command", ["enable k --tool a", "disable k --tool b"])
def test_a_servers_tools_are_as_they_were(home, command):
    text = '[mcp_servers.k]\ncommand = "k"\ndisabled_tools = ["a"]\n'
    home.write(".codex/config.toml", text)
    home.ok("import", "--yes")
    home.ok(*command.split(), "--yes")
    assert home.read(".codex/config.toml") != text
    home.ok("destroy", "--yes")
    assert home.read(".codex/config.toml") == text


def test_a_skill_that_was_kept_from_the_model_is_so_again(home):
    text = home.skill(".dsh/skills/a", "disable-model-invocation: true\n").read_bytes()
    home.skill("dotfiles/skills/a", "disable-model-invocation: true\n")
    home.write(".dsh/skills/a/notes.txt", "Mine, so the folder stays one.\n")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/a: on}\n")
    home.apply()
    home.manifest("sources: {mine: ./skills}\nskills: {mine/a: {model: on}}\n")
    home.apply()
    assert states(home) == {"a": "on"}
    home.ok("destroy", "--yes")
    assert (home / ".dsh/skills/a/SKILL.md").read_bytes() == text


def test_a_server_that_was_only_updated_stays_as_it_is(home):
    home.write(".codex/config.toml", '[mcp_servers.k]\ncommand = "k"\n')
    home.ok("import", "--yes")
    home.manifest("agents: [codex]\nmcp: {k: {command: newer}}\n")
    home.apply()
    home.ok("destroy", "--yes")
    assert home.read(".codex/config.toml") == '[mcp_servers.k]\ncommand = "newer"\n'


def as_a_teammate(home, manifest):
    """One member applies and commits. The next has the same files, and no ledger."""
    home.git("api", "init")
    home.env["SKILLMCP_MANIFEST"] = str(home.write("api/skillmcp.yaml", manifest))
    home.apply()
    home.git("api", "add", "--force", ".")
    home.git("api", "commit", "-m", "Share")
    shutil.rmtree(home / ".local/state")
    home.apply()


ONLY_DB = "agents: [qwen, gemini]\nprojects: {.: {mcp: {'*': off, db: {command: db}}}}\n"


@needs("git")
def test_a_teammate_leaves_the_committed_list_of_allowed_servers(home):
    as_a_teammate(home, ONLY_DB)
    home.ok("destroy", "--yes")
    assert json.loads(home.read("api/.gemini/settings.json"))["mcp"] == {"allowed": ["db"]}
    assert home.git("api", "status", "--short") == ""


@needs("git")
def test_the_list_goes_with_its_rule(home):
    as_a_teammate(home, ONLY_DB)
    home.write("api/skillmcp.yaml", ONLY_DB.replace("'*': off, ", ""))
    home.apply()
    for agent in ("qwen", "gemini"):
        assert "allowed" not in home.read(f"api/.{agent}/settings.json")


@needs("git")
def test_a_teammate_leaves_a_committed_stub(home):
    home.skill(".dsh/skills/noisy")
    as_a_teammate(home, "agents: [dsh]\nprojects: {.: {skills: {noisy: off}}}\n")
    home.ok("destroy", "--yes")
    assert "Switched off by skillmcp." in home.read("api/.dsh/skills/noisy/SKILL.md")
    assert home.git("api", "status", "--short") == ""
