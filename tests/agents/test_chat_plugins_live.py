"""The plugins of Copilot CLI, Qwen Code, Kimi Code, Cline and OpenCode, judged by what the real agents send a model."""

import json
import re

import pytest
from support.chat_plugins import NAMES, SERVER, put, write_kit, write_package, write_portable
from support.git_server import GitServer, skill
from support.home import ECHO
from support.real_agents import real_agents
from support.varied_skills import sent_skills

pytestmark = pytest.mark.clients


@pytest.fixture
def agents(home, agent):
    """With the plugin `kit` installed."""
    with real_agents(home) as agents:
        agents.set_up(agent)
        home.manifest(f"agents: [{agent}]\n")
        write_kit(home, agent, ".agents/plugins/some-folder" if agent == "cline" else "kit")
        if agent == "copilot":
            agents.command(agent, "plugin", "install", home / "kit")
        elif agent == "qwen":
            agents.command(agent, "extensions", "install", home / "kit", "--consent")
        elif agent == "kimi":
            agents.install_in_kimi(home / "kit")
        yield agents


def in_use(home, agents, agent, folder="elsewhere"):
    """The skills and servers that reach the model, having checked that `list` and `cost` name just those."""
    request = agents.turn(agent, folder).request
    options = ("--project", home / folder, "--format", "json")
    on = [
        one for one in home.ok("list", *options).json["items"] if one["state"] == "on" and one["status"] != "shadowed"
    ]
    skills, servers = ({one["name"] for one in on if one["kind"] == kind} for kind in ("skill", "mcp"))
    tools = re.findall(r'"(?:mcp__)?([\w-]+?)(?:__|-)echo', json.dumps(request))
    assert {re.sub("[.:]", "_", name) for name in servers} == set(tools)
    (cost,) = home.ok("cost", *options).json["agents"]
    counted = {one["name"] for one in cost["items"] if one["kind"] == "skill" and one["seen"] != "absent"}
    chars, sent = sent_skills(agent, request)
    assert skills <= counted == sent.keys()
    # Kimi Code still names a folder whose skills are all off, which `cost` leaves out.
    slack = 3 * len(str(home / ".kimi-code/plugins/managed/kit/skills")) if agent == "kimi" else 0
    assert cost["skill_chars"] == pytest.approx(chars, rel=0.05, abs=slack)
    return skills | servers


def change(home, path, **values):
    put(home, path, (json.loads(home.read(path)) if (home / path).exists() else {}) | values)


@pytest.mark.parametrize("agent", NAMES)
def test_they_are_listed_and_switched_as_far_as_the_agent_allows(home, agents, agent):
    both = set(NAMES[agent])
    assert in_use(home, agents, agent) == both
    for folder, options in (("api", ["--project", "api"]), ("elsewhere", [])):
        said = home.ok("disable", *both, *options, "--yes").err
        assert not options or home.git("api", "status", "--porcelain") == ""
        left = both if agent == "cline" else set()
        assert (said.count("has no way"), "matches no" in said) == (len(left), False)
        assert in_use(home, agents, agent, folder) == left
        assert home.changes() == []
        home.ok("undo", "--yes")


@pytest.mark.parametrize(("agent", "wins"), [("copilot", True), ("qwen", False)])
def test_which_of_two_servers_of_one_name_runs(home, agents, agent, wins):
    home.manifest(json.dumps({"agents": [agent], "mcp": {"db": SERVER | {"tools": {"*": "off", "inspect": "on"}}}}))
    assert ("from its plugin kit too, and uses that one" in home.apply().err) == wins
    assert (("db", "echo") in agents.turn(agent).tools_of("db")) == wins
    items = home.ok("list", "db", "--format", "json").json["items"]
    assert [one.get("plugin") for one in items if one["status"] != "shadowed"] == ["kit" if wins else None]


