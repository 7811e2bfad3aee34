"""What is particular to OpenCode, Copilot CLI, Qwen Code, Kimi Code and Cline, without running them."""

import json
import subprocess
import sys

import pytest
from support.home import BIN, ECHO
from support.readers import read_jsonc
from support.rows import declared

from reconciler.agents.registry import AGENT_NAMES

OPENCODE = ".config/opencode/opencode.json"
CLINE = ".cline/data/settings/cline_mcp_settings.json"
GLOBAL_FILES = {
    "opencode": OPENCODE,
    "copilot": ".copilot/mcp-config.json",
    "qwen": ".qwen/settings.json",
    "kimi": ".kimi-code/mcp.json",
    "cline": CLINE,
}


def states(home, *options):
    items = home.ok("list", "--format", "json", *options).json["items"]
    return {item["name"]: item["state"] for item in items if item["status"] != "shadowed"}


def test_a_plan_loads_only_the_agents_that_the_manifest_names(home):
    home.skill("dotfiles/skills/x")
    home.git("api", "init")
    rules = "skills: {mine/x: on}, mcp: {db: {command: db}}"
    agents = "agents: [dsh, claude, codex, cursor, gemini], sources: {mine: ./skills}"
    home.manifest(f"{{{agents}, {rules}, projects: {{~/api: {{{rules}}}}}}}")
    script = "import sys; from reconciler.cli.main import invoke; invoke(['plan']); print(*sys.modules)"
    loaded = subprocess.run([BIN / "python", "-c", script], env=home.env, capture_output=True, text=True).stdout.split()
    assert "reconciler.agents.specs.gemini" in loaded
    unwanted = {*(f"specs.{name}" for name in GLOBAL_FILES), "shapes"}
    assert {f"reconciler.agents.{name}" for name in unwanted}.isdisjoint(loaded)


@pytest.mark.parametrize("agent", GLOBAL_FILES)
def test_check_starts_a_server_with_its_variables_and_a_group_switches_it(home, agent):
    home.env["NOTE"] = 'a "quoted" $word'
    server = {"command": sys.executable, "args": [ECHO], "env": {"ECHO_NOTE": "${NOTE}"}, "tools": {"echo": "off"}}
    home.manifest(json.dumps({"agents": [agent], "mcp": {"one": server}, "groups": {"kit": {"mcp": ["one"]}}}))
    home.apply()
    assert "1 more switched off" in home.ok("check", "--live").out
    home.ok("disable", "kit", "--yes")
    assert (states(home).get("one", "off"), home.changes()) == ("off", [])


def test_kimi_code_is_not_given_a_project_in_a_subfolder_in_silence(home):
    home.git("api", "init")
    home.skill("api/web/docs")
    start = "agents: [kimi]\nsources: {mine: ~/api/web}\nprojects: {~/api/web: "
    home.manifest(start + "{mcp: {db: {command: db}}}}")
    assert "it reads only the files at the top of a git repository" in home.fails("apply", "--yes")
    home.manifest(start + "{skills: {mine/docs: on}}}")
    assert "Kimi Code reads only the skills at the top of a git repository" in home.ok("plan").err


# Their files

LAID_OUT = {
    "with comments": '// Mine.\r\n{\r\n\t/* first */ "other": [1,2],\r\n\t"KEY": { // servers\r\n\t\t"theirs": ENTRY // last\r\n\t}\r\n}',
    "strict": '{ "KEY" : {\n      "theirs" : ENTRY },\n\n  "other":[1,2]}\n\n',
}
FILES = {
    "opencode": [f"{OPENCODE}c", "api/.opencode/opencode.jsonc"],
    "copilot": [".copilot/mcp-config.json", ".copilot/settings.json", "api/.github/mcp.json"],
    "qwen": [".qwen/settings.json", "api/.qwen/settings.json"],
    "kimi": [".kimi-code/mcp.json", "api/.kimi-code/mcp.json"],
    "cline": [CLINE],
}
FILES["copilot"].append("api/.github/copilot/settings.local.json")


