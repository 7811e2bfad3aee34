"""What is particular to the servers of Claude Code, Codex, Cursor and Gemini CLI. The rest is in test_contract.py."""

import json
import re
import tomllib

import pytest
from support.home import has_mode, quoted
from support.sight import TITLES, round_trip, warnings

USER = {
    "claude": ".claude.json",
    "codex": ".codex/config.toml",
    "cursor": ".cursor/mcp.json",
    "gemini": ".gemini/settings.json",
}
PROJECT = {agent: f"api/{file}" for agent, file in USER.items()} | {"claude": "api/.mcp.json"}
EVERY = "agents: [dsh, claude, codex, cursor, gemini]\n"
each_agent = pytest.mark.parametrize("agent", USER)


@pytest.fixture(autouse=True)
def project(home):
    home.git("api", "init")
    home.env["TOKEN"] = "canary"


def settings(home, file):
    return (tomllib if file.endswith(".toml") else json).loads(home.read(file))


def servers(home, file):
    data = settings(home, file)
    return data.get("mcp_servers") or data.get("mcpServers")


def write_theirs(home, file, name="theirs"):
    toml = f'# mine\n[mcp_servers.{name}]\ncommand = "theirs"\n'
    entries = json.dumps({"mcpServers": {name: {"command": "theirs"}}}, indent=4)
    return home.write(file, toml if file.endswith(".toml") else entries)


def in_api(mcp):
    return f"projects: {{~/api: {{mcp: {mcp}}}}}\n"


def listed(home, agent, project="."):
    items = home.ok("list", "--agent", agent, "--project", project, "--format", "json").json["items"]
    return {item["name"]: item["state"] for item in items if item["status"] != "shadowed"}


def test_each_agent_gets_its_own_syntax_and_no_secret(home):
    local = '{command: run, args: [-y, 08], env: {TOKEN: "${TOKEN}", PORT: 80}, timeout: 1.5}'
    remote = '{url: "https://example.com/mcp", headers: {Authorization: "Bearer ${TOKEN}", A: "${TOKEN}", B: b}}'
    destroy = round_trip(home, f"{EVERY}mcp: {{local: {local}, remote: {remote}}}")

    def entries(reference):
        headers = {"Authorization": f"Bearer {reference}", "A": reference, "B": "b"}
        return start | {"env": {"TOKEN": reference, "PORT": "80"}}, url | {"headers": headers}

    start, url = {"command": "run", "args": ["-y", "08"]}, {"url": "https://example.com/mcp"}
    (stdio, http), (cursor_stdio, cursor_http) = entries("${TOKEN}"), entries("${env:TOKEN}")
    by_codex = {"http_headers": {"B": "b"}, "env_http_headers": {"A": "TOKEN"}, "bearer_token_env_var": "TOKEN"}
    assert {agent: list(servers(home, file).values()) for agent, file in USER.items()} == {
        "claude": [stdio | {"type": "stdio", "timeout": 1500}, http | {"type": "http"}],
        "codex": [start | {"env": {"PORT": "80"}, "env_vars": ["TOKEN"], "tool_timeout_sec": 1.5}, url | by_codex],
        "cursor": [cursor_stdio | {"type": "stdio"}, cursor_http],
        "gemini": [stdio | {"timeout": 1500}, http | {"type": "http"}],
    }
    assert "canary" not in str(home.snapshot(skip=()))
    assert "Cursor has no timeout" in warnings(home)
    assert all(has_mode(home / file, 0o600) for file in USER.values())
    destroy()


def test_extra_goes_to_its_own_agent_with_its_types(home):
    extra = "{codex: {startup_timeout_sec: 20, enabled_tools: [a]}, gemini: {trust: true}}"
    round_trip(home, f"agents: [claude, codex, gemini]\nmcp: {{x: {{command: x, extra: {extra}}}}}")
    assert [servers(home, USER[agent])["x"] for agent in ("claude", "codex", "gemini")] == [
        {"type": "stdio", "command": "x"},
        {"command": "x", "startup_timeout_sec": 20, "enabled_tools": ["a"]},
        {"command": "x", "trust": True},
    ]


