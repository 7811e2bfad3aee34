"""Server rows among other people's rows, layers and manifests. No dsh runs here."""

import shutil

import pytest

HOME, WEB = ".dsh/cordis.patch.yml", ".dsh/profiles/web/cordis.patch.yml"
X = "mcp:\n  x: {command: ours}\n"
X_IN_WEB = "profiles:\n  web:\n    mcp:\n      x: {command: ours}\n"
TEAM = "projects:\n  .:\n    mcp: {db: {command: team-db}}\n"


def row(name, row_id=None, more="", command="theirs"):
    config = f"{{serverName: {name}, transport: stdio, command: {command}}}"
    return f"{{id: {row_id or name}, name: '@deepseek-ai/dsh-mcp-client'{more}, config: {config}}}"


def insert(*rows):
    return "".join(f"- insert: [{one}]\n" for one in rows)


def group(*rows, more=""):
    return f"{{id: group, name: 'cordis:group', group: true{more}, config: [{', '.join(rows)}]}}"


def append(home, path, text):
    home.write(path, home.read(path) + text)


def running(home, folder=".", profile="web"):
    """The command of each server that an agent gets."""
    items = home.ok("list", "--project", folder, "--profile", profile, "--format", "json").json["items"]
    live = [item for item in items if item["state"] == "on" and item["status"] in ("managed", "external")]
    servers = {item["name"]: item["description"] for item in live if item["kind"] == "mcp"}
    assert len(servers) == sum(item["kind"] == "mcp" for item in live)
    return servers


def apply_team(home, folder):
    result = home.ok("apply", "--yes", "-f", home / folder)
    home.ok("plan", "--check", "-f", home / folder)
    return result


@pytest.fixture
def home(home):
    for profile in ("web", "headless"):
        home.write(f".dsh/profiles/{profile}/cordis.patch.yml", "[]\n")
    for folder in ("a", "b"):
        home.git(folder, "init")
    home.manifest("version: 1\n")
    return home


def test_dshs_own_switch_is_shown_and_kept_until_overwritten(home):
    home.manifest(X_IN_WEB)
    home.apply()
    append(home, WEB, "- id: skillmcp-x\n  disabled: true\n")
    assert "dsh's own switch has turned it off" in home.apply().err
    assert running(home) == {}
    home.apply("--overwrite", "x")
    assert running(home) == {"x": "ours"}
    assert home.ok("plan").err == ""


def test_a_switch_that_defeats_the_guard_on_a_variable_is_shown(home):
    home.manifest(X_IN_WEB.replace("ours", "ours, env: {T: '${T}'}"))
    home.apply()
    append(home, WEB, "- id: skillmcp-x\n  disabled: false\n")
    assert "even with a variable unset" in home.ok("plan").err


@pytest.mark.parametrize(("first", "stale", "second"), [(X, WEB, X_IN_WEB), (X, HOME, X_IN_WEB), (X_IN_WEB, WEB, X)])
def test_a_server_that_moves_between_layers_leaves_an_old_switch_behind(home, first, stale, second):
    home.manifest(first)
    home.apply()
    home.write(stale, home.read(stale).replace("[]\n", "") + "- id: skillmcp-x\n  disabled: true\n")
    home.manifest(second)
    home.apply()
    assert running(home) == {"x": "ours"}
    assert running(home, profile="headless") == ({"x": "ours"} if second == X else {})


def test_a_server_moves_through_every_layer_and_leaves_nothing(home):
    before = home.snapshot()
    for text, elsewhere in ((X, True), (X_IN_WEB, True), ("projects:\n  ~/a:\n    mcp: {x: {command: ours}}\n", False)):
        home.manifest(text)
        home.apply()
        assert running(home, "a") == {"x": "ours"}
        assert bool(running(home, "b")) == elsewhere
    home.manifest("version: 1\n")
    home.apply()
    assert home.snapshot() == before


@pytest.mark.parametrize(("theirs", "text", "ours"), [(HOME, X_IN_WEB, WEB), (WEB, X, HOME)])
def test_a_row_of_the_same_name_in_another_layer_is_a_conflict_that_names_both_files(home, theirs, text, ours):
    home.write(theirs, insert(row("x")))
    home.manifest(text)
    said = home.fails("apply", "--yes")
    assert theirs in said
    assert ours in said
    home.apply("--overwrite", "x")
    assert running(home) == {"x": "ours"}


def test_a_row_of_the_same_name_that_is_off_or_in_another_profile_is_left_alone(home):
    home.write(HOME, insert(row("x", more=", disabled: true")))
    home.write(".dsh/profiles/headless/cordis.patch.yml", insert(row("x", "other")))
    home.manifest(X_IN_WEB)
    home.apply()
    assert (running(home), running(home, profile="headless")) == ({"x": "ours"}, {"x": "theirs"})


def test_rows_in_a_group_are_adopted_and_switched(home):
    original = insert(group(row("x", command="ours"), row("y")))
    home.write(HOME, original)
    home.manifest(X + "  y: off\n")
    assert ("adopt", "dsh", "global", "mcp", "x") in home.changes()
    home.apply()
    assert running(home) == {"x": "ours"}
    home.ok("destroy", "--yes")
    assert home.read(HOME) == original


