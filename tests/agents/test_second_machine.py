"""From a lived-in machine to a second one in four commands, judged by the real agents. Run with `make test-clients`."""

import json
import re
import shutil
import sys

import pytest
from support.git_server import GitServer, skill
from support.home import ECHO, Home
from support.real_agents import AGENTS, PROGRAMS, real_agents
from support.remote import TOOLS, remote_server
from support.rows import PATCH, row
from support.sight import link

pytestmark = pytest.mark.clients
LOCAL_TOKEN, REMOTE_TOKEN = "canary-l0cal-7Qx", "canary-rem0te-9Zk"
# It serves only with its token, and from the home that it was started for.
GUARDED = f"""
import os, runpy, sys
assert os.environ["NOTES_TOKEN"][::-1] == {LOCAL_TOKEN[::-1]!r}
assert sys.argv[1] == os.path.join(os.environ["HOME"], "notes")
runpy.run_path({ECHO!r}, run_name="__main__")
"""
FROM_PLUGIN = {"lint", "kit:lint", "plugged"}


def amend(home, path, **keys):
    home.write(path, json.dumps(json.loads(home.read(path)) | keys, indent=2))


def add_servers(home, url):
    script = str(home.write("dotfiles/bin/notes.py", GUARDED))
    notes = {"command": sys.executable, "args": [script, str(home / "notes")], "env": {"NOTES_TOKEN": LOCAL_TOKEN}}
    plain = {"command": sys.executable, "args": [ECHO]}
    headers = {"Authorization": f"Bearer {REMOTE_TOKEN}"}
    docs = f"{url}/mcp?for=docs"

    rows = row("notes", **notes) + row("idle", "disabled: true", **plain)
    home.write(PATCH, "# by hand\n" + rows + row("docs", transport="streamable-http", url=docs, headers=headers))

    servers = {"notes": notes, "docs": {"type": "http", "url": docs, "headers": headers}}
    amend(home, ".claude.json", mcpServers=servers | {"old": {"type": "sse", "url": f"{url}/sse"}})
    amend(home, ".claude/settings.json", permissions={"deny": ["mcp__docs__delete_note"]})

    tables = f"""
[mcp_servers.notes]  # mine
command = "{sys.executable}"
args = {json.dumps(notes["args"])}
env = {{ NOTES_TOKEN = "{LOCAL_TOKEN}" }}

[mcp_servers.docs]
url = "{docs}"
http_headers = {{ Authorization = "Bearer {REMOTE_TOKEN}" }}
enabled_tools = ["read_note"]

[mcp_servers.idle]
command = "{sys.executable}"
args = ["{ECHO}"]
enabled = false
"""
    home.write(".codex/config.toml", home.read(".codex/config.toml") + tables)

    servers = {"notes": notes | {"excludeTools": ["inspect"]}, "docs": {"httpUrl": docs, "headers": headers}}
    servers |= {"old": {"url": f"{url}/sse", "type": "sse"}, "muted": plain}
    amend(home, ".gemini/settings.json", mcpServers=servers, mcp={"excluded": ["muted"]})


def add_skills(home, repository):
    for agent in AGENTS:
        for name in (f"only-{agent}", "everywhere"):
            home.skill(f".{agent}/skills/{name}")
        home.skill(f".{agent}/skills/quiet", "disable-model-invocation: true\n" * (agent == "dsh"))
    home.skill(".agents/skills/shared")
    home.skill(".claude/skills/PDF_Tool")
    home.skill(".claude/skills/deploy", name="ship-it")
    home.write(".claude/skills/only-claude/.env", "KEY=canary-env\n").chmod(0o600)
    home.git(".", "clone", "-q", repository.url, "src/kit")
    link(home, ".claude/skills/pdf", home / "src/kit/skills/pdf")
    link(home, ".dsh/skills/pdf", home / "src/kit/skills/pdf")
    home.git(".", "clone", "-q", repository.url, ".codex/skills/kit")

    amend(home, ".claude/settings.json", skillOverrides={"quiet": "off"})
    amend(home, ".gemini/settings.json", skills={"disabled": ["quiet"]})
    switch = f'\n[[skills.config]]\npath = "{home / ".codex/skills/quiet/SKILL.md"}"\nenabled = false\n'
    home.write(".codex/config.toml", home.read(".codex/config.toml") + switch)


