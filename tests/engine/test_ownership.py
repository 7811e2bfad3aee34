"""We change only what we wrote or visibly adopted, and only while it matches our record."""

import json
import os
import shutil
from itertools import product

import pytest
from support.home import ROOT, has_mode
from support.needs import has, needs
from support.parts import assert_has

from reconciler.engine.decide import decide, decide_switch

PATCH, STATE = ".dsh/cordis.patch.yml", ".local/state/skillmcp"
LEDGER = f"{STATE}/ledger.json"
ROW = "- insert:\n    - {id: mine, name: '@deepseek-ai/dsh-mcp-client', config: {serverName: x, transport: stdio, command: %s}}\n"
SERVER = "mcp: {x: {command: one}}\n"
SKILLS = "sources: {mine: ./skills}\nskills: {mine/a: %s}\n"
TABLE = [  # wanted, recorded, found; `-` is nothing, `*` anything, and `?` any value but X
    ("X-X", "adopt"),
    ("X*X", "none"),
    ("-*-", "none"),
    ("X*-", "create"),
    ("?XX", "update"),
    ("-XX", "delete"),
    ("*X?", "edited"),
    ("*-X", "foreign"),
]


def actions(home):
    return [(change[0], change[4]) for change in home.changes()]


def backups(home):
    return sorted((home / STATE / "backups").iterdir())


def backed_up(home, path):
    return backups(home)[-1] / (home / path).as_posix().replace(":", "", 1).lstrip("/")


@pytest.mark.parametrize("values", list(product([None, "a", "b", "c"], repeat=3)), ids=str)
def test_the_first_row_of_the_table_that_fits_decides(values):
    def fits(row, x):
        return all(
            {"X": v == x, "-": v is None, "*": True, "?": v not in (None, x)}[sign]
            for sign, v in zip(row, values, strict=True)
        )

    assert decide(*values) == next(action for row, action in TABLE if any(fits(row, x) for x in "abc"))
    assert decide_switch(*values, named=True) not in ("edited", "foreign")


def test_an_equal_entry_is_adopted_without_a_write_and_outlives_destroy(home):
    home.write(PATCH, ROW % "one")
    home.manifest(SERVER)
    before = home.snapshot(times=True)
    assert actions(home) == [("adopt", "x")]
    home.apply()
    home.ok("destroy", "--yes")
    assert home.snapshot(times=True) == before


def test_an_adopted_row_keeps_its_id_and_goes_when_it_leaves_the_manifest(home):
    home.write(PATCH, ROW % "one")
    home.manifest(SERVER)
    home.apply()
    home.manifest("mcp: {x: {command: two}}\n")
    home.apply()
    assert home.read(PATCH) == ROW % "two"
    home.manifest("version: 1\n")
    home.apply()
    assert home.read(PATCH).strip() == "[]"


@pytest.mark.parametrize("name", ["x", "[xz]*", "dsh global mcp x"])
def test_a_conflict_stops_every_write_until_it_is_overwritten(home, name):
    home.write(PATCH, ROW % "theirs")
    home.skill("dotfiles/skills/a")
    home.manifest(SERVER + SKILLS % "on")
    error = home.fails("apply", "--yes", "--overwrite", "other")
    assert_has(error, f"{PATCH}:2", "--overwrite x", "import x", "forget x")
    home.apply("--overwrite", name)
    assert home.read(PATCH) == ROW % "one"
    assert backed_up(home, PATCH).read_text() == ROW % "theirs"


@pytest.mark.parametrize("command", ["apply", "destroy"])
def test_an_entry_that_was_edited_by_hand_is_a_conflict(home, command):
    home.manifest(SERVER)
    home.apply()
    home.write(PATCH, home.read(PATCH).replace("one", "edited"))
    assert "was edited" in home.fails(command, "--yes")


