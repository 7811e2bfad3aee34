"""`import` of servers: from files, from stdin and from each agent's own place."""

import json
import re
import tomllib

import pytest
from support.home import corpus, has_mode
from support.rows import MANIFEST, PATCH, declared, row, stored

from reconciler.formats import dotenv
from reconciler.formats.json_edit import Json

PLACES = {
    "claude": ".claude.json",
    "codex": ".codex/config.toml",
    "cursor": ".cursor/mcp.json",
    "gemini": ".gemini/settings.json",
    "vscode": "app/.vscode/mcp.json",
}
TOKEN = "canary7Qx9Lm2Vb4Nz8Kp"


def paste(home, servers, *options):
    return home.ok("import", "-", "--yes", *options, stdin=json.dumps({"mcpServers": servers}))


def claude(home, **servers):
    home.write(".claude.json", json.dumps({"mcpServers": servers}))


def servers_of(home):
    return declared(home)["mcp"] or {}


def assert_no_leak(home, *results):
    assert not [result.text for result in results if "canary" in result.text]
    ours = [home / MANIFEST, *(home / ".local/state/skillmcp").glob("*.*"), *(home / ".cache").rglob("*")]
    assert not [path for path in ours if path.is_file() and b"canary" in path.read_bytes()]


def read_servers(path):
    text = path.read_text(encoding="utf-8")
    data = tomllib.loads(text) if path.suffix == ".toml" else Json(text, comments=True, trailing_commas=True).data
    return data, next((data[key] for key in ("mcpServers", "mcp_servers", "servers") if key in data), None)


@pytest.mark.parametrize("as_file", [True, False], ids=["file", "in place"])
@pytest.mark.parametrize("path", corpus("agents/*"))
def test_each_real_server_is_imported_or_has_its_reason(home, path, as_file):
    agent, (data, servers) = path.name.partition("-")[0], read_servers(path)
    if servers is None:  # a plugin's bare map is no file of the agent's own
        servers = {name: one for name, one in data.items() if isinstance(one, dict) and {"command", "url"} & set(one)}
        as_file = as_file or bool(servers)
    if as_file:  # as a snippet, `${X}` is a reference even where the agent's own file would take it as text
        (home / ".dsh").mkdir()
    placed = home.write(PLACES[agent], path.read_bytes())
    command = ["import", path if as_file else placed if agent == "vscode" else agent, "--yes", "--format", "json"]
    warnings = "\n".join(home.ok(*command).json["warnings"])
    left_out = set(re.findall(r"left out server (.+?): \w", warnings))
    assert sorted([*servers_of(home), *left_out]) == sorted(servers)
    assert placed.read_bytes() == path.read_bytes()
    before = home.snapshot(times=True)
    home.ok(*command)
    assert home.snapshot(times=True) == before
    home.ok("plan")


@pytest.mark.parametrize("path", corpus("agents/*.json"))
def test_tokens_planted_in_real_files_do_not_leak(home, path):
    data, servers = read_servers(path)
    for server in (servers or {}).values():
        if key := next((key for key in ("url", "httpUrl") if key in server), None):
            server[key] += f"?api_key={TOKEN}"
            server["headers"] = {"Authorization": f"Bearer {TOKEN}", "X-Team": f"canary-{len(server)}"}
        else:
            server["env"] = {"API_KEY": TOKEN, "OPAQUE": "canary-1"}
            server["args"] = [*server.get("args", []), "--token", "canary", "postgres://me:canary@db/x"]
    file = home.write(path.name, json.dumps(data))
    results = [home.run("import", file), home.ok("import", file, "--yes", "--save-secrets", "--format", "json")]
    results += [home.ok("plan", "--diff"), home.ok("apply", "--yes"), home.ok("list")]
    assert_no_leak(home, *results)


@pytest.mark.parametrize("place", [PATCH, ".dsh/profiles/web/cordis.patch.yml"])
@pytest.mark.parametrize("path", corpus("patches/*"))
def test_every_row_of_a_real_patch_is_adopted(home, path, place):
    home.write(place, path.read_bytes())
    names = re.findall(r"^ +serverName: *['\"]?([\w-]+)", path.read_text(encoding="utf-8"), re.M)
    changes = home.ok("import", "--yes", "--format", "json").json["changes"]
    assert sorted((one["action"], one["name"]) for one in changes) == [("adopt", name) for name in sorted(names)]
    assert home.changes() == []
    before = home.snapshot(times=True)
    home.apply()
    home.ok("import", "--yes")
    assert home.snapshot(times=True) == before


