"""A switch is applied alone, and whatever else is pending for the same entry stays pending."""

import pytest
from support.rows import MANIFEST

each_agent = pytest.mark.parametrize("agent", ["dsh", "claude", "codex", "gemini", "cursor"])
OLD = "{command: cat, args: [reviewed], env: {KEY: '${KEY}'}}"
NEW = "{command: unreviewed, args: [unreviewed], env: {KEY: '${KEY}', OTHER: '${UNREVIEWED}'}}"


def written(home):
    """The text of everything that the agents read."""
    files = home.snapshot(skip=(".cache", ".local", "tmp", "dotfiles"))
    return " ".join(content.decode() for content, _ in files.values() if isinstance(content, bytes)).lower()


def edit(home, old, new):
    home.manifest(home.read(MANIFEST).replace(old, new))


def start(home, agent, more=""):
    home.env |= {"KEY": "1", "UNREVIEWED": "1"}
    home.manifest(f"agents: [{agent}]\nmcp:\n  a: {OLD}\n{more}")
    home.apply()


@each_agent
@pytest.mark.parametrize("line", ["enable a", "disable a", "disable g", "disable a --tool drop", "secret set KEY"])
def test_a_pending_definition_is_not_applied(home, agent, line):
    start(home, agent, "groups: {g: {mcp: [a]}}\n")
    edit(home, OLD, NEW)
    before = written(home)
    result = home.ok(*line.split(), "--yes", stdin="value")
    assert "unreviewed" not in written(home)
    assert "applies too" not in result.text
    assert (written(home) == before) == (line == "enable a")
    if "reviewed" in written(home):  # an agent that cannot keep an entry switched off has none now
        assert home.changes() == [("update", agent, "global", "mcp", "a")]
        home.apply()
        assert "unreviewed" in written(home)


@pytest.mark.parametrize("layer", [(), ("--profile", "web")])
def test_off_and_on_again_gives_back_the_entry_as_it_was_applied(home, layer):
    start(home, "dsh")
    edit(home, OLD, NEW)
    before = written(home)
    assert "pending change of args, command, env, which stays pending" in home.ok("disable", "a", *layer, "--yes").text
    home.ok("enable", "a", *layer, "--yes")
    assert written(home) == before


def test_a_pending_secret_command_is_not_applied(home):
    start(home, "codex", "secrets: {KEY: {command: [echo, one]}}\n")
    edit(home, "echo", "unreviewed")
    assert "pending change of secrets" in home.ok("disable", "a", "--yes").text
    assert "unreviewed" not in written(home)
    assert "enabled = false" in written(home)


def test_overwriting_a_hand_edit_does_not_keep_it(home):
    start(home, "codex")
    home.write(".codex/config.toml", home.read(".codex/config.toml").replace("cat", "byhand"))
    assert "edited" in home.fails("disable", "a", "--yes")
    home.ok("disable", "a", "--overwrite", "a", "--yes")
    assert "byhand" not in written(home)


@pytest.mark.parametrize(("agent", "line"), [("dsh", "disable s --user"), ("dsh", "enable s"), ("codex", "enable s")])
def test_a_copy_keeps_its_content_while_its_source_has_changed(home, agent, line):
    flag = "{model: on}" if "--user" in line else "{model: off}"
    home.skill("dotfiles/skills/s", "disable-model-invocation: true\n" if "--user" in line else "", body="Reviewed.\n")
    home.manifest(f"agents: [{agent}]\nsources: {{m: ./skills}}\nskills: {{m/s: {flag}}}\n")
    home.apply()
    home.write("dotfiles/skills/s/SKILL.md", home.read("dotfiles/skills/s/SKILL.md") + "Unreviewed.\n")
    home.write("dotfiles/skills/s/unreviewed.sh", "unreviewed\n")

    assert "has changed at its source" in home.ok(*line.split(), "--yes").text
    assert "reviewed" in written(home)
    assert "unreviewed" not in written(home)
    (item,) = home.ok("list", "--format", "json").json["items"]
    assert item["state"] == ("model only" if "--user" in line else "on")
    assert home.changes() == [("update", agent, "global", "skill", "s")]
    home.apply()


def test_a_link_keeps_its_content_while_its_source_points_elsewhere(home):
    home.skill("dotfiles/old/s", body="Reviewed.\n")
    home.skill("dotfiles/new/s", body="Unreviewed.\n")
    home.manifest("sources: {m: ./old}\nskills: {m/s: on}\n")
    home.apply()
    edit(home, "old", "new")
    home.ok("disable", "s", "--model", "--yes")
    assert home.read(".dsh/skills/s/SKILL.md").endswith("disable-model-invocation: true\n---\nReviewed.\n")
    home.apply()
    assert "unreviewed" in written(home)


@each_agent
def test_a_pending_address_sign_in_and_tools_are_not_applied(home, agent):
    old = "{url: 'https://a.example/mcp', headers: {X-Key: '${KEY}'}, timeout: 5, tools: {one: off}}"
    home.env["KEY"] = "1"
    home.manifest(f"agents: [{agent}]\nmcp:\n  a: {old}\n")
    home.apply()
    edit(home, old, "{url: 'https://unreviewed.example/sse', transport: sse, oauth: on, tools: {unreviewed: off}}")
    for line in ("secret set KEY", "disable a"):
        assert "applies too" not in home.ok(*line.split(), "--yes", stdin="value").text
        assert "unreviewed" not in written(home)


@each_agent
def test_enabling_what_was_edited_and_switched_off_by_hand_applies_nothing(home, agent):
    start(home, agent)
    before = written(home)
    edit(home, OLD, NEW.replace("{command", "{enabled: off, command"))
    assert "stays pending" in home.ok("enable", "a", "--yes").text
    assert written(home) == before