def test_a_folder_that_is_overwritten_is_backed_up_whole(home):
    home.skill("dotfiles/skills/a")
    home.skill(".dsh/skills/a", body="Theirs.\n")
    home.write(".dsh/skills/a/notes/todo.md", "todo\n").parent.chmod(0o555)
    home.manifest(SKILLS % "on")
    assert "not ours" in home.fails("apply", "--yes")
    home.apply("--overwrite", "mine/a")
    assert not (home / ".dsh/skills/a/notes").exists()
    assert (home / ".dsh/skills/a").is_symlink() == has("symlinks")
    assert (backed_up(home, ".dsh/skills/a") / "notes/todo.md").read_text() == "todo\n"


@pytest.mark.parametrize("add", [lambda path: path.write_text("output"), lambda path: path.symlink_to("nowhere")])
def test_what_appears_in_a_copy_is_not_ours_to_delete(home, add):
    home.skill("dotfiles/skills/a")
    home.write("dotfiles/skills/a/docs/guide.md", "guide\n")
    home.manifest(SKILLS % "{model: off}")
    home.apply()
    add(home / ".dsh/skills/a/later")
    assert actions(home) == []
    home.ok("destroy", "--yes")
    assert os.listdir(home / ".dsh/skills/a") == ["later"]


@needs("links to folders")
def test_empty_folders_are_not_in_the_way_of_a_link(home):
    home.skill("dotfiles/skills/a")
    (home / ".dsh/skills/a/empty").mkdir(parents=True)
    home.manifest(SKILLS % "on")
    home.apply()
    assert (home / ".dsh/skills/a").is_symlink()


def test_a_switch_that_was_flipped_elsewhere_is_an_update(home):
    file = home.skill(".dsh/skills/a")
    home.manifest("skills: {a: {model: off}}\n")
    home.apply()
    file.write_text(file.read_text().replace("true", "false"))
    assert actions(home) == [("update", "a")]


def test_a_skill_is_one_change_however_many_of_its_flags_move(home):
    home.skill(".dsh/skills/a", "user-invocable: yes\n")
    for setting, action in [("off", "update"), ("{model: off}", "update"), ("on", "delete")]:
        home.manifest(f"skills: {{a: {setting}}}\n")
        assert actions(home) == [(action, "a")]
        home.apply()


def test_two_manifests_never_prune_each_other_and_cannot_share_a_slot(home):
    home.manifest(SERVER)
    home.apply()
    alone = home.read(PATCH)
    other = home.write("other/skillmcp.yaml", "mcp: {z: {command: z}}\n")
    home.apply("-f", other)
    assert "serverName: z" in home.read(PATCH)
    other.write_text(SERVER)
    assert "dotfiles/skillmcp.yaml" in home.fails("apply", "--yes", "-f", other)
    home.ok("destroy", "--yes", "-f", other)
    assert home.read(PATCH) == alone


@needs("links to folders")
def test_a_moved_manifest_inherits_what_it_also_declares(home):
    home.skill("dotfiles/skills/a")
    old = home.manifest("mcp: {x: {command: one}, z: {command: z}}\n" + SKILLS % "on")
    home.apply()
    (home / "dotfiles").rename(home / "moved")
    home.env["SKILLMCP_MANIFEST"] = str(home.write("moved/skillmcp.yaml", SERVER + SKILLS % "on"))
    assert actions(home) == [("update", "a")]
    home.apply()
    home.ok("destroy", "--yes")
    assert "serverName: z" in home.read(PATCH) and "serverName: x" not in home.read(PATCH)
    home.ok("destroy", "--yes", "-f", old)
    assert not (home / ".dsh").exists()


def test_a_manifest_that_has_become_a_link_still_owns_everything(home):
    old = home.manifest(SERVER)
    home.apply()
    old.unlink()
    old.symlink_to(home.write("moved/skillmcp.yaml", "version: 1\n"))
    assert actions(home) == [("delete", "x")]


