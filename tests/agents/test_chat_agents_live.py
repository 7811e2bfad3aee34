"""OpenCode, Copilot CLI, Qwen Code, Kimi Code and Cline themselves, judged by what they send a model."""

import json
import os
import socket
import sys

import pytest
from support.clients import RECORDER
from support.home import BIN, ECHO
from support.real_agents import AGENTS, CHAT_AGENTS, real_agents
from support.remote import PAGE, STATIC_ID, STATIC_SECRET, TOOLS, remote_server

pytestmark = pytest.mark.clients
TEN = [*AGENTS, "cursor", *CHAT_AGENTS]
AWKWARD = "a $HOME ${PLAIN} 'b'  \"c\" \\n {env:PLAIN}"
BOTH = ("echo", "inspect")
OWN_EDITS = {
    "opencode": ["mcp", "add", "theirs", "--url", "http://127.0.0.1:9/mcp"],
    "copilot": ["mcp", "add", "theirs", "--", "their-command"],
    "qwen": ["mcp", "add", "--scope", "user", "theirs", "their-command"],
    "cline": ["mcp", "install", "theirs", "--yes", "--", "their-command"],
}
"""Commands that make an agent rewrite its global file. Kimi Code has none."""


@pytest.fixture
def agents(home):
    home.write("recorder.py", RECORDER % ECHO)
    (home / "started").mkdir()
    with real_agents(home) as agents:
        yield agents


def recorded(home, name, *arguments, **fields):
    """A server that reports how it was started, to `start_of`."""
    args = [str(home / "recorder.py"), str(home / "started" / name), *arguments]
    return {"command": sys.executable, "args": args, **fields}


def start_of(home, name):
    return json.loads(home.read(f"started/{name}"))


def offering(**tools):
    return {(server, tool) for server, names in tools.items() for tool in names}


def listed(home, agent, folder, kind):
    """What `list` says that the model gets."""
    items = home.ok("list", "--agent", agent, "--project", home / folder, "--format", "json").json["items"]
    return {one["name"] for one in items if (one["kind"], one["state"]) == (kind, "on") and one["status"] != "shadowed"}


def turn_in_project(agents, agent):
    if agent == "qwen":
        agents.command(agent, "mcp", "approve", "--all", cwd="api")
    return agents.turn(agent, "api")


