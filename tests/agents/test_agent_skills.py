"""What is particular to the skills of Claude Code, Codex, Cursor and Gemini CLI. The rest is in test_contract.py."""

import json

import pytest
from support.needs import has, needs
from support.sight import TITLES, link, round_trip, sight, warnings

from reconciler.disk import look

MINE = "sources: {mine: ./skills}\n"
IN_API = "projects: {~/api: {skills: {x: %s}}}\n"


@pytest.fixture(autouse=True)
def source_and_project(home):
    home.skill("dotfiles/skills/x")
    home.git("api", "init")


@pytest.mark.parametrize("agent", TITLES)
@pytest.mark.parametrize("project", [None, "api"])
def test_a_skill_reaches_only_the_agent_and_layer_that_it_is_for(home, agent, project):
    layer = "projects: {~/api: {skills: {mine/x: on}}}" if project else "skills: {mine/x: on}"
    destroy = round_trip(home, f"agents: [{agent}]\n{MINE}{layer}")
    entry = home / (project or "") / f".{agent}/skills/x"
    assert (entry / "SKILL.md").exists()
    assert look.islink(str(entry)) == (agent != "cursor" and has("links to folders"))
    assert {other for other in TITLES if sight(home, other, "api")} - {"cursor"} == {agent} - {"cursor"}
    assert (bool(sight(home, agent)), home.git("api", "status", "--porcelain")) == (not project, "")
    destroy()