@pytest.mark.parametrize("agent", FILES)
def test_comments_and_layout_survive_in_every_file_and_destroy_restores_each_byte(home, agent):
    home.git("api", "init")
    key, entry = (
        ("mcp", '{"type":"local","command":["x"]}') if agent == "opencode" else ("mcpServers", '{"command":"x"}')
    )
    text = LAID_OUT["strict" if agent in ("kimi", "cline") else "with comments"].replace("KEY", key)
    originals = {path: text.replace("ENTRY", entry) for path in FILES[agent]}
    if agent == "copilot":
        originals["api/.github/mcp.json"] = LAID_OUT["strict"].replace("KEY", key).replace("ENTRY", entry)
    if agent == "kimi":
        originals[".kimi-code/config.toml"] = '# Mine.\ndefault_model   = "m"  # fast\n\n[providers.k]\ntype = "kimi"'
    for path, original in originals.items():
        home.write(path, original)
    home.skill(".agents/skills/noisy")
    in_project = {} if agent == "cline" else {"db": {"command": "db"}, "web": "off"}
    servers = {"web": {"url": "https://example.com/mcp"}, "theirs": "off"}
    sections = {"mcp": servers, "skills": {"noisy": "off"}, "projects": {"~/api": {"mcp": in_project}}}
    home.manifest(json.dumps({"agents": [agent], **sections}))
    before = home.snapshot()
    home.apply()
    for path, original in originals.items():
        written = iter(home.read(path))
        assert home.read(path) != original
        assert all(char in written for char in original), f"{path} lost or moved something"
    home.ok("destroy", "--yes")
    assert home.snapshot() == before


@pytest.mark.parametrize("agent", ["kimi", "cline"])
def test_what_would_cost_a_strict_agent_every_server_is_reported(home, agent):
    home.manifest(f"agents: [{agent}]\nmcp: {{db: {{command: db}}}}")
    home.write(GLOBAL_FILES[agent], '{\n// mine\n"mcpServers": {}}')
    assert ":2: invalid JSON: a comment, which this file may not hold" in home.fails("apply", "--yes")
    home.write(GLOBAL_FILES[agent], '\ufeff{"mcpServers": {}}')
    assert "refuses a file that starts with a BOM" in home.ok("plan").err


@pytest.mark.parametrize(
    ("variable", "file"),
    [("CLINE_MCP_SETTINGS_PATH", "moved"), ("CLINE_DATA_DIR", "moved/settings/cline_mcp_settings.json")],
)
def test_clines_further_variables_move_its_servers(home, variable, file):
    home.env |= {"CLINE_DIR": str(home / "other"), variable: str(home / "moved")}
    home.manifest("agents: [cline]\nmcp: {db: {command: db}}")
    home.apply()
    assert json.loads(home.read(file)) == {"mcpServers": {"db": {"command": "db"}}}


# Their own syntax

SSE = {"url": "https://example.com/events", "transport": "sse"}
HTTP = {"url": "https://example.com/events"}
IN_OWN_SYNTAX = [
    ("opencode", {"type": "local", "command": ["a", "b"], "environment": {"A": "{env:B}"}},
     {"command": "a", "args": ["b"], "env": {"A": "${B}"}}),
    ("opencode", {"type": "remote", **HTTP, "oauth": {"clientId": "app", "scope": "a b"}},
     HTTP | {"oauth": {"client_id": "app", "scopes": ["a", "b"]}}),
    ("copilot", {"type": "local", "command": "a", "args": ["$B"], "tools": ["*"]}, {"command": "a", "args": ["${B}"]}),
    ("copilot", {"type": "http", **HTTP, "tools": ["read"]}, HTTP | {"tools": {"*": "off", "read": "on"}}),
    ("qwen", {"httpUrl": HTTP["url"], "headers": {"A": "$B ${C}"}}, HTTP | {"headers": {"A": "${B} ${C}"}}),
    ("qwen", {"type": "http", **HTTP}, SSE),
    ("kimi", {**HTTP, "bearerTokenEnvVar": "B", "toolTimeoutMs": 9000},
     HTTP | {"headers": {"Authorization": "Bearer ${B}"}, "timeout": "9"}),
    ("kimi", {**SSE, "auth": "oauth"}, SSE | {"oauth": "on"}),
    ("cline", {"transport": {"type": "streamableHttp", **HTTP}, "timeout": 9}, HTTP | {"timeout": "9"}),
    ("cline", {**HTTP, "oauth": {"lastError": "none"}, "disabled": True}, SSE | {"enabled": "off"}),
]  # fmt: skip


@pytest.mark.parametrize(("agent", "entry", "server"), IN_OWN_SYNTAX)
def test_an_entry_is_imported_from_the_machine_or_from_a_file(home, agent, entry, server):
    text = json.dumps({"mcp" if agent == "opencode" else "mcpServers": {"one": entry}})
    home.manifest("agents: [dsh]")
    home.ok("import", home.write(f"downloads/{GLOBAL_FILES[agent]}", text), "--yes")
    assert declared(home)["mcp"] == {"one": server}
    (home / "dotfiles/skillmcp.yaml").unlink()
    home.write(GLOBAL_FILES[agent], text)
    home.ok("import", "--yes")
    assert (declared(home)["agents"], declared(home)["mcp"]) == ([agent], {"one": server})
    assert home.changes() == []


