"""Skills and servers that come with plugins, which the real agents install."""

import json
import sys

import pytest
from support.clients import Clients
from support.dsh_probe import Probe
from support.home import ECHO

clients_only = pytest.mark.clients
SKILL = {"claude": "kit:lint", "codex": "kit:lint", "gemini": "lint"}
SERVER = {"claude": "plugin:kit:db", "codex": "db", "gemini": "db"}


@pytest.fixture
def clients(home, agent):
    """With the plugin `kit`, and one that names its own places."""
    clients = Clients(home)
    plugins = [{"name": name, "source": f"./{name}"} for name in ("kit", "odd")]
    market = {"name": "shop", "owner": {"name": "test"}, "plugins": plugins}
    home.write("shop/.claude-plugin/marketplace.json", json.dumps(market))
    servers = {"mcpServers": {"db": clients.server("db")}}
    home.write("shop/kit/.mcp.json", json.dumps(servers))
    for name in (".claude-plugin/plugin.json", "gemini-extension.json"):
        own = servers if "gemini" in name else {}
        home.write(f"shop/kit/{name}", json.dumps({"name": "kit", "version": "1.0.0", **own}))
    odd = {"name": "odd", "skills": "./more", "mcpServers": {"inline": clients.server("inline")}}
    home.write("shop/odd/.claude-plugin/plugin.json", json.dumps(odd))
    home.write("shop/odd/gemini-extension.json", '{"name": "odd", "version": "1.0.0"}')
    home.write("shop/odd/.mcp.json", json.dumps({"flat": clients.server("flat")}))
    for folder in ("kit/skills/lint", "odd/skills/usual", "odd/more/extra"):
        home.skill(f"shop/{folder}")
    home.write(".codex/config.toml", home.read(".codex/config.toml").replace("plugins = false\n", ""))
    with clients.dead_end:
        if agent == "gemini":
            clients.run(agent, "extensions", "install", home / "shop/kit", "--consent")
            clients.run(agent, "extensions", "link", home / "shop/odd", "--consent")
        else:
            clients.run(agent, "plugin", "marketplace", "add", home / "shop")
            for name in ("kit", "odd"):
                clients.run(agent, "plugin", "install" if agent == "claude" else "add", f"{name}@shop")
        home.manifest(f"agents: [{agent}]\n")
        yield clients


def items(home, *options):
    return home.ok("list", "--format", "json", *options).json["items"]


def in_use(home, clients, agent, cwd="elsewhere"):
    """The agent's skills and servers, having checked that `list` names just those."""
    on = [item for item in items(home, "--project", cwd) if item["state"] == "on" and item["status"] != "shadowed"]
    on = [item for item in on if "plugin" in item or item["status"] == "managed"]
    for record in (home / "started").iterdir():
        record.unlink()
    is_claude = agent == "claude"
    skills = [name for name in clients.claude_commands(cwd) if ":" in name] if is_claude else clients.skills(agent, cwd)
    # `gemini mcp list` tries even the servers of an extension that is off. Listing skills starts just a session's.
    servers = (
        {path.name for path in (home / "started").iterdir()} if agent == "gemini" else set(clients.started(agent, cwd))
    )
    assert sorted(item["name"] for item in on if item["kind"] == "skill") == sorted(skills)
    assert {item["name"].rpartition(":")[2] for item in on if item["kind"] == "mcp"} == servers
    return {*skills, *servers}


@clients_only
@pytest.mark.parametrize("agent", SKILL)
def test_they_are_listed_and_switched_as_far_as_the_agent_allows(home, clients, agent):
    both = {SKILL[agent], "db"}
    assert both <= in_use(home, clients, agent)
    plugin = "kit" if agent == "gemini" else "kit@shop"
    assert {item["name"] for item in items(home) if item.get("plugin") == plugin} == {SKILL[agent], SERVER[agent]}
    before = home.snapshot()

    said = home.ok("disable", SKILL[agent], SERVER[agent], "--project", "api", "--yes").err
    left = {"claude": {"kit:lint"}, "codex": {"kit:lint"}, "gemini": set()}[agent]
    assert (said.count("has no way"), "matches no" in said) == (len(left), False)
    assert both & in_use(home, clients, agent, "api") == left
    assert home.git("api", "status", "--porcelain") == ""
    home.ok("undo", "--yes")

    said = home.ok("disable", SKILL[agent], SERVER[agent], "--yes").err
    left = both if agent == "claude" else set()
    assert said.count("has no way") == len(left)
    assert both & in_use(home, clients, agent) == left
    assert home.changes() == []
    home.ok("destroy", "--yes")
    assert both <= {item["name"].removeprefix("plugin:kit:") for item in items(home) if item["state"] == "on"}
    assert home.snapshot()[".codex/config.toml"] == before[".codex/config.toml"]


@clients_only
@pytest.mark.parametrize("agent", SKILL)
def test_a_plugin_that_is_off_in_a_project_is_listed_so(home, clients, agent):
    if agent == "codex":
        home.write("api/.codex/config.toml", '[plugins."kit@shop"]\nenabled = false\n')
    elif agent == "claude":
        clients.run(agent, "plugin", "disable", "kit@shop", "--scope", "local", cwd="api")
    else:
        clients.run(agent, "extensions", "disable", "kit", "--scope", "workspace", cwd="api")
    assert not {SKILL[agent], "db"} & in_use(home, clients, agent, "api")