@pytest.mark.parametrize("agent", CHAT_AGENTS)
def test_the_model_gets_the_planned_skills_and_tools_and_each_variable_arrives_whole(home, agents, agent):
    agents.set_up(agent)
    home.env |= {"AWKWARD": AWKWARD, "PLAIN": "it's $5 or so", "TOKEN": "canary-token"}
    home.ok("secret", "set", "STORED", "--yes", stdin=AWKWARD)
    for name in ("everywhere", "quiet", "unused", "elsewhere", "local"):
        home.skill(f"dotfiles/skills/{name}")
    for name in ("theirs", "muted"):
        home.skill(f".agents/skills/{name}")
    with remote_server() as remote:
        servers = {
            "awkward": recorded(home, "awkward", "${AWKWARD}", env={"RENAMED": "<${AWKWARD}>"}, cwd="~/started"),
            "plain": recorded(home, "plain", "${PLAIN}", env={"PLAIN": "${PLAIN}"}, timeout=30),
            "literal": recorded(home, "literal", "$PLAIN $${PLAIN}", "${UNSET:-usual}", env={"A": "${STORED}"}),
            "allowed": recorded(home, "allowed", tools={"*": "off", "echo": "on"}),
            "denied": recorded(home, "denied", tools={"echo": "off"}),
            "asleep": recorded(home, "asleep", enabled="off"),
            "web": {"url": f"{remote.url}/mcp", "headers": {"Authorization": "Bearer ${TOKEN}"}},
            "old": {"url": f"{remote.url}/sse", "transport": "sse"},
        }
        in_project = {"plain": "off", "asleep": "on", "db": recorded(home, "db"), "old": {"tools": {"echo": "off"}}}
        manifest = {
            "agents": [agent],
            "sources": {"mine": "./skills"},
            "secrets": {"STORED": "stored"},
            "skills": {"mine/everywhere": "on", "mine/elsewhere": "on", "mine/quiet": {"model": "off"}, "muted": "off"},
            "mcp": servers,
            "projects": {"~/api": {"skills": {"mine/local": "on", "elsewhere": "off"}, "mcp": in_project}},
        }
        if agent == "cline":
            del manifest["projects"]["~/api"]["mcp"]
        home.manifest(json.dumps(manifest))
        warnings = home.apply().err
        outside = agents.turn(agent)
        awkward, plain, literal = (start_of(home, name) for name in ("awkward", "plain", "literal"))
        inside = turn_in_project(agents, agent)
        assert {seen.headers.get("authorization") for seen in remote.sent("tools/list") if seen.path == "/mcp"} == {
            "Bearer canary-token"
        }

    assert (awkward["args"], awkward["env"]["RENAMED"]) == ([AWKWARD], f"<{AWKWARD}>")
    assert awkward["cwd"] == str(home / "started")
    assert (plain["args"], plain["env"]["PLAIN"]) == (["it's $5 or so"], "it's $5 or so")
    assert (literal["args"], literal["env"]["A"]) == (["$PLAIN ${PLAIN}", "usual"], AWKWARD)

    paged = TOOLS[:PAGE] if agent == "cline" else TOOLS  # it asks only for the first page
    tools = offering(awkward=BOTH, plain=BOTH, literal=BOTH, allowed=["echo"], denied=["inspect"], web=paged, old=paged)
    skills = {"everywhere", "elsewhere", "theirs"}
    project_tools = tools - offering(plain=BOTH, old=["echo"]) | offering(asleep=BOTH, db=BOTH)
    project_skills = skills - {"elsewhere"} | {"local"}
    if agent == "cline":
        assert "Cline has no way to make skill elsewhere off in one project" in warnings
        project_tools, project_skills = tools, project_skills | {"elsewhere"}
    assert (outside.skills, outside.tools_of(*servers, "db")) == (skills, tools)
    assert (inside.skills, inside.tools_of(*servers, "db")) == (project_skills, project_tools)
    for folder, turn in (("elsewhere", outside), ("api", inside)):
        assert listed(home, agent, folder, "skill") == turn.skills
        assert listed(home, agent, folder, "mcp") == {server for server, _ in turn.tools_of(*servers, "db")}
    assert home.changes() == []


@pytest.mark.parametrize("agent", OWN_EDITS)
def test_nothing_is_pending_after_the_agent_has_rewritten_its_file(home, agents, agent):
    agents.set_up(agent)
    servers = {
        "local": {"command": "run", "env": {"A": "b"}, "timeout": 30},
        "allowed": {"command": "run", "args": ["-y"], "tools": {"*": "off", "echo": "on"}},
        "bridged": {"command": "run", "tools": {"read_*": "off"}},
        "web": {"url": "http://127.0.0.1:9/mcp", "oauth": {"client_id": "app"}},
        "old": {"url": "http://127.0.0.1:9/sse", "transport": "sse", "headers": {"Accept": "text/plain"}},
    }
    home.manifest(json.dumps({"agents": [agent], "mcp": servers}))
    home.apply()
    agents.command(agent, *OWN_EDITS[agent])
    assert listed(home, agent, "elsewhere", "mcp") == {*servers, "theirs"}
    assert home.changes() == []
    home.ok("import", agent, "--yes")
    assert home.changes() == []