def test_hand_written_rows_are_adopted_without_a_write(home):
    rows = [
        row("plain", command="srv", args=["-p", "8080", "a: b"], env={"LOG_LEVEL": "debug"}),
        row("ref", command="srv", env="{TOKEN: !!js process.env.TOKEN}"),
        row("bearer", url="https://example.com/mcp", headers='{Authorization: !!js "`Bearer ${process.env.T}`"}'),
        row("computed", command="srv", cwd="!!js process.cwd()", toolCallTimeoutMs=1500),
        row("whole", "inject: [bundle]", command="srv", env="!!js ctx.bundle.env"),
        row("relative", command="./srv", args=["~/x", "${NOT_A_REFERENCE}", "${workspaceFolder}"], cwd="."),
        row("off", "disabled: true", command="srv"),
        row("switched", command="srv") + "- id: mcp-switched\n  disabled: true\n",
        row("conditional", "disabled: !!js process.platform === 'win32'", command="srv"),
        row("tuned", command="srv", failOnStartupError=True, reconnect={"maxAttempts": 3}),
    ]
    home.write(PATCH, "# mine\n" + "".join(rows))
    home.write(".dsh/profiles/web/cordis.patch.yml", row("browser", command="srv"))
    result = home.ok("import", "--yes")
    assert "inject" in result.err
    assert servers_of(home)["bearer"]["headers"] == {"Authorization": "Bearer ${T}"}
    assert list(declared(home)["profiles"]["web"]["mcp"]) == ["browser"]
    assert "11 adopted" in result.out
    assert home.changes() == []
    before = home.snapshot(times=True)
    home.apply()
    home.ok("import", "--yes")
    assert home.snapshot(times=True) == before


def test_of_two_rows_with_one_name_the_running_one_is_imported_and_the_other_reported(home):
    home.write(PATCH, row("x", "disabled: true", "old", command="old") + row("x", command="new"))
    assert "left out server x" in home.ok("import", "--yes").err
    assert servers_of(home) == {"x": {"command": "new"}}


def test_each_agents_references_become_ours_and_equal_servers_merge(home):
    claude(home, x={"command": "srv", "env": {"KEY": "${KEY}"}})
    home.write(".codex/config.toml", '[mcp_servers.x]\ncommand = "srv"\nenv_vars = ["KEY"]\n')
    home.write(".cursor/mcp.json", '{"mcpServers": {"x": {"command": "srv", "env": {"KEY": "${env:KEY}"}}}}')
    home.write(".gemini/settings.json", '{"mcpServers": {"x": {"command": "srv", "env": {"KEY": "$KEY"}}}}')
    result = home.ok("import", "--yes")
    assert servers_of(home) == {"x": {"command": "srv", "env": {"KEY": "${KEY}"}}}
    assert "left out" not in result.err
    assert "variables to set: KEY" in result.err


@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": {"x": {"command": "srv"}}}',
        '\ufeff{\n // mine\n "servers": {"x": {"type": "stdio", "command": "srv",},}}',
        '{"mcp": {"servers": {"x": {"command": "srv"}}}}',
        '{"x": {"command": "srv"}}',
        '"mcpServers": {"x": {"command": "srv"}}',
    ],
)
def test_pasted_shapes(home, text):
    home.ok("import", "-", "--yes", stdin=text)
    assert servers_of(home) == {"x": {"command": "srv"}}


@pytest.mark.parametrize("text", ["[1]", "{", '{"command": "srv"}', "3", '{"mcpServers": {"x": {"env": {"K": "canary'])
def test_bad_input_is_an_error_that_writes_nothing(home, text):
    error = home.fails("import", "-", "--yes", stdin=text)
    assert "stdin" in error
    assert "canary" not in error


@pytest.mark.parametrize(
    ("name", "entry", "reason"),
    [
        ("a[b", {"command": "srv"}, "name"),
        ("x", {"type": "ws", "url": "wss://example.com/x"}, "WebSocket"),
        ("x", {"url": "https://example.com/x", "headers": {"a b": "c"}}, "header"),
        ("x", {"command": "srv", "excludeTools": "drop"}, "excludeTools"),
        ("x", {"command": "srv", "hiddenTools": ["drop"]}, "hiddenTools"),
        ("x", {"command": "srv", "envFile": ".env"}, "envFile"),
        ("x", {"command": {"run": "srv"}}, "shape"),
        ("x", {"command": "./srv"}, "--project"),
        ("x", {"command": "srv", "args": ["${workspaceFolder}"]}, "--project"),
        ("x", {"args": ["srv"]}, "no command"),
        ("x", "srv", "shape"),
    ],
)
def test_a_server_that_cannot_be_held_is_reported_and_the_rest_proceed(home, name, entry, reason):
    result = paste(home, {name: entry, "good": {"command": "srv"}})
    assert re.search(f"left out server {re.escape(name)}: .*(\n  .*)?{reason}", result.err)
    assert list(servers_of(home)) == ["good"]


