"""`disable` and then `enable`, on a machine where the agents had switches of their own."""

import json

import pytest
from support.editing import do
from support.groups import gets, start
from support.rows import MANIFEST


def test_flags_that_differ_between_agents_come_back_as_they_were(home):
    (home / ".config/opencode").mkdir(parents=True)
    home.skill(".claude/skills/ship", keys="disable-model-invocation: true\n")
    do(home, "import")
    text = home.read(MANIFEST)
    do(home, "disable ship")
    assert gets(home) == set()
    do(home, "enable ship")
    assert home.read(MANIFEST) == text
    assert gets(home, "--agent", "claude") == {"ship (user only)"}


def test_a_flag_that_was_on_for_one_agent_is_not_given_to_the_others(home):
    for folder in (".dsh", ".claude"):
        home.skill(f"{folder}/skills/ship", keys="disable-model-invocation: true\n")
    start(home, "skills: {ship: {model: on, agents: [dsh]}}\n", "dsh, claude")
    for line in ("disable ship", "enable ship"):
        do(home, line)
    assert gets(home, "--agent", "claude") == {"ship (user only)"}


def test_enable_in_a_project_lifts_the_agents_own_off_there(home):
    home.git("site", "init")
    servers = {"mcpServers": {"gh": {"command": "cat"}}}
    projects = {(home / "site").as_posix(): {"disabledMcpServers": ["gh"]}}
    home.write(".claude.json", json.dumps(servers | {"projects": projects}))
    home.write(".qwen/settings.json", json.dumps(servers))
    home.cwd = home / "site"
    home.ok("import", "--yes")
    home.apply()
    do(home, "enable gh --project .")
    assert [gets(home, "--agent", agent, "--project", ".") for agent in ("claude", "qwen")] == [{"gh"}, {"gh"}]


def test_enable_in_a_project_lifts_the_agents_own_off_of_a_skill(home):
    home.git("site", "init")
    home.skill(".claude/skills/ui")
    home.skill(".qwen/skills/ui")
    home.write("site/.claude/settings.local.json", '{"skillOverrides": {"ui": "off"}}\n')
    home.cwd = home / "site"
    home.ok("import", "--yes")
    home.apply()
    do(home, "enable ui --project .")
    assert gets(home, "--agent", "claude", "--project", ".") == {"ui"}


@pytest.mark.parametrize("lines", [["enable ship"], ["disable ship", "enable ship"]])
def test_an_imported_skill_that_was_off_in_the_agents_list_can_be_enabled(home, lines):
    home.skill(".copilot/skills/ship")
    home.write(".copilot/settings.json", '{"disabledSkills": ["ship"]}\n')
    for line in ("import", *lines):
        do(home, line)
    assert gets(home) == {"ship"}
