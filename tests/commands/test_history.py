"""history: what it lists, what expires, and what only a purge takes."""

import re

import pytest
from support.faults import without_waits
from support.rows import PATCH

from reconciler.engine import journal


@pytest.fixture(autouse=True)
def short_journal(monkeypatch):
    without_waits(monkeypatch)
    monkeypatch.setattr(journal, "ALWAYS_KEPT", 2)
    monkeypatch.setattr(journal, "MOST_KEPT", 4)


def applies(home):
    return home.ok("history", "--format", "json").json["applies"]


def toggle(home, times):
    for number in range(times):
        home.ok("enable" if number % 2 else "disable", "x", "--yes")


@pytest.fixture
def removed(home):
    """A hand-made skill has been removed, as apply 2. Gives what that said."""
    home.skill(".dsh/skills/handmade", body="The only copy.\n")
    home.manifest("mcp: {x: {command: x}}\n")
    home.apply()
    return home.ok("remove", "handmade", "--yes").out


def test_an_empty_history_needs_no_manifest(home):
    assert home.ok("history").out == "Nothing has been applied yet.\n"
    assert applies(home) == []


def test_each_apply_is_listed_with_its_command_and_changes(home, removed):
    toggle(home, 1)
    home.ok("undo", "--yes")
    assert [(one["id"], one["command"]) for one in applies(home)] == [
        (4, "undo 3"),
        (3, "disable x"),
        (2, "remove handmade"),
        (1, "apply"),
    ]
    assert "remove handmade  (holds what you wrote)\n   deleted skill handmade\n" in home.ok("history").out


def test_an_idle_apply_leaves_no_entry(home, removed):
    home.apply()
    assert len(applies(home)) == 2


def test_a_value_from_the_command_line_is_not_journalled(home):
    home.ok("add", "db", "--yes", "--env", "TOKEN=canary", "--", "db", "--password=canary")
    state = [path for path in (home / ".local").rglob("*") if path.is_file()]
    assert {path.parent.name for path in state if b"canary" in path.read_bytes()} == {"secrets"}


def test_a_message_about_a_backup_says_how_to_get_it_back(removed):
    assert "run `skillmcp undo 2`" in removed


def test_what_we_generated_expires_and_the_users_bytes_do_not(home, removed):
    toggle(home, 10)
    assert [one["id"] for one in applies(home)] == [12, 11, 10, 9, 2]
    home.ok("undo", "2", "--yes")
    assert "The only copy." in home.read(".dsh/skills/handmade/SKILL.md")


def test_large_entries_expire_sooner(home, removed, monkeypatch):
    monkeypatch.setattr(journal, "MOST_BYTES_KEPT", 1)
    toggle(home, 4)
    assert [one["id"] for one in applies(home)] == [6, 5, 2]


def test_a_definition_that_remove_took_from_the_manifest_does_not_expire(home):
    home.manifest("mcp:\n  x: {command: x}\n  y: {command: y} # took an hour to get right\n")
    home.apply()
    home.ok("remove", "y", "--yes")
    toggle(home, 10)
    home.ok("undo", "2", "--yes")
    assert "took an hour" in home.read("dotfiles/skillmcp.yaml")


def test_a_purge_says_what_would_be_lost_and_asks_first(home, removed):
    result = home.run("history", "--purge")
    assert result.status == 1
    assert "could no longer put back: skill handmade" in result.out
    assert len(applies(home)) == 2


def test_a_purge_keeps_the_newest_and_numbers_are_not_reused(home, removed):
    toggle(home, 2)
    home.ok("history", "--purge", "--keep", "1", "--yes")
    assert [one["id"] for one in applies(home)] == [4]
    assert "has no apply 2" in home.fails("undo", "2", "--yes")
    home.ok("history", "--purge", "--yes")
    toggle(home, 1)
    assert [one["id"] for one in applies(home)] == [5]
    home.ok("destroy", "--yes")
    assert not (home / ".dsh/skills/handmade").exists()


@pytest.mark.parametrize(
    ("agent", "path", "mark"),
    [("dsh", PATCH, "#"), ("codex", ".codex/config.toml", "#"), ("gemini", ".gemini/settings.json", "//")],
)
def test_a_comment_that_went_with_our_entry_does_not_expire(home, agent, path, mark):
    home.manifest(f"agents: [{agent}]\nmcp: {{x: {{command: x}}, y: {{command: commented, args: [a]}}}}\n")
    home.apply()
    home.write(path, re.sub("commented.*", rf"\g<0> {mark} typed by hand", home.read(path)))
    home.manifest(f"agents: [{agent}]\nmcp: {{x: {{command: x}}}}\n")
    home.apply()
    toggle(home, 10)
    home.ok("undo", "2", "--yes")
    assert "typed by hand" in home.read(path)


def test_a_named_manifest_limits_the_list_and_the_purge(home, removed):
    other = home.write("other/skillmcp.yaml", "mcp: {y: {command: y}}\n")
    home.ok("-f", other, "apply", "--yes")
    assert [one["id"] for one in home.ok("history", "-f", other, "--format", "json").json["applies"]] == [3]
    home.ok("history", "--purge", "--yes", "-f", other)
    toggle(home, 1)
    assert [one["id"] for one in applies(home)] == [4, 2, 1]
