"""`init`."""

from reconciler.agents.registry import ROSTER
from reconciler.manifest.values import template


def test_init_refuses_to_replace_a_manifest(home):
    del home.env["SKILLMCP_MANIFEST"]
    home.ok("init")
    assert home.read("skillmcp.yaml") == template(ROSTER)
    assert home.changes() == []
    assert "already" in home.fails("init")


def test_init_does_not_claim_to_need_yes(home):
    assert "Required" not in home.ok("init", "--help").out
    home.ok("init", "--yes")


def test_a_teams_manifest_starts_at_the_top_of_the_repository_and_takes_edits_into_its_project(home):
    del home.env["SKILLMCP_MANIFEST"]
    assert "holds your home" in home.fails("init", "--team")
    home.git("repo", "init")
    home.cwd = home.write("repo/src/file", "").parent
    home.ok("init", "--team")
    home.cwd = home / "repo"
    home.ok("add", "docs", "--url", "https://example.com/mcp", "--no-apply")
    assert [item["layer"] for item in [home.ok("show", "docs", "--format", "json").json]] == ["project:."]
    home.ok("validate")


def test_a_teams_manifest_gives_no_member_the_home_of_an_agent_that_they_lack(home):
    home.git("dotfiles", "init")
    home.manifest("agents: [dsh, claude, codex]\nprojects: {.: {mcp: {db: {command: srv}}}}\n")
    assert "dsh is not on this machine" in home.apply().err
    assert sorted(path.name for path in home.path.glob(".[a-z]*") if path.name not in (".cache", ".local")) == []
    assert "srv" in home.read("dotfiles/.mcp.json")
    assert "srv" in home.read("dotfiles/.codex/config.toml")
    (home / ".dsh").mkdir()
    home.apply()
    assert "srv" in home.read(".dsh/cordis.patch.yml")