@pytest.mark.parametrize("agent", ["qwen"])
def test_qwen_codes_forms_and_settings(home, agents, agent):
    put(home, "odd/qwen-extension.json", {"name": "odd", "version": "1.0.0", "skills": "more"})
    write_portable(home, "port", "port", "carried", "near")
    put(home, "theirs/.claude-plugin/plugin.json", {"name": "theirs", "version": "1.0.0"})
    put(home, "theirs/.mcp.json", {"mcpServers": {"converted": SERVER}})
    for folder in ("odd/skills/usual", "odd/more/extra", "theirs/skills/taken", ".qwen/skills/lint"):
        home.skill(folder)
    home.skill("port/skills/misnamed", name="other")
    agents.command(agent, "extensions", "link", home / "odd", answer="y\n")
    for name in ("port", "theirs"):
        agents.command(agent, "extensions", "install", home / name, "--consent")
    agents.command(agent, "extensions", "disable", "kit", "--scope", "workspace", cwd="api")
    others = {"lint", "odd:usual", "port:carried", "theirs:taken"}
    assert in_use(home, agents, agent, "api") == {*others, "near", "converted"}

    change(home, ".qwen/settings.json", skills={"disabled": ["usual"]}, mcp={"excluded": ["conv*"]})
    put(home, ".qwen/extensions/extension-preferences.json", {"disabledMcpServers": {"kit": ["db"]}})
    assert in_use(home, agents, agent) == {*others, "kit:lint", "near"} - {"odd:usual"}
    home.ok("enable", "odd:usual", "db", "--yes")
    assert in_use(home, agents, agent) == {*others, "kit:lint", "near", "db"}


@pytest.mark.parametrize("agent", ["copilot"])
def test_copilot_clis_forms_and_settings(home, agents, agent):
    def catalog(market, *names):
        plugins = [{"name": name, "source": f"./{name}"} for name in names]
        return {"name": market, "owner": {"name": "test"}, "metadata": {"pluginRoot": "./all"}, "plugins": plugins}

    put(home, "shop/.claude-plugin/marketplace.json", catalog("shop", "odd", "port", "lone", "unwanted"))
    odd = {"name": "odd", "skills": "./more", "mcpServers": {"inline": SERVER}}
    put(home, "shop/all/odd/.claude-plugin/plugin.json", odd)
    put(home, "shop/all/odd/.mcp.json", {"flat": SERVER})
    write_portable(home, "shop/all/port", "port", "lint", "near")
    put(home, "shop/all/lone/.plugin/plugin.json", {"name": "lone"})
    for folder in ("odd/skills/usual", "odd/more/extra", "odd/more/mine", "lone", "unwanted"):
        home.skill(f"shop/all/{folder}")
    home.skill(".copilot/skills/mine")
    files = {
        ".github/plugin/marketplace.json": json.dumps(catalog("far", "away")),
        "all/away/plugin.json": '{"name": "away"}',
    }
    with GitServer(home / "tmp/git") as git:
        remote = git.repository("far", files | {"all/away/skills/fetched/SKILL.md": skill("fetched")})
        for market in (home / "shop", remote.url):
            agents.command(agent, "plugin", "marketplace", "add", market)
        for plugin in ("odd@shop", "port@shop", "lone@shop", "away@far"):
            agents.command(agent, "plugin", "install", plugin)
    always = {"mine", "lone", "near"}
    assert in_use(home, agents, agent) == {*always, "kit:lint", "port:lint", "db", "extra", "flat", "fetched"}
    home.ok("disable", "port:lint", "--yes")
    assert {"kit:lint", "port:lint"} & in_use(home, agents, agent) == {"kit:lint"}
    home.ok("undo", "--yes")
    assert "has no way" in home.ok("disable", "port:lint", "--project", "api", "--yes").err
    assert {"kit:lint", "port:lint"} <= in_use(home, agents, agent, "api")
    home.ok("undo", "--yes")

    agents.command(agent, "plugin", "disable", "kit")
    put(home, "api/.github/copilot/settings.json", {"enabledPlugins": {"odd@shop": False, "away@far": False}})
    assert in_use(home, agents, agent, "api") == {*always, "lint"}


