"""The lists of allowed and excluded servers in Gemini CLI's and Qwen Code's settings."""

import json

import pytest
from support.rows import declared

QWEN = ".qwen/settings.json"


def write(home, file, names=(), **lists):
    home.write(file, json.dumps({"mcpServers": {name: {"command": "run"} for name in names}, "mcp": lists}))


def running(home, *options):
    items = home.ok("list", "--format", "json", *options).json["items"]
    return {item["name"] for item in items if item["state"] == "on"}


def team(home, agent, rules="{'*': off, db: {command: db}}"):
    manifest = home.write("api/skillmcp.yaml", f"agents: [{agent}]\nprojects: {{.: {{mcp: {rules}}}}}")
    home.env["SKILLMCP_MANIFEST"] = str(manifest)
    home.git("api", "init")


@pytest.mark.parametrize(
    ("agent", "allowed", "on"),
    [
        ("qwen", ["private"], {"db", "private"}),
        ("qwen", ["p*"], {"db", "private"}),
        ("qwen", [], {"db"}),
        ("gemini", ["private"], {"db", "private", "other"}),
        ("gemini", ["private", "db"], {"db"}),
        ("gemini", ["private", "docs"], set()),
    ],
)
def test_a_teams_list_beside_a_members_own(home, agent, allowed, on):
    write(home, f".{agent}/settings.json", ["private", "other"], allowed=allowed)
    team(home, agent, "{'*': off, db: {command: db}, docs: on}")
    for said in (home.apply().err, home.ok("plan").err):
        warnings = json.dumps(home.ok("plan", "--format", "json").json["warnings"])
        assert ("keeps your server" in said) == ("private" in on)
        assert ("other" in warnings) == ("other" in on)
        assert ("server db stays off" in said) == ("db" not in on)
    assert running(home, "--project", "api") == on


def test_a_members_server_that_is_off_anyway_earns_no_warning(home):
    write(home, QWEN, ["private"], allowed=["private"], excluded=["private"])
    team(home, "qwen")
    assert home.apply().err == ""


def test_a_teams_list_that_is_about_to_go_keeps_nothing_off(home):
    team(home, "qwen")
    home.apply()
    team(home, "qwen", "{new: {command: run}}")
    assert home.apply().err == ""


@pytest.mark.parametrize(
    ("agent", "lists", "on"),
    [
        ("qwen", {"excluded": ["prod-*"]}, {"dev"}),
        ("qwen", {"excluded": ["de?"]}, {"prod-db"}),
        ("qwen", {"excluded": ["[d]e*"]}, {"dev", "prod-db"}),
        ("qwen", {"allowed": ["prod-*"]}, {"prod-db"}),
        ("qwen", {"allowed": ["*"], "excluded": ["*db"]}, {"dev"}),
        ("qwen", {"allowed": []}, set()),
        ("gemini", {"excluded": ["prod-*"]}, {"dev", "prod-db"}),
        ("gemini", {"allowed": []}, {"dev", "prod-db"}),
    ],
)
def test_list_and_import_go_by_the_agents_globs(home, agent, lists, on):
    write(home, f".{agent}/settings.json", ["prod-db", "dev"], **lists)
    before = home.read(f".{agent}/settings.json")
    home.manifest(f"agents: [{agent}]")
    assert running(home) == on
    home.ok("import", "--yes")
    assert {name for name, rule in declared(home)["mcp"].items() if rule.get("agents") != []} == on
    home.apply()
    assert home.read(f".{agent}/settings.json") == before


@pytest.mark.parametrize("is_imported", [False, True])
def test_enable_says_that_a_glob_keeps_the_server_off(home, is_imported):
    write(home, QWEN, ["prod-db"], excluded=["prod-*"])
    home.manifest("agents: [qwen]")
    if is_imported:
        home.ok("import", "--yes")
    said = "server prod-db stays off in Qwen Code: mcp.excluded in ~/.qwen/settings.json has a glob for it"
    assert said in home.ok("enable", "prod-db", "--agent", "qwen", "--yes").err
    assert said in home.ok("plan").err
    assert json.loads(home.read(QWEN))["mcp"] == {"excluded": ["prod-*"]}


def test_a_projects_glob_keeps_a_global_server_off_there(home):
    write(home, f"api/{QWEN}", excluded=["prod-*"])
    home.manifest("agents: [qwen]\nmcp: {prod-db: {command: run}}\nprojects: {~/api: {mcp: {prod-db: on}}}")
    assert "server prod-db stays off in Qwen Code: mcp.excluded in ~/api/" in home.apply().err
    assert (running(home), running(home, "--project", "api")) == ({"prod-db"}, set())
