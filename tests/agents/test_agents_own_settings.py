"""What the user or the agent has set in an agent's files is kept, shown, and lifted when the manifest asks."""

import json

import pytest
from support.readers import read_toml
from support.rows import declared

OPENCODE = ".config/opencode/opencode.json"
CLINE = ".cline/data/settings/cline_mcp_settings.json"
URL = "https://example.com/mcp"
LOCAL = {"type": "local", "command": ["run"]}
TOKEN = "ghp_" + "Zq8Lm3Vt7Rk2Pw9Xn4Bc6Hd1Jf5Gs0YaUeTi"
FILES = {
    "claude": ".claude.json",
    "cline": CLINE,
    "copilot": ".copilot/mcp-config.json",
    "cursor": ".cursor/mcp.json",
    "gemini": ".gemini/settings.json",
    "kimi": ".kimi-code/mcp.json",
    "qwen": ".qwen/settings.json",
}


def run(home, *commands):
    for command in commands:
        home.ok(*command.split(), "--yes")


def data(home, path):
    return json.loads(home.read(path))


def states(home, *options):
    items = home.ok("list", "--format", "json", *options).json["items"]
    return {item["name"]: item["state"] for item in items if item["status"] != "shadowed"}


def commit(home, folder):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        home.git(folder, *arguments)


# Keys that the agent saves in an entry


@pytest.mark.parametrize("agent", FILES)
def test_an_agents_keys_go_to_the_bridge_and_back(home, agent):
    home.manifest(f"agents: [{agent}]\nmcp: {{web: {{url: '{URL}'}}}}")
    home.apply()
    settings = data(home, FILES[agent])
    settings["mcpServers"]["web"]["autoApprove"] = ["read"]
    home.write(FILES[agent], json.dumps(settings))
    home.manifest(f"agents: [{agent}]\nmcp: {{web: {{url: '{URL}', tools: {{'a*': off, 'ab*': on}}}}}}")
    home.apply()
    entry = data(home, FILES[agent])["mcpServers"]["web"]
    assert (entry["args"][0], entry["autoApprove"]) == ("bridge", ["read"])
    home.manifest(f"agents: [{agent}]\nmcp: {{web: {{url: '{URL}'}}}}")
    home.apply()
    assert data(home, FILES[agent]) == settings


def test_a_key_that_only_an_address_may_have_goes_with_a_word_and_returns(home):
    plain = f"agents: [codex]\nmcp: {{web: {{url: '{URL}'}}}}"
    home.manifest(plain)
    home.apply()
    home.write(".codex/config.toml", home.read(".codex/config.toml") + 'oauth_resource = "notes"\n')
    home.manifest(plain.replace("{url", "{tools: {'a*': off}, url"))
    assert "the agent's own `oauth_resource` will be only in the backup" in home.apply().out
    assert "oauth_resource" not in home.read(".codex/config.toml")
    home.manifest(plain)
    home.apply()
    assert read_toml(home.read(".codex/config.toml"))["mcp_servers"]["web"] == {"url": URL, "oauth_resource": "notes"}


def test_approvals_outlive_a_new_transport_and_destroy_brings_the_tokens_back(home):
    entry = {"transport": {"type": "streamableHttp", "url": URL}, "autoApprove": ["a"], "oauth": {"tokens": {"a": "b"}}}
    original = home.write(CLINE, json.dumps({"mcpServers": {"web": entry}})).read_bytes()
    run(home, "import", "disable web --tool x")
    assert data(home, CLINE)["mcpServers"]["web"]["oauth"] == entry["oauth"]
    home.manifest("agents: [cline]\nmcp: {web: {command: run}}")
    assert "own `oauth` will be only in the backup" in home.apply().out
    assert data(home, CLINE)["mcpServers"]["web"] == {"command": "run", "autoApprove": ["a"]}
    run(home, "destroy")
    assert (home / CLINE).read_bytes() == original


