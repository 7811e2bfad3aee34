"""`undo` when other applies, other manifests or the user have changed things since."""

import json
import shutil

import pytest
from support.faults import without_waits
from support.git_server import Repository, skill
from support.needs import needs
from support.readers import read_json, read_yaml
from support.rows import PATCH, row

LEDGER = ".local/state/skillmcp/ledger.json"


@pytest.fixture(autouse=True)
def _no_waits(monkeypatch):
    without_waits(monkeypatch)


def undo(home, *words):
    return home.ok("undo", "--yes", *words)


def other_manifest(home, text):
    return "-f", home.write("work/skillmcp.yaml", text)


@pytest.mark.parametrize("theirs", ["ours", "theirs"], ids=["no write", "a write"])
def test_a_takeover_from_another_manifest_is_undone_and_redone(home, theirs):
    home.ok("apply", "--yes", *other_manifest(home, f"mcp: {{db: {{command: {theirs}}}}}"))
    before = home.read(LEDGER), home.snapshot()
    home.manifest("mcp: {db: {command: ours}}")
    home.apply("--overwrite", "db")
    after = home.read(LEDGER), home.snapshot()
    undo(home)
    assert (home.read(LEDGER), home.snapshot()[PATCH]) == (before[0], before[1][PATCH])
    undo(home)
    assert (home.read(LEDGER), home.snapshot()) == after


def test_a_hand_edit_of_another_manifests_entry_is_kept_for_good_when_overwritten(home):
    home.ok("apply", "--yes", *other_manifest(home, "mcp: {db: {command: theirs}}"))
    home.write(PATCH, home.read(PATCH).replace("theirs", "edited"))
    home.manifest("mcp: {db: {command: ours}}")
    home.apply("--overwrite", "db")
    assert home.ok("history", "--format", "json").json["applies"][0]["kept"]


def test_forgetting_a_removed_original_is_undone_and_redone(home):
    home.skill(".dsh/skills/theirs")
    home.manifest("version: 1")
    home.ok("remove", "theirs", "--yes")
    home.ok("forget", "theirs", "--yes")
    assert "= skill theirs" in undo(home).out
    undo(home)
    home.ok("destroy", "--yes")
    assert not (home / ".dsh/skills/theirs").exists()


def test_what_an_undo_overwrites_comes_back_at_destroy(home):
    home.manifest("mcp: {db: {command: ours}}\nagents: [claude]")
    home.apply()
    home.ok("destroy", "--yes")
    home.write(".claude.json", '{"mcpServers": {"db": {"command": "theirs"}}}')
    undo(home, "2", "--overwrite", "db")
    assert "ours" in home.read(".claude.json")
    home.ok("destroy", "--yes")
    assert read_json(home.read(".claude.json")) == {"mcpServers": {"db": {"command": "theirs"}}}


@pytest.fixture
def updated_copy(home):
    """Apply 1 has copied a skill, and apply 2 has changed one of its files and added another."""
    home.skill("dotfiles/skills/a")
    home.write("dotfiles/skills/a/notes.md", "One.\n")
    home.manifest("agents: [cursor]\nsources: {mine: ./skills}\nskills: {mine/a: on}")
    home.apply()
    home.write("dotfiles/skills/a/notes.md", "Two.\n")
    home.write("dotfiles/skills/a/more.md", "More.\n")
    home.apply()
    return home / ".cursor/skills/a"


def test_undoing_the_update_of_a_copy_that_has_gone_makes_no_half_of_a_skill(home, updated_copy):
    home.ok("destroy", "--yes")
    undo(home, "2")
    assert not updated_copy.exists()


def test_undoing_a_copy_also_takes_the_files_that_it_gained_later(home, updated_copy):
    undo(home, "1", "--overwrite", "a")
    assert not updated_copy.exists()


def test_undo_keeps_a_key_that_was_saved_in_a_row_since(home):
    home.write(PATCH, row("db", "tools: first", command="theirs"))
    home.manifest("mcp: {db: {command: ours}}")
    home.apply("--overwrite", "db")
    home.write(PATCH, home.read(PATCH).replace("first", "second"))
    undo(home)
    (restored,) = read_yaml(home.read(PATCH))[0]["insert"]
    assert (restored["config"]["command"], restored["tools"]) == ("theirs", "second")


def test_undo_puts_back_a_reference_whose_variable_is_unset(home):
    home.manifest('mcp: {db: {command: db, env: {MODE: "${UNSET}"}}}')
    home.apply()
    before = home.read(PATCH)
    home.manifest("mcp: {db: {command: db, env: {MODE: fast}}}")
    home.apply()
    undo(home)
    assert home.read(PATCH) == before


@needs("a POSIX shell")
def test_undo_shows_its_edit_of_a_skills_own_file(home):
    home.skill(".dsh/skills/theirs")
    home.manifest("version: 1")
    home.env["EDITOR"] = "sh -c 'echo More. >> \"$0\"'"
    home.ok("edit", "theirs", "--yes")
    assert "~ ~/.dsh/skills/theirs/SKILL.md" in home.run("undo").out


def test_undo_removes_no_folder_that_it_has_not_emptied(home):
    home.manifest("version: 1\n")
    home.ok("new", "a", "-d", "About.", "--yes")
    shutil.rmtree(home / "dotfiles/skills/a")
    home.manifest(home.read("dotfiles/skillmcp.yaml").replace("mine/a: on", "other: off"))
    undo(home)
    undo(home)
    assert home.changes() == [("delete", "dsh", "global", "skill", "a")]


