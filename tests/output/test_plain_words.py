"""What a newcomer could misread: which manifest is used, what a figure means, and what kind of thing has changed."""

import pytest
from support.needs import needs

NOTE = "not this repository's own. Name the manifest with -f "


@pytest.fixture
def below_a_team(home):
    del home.env["SKILLMCP_MANIFEST"]
    home.write(".config/skillmcp/skillmcp.yaml", "version: 1\n")
    home.git("api", "init")
    home.write("api/skillmcp.yaml", "agents: [claude]\nprojects: {.: {mcp: {db: {command: srv}}}}\n")
    home.cwd = home.write("api/src/file", "").parent
    return home


@pytest.mark.parametrize("command", ["add z --yes -- zz", "plan", "apply --yes", "remove db --yes"])
def test_below_a_teams_manifest_one_line_says_that_another_is_used(below_a_team, command):
    (line,) = (line for line in below_a_team.run(*command.split()).err.splitlines() if NOTE in line)
    assert line.replace("\\", "/").startswith("note: using ~/.config/skillmcp/skillmcp.yaml, ")
    assert "db" in below_a_team.ok("plan", "-f", line.partition(NOTE)[2].rstrip(".").strip("'")).out


def test_nothing_is_said_where_there_is_no_doubt_which_manifest_is_meant(below_a_team):
    home = below_a_team
    assert NOTE not in home.ok("add", "z", "-f", home / ".config/skillmcp", "--yes", "--", "zz").err
    assert NOTE not in home.ok("undo", "--yes").err
    (home / ".config/skillmcp/skillmcp.yaml").unlink()
    assert NOTE not in home.fails("plan")
    home.cwd = home / "api"
    assert NOTE not in home.ok("plan").err


def test_an_absent_agent_has_no_cost_and_needs_no_restart(home):
    home.git("dotfiles", "init")
    home.skill("dotfiles/skills/x")
    home.skill(".claude/skills/own")
    rules = "{skills: {team/x: on}, mcp: {db: {command: srv}}}"
    home.manifest(f"agents: [dsh, claude]\nsources: {{team: ./skills}}\nprojects: {{.: {rules}}}\n")
    result = home.apply()
    assert "dsh is not on this machine" in result.err
    after_the_rows = result.out.partition("Cost per request")[2]
    assert "claude +" in after_the_rows and "Claude Code: restart it" in after_the_rows
    assert "dsh" not in after_the_rows


def test_a_skill_that_replaces_a_built_in_one_explains_the_figure(home):
    home.skill("dotfiles/skills/code-review")
    home.manifest("agents: [claude]\nsources: {mine: ./skills}\nskills: {mine/code-review: on}\n")
    out = home.apply().out
    assert "claude -" in out and "claude drops its built-in code-review for yours" in out
    out = home.ok("disable", "code-review", "--yes").out
    assert "claude +" in out and "claude gets back its built-in code-review" in out


def test_our_plugin_is_no_server_except_in_json(home):
    (home / "api").mkdir()
    home.manifest("mcp: {browser: {command: srv}}\n")
    home.apply()
    assert "+ plugin skillmcp_scope" in home.ok("disable", "browser", "--project", "api", "--yes").out
    assert "created dsh plugin skillmcp_scope" in home.ok("history").out
    changes = home.ok("history", "--format", "json").json["applies"][0]["changes"]
    assert {(change["kind"], change["name"]) for change in changes} == {("mcp", "skillmcp_scope")}


@needs("symlinks")
def test_the_history_calls_the_link_of_use_a_link(home):
    del home.env["SKILLMCP_MANIFEST"]
    if home.run("use", home.manifest("version: 1\n")).status:
        pytest.skip("this account may not make links")
    home.ok("undo", "--yes")
    history = home.ok("history").out.replace("\\", "/")
    for verb in ("created", "deleted"):
        assert f"{verb} the link ~/.config/skillmcp/skillmcp.yaml" in history


@pytest.mark.parametrize(
    ("agents", "total"),
    [("claude", "Plan: 1 to create."), ("dsh, claude", "Plan: 2 to create. A row counts once for each of its agents.")],
)
def test_the_total_says_why_it_is_more_than_the_rows(home, agents, total):
    home.manifest(f"agents: [{agents}]\nmcp: {{a: {{command: srv}}}}\n")
    assert home.ok("plan").out.splitlines()[-1] == total
