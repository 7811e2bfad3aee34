"""`use`, for an account that may not make symbolic links."""

import pytest
from support.needs import needs
from support.rows import MANIFEST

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


BROKEN_POINTERS = ["~/".encode("utf-16"), "~/".encode("utf-16-le")]


@pytest.mark.parametrize("content", BROKEN_POINTERS)
def test_a_broken_pointer_stops_only_the_commands_that_would_follow_it(home, content):
    home.write(POINTER, content)
    assert "`skillmcp use PATH`" in home.fails("add", "two", "--yes", "--", "python")
    home.ok("validate", MANIFEST)
    assert home.ok("diff", MANIFEST, MANIFEST).out == "No changes.\n"
    home.ok("plan", "-f", MANIFEST, "--out", "plan.json")
    home.ok("apply", "plan.json", "--yes")
    assert '"one"' in home.read(".claude.json")
    home.cwd = home / "dotfiles"
    assert pending(home) == []


@pytest.mark.parametrize("content", BROKEN_POINTERS)
@pytest.mark.parametrize("has_links", [False, pytest.param(True, marks=needs("symlinks"))])
def test_use_repairs_a_broken_pointer(home, monkeypatch, content, has_links):
    monkeypatch.setattr("reconciler.ops.use.links_available", lambda _machine: has_links)
    home.write(POINTER, content)
    before = home.snapshot()
    home.ok("use", "dotfiles")
    assert pending(home) == ["one"]
    home.ok("undo", "--yes")
    assert home.snapshot() == before
