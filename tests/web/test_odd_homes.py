"""Every link of the panel leads somewhere, and every switch gets an answer, in homes that are not tidy."""

import html
import json
import os
import re

import pytest
from starlette.testclient import TestClient
from support.needs import needs
from support.odd_skills import ODD_SKILLS, write_skills
from support.panel import workspace_of
from support.rows import PATCH

from reconciler.web.access import Embedded
from reconciler.web.app import create_app

PLUGIN = ".claude/plugins/cache/shop/kit/1.0.0"
ROWS = """\
- insert:
    - {id: a, name: "@deepseek-ai/dsh-mcp-client", config: {serverName: empty}}
    - {id: b, name: "@deepseek-ai/dsh-mcp-client", config: {serverName: js, transport: stdio, command: !!js process.execPath}}
"""


def client_of(home):
    return TestClient(create_app(workspace_of(home), Embedded()), headers={"x-panel": "action"})


def addresses(answer, pattern):
    return [f"/{html.unescape(found)}" for found in re.findall(pattern, answer.raise_for_status().text)]


@needs("POSIX file names")
def test_odd_skills_and_servers_have_details_and_plans(home):
    for root in (".dsh/skills", ".claude/skills"):
        write_skills(home, root, ODD_SKILLS)
    home.write(os.fsdecode(b".claude/skills/caf\xe9/SKILL.md"), "---\ndescription: Its folder is not UTF-8.\n---\n")
    home.skill(f"{PLUGIN}/skills/lint")
    home.write(f"{PLUGIN}/.mcp.json", '{"db": {"command": "db"}}')
    record = {"scope": "user", "installPath": str(home / PLUGIN)}
    home.write(".claude/plugins/installed_plugins.json", json.dumps({"version": 2, "plugins": {"kit@shop": [record]}}))
    home.write(".claude/settings.json", '{"enabledPlugins": {"kit@shop": true}}')
    home.write(".claude.json", '{"mcpServers": {"a b/c": {"command": "x"}, "list": []}}')
    home.write(PATCH, ROWS)
    home.manifest("agents: [dsh, claude]\n")
    client, pattern = client_of(home), r'class="name"[^>]* href="([^"]+)"'
    details = [
        one for page in ("/skills", "/skills?page=2", "/servers") for one in addresses(client.get(page), pattern)
    ]
    assert len(details) > len(ODD_SKILLS)
    assert [one for one in details if "<dialog" not in client.get(one).text] == []
    assert {client.get(page).status_code for page in ("/changes", "/cost", "/find")} == {200}
    for name, kind in (
        ("kit:lint", "skill"),
        ("plugin:kit:db", "mcp"),
        ("a b/c", "mcp"),
        ("js", "mcp"),
        ("笔记", "skill"),
    ):
        for route in ("remove", "import", "switch"):
            assert client.post(f"/{route}", data={"name": name, "kind": kind}).status_code in (200, 422)


@pytest.mark.parametrize("layer", ["", "profile:web", "project:~/api"])
def test_every_screen_opens_in_every_layer(home, layer):
    (home / "api").mkdir()
    home.skill("dotfiles/skills/one")
    home.manifest(
        "sources: {mine: ./skills}\nskills: {mine/*: on}\nmcp: {db: {command: db}}\nprojects: {~/api: {}, ~/gone: {}}\n"
    )
    client = client_of(home)
    routes = ("skills?", "skill?name=one&", "servers?", "server?name=db&", "find?", "changes?", "cost?")
    assert {client.get(f"/{route}layer={layer}").status_code for route in routes} == {200}


def test_a_teams_manifest_has_only_its_project_and_a_personal_one_offers_the_repository_here(home):
    home.git("api", "init")
    home.cwd = home / "api"
    home.manifest("version: 1\n")
    assert "Project ~/api" in client_of(home).get("/skills").text
    del home.env["SKILLMCP_MANIFEST"]
    home.write("api/skillmcp.yaml", "projects: {.: {mcp: {db: {command: ./db}}}}\n")
    client = client_of(home)
    page = client.get("/servers").text
    assert ("Project ." in page, "Global" in page, ">db</a>" in page) == (True, False, True)
    assert "has not been applied here" in client.post("/check").text