def test_a_projects_file_resolves_its_paths_against_that_project(home):
    entry = {"command": "./srv", "args": ["${workspaceFolder}/db", "${input:api-key}"]}
    home.ok("import", home.write("app/.vscode/mcp.json", json.dumps({"servers": {"x": entry}})), "--yes")
    assert servers_of(home)["x"] == {"command": "~/app/srv", "args": ["~/app/db", "${API_KEY}"]}


def test_a_short_timeout_is_read_as_seconds(home):
    paste(home, {"a": {"command": "srv", "timeout": 60}, "b": {"command": "srv", "timeout": 30000}})
    assert [server["timeout"] for server in servers_of(home).values()] == ["60", "30"]


@pytest.mark.parametrize("what", ["claude", ".claude.json"])
def test_claudes_project_servers_keep_their_scope(home, what):
    (home / "app").mkdir()
    home.write(".claude.json", json.dumps({"projects": {str(home / "app"): {"mcpServers": {"db": {"command": "db"}}}}}))
    home.ok("import", what, "--yes")
    assert declared(home)["projects"] == {"~/app": {"mcp": {"db": {"command": "db"}}}}


@pytest.mark.parametrize(("option", "value", "key"), [("profile", "web", "web"), ("project", "app", "~/app")])
def test_a_layer_option_chooses_where_servers_go(home, option, value, key):
    (home / "app").mkdir()
    paste(home, {"x": {"command": "srv"}}, f"--{option}", value)
    assert declared(home)[f"{option}s"] == {key: {"mcp": {"x": {"command": "srv"}}}}


def test_a_clash_is_reported_and_overwrite_settles_it(home):
    home.manifest("# mine\nmcp:\n  x:\n    command: old  # why\n    when: {os: linux}\n")
    claude(home, x={"command": "new"})
    assert "skillmcp import claude --overwrite x" in home.ok("import", "claude", "--yes").err
    assert servers_of(home)["x"]["command"] == "old"
    home.ok("import", "claude", "--overwrite", "x", "--yes")
    assert home.read(MANIFEST) == "# mine\nmcp:\n  x:\n    command: new  # why\n    when: {os: linux}\n"


def test_two_tokens_for_one_server_stay_with_their_agents(home):
    claude(home, x={"command": "srv", "env": {"API_KEY": "canary-1"}})
    home.write(".cursor/mcp.json", '{"mcpServers": {"x": {"command": "srv", "env": {"API_KEY": "canary-2"}}}}')
    result = home.ok("import", "--yes")
    usual, cursors = {"API_KEY": "${API_KEY}"}, {"API_KEY": "${X_API_KEY}"}
    assert servers_of(home)["x"] == {"command": "srv", "env": usual, "per_agent": {"cursor": {"env": cursors}}}
    assert stored(home) == {"API_KEY": "canary-1", "X_API_KEY": "canary-2"}
    assert_no_leak(home, result)


def test_a_secret_never_takes_the_variable_that_another_server_refers_to(home):
    paste(
        home, {name: {"command": "srv", "env": {"API_KEY": key}} for name, key in (("a", TOKEN), ("b", "${API_KEY}"))}
    )
    assert stored(home) == {"A_API_KEY": TOKEN}


def test_two_servers_with_one_key_and_different_values_get_two_variables(home):
    paste(home, {name: {"command": "srv", "env": {"API_KEY": f"canary-{name}"}} for name in "ab"}, "--save-secrets")
    saved = dotenv.read(home.read(".dsh/.env"))
    assert [saved[server["env"]["API_KEY"][2:-1]] for server in servers_of(home).values()] == ["canary-a", "canary-b"]


