"""What we wrote in a project is still ours after its folder has moved."""

import pytest
from support.needs import needs

PROJECT = "{skills: {s/a: on, noisy: off}, mcp: {db: {command: x}}}"


@pytest.mark.parametrize("commands", [["apply"], []])
def test_a_renamed_project_is_still_taken_back(home, commands):
    home.skill("dotfiles/skills/a")
    home.skill(".dsh/skills/noisy")
    home.git("api2", "init")
    manifest = f"agents: [dsh, claude, codex]\nsources: {{s: ./skills}}\nprojects:\n  ~/api2: {PROJECT}\n"
    home.manifest(manifest)
    before = home.snapshot()
    (home / "api2").rename(home / "api")
    home.manifest(manifest.replace("api2", "api"))
    home.apply()
    (home / "api").rename(home / "api2")
    home.manifest(manifest)
    for command in commands:
        home.ok(command, "--yes")
    home.ok("destroy", "--yes")
    assert home.snapshot() == before


@needs("links to folders")
def test_a_moved_team_repository_keeps_its_own_links(home):
    home.skill("new/skills/a")
    home.write("new/skillmcp.yaml", f"agents: [dsh, claude]\nsources: {{s: ./skills}}\nprojects:\n  .: {PROJECT}\n")
    home.git("new", "init")
    before = home.snapshot()
    (home / "new").rename(home / "old")
    home.ok("apply", "--yes", "-f", "old")
    (home / "old").rename(home / "new")
    home.env["SKILLMCP_MANIFEST"] = str(home / "new")
    home.apply()
    assert (home / "new/.dsh/skills/a").resolve() == home / "new/skills/a"
    home.ok("destroy", "--yes")
    assert home.snapshot() == before
