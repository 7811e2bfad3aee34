"""The user's own denials of tools in an agent's settings: how they are read, imported and lifted."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.rows import declared

from reconciler.agents.wildcards import endings, matches
from reconciler.core.tools import is_on

OPENCODE = ".config/opencode/opencode.json"
QWEN, CLAUDE = ".qwen/settings.json", ".claude/settings.json"
CLAUDES_PROJECT = "api/.claude/settings.local.json"
LOCAL = {"type": "local", "command": ["run"]}
TOOLS = ("read", "drop", "drop_all", "table_drop")


def run(home, *commands):
    for command in commands:
        home.ok(*command.split(), "--yes")


def data(home, path):
    return json.loads(home.read(path))


def denying(*tools):
    return {"permissions": {"deny": [f"mcp__e__{tool}" for tool in tools]}}


def give(home, agent, settings):
    """The server `e`, beside these settings."""
    servers = {"mcp": {"e": LOCAL}} if agent == "opencode" else {"mcpServers": {"e": {"command": "run"}}}
    if agent == "claude":
        home.write(".claude.json", json.dumps(servers))
        home.write(CLAUDE, json.dumps(settings))
    else:
        home.write(OPENCODE if agent == "opencode" else QWEN, json.dumps(servers | settings))


def off(home, agent, *options):
    items = home.ok("list", "--agent", agent, "--format", "json", *options).json["items"]
    [item] = [item for item in items if item["status"] != "shadowed"]
    return {tool for tool in TOOLS if not is_on(item.get("tools", {}), tool)}


# Lifting


DENIALS = [
    (OPENCODE, {"tools": {"e_x": False}}, {"tools": {"e_x": True}}),
    (OPENCODE, {"permission": {"e_x": "deny"}}, {"permission": {"e_x": "ask"}}),
    (OPENCODE, {"permission": {"e_x": {"*": "deny"}}}, {"permission": {"e_x": "ask"}}),
    (QWEN, {"permissions": {"deny": ["mcp__e__x"]}}, {"permissions": {"deny": []}}),
    (QWEN, {"tools": {"exclude": ["mcp__e__x"]}}, {"tools": {"exclude": []}}),
]


@pytest.mark.parametrize(("file", "denied", "lifted"), DENIALS)
def test_a_denied_tool_is_imported_as_off_and_enable_lifts_the_denial(home, file, denied, lifted):
    give(home, "opencode" if file == OPENCODE else "qwen", denied)
    original = data(home, file)
    run(home, "import", "apply")
    assert declared(home)["mcp"]["e"]["tools"] == {"x": "off"}
    run(home, "enable e --tool x")
    assert (data(home, file), home.changes()) == (original | lifted, [])
    run(home, "destroy")
    assert data(home, file) == original


def test_a_project_lifts_its_own_denial(home):
    home.git("api", "init")
    home.write("api/.claude/settings.local.json", '{"permissions": {"deny": ["mcp__e__x"]}}')
    home.manifest("agents: [claude]\nmcp: {e: {command: run}}\nprojects: {~/api: {mcp: {e: {tools: {x: on}}}}}")
    home.apply()
    assert data(home, "api/.claude/settings.local.json") == {"permissions": {"deny": []}}


@pytest.mark.parametrize(
    ("agent", "file", "settings"),
    [
        ("claude", CLAUDES_PROJECT, denying("drop")),
        ("claude", CLAUDES_PROJECT, denying("*")),
        ("qwen", f"api/{QWEN}", denying("drop")),
        ("opencode", "api/.opencode/opencode.json", {"permission": {"e_drop": "deny"}}),
    ],
)
def test_a_project_lifts_no_denial_for_a_switch_that_it_inherits(home, agent, file, settings):
    home.git("api", "init")
    home.write(file, json.dumps(settings))
    home.manifest(f"agents: [{agent}]\nmcp: {{e: {{command: run, tools: {{'*': off, read: on, drop: on}}}}}}")
    run(home, "apply", "disable e --tool read --project api", "enable e --tool drop_all --project api")
    assert data(home, file).items() >= settings.items()
    assert "drop" in off(home, agent, "--project", "api")


def test_a_project_that_repeats_a_global_switch_lifts_its_denial(home):
    home.git("api", "init")
    home.write(CLAUDES_PROJECT, json.dumps(denying("drop")))
    home.manifest("agents: [claude]\nmcp: {e: {command: run, tools: {drop: on}}}")
    run(home, "apply", "enable e --tool drop --project api")
    assert data(home, CLAUDES_PROJECT) == denying()


def test_the_plan_names_each_lifted_denial_beside_a_new_entry(home):
    home.write(CLAUDE, json.dumps(denying("a", "b", "c")))
    home.manifest("agents: [claude]\nmcp: {e: {command: run, tools: {a: on, b: on, d: off}}}")
    assert re.findall(r"lifts Claude Code's own denial of tool (\w+)", home.ok("plan").text) == ["a", "b"]
    home.apply()
    assert (data(home, CLAUDE), home.ok("plan").err) == (denying("c", "d"), "")


@pytest.mark.parametrize("is_imported", [True, False])
@pytest.mark.parametrize("denied_in", [("claude", "opencode", "qwen"), ("claude",), ("opencode",), ("qwen",)])
def test_enable_for_one_agent_lifts_that_agents_denial(home, denied_in, is_imported):
    for agent in ("claude", "opencode", "qwen"):
        settings = {"permission": {"e_drop": "deny"}} if agent == "opencode" else denying("drop")
        give(home, agent, settings if agent in denied_in else {})
    if not is_imported:
        home.manifest("agents: [claude, opencode, qwen]\nmcp: {e: {command: run}}")
    run(home, *(["import"] if is_imported else []), "apply")
    for done, agent in enumerate(denied_in, 1):
        run(home, f"enable e --tool drop --agent {agent}")
        assert tuple(one for one in denied_in if off(home, one)) == denied_in[done:]
    assert home.changes() == []


@pytest.mark.parametrize("verbs", [["enable"], ["disable", "enable"]])
def test_enable_for_one_agent_lifts_its_denial_in_a_project(home, verbs):
    home.git("api", "init")
    home.write(CLAUDES_PROJECT, json.dumps(denying("drop")))
    home.manifest("agents: [claude, qwen]\nmcp: {e: {command: run}}")
    run(home, "apply", *(f"{verb} e --tool drop --agent claude --project api" for verb in verbs))
    assert off(home, "claude", "--project", "api") == set()


def test_enable_by_a_glob_says_that_a_denial_stays(home):
    give(home, "claude", denying("drop"))
    run(home, "import", "apply")
    assert "Claude Code's own settings deny stay off" in home.ok("enable", "e", "--tool", "*", "--yes").err
    assert off(home, "claude") == {"drop"}


@pytest.mark.parametrize(
    ("agent", "file", "settings"),
    [("claude", CLAUDE, {"permissions": {"deny": ["mcp__*__drop"]}}), ("opencode", OPENCODE, {"permission": "deny"})],
)
def test_a_denial_that_cannot_be_lifted_stays_with_a_warning(home, agent, file, settings):
    give(home, agent, settings)
    run(home, "import", "apply")
    assert home.ok("enable", "e", "--tool", "drop", "--yes").err.count("tool drop of server e stays off") == 1
    assert "drop" in off(home, agent)


@pytest.mark.parametrize(
    ("permission", "glob", "staying"),
    [
        ({"e_drop": "deny", "e_*": "deny"}, "*", set(TOOLS)),
        ({"*": "deny", "e_drop": "deny"}, "d*", set(TOOLS)),
        ({"*": "deny", "*_drop": "deny"}, "*", set(TOOLS)),
        ({"e_*": "deny", "e_drop": "deny"}, "*", {"drop"}),
        ({"*": "deny", "e_drop": "deny"}, "r*", set(TOOLS) - {"read"}),
        ({"*": "deny", "f_drop": "deny"}, "*", set()),
    ],
)
def test_a_glob_overrules_no_narrower_denial_of_opencodes(home, permission, glob, staying):
    give(home, "opencode", {"permission": permission})
    home.manifest(f"agents: [opencode]\nmcp: {{e: {{command: run, tools: {{'{glob}': on}}}}}}")
    home.apply()
    assert off(home, "opencode") == staying


def test_a_glob_opens_no_tool_of_a_server_with_a_longer_name(home):
    home.write(OPENCODE, json.dumps({"mcp": {"e_admin": LOCAL}, "permission": {"*": "deny"}}))
    home.manifest("agents: [opencode]\nmcp: {e: {command: run, tools: {'*': on, read: on}}}")
    assert "tool * of server e stays off" in home.apply().err
    assert data(home, OPENCODE)["permission"] == {"*": "deny", "e_read": "ask"}


def test_a_teams_glob_overrules_no_members_denial(home):
    home.git("api", "init")
    home.write("api/opencode.json", json.dumps({"permission": {"*": "deny"}}))
    home.env["SKILLMCP_MANIFEST"] = str(
        home.write(
            "api/skillmcp.yaml", "agents: [opencode]\nprojects: {.: {mcp: {e: {command: run, tools: {'*': on}}}}}"
        )
    )
    home.git("api", "add", ".")
    home.cwd = home / "api"
    assert "tool * of server e stays off" in home.apply().err
    assert data(home, "api/opencode.json")["permission"] == {"*": "deny"}


def test_a_denial_stays_that_also_covers_a_projects_own_server_of_that_name(home):
    (home / "api").mkdir()
    theirs = {(home / "api").as_posix(): {"mcpServers": {"e": {"command": "other"}}}}
    home.write(".claude.json", json.dumps({"projects": theirs}))
    home.write(CLAUDE, json.dumps(denying("*")))
    home.manifest("agents: [claude]\nmcp: {e: {command: run, tools: {'*': off, read: on}}}")
    assert "tool read of server e stays off" in home.apply().err
    assert off(home, "claude", "--project", "api") == set(TOOLS)


def test_a_project_lifts_opencodes_one_global_word_in_its_own_file(home):
    home.git("api", "init")
    give(home, "opencode", {"permission": "deny"})
    run(home, "import", "apply", "enable e --tool drop --project api")
    assert data(home, "api/.opencode/opencode.json")["permission"] == {"e_drop": "ask"}
    assert off(home, "opencode", "--project", "api") == set(TOOLS) - {"drop"}


# An `off` holds


@pytest.mark.parametrize("permission", [{"*": "allow"}, "allow", {"e_d*": "allow"}, {"*_drop": "ask"}])
def test_no_setting_of_opencodes_reopens_a_tool_that_is_off(home, permission):
    home.git("api", "init")
    give(home, "opencode", {"tools": {"e_drop": False}})
    home.manifest("agents: [opencode]")
    home.write("api/opencode.json", json.dumps({"permission": permission}))
    assert (off(home, "opencode"), off(home, "opencode", "--project", "api")) == ({"drop"}, set())
    assert "will be off for OpenCode's subagents too" in home.ok("import", "--yes").err
    home.apply()
    assert json.loads(data(home, OPENCODE)["mcp"]["e"]["command"][2])["server"]["tools"] == {"drop": False}
    assert off(home, "opencode", "--project", "api") == {"drop"}


@pytest.mark.parametrize(
    ("everywhere", "there", "staying"),
    [
        ({"e_drop": False, "e_read": False}, {"e_drop": True}, {"read"}),
        ({"e_*": False}, {"e_read": True}, set(TOOLS) - {"read"}),
        ({"e_d*": False, "e_drop": False, "e_read": False}, {"e_d*": True}, {"read", "drop"}),
    ],
)
def test_import_takes_what_a_project_of_opencodes_reopens(home, everywhere, there, staying):
    home.git("api", "init")
    give(home, "opencode", {"tools": everywhere})
    home.write("api/opencode.json", json.dumps({"tools": there}))
    home.cwd = home / "api"
    run(home, "import", "apply")
    assert off(home, "opencode", "--project", home / "api") == staying


# Wildcards


@given(st.text("ab_", max_size=4), st.text("ab_", min_size=1, max_size=4), st.text("ab_*?", max_size=6))
def test_the_endings_of_a_pattern_match_what_it_matches(prefix, tool, pattern):
    assert any(matches(tool, one) for one in endings(prefix, pattern)) == matches(prefix + tool, pattern)


@pytest.mark.parametrize(
    ("agent", "settings", "denied"),
    [
        ("opencode", {"tools": {"*_drop": False}}, {"drop", "table_drop"}),
        ("opencode", {"permission": {"*_drop*": "deny"}}, {"drop", "drop_all", "table_drop"}),
        ("opencode", {"permission": {"?_drop": "deny", "f*_read": "deny"}}, {"drop"}),
        ("opencode", {"permission": {"e*": "deny", "*_read": "allow"}}, set(TOOLS) - {"read"}),
        ("opencode", {"permission": "deny"}, set(TOOLS)),
        ("opencode", {"tools": {"e_drop": False}, "permission": "allow"}, set()),
        ("claude", {"permissions": {"deny": ["mcp__*__drop"]}}, {"drop"}),
        ("claude", {"permissions": {"deny": ["*drop", "mcp__e__rea?"]}}, {"drop", "table_drop"}),
        ("qwen", {"permissions": {"deny": ["mcp__*__read", "mcp__e__drop*"]}}, {"drop", "drop_all"}),
    ],
)
def test_a_wildcard_is_listed_and_reaches_a_second_machine(home, agent, settings, denied):
    give(home, agent, settings)
    home.manifest(f"agents: [{agent}]")
    assert off(home, agent) == denied
    run(home, "import", "apply")
    assert (off(home, agent), home.changes()) == (denied, [])
    run(home, "destroy")
    for file in (OPENCODE, QWEN, CLAUDE, ".claude.json"):
        (home / file).unlink(missing_ok=True)
    home.apply()
    assert off(home, agent) == denied


@pytest.mark.parametrize("settings", [{"tools": {"*_drop": False}}, {"permissions": {"deny": ["mcp__*drop"]}}])
def test_a_wildcard_in_a_snippet_comes_along(home, settings):
    home.manifest("agents: [claude]")
    home.ok("import", home.write("snippet.json", json.dumps({"mcp": {"e": LOCAL}} | settings)), "--yes")
    home.apply()
    assert off(home, "claude") == {"drop", "table_drop"}


def test_import_names_a_denial_that_a_manifest_cannot_say(home):
    give(home, "qwen", denying("drop(table:users)"))
    assert "left out a denial for server e" in home.ok("import", "--yes").err
    assert "tools" not in declared(home)["mcp"]["e"]
