"""`import` of sign-in, SSE, tool filters, bridge entries and what differs by agent. Access is never widened."""

import json
import shutil
import tomllib

import pytest
from support.rows import MANIFEST, PATCH, declared, row, states
from support.whole_machine import AGENTS, dump, install_agents, take_over

URL = "https://a.test/mcp"
FILES = {
    "dsh": PATCH,
    "claude": ".claude.json",
    "codex": ".codex/config.toml",
    "cursor": ".cursor/mcp.json",
    "gemini": ".gemini/settings.json",
}
STATIC = {"url": URL, "oauth": {"client_id": "abc", "scopes": ["a", "b"], "callback_port": "8123"}}
ENTRIES = [
    ("claude", {"type": "sse", "url": URL}, {"url": URL, "transport": "sse"}),
    ("gemini", {"type": "sse", "url": URL}, {"url": URL, "transport": "sse"}),
    ("cursor", {"url": "https://a.test/sse"}, {"url": "https://a.test/sse", "transport": "sse"}),
    ("claude", {"type": "http", "url": "https://a.test/sse"}, {"url": "https://a.test/sse"}),
    (
        "claude",
        {"type": "http", "url": URL, "oauth": {"clientId": "abc", "scopes": "a b", "callbackPort": 8123}},
        STATIC,
    ),
    ("codex", f'url = "{URL}"\nscopes = ["a", "b"]\noauth = {{client_id = "abc", callback_port = 8123}}', STATIC),
    ("gemini", {"httpUrl": URL, "oauth": {"enabled": True}}, {"url": URL, "oauth": "on"}),
    (
        "cursor",
        {"url": URL, "auth": {"CLIENT_ID": "abc", "CLIENT_SECRET": "canary-1"}},
        {"url": URL, "oauth": {"client_id": "abc", "client_secret": "${X_CLIENT_SECRET}"}},
    ),
    (
        "codex",
        'command = "x"\nenabled_tools = ["a", "b"]\ndisabled_tools = ["b"]',
        {"command": "x", "tools": {"*": "off", "a": "on", "b": "off"}},
    ),
    ("gemini", {"command": "x", "excludeTools": ["a"]}, {"command": "x", "tools": {"a": "off"}}),
    ("gemini", {"command": "x", "includeTools": []}, {"command": "x", "tools": {"*": "off"}}),
    (
        "claude",
        {"command": "x", "env": {"FILE_PATH": "todo.json", "TOOLSETS": "repos,issues", "PYTHONPATH": "."}},
        {"command": "x", "env": {"FILE_PATH": "todo.json", "TOOLSETS": "repos,issues", "PYTHONPATH": "."}},
    ),
]
CONFINED = [
    ("claude", {"type": "http", "url": URL, "headersHelper": "get-headers"}),
    ("codex", f'url = "{URL}"\nhttp_headers_helper = "get-headers"'),
    ("gemini", {"httpUrl": URL, "authProviderType": "google_credentials"}),
    ("cursor", {"command": "x", "envFile": ".env"}),
    ("cursor", {"command": "x", "args": ["${workspaceFolder}"]}),
    ("cursor", {"command": "x", "disabled": True}),
]


def give(home, agent, entry, name="x"):
    if agent == "codex":
        home.write(FILES[agent], f'[mcp_servers."{name}"]\n{entry}\n')
    else:
        dump(home, FILES[agent], mcpServers={name: entry})


@pytest.mark.parametrize(("agent", "entry", "server"), ENTRIES)
def test_each_agents_own_keys_become_fields(home, agent, entry, server):
    give(home, agent, entry)
    assert "canary" not in take_over(home).text
    assert declared(home)["mcp"] == {"x": server}


@pytest.mark.parametrize(("agent", "entry"), CONFINED)
def test_what_only_one_agent_reads_is_kept_to_it_even_when_sharing(home, agent, entry):
    install_agents(home)
    give(home, agent, entry)
    original = home.read(FILES[agent])
    take_over(home)
    home.ok("import", "--share", "--yes")
    assert (declared(home)["mcp"]["x"]["agents"], home.changes(), home.read(FILES[agent])) == ([agent], [], original)


