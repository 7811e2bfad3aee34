"""`enable` and `disable`."""

import pytest
from support.editing import BLOCK, do, refusal, start
from support.rows import MANIFEST, declared, states


def test_flags_are_switched_one_at_a_time(home):
    start(home)
    steps = [("disable one --model", "user only"), ("disable one --user", "off"), ("enable one --model", "model only")]
    for line, state in [*steps, ("enable one", "on"), ("disable one", "off"), ("enable one --user", "user only")]:
        do(home, line)
        assert states(home).get("one", "off") == state, line


def test_a_glob_beats_earlier_switches_in_its_layer(home):
    home.skill(".dsh/skills/other")
    start(home)
    for line in ("disable *", "enable one", "enable o*", "disable *"):
        do(home, line)
    assert set(states(home).values()) == {"off"}
    do(home, "enable *")
    assert states(home) == dict.fromkeys(("a", "one", "other"), "on")


@pytest.mark.parametrize("layer", [("--project", "app"), ("--session", "review"), ("--profile", "web")])
def test_a_layer_option_switches_that_layer_alone(home, layer):
    start(home)
    names = ["a"] if "--profile" in layer else ["a", "one"]
    home.ok("disable", *names, *layer, "--yes")
    assert states(home) == {"a": "on", "one": "on"}
    assert [name for name, state in states(home, *layer).items() if state == "off"] == names[::-1]


def test_enable_installs_a_skill_that_only_another_project_has(home):
    start(home, "sources: {mine: ./skills}\nprojects: {~/app: {skills: {mine/one: on}}}\n")
    do(home, "enable one")
    assert states(home) == {"one": "on"}


def test_a_switch_goes_to_the_only_layer_that_has_the_thing(home):
    start(home, "sources: {m: ./skills}\nprojects: {~/app: {skills: {m/one: on}, mcp: {db: {command: db}}}}\n")
    do(home, "disable db one")
    assert "on" not in states(home, "--project", "app").values()
    do(home, "enable db")
    assert states(home, "--project", "app") == {"db": "on"}


def test_a_name_of_both_kinds_needs_a_flag(home):
    start(home, BLOCK.replace("  a:", "  one:"))
    assert "--skill or --server" in home.fails("disable", "one", "--yes")
    do(home, "disable one --server")
    assert declared(home)["mcp"]["one"]["enabled"] == "off"


def test_disable_then_enable_keeps_a_skill_from_the_model(home):
    home.skill("dotfiles/skills/a")
    before = home.manifest(
        "sources: {mine: ./skills}\nskills:\n  mine/a: {model: off}  # never by itself\n"
    ).read_text()
    home.apply()
    home.ok("disable", "a", "--yes")
    assert not (home / ".dsh/skills/a").exists()
    home.ok("enable", "a", "--yes")
    assert home.read(MANIFEST) == before
    assert "disable-model-invocation: true" in home.read(".dsh/skills/a/SKILL.md")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("disable a", "--yes"),
        ("disable -y onee", "Did you mean one"),
        ("disable -y a onee", "onee"),
        ("disable -y one --profile web", "only servers"),
        ("disable -y a --model", "no skill a"),
        ("disable -y a --project app --profile web", "more than one layer"),
        ("disable -y a --project absent", "not a folder"),
        ("enable -y mine/absent", "absent"),
        ("enable -y absent/one", "unknown source"),
    ],
)
def test_a_failed_command_says_why_and_changes_nothing(home, line, message):
    assert message in refusal(home, line)
