"""A project's server stays in its project when we stop managing it, and a plan says what the plugin will do."""

import sys

import pytest
from support.dsh_probe import Probe
from support.home import ECHO
from support.rows import row

PATCH = ".dsh/cordis.patch.yml"
DB = f"db: {{command: {sys.executable}, args: [{ECHO}]}}"


@pytest.fixture
def home(home):
    for folder in ("a/inner", "b"):
        (home / folder).mkdir(parents=True)
    home.manifest(f"projects:\n  ~/a:\n    mcp:\n      {DB}\n")
    home.apply()
    return home


def reach(home, name="db"):
    """The folders in which dsh has this server."""

    def has(folder):
        items = home.ok("list", "--project", folder, "--format", "json").json["items"]
        return any(item["name"] == name and item["state"] == "on" for item in items)

    return list(filter(has, (".", "a", "a/inner", "b")))


def test_a_forgotten_server_stays_in_its_project_through_later_applies_and_destroy(home):
    home.ok("forget", "db", "--yes")
    assert (reach(home), home.changes()) == (["a", "a/inner"], [])
    home.manifest("mcp: {gh: {command: x}}\nprojects: {'~/b': {mcp: {gh: off}}}\n")
    home.apply()
    assert (reach(home), reach(home, "gh")) == (["a", "a/inner"], [".", "a", "a/inner"])
    home.manifest("agents: [claude]\n")
    home.apply()
    home.ok("destroy", "--yes")
    with Probe(home, "headless") as dsh:
        assert [dsh.snapshot(folder).servers for folder in ("a/inner", "b")] == [{"db"}, set()]


def test_forgetting_leaves_other_pending_changes_pending(home):
    home.manifest(home.read("dotfiles/skillmcp.yaml") + "  ~/b:\n    mcp: {new: {command: x}}\n")
    home.ok("forget", "db", "--yes")
    assert (reach(home), reach(home, "new")) == (["a", "a/inner"], [])
    home.apply()
    assert (reach(home), reach(home, "new")) == (["a", "a/inner"], ["b"])


def test_an_adopted_server_stays_in_its_project_after_destroy(home):
    text = home.read("dotfiles/skillmcp.yaml")
    home.ok("forget", "db", "--yes")
    home.manifest(text)
    assert ("adopt", "dsh", "project:~/a", "mcp", "db") in home.changes()
    home.apply()
    assert "released" not in home.read(PATCH)
    home.ok("destroy", "--yes")
    assert reach(home) == ["a", "a/inner"]


@pytest.mark.parametrize("command", ["disable one --project b", "move one --project a"])
def test_destroy_gives_a_row_of_the_users_own_back_to_every_project(home, command):
    home.ok("destroy", "--yes")
    home.manifest("version: 1\n")
    home.write(PATCH, row("one", command="one"))
    home.ok("import", "--yes")
    home.apply()
    home.ok(*command.split(), "--yes")
    assert "b" not in reach(home, "one")
    home.ok("destroy", "--yes")
    assert home.read(PATCH) == row("one", command="one")
    assert not (home / ".dsh/skillmcp").exists()


def test_a_switch_reveals_a_forgotten_server_only_while_it_is_there(home):
    home.ok("forget", "db", "--yes")
    home.manifest("projects: {'~/b': {mcp: {db: on}}}\n")
    home.apply()
    assert reach(home) == ["a", "a/inner", "b"]
    home.manifest("version: 1\n")
    home.apply()
    assert reach(home) == ["a", "a/inner"]


def test_the_plugin_goes_with_the_last_forgotten_row(home):
    home.ok("forget", "db", "--yes")
    home.write(PATCH, home.read(PATCH).replace("serverName: db", "serverName: other"))
    home.apply()
    assert "scope" not in home.read(PATCH)
    assert not (home / ".dsh/skillmcp").exists()


def test_a_plan_names_each_server_that_is_hidden_or_exposed(home):
    home.manifest("mcp: {gh: {command: x}}\nprojects: {'~/b': {mcp: {gh: off}}}\n")
    plan = home.ok("plan").out
    assert f"+ hides gh in {home / 'b'}" in plan
    assert f"- keeps db to {home / 'a'}" in plan
    home.apply()
    home.manifest("mcp: {gh: {command: x}}\n")
    assert f"- hides gh in {home / 'b'}" in home.ok("plan").out


def test_a_plan_shows_the_paths_of_changes_that_share_a_name(home):
    home.manifest("mcp: {gh: {command: x}}\n")
    home.apply()
    home.env["DSH_HOME"] = str(home / "other")
    home.apply()
    plan = home.ok("destroy", "--yes").out
    assert f"at {home / PATCH}" in plan
    assert f"at {home / 'other/cordis.patch.yml'}" in plan


def test_removing_what_is_not_ours_shows_its_path(home):
    folder = home.skill(".agents/skills/theirs").parent
    assert f"at {folder}" in home.ok("remove", "theirs", "--yes").out
