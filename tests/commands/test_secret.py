"""`secret set`, `list` and `remove`."""

import sys
from pathlib import Path

import pytest
from support.home import ECHO, has_mode
from support.rows import PATCH

STORE = ".local/state/skillmcp/secrets"
MANIFEST = """
    agents: [dsh, claude, codex]
    secrets:
      STORED: stored
      FETCHED: {command: [touch, ~/ran]}
    mcp:
      db: {command: run, env: {A: "${STORED}", B: "${FETCHED}", C: "${EXPORTED}"}}
      other: {command: run, env: {A: "${STORED}"}}
    """


def listed(home):
    return {
        one["name"]: (one["from"], one["set"])
        for one in home.ok("secret", "list", "--format", "json").json["variables"]
    }


def test_a_missing_secret_is_one_warning_and_stops_nothing(home):
    home.manifest(MANIFEST)
    home.env["EXPORTED"] = "x"
    said = home.apply().err
    assert (said.count("warning"), "skillmcp secret set STORED" in said) == (1, True)
    home.ok("secret", "set", "STORED", stdin="canary\n")
    assert home.ok("plan").text == "No changes.\n"
    assert not (home / "ran").exists()


def test_list_names_every_variable_and_no_value(home):
    home.manifest(MANIFEST)
    assert listed(home) == {
        "EXPORTED": ("environment", False),
        "FETCHED": ("command", None),
        "STORED": ("stored", False),
    }
    home.ok("secret", "set", "STORED", stdin="canary")
    assert listed(home)["STORED"] == ("stored", True)
    assert "canary" not in home.ok("secret", "list").text


@pytest.mark.parametrize(
    ("typed", "stored"), [("a b\n", "a b"), ("\ufeffa\r\n", "a"), ("a\nb\n\n", "a\nb\n"), (" ${a}$ ", " ${a}$ ")]
)
def test_a_value_is_stored_privately_without_its_last_line_break(home, typed, stored):
    home.manifest(MANIFEST)
    home.ok("secret", "set", "STORED", stdin=typed)
    assert home.read(f"{STORE}/STORED") == stored
    assert has_mode(home / STORE / "STORED", 0o600)


def test_setting_a_variable_of_the_environment_moves_it_to_the_store(home):
    home.manifest('mcp: {db: {command: run, env: {A: "${TOKEN}"}}}')
    home.apply()
    before = home.snapshot()
    assert "--yes" in home.fails("secret", "set", "TOKEN", stdin="canary")
    assert "through the bridge" in home.ok("secret", "set", "TOKEN", "--yes", stdin="canary").out
    assert (home.changes(), listed(home)) == ([], {"TOKEN": ("stored", True)})
    assert "canary" not in home.read(PATCH)
    home.ok("undo", "--yes")
    assert (home.snapshot(), (home / STORE / "TOKEN").exists()) == (before, False)


def test_a_value_that_is_replaced_or_removed_comes_back_with_undo(home):
    home.manifest(MANIFEST)
    home.ok("secret", "set", "STORED", stdin="canary-1")
    for words in (("set", "STORED"), ("remove", "STORED", "--yes")):
        results = home.ok("secret", *words, stdin="canary-2"), home.ok("undo", "--yes"), home.ok("history")
        assert home.read(f"{STORE}/STORED") == "canary-1"
        assert not any("canary" in result.text for result in results)
    home.ok("secret", "set", "STORED", stdin="canary-3")
    assert "has changed since apply 1" in home.run("undo", "1", "--yes").err


def test_the_store_is_out_of_the_reach_of_a_home_that_is_a_repository(home):
    home.git(".", "init")
    home.manifest(MANIFEST)
    home.ok("secret", "set", "STORED", stdin="canary")
    assert ".local" not in home.git(".", "status", "--porcelain", "--untracked-files=all")


@pytest.mark.parametrize(
    ("words", "typed", "message"),
    [
        (["set", "STORED=canary"], "x", "not the name of a variable"),
        (["set", "STORED", "canary"], "x", "Give only the name"),
        (["set", "../canary"], "x", "not the name of a variable"),
        (["set", "STORED"], "\n", "is not empty"),
        (["set", "STORED"], "x" * 70_000, "up to 64 KB"),
        (["set", "FETCHED"], "canary", "comes from a command"),
        (["remove", "STORED", "--yes"], "", "no stored secret STORED"),
    ],
    ids=["pair", "argument", "path", "empty", "long", "command", "absent"],
)
def test_a_slip_is_explained_without_repeating_a_value(home, words, typed, message):
    home.manifest(MANIFEST)
    said = home.fails("secret", *words, stdin=typed)
    assert (message in said, "canary" in said, (home / STORE).exists()) == (True, False, False)


def test_the_servers_of_another_manifest_count_as_users(home):
    home.manifest("version: 1")
    team = home.write("api/skillmcp.yaml", "projects: {.: {}}")
    home.ok("add", "t", "-f", team, "--env", "DB_PASSWORD=Zq8", "--yes", "--", "t")
    assert "DB_PASSWORD is needed by t in ~/api/skillmcp.yaml" in home.ok("secret", "list").out
    assert "~/api/skillmcp.yaml will not start: t" in home.fails("secret", "remove", "DB_PASSWORD")


def test_a_conflict_over_a_secret_sets_its_name_apart(home):
    home.ok("add", "t", "--env", "DB_PASSWORD=Zq8", "--yes", "--", "t")
    home.ok("secret", "set", "DB_PASSWORD", stdin="other")
    assert "! secret DB_PASSWORD" in home.run("undo", "1", "--yes").out


def test_add_writes_in_clear_nothing_that_it_masks_unless_told_to(home):
    words = ("--env", "LICENSE=Zq8-AAAA-BBBB-CCCC", "--yes", "--", "db", "-pZq8g")
    assert "--literal env.LICENSE" in home.ok("add", "one", *words).err
    assert "Zq8" not in home.read("dotfiles/skillmcp.yaml") + home.read(".dsh/cordis.patch.yml")
    home.ok("add", "two", "--literal", "env.LICENSE", *words)
    assert home.read("dotfiles/skillmcp.yaml").count("Zq8") == 1


def test_a_word_among_the_arguments_hides_no_tool(home):
    script = "import sys, echo_mcp; echo_mcp.TOOLS[0]['name'] = sys.argv[1]; echo_mcp.main()"
    server = home.write("server.py", script)
    home.write("echo_mcp.py", Path(ECHO).read_text())
    home.ok("add", "z", "--literal", "args.1", "--yes", "--", sys.executable, server, "keep2")
    assert "tools: keep2" in home.ok("check", "z", "--live").out
