"""An edit plans only once the skills that it has nothing to do with, and comes to the same plan."""

import pytest

from reconciler.desired.skills import planner
from reconciler.engine import untouched_skills

MANIFEST = """\
agents: [dsh, claude, codex, cursor]
sources: {mine: ./skills}
groups: {pair: {skills: [mine/two, mine/three]}}
skills:
  mine/*: on
  mine/four: {model: off}
  theirs: off
mcp: {db: {command: db}}
projects:
  ~/api: {skills: {five: off}}
"""
EDITS = [
    "disable one",
    "disable 'mine/t*'",
    "disable pair",
    "enable four",
    "disable one --agent claude",
    "disable one --project ~/api",
    "enable five --project ~/api",
    "enable theirs",
    "disable db",
    "remove db",
    "add extra -- true",
]


@pytest.fixture
def lived_in(home):
    for name in ("one", "two", "three", "four", "five", "six"):
        home.skill(f"dotfiles/skills/{name}")
    home.skill(".claude/skills/theirs")
    home.skill(".agents/skills/six", body="A namesake.\n")
    home.git("api", "init")
    home.manifest(MANIFEST)
    home.apply("--overwrite", "*")
    return home


def plan_of(home, edit):
    verb, *rest = edit.replace("'", "").split()
    before = home.read("dotfiles/skillmcp.yaml")
    result = home.ok(verb, "--yes", "--format", "json", *rest)
    home.ok("undo", "--yes")
    assert home.read("dotfiles/skillmcp.yaml") == before
    return result.text


@pytest.mark.parametrize("has_pending", [False, True])
def test_the_plan_is_the_same_as_if_all_were_planned_twice(lived_in, monkeypatch, has_pending):
    if has_pending:
        lived_in.skill("dotfiles/skills/new")
        lived_in.manifest(MANIFEST.replace("  theirs:", "  mine/three: {user: off}\n  theirs:"))
    with_shortcut = [plan_of(lived_in, edit) for edit in EDITS]
    monkeypatch.setattr(untouched_skills, "untouched_skills", lambda *_: set())
    assert [plan_of(lived_in, edit) for edit in EDITS] == with_shortcut


def test_only_the_switched_skill_is_planned_twice(home, monkeypatch):
    for name in ("one", "two"):
        home.skill(f"dotfiles/skills/{name}")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/*: on}\n")
    home.apply()
    planned, plan_name = [], planner._plan_name

    def counting(task, visible):
        planned.append(task.name)
        return plan_name(task, visible)

    monkeypatch.setattr(planner, "_plan_name", counting)
    home.ok("disable", "one", "--yes")
    assert sorted(planned) == ["one", "one", "two"]
