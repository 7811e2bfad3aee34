"""Groups, through every command that knows of them."""

import json
import subprocess

import pytest
from support.editing import do
from support.groups import gets, start
from support.home import BIN
from support.rows import MANIFEST, declared, repository

SITE = ("--project", "site")
FRONT = {"react-hooks", "react-tests", "ui", "browser"}
TEXT = """\
skills:
  work/react-*: on
  work/deploy: on
mcp:
  browser: {command: cat}
  db: {command: cat}
groups:
  front: {skills: ["react-*", work/ui], mcp: [browser]}  # for the site
"""
OFF = TEXT.replace("[browser]}", "[browser], enabled: off}")
REST = {"deploy", "db"}


@pytest.mark.parametrize("agent", ["dsh", "claude", "codex", "gemini", "cursor"])
def test_a_group_is_switched_off_globally_and_on_in_a_project(home, agent):
    home.trust_in_codex("site")
    text = start(home, TEXT, agent)
    assert gets(home) == FRONT | REST
    do(home, "disable front")
    do(home, "enable front --project site")
    assert (gets(home), gets(home, *SITE)) == (REST, FRONT | REST)
    do(home, "remove front --project site")
    do(home, "enable front")
    assert home.read(MANIFEST) == text


def test_a_profile_switches_only_the_servers_and_a_session_all(home):
    start(home, TEXT)
    assert "still" not in do(home, "disable front --profile web").text
    do(home, "disable front --session quiet")
    assert gets(home, "--profile", "web") == FRONT - {"browser"} | REST
    assert gets(home, "--session", "quiet") == REST


def test_group_takes_plain_rules_in_so_that_switching_it_works(home):
    start(home, "skills: {work/ui: on, work/deploy: {model: off}}\nmcp: {browser: {command: cat}}\n")
    do(home, "group front ui deploy browser")
    do(home, "group front react-hooks ui")
    assert declared(home)["groups"] == {
        "front": {"skills": ["work/ui", "deploy", "work/react-hooks"], "mcp": ["browser"]}
    }
    everything = {"ui", "deploy (user only)", "react-hooks", "browser"}
    assert gets(home) == everything
    do(home, "disable front")
    assert gets(home) == set()
    do(home, "enable front --project site")
    assert gets(home, *SITE) == everything


def test_extending_a_global_group_in_a_project_keeps_its_members_and_state(home):
    start(home, OFF)
    do(home, "group front db --project site")
    assert (gets(home), gets(home, *SITE)) == (REST, {"deploy"})
    do(home, "enable front --project site")
    assert gets(home, *SITE) == FRONT | REST


def test_a_group_of_one_project_is_switched_there(home):
    start(home, "projects: {~/site: {groups: {front: {skills: [work/ui]}}}}\n")
    do(home, "disable front")
    assert gets(home, *SITE) == set()
    assert "only in project:~/site" in home.fails("enable", "front", "--session", "s", "--yes")


def test_a_member_is_switched_against_its_group(home):
    start(home, OFF.replace("work/deploy: on", "work/deploy: on\n  ui: {model: off}"))
    do(home, "enable browser ui react-hooks")
    assert declared(home)["mcp"]["browser"]["enabled"] == "on"
    assert gets(home) == REST | {"browser", "ui (user only)", "react-hooks"}
    do(home, "enable react-tests --user")
    assert "react-tests (user only)" in gets(home)
    do(home, "enable front")
    assert "still on, by an entry of its own: react-hooks" in do(home, "disable front").text


def test_a_member_that_is_switched_off_and_on_follows_its_group_again(home):
    text = start(home, TEXT)
    for names in ("ui browser react-hooks", "*", "react-*", "work/*"):
        do(home, f"disable {names}")
        assert not gets(home) >= FRONT
        assert names != "*" or gets(home) == set()
        do(home, f"enable {names}")
        assert gets(home) == FRONT | REST
        assert "*" in names or home.read(MANIFEST) == text
    do(home, "disable front")
    assert gets(home) == REST


