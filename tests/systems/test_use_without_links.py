"""`use`, for an account that may not make symbolic links."""

import pytest
from support.needs import needs

PERSONAL = ".config/skillmcp/skillmcp.yaml"
POINTER = ".config/skillmcp/default-manifest"


@pytest.fixture(autouse=True)
def without_links(home, monkeypatch):
    monkeypatch.setattr("reconciler.ops.use.links_available", lambda _machine: False)
    del home.env["SKILLMCP_MANIFEST"]
    home.manifest("agents: [claude]\nmcp: {one: {command: python}}\n")


def pending(home):
    return [change[-1] for change in home.changes()]


def test_commands_follow_the_pointer_until_that_is_undone(home):
    home.write("other/skillmcp.yaml", "agents: [claude]\nmcp: {two: {command: python}}\n")
    home.ok("use", "dotfiles")
    assert (home.read(POINTER), pending(home)) == ("~/dotfiles/skillmcp.yaml\n", ["one"])
    assert "not applied yet" in home.ok("check").out  # so it is trusted
    home.ok("use", "other")
    assert pending(home) == ["two"]
    home.ok("undo", "--yes")
    assert pending(home) == ["one"]
    home.ok("undo", "1", "--yes")
    assert not (home / POINTER).exists()


def test_a_manifest_at_the_personal_path_is_never_lost(home):
    home.write(PERSONAL, "# mine\nversion: 1\n")
    before = home.snapshot()
    assert "--replace" in home.fails("use", "dotfiles")
    assert "Backups are in" in home.ok("use", "dotfiles", "--replace").out
    assert pending(home) == ["one"]
    home.ok("undo", "--yes")
    assert home.snapshot() == before


def test_a_manifest_moves_into_the_dotfiles_as_in_the_guide(home):
    home.skill(".claude/skills/review")
    home.ok("import", "--yes")
    home.apply()
    (home / ".config/skillmcp").rename(home / "dotfiles/agents")
    home.ok("use", "dotfiles/agents")
    home.apply()
    assert home.read(".claude/skills/review/SKILL.md") == home.read("dotfiles/agents/skills/review/SKILL.md")


@needs("symlinks")
def test_a_link_that_could_not_be_put_back_stays(home):
    (home / PERSONAL).parent.mkdir(parents=True)
    (home / PERSONAL).symlink_to(home.write("other/skillmcp.yaml", "version: 1\n"))
    assert "Remove the link" in home.fails("use", "dotfiles", "--replace")