def test_a_pasted_helper_goes_to_the_agent_that_reads_it(home):
    home.manifest("agents: [dsh, claude]\n")
    home.ok("import", "-", "--yes", stdin=json.dumps({"x": CONFINED[0][1]}))
    assert declared(home)["mcp"]["x"] == {
        "url": URL,
        "extra": {"claude": {"headersHelper": "get-headers"}},
        "agents": ["claude"],
    }


def test_a_token_of_the_agents_shows_that_a_server_signs_in(home):
    give(home, "claude", {"type": "http", "url": URL})
    dump(home, ".claude/.credentials.json", mcpOAuth={"x|1": {"accessToken": "canary"}})
    take_over(home)
    assert declared(home)["mcp"]["x"] == {"url": URL, "oauth": "on"}


@pytest.mark.parametrize("what", [(), ("claude",), ("x",), (".claude.json",)])
def test_denied_tools_come_along(home, what):
    give(home, "claude", {"command": "x"})
    dump(home, ".claude/settings.json", permissions={"deny": ["mcp__x__write", "mcp__x__rm_*", "mcp__y__read"]})
    home.ok("import", *what, "--yes")
    assert declared(home)["mcp"]["x"]["tools"] == {"write": "off", "rm_*": "off"}
    home.apply()


def test_what_a_project_holds_back_stays_held_back_when_shared(home):
    install_agents(home, "dsh")
    projects = {str(home / "api"): {"disabledMcpServers": ["x"]}, str(home / "site"): {}, str(home / "gone"): {}}
    dump(home, ".claude.json", mcpServers={"x": {"command": "x"}}, projects=projects)
    dump(home, "site/.claude/settings.local.json", permissions={"deny": ["mcp__x__write"]})
    (home / "api").mkdir()
    take_over(home)
    home.ok("import", "--share", "--yes")
    home.apply()
    assert declared(home)["projects"] == {
        "~/api": {"mcp": {"x": "off"}},
        "~/site": {"mcp": {"x": {"tools": {"write": "off"}}}},
    }
    assert states(home, "--agent", "dsh", "--project", "api") == {"x": "off"}


@pytest.mark.parametrize(
    ("agent", "path", "settings"),
    [
        ("claude", ".claude/settings.json", {"deniedMcpServers": [{"serverName": "x"}]}),
        ("gemini", FILES["gemini"], {"mcpServers": {"x": {"command": "x"}}, "mcp": {"allowed": ["y"]}}),
    ],
)
def test_a_server_that_a_list_keeps_off_stays_off(home, agent, path, settings):
    give(home, agent, {"command": "x"})
    dump(home, path, **settings)
    take_over(home)
    assert declared(home)["mcp"]["x"] == {"command": "x", "enabled": "off", "agents": []}


@pytest.mark.parametrize("name", ["acme.docs", "Acme Design", "a" * 34])
def test_a_name_is_kept_and_shared_with_agents_that_need_another(home, name):
    install_agents(home)
    give(home, "claude", {"command": "x"}, name)
    take_over(home)
    home.ok("import", "--share", "--yes")
    home.apply()
    assert declared(home)["mcp"] == {name: {"command": "x"}}
    assert all(list(states(home, "--agent", agent).values()) == ["on"] for agent in AGENTS)


def test_paths_are_spelled_for_any_machine(home):
    home.write("app/srv.py", "")
    local = {"command": "python3", "args": ["./srv.py", str(home / "notes"), f"--db={home.path.as_posix()}/db"]}
    dump(home, ".claude.json", projects={str(home / "app"): {"mcpServers": {"x": local}}})
    take_over(home)
    assert declared(home)["projects"]["~/app"]["mcp"]["x"]["args"] == ["~/app/srv.py", "~/notes", "--db=${HOME}/db"]


BRIDGED = """
    agents: [{agent}]
    secrets: {{KEY: {{command: [pass, show, key]}}}}
    mcp:
      x:
        command: srv
        args: [one]
        env: {{API_KEY: "${{KEY}}"}}
        tools: {{"*": off, "read_*": on}}
    """


@pytest.mark.parametrize("agent", AGENTS)
def test_an_entry_that_starts_the_bridge_comes_in_as_its_server(home, agent):
    home.manifest(BRIDGED.format(agent=agent))
    home.apply()
    original = declared(home)
    shutil.rmtree(home / ".local")
    shutil.rmtree(home / "dotfiles")
    home.ok("import", "--yes")
    assert [declared(home)[key] for key in ("mcp", "secrets")] == [original["mcp"], original["secrets"]]
    assert home.changes() == []