@pytest.mark.parametrize("key", ["PATH", "JAVA_TOOL_OPTIONS", "DSH_KEY", "BASH_ENV", "GITHUB_TOKEN", "NODE_AUTH_TOKEN"])
def test_a_variable_keeps_its_name_unless_dsh_would_not_boot_on_it(home, key):
    paste(home, {"x": {"command": "srv", "env": {key: TOKEN}}}, "--save-secrets")
    [variable] = dotenv.read(home.read(".dsh/.env"))
    assert servers_of(home)["x"]["env"][key] == f"${{{variable}}}"
    assert (variable == key) == key.endswith("TOKEN")


def test_placeholders_are_never_saved(home):
    home.write(".dsh/.env", "# mine\nOTHER=1")
    server = {"url": f"https://example.com/mcp?key={TOKEN}", "headers": {"X-Api-Key": "YOUR_KEY_HERE"}}
    assert "variables to set: X_API_KEY" in paste(home, {"x": server}).err
    assert stored(home) == {"X_KEY": TOKEN}
    home.ok("undo", "--yes")
    paste(home, {"x": server}, "--save-secrets")
    assert stored(home) == {}
    assert home.read(".dsh/.env") == f"# mine\nOTHER=1\nX_KEY='{TOKEN}'\n"
    assert has_mode(home / ".dsh/.env", 0o600)


def test_secrets_are_not_saved_in_a_tracked_file(home):
    home.write(".dsh/.env", "A=1\n")
    home.git(".dsh", "init", "-q")
    home.git(".dsh", "add", ".env")
    claude(home, x={"command": "srv", "env": {"API_KEY": TOKEN}})
    assert "git tracks" in home.fails("import", "--yes", "--save-secrets")


def test_a_working_literal_is_not_replaced_by_an_unset_reference(home):
    home.write(PATCH, row("x", command="srv", env={"API_KEY": TOKEN}))
    home.ok("import", "--yes")
    home.ok("secret", "remove", "API_KEY", "--yes")
    assert "API_KEY" in home.fails("apply", "--yes")


def test_one_broken_agent_does_not_stop_the_scan_but_is_an_error_by_name(home):
    home.write(".gemini/settings.json", "{")
    claude(home, x={"command": "srv"})
    assert "left out all of gemini" in home.ok("import", "--yes").err
    assert "settings.json" in home.fails("import", "gemini", "--yes")
    assert "settings.json" in home.fails("import", "absent", "--yes")


def test_an_edit_of_a_reference_to_a_plain_value_is_pulled_in(home):
    home.manifest(
        "agents: claude\nmcp:\n  x:\n    command: srv\n    env:\n      PORT: ${PORT:-8080}\n      TEAM: a-b\n"
    )
    home.apply()
    home.write(".claude.json", home.read(".claude.json").replace("${PORT:-8080}", "9090"))
    home.ok("import", "x", "--yes")
    assert servers_of(home)["x"]["env"] == {"PORT": "9090", "TEAM": "a-b"}
    assert home.changes() == []


def test_a_leftover_in_an_unmanaged_agent_is_not_taken_for_an_edit(home):
    home.manifest("mcp: {x: {command: new}}\n")
    home.apply()
    claude(home, x={"command": "old"})
    home.ok("import", "x", "--yes")
    assert servers_of(home)["x"] == {"command": "new"}


def test_without_a_manifest_import_makes_the_personal_one(home):
    del home.env["SKILLMCP_MANIFEST"]
    claude(home, x={"command": "srv"})
    assert "--yes" in home.fails("import")
    home.ok("import", "--yes")
    assert "command: srv" in home.read(".config/skillmcp/skillmcp.yaml")


def test_what_we_wrote_ourselves_is_not_taken_for_an_edit(home):
    (home / "app").mkdir()
    text = "agents: [dsh, codex]\nmcp: {x: {command: old}}\nprojects: {~/app: {mcp: {x: off}}}\n"
    home.manifest(text)
    home.apply()
    home.manifest(text.replace("old", "pending"))
    home.ok("import", "x", "--yes")
    assert home.read(MANIFEST) == text.replace("old", "pending")


def test_dshs_own_switch_is_pulled_in(home):
    home.manifest("mcp: {x: {command: srv}}\n")
    home.apply()
    home.write(PATCH, home.read(PATCH) + "- id: skillmcp-x\n  disabled: true\n")
    home.ok("import", "x", "--yes")
    assert servers_of(home)["x"]["enabled"] == "off"