def test_a_glob_leaves_a_group_off_and_says_so(home):
    start(home, OFF)
    do(home, "disable *")
    assert "skillmcp enable front" in do(home, "enable *").text
    assert gets(home) == REST


def test_switching_a_group_names_the_other_group_that_keeps_a_member_on(home):
    start(home, TEXT + "  web: {mcp: [browser]}\n")
    assert "still on, by group web: browser" in do(home, "disable front --project site").text


def test_flags_and_tools_go_to_the_members(home):
    start(home, TEXT)
    do(home, "disable front --model")
    do(home, "disable front --tool click")
    assert gets(home) == REST | {"browser"} | {f"{name} (user only)" for name in FRONT - {"browser"}}
    assert declared(home)["mcp"]["browser"]["tools"] == {"click": "off"}


def test_a_groups_name_wins_unless_a_kind_is_given(home):
    start(home, TEXT.replace("front:", "db:"))
    do(home, "disable db")
    assert gets(home) == REST
    do(home, "disable db --server")
    assert gets(home) == {"deploy"}


def test_removing_a_group_leaves_its_members_where_they_were_on(home):
    start(home, OFF + "projects: {~/site: {groups: {front: on}}}\n")
    do(home, "remove front")
    assert "groups" not in home.read(MANIFEST)
    assert (gets(home), gets(home, *SITE)) == (FRONT - {"ui"} | REST, FRONT | REST)


def test_a_member_that_is_taken_out_stays_installed(home):
    start(home, TEXT)
    do(home, "group front ui browser --remove")
    do(home, "disable front")
    assert gets(home) == REST | {"ui", "browser"}


@pytest.mark.parametrize("line", ["remove ui", "forget ui", "remove work/ui"])
def test_a_removed_member_leaves_the_list_with_the_comments_of_the_others(home, line):
    group = "groups:\n  g:\n    skills:\n      - work/ui  # first\n      - work/deploy  # second\n"
    text = start(home, group + "projects: {~/site: {groups: {g: off}}}\n")
    do(home, line)
    assert home.read(MANIFEST) == text.replace("      - work/ui  # first\n", "")
    assert (home / ".dsh/skills/ui").exists() == line.startswith("forget")


def test_servers_sources_and_members_of_a_glob_are_removed(home):
    start(home, "mcp: {db: {command: cat}}\ngroups: {g: {skills: [work/*], mcp: [db]}}\n")
    do(home, "remove db")
    do(home, "remove ui")
    assert gets(home) == {"react-hooks", "react-tests", "deploy"}
    do(home, "remove work")
    assert declared(home) == {"agents": ["dsh"], "groups": {"g": {"skills": [], "mcp": []}}}


def test_a_group_moves_and_a_member_that_it_installs_does_not(home):
    start(home, "groups: {g: {skills: [work/ui]}}\n")
    assert "installed by group g" in home.fails("move", "ui", *SITE, "--yes")
    do(home, "move g --project site")
    assert (gets(home), gets(home, *SITE)) == (set(), {"ui"})


def test_a_member_from_a_repository_is_pinned_while_off_and_stays_in_the_group_when_forked(home):
    address = repository(home, "a", "b")
    home.manifest(f"sources: {{far: '{address}'}}\ngroups: {{g: {{skills: [far/a], enabled: off}}}}\n")
    home.apply()
    lock = home.read("dotfiles/skillmcp.lock")
    do(home, "enable g")
    assert (gets(home), home.read("dotfiles/skillmcp.lock")) == ({"a"}, lock)
    home.env["EDITOR"] = "true"
    do(home, "edit a")
    assert declared(home)["groups"] == {"g": {"skills": ["mine/a"]}}
    do(home, "disable g")
    assert gets(home) == set()


