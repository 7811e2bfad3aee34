"""Every server of a real file is imported, and then applies for its own agent and for dsh."""

import pytest
from support.config_files import parse
from support.home import corpus
from support.rows import declared, states

from reconciler.formats.json_edit import Json

IN_A_PROJECT = {
    "claude": ".mcp.json",
    "codex": ".codex/config.toml",
    "cursor": ".cursor/mcp.json",
    "gemini": ".gemini/settings.json",
    "vscode": ".vscode/mcp.json",
}


def entries_in(path):
    text = path.read_text(encoding="utf-8")
    data = parse(path.name, text) if path.suffix == ".toml" else Json(text, comments=True, trailing_commas=True).data
    entries = next((data[key] for key in ("mcpServers", "mcp_servers", "servers") if key in data), None)
    return entries or {
        name: one for name, one in data.items() if isinstance(one, dict) and {"command", "url"} & set(one)
    }


@pytest.mark.parametrize("path", corpus("agents/*"))
def test_each_server_applies_for_its_own_agent_and_for_dsh(home, path):
    client, entries = path.name.partition("-")[0], entries_in(path)
    agents = ["dsh"] if client == "vscode" else ["dsh", client]
    home.manifest(f"agents: [{', '.join(agents)}]\n")
    said = home.ok("import", home.write(f"app/{IN_A_PROJECT[client]}", path.read_bytes()), "--yes").err
    for name in declared(home).get("mcp", ()):
        home.ok("enable", name, "--server", "--yes", "--no-apply")
    home.apply()
    running = {
        agent: [one for one, state in states(home, "--agent", agent).items() if state == "on"] for agent in agents
    }
    assert {agent: len(names) for agent, names in running.items()} == dict.fromkeys(agents, len(entries)), said