def test_keeping_a_row_beside_a_profiles_server_of_that_name_is_no_conflict(home):
    home.write(PATCH, row("x", command="wide"))
    home.manifest("profiles: {web: {mcp: {x: {command: narrow}}}}\n")
    home.ok("import", "x", "--yes")
    home.apply()
    assert "wide" in home.read(PATCH)


def test_a_projects_manifest_takes_only_that_projects_servers(home):
    del home.env["SKILLMCP_MANIFEST"]
    home.git("app", "init", "-q")
    home.cwd = home / "app"
    home.write("app/.mcp.json", '{"mcpServers": {"db": {"command": "./db"}}}')
    home.write("app/skillmcp.yaml", "projects: {.: {}}\n")
    home.skill(".claude/skills/personal")
    claude(home, personal={"command": "srv"})
    home.ok("import", "--yes")
    assert "${MANIFEST_DIR}/db" in home.read("app/skillmcp.yaml")
    assert "personal" not in home.read("app/skillmcp.yaml")


def test_two_servers_secrets_never_share_a_variable(home):
    paste(home, {"one": {"command": "cat", "env": {"API_KEY": "first1111111"}}})
    paste(home, {"two": {"command": "cat", "env": {"API_KEY": "second222222"}}}, "--save-secrets")
    home.ok("add", "three", "--yes", "--env", "API_KEY=third3333333", "--", "cat")
    assert home.read(".dsh/.env") == "TWO_API_KEY='second222222'\n"
    assert [home.read(MANIFEST).count(f"${{{name}API_KEY}}") for name in ("", "TWO_", "THREE_")] == [1, 1, 1]


def test_variables_are_named_after_what_they_hold(home):
    paste(home, {"c": {"command": "docker", "args": ["-e", "MYSQL_PWD=canary-a", "--api-key", "canary-b"]}})
    assert "MYSQL_PWD=${C_MYSQL_PWD}" in home.read(MANIFEST)
    assert "${C_API_KEY}" in home.read(MANIFEST)


@pytest.mark.parametrize("password", ["ab/cdCANARY", "CAN@ARY/x+CANARY="])
def test_a_password_with_a_slash_stays_out(home, password):
    result = paste(home, {"d": {"command": "cat", "args": [f"postgres://u:{password}@h/db", "http://h:80/a@b"]}})
    assert "CAN" not in result.text + home.read(MANIFEST)
    assert "postgres://u:${D_TOKEN}@h/db" in home.read(MANIFEST)
    assert "http://h:80/a@b" in home.read(MANIFEST)


def test_saving_secrets_for_dsh_does_not_set_them_for_another_agent(home):
    home.manifest("agents: [claude]\n")
    claude(home, gh={"command": "cat", "env": {"API_KEY": "canary111111"}})
    said = home.ok("import", "claude", "--yes", "--save-secrets").err
    assert "variables to set: API_KEY, for Claude Code" in said
    assert "API_KEY" in home.fails("apply", "--yes")
    home.env["API_KEY"] = "canary111111"
    home.apply()


def test_an_imported_server_is_kept_from_an_agent_that_cannot_run_it(home):
    home.manifest("agents: [dsh, claude]\n")
    text = row("w", command="cat", cwd="!!js process.cwd()")
    assert "cannot go to Claude Code" in home.ok("import", "-", "--yes", stdin=text).err
    assert home.changes() == [("create", "dsh", "global", "mcp", "w")]


def test_importing_a_servers_hand_edit_settles_its_conflict(home):
    home.manifest("mcp: {x: {command: one}}\n")
    home.apply()
    home.write(".dsh/cordis.patch.yml", home.read(".dsh/cordis.patch.yml").replace("one", "two"))
    home.ok("import", "x", "--yes")
    home.ok("remove", "x", "--yes")
    assert not (home / ".dsh").exists()


def test_a_pasted_key_that_nobody_knows_and_a_region_are_kept(home):
    paste(home, {"w": {"command": "x", "weird": 1, "env": {"R": "eu-west-1"}}})
    [change] = home.ok("plan", "--format", "json").json["changes"]
    assert change["after"] == {"command": "x", "env": {"R": "eu-west-1"}, "extra": {"dsh": {"weird": 1}}}


def test_a_snippet_that_an_agent_has_already_causes_no_conflict(home):
    snippet = '{"mcpServers": {"x": {"command": "x", "env": {"API_KEY": "canary-9fK2mQ"}}}}'
    home.write(".claude.json", snippet)
    home.ok("import", "-", "--yes", stdin=snippet)
    home.apply()
    assert "canary" not in home.read(".claude.json")
