"""A private file stays private wherever it is copied, and out of the dotfiles and every output."""

import os
import stat
import subprocess

import pytest
from support.needs import needs, require
from support.rows import PATCH, row

PRIVATE = {".envrc": 0o644, "prod.env": 0o644, "token.json": 0o600, "notes/mine.txt": 0o600}


def mode(path):
    require("file modes")
    return stat.S_IMODE(path.stat().st_mode)


def what_git_would_add(home, folder):
    home.git(folder, "add", "-A")
    return home.git(folder, "diff", "--cached")


@pytest.mark.parametrize("flags", [(), ("--model",)], ids=["linked", "copied"])
def test_import_leaves_private_files_and_outside_links_behind_and_they_keep_working(home, flags):
    home.git("dotfiles", "init", "-q")
    home.skill(".dsh/skills/helper")
    for name, permissions in PRIVATE.items():
        home.write(f".dsh/skills/helper/{name}", "TOKEN=canary\n").chmod(permissions)
    (home / ".dsh/skills/helper/outside.md").symlink_to(home.write("work/outside.md", "canary\n"))
    said = home.ok("import", "helper", "--yes").text
    assert [name for name in (*PRIVATE, "outside.md") if name not in said] == []
    said += home.apply().text
    if flags:
        said += home.ok("disable", "helper", "--yes", *flags).text
    said += home.ok("disable", "helper", "--yes").text + home.ok("enable", "helper", "--yes").text
    assert "canary" not in said + what_git_would_add(home, "dotfiles")
    for name in (*PRIVATE, "outside.md"):
        assert "canary" in home.read(f".dsh/skills/helper/{name}")
    assert mode(home / ".dsh/skills/helper/token.json") == 0o600


@pytest.fixture
def private_source(home):
    home.skill("dotfiles/skills/a")
    home.write("dotfiles/skills/a/.env", "A=canary\n").chmod(0o600)
    home.write("dotfiles/skills/a/.netrc", "machine h login me password canary\n")
    home.write("dotfiles/skills/a/diary.md", "canary\n").chmod(0o600)
    home.write("dotfiles/skills/a/closed/open.md", "canary\n").parent.chmod(0o700)
    home.manifest("sources: {mine: ./skills}\nskills: {mine/a: {model: off}}\n")


def test_a_copy_is_never_more_readable_than_its_source(home, private_source):
    home.apply()
    assert mode(home / ".dsh/skills/a/.env") == mode(home / ".dsh/skills/a/diary.md") == 0o600
    assert mode(home / ".dsh/skills/a/closed") & mode(home / ".dsh/skills/a/closed/open.md") & 0o077 == 0


def test_a_copy_follows_a_source_that_has_become_private(home, private_source):
    home.write("dotfiles/skills/a/later.md", "text\n")
    home.apply()
    (home / "dotfiles/skills/a/later.md").chmod(0o600)
    home.apply()
    assert mode(home / ".dsh/skills/a/later.md") == 0o600


@needs("file modes")
def test_a_diff_names_a_private_file_and_never_shows_it(home, private_source):
    shown = home.ok("plan", "--diff").text
    assert ".dsh/skills/a/diary.md\n(private)" in shown
    home.apply()
    home.manifest("version: 1\n")
    assert "canary" not in shown + home.ok("plan", "--diff").text


def test_a_saved_secret_is_out_of_gits_reach_when_the_agents_folder_is_in_the_dotfiles(home):
    home.git("dotfiles", "init", "-q")
    (home / "dotfiles/dsh").mkdir()
    (home / ".dsh").symlink_to("dotfiles/dsh")
    home.write("snippet.json", '{"mcpServers": {"gh": {"command": "gh", "env": {"GITHUB_TOKEN": "canary"}}}}')
    home.ok("import", "snippet.json", "--save-secrets", "--yes")
    assert "canary" in home.read(".dsh/.env")
    assert "canary" not in what_git_would_add(home, "dotfiles")


def test_the_journal_is_private_and_out_of_gits_reach_in_a_home_that_is_a_repository(home):
    home.git(".", "init", "-q")
    home.write(PATCH, row("gh", command="gh", env={"TOKEN": "canary"}))
    home.manifest("version: 1\n")
    home.ok("remove", "gh", "--yes")
    assert "canary" not in what_git_would_add(home, ".")
    (entry,) = (home / ".local/state/skillmcp/backups").iterdir()
    assert mode(entry) == 0o700
    assert {mode(home / folder / name) for folder, _, names in os.walk(entry) for name in names} == {0o600}


def test_a_skill_whose_text_seems_to_hold_a_credential_is_imported_only_on_request(home):
    home.skill(".dsh/skills/a", body="Run it with ghp_" + "A1b2C3d4e" * 4 + "\n")
    assert "--literal a:SKILL.md" in home.fails("import", "a", "--yes")
    home.ok("import", "a", "--yes", "--literal", "a:SKILL.md")
    assert home.read("dotfiles/skills/a/SKILL.md") == home.read(".dsh/skills/a/SKILL.md")


@pytest.mark.parametrize(
    "script",
    [
        "mkdir -m700 closed; echo canary > closed/n.md; ln -s closed/n.md n.md",
        "echo A=canary > .env; ln -s .env settings",
        "echo A=canary > .env~; echo A=canary > '#.env#'; echo canary > token.json.orig",
        "echo 'mysql -uroot -pcanary8Xv2LmN9p app' > query.sh",
    ],
)
@needs("a POSIX shell")
def test_import_keeps_a_secret_out_under_any_name(home, script):
    subprocess.run(script, shell=True, cwd=home.skill(".dsh/skills/a").parent, check=True)
    assert "canary" not in home.ok("import", "a", "--yes").text
    assert os.listdir(home / "dotfiles/skills/a") == ["SKILL.md"]


def test_a_link_into_a_closed_folder_is_copied_and_shown_as_private(home, private_source):
    home.write("closed/conf", "canary\n").parent.chmod(0o700)
    (home / "dotfiles/skills/a/conf").symlink_to(home / "closed/conf")
    assert "canary" not in home.ok("plan", "--diff").text
    home.apply()
    assert mode(home / ".dsh/skills/a/conf") == 0o600


def test_no_secret_is_saved_through_a_hard_link(home):
    home.write(PATCH, row("gh", command="gh", env={"TOKEN": "canary"}))
    os.link(home.write("dotfiles/env", "A=1\n"), home / ".dsh/.env")
    assert "has a second name" in home.fails("import", "--yes", "--save-secrets")


def test_new_takes_no_credential_and_widens_no_mode(home):
    home.write("note.md", "# T\n\nUse ghp_" + "A1b2C3d4e" * 4 + "\n").chmod(0o600)
    assert "note.md:3: this line seems to hold a credential" in home.fails("new", "--from", "note.md", "--yes")
    home.write("note.md", "# T\n\nNothing secret.\n")
    home.ok("new", "--from", "note.md", "--yes")
    assert mode(home / "dotfiles/skills/t/SKILL.md") == 0o600