@pytest.mark.parametrize("agent", FILES)
@pytest.mark.parametrize("later", ["1", "2"])
def test_destroy_puts_an_entry_back_in_its_place_and_layout(home, agent, later):
    text = '{\n  "starts": 1,\n  "mcpServers": {\n    "a": {"command":"x"},\n    "b": {"command":"y"}\n  }\n}\n'
    home.write(FILES[agent], text)
    run(home, "import", "disable a", "enable a")
    home.write(FILES[agent], home.read(FILES[agent]).replace('"starts": 1', f'"starts": {later}'))
    run(home, "destroy")
    assert home.read(FILES[agent]) == text.replace("1", later)


# Denied tools


def test_list_names_the_agents_for_which_tool_switches_hold(home):
    home.write("api/.mcp.json", '{"mcpServers": {"db": {"command": "team"}}}')
    commit(home, "api")
    home.manifest("agents: [claude, kimi]\nmcp: {db: {command: run, tools: {drop: off}}}")
    home.apply()
    assert "team (tools: drop off, in claude)" in home.ok("list", "--project", "api").out


# Switches


def test_copilot_clis_disabled_entry_stays_its_own_and_enable_starts_it(home):
    home.write(FILES["copilot"], '{"mcpServers": {"d": {"command": "run", "disabled": true}}}')
    (home / ".qwen").mkdir()
    run(home, "import")
    assert home.changes() == []
    run(home, "enable d")
    assert (states(home, "--agent", "copilot"), states(home, "--agent", "qwen")) == ({"d": "on"}, {})


def test_enable_starts_a_disabled_entry_of_copilot_clis_that_the_manifest_does_not_define(home):
    home.write(FILES["copilot"], '{"mcpServers": {"d": {"command": "run", "disabled": true}}}')
    home.manifest("agents: [copilot]\nmcp: {d: on}")
    home.apply()
    assert data(home, FILES["copilot"])["mcpServers"]["d"] == {"command": "run", "disabled": False}


@pytest.mark.parametrize(("keys", "rule"), [("", "off"), ("disabled: true\n", "on")])
def test_clines_own_key_switches_a_skill_of_the_users(home, keys, rule):
    file = home.skill(".cline/skills/x", keys)
    original = file.read_bytes()
    home.manifest(f"agents: [cline]\nskills: {{x: {rule}}}")
    assert (home.apply().err, states(home)) == ("", {"x": rule})
    run(home, "destroy")
    assert file.read_bytes() == original


@pytest.mark.parametrize("key", ["disabled: true", '"disabled": true', "disabled:\ttrue", "disabled :\n  True"])
def test_a_copy_for_cline_is_on_however_its_source_spells_the_key(home, key):
    home.skill("dotfiles/skills/x", f"{key}\n")
    home.manifest("agents: [cline]\nsources: {mine: ./skills}\nskills: {mine/x: on}")
    home.apply()
    assert "disabled" not in home.read(".cline/skills/x/SKILL.md")
    assert (states(home), home.changes()) == ({"x": "on"}, [])


@pytest.mark.parametrize(
    ("folder", "keys"),
    [(".cline", "disabled: true\n"), (".claude", "disable-model-invocation: true\nuser-invocable: false\n")],
)
def test_a_skill_that_was_imported_as_off_can_be_enabled(home, folder, keys):
    file = home.skill(f"{folder}/skills/x", keys)
    original = file.read_bytes()
    run(home, "import", "apply", "enable x")
    assert (states(home), home.changes()) == ({"x": "on"}, [])
    run(home, "destroy")
    assert file.read_bytes() == original


@pytest.mark.parametrize(
    ("rules", "rule", "added"),
    [({"x": "allow", "*": "ask"}, "off", {"x *": "deny"}), ({"*": "deny"}, "on", {"x": "allow"})],
)
def test_opencodes_switch_comes_behind_the_users_globs(home, rules, rule, added):
    home.skill(".agents/skills/x")
    home.write(OPENCODE, json.dumps({"permission": {"skill": rules}}))
    home.manifest(f"agents: [opencode]\nskills: {{x: {rule}}}")
    home.apply()
    assert list(data(home, OPENCODE)["permission"]["skill"].items()) == [*rules.items(), *added.items()]
    assert states(home) == {"x": rule}