def test_with_the_ledger_lost_equal_entries_are_adopted_and_nothing_is_deleted(home):
    home.skill("dotfiles/skills/a")
    home.manifest("mcp: {x: {command: one}, z: {command: z}}\n" + SKILLS % "{model: off}")
    home.apply()
    shutil.rmtree(home / STATE)
    home.manifest(SERVER + SKILLS % "{model: off}")
    assert actions(home) == [("adopt", "a"), ("adopt", "x")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(text, "damaged") for text in ("", "{", "[]", '{"version": 1}', '{"version": "one"}', b"\xff\x00\x01")]
    + [
        (text, "later")
        for text in (
            '{"version": 3}',
            '{"version": 2, "records": {"/m": [{"format": "newagent.servers", "label": ["newagent", "global", "mcp", "x"]}]}}',
        )
    ],
)
def test_a_ledger_that_cannot_be_read_is_an_error(home, text, cause):
    home.manifest(SERVER)
    home.write(LEDGER, text)
    error = home.fails("apply", "--yes")
    assert LEDGER in error and cause in error


def fill_for_ledger(home):
    for folder in ("dotfiles/skills/a", "dotfiles/skills/b", ".agents/skills/theirs"):
        home.skill(folder)
    home.write(".claude.json", "{}\n")
    home.manifest("""
        agents: [dsh, claude]
        sources: {mine: ./skills}
        skills: {mine/b: {model: off}, theirs: off}
        mcp: {x: {command: canary-command, args: [canary-argument], env: {MODE: canary-value}}}
        """)


@needs("POSIX file names")
def test_a_ledger_of_format_1_keeps_opening(home):
    fill_for_ledger(home)
    original = home.snapshot()
    home.apply()
    home.write(LEDGER, (ROOT / "tests/fixtures/ledger-1.json").read_text().replace("$HOME", str(home.path)))
    assert actions(home) == []
    home.ok("destroy", "--yes")
    assert home.snapshot() == original


def test_the_ledger_is_private_and_holds_no_value(home):
    fill_for_ledger(home)
    home.apply()
    assert "canary" not in home.read(LEDGER)
    assert has_mode(home / LEDGER, 0o600)


@pytest.mark.parametrize("mode", [0o600, 0o644, 0o664], ids=oct)
def test_a_file_keeps_its_mode(home, mode):
    home.write(PATCH, "[]\n").chmod(mode)
    home.manifest(SERVER)
    home.apply()
    assert has_mode(home / PATCH, mode)


def test_a_file_that_has_moved_behind_a_link_is_still_ours_to_edit(home):
    home.write(PATCH, "# mine\n[]\n")
    home.manifest(SERVER)
    home.apply()
    (home / PATCH).rename(home / "dotfiles/patch.yml")
    (home / PATCH).symlink_to("../dotfiles/patch.yml")
    home.ok("destroy", "--yes")
    assert (home / PATCH).is_symlink() and home.read(PATCH) == "# mine\n[]\n"


def test_the_exit_status_is_2_only_for_a_check_with_changes_pending(home):
    home.manifest(SERVER)
    assert [home.run(*command).status for command in (["plan"], ["plan", "--check"], ["plan", "--bad"])] == [0, 2, 1]
    assert "--yes" in home.fails("apply")
    home.apply()
    assert home.run("plan", "--check").status == 0
    home.write(PATCH, ROW % "edited")
    assert home.run("plan", "--check").status == 1


def test_the_json_plan_has_the_promised_fields(home):
    home.manifest(SERVER)
    plan = home.ok("plan", "--format", "json").json
    assert (plan["version"], plan["warnings"]) == (1, [])
    expected = {"action": "create", "agent": "dsh", "layer": "global", "kind": "mcp", "name": "x"}
    (change,) = plan["changes"]
    assert change.items() >= (expected | {"path": str(home / PATCH)}).items()
    assert json.loads(home.ok("apply", "--yes", "--format", "json").out) == plan
