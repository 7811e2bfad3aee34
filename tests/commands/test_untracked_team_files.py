"""What `plan` says of a file that a team's manifest writes, before git tracks it."""

import json

import pytest
from support.needs import has
from support.whole_machine import dump

TOKEN = "ghp_aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5"
FILES = {
    "claude": ".mcp.json",
    "codex": ".codex/config.toml",
    "copilot": ".github/mcp.json",
    "cursor": ".cursor/mcp.json",
    "gemini": ".gemini/settings.json",
    "kimi": ".kimi-code/mcp.json",
    "opencode": "opencode.json",
    "qwen": ".qwen/settings.json",
}
IGNORED, CREDENTIAL = "git ignores this file", "holds a credential"


def team(home, agent):
    home.git("app", "init", "-q")
    path = home.write("app/skillmcp.yaml", f"agents: [{agent}]\nprojects:\n  .:\n    mcp:\n      db: {{command: db}}\n")
    home.cwd, home.env["SKILLMCP_MANIFEST"] = home / "app", str(path)


def give_own_server(home, agent, value):
    path = f"app/{FILES[agent]}"
    if agent == "codex":
        home.write(path, f'[mcp_servers.mine]\ncommand = "x"\nenv = {{GH_TOKEN = {json.dumps(value)}}}\n')
    elif agent == "opencode":
        own = {"type": "remote", "url": "https://a.test", "headers": {"Authorization": f"Bearer {value}"}}
        dump(home, path, mcp={"mine": own})
    else:
        dump(home, path, mcpServers={"mine": {"command": "x", "env": {"GH_TOKEN": value}}})


@pytest.mark.parametrize("agent", FILES)
def test_a_members_token_in_the_file_earns_a_warning(home, agent):
    team(home, agent)
    give_own_server(home, agent, TOKEN)
    for result in (home.ok("plan"), home.apply(), home.ok("add", "more", "--yes", "--", "more")):
        assert f"{FILES[agent]}: this file is for the team to commit, and {CREDENTIAL} in mcp" in result.text
        assert TOKEN not in result.text


@pytest.mark.parametrize(
    ("agent", "value"),
    [("claude", "${GH_TOKEN}"), ("qwen", "$GH_TOKEN"), ("opencode", "{env:GH_TOKEN}"), ("cursor", "${env:GH_TOKEN}")],
)
def test_a_reference_earns_none(home, agent, value):
    team(home, agent)
    give_own_server(home, agent, value)
    assert CREDENTIAL not in home.apply().text


def test_a_key_beside_the_servers_counts_too(home):
    team(home, "qwen")
    dump(home, "app/.qwen/settings.json", security={"auth": {"apiKey": TOKEN}})
    assert f"{CREDENTIAL} in security.auth.apiKey" in home.ok("plan").text


def test_a_token_that_the_plan_takes_out_earns_none(home):
    team(home, "qwen")
    give_own_server(home, "qwen", TOKEN)
    home.ok("import", "mine", "--yes")
    assert CREDENTIAL not in home.apply().text
    assert TOKEN not in home.read("app/.qwen/settings.json")


@pytest.mark.parametrize("agent", FILES)
def test_a_file_that_git_ignores_earns_a_note(home, agent):
    team(home, agent)
    assert IGNORED not in home.ok("plan").text
    home.write("app/.gitignore", FILES[agent].partition("/")[0] + "\n")
    assert f"{FILES[agent]}: {IGNORED}" in home.apply().text


def test_a_file_that_git_tracks_earns_no_note(home):
    team(home, "claude")
    home.apply()
    home.git("app", "add", ".")
    home.write("app/.gitignore", ".mcp.json\n")
    assert IGNORED not in home.ok("plan").text


@pytest.mark.parametrize(
    ("files", "ignored"),
    [
        ({"app/.gitignore": ".qwen/"}, True),
        ({"app/.gitignore": "/.qwen/*.json  \r\n"}, True),
        ({"app/.gitignore": "**/settings.json"}, True),
        ({"app/.gitignore": ".qwen/**"}, True),
        ({"app/.gitignore": ".*\n!.qwen/settings.json"}, True),
        ({"app/.gitignore": ".qwen/*\n!.qwen/settings.json"}, False),
        ({"app/.gitignore": "/settings.json\nsettings.json/\n#.qwen\nsub/.qwen"}, False),
        ({"app/.gitignore": "*.json", "app/.qwen/.gitignore": "!/settings.json"}, False),
        ({"app/.qwen/.gitignore": "*"}, True),
        ({"app/.gitignore": ".qwen/[^s]*"}, False),
        ({"app/.gitignore": ".qwen/[^a]*.json"}, True),
        ({"app/.gitignore": "[[:punct:]][[:digit:][:lower:]]wen"}, True),
        ({"app/.gitignore": ".qwen/[^[:upper:]]*"}, True),
        ({"app/.gitignore": ".qwen/[[:digit:]]*\n.[:lower:]wen"}, False),
        ({"app/.gitignore": "\\.qwen"}, True),
        ({"app/.gitignore": ".qwen/\\*"}, False),
        ({"app/.git/info/exclude": ".qwen"}, True),
        ({".config/git/ignore": ".qwen"}, True),
        ({".config/git/ignore": ".qwen", "app/.gitignore": "!.qwen"}, False),
        ({".gitconfig": "[core]\n\texcludesFile = ~/ignores\n", "ignores": ".qwen"}, True),
    ],
)
def test_ignore_files_are_read_as_git_reads_them(home, files, ignored):
    team(home, "qwen")
    for path, text in files.items():
        home.write(path, text)
    assert (IGNORED in home.apply().text) == ignored
    if has("git"):
        assert ("settings.json" not in home.git("app", "status", "--short", "--untracked-files=all")) == ignored


def test_odd_ignore_rules_do_not_stop_a_plan(home):
    team(home, "qwen")
    home.write(".config/git/config", "[core]\n\texcludesFile = a\0b\n")
    home.write("app/.gitignore", "**/" * 600 + "settings.json\n")
    assert IGNORED in home.ok("plan").text