@pytest.mark.parametrize("agent", ["opencode", "kimi"])
def test_the_model_gets_the_tools_of_a_server_once_the_agent_or_the_bridge_has_signed_in(home, agents, agent):
    agents.set_up(agent)
    browser = home.write(
        "bin/xdg-open", f"#!{sys.executable}\nimport sys, urllib.request as u\nu.urlopen(sys.argv[1])\n"
    )
    browser.chmod(0o755)
    agents.env |= {"BROWSER": str(browser), "PATH": f"{browser.parent}{os.pathsep}{home.env['PATH']}"}
    home.env["CLIENT_SECRET"] = STATIC_SECRET
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    oauth = {"client_id": STATIC_ID, "client_secret": "${CLIENT_SECRET}", "scopes": ["notes"], "callback_port": port}
    with remote_server() as remote:
        servers = {"signed": {"url": f"{remote.url}/oauth/mcp", "oauth": oauth}}
        home.manifest(json.dumps({"agents": [agent], "mcp": servers}))
        home.apply()
        said = agents.run(BIN / "skillmcp", "login", "signed")
        if agent == "opencode":
            assert "opencode mcp auth signed" in said
            assert "asks you to sign in" in home.run("check", "--live").text
            agents.command(agent, "mcp", "auth", "signed")
        home.ok("check", "--live")
        assert agents.turn(agent).tools_of("signed") == offering(signed=TOOLS)
    assert home.changes() == []


def test_opencode_obeys_a_switch_behind_a_glob_and_a_lifted_denial(home, agents):
    agents.set_up("opencode")
    for name in ("muted", "muted-not"):
        home.skill(f".agents/skills/{name}")
    settings = {"tools": {"one*": False}, "permission": {"skill": {"muted": "allow", "*": "allow"}}}
    home.write(".config/opencode/opencode.json", json.dumps(settings))
    servers = {"one": recorded(home, "one", tools={"*": "off", "echo": "on"})}
    home.manifest(json.dumps({"agents": ["opencode"], "skills": {"muted": "off"}, "mcp": servers}))
    home.apply()
    turn = agents.turn("opencode")
    assert (turn.skills, turn.tools_of("one")) == ({"muted-not"}, offering(one=["echo"]))


def test_a_teams_glob_keeps_a_members_own_from_qwen_code(home, agents):
    agents.set_up("qwen")
    home.write(".qwen/settings.json", json.dumps({"mcpServers": {"private": recorded(home, "private")}}))
    home.skill(".qwen/skills/private")
    rules = {"mcp": {"*": "off", "db": recorded(home, "db")}, "skills": {"*": "off"}}
    manifest = home.write("api/skillmcp.yaml", json.dumps({"agents": ["qwen"], "projects": {".": rules}}))
    home.env["SKILLMCP_MANIFEST"] = str(manifest)
    home.apply()
    turn = turn_in_project(agents, "qwen")
    assert (turn.skills, turn.tools_of("db", "private")) == (set(), offering(db=BOTH))


def test_a_reference_that_qwen_code_saves_expanded_is_reported_as_a_leak(home, agents):
    agents.set_up("qwen")
    home.env["TOKEN"] = "canary-token"
    home.manifest("agents: [qwen]\nmcp: {one: {command: run, env: {TOKEN: '${TOKEN}'}}}")
    home.apply()
    agents.command("qwen", *OWN_EDITS["qwen"])
    said = home.run("plan").text
    assert "probable leak: env.TOKEN of server one" in said
    assert "canary" not in said


def test_copilot_cli_withholds_a_github_token_as_the_plan_warns_and_a_secret_arrives(home, agents):
    agents.set_up("copilot")
    home.env |= dict.fromkeys(("GITHUB_TOKEN", "GITHUB_PERSONAL_ACCESS_TOKEN"), "canary-exported")
    env = {"A": "${GITHUB_TOKEN}", "B": "${GITHUB_PERSONAL_ACCESS_TOKEN}"}
    servers = {
        "exported": recorded(home, "exported", env={"A": env["A"]}),
        "kept": recorded(home, "kept", env={"B": env["B"]}),
    }
    home.ok("secret", "set", "GITHUB_PERSONAL_ACCESS_TOKEN", "--yes", stdin="canary-stored")
    home.manifest(
        json.dumps({"agents": ["copilot"], "secrets": {"GITHUB_PERSONAL_ACCESS_TOKEN": "stored"}, "mcp": servers})
    )
    assert "GITHUB_TOKEN is withheld, so Copilot CLI cannot configure server exported" in home.apply().err
    agents.turn("copilot")
    assert (start_of(home, "exported")["env"]["A"], start_of(home, "kept")["env"]["B"]) == (env["A"], "canary-stored")


