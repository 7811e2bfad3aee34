"""`list`."""

import pytest
from support.listing import furnish


def listed(home, *options, keys=("name", "state", "status", "layer")):
    return [tuple(item[key] for key in keys) for item in home.ok("list", "--format", "json", *options).json["items"]]


def test_list_says_what_is_managed_external_shadowed_or_broken(home):
    furnish(home)
    assert listed(home) == [
        ("bad", "off", "broken", "global"),
        ("deploy", "user only", "managed", "global"),
        ("deploy", "on", "shadowed", "global"),
        ("review", "on", "managed", "global"),
        ("docs", "on", "managed", "global"),
        ("theirs", "on", "external", "global"),
    ]
    assert "review on managed global mine About review." in " ".join(home.ok("list").out.split())


def test_list_follows_the_working_directory_and_the_session(home):
    furnish(home)
    assert ("scratch", "on", "managed", "session:focus") in listed(home, "--session", "focus")
    home.cwd = home / "app"
    assert listed(home, "review")[0] == ("review", "off", "managed", "project:~/app")
    assert listed(home, "docs", keys=("state",)) == [("off",)]


@pytest.mark.parametrize(
    ("query", "names"),
    [("REVIEW", ["review"]), ("about dep", ["deploy"] * 2), (".agents/", ["deploy"]), ("canary", [])],
)
def test_a_query_searches_names_descriptions_and_paths_but_no_secret(home, query, names):
    furnish(home)
    assert [name for name, *_ in listed(home, query)] == names


def test_a_servers_settings_are_masked(home):
    furnish(home)
    for command in ("list", "show theirs"):
        for format in ("text", "json"):
            out = home.ok(*command.split(), "--format", format).out
            assert "--token" in out
            assert "canary" not in out


@pytest.mark.parametrize("command", [["list"], ["show", "x"], ["check"]])
def test_a_mistyped_profile_is_an_error(home, command):
    home.manifest("version: 1\n")
    assert "there is no profile wbe" in home.fails(*command, "--profile", "wbe")
    (home / ".dsh/profiles/own").mkdir(parents=True)
    home.ok("list", "--profile", "own")
