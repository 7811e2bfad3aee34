"""Nothing is written where a folder is away, since the folder would cover it when it comes back."""

import pytest


def take_away(home, folder):
    (home / folder).rename(home / "away")


@pytest.mark.parametrize(
    ("link", "target"), [(".codex", "disk/codex"), (".codex/config.toml", "disk/codex/config.toml")]
)
def test_apply_does_not_write_through_a_link_into_a_folder_that_is_away(home, link, target):
    (home / link).parent.mkdir(exist_ok=True)
    (home / link).symlink_to(home / target)
    home.manifest("agents: [codex]\nmcp: {db: {command: db}}")
    assert f"{link}: this link leads to" in home.fails("apply", "--yes")
    (home / "disk/codex").mkdir(parents=True)
    home.apply()
    assert "[mcp_servers.db]" in home.read("disk/codex/config.toml")


def test_undo_waits_for_a_folder_that_is_away(home):
    home.skill("api/.claude/skills/theirs")
    before = home.read("api/.claude/skills/theirs/SKILL.md")
    home.manifest("agents: [claude]")
    home.ok("remove", "theirs", "--project", "~/api", "--yes")
    take_away(home, "api")
    assert "apply 1 wrote in this folder, which is not there now" in home.fails("undo", "--yes")
    (home / "away").rename(home / "api")
    home.ok("undo", "--yes")
    assert home.read("api/.claude/skills/theirs/SKILL.md") == before


def test_no_manifest_is_started_in_place_of_one_that_is_away(home):
    home.manifest("mcp: {db: {command: db}}")
    home.apply()
    take_away(home, "dotfiles")
    assert "its folder is not there now" in home.fails("disable", "db", "--yes")


def test_a_skill_of_links_into_a_folder_that_is_away_is_still_the_users(home):
    text = home.skill("stow/a", body="Theirs.\n")
    (home / ".cursor/skills/a").mkdir(parents=True)
    (home / ".cursor/skills/a/SKILL.md").symlink_to(text)
    take_away(home, "stow")
    home.skill("dotfiles/skills/a")
    home.manifest("agents: [cursor]\nsources: {mine: ./skills}\nskills: {mine/a: on}")
    before = home.snapshot()
    assert "is not ours" in home.fails("apply", "--yes")
    home.apply("--overwrite", "a")
    home.ok("destroy", "--yes")
    assert home.snapshot() == before
