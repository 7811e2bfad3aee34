"""`enable` and `disable` with `--agent`."""

import pytest
from support.editing import do
from support.groups import gets, start
from support.rows import MANIFEST, PATCH, declared, row

AGENTS = ("dsh", "claude", "codex")
TEXT = """\
skills:
  work/react-*: on  # all of them
  react-tests: off
  work/deploy: {model: off}
mcp:
  db:
    command: cat  # why
  browser: {command: cat}
groups:
  front: {skills: [work/ui], mcp: [browser]}
"""


@pytest.fixture
def text(home):
    """Each agent also has a skill `own` and a server `theirs` that are not ours."""
    for folder in (".dsh", ".claude", ".codex"):
        home.skill(f"{folder}/skills/own")
    home.write(PATCH, row("theirs", command="cat"))
    home.write(".claude.json", '{"mcpServers": {"theirs": {"command": "cat"}}}\n')
    home.write(".codex/config.toml", '[mcp_servers.theirs]\ncommand = "cat"\n')
    home.trust_in_codex("site")
    return start(home, TEXT, ", ".join(AGENTS))


def by_agent(home, *options):
    return {agent: gets(home, "--agent", agent, *options) for agent in AGENTS}


@pytest.mark.parametrize("layer", ["", "--project site"])
@pytest.mark.parametrize(
    ("name", "lost"),
    [
        ("db", {"db"}),
        ("theirs", {"theirs"}),
        ("own", {"own"}),
        ("react-hooks", {"react-hooks"}),
        ("deploy", {"deploy (user only)"}),
        ("ui", {"ui"}),
        ("front", {"ui", "browser"}),
        ("react-*", {"react-hooks"}),
        ("work/react-*", {"react-hooks"}),
        ("* --server", {"db", "browser", "theirs"}),
    ],
)
def test_one_agent_loses_it_and_on_again_restores_the_text(home, text, name, lost, layer):
    before = by_agent(home, *layer.split())
    agent = "dsh" if layer else "codex"
    do(home, f"disable {name} --agent {agent} {layer}")
    assert by_agent(home, *layer.split()) == before | {agent: before[agent] - lost}
    do(home, f"enable {name} --agent {agent} {layer}")
    assert home.read(MANIFEST) == text


@pytest.mark.parametrize("name", ["db", "own", "react-hooks", "front"])
def test_agents_are_switched_off_one_by_one_and_on_in_another_order(home, text, name):
    before = by_agent(home)
    do(home, f"disable {name} --agent dsh --agent codex")
    do(home, f"disable {name} --agent claude")
    assert all(names < before[agent] for agent, names in by_agent(home).items())
    do(home, f"enable {name} --agent dsh")
    assert [agent for agent, names in by_agent(home).items() if names == before[agent]] == ["dsh"]
    do(home, f"enable {name} --agent claude --agent codex")
    assert home.read(MANIFEST) == text


@pytest.mark.parametrize(
    ("name", "flag", "state"), [("react-hooks", "model", "user only"), ("own", "model", "user only")]
)
def test_a_flag_is_set_for_one_agent(home, text, name, flag, state):
    before = by_agent(home)
    do(home, f"disable {name} --{flag} --agent claude")
    assert by_agent(home) == before | {"claude": before["claude"] - {name} | {f"{name} ({state})"}}
    do(home, f"enable {name} --{flag} --agent claude")
    assert home.read(MANIFEST) == text


@pytest.mark.parametrize("line", ["own", "react-hooks", "theirs --project site", "front --project site", "o*"])
def test_a_plain_switch_still_reaches_every_agent(home, text, line):
    before = by_agent(home, "--project", "site")
    do(home, f"disable {line} --agent codex")
    do(home, f"disable {line}")
    assert all(names < before[agent] for agent, names in by_agent(home, "--project", "site").items())
    do(home, f"enable {line} --agent codex")
    do(home, f"enable {line}")
    assert by_agent(home, "--project", "site") == before


def test_what_is_off_or_not_installed_is_switched_on_for_one_agent(home):
    start(
        home,
        "mcp: {db: {command: cat, enabled: off}, b: {command: cat}}\ngroups: {g: {mcp: b, enabled: off}}\n",
        "dsh, claude, codex",
    )
    do(home, "enable db ui b --agent claude")
    assert by_agent(home) == {"dsh": set(), "claude": {"db", "ui", "b"}, "codex": set()}


def test_an_agent_gets_back_one_skill_of_a_glob(home, text):
    do(home, "disable work/react-* --agent codex")
    do(home, "enable react-hooks --agent codex")
    assert all("react-hooks" in names for names in by_agent(home).values())


def test_an_on_that_overrules_nothing_gives_way(home, text):
    before = by_agent(home)
    for line in ("enable theirs own", "disable theirs own --agent codex"):
        do(home, line)
    assert by_agent(home) == before | {"codex": before["codex"] - {"theirs", "own"}}


def test_a_tool_is_switched_for_one_agent_anywhere(home, text):
    do(home, "disable db --tool drop --agent codex")
    assert declared(home)["mcp"]["db"]["per_agent"] == {"codex": {"tools": {"drop": "off"}}}
    do(home, "enable db --tool drop --agent codex")
    do(home, "disable db --tool drop --agent codex --project site")
    assert declared(home)["projects"]["~/site"]["mcp"] == {"db": {"tools": {"drop": "off"}, "agents": ["codex"]}}
    do(home, "enable db --tool drop --agent codex --project site")
    assert home.read(MANIFEST) == text


def test_no_other_agent_loses_a_server_in_another_layer(home):
    start(home, "mcp: {db: {command: cat, enabled: off}}\nprojects: {~/site: {mcp: {db: on}}}\n", "dsh, claude")
    do(home, "enable db --agent claude")
    assert (gets(home, "--agent", "claude"), gets(home, "--agent", "dsh")) == ({"db"}, set())
    assert gets(home, "--agent", "dsh", "--project", "site") == {"db"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("disable db --agent gemini", "not one of the manifest's agents"),
        ("disable db --agent claude --profile web", "has no profiles"),
        ("enable db --agent nobody", "nobody"),
        ("enable solo --agent claude", "skillmcp import solo"),
    ],
)
def test_a_failed_command_says_why_and_changes_nothing(home, text, line, message):
    home.skill(".dsh/skills/solo")
    assert message in home.fails(*line.split(), "--yes")


def test_a_plain_enable_that_changes_nothing_says_which_agent_is_left_out(home, text):
    do(home, "disable db --agent codex")
    assert "skillmcp enable db --agent codex" in do(home, "enable db").text
