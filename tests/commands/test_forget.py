"""`forget`."""

import pytest
from support.editing import do, refusal, start
from support.rows import states


@pytest.mark.parametrize("name", ["a", "one"])
def test_forget_leaves_the_thing_in_place_for_good(home, name):
    start(home)
    do(home, f"forget {name}")
    home.ok("destroy", "--yes")
    assert states(home) == {name: "on"}


def test_forget_with_a_deleted_manifest_only_releases(home):
    path = home.manifest("mcp: {x: {command: cat}, y: {command: cat}}\n")
    home.apply()
    path.unlink()
    before = home.snapshot()
    home.ok("forget", "x", "--yes")
    assert home.snapshot() == before
    home.ok("destroy", "--yes")
    assert [
        item["name"] for item in home.ok("list", "--format", "json", "-f", home.manifest("version: 1")).json["items"]
    ] == ["x"]


@pytest.mark.parametrize(("line", "message"), [("forget -y taken", "not managed")])
def test_a_failed_command_says_why_and_changes_nothing(home, line, message):
    assert message in refusal(home, line)
