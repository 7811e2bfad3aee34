"""Copies of a skill that differ only in line ends or the executable bit are one skill, which applies at once."""

import os

import pytest
from support.needs import needs
from support.rows import declared

SKILL, SCRIPT = "---\nname: x\ndescription: About x.\n---\nBody.\n", "#!/bin/sh\necho\n"
ROOTS = [(".claude", ".gemini"), (".gemini", ".claude")]


def copy(home, root, newline="\n", mode=0o644):
    home.write(f"{root}/skills/x/SKILL.md", SKILL.replace("\n", newline))
    home.write(f"{root}/skills/x/bin/run.sh", SCRIPT.replace("\n", newline)).chmod(mode)


def skills(home):
    return {path: found for path, found in home.snapshot().items() if path.startswith((".claude/", ".gemini/"))}


@needs("file modes")
@pytest.mark.parametrize("roots", ROOTS)
@pytest.mark.parametrize(("newline", "mode"), [("\r\n", 0o644), ("\r\n", 0o755), ("\n", 0o755)])
def test_both_agents_get_a_script_that_runs(home, roots, newline, mode):
    copy(home, roots[0], newline, mode)
    copy(home, roots[1])
    before = skills(home)
    home.ok("import", "--yes")
    assert list(declared(home)["sources"]) == ["mine"]
    home.apply()
    for script in (home / root / "skills/x/bin/run.sh" for root in ("dotfiles", *roots)):
        assert (script.read_bytes().decode(), os.access(script, os.X_OK)) == (SCRIPT, mode == 0o755)
    home.ok("destroy", "--yes")
    assert skills(home) == before


def test_a_copy_that_differs_from_an_existing_source_keeps_its_other_files(home):
    copy(home, "dotfiles")
    copy(home, ".claude", "\r\n")
    home.write(".claude/skills/x/__pycache__/run.pyc", "cached")
    home.manifest("agents: [claude]\nsources: {mine: ./skills}\n")
    home.ok("import", "--yes")
    home.apply()
    assert home.read(".claude/skills/x/bin/run.sh") == SCRIPT
    assert home.read(".claude/skills/x/__pycache__/run.pyc") == "cached"


def test_an_edit_after_the_import_is_still_a_conflict(home):
    copy(home, ".claude", "\r\n")
    copy(home, ".gemini")
    home.ok("import", "--yes")
    home.write(".claude/skills/x/bin/run.sh", "edited\n")
    assert home.changes() == [("conflict", "claude", "global", "skill", "x")]