def test_a_groups_name_is_completed(home):
    start(home, TEXT)
    for words in ("disable fr", "group ", "run --on fr"):
        line = f"skillmcp {words}"
        env = {"_SKILLMCP_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        done = subprocess.run([BIN / "skillmcp"], env=home.env | env, capture_output=True, text=True, check=True)
        assert done.stdout.split() == ["plain,front"]


def test_undo_takes_back_one_group_and_keeps_later_edits(home):
    text = start(home, TEXT)
    do(home, "disable front")
    do(home, "group back db")
    home.ok("undo", "2", "--yes")
    assert home.read(MANIFEST) == text + "  back: {mcp: [db]}\n"
    assert gets(home) == FRONT | REST


def test_diff_shows_a_group_once_and_a_member_that_stops_following_it(home):
    old = home.write("dotfiles/old.yaml", start(home, OFF))
    do(home, "group front db")
    do(home, "enable browser")
    do(home, "enable front --project site")
    changes = home.ok("diff", old, "--format", "json").json["changes"]
    assert {(change["action"], change["kind"], change["name"]) for change in changes} == {
        ("update", "group", "front"),
        ("create", "group", "front"),
        ("update", "mcp", "browser"),
    }
    assert "front" in home.ok("diff", old, "--format", "markdown").out


def test_show_names_the_group_that_decided_and_lists_a_groups_members(home):
    start(home, OFF + "projects: {~/site: {groups: {front: on}, skills: {react-tests: off}}}\n", "dsh, claude")
    assert "off by `groups.front` in layer global" in home.ok("show", "ui").out
    assert "on by `groups.front` in layer project:~/site" in home.ok("show", "browser", *SITE).out
    assert home.ok("show", "front", *SITE).out.replace(str(home / MANIFEST), "M") == (
        "group front\n"
        "  on in layer project:~/site (M:11)\n"
        "\n"
        "KIND   NAME         DSH  CLAUDE  NOTE\n"
        "skill  react-hooks  on   on\n"
        "skill  react-tests  off  off     by line 11\n"
        "skill  ui           on   on\n"
        "mcp    browser      on   on\n"
    )
    data = home.ok("show", "front", "--format", "json").json
    assert {(member["name"], member["state"]) for member in data["members"]} == {(name, "off") for name in FRONT}


def test_run_switches_a_group_for_one_launch(home):
    start(home, OFF + "  back: {skills: [deploy], mcp: [db]}\n")
    script = "import glob, json, os, sys; top = sys.argv[2]; print(open(top).read(), file=open('seen', 'w'));"
    script += "json.dump(os.listdir(os.path.dirname(os.path.dirname(top)) + '/skills'), open('skills', 'w'))"
    with home.spawn("run", "--on", "front", "--off", "back", "--", home.program("bin/dsh", script)) as launch:
        assert launch.wait() == 0, launch.stderr.read()
    assert set(json.loads(home.read("skills"))) == FRONT - {"browser"}
    overlay = " ".join(home.read("seen").split())
    assert "browser disabled: false" in overlay
    assert "db disabled: true" in overlay
    assert '"off": [deploy]' in overlay


def test_a_member_that_matches_nothing_gets_a_suggestion(home):
    start(home, TEXT.replace('"react-*"', "deplyo").replace("[browser]", "[browsr]"))
    notes = home.ok("plan").text
    assert "Did you mean deploy?" in notes
    assert "Did you mean browser?" in notes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("disable frnt -y", "Did you mean front"),
        ("run --on frnt -- dsh web", "Did you mean front"),
        ("group g deplyo -y", "Did you mean deploy"),
        ("group g work/deplyo -y", "Did you mean work/deploy"),
        ("group g front -y", "is a group"),
        ("group a/b ui -y", "cannot name a group"),
        ("group g ui --profile web -y", "only servers"),
        ("group frnt ui --remove -y", "Did you mean front"),
        ("group front db --remove -y", "does not list db"),
        ("remove front --project site -y", "is not in project"),
    ],
)
def test_a_failed_command_says_why_and_changes_nothing(home, line, message):
    start(home, TEXT)
    assert message in home.fails(*line.split())
