"""`import -` reads what a server's README gives, for any common client."""

import pytest
from support.rows import MANIFEST, declared, row, stored

STDIO = {"command": "npx", "args": ["-y", "pkg"], "env": {"KEY": "${KEY}"}}
HTTP = {"url": "https://a.test/mcp", "headers": {"Authorization": "Bearer ${KEY}"}}
USUAL = '{"command": "npx", "args": ["-y", "pkg"], "env": {"KEY": "${KEY}"}}'
SNIPPETS = {
    "toml": ('[mcp_servers.x]\ncommand = "npx"\nargs = ["-y", "pkg"]\nenv_vars = ["KEY"]\n', STDIO),
    "toml, remote": ('# x\n[mcp_servers.x]\nurl = "https://a.test/mcp"\nbearer_token_env_var = "KEY"\n', HTTP),
    "patch": (row("x", command="npx", args=["-y", "pkg"], env="{KEY: !!js process.env.KEY}"), STDIO),
    "mcp": (f'{{"mcp": {{"x": {USUAL}}}}}', STDIO),
    "vscode": (
        '{"inputs": [{"id": "key", "type": "promptString"}], "servers": {"x": {"type": "http", "gallery": true,'
        ' "url": "https://a.test/mcp", "headers": {"Authorization": "Bearer ${input:key}"}}}}',
        HTTP,
    ),
    "vscode, line": (f"""code --add-mcp '{{"name": "x", {USUAL[1:]}'""", STDIO),
    "zed": (f'{{"context_servers": {{"x": {{"source": "custom", {USUAL[1:]}}}}}', STDIO),
    "zed, nested": (
        f'"context_servers": {{"x": {{"command": {USUAL.replace("command", "path")}, "settings": {{}}}}}}',
        STDIO,
    ),
    "opencode": (
        '{"$schema": "https://a.test", "mcp": {"x": {"type": "local", "command": ["npx", "-y", "pkg"],'
        ' "environment": {"KEY": "{env:KEY}"}, "enabled": true}}, "tools": {"x_drop*": false, "bash": false}}',
        STDIO | {"tools": {"drop*": "off"}},
    ),
    "opencode, remote": (
        '{"mcp": {"x": {"type": "remote", "url": "https://a.test/mcp", "oauth": {"clientId": "a", "scope": "r w"}}}}',
        {"url": "https://a.test/mcp", "oauth": {"client_id": "a", "scopes": ["r", "w"]}},
    ),
    "cline": (
        f'{{"mcpServers": {{"x": {{"transport": {USUAL}, "autoApprove": ["a"], "disabled": false, "timeout": 1800}}}}}}',
        STDIO | {"timeout": "1800"},
    ),
    "windsurf": (
        '{"mcpServers": {"x": {"serverUrl": "https://a.test/sse", "disabledTools": ["drop", "rm_*"]}}}',
        {"url": "https://a.test/sse", "transport": "sse", "tools": {"drop": "off", "rm_*": "off"}},
    ),
    "amp": (
        f'"amp.mcpServers": {{"x": {{"includeTools": ["read_*"], "excludeTools": ["read_key"], {USUAL[1:]}}}',
        STDIO | {"tools": {"*": "off", "read_*": "on", "read_key": "off"}},
    ),
    "nothing allowed": (f'{{"x": {{"includeTools": [], {USUAL[1:]}}}', STDIO | {"tools": {"*": "off"}}),
    "denied beside": (
        f'{{"mcpServers": {{"x": {USUAL}}}, "permissions": {{"deny": ["mcp__x__drop", "mcp__y__a", "Bash(rm:*)"]}}}}',
        STDIO | {"tools": {"drop": "off"}},
    ),
    "goose": (
        "extensions:\n  developer: {type: builtin, name: developer}\n  x:\n    name: X\n    cmd: npx\n"
        "    args: [-y, pkg]\n    enabled: true\n    envs: {}\n    env_keys: [KEY]\n    type: stdio\n"
        "    timeout: 300\n    bundled: null\n    available_tools: []\n",
        STDIO | {"timeout": "300"},
    ),
    "continue": (
        "name: Kit\nversion: 0.0.1\nschema: v1\nmcpServers:\n  - name: x\n    type: streamable-http\n"
        "    url: https://a.test/mcp\n    requestOptions:\n      headers:\n"
        "        Authorization: Bearer ${{ secrets.KEY }}\n",
        HTTP,
    ),
    "readme": (
        f'# X\n\n```sh\nnpm i pkg\n```\n\n1. Add:\n   ```json\n   {{"mcpServers": {{"x": {USUAL}}}}}\n   ```\n\n'
        '```toml\n[mcp_servers.x]\ncommand = "other"\n```\n',
        STDIO,
    ),
    "claude": ('$ claude mcp add x -s user -e KEY="$KEY" \\\n  -- npx -y pkg  # a comment\n', STDIO),
    "claude, no dashes": ("claude mcp add --env KEY=$KEY --transport stdio x npx -y pkg && claude", STDIO),
    "claude, remote": ('claude mcp add --transport http x https://a.test/mcp -H "Authorization: Bearer $KEY"', HTTP),
    "claude, json": (f"claude mcp add-json --scope user x '{USUAL}'", STDIO),
    "claude, sign-in": (
        "claude mcp add -t sse --client-id a --callback-port 8080 x https://a.test/e",
        {"url": "https://a.test/e", "oauth": {"client_id": "a", "callback_port": "8080"}, "transport": "sse"},
    ),
    "codex": ("```\ncodex mcp add x --url https://a.test/mcp --bearer-token-env-var KEY\n```", HTTP),
    "gemini": (
        "gemini mcp add --exclude-tools a,b x docker run -e KEY -t pkg",
        {"command": "docker", "args": ["run", "-e", "KEY", "-t", "pkg"], "tools": {"a": "off", "b": "off"}},
    ),
}


@pytest.mark.parametrize("client", SNIPPETS)
def test_a_snippet_becomes_a_server_that_applies(home, client):
    text, server = SNIPPETS[client]
    assert "left out" not in home.ok("import", "-", "--yes", stdin=text).err
    assert declared(home)["mcp"] == {"x": server}
    home.apply()


@pytest.mark.parametrize(("name", "client"), [("config.yaml", "goose"), ("README.md", "readme"), ("x.txt", "toml")])
def test_a_file_is_read_by_what_it_holds(home, name, client):
    text, server = SNIPPETS[client]
    home.ok("import", home.write(name, text), "--yes")
    assert declared(home)["mcp"] == {"x": server}


def test_a_token_in_a_command_line_goes_to_the_store(home):
    result = home.ok("import", "-", "--yes", stdin="codex mcp add x --env API_KEY=canary-1 -- srv")
    assert "canary" not in result.text + home.read(MANIFEST)
    assert stored(home) == {"API_KEY": "canary-1"}


@pytest.mark.parametrize(
    "text",
    [
        "claude mcp add x -e KEY=$(cat canary) -- srv",
        "claude mcp add x -- 'canary",
        "claude mcp add --token=canary x srv",
        "claude mcp add canary",
        "claude mcp add-json canary",
        "just some canary words",
        "mcpServers:\n  - command: canary\n",
        "[mcp_servers.x\ncommand = 'canary'",
        '```json\n{"mcpServers": {"x": "canary\n```',
    ],
)
def test_what_cannot_be_read_is_an_error_that_quotes_no_value(home, text):
    error = home.fails("import", "-", "--yes", stdin=text)
    assert "stdin" in error
    assert "canary" not in error