def test_a_group_that_is_off_keeps_its_rows_off_and_that_is_said(home):
    home.write(HOME, insert(group(row("x", command="ours"), row("y"), more=", disabled: true")))
    home.manifest(X + "  y: on\n")
    said = home.apply().err
    assert "server x is off, since dsh's patch has it in a group" in said
    assert "server y stays off" in said
    assert running(home) == {}
    assert "cannot switch it on" in home.fails("run", "--on", "y", "--", "dsh", "web")


def test_of_two_rows_with_one_id_the_last_counts_and_of_two_with_one_name_the_first(home):
    home.write(HOME, insert(row("p", "same"), row("q", "same"), row("r", "r1", command="first"), row("r", "r2")))
    said = home.apply().err
    assert "the id same is repeated" in said
    assert "the serverName r is repeated" in said
    assert running(home) == {"q": "theirs", "r": "first"}


def test_switching_a_name_off_reaches_every_row_that_has_it(home):
    home.write(HOME, insert(row("r", "r1"), row("r", "r2")))
    home.write(WEB, insert(row("r", "r3")))
    home.manifest("mcp: {r: off}\n")
    home.apply()
    assert running(home) == {}


def test_our_row_takes_no_id_that_is_in_use_and_losing_its_own_is_an_error(home):
    home.write(WEB, insert(row("y", "skillmcp-x")))
    home.manifest(X)
    home.apply()
    assert running(home) == {"x": "ours", "y": "theirs"}
    append(home, HOME, insert(row("z", "skillmcp-x-home")))
    assert "is repeated" in home.fails("apply", "--yes")


def test_a_row_that_is_switched_on_is_guarded_against_its_unset_variables(home):
    home.write(HOME, insert(row("x", more=", disabled: true", command='c, env: {T: !!js "`Bearer ${process.env.T}`"}')))
    home.manifest("mcp: {x: on}\n")
    home.apply()
    assert "!process.env.T" in home.read(HOME)


def test_a_profile_switches_a_row_of_the_home_patch_for_itself_alone(home):
    home.write(HOME, insert(row("x"), row("y", more=", disabled: true")))
    home.manifest("profiles:\n  web:\n    mcp: {x: off, y: on}\n")
    home.apply()
    assert (running(home), running(home, profile="headless")) == ({"y": "theirs"}, {"x": "theirs"})


def test_a_plugins_rows_can_be_switched_but_never_replaced(home):
    home.write(".dsh/profiles/web/package.json", '{"dsh": {"profile": {"bundles": ["plugin", "missing"]}}}')
    home.write(".dsh/profiles/web/node_modules/plugin/package.json", '{"dsh": {"bundle": {"patch": "rows.yml"}}}')
    rows = insert(row("x"), row("y").replace("id: y, ", ""))
    bundle = home.write(".dsh/profiles/web/node_modules/plugin/rows.yml", rows)
    assert running(home) == {"x": "theirs", "y": "theirs"}
    home.manifest(X)
    assert "a plugin of profile web" in home.fails("apply", "--yes", "--overwrite", "x")
    home.manifest("mcp: {x: off, y: off}\n")
    home.apply()
    assert running(home) == {}
    assert bundle.read_text() == rows


def test_a_projects_server_stands_in_for_a_foreign_one_only_there(home):
    home.write(HOME, insert(row("db")))
    home.manifest("projects:\n  ~/a:\n    mcp: {db: {command: ours}}\n")
    assert "runs as db-a" in home.apply().out
    assert (running(home, "a"), running(home, "b")) == ({"db-a": "ours"}, {"db": "theirs"})


def test_projects_with_one_folder_name_get_different_valid_server_names(home):
    name, folders = "n" * 32, ["one/api", "two/api", "日本語"]
    for folder in folders:
        (home / folder).mkdir(parents=True)
    home.manifest("projects:\n" + "".join(f"  ~/{f}:\n    mcp: {{{name}: {{command: {f}}}}}\n" for f in folders))
    home.apply()
    assert [list(running(home, folder).values()) for folder in folders] == [[folder] for folder in folders]


@pytest.mark.parametrize("moved", [True, False])
def test_a_project_that_is_gone_loses_its_servers_without_an_error(home, moved):
    home.skill(".agents/skills/loud")
    text = "projects:\n  ~/a:\n    skills: {loud: off}\n    mcp: {db: {command: ours}}\n"
    home.manifest(text)
    home.apply()
    (home / "a").rename(home / "c") if moved else shutil.rmtree(home / "a")
    assert "is skipped" in home.apply().err
    assert [path for path in ("a", HOME, ".dsh/skillmcp") if (home / path).exists()] == []
    if moved:
        home.manifest(text.replace("~/a", "~/c"))
        home.apply()
        assert (running(home, "c"), running(home, "b")) == ({"db": "ours"}, {})


