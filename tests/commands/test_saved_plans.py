"""`plan --out`, and `apply` of that file."""

import json
import shutil

import pytest
from support import review
from support.git_server import skill
from support.git_sources import LOCK
from support.rows import MANIFEST

pinned = review.pinned


@pytest.fixture
def saved(home, pinned):
    """A saved plan that adds `new`, beside a managed server, `kept`, that it leaves alone."""
    text = f"agents: [dsh, claude]\n{home.read(MANIFEST)}mcp:\n  kept: {{command: kept-command}}\n"
    home.manifest(text)
    home.apply()
    home.manifest(text + "  new: {command: new}\n")
    home.ok("plan", "--out", "plan.json")
    return home / "plan.json"


def test_a_saved_plan_applies_once_from_any_folder(home, saved):
    del home.env["SKILLMCP_MANIFEST"]
    home.cwd = home / "tmp"
    assert "Applied: 2 created." in home.ok("apply", saved, "--yes").out
    assert "out of date" in home.fails("apply", saved, "--yes")


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (MANIFEST, "command: new", "command: other"),
        (".dsh/cordis.patch.yml", "kept-command", "edited"),
        (".claude.json", '"kept"', '"renamed"'),
        (".claude.json", '"mcpServers": {', '"mcpServers": {"new": {"command": "theirs"},'),
        (".dsh/skills/pdf/SKILL.md", "Body", "Edited"),
    ],
)
def test_a_saved_plan_is_refused_after_what_it_covers_has_changed(home, saved, path, old, new):
    home.write(path, home.read(path).replace(old, new))
    assert "out of date" in home.fails("apply", saved, "--yes")


def test_a_saved_plan_is_refused_after_a_pin_has_moved(home, pinned, saved):
    pinned.commit({"README.md": "The skill itself is the same."})
    home.ok("update", "--yes")
    assert "out of date" in home.fails("apply", saved, "--yes")


def test_a_saved_plan_never_installs_a_commit_that_it_did_not_show(home, pinned):
    (home / LOCK).unlink()
    shutil.rmtree(home / ".cache")
    home.ok("plan", "--out", "plan.json")
    pinned.commit({"pdf/SKILL.md": skill("pdf", "Unreviewed.")})
    home.run("apply", "plan.json", "--yes")
    assert "Unreviewed" not in home.read(".dsh/skills/pdf/SKILL.md")


def test_an_agents_rewrite_of_unrelated_keys_does_not_count(home, saved):
    state = json.loads(home.read(".claude.json")) | {"numStartups": 7}
    state["mcpServers"]["theirs"] = {"command": "theirs"}
    home.write(".claude.json", json.dumps(state, sort_keys=True))
    home.write(
        ".dsh/cordis.patch.yml", "# Rewritten\n- id: other\n  disabled: true\n" + home.read(".dsh/cordis.patch.yml")
    )
    home.ok("apply", saved, "--yes")
    state = json.loads(home.read(".claude.json"))
    assert (state["numStartups"], sorted(state["mcpServers"])) == (7, ["kept", "new", "theirs"])


@pytest.mark.parametrize("content", ["", "{}", "[1]", "version: 1\n", '{"digest": '])
def test_a_file_that_is_not_a_saved_plan_is_refused(home, content):
    home.manifest("mcp: {a: {command: a}}\n")
    assert "plan.json" in home.fails("apply", home.write("plan.json", content), "--yes")


def test_an_edited_saved_plan_is_refused(home):
    home.manifest("mcp: {a: {command: surprise}}\n")
    home.ok("plan", "--out", "plan.json")
    home.write("plan.json", home.read("plan.json").replace("surprise", "innocent"))
    assert "has been edited" in home.fails("apply", "plan.json", "--yes")