def test_opencodes_switch_moves_behind_a_glob_that_the_user_adds(home):
    home.skill(".agents/skills/x")
    home.manifest("agents: [opencode]\nskills: {x: off}")
    home.apply()
    home.write(OPENCODE, '{"permission": {"skill": {"x": "deny", "*": "allow"}}}')
    home.apply()
    assert list(data(home, OPENCODE)["permission"]["skill"].items()) == [("*", "allow"), ("x *", "deny")]


@pytest.mark.parametrize(
    "files",
    [
        {OPENCODE: json.dumps({"mcp": {"a": LOCAL | {"enabled": False}}}),
         "api/opencode.json": '{"mcp": {"a": {"enabled": true}}}'},
        {FILES["kimi"]: '{"mcpServers": {"a": {"command": "run", "enabled": false}}}',
         "api/.kimi-code/mcp.json": '{"mcpServers": {"a": {"enabled": true}}}'},
        {".codex/config.toml": '[mcp_servers.a]\ncommand = "run"\nenabled = false\n',
         "api/.codex/config.toml": "[mcp_servers.a]\nenabled = true\n"},
    ],
)  # fmt: skip
def test_import_takes_a_projects_on_for_a_server_that_is_off(home, files):
    home.git("api", "init")
    for path, text in files.items():
        home.write(path, text)
    home.cwd = home / "api"
    run(home, "import", "apply")
    assert declared(home)["projects"] == {"~/api": {"mcp": {"a": "on"}}}
    assert {path: home.read(path) for path in files} == files


# Where agents look


@pytest.mark.parametrize("rest", [{"enabled": True}, LOCAL | {"timeout": 9000}])
def test_a_server_in_both_of_opencodes_files_becomes_one_entry(home, rest):
    home.write(OPENCODE, json.dumps({"mcp": {"g": LOCAL | {"environment": {"GITHUB_TOKEN": TOKEN}}}}))
    home.write(f"{OPENCODE}c", json.dumps({"mcp": {"g": rest}}))
    before = {path: home.read(path) for path in (OPENCODE, f"{OPENCODE}c")}
    assert "left out" not in home.ok("import", "--yes").err
    home.apply()
    assert TOKEN not in "".join(map(home.read, before))
    run(home, "disable g")
    assert states(home) == {"g": "off"}
    run(home, "destroy")
    assert {path: home.read(path) for path in before} == before


def test_opencodes_further_file_and_folder_are_read(home):
    home.env |= {"OPENCODE_CONFIG": str(home / "work.json"), "OPENCODE_CONFIG_DIR": str(home / "more")}
    home.write(OPENCODE, json.dumps({"mcp": {"a": LOCAL}}))
    home.write("work.json", json.dumps({"mcp": {"a": {"enabled": False}, "b": LOCAL}}))
    home.write("more/opencode.json", json.dumps({"mcp": {"c": LOCAL}, "permission": {"skill": {"y": "deny"}}}))
    for name in "xy":
        home.skill(f"more/skills/{name}")
    home.manifest("agents: [opencode]")
    assert states(home) == {"a": "off", "b": "on", "c": "on", "x": "on", "y": "off"}


@pytest.mark.parametrize(("agent", "file"), [("opencode", "opencode.json"), ("copilot", ".mcp.json")])
def test_list_shows_the_files_of_each_folder_up_to_the_top(home, agent, file):
    home.git("api", "init")
    for folder, name in (("api", "top"), ("api/web", "near"), ("api/web/src/deep", "below")):
        servers = {"mcp": {name: LOCAL}} if agent == "opencode" else {"mcpServers": {name: {"command": "run"}}}
        home.write(f"{folder}/{file}", json.dumps(servers))
        home.skill(f"{folder}/.agents/skills/{name}-skill")
    home.manifest(f"agents: [{agent}]")
    assert states(home, "--project", "api/web/src").keys() == {"top", "near", "top-skill", "near-skill"}