def test_a_pasted_sign_in_keeps_every_setting(home):
    oauth = {"clientId": "app", "clientSecret": "{env:SECRET}", "scope": "a b", "callbackPort": 8123}
    home.manifest("agents: [opencode]")
    home.ok("import", "-", "--yes", stdin=json.dumps({"mcp": {"one": {"type": "remote", **HTTP, "oauth": oauth}}}))
    wanted = {"client_id": "app", "client_secret": "${SECRET}", "scopes": ["a", "b"], "callback_port": "8123"}
    assert declared(home)["mcp"] == {"one": HTTP | {"oauth": wanted}}


def test_clines_tokens_stay_in_its_entry_and_out_of_every_output(home):
    tokens = {"tokens": {"access_token": "canary-access", "refresh_token": "canary-refresh"}}
    home.write(CLINE, json.dumps({"mcpServers": {"one": {"type": "streamableHttp", **HTTP, "oauth": tokens}}}))
    said = [home.ok("import", "--yes"), home.ok("show", "one"), home.ok("list", "--format", "json")]
    assert declared(home)["mcp"] == {"one": HTTP | {"oauth": "on"}}
    home.manifest(json.dumps({"agents": ["cline"], "mcp": {"one": HTTP | {"timeout": 9}}}))
    said += [home.ok("plan", "--diff"), home.ok("plan", "--format", "json"), home.apply()]
    assert json.loads(home.read(CLINE))["mcpServers"]["one"]["oauth"] == tokens
    assert [result.text for result in said if "canary" in result.text] == []


# OpenCode


def test_opencodes_two_files_are_one_layer(home):
    home.write(OPENCODE, '{"mcp": {"one": {"type": "local", "command": ["a"]}}}')
    home.write(f"{OPENCODE}c", '{"mcp": {}}')
    home.manifest("agents: [opencode]\nmcp: {one: {command: b}, two: {command: c}}")
    home.apply("--overwrite", "one")
    assert [list(read_jsonc(home.read(path))["mcp"]) for path in (OPENCODE, f"{OPENCODE}c")] == [["one"], ["two"]]


def test_opencode_would_merge_a_global_header_into_a_projects_server(home):
    home.git("api", "init")
    wide, narrow = "{url: 'https://a.example', headers: {X-Team: a}}", "{url: 'https://b.example'}"
    home.manifest(f"agents: [opencode]\nmcp: {{web: {wide}}}\nprojects: {{~/api: {{mcp: {{web: {narrow}}}}}}}")
    assert "it would merge the user's `headers` into the project's entry" in home.fails("apply", "--yes")


def test_a_personal_manifest_leaves_the_committed_opencode_json_alone(home):
    home.write("api/opencode.json", '{"mcp": {"theirs": {"type": "local", "command": ["a"]}}}')
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        home.git("api", *arguments)
    home.manifest("agents: [opencode]\nprojects: {~/api: {mcp: {theirs: off, db: {command: db}}}}")
    home.apply()
    assert states(home, "--project", "api") == {"theirs": "off", "db": "on"}
    assert home.git("api", "status", "--porcelain") == ""


@pytest.mark.parametrize(("value", "is_bridged"), [("it's $5", False), ('say "hi"', True), ("C:\\x", True)])
def test_a_value_that_would_break_opencodes_file_takes_the_bridge(home, value, is_bridged):
    home.env["WORD"] = value
    home.manifest("agents: [opencode]\nmcp: {one: {command: run, args: ['${WORD}']}}")
    assert ("the value of WORD would break its settings" in home.apply().out) == is_bridged
    assert ("{env:WORD}" in home.read(OPENCODE)) != is_bridged


def test_opencode_never_gets_text_that_it_would_take_for_a_file_to_read(home):
    entry = {"type": "remote", **HTTP, "headers": {"X-Note": "{file:~/notes}"}}
    home.manifest(json.dumps({"agents": ["opencode"], "mcp": {"one": HTTP | {"headers": entry["headers"]}}}))
    assert "it would expand the literal" in home.fails("apply", "--yes")
    home.manifest("agents: [opencode]")
    home.write(OPENCODE, json.dumps({"mcp": {"one": entry}}))
    assert "left out server one: its headers.X-Note refers to a file" in home.ok("import", "--yes").err


