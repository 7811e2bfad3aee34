"""The plugins of Copilot CLI, Qwen Code, Kimi Code and Cline, laid out as the agents' installers leave them."""

import json

import pytest
from support.chat_plugins import NAMES, SERVER, put, write_kit, write_package, write_portable

FOLDERS = {
    "copilot": ".copilot/installed-plugins/_direct/kit",
    "qwen": ".qwen/extensions/kit",
    "kimi": ".kimi-code/plugins/managed/kit",
    "cline": ".agents/plugins/some-folder",
}
COPILOT_RECORDS, KIMI_RECORDS = ".copilot/config.json", ".kimi-code/plugins/installed.json"
CLINE_SETTINGS, CLINE_SERVERS = (
    f".cline/data/settings/{one}.json" for one in ("global-settings", "cline_mcp_settings")
)
QWEN_RULES = ".qwen/extensions/extension-enablement.json"


def record(home, agent, on):
    """Say that `kit` is installed, and on or off."""
    folder = str(home / FOLDERS[agent])
    if agent == "copilot":
        kit = {"name": "kit", "marketplace": "", "enabled": on, "cache_path": folder}
        put(home, COPILOT_RECORDS, {"installedPlugins": [kit]})
    elif agent == "kimi":
        put(home, KIMI_RECORDS, {"plugins": [{"id": "kit", "root": folder, "enabled": on}]})
    elif agent == "qwen":
        put(home, QWEN_RULES, {"kit": {"overrides": [] if on else ["!/*"]}})
    else:
        put(home, CLINE_SETTINGS, {"disabledAgentPlugins": [] if on else ["kit"]})


@pytest.fixture
def kit(home, agent):
    write_kit(home, agent, FOLDERS[agent])
    record(home, agent, True)
    home.git("api", "init")
    home.manifest(f"agents: [{agent}]\n")


def listed(home, *options):
    """By name, the state and the plugin of what is not shadowed."""
    items = home.ok("list", "--format", "json", *options).json["items"]
    return {one["name"]: (one["state"], one.get("plugin")) for one in items if one["status"] != "shadowed"}


@pytest.mark.parametrize("agent", NAMES)
@pytest.mark.parametrize("state", ["on", "off"])
def test_they_are_listed_and_counted_as_their_plugin_stands(home, kit, agent, state):
    record(home, agent, state == "on")
    assert listed(home) == dict.fromkeys(NAMES[agent], (state, "kit"))
    (cost,) = home.ok("cost", "--format", "json").json["agents"]
    assert (NAMES[agent][0] in {one["name"] for one in cost["items"]}) == (state == "on")


@pytest.mark.parametrize("agent", NAMES)
@pytest.mark.parametrize("options", [(), ("--project", "api")], ids=["globally", "in a project"])
def test_they_are_switched_off_where_the_agent_can_and_destroy_takes_that_back(home, kit, agent, options):
    before = home.snapshot()
    said = home.ok("disable", *NAMES[agent], *options, "--yes").err
    state = "on" if agent == "cline" else "off"
    assert said.count("has no way") == (2 if agent == "cline" else 0)
    assert {listed(home, "--project", "api")[name][0] for name in NAMES[agent]} == {state}
    assert {listed(home)[name][0] for name in NAMES[agent]} == {"on" if options else state}
    assert (home.changes(), home.git("api", "status", "--porcelain")) == ([], "")
    home.ok("destroy", "--yes")
    home.manifest(f"agents: [{agent}]\n")
    assert home.snapshot() == before


@pytest.mark.parametrize("agent", NAMES)
def test_they_come_on_again(home, kit, agent):
    home.ok("disable", *NAMES[agent], "--yes")
    assert home.ok("enable", *NAMES[agent], "--yes").err == ""
    assert listed(home) == dict.fromkeys(NAMES[agent], ("on", "kit"))


@pytest.mark.parametrize("agent", NAMES)
def test_they_are_never_imported_removed_or_started(home, kit, agent):
    home.ok("disable", *NAMES[agent], "--yes")
    manifest = home.read("dotfiles/skillmcp.yaml")
    home.run("import", "--yes")
    assert home.read("dotfiles/skillmcp.yaml") == manifest
    home.ok("undo", "--yes")
    assert "starts it for the plugin kit" in home.ok("check").out
    for name in NAMES[agent]:
        assert "comes with a plugin, kit" in home.fails("remove", name, "--yes")


@pytest.mark.parametrize("agent", ["copilot"])
def test_copilot_cli_tells_two_plugins_skills_apart_and_prefers_a_plugins_server(home, kit):
    put(home, "shop/marketplace.json", {"plugins": [{"name": name, "source": f"./{name}"} for name in ("port", "no")]})
    write_portable(home, "shop/port", "port", "lint", "near")
    write_portable(home, "shop/no", "no", "unread", "unread")
    markets = {"shop": {"source": {"source": "directory", "path": str(home / "shop")}}}
    put(home, ".copilot/settings.json", {"extraKnownMarketplaces": markets, "enabledPlugins": {"port@shop": True}})
    assert "and uses that one" in home.ok("add", "db", "--url", "https://example.com/mcp", "--yes").err
    of_kit, of_port = ("on", "kit"), ("on", "port@shop")
    assert listed(home) == {"kit:lint": of_kit, "db": of_kit, "port:lint": of_port, "near": of_port}
    assert "has no way" in home.ok("disable", "port:lint", "--project", "api", "--yes").err
    record(home, "copilot", False)
    assert listed(home)["db"] == ("on", None)
    assert listed(home)["lint"] == of_port