def test_opencodes_global_skill_comes_before_a_projects_for_claude_code(home):
    home.git("api", "init")
    home.skill(".config/opencode/skills/x")
    home.skill("dotfiles/skills/x", body="The project's.\n")
    home.manifest("agents: [claude, opencode]\nsources: {mine: ./skills}\nprojects: {~/api: {skills: {mine/x: on}}}")
    assert "OpenCode also finds a skill x in" in home.apply().err
    assert home.read("api/.opencode/skills/x/SKILL.md").endswith("The project's.\n")


def test_a_copy_gives_way_to_another_agents_unless_it_holds_more(home):
    (home / ".claude").mkdir()
    for name in ("more", "plain"):
        home.skill(f".cursor/skills/{name}")
    home.write(".cursor/skills/more/.env", "A=b\n")
    run(home, "import", "import --share")
    assert "not needed: it reads the same skill in ~/.claude/skills" in home.apply().out
    assert [path.parent.name for path in (home / ".cursor/skills").glob("*/SKILL.md")] == ["more"]


@pytest.mark.parametrize(("agent", "line"), [("kimi", "+[[skills.config]]"), ("opencode", '"x": "deny"')])
def test_a_diff_shows_the_words_of_a_switch(home, agent, line):
    home.skill(".agents/skills/x")
    home.manifest(f"agents: [{agent}]\nskills: {{x: off}}")
    diff = home.ok("plan", "--diff").out
    assert line in diff
    assert "***" not in diff


def test_an_agent_that_is_dropped_after_destroy_keeps_what_import_adopted(home):
    home.write(FILES["kimi"], '{"mcpServers": {"e": {"command": "run"}}}')
    home.skill(".kimi-code/skills/k")
    (home / ".qwen").mkdir()
    run(home, "import", "apply", "destroy")
    home.manifest(home.read("dotfiles/skillmcp.yaml").replace("[kimi, qwen]", "[qwen]"))
    home.apply()
    assert states(home, "--agent", "kimi") == {"e": "on", "k": "on"}


# Teams


@pytest.mark.parametrize(("agent", "file"), [("claude", ".mcp.json"), ("cursor", ".cursor/mcp.json")])
def test_a_teams_script_is_imported_and_applied(home, agent, file):
    home.write("api/srv.py", "")
    home.write(f"api/{file}", '{"mcpServers": {"db": {"command": "python3", "args": ["srv.py"]}}}')
    home.env["SKILLMCP_MANIFEST"] = str(home.write("api/skillmcp.yaml", f"agents: [{agent}]\nprojects:\n  .: {{}}\n"))
    commit(home, "api")
    home.cwd = home / "api"
    run(home, "import")
    home.apply()
    assert "}/srv.py" in home.read(f"api/{file}")


@pytest.mark.parametrize("agent", ["claude", "copilot", "gemini", "kimi", "opencode", "qwen"])
def test_a_teams_glob_never_writes_a_members_names_into_what_is_committed(home, agent):
    servers = {"mcp": {"private": LOCAL}} if agent == "opencode" else {"mcpServers": {"private": {"command": "run"}}}
    home.write(FILES.get(agent, OPENCODE), json.dumps(servers))
    home.skill(f"{'.claude' if agent == 'claude' else '.agents'}/skills/private-skill")
    rules = "{mcp: {'*': off, db: {command: db}}, skills: {'*': off}}"
    home.env["SKILLMCP_MANIFEST"] = str(home.write("api/skillmcp.yaml", f"agents: [{agent}]\nprojects: {{.: {rules}}}"))
    commit(home, "api")
    warnings = home.apply().err
    home.git("api", "add", ".")
    assert "private" not in home.git("api", "diff", "--cached")
    staying = {"kimi": "private", "gemini": "private-skill"}.get(agent)
    on = {name for name, state in states(home, "--project", "api").items() if state == "on"}
    assert on == {"db", staying} - {None}
    assert f" {staying} " in warnings if staying else warnings == ""
