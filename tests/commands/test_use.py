"""`use`."""

import pytest
from support.needs import needs

PERSONAL = ".config/skillmcp/skillmcp.yaml"


@pytest.fixture(autouse=True)
def dotfiles(home):
    del home.env["SKILLMCP_MANIFEST"]
    home.skill("dotfiles/skills/review")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/*: on}\n")


def test_commands_find_the_manifest_until_that_is_undone(home):
    before = home.snapshot()
    assert "Using ~/dotfiles/skillmcp.yaml" in home.ok("use", "dotfiles").out
    assert home.changes() == [("create", "dsh", "global", "skill", "review")]
    home.ok("use", "dotfiles/skillmcp.yaml")
    assert home.ok("history").out.count(" use") == 1
    home.ok("undo", "--yes")
    assert home.snapshot() == before


def test_a_manifest_at_the_personal_path_is_never_lost(home):
    home.write(PERSONAL, "# mine\nversion: 1\n")
    before = home.snapshot()
    assert "--replace" in home.fails("use", "dotfiles", "--yes")
    assert "Backups are in" in home.ok("use", "dotfiles", "--replace").out
    assert home.changes()
    home.ok("undo", "--yes")
    assert home.snapshot() == before


@needs("symlinks")
def test_a_link_moves_to_another_manifest_and_back(home):
    home.ok("use", "dotfiles")
    home.apply()
    home.write("other/skillmcp.yaml", "version: 1\n")
    assert "destroy -f ~/dotfiles/skillmcp.yaml" in home.ok("use", "other").err
    assert (home / PERSONAL).resolve() == home / "other/skillmcp.yaml"
    home.ok("undo", "--yes")
    assert (home / PERSONAL).resolve() == home / "dotfiles/skillmcp.yaml"


def test_only_a_valid_manifest_is_used(home):
    assert "no manifest" in home.fails("use", "nowhere")
    home.manifest("skils: {}\n")
    assert "skillmcp.yaml:1" in home.fails("use", "dotfiles")