@pytest.fixture
def kit(home):
    """A plugin as Claude Code leaves it."""
    folder = ".claude/plugins/cache/shop/kit/1.0.0"
    home.skill(f"{folder}/skills/lint")
    servers = {"db": {"type": "http", "url": "https://example.com/mcp", "headers": {"Authorization": "Bearer canary"}}}
    home.write(f"{folder}/.mcp.json", json.dumps(servers))
    record = {"scope": "user", "installPath": str(home / folder)}
    home.write(".claude/plugins/installed_plugins.json", json.dumps({"version": 2, "plugins": {"kit@shop": [record]}}))
    home.write(".claude/settings.json", '{"enabledPlugins": {"kit@shop": true}}')
    home.manifest("agents: [claude]\n")
    return folder


def test_a_namesake_is_pointed_out_while_the_plugin_is_on(home, kit):
    home.skill("dotfiles/skills/lint")
    said = home.ok("add", "./dotfiles/skills", "--yes").err
    assert "has skill lint from its plugin kit@shop too, as kit:lint" in said
    said = home.ok("add", "docs", "--url", "https://example.com/mcp", "--yes").err
    assert "has server docs from its plugin kit@shop too, as plugin:kit:db" in said
    home.write(".claude/settings.json", '{"enabledPlugins": {"kit@shop": false}}')
    assert home.ok("plan").err == ""


def test_a_plugins_things_are_shown_and_never_removed_or_edited(home, kit):
    assert "plugin kit@shop" in home.ok("show", "kit:lint").out
    assert "canary" not in home.ok("show", "plugin:kit:db").text
    assert "kit@shop" in home.ok("check").out
    for name in ("kit:lint", "plugin:kit:db"):
        assert "comes with a plugin, kit@shop" in home.fails("remove", name, "--yes")
        home.fails("edit", name, "--yes")


@pytest.mark.parametrize("text", ["{", "[]", '{"plugins": {"kit@shop": [1]}, "skills": "../../..", "db": {"url": []}}'])
@pytest.mark.parametrize("file", ["../../../../installed_plugins.json", ".mcp.json", ".claude-plugin/plugin.json"])
def test_a_plugin_that_cannot_be_read_stops_nothing(home, kit, file, text):
    home.write(f"{kit}/{file}", text)
    home.ok("add", "docs", "--url", "https://example.com/other", "--yes")
    assert {item["name"] for item in items(home)} <= {"docs", "kit:lint", "plugin:kit:db"}


@pytest.mark.parametrize("key", ["bundledSkillDir", "customSkillDirs"])
def test_a_dsh_plugin(home, key):
    with Probe(home, "headless") as dsh:  # which makes the profile
        dsh.snapshot()
    profile, package = ".dsh/profiles/headless", ".dsh/profiles/headless/node_modules/kit"
    settings = json.loads(home.read(f"{profile}/package.json"))
    settings["dsh"]["profile"]["bundles"].append("kit")
    home.write(f"{profile}/package.json", json.dumps(settings))
    home.write(
        f"{package}/package.json", '{"name": "kit", "version": "1.0.0", "dsh": {"bundle": {"patch": "./p.yml"}}}'
    )
    root = str(home.skill(f"{package}/skills/lint").parents[1])
    provider = {"providerName": "kit", "includeDefaultRoots": False, key: [root] if key.endswith("s") else root}
    server = {"serverName": "db", "transport": "stdio", "command": sys.executable, "args": [ECHO]}
    rows = [
        {"id": "kit-skills", "name": "@deepseek-ai/dsh-skill-filesystem", "config": provider},
        {"id": "kit-db", "name": "@deepseek-ai/dsh-mcp-client", "config": server},
    ]
    home.write(f"{package}/p.yml", json.dumps([{"insert": rows}]))
    home.manifest("version: 1\n")
    home.git("api", "init")
    assert [(item["name"], item["plugin"], item["state"]) for item in items(home)] == [
        ("lint", "kit", "on"),
        ("db", "kit", "on"),
    ]

    is_weakest = key == "bundledSkillDir"
    assert ("has no way" not in home.ok("disable", "lint", "db", "--yes").err) == is_weakest
    home.ok("disable", "lint", "--project", "api", "--yes")
    assert home.changes() == []
    with Probe(home, "headless") as dsh:
        outside, inside = dsh.snapshot(), dsh.snapshot("api")
    assert (outside.skills, outside.servers, inside.skills) == ({} if is_weakest else {"lint": "on"}, set(), {})
    on = [item["name"] for item in items(home) if item["state"] == "on" and item["status"] != "shadowed"]
    assert on == list(outside.skills)


@clients_only
@pytest.mark.parametrize("agent", ["claude"])
def test_a_plugin_that_lies_among_the_skills_is_listed_as_the_agent_loads_it(home, clients, agent):
    manifests = {
        ".claude/skills/folder": {"name": "suite", "skills": ["./"], "mcpServers": {"own": clients.server("own")}},
        ".claude/skills/off": {"name": "off"},
        ".claude/skills/nameless": {},
        ".claude/skills/.hidden": {"name": "hidden"},
        "api/.claude/skills/local": {"name": "local"},
    }
    for folder, manifest in manifests.items():
        home.write(f"{folder}/.claude-plugin/plugin.json", json.dumps(manifest))
        home.skill(f"{folder}/skills/inner")
    home.skill(".claude/skills/folder")
    clients.run(agent, "plugin", "disable", "off@skills-dir")
    assert {"suite:inner", "local:inner", "own"} <= in_use(home, clients, agent, "api")
    listed = {item["name"]: (item.get("plugin"), item["state"]) for item in items(home)}
    assert (listed["off:inner"], listed["folder"]) == (("off@skills-dir", "off"), (None, "on"))
    assert "local:inner" not in listed
