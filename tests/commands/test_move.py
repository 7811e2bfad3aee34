"""`move`."""

import pytest
from support.editing import STYLES, do, refusal, start
from support.rows import MANIFEST, states


@pytest.mark.parametrize("style", ["block", "four spaces", "crlf"])
def test_an_entry_moves_with_its_comments(home, style):
    start(home, STYLES[style])
    do(home, "move a --project app")
    assert [line.strip() for line in home.read(MANIFEST).partition("~/app:")[2].split("\n")][1:5] == [
        "mcp:",
        "# about a",
        "a:",
        "command: srv  # why",
    ]
    assert (states(home).get("a"), states(home, "--project", "app")["a"]) == ("off", "on")
    do(home, "move a --from project:app")
    assert sorted(home.read(MANIFEST).split()) == sorted(STYLES[style].split())


def test_a_skill_moves_out_of_a_glob_with_its_flags_and_on_again(home):
    (home / "other").mkdir()
    start(home, "sources: {mine: ./skills}\nskills: {mine/*: {model: off}}\n")
    do(home, "move one --project app")
    do(home, "move one --project other")
    assert [states(home, "--project", folder) for folder in (".", "app", "other")] == [{}, {}, {"one": "user only"}]


def test_move_refuses_to_replace_a_definition_or_to_guess(home):
    start(home, "mcp: {a: {command: x}}\nprofiles: {web: {mcp: {a: {command: y}}}}\n")
    assert "already" in home.fails("move", "a", "--profile", "web", "--yes")
    assert "--from" in home.fails("move", "a", "--project", "app", "--yes")


@pytest.mark.parametrize(("line", "message"), [("move -y taken --project app", "skillmcp import taken")])
def test_a_failed_command_says_why_and_changes_nothing(home, line, message):
    assert message in refusal(home, line)