def test_with_ten_agents_each_gets_its_own_and_the_plan_names_every_exception(home, agents):
    for agent in TEN:
        home.skill(f"api/skills/global-{agent}")
        home.skill(f"api/skills/local-{agent}")
    home.skill("api/skills/all")
    home.env["PLAIN"] = "plain"
    with_projects = [agent for agent in TEN if agent != "cline"]
    servers = {f"for{agent}": recorded(home, agent, agents=[agent]) for agent in with_projects}
    servers["all"] = recorded(home, "all", env={"A": "${PLAIN}"}, tools={"inspect": "off"}, agents=with_projects)
    manifest = {
        "agents": TEN,
        "sources": {"team": "./skills"},
        "skills": {f"team/global-{agent}": {"agents": [agent]} for agent in TEN} | {"team/all": "on"},
        "projects": {".": {"skills": {f"team/local-{agent}": {"agents": [agent]} for agent in TEN}, "mcp": servers}},
    }
    home.env["SKILLMCP_MANIFEST"] = str(home.write("api/skillmcp.yaml", json.dumps(manifest)))
    for folder in (".dsh", ".cursor", ".config/opencode", ".qwen", ".kimi-code"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    for agent in CHAT_AGENTS:
        agents.set_up(agent)
    home.apply()
    said = {problem.message.replace(str(home.path), "~").replace("\\", "/") for problem in home.report().warnings}
    seen_anyway = [
        ("Cursor", "~/.claude", "global-claude"),
        ("Cursor", "~/.codex", "global-codex"),
        ("Cursor", "~/api/.claude", "local-claude"),
        ("Cursor", "~/api/.codex", "local-codex"),
        ("Cline", "~/api/.claude", "local-claude"),
    ]
    words = "{} reads {}/skills, so it will see skill {}, which is not meant for it"
    twice = "Cursor reads other agents' folders too, and may list skills twice"
    assert said == {twice, *(words.format(*one) for one in seen_anyway)}
    assert json.loads(home.read("api/.mcp.json"))["mcpServers"].keys() == {"forclaude", "forcopilot", "all"}

    for agent in (*AGENTS, *CHAT_AGENTS):
        (home / "started/all").unlink(missing_ok=True)
        turn = turn_in_project(agents, agent)
        skills = {"all", f"global-{agent}", f"local-{agent}", *(["local-claude"] if agent == "cline" else [])}
        tools = offering(**{f"for{agent}": BOTH, "all": ["echo"]}) if agent in with_projects else set()
        assert (agent, turn.skills, turn.tools_of(*servers) if agent in CHAT_AGENTS else turn.tools) == (
            agent,
            skills,
            tools,
        )
        assert listed(home, agent, "api", "skill") == skills
        assert listed(home, agent, "api", "mcp") == {server for server, _ in tools}
        assert not tools or start_of(home, "all")["env"]["A"] == "plain"
    assert home.changes() == []


@pytest.mark.parametrize("agent", ["dsh", "codex", "gemini", *CHAT_AGENTS])
def test_only_cline_obeys_its_key_in_a_skill_that_all_read(home, agents, agent):
    if agent in CHAT_AGENTS:
        agents.set_up(agent)
    home.skill(".agents/skills/shared", "disabled: true\n")
    assert agents.turn(agent).skills == (set() if agent == "cline" else {"shared"})