URL = 'url: "https://example.com"'
REFUSALS = [
    *((agent, "command: x, args: [!!js process.pid]", "cannot evaluate the !!js") for agent in USER),
    ("claude", "command: x, extra: {claude: {a: [!!js process.pid]}}", "cannot evaluate the !!js"),
    ("claude", "command: x, extra: {claude: {command: y}}", "`extra` repeats command"),
    ("claude", "command: x, timeout: 0.5", "under 1 s"),
    ("codex", URL + ", extra: {codex: {bearer_token: a}}", "stop its configuration from loading"),
    ("codex", URL + ", extra: {codex: {env: {A: a}}}", "stop its configuration from loading"),
    ("codex", "command: x, extra: {codex: {url: a}}", "only for an entry with an address"),
    ("codex", "command: x, extra: {codex: {startup_timeout_sec: soon}}", "Make it a number"),
    ("codex", "command: x, extra: {codex: {enabled_tools: a}}", "Make it a list"),
    ("codex", "command: x, extra: {codex: {oauth: {client_id: a}}}", "only for an entry with an address"),
    ("codex", "command: x, extra: {codex: {enabled_tools: [1]}}", "Put quotes around each item"),
    ("codex", "command: x, extra: {codex: {default_tools_approval_mode: never}}", "Make it one of"),
    (
        "claude",
        URL + ", tools: {'*': off, a: on}, extra: {claude: {headersHelper: x}}",
        "only for an entry with an address",
    ),
]
BRIDGED = [
    ("claude", "command: x, cwd: /srv", "it has no `cwd`"),
    ("claude", 'command: x, args: ["$${A}"]', "would expand the literal"),
    ("claude", URL + ', headers: {A: "${NPM_TOKEN}"}', "it blanks NPM_TOKEN"),
    ("codex", 'command: x, env: {A: "${B}"}', "only whole and under their own name"),
    ("codex", 'command: x, env: {A: "${A:-a}"}', "cannot expand a default in env.A"),
    ("codex", 'command: x, args: ["${A}"]', "cannot expand a variable in args.0"),
    ("codex", 'url: "https://${A}/mcp"', "cannot expand a variable in url"),
    ("codex", URL + ', headers: {A: "key ${A}"}', "cannot mix text and a variable"),
    ("cursor", "command: x, cwd: /srv", "it has no `cwd`"),
    ("cursor", 'command: x, args: ["${A:-a}"]', "it has no default"),
    ("cursor", 'command: x, args: ["$${A}"]', "would expand the literal"),
    ("gemini", "command: x, env: {A: pa$$w0rd}", "would expand the literal"),
    ("gemini", "command: x, args: [$HOME]", "would expand the literal"),
    ("gemini", "command: x, env: {PYTHONPATH: /srv}", "it drops PYTHONPATH"),
    ("claude", URL + ', headers: {A: "Bearer ${SONAR_TOKEN}"}', "it blanks SONAR_TOKEN"),
    ("gemini", "command: x, env: {rubylib: /srv}", "it drops rubylib"),
]


@pytest.mark.parametrize(("agent", "fields", "reason"), REFUSALS)
def test_what_an_agent_cannot_express_is_refused_with_a_way_out_that_works(home, agent, fields, reason):
    home.manifest(f"agents: [dsh, {agent}]\nmcp:\n  s: {{{fields}}}")
    error = home.fails("apply", "--yes")
    assert f"skillmcp.yaml:3: server s cannot go to {TITLES[agent]}" in error
    assert reason in error
    assert "`agents: [dsh]`" in error
    home.manifest(f"agents: [dsh, {agent}]\nmcp:\n  s: {{{fields}, agents: [dsh]}}")
    assert home.changes() == [("create", "dsh", "global", "mcp", "s")]


@pytest.mark.parametrize(("agent", "fields", "reason"), BRIDGED)
def test_what_only_an_agents_own_entry_cannot_say_takes_the_bridge(home, agent, fields, reason):
    home.manifest(f"agents: [{agent}]\nmcp:\n  s: {{{fields}}}")
    assert re.search(f"through the bridge: .*{re.escape(reason)}", home.apply().out)
    assert servers(home, USER[agent])["s"]["args"][0] == "bridge"


def test_every_refusal_is_reported_at_once(home):
    home.manifest("agents: [claude, cursor]\nmcp: {x: {command: x, timeout: 0.5}, y: {command: !!js y}}")
    error = home.fails("plan")
    assert (error.count("cannot go to"), "under 1 s" in error) == (3, True)


def test_variables_that_will_not_arrive_are_warned_of(home):
    home.env["ODD"] = "ab$cd"
    home.write(".gemini/.env", "FILED=1\n")
    home.manifest('agents: [claude, gemini]\nmcp: {s: {command: s, env: {A: "${FILED}", B: "${ODD}"}}}')
    warned = warnings(home)
    assert ("FILED is not set, so Claude Code" in warned, "FILED is not set, so Gemini" in warned) == (True, False)
    assert ("damage the value of ODD" in warned, "ab$cd" in warned) == (True, False)


