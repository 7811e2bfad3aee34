"""Secrets and private files stay out of git, out of diffs and out of others' reach, through edits, undo and destroy."""

import pytest
from support.home import has_mode
from support.needs import needs
from support.rows import PATCH, row

TOKEN = "ghp_" + "Zq7Lw2Xv9Kd4Rt6Yb1Nc8Hs3Jf5Gm0PaUe7T"


def taken_by_git(home, repository):
    return home.git(repository, "ls-files", "--others", "--exclude-standard").split()


@pytest.fixture
def dsh_in_dotfiles(home):
    home.git("dotfiles", "init", "-q")
    (home / "dotfiles/dsh").mkdir()
    (home / ".dsh").symlink_to("dotfiles/dsh")


@pytest.fixture
def two_saved_secrets(home, dsh_in_dotfiles):
    """Applies 1 and 2 have each saved one."""
    home.write(PATCH, "".join(row(name, command=name, env={f"{name}_TOKEN": TOKEN + name}) for name in "AB"))
    home.manifest("version: 1\n")
    for name in "AB":
        home.ok("import", name, "--save-secrets", "--yes")


def test_undoing_one_saved_secret_leaves_the_others_ignored(home, two_saved_secrets):
    home.ok("undo", "1", "--yes")
    assert "B_TOKEN" in home.read(".dsh/.env")
    assert "dsh/.env" not in taken_by_git(home, "dotfiles")


def test_secrets_that_an_undo_brings_back_are_ignored_again(home, two_saved_secrets):
    for number in ("2", "1"):
        home.ok("undo", number, "--yes")
    assert not (home / ".dsh/.gitignore").exists()
    home.ok("undo", "3", "--yes", "--overwrite", "*")
    assert "B_TOKEN" in home.read(".dsh/.env")
    assert "dsh/.env" not in taken_by_git(home, "dotfiles")


def test_a_copied_file_with_a_credential_is_hidden_from_git(home, dsh_in_dotfiles):
    home.skill("library/a")
    home.write("library/a/account.json", f'{{"token": "{TOKEN}"}}')
    home.manifest("sources: {lib: ~/library}\nskills: {lib/a: {model: off}}")
    home.apply()
    home.apply()
    assert taken_by_git(home, "dotfiles") == ["dsh/skills/a/SKILL.md", "skillmcp.yaml"]


@pytest.fixture
def project_skill(home):
    """A rule, not yet applied, that puts a skill with a secret into a repository."""
    home.git("api", "init", "-q")
    home.skill("library/a")
    home.manifest("agents: [cursor]\nsources: {lib: ~/library}\nprojects:\n  ~/api:\n    skills:\n      lib/a: on\n")


def test_an_edit_that_writes_a_pending_copy_hides_it_too(home, project_skill):
    home.write("library/a/.env", f"TOKEN={TOKEN}\n")
    home.ok("disable", "a", "--model", "--project", "~/api", "--yes")
    assert (home / "api/.cursor/skills/a/.env").exists()
    assert taken_by_git(home, "api") == []


@pytest.mark.parametrize("is_purged", [False, True])
def test_an_adopted_skill_that_gained_a_secret_stays_hidden_after_destroy(home, project_skill, is_purged):
    home.skill("api/.cursor/skills/a")
    home.apply()
    home.write("library/a/.env", f"TOKEN={TOKEN}\n")
    home.apply()
    if is_purged:
        home.ok("history", "--purge", "--yes")
    home.ok("destroy", "--yes")
    assert (home / "api/.cursor/skills/a/.env").exists()
    assert taken_by_git(home, "api") == []


@pytest.fixture
def private_folder(home):
    """In a skill of the user's, which equals the source's and so is adopted."""
    for folder in ("library/a", ".cursor/skills/a"):
        home.skill(folder)
        home.write(f"{folder}/drafts/one.md", "Confidential.\n").parent.chmod(0o700)
    home.manifest("agents: [cursor]\nsources: {lib: ~/library}\nskills: {lib/a: on}")
    home.apply()
    (home / "library/a/drafts/one.md").unlink()
    return home / ".cursor/skills/a/drafts"


@needs("file modes")
def test_a_diff_does_not_show_a_file_that_only_its_folder_keeps_private(home, private_folder):
    shown = home.ok("plan", "--diff").out
    assert "drafts/one.md" in shown
    assert "Confidential" not in shown


def test_undo_gives_a_file_its_private_folder_back(home, private_folder):
    home.apply()
    assert not private_folder.exists()
    home.ok("undo", "--yes")
    assert has_mode(private_folder, 0o700)


def test_a_copy_in_a_home_that_the_agent_has_left_stays_hidden_from_git(home):
    home.git("dotfiles", "init")
    (home / "dotfiles/claude").mkdir()
    (home / ".claude").symlink_to(home / "dotfiles/claude")
    home.skill("library/deploy")
    home.write("library/deploy/.env", "TOKEN=sunshine\n")
    home.manifest("agents: [claude]\nsources: {lib: ~/library}\nskills: {lib/deploy: {user: off}}")
    home.apply()
    assert (home / "dotfiles/claude/skills/deploy/.env").exists()
    home.env["CLAUDE_CONFIG_DIR"] = str(home / "other")
    home.apply()
    assert ".env" not in home.git("dotfiles", "status", "--porcelain", "--untracked-files=all")