def test_opencodes_own_denials_of_tools_and_skills_show(home):
    home.skill(".claude/skills/inner-a")
    home.skill(".claude/skills/inner-b")
    permission = {"one_drop": "deny", "skill": {"inner-*": "deny", "inner-b": "allow"}}
    servers = {"one": {"type": "local", "command": ["a"]}}
    home.write(OPENCODE, json.dumps({"mcp": servers, "tools": {"one_write": False}, "permission": permission}))
    home.manifest("agents: [opencode]")
    assert states(home) == {"inner-a": "off", "inner-b": "on", "one": "on"}
    home.ok("import", "one", "--yes")
    assert declared(home)["mcp"]["one"]["tools"] == {"write": "off", "drop": "off"}


def test_one_word_for_opencodes_permissions_is_never_replaced(home):
    original = home.write(OPENCODE, '{"permission": "allow"}').read_bytes()
    home.skill("dotfiles/skills/x")
    home.manifest("agents: [claude, opencode]\nsources: {mine: ./skills}\nskills: {mine/x: {agents: [claude]}}")
    assert "so it will see skill x, which is not meant for it" in home.apply().err
    assert (home / OPENCODE).read_bytes() == original


def test_opencode_gets_its_own_link_where_a_variable_keeps_it_from_claude_codes_skills(home):
    home.skill("dotfiles/skills/x")
    home.manifest("agents: [claude, opencode]\nsources: {mine: ./skills}\nskills: {mine/x: on}")
    home.apply()
    assert not (home / ".config/opencode").exists()
    home.env["OPENCODE_DISABLE_CLAUDE_CODE_SKILLS"] = "1"
    assert home.changes() == [("create", "opencode", "global", "skill", "x")]


# Copilot CLI


def test_list_shows_what_copilot_cli_does_with_a_disabled_entry_and_in_a_subfolder(home):
    home.git("api", "init")
    home.write("api/src/main.py", "")
    home.write(GLOBAL_FILES["copilot"], '{"mcpServers": {"old": {"command": "a", "disabled": true}}}')
    home.manifest("agents: [copilot]\nmcp: {db: {command: wide}}\nprojects: {~/api: {mcp: {db: {command: narrow}}}}")
    home.apply()
    for folder, command in (("api", "narrow"), ("api/src", "wide")):
        items = home.ok("list", "--project", folder, "--format", "json").json["items"]
        assert [one["description"] for one in items if one["state"] == "on" and one["status"] != "shadowed"] == [
            command
        ]


def test_in_the_home_folder_cline_reads_claude_codes_skills_and_copilot_cli_does_not(home):
    home.skill(".claude/skills/x")
    home.manifest("agents: [copilot, cline]")
    assert (states(home, "--agent", "cline"), states(home, "--agent", "copilot")) == ({"x": "on"}, {})


# Cline


def test_clines_own_key_shows_a_skill_as_off(home):
    home.skill(".cline/skills/x", "disabled: true\n")
    home.manifest("agents: [cline]")
    assert states(home) == {"x": "off"}


def test_with_every_agent_one_edit_ends_the_refusal_of_a_projects_switch(home):
    home.git("api", "init")
    home.trust_in_codex("api")
    start = f"agents: [{', '.join(AGENT_NAMES)}]\nmcp: {{github: {{command: gh}}}}\nprojects: {{~/api: {{mcp: "
    home.manifest(start + "{github: off, db: {command: db}}}}")
    error = home.fails("apply", "--yes")
    able = [name for name in AGENT_NAMES if name not in ("cline", "cursor")]
    for agent in ("cline", "cursor"):
        assert f"keep this entry from {agent} with `agents: [{', '.join(able)}]`" in error
    home.manifest(start + f"{{github: {{enabled: off, agents: [{', '.join(able)}]}}, db: {{command: db}}}}}}}}")
    assert "Cline goes without server db: it has no servers for a single project" in home.apply().err
    for agent in AGENT_NAMES:
        wanted = {"github": "off" if agent in able else "on"} | ({} if agent == "cline" else {"db": "on"})
        assert states(home, "--project", "api", "--agent", agent) == wanted


@pytest.mark.parametrize("agents", ["cline, copilot", "copilot, cline"])
def test_one_agents_sign_in_and_anothers_header_are_imported_as_variants(home, agents):
    url, header = "https://example.com/mcp", {"Authorization": "Bearer ${TOKEN}"}
    signed_in = {"type": "streamableHttp", "url": url, "oauth": {"tokens": {"access_token": "abc"}}}
    home.write(".cline/data/settings/cline_mcp_settings.json", json.dumps({"mcpServers": {"docs": signed_in}}))
    with_header = {"type": "http", "url": url, "headers": header}
    home.write(".copilot/mcp-config.json", json.dumps({"mcpServers": {"docs": with_header}}))
    home.manifest(f"agents: [{agents}]\n")
    home.ok("import", "--yes")
    assert "per_agent" in home.read("dotfiles/skillmcp.yaml")
    assert home.changes() == []