# An undo that would leave a manifest that does not plan


def test_undo_is_refused_if_the_server_that_returns_would_clash(home):
    home.write(".codex/config.toml", '[mcp_servers.db]\ncommand = "theirs"\nenv = { A = "1" }\n')
    home.manifest("agents: [codex]\n")
    home.ok("add", "db", "--yes", "--overwrite", "db", "--", "ours")
    (home / "api").mkdir()
    home.manifest(home.read("dotfiles/skillmcp.yaml") + "projects: {~/api: {mcp: {db: {command: local}}}}\n")
    assert "server db cannot go to Codex" in home.fails("undo", "--yes")


@pytest.mark.parametrize("is_link", [False, True])
def test_undo_is_refused_if_a_source_would_offer_the_skill_that_returns(home, is_link):
    home.skill("stow/a" if is_link else ".claude/skills/a", body="Theirs.\n")
    if is_link:
        (home / ".claude/skills").mkdir(parents=True)
        (home / ".claude/skills/a").symlink_to("../../stow/a")
    home.skill("dotfiles/skills/a")
    home.manifest("agents: [claude]\nsources: {mine: ./skills}\nskills: {mine/a: on}")
    home.apply("--overwrite", "a")
    home.ok("add", "~/.claude/skills", "--yes")
    assert "both offer the skill a" in home.fails("undo", "1", "--yes")


def test_undo_is_refused_if_the_pin_that_returns_would_clash(home, tmp_path):
    upstream = Repository(tmp_path / "up.git")
    upstream.commit({"skills/a/SKILL.md": skill("a")})
    address = upstream.path.as_uri()
    home.manifest(f"sources: {{one: '{address}'}}\nskills: {{one/a: on}}")
    home.apply()
    upstream.commit({"skills/a/SKILL.md": skill("a", "Newer.\n")})
    home.ok("update", "--yes")
    home.manifest(f"sources: {{one: '{address}', two: '{address}'}}\nskills: {{one/a: on, two/a: on}}")
    home.apply()
    assert "both offer the skill a" in home.fails("undo", "2", "--yes")


def test_forgetting_a_skill_in_a_root_that_is_a_source_can_be_undone(home):
    home.skill("library/a")
    home.manifest("agents: [codex]\nsources: {lib: ~/library}\nskills:\n  lib/a: {model: off}\n")
    home.apply()
    home.ok("import", "--yes")
    before = home.snapshot()
    home.ok("forget", "a", "--yes")
    undo(home)
    assert home.snapshot() == before


def test_an_import_that_was_applied_since_is_not_undone_from_under_it(home):
    home.skill(".claude/skills/notes")
    home.manifest("agents: [dsh]")
    home.ok("import", "notes", "--yes")
    home.apply()
    assert "was written after apply 1, and depends on it" in home.run("undo", "1", "--yes").text
    assert (home / ".dsh/skills/notes/SKILL.md").is_file()
    undo(home, "1", "--overwrite", "notes")
    assert not (home / ".dsh/skills/notes").is_symlink()
    assert home.changes() == []


def test_undoing_an_update_that_only_added_a_file_is_an_update(home):
    upstream = Repository(home / "upstream")
    upstream.commit({"skills/a/SKILL.md": skill("a")})
    home.manifest("version: 1")
    home.ok("add", upstream.path.as_uri(), "--yes")
    upstream.commit({"skills/a/more.md": "more"})
    home.ok("update", "--yes")
    shown = undo(home).out
    assert "to delete" not in shown and "- more.md" in shown
    assert sorted(path.name for path in (home / ".dsh/skills/a").iterdir()) == ["SKILL.md"]
    assert not home.ok("history", "--format", "json").json["applies"][0]["kept"]


def test_an_original_that_one_undo_put_back_and_another_took_away_returns_on_destroy(home):
    original = '{"mcpServers": {"db": {"command": "mine"}}}'
    home.write(".claude.json", original)
    home.manifest("agents: [claude]\nmcp: {db: {command: mine}}\n")
    home.apply()
    home.manifest("agents: [claude]\n")
    home.apply()
    home.manifest("agents: [claude]\nmcp: {db: {command: other}}\n")
    home.apply()
    for number in (2, 3):
        home.ok("undo", number, "--yes", "--overwrite", "db")
    assert "mine" not in home.read(".claude.json")
    home.ok("destroy", "--yes")
    assert json.loads(home.read(".claude.json")) == json.loads(original)


def test_undoing_a_forget_does_not_take_the_records_of_a_project_that_is_away(home):
    rule = "{mcp: {db: {command: db}}}"
    for folder in (".gemini", "site"):
        (home / folder).mkdir()
    team = home.write("api/skillmcp.yaml", f"agents: [gemini]\nprojects: {{.: {rule}}}\n")
    home.ok("apply", "--yes", "-f", team)
    home.manifest(f"agents: [gemini]\nprojects: {{~/site: {rule}}}\n")
    home.apply()
    (home / "api").rename(home / "away")
    home.ok("forget", "db", "--yes")
    home.ok("undo", "--yes")
    (home / "away").rename(home / "api")
    home.ok("destroy", "--yes", "-f", team)
    assert not (home / "api/.gemini").exists()
