"""`edit`."""

import pytest
from support.editing import do, start
from support.needs import require
from support.rows import MANIFEST, PATCH, repository, states


def editor(home, script):
    require("a POSIX shell")
    path = home.write("editor", f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    home.env["EDITOR"] = str(path)


def test_edit_opens_the_source_and_its_copy_follows(home):
    start(home, "sources: {mine: ./skills}\nskills: {mine/one: {model: off}}\n")
    editor(home, 'echo Mine. >> "$1"')
    do(home, "edit one")
    assert home.read("dotfiles/skills/one/SKILL.md").endswith("Mine.\n")
    assert home.read(".dsh/skills/one/SKILL.md").endswith("Mine.\n")
    editor(home, 'echo broken > "$1"')
    result = home.run("edit", "one", "--yes")
    assert (result.status, "would drop" in result.err) == (1, True)


@pytest.mark.parametrize("key", ["r/pinned", "r/*"])
def test_edit_forks_a_pinned_skill_and_keeps_its_flags(home, key):
    start(home, f"sources:\n  r: {repository(home, 'pinned')}\nskills:\n  {key}: {{model: off}}  # why\n")
    editor(home, 'echo Mine. >> "$1"')
    do(home, "edit pinned")
    assert home.read("dotfiles/skills/pinned/SKILL.md").endswith("Mine.\n")
    assert home.read(".dsh/skills/pinned/SKILL.md").endswith("Mine.\n")
    assert states(home) == {"pinned": "user only"}
    assert "# why" in home.read(MANIFEST)


@pytest.mark.parametrize("script", ['echo Mine. >> "$1"; exit 3', 'echo Mine. > "$1"'])
def test_a_failed_edit_forks_nothing_and_loses_no_text(home, script):
    start(home, f"sources:\n  r: {repository(home, 'pinned')}\nskills:\n  r/*: on\n")
    editor(home, script)
    assert "Mine." in home.read(home.fails("edit", "pinned", "--yes").partition("Your text is in ")[2].split()[0])
    home.env["EDITOR"] = "no-such-editor"
    assert "EDITOR" in home.fails("edit", "pinned", "--yes")


def test_edit_of_a_server_opens_the_manifest(home):
    start(home)
    editor(home, 'sed s/srv/new/ "$1" > "$1.new" && mv "$1.new" "$1"')
    do(home, "edit a")
    assert "command: new" in home.read(PATCH)
    editor(home, 'echo "oops: 1" >> "$1"')
    assert "skillmcp.yaml:13" in home.fails("edit", "a", "--yes")
    assert "oops" in home.read(".local/state/skillmcp/unsaved/skillmcp.yaml")


def test_a_fork_keeps_a_switch_by_bare_name(home):
    start(home, f"sources:\n  r: {repository(home, 'pinned')}\nskills:\n  r/*: on\n  pinned: {{model: off}}\n")
    editor(home, "true")
    do(home, "edit pinned")
    assert states(home) == {"pinned": "user only"}