@pytest.mark.parametrize("personal", ["version: 1\n", "mcp: {db: {command: mine}}\n"])
@pytest.mark.parametrize("then", [TEAM, TEAM.replace("{db: {", "{db: off, other: {")])
def test_a_team_repository_that_moves_keeps_its_servers_to_itself(home, personal, then):
    home.manifest(personal)
    home.apply()
    outside = running(home, "b")
    home.write("a/skillmcp.yaml", TEAM)
    apply_team(home, "a")
    (home / "a").rename(home / "c")
    home.write("c/skillmcp.yaml", then)
    apply_team(home, "c")
    assert list(running(home, "c").values()) == ["team-db"]
    assert running(home, "b") == outside
    assert home.changes() == []


def test_two_clones_of_a_team_repository_and_a_personal_project_each_have_their_own(home):
    (home / "c").mkdir()
    home.manifest("mcp: {'*': off}\nprojects:\n  ~/c:\n    mcp: {db: {command: mine}}\n")
    home.apply()
    for folder in ("a", "b"):
        home.write(f"{folder}/skillmcp.yaml", TEAM.replace("team-db", folder))
        apply_team(home, folder)
    assert home.changes() == []
    home.ok("plan", "--check", "-f", home / "a")
    assert [list(running(home, folder).values()) for folder in ("a", "b", "c", ".")] == [["a"], ["b"], ["mine"], []]


def test_a_team_switches_a_members_server_on_for_its_project_alone(home):
    home.manifest("mcp:\n  x: {command: ours, enabled: false}\n")
    home.apply()
    home.write("a/skillmcp.yaml", "projects:\n  .:\n    mcp: {x: on}\n")
    apply_team(home, "a")
    assert home.apply().err == ""
    assert (running(home, "a"), running(home, "b")) == ({"x": "ours"}, {})


def test_with_the_ledger_lost_project_rows_are_adopted_as_they_stand(home):
    home.manifest(X + "projects:\n  ~/a:\n    mcp: {x: {command: a}, db: {command: db}}\n")
    home.apply()
    shutil.rmtree(home / ".local")
    assert {action for action, *_ in home.changes()} == {"adopt"}


def test_a_command_leaves_pending_changes_to_other_projects_servers_pending(home):
    home.manifest(X + "projects:\n  ~/a:\n    mcp: {db: {command: db}}\n")
    home.apply()
    home.manifest(X + "projects:\n  ~/a:\n    mcp: {x: off}\n")
    home.ok("disable", "x", "--project", "b", "--yes")
    assert [set(running(home, folder)) for folder in ("a", "b", ".")] == [{"db", "x"}, set(), {"x"}]
    home.apply()
    assert [set(running(home, folder)) for folder in ("a", "b", ".")] == [set(), set(), {"x"}]


def test_a_command_that_needs_the_plugin_brings_it_while_other_uses_are_pending(home):
    home.manifest(X)
    home.apply()
    home.manifest(X + "projects:\n  ~/a:\n    mcp: {x: off}\n")
    home.ok("disable", "x", "--project", "b", "--yes")
    assert (home / ".dsh/skillmcp/skillmcp_scope/scope.mjs").is_file()
    assert (running(home, "a"), running(home, "b")) == ({"x": "ours"}, {})


def test_a_command_that_writes_a_pending_project_server_keeps_it_to_its_project(home):
    home.manifest("projects:\n  ~/a:\n    mcp: {db: {command: old}}\n")
    home.ok("add", "db", "--project", "a", "--overwrite", "db", "--yes", "--", "new")
    assert (running(home, "a"), running(home, "b")) == ({"db": "new"}, {})


def test_a_command_about_something_else_leaves_the_plugins_row_alone(home):
    home.manifest("projects:\n  ~/a:\n    mcp: {db: {command: db}}\n")
    pending = home.changes()
    home.ok("add", "x", "--yes", "--", "ours")
    assert home.changes() == pending


def test_when_selects_servers_and_the_plan_says_why_one_goes(home):
    home.manifest("""
        mcp:
          work: {command: work, when: {env: AT_WORK}}
          anywhere: {command: global, when: {host: "*", os: [linux, macos, windows]}}
          nowhere: {command: nowhere, when: {host: no-such-host}}
        projects:
          ~/a:
            mcp:
              anywhere: {command: project, when: {env: AT_WORK}}
        """)
    home.env["AT_WORK"] = "1"
    home.apply()
    assert running(home, "a") == {"work": "work", "anywhere-a": "project"}
    del home.env["AT_WORK"]
    assert home.apply().out.count("AT_WORK is not set") == 2
    assert running(home, "a") == {"anywhere": "global"}


def test_a_personal_server_takes_its_name_from_a_teams_only_when_asked(home):
    home.write("a/skillmcp.yaml", TEAM)
    apply_team(home, "a")
    home.manifest("mcp: {db: {command: mine}}\n")
    assert "a/skillmcp.yaml" in home.fails("apply", "--yes")
    home.apply("--overwrite", "db")
    assert "another manifest hides it" in home.ok("plan").err
    apply_team(home, "a")
    assert (running(home, "a"), running(home, "b")) == ({"db-a": "team-db"}, {"db": "mine"})
    assert home.ok("plan").err == ""
