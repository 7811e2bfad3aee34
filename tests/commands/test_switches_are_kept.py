"""A tool that is off stays off through `move` and `add`, and commands treat a server with `per_agent` as one entry."""

import pytest
from support.readers import read_yaml

from reconciler.agents.registry import ROSTER
from reconciler.core.machine import Machine
from reconciler.core.tools import is_on
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.load import load_manifest

AGENTS = ("claude", "codex", "gemini")
VARIED = """\
mcp:
  db:
    command: db
    tools: {wipe: off}
    per_agent:
      codex: {tools: {drop: off}}
      gemini: {enabled: off}
"""


def start(home, text):
    for project in ("p", "q"):
        home.git(project, "init")
    home.manifest(f"agents: [{', '.join(AGENTS)}]\n{text}")
    home.apply()


def text_of(home):
    return home.read("dotfiles/skillmcp.yaml")


def tools_off(home, project=None):
    """For each agent, once all is applied: the tools of db that are off, or None if it does not run db."""
    assert home.changes() == []
    manifest, machine = load_manifest(text_of(home), "manifest", ROSTER), Machine({}, "/", "/", "linux", "test")
    stack = [layer.servers for layer in manifest.stack(project=project)]
    settings = (inherit(stack, agent, machine, "db") for agent in AGENTS)
    return [
        " ".join(tool for tool in ("drop", "wipe") if not is_on(one.definition.server.tools, tool))
        if one.on and one.definition
        else None
        for one in settings
    ]


@pytest.mark.parametrize("copy", [(), ("--copy",)])
@pytest.mark.parametrize("variant", ["", ", per_agent: {codex: {tools: {wipe: on}}, gemini: {command: other}}"])
@pytest.mark.parametrize(
    "there",
    [
        "db: {tools: {drop: off}}",
        "db: {tools: {drop: off, wipe: on}}",
        "db: {tools: {drop: off}, agents: [codex]}",
        "'*': {tools: {drop: off}}",
        "db: {enabled: off, agents: [codex]}",
        "db: off",
    ],
)
def test_a_move_into_a_project_changes_no_tool_there(home, there, variant, copy):
    start(
        home,
        f"mcp: {{db: {{command: db, tools: {{drop: on, wipe: off}}{variant}}}}}\nprojects: {{~/p: {{mcp: {{{there}}}}}}}",
    )
    before = tools_off(home, "~/p")
    home.ok("move", "db", "--project", "p", *copy, "--yes")
    assert tools_off(home, "~/p") == before


@pytest.mark.parametrize(
    ("everywhere", "in_project"),
    [
        ("{tools: {wipe: off}}", "{command: db, tools: {drop: off}}"),
        ("{command: db, tools: {wipe: off}}", "{tools: {drop: off}}"),
    ],
)
def test_a_move_to_the_global_layer_joins_the_switches(home, everywhere, in_project):
    start(home, f"mcp: {{db: {everywhere}}}\nprojects: {{~/p: {{mcp: {{db: {in_project}}}}}}}")
    home.ok("move", "db", "--yes")
    assert tools_off(home) == ["drop wipe"] * 3


def test_a_project_with_its_own_definition_keeps_what_it_inherited(home):
    start(home, "mcp: {db: {command: db, tools: {wipe: off}}}\nprojects: {~/q: {mcp: {db: {command: other}}}}")
    home.ok("move", "db", "--from", "global", "--project", "p", "--yes")
    assert tools_off(home, "~/q") == ["wipe"] * 3


def test_switches_that_one_entry_cannot_hold_stop_a_move(home):
    start(home, "mcp: {db: {command: db}}\nprojects: {~/p: {mcp: {db: {tools: {drop: off}, when: {env: CI}}}}}")
    assert "cannot hold both" in home.fails("move", "db", "--project", "p", "--yes")


def test_moving_a_group_or_its_member_keeps_the_members_switches(home):
    start(home, "mcp: {db: {command: db, tools: {wipe: off}}}\ngroups: {data: {mcp: [db]}}")
    home.ok("disable", "data", "--tool", "drop", "--project", "p", "--yes")
    for name in ("data", "db"):
        home.ok("move", name, "--project", "p", "--yes")
        assert tools_off(home, "~/p") == ["drop wipe"] * 3


def test_a_moved_skill_keeps_the_flags_that_are_there(home):
    home.skill("dotfiles/skills/a")
    start(home, "sources: {mine: ./skills}\nskills: {mine/a: on}\nprojects: {~/p: {skills: {mine/a: {model: off}}}}")
    home.ok("move", "a", "--from", "global", "--project", "p", "--yes")
    assert read_yaml(text_of(home))["projects"]["~/p"]["skills"] == {"mine/a": {"model": "off"}}


def test_a_new_definition_keeps_the_switches_of_the_old(home):
    start(home, VARIED + "    agents: [codex, gemini]\n    when: {os: [linux, macos]}\n    enabled: off\n")
    before = read_yaml(text_of(home))["mcp"]["db"]
    home.ok("add", "db", "--overwrite", "db", "--yes", "--", "newer")
    assert read_yaml(text_of(home))["mcp"]["db"] == before | {"command": "newer"}


def test_a_definition_in_a_project_keeps_that_projects_switches(home):
    start(home, "mcp: {db: {command: db}}\nprojects: {~/p: {mcp: {db: {tools: {drop: off}}}}}")
    home.ok("add", "db", "--project", "p", "--yes", "--", "newer")
    assert tools_off(home, "~/p") == ["drop"] * 3


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("db", [None, None, None]),
        ("*", [None, None, None]),
        ("data", [None, None, None]),
        ("db --agent codex", ["wipe", None, None]),
        ("db --agent claude", [None, "drop", None]),
        ("d* --agent codex", ["wipe", None, None]),
        ("data --agent codex", ["wipe", None, None]),
        ("db --tool drop --agent claude", ["drop wipe", "drop", None]),
        ("db --tool wipe --agent codex", ["wipe", "drop wipe", None]),
    ],
)
def test_off_and_on_again_with_per_agent(home, typed, expected):
    start(home, VARIED + "groups: {data: {mcp: [db]}}\n")
    home.ok("disable", *typed.split(), "--yes")
    assert tools_off(home) == expected
    assert "stays off" not in home.ok("enable", *typed.split(), "--yes").err
    assert tools_off(home) == ["wipe", "drop", None]
    assert read_yaml(text_of(home))["mcp"] == read_yaml(VARIED)["mcp"] or typed == "*"


def test_an_agent_that_per_agent_switches_off_can_be_switched_on(home):
    start(home, VARIED)
    said = home.ok("enable", "db", "--yes").err
    assert "`per_agent` keeps db from gemini" in said and "`agents`" not in said
    home.ok("disable", "db", "--yes")
    home.ok("enable", "db", "--agent", "gemini", "--yes")
    assert tools_off(home) == [None, None, "wipe"]


def test_a_repeated_glob_of_tools_beats_later_ones_in_a_variant(home):
    start(home, "mcp: {db: {command: db, per_agent: {codex: {tools: {'w*': off, 'wi*': on}}}}}")
    home.ok("disable", "db", "--tool", "w*", "--yes")
    assert tools_off(home) == ["wipe"] * 3


def test_show_and_remove_take_the_variants_for_one_server(home):
    start(home, VARIED)
    shown = home.ok("show", "db").out
    assert "the manifest has others for codex" in shown and "narrowed" not in shown
    assert "(switched off)" in home.run("check", "db", "--agent", "gemini").out
    home.ok("remove", "db", "--yes")
    assert tools_off(home) == [None] * 3