@pytest.mark.parametrize("agent", ["qwen"])
def test_qwen_codes_lists_and_globs_reach_an_extensions_things(home, kit):
    put(home, ".qwen/settings.json", {"skills": {"disabled": ["lint"]}, "mcp": {"excluded": ["d*"]}})
    assert listed(home) == dict.fromkeys(NAMES["qwen"], ("off", "kit"))


@pytest.mark.parametrize("agent", ["qwen"])
def test_qwen_codes_own_switch_for_an_extensions_server_is_lifted_and_put_back(home, kit):
    file = put(home, ".qwen/extensions/extension-preferences.json", {"disabledMcpServers": {"kit": ["db"]}})
    original = file.read_bytes()
    assert listed(home)["db"] == ("off", "kit")
    home.ok("enable", "db", "--yes")
    assert (listed(home)["db"], home.changes()) == (("on", "kit"), [])
    home.ok("destroy", "--yes")
    assert file.read_bytes() == original


@pytest.mark.parametrize("agent", ["cline"])
def test_a_cline_plugin_that_is_a_program_beats_the_users_skill_and_keeps_its_entry(home, kit):
    outer = ".cline/plugins/_installed/local/pack-1"
    put(home, f"{outer}/package.json", {"name": "pack", "cline": {"plugins": [{"paths": ["./package/a.js"]}]}})
    write_package(home, f"{outer}/package", "pack", "mine")
    write_package(home, "api/.cline/plugins/near", "near", "local")
    module = str(home / outer / "package/a.js")
    put(home, CLINE_SERVERS, {"mcpServers": {"coded": SERVER | {"metadata": {"pluginPath": module}}}})
    home.run("import", "--yes")
    assert "coded" not in home.read("dotfiles/skillmcp.yaml")
    home.skill(".cline/skills/mine")
    assert listed(home)["mine"] == listed(home)["coded"] == ("on", "pack")
    assert ("local" in listed(home), listed(home, "--project", "api")["local"]) == (False, ("on", "near"))
    home.ok("disable", "coded", "--yes")
    put(home, CLINE_SETTINGS, {"disabledPlugins": [module]})
    assert (listed(home)["mine"], listed(home)["coded"]) == (("on", None), ("off", "pack"))


@pytest.mark.parametrize("module", ["gone.js", "a\0.js"])
def test_a_cline_server_whose_plugin_is_gone_is_the_users_own(home, module):
    write_package(home, ".cline/plugins/pack", "pack")
    entry = SERVER | {"metadata": {"pluginPath": str(home / ".cline/plugins" / module)}}
    put(home, CLINE_SERVERS, {"mcpServers": {"left": entry}})
    home.manifest("agents: [cline]\n")
    assert listed(home)["left"] == ("on", None)
    home.ok("import", "left", "--yes")
    assert "left" in home.read("dotfiles/skillmcp.yaml")


def test_a_cline_plugin_may_be_one_file(home):
    module = home.write(".cline/plugins/one.js", "")
    put(home, CLINE_SERVERS, {"mcpServers": {"coded": SERVER | {"metadata": {"pluginPath": str(module)}}}})
    home.manifest("agents: [cline]\n")
    assert listed(home)["coded"] == ("on", "one.js")


@pytest.mark.parametrize("agent", ["copilot", "qwen", "kimi"])
@pytest.mark.parametrize("path", ["a\0", "\ud800"], ids=["NUL", "surrogate"])
def test_a_path_that_no_system_takes_leads_nowhere(home, kit, agent, path):
    (manifest,) = (home / FOLDERS[agent]).glob("*.json")
    put(home, manifest, {"name": "kit", "skills": [path, "skills"], "mcpServers": path})
    assert NAMES[agent][0] in listed(home)


_ODD = {"name": [], "id": 1, "root": 2, "cache_path": "/\0", "source": [], "enabled": {}}
_KEYS = ("plugins", "installedPlugins", "kit", "skills", "mcpServers", "disabledAgentPlugins", "disabledPlugins")


@pytest.mark.parametrize(
    "text",
    ["{", "[]", *(json.dumps(dict.fromkeys(_KEYS, value)) for value in (1, "../..", [1, _ODD], {"db": [], "a": _ODD}))],
    ids=["broken", "list", "numbers", "paths", "lists", "maps"],
)
@pytest.mark.parametrize(
    ("agent", "file"),
    [
        ("copilot", COPILOT_RECORDS),
        ("copilot", f"{FOLDERS['copilot']}/plugin.json"),
        ("qwen", QWEN_RULES),
        ("qwen", f"{FOLDERS['qwen']}/qwen-extension.json"),
        ("kimi", KIMI_RECORDS),
        ("kimi", f"{FOLDERS['kimi']}/kimi.plugin.json"),
        ("cline", CLINE_SETTINGS),
        ("cline", f"{FOLDERS['cline']}/mcp.json"),
        ("cline", ".cline/plugins/pack/package.json"),
    ],
)
def test_a_plugins_file_that_cannot_be_read_stops_nothing(home, kit, agent, file, text):
    home.write(file, text)
    home.ok("add", "docs", "--url", "https://example.com/mcp", "--yes")
    assert listed(home).keys() <= {"docs", *NAMES[agent]}
