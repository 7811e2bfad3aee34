"""One manifest with every kind of server, in each real agent. Run with `make test-clients`."""

import json
import sys
import time
from pathlib import Path

import pytest
from support.home import BIN, ECHO
from support.real_agents import AGENTS, real_agents
from support.remote import TOOLS, remote_server

pytestmark = pytest.mark.clients
STORED, FETCHED, EXPORTED = "canary-stored $a ${b} \"é' \\", "canary-fetched=$1", "canary-from-the-shell"
# Reports how it was started, and the arguments of every process, and then serves.
RECORDER = """
import glob, json, os, runpy, sys
lines = []
for path in glob.glob("/proc/[0-9]*/cmdline"):
    try:
        lines.append(open(path, errors="replace").read())
    except OSError:
        pass
with open(sys.argv[1], "w") as file:
    json.dump({"cwd": os.getcwd(), "env": dict(os.environ), "processes": lines}, file)
runpy.run_path(%r, run_name="__main__")
"""


def write_manifest(home, agent, url):
    home.write("dotfiles/recorder.py", RECORDER % ECHO)
    home.write("fetched.txt", FETCHED + "\n")
    (home / "work").mkdir()
    env = {"RENAMED": "${MY_TOKEN}", "STORED": "${STORED}", "FETCHED": "${FETCHED}", "RUBYLIB": "/srv"}
    manifest = {
        "agents": [agent],
        "secrets": {"STORED": "stored", "FETCHED": {"command": ["cat", "~/fetched.txt"]}},
        "mcp": {
            "local": {
                "command": sys.executable,
                "args": ["${MANIFEST_DIR}/recorder.py", "~/started"],
                "cwd": "~/work",
                "env": env,
            },
            "open": {"url": f"{url}/mcp?for=open", "headers": {"X-Key": "Bearer ${SONAR_TOKEN}"}},
            "old": {"url": f"{url}/sse", "transport": "sse", "tools": {"delete_note": "off"}},
            "signed": {"url": f"{url}/oauth/mcp", "oauth": "on"},
            "notes": {"url": f"{url}/mcp?for=notes", "tools": {"*": "off", "read_note": "on", "absent": "on"}},
        },
        "projects": {"~/api": {"mcp": {"notes": {"tools": {"write_note": "on"}}}}},
    }
    home.manifest(json.dumps(manifest))


def sign_in(agents, agent, remote):
    """As `skillmcp login` says to."""
    browser = agents.home.write(
        "browser", f"#!{sys.executable}\nimport sys, urllib.request as u\nu.urlopen(sys.argv[1])\n"
    )
    browser.chmod(0o755)
    agents.env["BROWSER"] = str(browser)
    said = agents.run(BIN / "skillmcp", "login", "signed")
    if agent == "gemini":  # it signs in only inside an interactive session, so it is given what that would store
        assert "/mcp auth signed" in said
        remote.access_tokens.add("its-own")
        token = {"accessToken": "its-own", "tokenType": "Bearer", "expiresAt": (time.time() + 3600) * 1000}
        agents.home.write(".gemini/mcp-oauth-tokens.json", json.dumps([{"serverName": "signed", "token": token}]))
    elif agent != "dsh":
        assert f"{agent} mcp login signed" in said
        agents.sign_in(agent, "signed")
    return said


@pytest.mark.parametrize("agent", AGENTS)
def test_the_model_is_offered_the_planned_tools_and_each_server_gets_its_values(home, agent, monkeypatch):
    monkeypatch.setattr("support.remote.PAGE", len(TOOLS))  # Gemini CLI reads only the first page
    home.env |= {"MY_TOKEN": EXPORTED, "SONAR_TOKEN": EXPORTED}
    with real_agents(home) as agents, remote_server() as remote:
        write_manifest(home, agent, remote.url)
        output = home.apply().text + home.ok("secret", "set", "STORED", stdin=STORED).text
        output += sign_in(agents, agent, remote)
        output += home.ok("check", "--live").text + home.ok("list").text
        (home / "started").unlink()
        remote.seen.clear()
        elsewhere, in_project = agents.turn(agent), agents.turn(agent, "api")

    planned = {("local", "echo"), ("local", "inspect"), ("notes", "read_note")}
    planned |= {(server, tool) for server in ("open", "old", "signed") for tool in TOOLS} - {("old", "delete_note")}
    assert elsewhere.tools == planned
    assert {(server.removesuffix("-api"), tool) for server, tool in in_project.tools} == planned | {
        ("notes", "write_note")
    }

    started = json.loads(home.read("started"))
    arrived = {name: started["env"].get(name) for name in ("RENAMED", "STORED", "FETCHED", "RUBYLIB")}
    assert arrived == {"RENAMED": EXPORTED, "STORED": STORED, "FETCHED": FETCHED, "RUBYLIB": "/srv"}
    assert started["cwd"] == str(home / "work")
    assert {one.headers.get("x-key") for one in remote.sent("tools/list") if one.query.get("for") == "open"} == {
        f"Bearer {EXPORTED}"
    }

    files = {Path(item["path"]) for item in home.ok("list", "--project", "api", "--format", "json").json["items"]}
    exposed = [output, elsewhere.output, in_project.output, *started["processes"], *map(Path.read_text, files)]
    hidden = ("canary-stored", "canary-fetched", EXPORTED, *remote.issued)
    assert [text for text in exposed if any(value in text for value in hidden)] == []
    assert home.changes() == []
