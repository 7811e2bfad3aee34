"""What words and globs at the top of OpenCode's `permission` do to skills."""

import json
import re

import pytest
from support.real_agents import real_agents

USER, TEAM = ".config/opencode/opencode.json", "api/opencode.json"
BOTH = {"one", "two"}
CASES = [
    ({"permission": "deny"}, {}, set()),
    ({"permission": "ask"}, {}, BOTH),
    ({"permission": {"skill": "deny"}}, {}, set()),
    ({"permission": {"skill": "ask"}}, {}, BOTH),
    ({"permission": {"*": "deny"}}, {}, set()),
    ({"permission": {"*": "deny", "skill": {"one": "allow"}}}, {}, {"one"}),
    ({"permission": {"skill": {"one": "allow"}, "*": "deny"}}, {}, set()),
    ({"permission": {"skill": {"one": "deny"}, "*": "allow"}}, {}, BOTH),
    ({"permission": {"sk?l*": {"t*": "deny"}, "bash": "deny"}}, {}, {"one"}),
    ({"tools": {"skill": False}}, {}, set()),
    ({"permission": "deny"}, {"permission": {"skill": {"one": "allow"}}}, {"one"}),
    ({"permission": {"skill": {"one": "deny"}}}, {"permission": "allow"}, BOTH),
    ({"permission": {"skill": "deny"}}, {"permission": {"skill": {"one": "allow"}}}, BOTH),
    ({"permission": {"skill": {"one": "deny"}}}, {"permission": {"skill": "ask"}}, BOTH),
]
"""The global settings, the project's, and the skills that the model gets in the project."""


@pytest.fixture(params=["list", pytest.param("real", marks=pytest.mark.clients)])
def offered(home, request):
    """Gives the skills that `list` says are on in a folder. With the real agent, it checks them against the model's."""
    for name in BOTH:
        home.skill(f".agents/skills/{name}")
    home.manifest("agents: [opencode]\n")

    def listed(folder="api"):
        items = home.ok("list", "--project", home / folder, "--format", "json").json["items"]
        return {item["name"] for item in items if (item["agent"], item["state"]) == ("opencode", "on")}

    def checked(folder="api"):
        assert agents.turn("opencode", folder).skills == listed(folder)
        return listed(folder)

    if request.param == "list":
        home.git("api", "init")
        (home / "elsewhere").mkdir()
        yield listed
        return
    with real_agents(home) as agents:
        agents.set_up("opencode")
        yield checked


def write(home, user, team):
    """With the key that OpenCode would otherwise add."""
    files = {USER: user, TEAM: team}
    return {path: home.write(path, json.dumps({"$schema": "x", **data})).read_bytes() for path, data in files.items()}


@pytest.mark.parametrize(("user", "team", "expected"), CASES)
def test_a_project_switches_one_skill_and_every_setting_stays(home, offered, user, team, expected):
    originals = write(home, user, team)
    assert offered() == expected
    command = "disable" if "one" in expected else "enable"
    assert "has no way" not in home.ok(command, "one", "--project", "api", "--yes").err
    assert offered() == expected ^ {"one"}
    assert home.changes() == []
    assert {path: (home / path).read_bytes() for path in originals} == originals


@pytest.mark.parametrize(("user", "expected"), [(user, on) for user, team, on in CASES[2:] if not team])
def test_a_global_switch_goes_behind_the_users_rules(home, offered, user, expected):
    originals = write(home, user, {})
    assert "has no way" not in home.ok("disable" if "one" in expected else "enable", "one", "--yes").err
    assert offered() == expected ^ {"one"}
    assert home.changes() == []
    home.ok("destroy", "--yes")
    assert (home / USER).read_bytes() == originals[USER]


def test_one_apply_is_enough_where_a_global_switch_moves_the_key_before_a_projects_glob(home, offered):
    write(home, {}, {"permission": "allow"})
    home.manifest("agents: [opencode]\nskills: {one: off}\nprojects: {~/api: {skills: {two: off}}}\n")
    home.apply()
    assert offered("elsewhere") == {"two"}
    assert "two" not in offered()


@pytest.mark.parametrize(("word", "command"), [("deny", "enable"), ("allow", "disable"), ("ask", "disable")])
def test_one_word_in_the_file_that_would_take_the_switch_stays_and_the_advice_works(home, offered, word, command):
    originals = write(home, {"permission": word}, {})
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".agents/skills").rename(home / ".claude/skills")
    home.manifest("agents: [claude, opencode]\n")
    said = home.ok(command, "one", "--agent", "opencode", "--yes").err
    assert f"since `permission` in ~/{USER} is not a map" in said
    assert (home / USER).read_bytes() == originals[USER]
    write(home, json.loads("{" + re.search(r'"permission": \{.*\}', said)[0] + "}"), {})
    assert home.apply().err == ""
    assert offered() == ({"one"} if command == "enable" else {"two"})


def test_words_under_both_keys_that_could_take_the_switch_stay(home):
    originals = write(home, {"permission": {"skill": "allow", "skill *": "ask"}}, {})
    home.skill(".agents/skills/one")
    home.manifest("agents: [opencode]\nskills: {one: off}\n")
    assert "would replace or reorder your own" in home.apply().err
    assert (home / USER).read_bytes() == originals[USER]


def test_a_broken_file_is_reported_as_that(home):
    home.write(USER, '{"permission": ')
    home.skill(".agents/skills/one")
    home.manifest("agents: [opencode]\nskills: {one: off}\n")
    said = home.fails("plan")
    assert f"{USER}:1" in said
    assert "has no way" not in said


def test_show_names_the_file_with_the_word(home):
    write(home, {"permission": "deny"}, {})
    home.skill(".agents/skills/one")
    home.manifest("agents: [opencode]\n")
    said = home.ok("show", "one", "--project", "api").text
    assert "a setting of OpenCode makes it off" in said
    assert USER in said