@needs("symlinks")
def test_each_agents_variable_moves_its_files(home):
    home.env |= {name: str(home / name) for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME")}
    destroy = round_trip(home, MINE + "agents: [claude, codex, gemini]\nskills: {mine/x: on}\nmcp: {s: {command: s}}")
    assert {path for path, (content, _) in home.snapshot().items() if content and path[0].isupper()} == {
        *("CLAUDE_CONFIG_DIR/.claude.json", "CLAUDE_CONFIG_DIR/skills/x", "CODEX_HOME/config.toml"),
        *("CODEX_HOME/skills/x", "GEMINI_CLI_HOME/.gemini/settings.json", "GEMINI_CLI_HOME/.gemini/skills/x"),
    }
    destroy()


def test_no_agent_gets_a_skill_again_that_it_reads_elsewhere(home):
    home.skill(".agents/skills/shared")
    text = "sources: {cli: ~/.agents/skills}\nagents: [codex, cursor, gemini]\nskills: {cli/*: on}"
    home.manifest(text)
    assert home.changes() == []
    round_trip(home, MINE + "agents: [cursor, claude]\nskills: {mine/x: on}")
    assert (sight(home, "cursor"), warnings(home)) == ({"x": "on", "shared": "on"}, "")


def test_cursor_is_warned_of_when_two_agents_folders_hold_a_skill(home):
    round_trip(home, MINE + "agents: [cursor, claude, codex]\nskills: {mine/x: on}")
    assert "Cursor reads other agents' folders too" in warnings(home)


def test_an_agent_that_will_see_anothers_skill_is_warned_of(home):
    round_trip(home, MINE + "agents: [cursor, claude, dsh]\nskills: {mine/x: {agents: [claude]}}")
    assert sight(home, "dsh") == {}
    assert "so it will see skill x, which is not meant for it" in warnings(home)


@pytest.mark.parametrize(("meant", "other"), [("dsh", "claude"), ("claude", "dsh")])
def test_agents_with_one_root_are_warned_of_in_either_order(home, meant, other):
    (home / ".claude/skills").mkdir(parents=True)
    link(home, ".dsh/skills", "../.claude/skills")
    round_trip(home, MINE + f"agents: [dsh, claude]\nskills: {{mine/x: {{agents: [{meant}]}}}}")
    assert f"{TITLES[other]} reads" in warnings(home)
    assert f"{TITLES[meant]} reads" not in warnings(home)


@pytest.mark.parametrize("agent", ["codex", "gemini"])
@pytest.mark.parametrize("keys", ["", "userInvocable: true\n"], ids=["plain", "one that dsh drops"])
def test_off_uses_the_agents_own_setting_where_frontmatter_does_nothing(home, agent, keys):
    original = home.skill(".agents/skills/x", keys).read_text()
    destroy = round_trip(home, f"agents: [{agent}]\nskills: {{x: off}}")
    assert (sight(home, agent), home.read(".agents/skills/x/SKILL.md")) == ({}, original)
    destroy()


def test_codex_switches_off_every_copy_and_any_rival(home):
    for folder in (".agents/skills/x", ".agents/skills/y", ".codex/skills/y"):
        home.skill(folder)
    destroy = round_trip(home, MINE + "agents: [codex]\nskills: {mine/x: on, y: off}")
    assert sight(home, "codex") == {"x": "on"}
    destroy()


def test_codex_gets_one_user_only_copy_for_two_skills_of_one_name(home):
    for folder in (".agents/skills/x", ".codex/skills/x"):
        home.skill(folder, body=folder)
    destroy = round_trip(home, "agents: [codex]\nskills: {x: {model: off}}")
    assert sight(home, "codex") == {"x": "user only"}
    destroy()


def test_codex_gets_a_policy_for_a_user_only_skill_and_keeps_the_rest_of_that_file(home):
    home.write("dotfiles/skills/x/agents/openai.yaml", "# mine\ninterface:\n  display_name: X\n")
    round_trip(home, MINE + "agents: [codex]\nskills: {mine/x: {model: off}}")
    policy = "# mine\ninterface:\n  display_name: X\npolicy:\n  allow_implicit_invocation: false\n"
    assert home.read(".codex/skills/x/agents/openai.yaml") == policy
    assert home.ok("list", "--format", "json").json["items"][0]["state"] == "user only"


@pytest.mark.parametrize("root", ["dotfiles/skills", ".agents/skills", ".codex/skills"])
def test_codex_gets_a_plain_copy_of_a_file_that_it_would_skip(home, root):
    home.write(f"{root}/bom/SKILL.md", "\ufeff---\nname: bom\ndescription: Odd.\n---\n")
    destroy = round_trip(home, f"agents: [codex]\nsources: {{s: ~/{root}}}\nskills: {{s/bom: on}}")
    assert [file.read_bytes()[:3] for file in home.path.glob(".codex/skills/*bom/SKILL.md")].count(b"---") == 1
    destroy()


def test_codex_switches_off_a_projects_own_skill_in_the_users_file(home):
    home.skill("api/.agents/skills/x")
    destroy = round_trip(home, "agents: [codex]\n" + IN_API % "off")
    assert (sight(home, "codex", "api"), (home / "api/.codex").exists(), warnings(home)) == ({}, False, "")
    destroy()


@pytest.mark.parametrize("root", ["dotfiles/skills", ".agents/skills"])
def test_gemini_never_hands_the_model_a_user_only_skill(home, root):
    home.skill(f"{root}/x", "disable-model-invocation: true\n")
    round_trip(home, f"agents: [gemini]\nsources: {{s: ~/{root}}}\nskills: {{s/*: on}}")
    assert sight(home, "gemini") == {}
    assert "Gemini CLI cannot make skill x user only, so there it is off" in warnings(home)


@pytest.mark.parametrize(
    ("agent", "layers"),
    [
        ("codex", IN_API % "off"),
        ("cursor", IN_API % "off"),
        ("cursor", "skills: {x: off}"),
        ("gemini", "skills: {x: off}\n" + IN_API % "on"),
    ],
)
def test_what_an_agent_cannot_do_is_said_first(home, agent, layers):
    home.skill(".agents/skills/x")
    home.manifest(f"agents: [{agent}]\n{layers}")
    assert f"{TITLES[agent]} has no way to make skill x" in warnings(home)


@pytest.mark.parametrize(
    ("agent", "file", "text"),
    [
        ("claude", "settings.json", '{"skillOverrides": {"x": "off"}}'),
        ("gemini", "settings.json", '{"skills": {"disabled": ["a", "x", "b"]}}'),
        ("gemini", "settings.json", '{"skills": {"disabled": ["x"]}}'),
        ("codex", "config.toml", '[[skills.config]]\nname = "x"\nenabled = false # why\n'),
    ],
)
def test_on_lifts_the_users_own_switch(home, agent, file, text):
    home.skill(f".{agent}/skills/x")
    home.write(f".{agent}/{file}", text)
    destroy = round_trip(home, f"agents: [{agent}]\nskills: {{x: on}}")
    assert sight(home, agent) == {"x": "on"}
    destroy()


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_a_members_switch_stands_against_the_teams_manifest(home, agent):
    home.skill("api/skills/x")
    text = f"agents: [{agent}]\nsources: {{team: ./skills}}\nprojects: {{.: {{skills: {{team/*: on}}}}}}"
    team = home.write("api/skillmcp.yaml", text)
    home.ok("apply", "--yes", "-f", team)
    round_trip(home, f"agents: [{agent}]\n" + IN_API % "off")
    assert sight(home, agent, "api") == {}
    assert "another manifest keeps x from" in home.ok("plan", "--check", "-f", team).text


def test_a_teams_switch_goes_to_git_only_in_a_file_that_teams_share(home):
    home.skill(".claude/skills/x")
    home.skill(".gemini/skills/x")
    team = home.write("api/skillmcp.yaml", "agents: [claude, gemini]\nprojects: {.: {skills: {x: off}}}")
    home.ok("apply", "--yes", "-f", team)
    assert home.git("api", "status", "--porcelain") == "?? .gemini/\n?? skillmcp.yaml\n"


def test_a_project_lifts_the_users_own_switch_in_claude(home):
    home.skill(".claude/skills/x")
    home.write(".claude/settings.json", '{"skillOverrides": {"x": "off"}}')
    round_trip(home, "agents: [claude]\n" + IN_API % "on")
    assert (sight(home, "claude"), sight(home, "claude", "api")) == ({}, {"x": "on"})


@pytest.mark.parametrize(("value", "state"), [("on", "user only"), ("{model: on}", "on")])
def test_only_model_on_lifts_the_users_choice_of_user_only(home, value, state):
    home.skill(".claude/skills/x")
    home.write(".claude/settings.json", json.dumps({"skillOverrides": {"x": "user-invocable-only"}}))
    round_trip(home, f"agents: [claude]\nskills: {{x: {value}}}")
    assert sight(home, "claude") == {"x": state}


@pytest.mark.parametrize(("agent", "warned"), [("claude", True), ("gemini", False), ("dsh", False)])
def test_a_global_rival_is_a_warning_only_where_it_beats_the_projects_skill(home, agent, warned):
    home.skill(f".{agent}/skills/x")
    round_trip(home, MINE + f"agents: [{agent}]\nprojects: {{~/api: {{skills: {{mine/x: on}}}}}}")
    assert ("also finds a skill x" in warnings(home)) == warned


BARRED = "# mine\npolicy:\n  allow_implicit_invocation: false\n"


def offered_by_codex(home):
    items = home.ok("list", "--agent", "codex", "--format", "json").json["items"]
    return [item["state"] for item in items if item["name"] == "p" and item["state"] != "off"]


@pytest.mark.parametrize(
    ("root", "key"),
    [("dotfiles/skills", "s/p"), (".agents/skills", "s/p"), (".agents/skills", "p"), (".codex/skills", "p")],
)
def test_only_model_on_lifts_an_authors_codex_policy(home, root, key):
    home.skill(f"{root}/p")
    home.write(f"{root}/p/agents/openai.yaml", BARRED)
    start = f"agents: [codex]\nsources: {{s: ~/{root}}}\n"
    destroy = round_trip(home, start + f"skills: {{{key}: on}}")
    assert offered_by_codex(home) == ["user only"]
    destroy()
    destroy = round_trip(home, start + f"skills: {{{key}: {{model: on}}}}")
    assert (offered_by_codex(home), warnings(home)) == (["on"], "")
    assert home.read(f"{root}/p/agents/openai.yaml") == BARRED
    destroy()


def test_a_project_that_cannot_lift_a_codex_policy_is_warned_of(home):
    home.git("api", "init")
    home.skill(".agents/skills/p")
    home.write(".agents/skills/p/agents/openai.yaml", BARRED)
    round_trip(home, "agents: [codex]\nprojects: {~/api: {skills: {p: {model: on}}}}")
    assert "Codex has no way to make skill p on in one project" in warnings(home)


@pytest.mark.parametrize(
    ("policy", "state"),
    [
        ("policy:\n  # allow_implicit_invocation: false\n", "on"),
        ('policy: {"allow_implicit_invocation": False}', "user only"),
        ("policy: [", "on"),
    ],
)
def test_a_codex_policy_is_read_as_yaml(home, policy, state):
    home.skill(".codex/skills/p")
    home.write(".codex/skills/p/agents/openai.yaml", policy)
    home.manifest("agents: [codex]")
    assert offered_by_codex(home) == [state]