@each_agent
def test_a_reference_that_became_a_literal_is_a_probable_leak(home, agent):
    round_trip(home, f'agents: [{agent}]\nmcp: {{s: {{command: s, env: {{TOKEN: "${{TOKEN}}"}}}}}}')
    text = home.read(USER[agent]).replace('env_vars = ["TOKEN"]', 'env = {TOKEN = "canary"}')
    home.write(USER[agent], text.replace("${TOKEN}", "canary").replace("${env:TOKEN}", "canary"))
    output = home.run("plan", "--diff").text
    assert ("probable leak: env.TOKEN" in output, "canary" in output) == (True, False)


def test_dropping_agents_removes_all_that_we_wrote_for_them(home):
    home.skill("dotfiles/skills/x")
    home.skill(".agents/skills/y")
    rest = "sources: {mine: ./skills}\nskills: {mine/x: on, y: off}\nmcp: {s: {command: s}}\n"
    rest += "projects: {~/api: {skills: {x: off}, mcp: {db: {command: db}}}}"
    round_trip(home, rest)
    alone = home.snapshot()
    round_trip(home, EVERY + rest)
    assert [file for file in USER.values() if not (home / file).exists()] == []
    round_trip(home, rest)
    assert home.snapshot() == alone


def test_on_lifts_both_of_geminis_switches(home):
    home.write(USER["gemini"], '{"mcp": {"excluded": ["Db"]}, "mcpServers": {"Db": {"command": "db"}}}')
    home.write(".gemini/mcp-server-enablement.json", '{"db": {"enabled": false}}')
    destroy = round_trip(home, "agents: [gemini]\nmcp: {Db: on}")
    assert listed(home, "gemini") == {"Db": "on"}
    destroy()


def test_a_codex_project_switches_on_what_is_off_globally(home):
    write_theirs(home, USER["codex"])
    destroy = round_trip(home, "agents: [codex]\nmcp: {theirs: off}\n" + in_api("{theirs: on}"))
    assert servers(home, PROJECT["codex"]) == {"theirs": {"command": "theirs", "enabled": True}}
    destroy()


@pytest.mark.parametrize(
    ("agent", "layers", "reason"),
    [
        ("claude", "mcp: {theirs: off}", "skillmcp import theirs"),
        ("cursor", "mcp: {theirs: off}", "skillmcp import theirs"),
        ("cursor", in_api("{theirs: off}"), "off for one project"),
        ("gemini", "mcp: {theirs: off}\n" + in_api("{theirs: on}"), "cannot undo"),
        ("gemini", "mcp: {theirs: off}\n" + in_api("{theirs: {command: x}}"), "cannot undo"),
        ("codex", in_api(f"{{theirs: {{{URL}}}}}"), "a stdio and an HTTP server"),
    ],
)
def test_a_layer_that_an_agent_cannot_honour_is_refused(home, agent, layers, reason):
    write_theirs(home, USER[agent])
    home.manifest(f"agents: [{agent}]\n{layers}")
    assert reason in home.fails("apply", "--yes")


@pytest.mark.parametrize(
    ("field", "key"),
    [("env: {A: a}", "env"), ("cwd: /srv", "cwd"), ("extra: {codex: {enabled_tools: [a]}}", "enabled_tools")],
)
def test_a_project_entry_that_codex_would_add_to_is_refused(home, field, key):
    home.manifest(f"agents: [codex]\nmcp: {{s: {{command: a, {field}}}}}\n" + in_api("{s: {command: b}}"))
    assert f"would merge the user's `{key}`" in home.fails("plan")


@pytest.mark.parametrize("agent", ["codex", "opencode"])
def test_a_global_timeout_does_not_stand_in_the_way_of_a_projects_entry(home, agent):
    home.manifest(f"agents: [{agent}]\nmcp: {{s: {{command: a, timeout: 5}}}}\n" + in_api("{s: {command: b}}"))
    assert "Applied: 2 created" in home.apply().out


def test_a_teams_own_adjustment_of_a_codex_server_is_left_to_merge(home):
    home.write(PROJECT["codex"], '[mcp_servers.s]\nenabled_tools = ["a"]\n')
    round_trip(home, "agents: [codex]\nmcp: {s: {command: s, env: {A: a}}}\nprojects: {~/api: {}}")
    assert servers(home, PROJECT["codex"]) == {"s": {"enabled_tools": ["a"]}}


