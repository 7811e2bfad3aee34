"""The cache does not grow for ever, and keeps all that a lock on this machine needs."""

import os
import time

import pytest
from support import git_sources
from support.git_server import Lfs, Submodule, gitmodules, skill
from support.git_sources import LOCK, declare, installed, pins

from reconciler.engine import cache_sweep
from reconciler.sources.git import sweep

home, server = git_sources.home, git_sources.server
CACHE = ".cache/skillmcp"
DAY = 24 * 3600


@pytest.fixture
def tools(home, server):
    declare(home, "acme/tools")
    return server.repository("acme/tools", {"a/SKILL.md": skill("a", "First.\n")})


def cached(home):
    """The text of the whole git cache."""
    return b"".join(path.read_bytes() for path in (home / CACHE / "git").rglob("*") if path.is_file())


def commits(home):
    return set(os.listdir(home / CACHE / "git/listings-2"))


def let_days_pass(home, days):
    for path in (home / CACHE).rglob("*"):
        then = path.stat().st_mtime - days * DAY
        os.utime(path, (then, then))


def apply_after(home, *pauses):
    """After each pause, in days, an apply that writes and has nothing to do with any source."""
    for days in pauses:
        let_days_pass(home, days)
        other = home.write("other.yaml", f"mcp: {{x: {{command: x{time.monotonic_ns()}}}}}\n")
        home.ok("apply", "--yes", "-f", other)


def update(home, tools):
    """Returns the commit that was pinned before."""
    home.apply()
    first = pins(home)["s"]["commit"]
    tools.commit({"a/SKILL.md": skill("a", "Second.\n")})
    home.ok("update", "--yes")
    return first


def forget_history(home):
    home.ok("history", "--purge", "--keep", "0", "--yes")


def test_a_commit_that_nothing_needs_goes_after_thirty_days_and_its_files_follow(home, tools):
    first = update(home, tools)
    forget_history(home)
    apply_after(home, 2, 29)
    assert first in commits(home)
    apply_after(home, 2)
    assert commits(home) == {pins(home)["s"]["commit"]}
    assert b"First." in cached(home)
    apply_after(home, 2)
    assert b"First." not in cached(home)
    assert os.listdir(home / CACHE / "git/unused") == []
    home.ok("plan", "--check", "--offline")


def test_a_pin_keeps_its_submodules_plugins_and_lfs_files(home, server, tools):
    vendor = server.repository("acme/vendor").commit({"b/SKILL.md": skill("b"), "b/model": Lfs(b"weights " * 500)})
    server.repository("acme/plugin", {"skills/c/SKILL.md": skill("c")})
    listed = '{"plugins": [{"name": "p", "source": {"source": "github", "repo": "acme/plugin"}}]}'
    parts = {".gitmodules": gitmodules({"vendor": "../vendor.git"}), "vendor": Submodule(vendor)}
    tools.commit(parts | {".claude-plugin/marketplace.json": listed})
    home.apply()
    assert installed(home).keys() == {"a/SKILL.md", "b/SKILL.md", "b/model", "c/SKILL.md"}
    forget_history(home)
    apply_after(home, 2, 40, 2, 40)
    home.ok("plan", "--check", "--locked", "--offline")


def test_the_pin_of_a_manifest_whose_folder_is_away_is_kept(home, tools):
    home.apply()
    forget_history(home)
    (home / "dotfiles").rename(home / "unmounted")
    apply_after(home, 2, 40, 2)
    (home / "unmounted").rename(home / "dotfiles")
    home.ok("plan", "--check", "--locked", "--offline")


def test_the_pin_that_undo_brings_back_is_kept(home, server, tools):
    update(home, tools)
    apply_after(home, 2, 40, 2)
    server.requests.clear()
    home.ok("undo", "2", "--yes")
    assert "First." in installed(home)["a/SKILL.md"]
    home.ok("plan", "--check", "--offline")
    assert server.requests == []


def test_a_destroyed_manifest_keeps_its_pins_while_the_journal_knows_it(home, tools):
    home.apply()
    home.ok("destroy", "--yes")
    apply_after(home, 2, 40, 2)
    home.apply("--offline")


def test_a_lock_with_a_merge_conflict_keeps_both_sides(home, tools):
    first = update(home, tools)
    forget_history(home)
    both = commits(home)
    home.write(LOCK, f'<<<<<<< ours\n{home.read(LOCK)}=======\n"commit": "{first}"\n>>>>>>> theirs\n')
    apply_after(home, 2, 40, 2)
    assert commits(home) == both


def test_use_by_a_manifest_that_was_never_applied_keeps_a_commit(home, tools):
    home.apply()
    planned = home.write("clone/skillmcp.yaml", home.read("dotfiles/skillmcp.yaml"))
    home.write("clone/skillmcp.lock", home.read(LOCK))
    update(home, tools)
    forget_history(home)
    for _ in range(4):
        apply_after(home, 20)
        assert home.run("plan", "--offline", "-f", planned).err.count("not in the cache") == 0
    assert len(commits(home)) == 2


def test_a_fetch_sweeps_and_an_idle_run_does_not(home, server, tools):
    home.apply()
    stray = home.write(f"{CACHE}/git/blobs/{'0' * 40}.1.2.tmp", "left by a run that was killed")
    let_days_pass(home, 2)
    home.ok("plan")
    home.ok("apply", "--yes")
    assert stray.exists()
    declare(home, server.repository("acme/other", {"b/SKILL.md": skill("b")}).url)
    home.ok("plan")
    assert not stray.exists()


def test_it_sweeps_at_most_once_a_day(home, tools):
    home.apply()
    stray = home.write(f"{CACHE}/git/blobs/{'0' * 40}", "of no commit")
    apply_after(home, 0.9)
    assert stray.exists()
    apply_after(home, 0.2)
    assert not stray.exists()


def test_files_that_a_concurrent_fetch_takes_up_again_stay(home, tools, monkeypatch):
    home.apply()
    (home / CACHE / "git/listings-2" / pins(home)["s"]["commit"]).unlink()
    drop = sweep._Sweep.drop_unlisted_files

    def after_another_run(self):
        assert home.spawn("plan", "--check").wait() == 0
        drop(self)

    monkeypatch.setattr(sweep._Sweep, "drop_unlisted_files", after_another_run)
    apply_after(home, 2)
    home.ok("plan", "--check", "--offline")


def test_a_damaged_journal_fails_no_command_and_loses_nothing(home, tools):
    update(home, tools)
    next((home / ".local/state/skillmcp/backups").glob("000002-*/.entry.json")).write_text("{")
    apply_after(home, 2, 40, 2)
    assert len(commits(home)) == 2


@pytest.mark.parametrize("folder", cache_sweep.MOST_FILES)
def test_the_other_folders_keep_their_newest_files(home, folder, monkeypatch):
    monkeypatch.setitem(cache_sweep.MOST_FILES, folder, 3)
    apply_after(home, 0)
    for number in range(6):
        tomorrow = time.time() + DAY + number
        os.utime(home.write(f"{CACHE}/{folder}/{number}", ""), (tomorrow + 2 * DAY,) * 2)
    apply_after(home, 2)
    assert sorted(os.listdir(home / CACHE / folder)) == ["3", "4", "5"]