@pytest.mark.parametrize("agent", ["kimi"])
def test_kimi_codes_forms_and_settings(home, agents, agent):
    idle = SERVER | {"enabled": False}
    put(home, "odd/.kimi-plugin/plugin.json", {"name": "Odd", "mcpServers": {"idle": idle, "woken": idle}})
    put(home, "odd/.mcp.json", {"mcpServers": {"flat": SERVER}})
    home.skill("odd", name="top")
    home.skill("odd/skills/usual")
    home.skill(".kimi-code/skills/lint")
    agents.install_in_kimi(home / "odd")
    assert in_use(home, agents, agent) == {*NAMES[agent], "lint", "odd:top"}
    home.ok("disable", *NAMES[agent], "--yes")
    assert "has no way" in home.ok("enable", "plugin-kit:db", "--project", "api", "--yes").err
    put(home, "api/.kimi-code/mcp.json", {"mcpServers": {"plugin-kit:db": {"enabled": True}}})
    assert in_use(home, agents, agent, "api") == {"lint", "odd:top"}
    home.ok("destroy", "--yes")

    kit, odd = json.loads(home.read(".kimi-code/plugins/installed.json"))["plugins"]
    odd["capabilities"] = {"mcpServers": {"woken": {"enabled": True}}}
    change(home, ".kimi-code/plugins/installed.json", plugins=[kit | {"enabled": False}, odd])
    home.write(".kimi-code/config.toml", '[[skills.config]]\nname = "top"\nenabled = false\n')
    assert in_use(home, agents, agent) == {"lint", "plugin-odd:woken"}


@pytest.mark.parametrize("agent", ["cline"])
def test_clines_forms_and_settings(home, agents, agent):
    write_portable(home, ".agents/plugins/port", "port", "carried", "near")
    home.skill(".agents/plugins/port/skills/misnamed", name="other")
    put(home, ".agents/plugins/plain/plugin.json", {"name": "plain"})
    home.skill(".agents/plugins/plain/skills/unread")
    change(home, ".cline/data/settings/global-settings.json", disabledAgentPlugins=["kit"])
    assert in_use(home, agents, agent) == {"port:carried", "port.near"}


@pytest.mark.parametrize("agent", ["cline"])
def test_clines_plugins_that_are_programs(home, agents, agent):
    agents.env["npm_config_offline"] = "true"
    write_package(home, "pack", "pack", "bundled", "mine", "theirs", server="coded")
    agents.command(agent, "plugin", "install", home / "pack")
    write_package(home, "api/.cline/plugins/near", "near", "local")
    write_package(home, "Documents/Cline/Plugins/deep/down", "down", "filed")
    write_package(home, ".cline/plugins/idle", "idle", "unused")
    write_package(home, ".cline/plugins/node_modules/needed", "needed", "unread")
    change(home, ".cline/data/settings/global-settings.json", disabledPlugins=[str(home / ".cline/plugins/idle/a.js")])
    home.skill(".cline/skills/mine", "disabled: true\n")
    home.skill("api/.cline/skills/theirs", "disabled: true\n")
    always = {*NAMES[agent], "bundled", "filed", "mine", "theirs"}
    assert in_use(home, agents, agent) == {*always, "coded"}
    home.ok("disable", "coded", "--yes")
    assert in_use(home, agents, agent, "api") == {*always, "local"}


def test_opencode_takes_only_what_a_plugins_code_adds(home):
    """So its description has no plugins."""
    for folder in (".agents/plugins/a", ".config/opencode/plugins/b", "c"):
        write_portable(home, folder, folder[-1], "unread", "unread")
    home.skill("c/more/coded")
    added = {
        "skills": {"paths": [str(home / "c/more")]},
        "mcp": {"coded": {"type": "local", "command": ["python", ECHO]}},
    }
    home.write("c/index.js", f"export const C = async () => ({{config: c => Object.assign(c, {json.dumps(added)})}})")
    put(home, "c/package.json", {"name": "c", "type": "module", "main": "index.js"})
    put(home, ".config/opencode/opencode.json", {"plugin": [str(home / "c")]})
    with real_agents(home) as agents:
        agents.set_up("opencode")
        turn = agents.turn("opencode")
    assert turn.skills == {server for server, _ in turn.tools_of("coded", "unread")} == {"coded"}
