"""Records outlive a folder that is away for a while, as on a disk that is not mounted."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def away(home, folder):
    (home / folder).rename(home / "tmp/away")
    yield
    assert not (home / folder).exists()
    (home / "tmp/away").rename(home / folder)


@pytest.fixture
def before(home):
    """The home before the first apply."""
    home.skill("dotfiles/skills/a")
    home.skill("disk/skills/theirs")
    home.skill("disk/api/.claude/skills/local")
    (home / ".agents").mkdir()
    (home / ".agents/skills").symlink_to(home / "disk/skills")
    home.manifest("""
        agents: [dsh, claude]
        sources: {mine: ./skills}
        skills: {theirs: {enabled: off, agents: [dsh]}}
        projects:
          ~/disk/api: {skills: {mine/a: on, local: off}, mcp: {db: {command: db}}}
        """)
    snapshot = home.snapshot()
    home.apply()
    return snapshot


@pytest.mark.parametrize("folder", ["disk", "disk/api", "disk/skills", "disk/skills/theirs"])
def test_an_apply_during_an_absence_forgets_nothing(home, before, folder):
    applied = home.snapshot()
    with away(home, folder):
        home.apply()
    home.apply()
    assert home.snapshot() == applied
    home.ok("destroy", "--yes")
    assert home.snapshot() == before


def test_destroy_names_what_it_cannot_reach_and_finishes_later(home, before):
    with away(home, "disk"):
        assert "is left for later" in home.ok("destroy", "--yes").err
    home.ok("destroy", "--yes")
    assert home.snapshot() == before


def test_a_folder_of_our_own_making_that_was_deleted_is_not_waited_for(home, before):
    shutil.rmtree(home / "disk/api/.dsh")
    assert "left for later" not in home.ok("destroy", "--yes").err
    assert home.snapshot() == before