def add_plugins(home, agents):
    servers = {"mcpServers": {"plugged": {"command": sys.executable, "args": [ECHO]}}}
    market = {"name": "shop", "owner": {"name": "test"}, "plugins": [{"name": "kit", "source": "./kit"}]}
    home.write("shop/.claude-plugin/marketplace.json", json.dumps(market))
    home.write("shop/kit/.claude-plugin/plugin.json", '{"name": "kit", "version": "1.0.0"}')
    home.write("shop/kit/gemini-extension.json", json.dumps({"name": "kit", "version": "1.0.0", **servers}))
    home.skill("shop/kit/skills/lint")
    agents.run(PROGRAMS / "claude", "plugin", "marketplace", "add", home / "shop")
    agents.run(PROGRAMS / "claude", "plugin", "install", "kit@shop")
    agents.run(PROGRAMS / "gemini", "extensions", "install", home / "shop/kit", "--consent")


def listed_names(turn):
    """`turn.skills` goes by descriptions, and a skill's name may differ from the one in there."""
    return set(re.findall(r"\\n- ([\w:-]+)(?: \([\w-]+\))?: About ", json.dumps(turn.request)))


def sent(agents):
    """By agent, the skills and the tools that it sends the model."""
    turns = {agent: agents.turn(agent) for agent in AGENTS}
    return {agent: turn.skills | listed_names(turn) | turn.tools for agent, turn in turns.items()}


def without_plugins(found):
    return {one for one in found if (one if isinstance(one, str) else one[0]) not in FROM_PLUGIN}


def test_each_agent_gets_the_same_on_the_first_machine_and_on_a_second(home, tmp_path, monkeypatch):
    monkeypatch.setattr("support.remote.PAGE", len(TOOLS))  # Gemini CLI reads only the first page
    second = Home(tmp_path / "another disk" / "me")
    del second.env["SKILLMCP_MANIFEST"]
    with remote_server() as remote, GitServer(tmp_path / "git") as git:
        with real_agents(home) as agents:
            add_servers(home, remote.url)
            add_skills(home, git.repository("acme/kit", {f"skills/{n}/SKILL.md": skill(n) for n in ("pdf", "plan")}))
            add_plugins(home, agents)
            at_first = sent(agents)
            said = home.ok("import", "--yes").text + home.apply().text
            assert sent(agents) == at_first

        shutil.copytree(home / "dotfiles", second / "dotfiles", symlinks=True)
        remote.seen.clear()
        with real_agents(second) as agents:
            second.ok("use", "dotfiles")
            warned = second.apply().err
            for name, value in (("NOTES_TOKEN", LOCAL_TOKEN), ("DOCS_TOKEN", REMOTE_TOKEN)):
                assert f"skillmcp secret set {name}" in warned
                second.ok("secret", "set", name, stdin=value)
            assert sent(agents) == {agent: without_plugins(found) for agent, found in at_first.items()}

    for agent, found in at_first.items():
        assert {f"only-{agent}", "everywhere", ("notes", "echo"), ("docs", "read_note")} <= found
        assert not found & {"quiet", ("idle", "echo"), ("muted", "echo")}
    assert {"lint", "pdf", "PDF_Tool", "deploy", ("old", "read_note")} <= at_first["claude"]
    assert {"lint", "shared", ("plugged", "echo")} <= at_first["gemini"]
    to_docs = [one for one in remote.sent("tools/list") if one.query.get("for") == "docs"]
    assert {one.headers.get("authorization") for one in to_docs} == {f"Bearer {REMOTE_TOKEN}"}

    in_dotfiles = "".join(path.read_text() for path in (home / "dotfiles").rglob("*") if path.is_file())
    assert "canary" not in in_dotfiles + said
    assert str(home.path) not in in_dotfiles
    assert home.changes() == second.changes() == []