@pytest.mark.parametrize("agent", AGENTS)
def test_a_hand_edit_of_a_bridged_entry_changes_only_what_was_edited(home, agent):
    text = home.manifest(BRIDGED.format(agent=agent)).read_text()
    home.apply()
    home.write(FILES[agent], home.read(FILES[agent]).replace("one", "two"))
    home.ok("import", "x", "--yes")
    assert home.read(MANIFEST) == text.replace("one", "two")
    home.apply()


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_a_tool_that_is_denied_by_hand_is_pulled_in(home, agent):
    home.manifest(f"agents: [dsh, {agent}]\nmcp:\n  x:\n    command: srv\n    tools: {{drop: off}}\n")
    home.apply()
    path, drop = (".claude/settings.json", '"mcp__x__drop"') if agent == "claude" else (FILES[agent], '"drop"')
    home.write(path, home.read(path).replace(drop, f"{drop}, {drop.replace('drop', 'wipe')}"))
    home.ok("import", "x", "--yes")
    assert declared(home)["mcp"]["x"]["tools"] == {"drop": "off", "wipe": "off"}
    home.apply()
    assert "wipe" in home.read(PATCH)


@pytest.fixture
def differing(home):
    home.write(PATCH, row("x", command="srv", args=["a"]))
    give(home, "claude", {"type": "http", "url": URL})
    give(home, "codex", 'command = "srv"\nargs = ["a"]\ndisabled_tools = ["drop"]')
    give(home, "gemini", {"command": "srv"})
    take_over(home)
    return home


def test_one_name_keeps_each_agents_own_definition(differing):
    own = {"claude": {"url": URL}, "codex": {"tools": {"drop": "off"}}, "gemini": {"args": []}}
    assert declared(differing)["mcp"]["x"] == {"command": "srv", "args": ["a"], "per_agent": own}


def test_a_hand_edit_of_one_agents_own_definition_stays_with_that_agent(differing):
    differing.write(FILES["claude"], differing.read(FILES["claude"]).replace("a.test", "b.test"))
    differing.ok("import", "x", "--yes")
    assert declared(differing)["mcp"]["x"]["per_agent"]["claude"] == {"url": "https://b.test/mcp"}
    assert differing.changes() == []


def test_commands_reach_every_agents_own_definition(differing):
    home, agents = differing, declared(differing)["agents"]
    home.ok("disable", "x", "--tool", "wipe", "--yes")
    assert tomllib.loads(home.read(FILES["codex"]))["mcp_servers"]["x"]["disabled_tools"] == ["drop", "wipe"]
    assert all("wipe" in home.read(path) for path in (PATCH, ".claude/settings.json", FILES["gemini"]))
    for name in ("x", "*"):
        home.ok("disable", name, "--server", "--yes")
        assert [states(home, "--agent", agent).get("x", "off") for agent in agents] == ["off"] * 4
        home.ok("enable", name, "--server", "--yes")
        assert [states(home, "--agent", agent)["x"] for agent in agents] == ["on"] * 4
    (home / "app").mkdir()
    home.ok("move", "x", "--project", "app", "--yes")
    home.ok("remove", "x", "--yes")
    assert [states(home, "--agent", agent, "--project", "app") for agent in agents] == [{}] * 4


def test_a_review_shows_a_change_of_one_agents_own_definition(differing):
    old = differing.write("old.yaml", differing.read(MANIFEST))
    differing.write(
        MANIFEST, differing.read(MANIFEST).replace("a.test", "b.test").replace("command: srv", "command: new")
    )
    shown = differing.ok("diff", old).out
    assert "x (for claude)" in shown
    assert "b.test" in shown
    assert "srv -> new" in shown


@pytest.mark.parametrize(
    ("own", "error"),
    [
        ("{nobody: {args: [a]}}", "unknown agent"),
        ("{dsh: {headers: {a: b}}}", "goes with"),
        ("{dsh: {when: {}}}", "unknown key"),
    ],
)
def test_a_faulty_definition_for_one_agent_is_refused(home, own, error):
    home.manifest(f"mcp:\n  x:\n    command: srv\n    per_agent: {own}\n")
    assert error in home.fails("plan")
