"""What was there before skillmcp is still there after `destroy`, whatever happened in between."""

import json

import pytest
from support.readers import read_toml
from support.rows import MANIFEST, PATCH, row

CLAUDE = ".claude.json"
LITERAL = {"command": "gh-mcp", "env": {"GITHUB_TOKEN": "canary-token"}}


def claudes_servers(home, path=CLAUDE):
    return json.loads(home.read(path)).get("mcpServers", {})


def give_claude(home, path=CLAUDE, **servers):
    home.write(path, json.dumps({"mcpServers": servers}, indent=2) + "\n")


def test_a_server_that_was_imported_and_respelled_comes_back(home):
    home.write(PATCH, row("gh", **LITERAL))
    original = home.read(PATCH)
    home.env["GITHUB_TOKEN"] = "canary-token"
    home.ok("import", "--yes")
    home.apply()
    assert "canary" not in home.read(PATCH)
    assert "put back as it was before skillmcp" in home.ok("destroy", "--yes").out
    assert home.read(PATCH) == original


@pytest.mark.parametrize(
    "commands",
    [
        ["disable x", "enable x"],
        ["disable x"],
        ["remove x"],
        ["disable x", "enable x", "disable x", "undo"],
        ["remove x", "add x -- another"],
    ],
    ids=", ".join,
)
@pytest.mark.parametrize("agent", ["claude", "cursor", "gemini", "codex"])
def test_an_adopted_server_outlives_any_commands(home, agent, commands):
    path = {"claude": CLAUDE, "cursor": ".cursor/mcp.json", "gemini": ".gemini/settings.json"}.get(agent)
    if path:
        give_claude(home, path, x={"command": "mine"})
    else:
        home.write(".codex/config.toml", '[mcp_servers.x]\ncommand = "mine"\n')
    home.manifest(f"agents: [{agent}]\nmcp: {{x: {{command: mine}}}}\n")
    home.apply()
    for command in commands:
        verb, *rest = command.split()
        home.ok(verb, "--yes", *rest)
    home.ok("destroy", "--yes")
    servers = claudes_servers(home, path) if path else read_toml(home.read(".codex/config.toml"))["mcp_servers"]
    assert {key: value for key, value in servers["x"].items() if value not in ("stdio", [], {})} == {"command": "mine"}


def test_a_skill_that_was_overwritten_comes_back_with_its_links_and_modes(home):
    home.skill(".dsh/skills/a", body="By hand.\n")
    home.write(".dsh/skills/a/.env", "TOKEN=canary\n").chmod(0o600)
    (home / ".dsh/skills/a/docs").symlink_to(home.write("work/docs/one.md", "one\n").parent)
    home.skill("dotfiles/skills/a")
    home.manifest("sources: {mine: ./skills}\nskills: {mine/a: on}\n")
    before = home.snapshot()
    home.apply("--overwrite", "a")
    home.ok("destroy", "--yes")
    assert home.snapshot() == before


def test_each_home_of_an_agent_keeps_its_own_records(home):
    give_claude(home, x={"command": "mine"})
    home.manifest("agents: [claude]\nmcp: {x: {command: mine}, y: {command: ours}}\n")
    home.apply()
    first = home.read(CLAUDE)
    (home / "other").mkdir()
    home.env["CLAUDE_CONFIG_DIR"] = str(home / "other")
    home.manifest("agents: [claude]\nmcp: {x: {command: mine}, z: {command: ours}}\n")
    home.apply()
    assert home.read(CLAUDE) == first
    assert list(claudes_servers(home, "other/.claude.json")) == ["x", "z"]
    del home.env["CLAUDE_CONFIG_DIR"]
    home.apply()
    assert list(claudes_servers(home)) == ["x", "z"]
    home.ok("destroy", "--yes")
    assert list(claudes_servers(home)) == ["x"]
    assert not (home / "other/.claude.json").exists()


def test_forget_gives_up_the_original_too(home):
    give_claude(home, x={"command": "mine"})
    home.manifest("agents: [claude]\nmcp: {x: {command: ours}}\n")
    home.apply("--overwrite", "x")
    home.ok("forget", "x", "--yes")
    home.ok("destroy", "--yes")
    assert claudes_servers(home)["x"]["command"] == "ours"


def test_destroy_keeps_what_the_user_has_put_where_the_original_was(home):
    give_claude(home, x={"command": "first"})
    home.manifest("agents: [claude]\n")
    home.ok("remove", "x", "--yes")
    give_claude(home, x={"command": "second"})
    home.ok("destroy", "--yes")
    assert claudes_servers(home) == {"x": {"command": "second"}}


def test_importing_an_edited_copy_takes_only_the_edit(home):
    copied_skill(home)
    home.write("dotfiles/skills/a/ref.md", "newer in the source\n")
    home.write(".dsh/skills/a/SKILL.md", home.read(".dsh/skills/a/SKILL.md") + "By hand.\n")
    home.ok("import", "a", "--yes")
    assert home.read("dotfiles/skills/a/ref.md") == "newer in the source\n"
    assert home.read("dotfiles/skills/a/SKILL.md") == "---\nname: a\ndescription: About a.\n---\nBody.\nBy hand.\n"
    home.apply()
    assert home.read(".dsh/skills/a/ref.md") == "newer in the source\n"


def test_a_file_that_was_edited_in_both_the_copy_and_the_source_is_refused(home):
    copied_skill(home)
    home.write("dotfiles/skills/a/ref.md", "in the source\n")
    home.write(".dsh/skills/a/ref.md", "in the copy\n")
    assert "ref.md has been edited both here and in" in home.fails("import", "a", "--yes")


def copied_skill(home):
    home.skill("dotfiles/skills/a")
    home.write("dotfiles/skills/a/ref.md", "old\n")
    home.write(MANIFEST, "sources: {mine: ./skills}\nskills: {mine/a: {model: off}}\n")
    home.apply()


def test_a_comment_that_the_user_deleted_stays_deleted(home):
    path, comment = ".gemini/settings.json", "    // ask before you use this\n"
    entries = f'    "gh": {json.dumps(LITERAL)},\n{comment}    "db": {{"command": "db"}}\n'
    home.write(path, f'{{\n  "mcpServers": {{\n{entries}  }}\n}}\n')
    original = home.read(path)
    home.manifest("agents: [gemini]\nmcp: {gh: {command: other}}")
    home.apply("--overwrite", "gh")
    home.write(path, home.read(path).replace(comment, ""))
    home.ok("destroy", "--yes")
    assert comment not in home.read(path)
    assert claudes_servers(home, path) == json.loads(original.replace(comment, ""))["mcpServers"]
