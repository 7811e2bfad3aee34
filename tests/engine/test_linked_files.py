"""Files that have two names: hard links, bind mounts, and one file that two agents or two manifests reach."""

import json
import os
import subprocess

import pytest
from support.home import BIN
from support.rows import PATCH

CLAUDE = ".claude.json"


def test_a_hard_linked_file_stays_one_file(home):
    original = '{"theme": "dark"}\n'
    os.link(home.write("dotfiles/claude.json", original), home / CLAUDE)
    home.manifest("agents: [claude]\nmcp: {x: {command: x}}\n")
    home.apply()
    assert list(json.loads(home.read("dotfiles/claude.json"))["mcpServers"]) == ["x"]
    home.ok("destroy", "--yes")
    assert (home / CLAUDE).samefile(home / "dotfiles/claude.json")
    assert home.read(CLAUDE) == original


def test_a_hard_linked_manifest_stays_one_file(home):
    os.link(home.manifest("mcp: {x: {command: x}}\n"), home / "twin.yaml")
    home.ok("disable", "x", "--yes")
    assert "enabled: off" in home.read("twin.yaml")


def test_a_bind_mounted_file_is_written(home):
    if subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode:
        pytest.skip("this system allows no mount namespace")
    home.write("outside.json", "{}\n")
    home.write(CLAUDE, "")
    home.manifest("agents: [dsh, claude]\nmcp: {x: {command: x}}\n")
    script = f'mount --bind outside.json {CLAUDE} && "$0" apply --yes && "$0" plan --check'
    command = ["unshare", "-rm", "sh", "-c", script, BIN / "skillmcp"]
    result = subprocess.run(command, cwd=home.path, env=home.env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert list(json.loads(home.read("outside.json"))["mcpServers"]) == ["x"]
    assert "serverName" in home.read(PATCH)


def share_one_file(home, server):
    home.git("api", "init", "-q")
    home.write("api/.mcp.json", "{}\n")
    (home / "api/.cursor").mkdir()
    (home / "api/.cursor/mcp.json").symlink_to("../.mcp.json")
    home.env |= {"SKILLMCP_MANIFEST": str(home / "api/skillmcp.yaml"), "T": "canary"}
    home.write("api/skillmcp.yaml", f"agents: [claude, cursor]\nprojects: {{.: {{mcp: {{x: {server}}}}}}}\n")


def test_two_agents_that_read_one_file_get_one_entry(home):
    share_one_file(home, "{command: x, args: [a]}")
    assert "leak" not in home.apply().err
    assert json.loads(home.read("api/.mcp.json"))["mcpServers"]["x"]["args"] == ["a"]
    home.ok("destroy", "--yes")
    assert home.read("api/.mcp.json") == "{}\n"


def test_an_entry_that_cannot_suit_both_is_refused_before_any_write(home):
    share_one_file(home, '{command: x, env: {T: "${T}"}}')
    error = home.fails("apply", "--yes")
    assert "Claude Code" in error
    assert "Cursor" in error


@pytest.mark.parametrize("theirs", ["off", "{model: off}"])
@pytest.mark.parametrize("mine", ["on", "{user: off}"])
def test_overwriting_a_skill_that_another_manifest_switches_converges_at_once(home, theirs, mine):
    home.skill(".dsh/skills/a", body="By hand.\n")
    home.ok("-f", home.write("other/skillmcp.yaml", f"skills: {{a: {theirs}}}\n"), "apply", "--yes")
    home.skill("dotfiles/skills/a")
    home.manifest(f"sources: {{mine: ./skills}}\nskills: {{mine/a: {mine}}}\n")
    source = home.read("dotfiles/skills/a/SKILL.md")
    home.apply("--overwrite", "a")
    assert home.read("dotfiles/skills/a/SKILL.md") == source