def test_a_global_server_may_not_break_codex_in_a_project_that_the_manifest_leaves_out(home):
    write_theirs(home, PROJECT["codex"], "db")
    home.write(USER["codex"], f'[projects.{quoted(home / "api")}]\ntrust_level = "trusted"\n')
    home.manifest(f"agents: [codex]\nmcp: {{db: {{{URL}}}}}")
    assert PROJECT["codex"] in home.fails("apply", "--yes")


def test_a_project_that_codex_does_not_trust_is_a_note(home):
    home.manifest("agents: [codex]\n" + in_api("{db: {command: db}}"))
    assert "until you trust that folder" in home.ok("plan").text
    home.write(USER["codex"], f'[projects.{quoted(home / "api")}]\ntrust_level = "trusted"\n')
    assert "until you trust that folder" not in home.ok("plan").text


def test_a_personal_manifest_keeps_claudes_project_servers_in_the_users_file(home):
    destroy = round_trip(home, "agents: [claude]\n" + in_api("{db: {command: db}}"))
    assert list(settings(home, USER["claude"])["projects"][(home / "api").as_posix()]["mcpServers"]) == ["db"]
    assert [path.name for path in (home / "api").iterdir()] == [".git"]
    destroy()


@pytest.mark.parametrize("folder", ["api/part", "worktree"])
def test_claude_has_no_personal_servers_for_part_of_a_repository(home, folder):
    (home / "api/part").mkdir()
    home.git("api", "commit", "--allow-empty", "--message", "Start")
    home.git("api", "worktree", "add", str(home / "worktree"))
    home.manifest(f"agents: [claude]\nprojects: {{~/{folder}: {{mcp: {{db: {{command: db}}}}}}}}")
    assert "per git repository" in home.fails("plan")


@pytest.mark.parametrize("agent", ["codex", "cursor", "gemini"])
def test_a_personal_manifest_never_changes_a_tracked_file(home, agent):
    write_theirs(home, PROJECT[agent])
    home.git("api", "add", "--all")
    home.manifest(f"agents: [{agent}]\n" + in_api("{db: {command: db}}"))
    assert "git tracks this" in home.fails("apply", "--yes")


@each_agent
def test_a_teams_manifest_writes_the_file_that_the_team_commits(home, agent):
    team = home.write("api/skillmcp.yaml", f"agents: [{agent}]\nprojects: {{.: {{mcp: {{db: {{command: db}}}}}}}}")
    home.ok("apply", "--yes", "-f", team)
    assert list(servers(home, PROJECT[agent])) == ["db"]
    assert PROJECT[agent].removeprefix("api/") in home.git("api", "status", "--porcelain", "--untracked-files")
    assert not (home / USER[agent]).exists()


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_a_members_switch_never_unsettles_the_teams_manifest(home, agent):
    team = home.write("api/skillmcp.yaml", f"agents: [{agent}]\nprojects: {{.: {{mcp: {{db: {{command: db}}}}}}}}")
    home.ok("apply", "--yes", "-f", team)
    home.manifest(f"agents: [{agent}]\n" + in_api("{db: off}"))
    if agent == "codex":
        assert "inside another manifest's entry" in home.fails("apply", "--yes")
    elif agent == "gemini":
        assert "shares this file" in home.fails("apply", "--yes")
    else:
        home.apply()
        assert "another manifest keeps db from" in home.ok("plan", "--check", "-f", team).text
        assert listed(home, agent, "api") == {"db": "off"}


def test_claudes_legacy_file_is_used_where_it_exists(home):
    home.write(".claude/.config.json", "{}")
    round_trip(home, "agents: [claude]\nmcp: {s: {command: s}}")
    assert (list(servers(home, ".claude/.config.json")), (home / ".claude.json").exists()) == (["s"], False)


def test_list_covers_the_manifests_agents_or_the_one_that_is_named(home):
    write_theirs(home, USER["cursor"])
    round_trip(home, "agents: [claude, codex]\nmcp: {a: {command: a}, b: {command: b, agents: [codex]}}")
    items = home.ok("list", "--format", "json").json["items"]
    assert [(item["agent"], item["name"]) for item in items] == [("claude", "a"), ("codex", "a"), ("codex", "b")]
    assert listed(home, "cursor") == {"theirs": "on"}
