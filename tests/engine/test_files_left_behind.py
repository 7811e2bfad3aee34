"""The private files that `import` leaves in an agent's folder keep serving the skill, or no copy links to them."""

import pytest
from support.faults import without_waits
from support.needs import needs


@pytest.fixture(autouse=True)
def _no_waits(monkeypatch):
    without_waits(monkeypatch)


def give_to_both_agents(home):
    home.manifest("agents: [dsh, claude]\nsources: {mine: ./skills}\nskills: {mine/a: on}")


def test_a_private_file_in_a_linked_folder_outlasts_that_link(home):
    home.skill("stow/a")
    home.write("stow/a/docs/guide.md", "Guide.\n")
    home.write("stow/a/docs/diary.md", "Diary.\n").chmod(0o600)
    (home / ".dsh/skills/a").mkdir(parents=True)
    for name in ("SKILL.md", "docs"):
        (home / ".dsh/skills/a" / name).symlink_to(home / "stow/a" / name)
    home.manifest("version: 1\n")
    home.ok("import", "a", "--yes")
    give_to_both_agents(home)
    home.write("dotfiles/skills/a/docs/guide.md", "Newer.\n")
    before = home.snapshot()
    home.apply()
    assert [home.read(f"{agent}/skills/a/docs/diary.md") for agent in (".dsh", ".claude")] == ["Diary.\n"] * 2
    home.ok("undo", "--yes")
    assert home.snapshot() == before


@pytest.fixture
def imported(home):
    """From dsh's root, where its .env stays and which the manifest no longer manages."""
    home.skill(".dsh/skills/a")
    home.write(".dsh/skills/a/.env", "A=1\n")
    home.manifest("version: 1\n")
    home.ok("import", "a", "--yes")
    home.ok("destroy", "--yes")


@needs("symlinks")
def test_overwriting_the_folder_leaves_them_in_it(home, imported):
    home.skill(".dsh/skills/a", body="Edited.\n")
    give_to_both_agents(home)
    home.apply("--overwrite", "a")
    assert home.read(".claude/skills/a/.env") == "A=1\n"


@needs("symlinks")
def test_a_link_to_another_source_does_not_replace_the_folder(home, imported):
    home.skill("library/a", body="Other.\n")
    home.manifest("""
        agents: [dsh, claude]
        sources: {mine: ./skills, lib: ~/library}
        skills: {mine/a: {agents: [claude]}, lib/a: {agents: [dsh]}}
        """)
    home.apply("--overwrite", "a")
    assert home.read(".claude/skills/a/.env") == "A=1\n"


@needs("symlinks")
def test_no_copy_links_to_a_file_that_the_same_apply_removes(home, imported):
    home.skill("library/a", body="Other.\n")
    home.write("library/a/.env", "A=2\n")
    home.manifest("sources: {lib: ~/library}\nskills: {lib/a: on}")
    home.apply("--overwrite", "a")
    home.manifest("agents: [claude]\nsources: {mine: ./skills}\nskills: {mine/a: on}")
    home.apply()
    assert (home / ".claude/skills/a").is_symlink()
