"""dsh's patch as a file: its empty list, its comments, its ids, and links to it."""

import stat

import pytest
from support.rows import PATCH

ADD_X = "mcp: {x: {command: x}}\n"


ROW = "- insert:\n    - {id: %s, name: '@deepseek-ai/dsh-mcp-client', config: {serverName: %s, transport: stdio, command: hand}}\n"


def test_an_empty_list_becomes_one_block_list_and_keeps_both_comments(home):
    home.write(PATCH, "# mine\n[] # none\n")
    home.manifest(ADD_X)
    home.apply()
    text = home.read(PATCH)
    assert "# mine" in text and "# none" in text and "\n- insert:" in text and "[]" not in text


@pytest.mark.parametrize(("before", "left"), [("# mine\n", "# mine\n[]\n"), ("", "[]\n")])
def test_removing_the_last_row_leaves_a_patch_that_dsh_can_boot(home, before, left):
    home.write(PATCH, before)
    home.manifest(ADD_X)
    home.apply()
    home.manifest("version: 1\n")
    home.apply()
    assert home.read(PATCH) == left


def test_a_header_added_later_stays_above_the_empty_list(home):
    home.manifest("mcp: {x: {command: a}}\n")
    home.apply()
    home.write(".dsh/cordis.patch.yml", "# mine\n" + home.read(".dsh/cordis.patch.yml"))
    home.ok("destroy", "--yes")
    assert home.read(".dsh/cordis.patch.yml") == "# mine\n[]\n"


def test_a_second_apply_writes_nothing_and_a_repeated_id_is_reported(home):
    home.manifest(ADD_X)
    home.apply()
    before = home.snapshot(times=True, skip=[".cache"])
    home.apply()
    assert home.snapshot(times=True, skip=[".cache"]) == before
    home.write(PATCH, home.read(PATCH) + ROW % ("twice", "a") + ROW % ("twice", "b"))
    assert "twice is repeated" in home.ok("plan").err


def test_a_row_of_the_same_name_in_another_layer_is_a_conflict_that_names_both_files(home):
    home.write(PATCH, ROW % ("hand", "x"))
    home.write(".dsh/profiles/web/package.json", "{}\n")
    home.manifest("profiles: {web: {mcp: {x: {command: x}}}}\n")
    error = home.fails("apply", "--yes")
    assert "conflict" in error and PATCH in error and "profiles/web/cordis.patch.yml" in error


def test_a_linked_patch_keeps_its_link_and_mode_and_a_read_only_one_is_an_error(home):
    target = home.write("dotfiles/patch.yml", "[]\n")
    (home / ".dsh").mkdir()
    (home / PATCH).symlink_to(target)
    home.manifest(ADD_X)
    target.chmod(0o400)
    assert f"{target}: the file is read-only" in home.fails("apply", "--yes")
    target.chmod(0o600)
    home.apply()
    assert (home / PATCH).is_symlink() and "serverName: x" in target.read_text()
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_a_home_that_git_tracks_is_not_taken_for_a_project(home):
    home.write(".dsh/cordis.patch.yml", "[]\n")
    (home / "notes").mkdir()
    home.manifest("projects: {~/notes: {mcp: {db: {command: x}}}}\n")
    home.git(".", "init")
    home.git(".", "add", ".dsh", "dotfiles")
    home.apply()
    assert "serverName: db" in home.read(".dsh/cordis.patch.yml")
