"""What `list`, `show` and `check` say in a project is what the agent does there, and a switch says how far it reaches."""

import json
import sys

import pytest
from support.home import ECHO


def switched(home, agents, *, in_git=True):
    for project in ("p", "q"):
        home.git(project, "init" if in_git else "version")
    home.manifest(f"agents: [{agents}]\nmcp: {{db: {{command: {sys.executable}, args: [{ECHO}]}}}}\n")
    home.apply()
    home.ok("disable", "db", "--tool", "*", "--project", "q", "--yes")
    said = home.ok("disable", "db", "--tool", "echo", "--project", "p", "--yes").err
    home.cwd = home / "p"
    return said


def live(home):
    return home.ok("check", "db", "--live", "--format", "json").json["results"]


def test_codex_runs_the_global_server_until_it_trusts_the_project(home):
    switched(home, "codex")
    [result] = live(home)
    assert "echo" in result["tools"]
    for said in (result["message"], home.ok("list").out, home.ok("show", "db").out):
        assert "Codex ignores the servers of ~/p" in said
    home.ok("disable", "db", "--project", ".", "--yes")
    assert home.ok("list", "--state", "off", "--format", "json").json["items"] == []
    home.ok("enable", "db", "--project", ".", "--yes")
    home.trust_in_codex("p")
    [result] = live(home)
    assert "echo" not in result["tools"] and "ignores" not in result["message"]


def test_gemini_runs_no_server_in_a_folder_that_it_distrusts(home):
    switched(home, "gemini")
    home.write(".gemini/trustedFolders.json", json.dumps({str(home.path): "DO_NOT_TRUST"}))
    assert "says not to trust this folder" in live(home)[0]["message"]
    home.write(
        ".gemini/trustedFolders.json", json.dumps({str(home.path): "DO_NOT_TRUST", str(home.cwd): "TRUST_FOLDER"})
    )
    assert live(home)[0]["status"] == "ok"


@pytest.mark.parametrize("folder", ["p", "."])
def test_the_copies_that_dsh_has_for_projects_are_one_server(home, folder):
    switched(home, "dsh")
    home.cwd = home / folder
    [result] = live(home)
    assert ("echo" in result["tools"]) == (folder == ".")
    assert home.ok("list").out.splitlines()[1].split()[:3] == ["mcp", "db", "on"]
    assert home.ok("show", "db").out.startswith("mcp db\n  dsh  on, managed")
    assert "mcp db: " in home.ok("check", "db").out


@pytest.mark.parametrize(("in_git", "short"), [(True, "Gemini CLI"), (False, "Claude Code, Gemini CLI")])
def test_a_switch_says_once_where_it_stops_at_subfolders(home, in_git, short):
    said = switched(home, "dsh, claude, gemini", in_git=in_git)
    assert said.count("subfolders") == 1 and f"in {short} this holds in ~/p itself" in said


@pytest.mark.parametrize("other", ["a.b", "a_b__c"])
@pytest.mark.parametrize("is_ours", [True, False])
def test_claude_gets_no_deny_rule_that_could_hit_another_server(home, other, is_ours):
    home.write(".claude.json", json.dumps({"mcpServers": {} if is_ours else {other: {"command": "x"}}}))
    beside = f"{other}: {{command: x}}" if is_ours else ""
    home.manifest(f"agents: [claude]\nmcp: {{a_b: {{command: y, tools: {{'*': off}}}}, {beside}}}")
    home.apply()
    assert json.loads(home.read(".claude.json"))["mcpServers"]["a_b"]["args"][0] == "bridge"
    assert not (home / ".claude/settings.json").exists()


def test_a_refused_edit_cites_no_unsaved_line_and_gives_an_option_that_works(home):
    home.git("p", "init")
    home.manifest("agents: [dsh, cursor]\nmcp:\n  db: {command: db}\n")
    home.apply()
    said = home.fails("disable", "db", "--project", "p", "--yes")
    assert "skillmcp.yaml: server db" in said and "by adding --agent dsh" in said
    home.ok("disable", "db", "--project", "p", "--agent", "dsh", "--yes")
    assert "skillmcp.yaml: the url" in home.fails("add", "n", "--url", "host/mcp", "--offline", "--yes")
