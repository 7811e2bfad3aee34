"""A warning is said once, and by the commands that it concerns."""

import pytest
from support.home import SYSTEM

from reconciler import ops
from reconciler.core.machine import Machine
from reconciler.ops.toggle import Toggle

MANIFEST = """
    agents: [dsh, claude, codex]
    sources: {mine: ./skills}
    skills:
      mine/*: on
    mcp:
      a: {command: a, env: {KEY: "${KEY}"}}
      b: {command: b, env: {KEY: "${KEY}"}}
      plain: {command: plain}
    projects:
      ~/gone: {mcp: {a: off}}
"""


@pytest.fixture(autouse=True)
def untidy(home):
    for number in range(14):
        home.skill(f"dotfiles/skills/s{number}")
    (home / "api").mkdir()
    home.manifest(MANIFEST)
    home.apply()


def test_an_unset_variable_is_one_warning(home):
    (warning,) = home.ok("plan", "--format", "json").json["warnings"]
    assert "KEY is not set, and is needed by 2 servers (a, b) in dsh, claude, codex" in warning
    assert ".env" not in warning, "that file would serve only one of them"


def test_an_agent_that_has_the_variable_is_not_named(home):
    home.write(".dsh/.env", "KEY=value\n")
    assert "(a, b) in claude, codex\n" in home.ok("plan").err


@pytest.mark.parametrize("options", [["--yes"], ["--no-apply"]])
@pytest.mark.parametrize("command", ["disable s1", "disable plain", "remove plain"])
def test_a_command_is_silent_about_other_things(home, command, options):
    assert home.ok(*command.split(), *options).err == ""


def test_that_holds_for_any_front_end(home):
    machine = Machine(home.env, home=str(home.path), cwd=str(home.cwd), os=SYSTEM, host="test")
    report = ops.preview(ops.open_workspace(machine), Toggle(names=("s1",), on=False)).report
    assert report.changes and not report.warnings and not report.notes


def test_a_command_warns_of_what_it_names_even_if_nothing_changes(home):
    assert "needed by 1 server (a)" in home.ok("enable", "a", "--yes").err


def test_a_command_says_that_its_layer_is_skipped(home):
    assert "project ~/gone is skipped" in home.ok("disable", "plain", "--project", "~/gone", "--yes").err


def test_one_warning_counts_the_skills_and_can_name_them_all(home):
    said = home.ok("disable", "s*", "--project", "api", "--yes").err
    assert said.count("warning:") == 1
    assert "skill s0 off in one project; likewise 13 more skills: s1, s10, s11," in said
    assert "s6 and 3 more" in said
    assert "s6, s7, s8, s9" in home.ok("plan", "--unfold").err
    assert "s6, s7, s8, s9" in home.ok("plan", "--format", "json").out


def test_a_member_of_a_group_is_not_taken_for_edited(home):
    home.manifest(
        'mcp: {hub: {command: hub, env: {KEY: "${UNSET}"}}, db: {command: db}}\ngroups: {all: {mcp: [hub]}}\n'
    )
    assert "UNSET" in home.apply().err
    assert "UNSET" not in home.ok("disable", "db", "--yes").err
