"""What commands do before there is a manifest, and how the first one is laid out."""

import pytest

from reconciler.agents.registry import AGENT_NAMES

MANIFEST = "dotfiles/skillmcp.yaml"
STARTERS = ["init", "add z --yes -- zz", "new fresh -d Fresh. --yes"]


def with_claude_and_codex(home):
    home.skill(".claude/skills/one")
    home.skill(".codex/skills/two")
    home.write("work/file", "")
    home.cwd = home / "work"


def listed(home):
    return {(item["agent"], item["name"]) for item in home.ok("list", "--format", "json").json["items"]}


def costed(home):
    return [one["agent"] for one in home.ok("cost", "--format", "json").json["agents"]]


def test_without_a_manifest_the_installed_agents_are_shown(home):
    del home.env["SKILLMCP_MANIFEST"]
    assert costed(home) == ["dsh"]
    with_claude_and_codex(home)
    assert listed(home) == {("claude", "one"), ("codex", "two")}
    assert costed(home) == ["claude", "codex"]
    assert "About two." in home.ok("show", "two").out
    assert "Checked 2 skills" in home.ok("check").out


def test_a_manifest_that_names_no_agents_still_means_dsh(home):
    with_claude_and_codex(home)
    home.manifest("version: 1\n")
    assert costed(home) == ["dsh"]


@pytest.mark.parametrize("command", STARTERS)
@pytest.mark.parametrize("has_agents", [False, True])
def test_a_new_manifest_names_the_installed_agents(home, command, has_agents):
    if has_agents:
        with_claude_and_codex(home)
    home.ok(*command.split())
    agents = "claude, codex" if has_agents else "dsh"
    assert f"# any of: {', '.join(AGENT_NAMES)}\nagents: [{agents}]\n" in home.read(MANIFEST)
    assert home.changes() == []


def test_a_teams_manifest_names_the_installed_agents_and_loses_the_example_that_comes_true(home):
    with_claude_and_codex(home)
    del home.env["SKILLMCP_MANIFEST"]
    home.git("work", "init")
    home.ok("init", "--team")
    home.ok("new", "fresh", "-d", "Fresh.", "--yes")
    assert "agents: [claude, codex]\n\nsources:\n  mine: ./skills\n\nprojects:" in home.read("work/skillmcp.yaml")


def test_an_import_leaves_no_example_of_the_source_that_it_adds(home):
    with_claude_and_codex(home)
    home.ok("import", "--yes")
    assert "sources:\n  mine: ./skills\n  # team: " in home.read(MANIFEST)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "gap"),
    [
        ("version: 1\n\nskills:\n  x: off\n", "\n"),
        ("version: 1\n\n# why\nskills:\n  x: off\n", "\n"),
        ("version: 1\nskills:\n  x: off\n", ""),
    ],
)
def test_a_new_section_is_set_apart_as_the_others_are(home, before, gap, newline):
    home.manifest(before.replace("\n", newline).encode())
    home.ok("add", "z", "--no-apply", "--", "zz")
    assert home.read(MANIFEST) == f"{before}{gap}mcp:\n  z:\n    command: zz\n".replace("\n", newline)
    home.ok("remove", "z", "--no-apply")
    assert home.read(MANIFEST) == before.replace("\n", newline)


def test_no_blank_line_goes_into_a_block_scalar(home):
    before = "version: 1\n\nmcp:\n  a:\n    command: a\n    env:\n      TEXT: |+\n        x\n"
    home.manifest(before)
    home.ok("new", "fresh", "-d", "Fresh.", "--no-apply", "--yes")
    assert home.read(MANIFEST).startswith(f"{before}sources:")


def test_skills_that_differ_only_in_their_signs_are_both_imported(home):
    for name in ("c", "c++", "c#"):
        home.skill(f".claude/skills/{name}")
    assert "left out" not in home.ok("import", "--yes").err
    assert home.changes() == []
    home.ok("disable", "c++", "--yes")
    assert "mine/c-plus-plus: {folder: c++, enabled: off}" in home.read(MANIFEST)
    assert 'mine/c-sharp: {folder: "c#"}' in home.read(MANIFEST)


def test_an_import_names_a_plugin_among_the_skills_unless_it_is_a_skill_too(home):
    for name in ("kit", "both"):
        home.write(f".claude/skills/{name}/.claude-plugin/plugin.json", f'{{"name": "{name}"}}')
    home.skill(".claude/skills/kit/skills/inner")
    home.skill(".claude/skills/both")
    said = home.ok("import", "--yes").err
    assert "left out kit: it is a plugin of Claude Code" in said
    assert "left out both" not in said
