"""`destroy` puts an original back as the user had it, even if skillmcp did several things to it in turn."""

import json
import shutil

import pytest
from support.faults import without_waits
from support.rows import PATCH, row

from reconciler.core.wording import as_argument

CODEX = ".codex/config.toml"


@pytest.fixture(autouse=True)
def _no_waits(monkeypatch):
    without_waits(monkeypatch)


def agents_files(home):
    return home.snapshot(skip=(".cache", ".local", "tmp", "dotfiles", "work"))


def run_all(home, *lines):
    for line in lines:
        command, *words = line.split()
        home.ok(command, "--yes", *words)


@pytest.mark.parametrize(
    "lines",
    [
        ["remove a"],
        ["add ~/library --overwrite a"],
        ["add ~/library --overwrite a", "undo", "undo"],
        ["add ~/library --overwrite a", "undo 1"],
        ["import a", "apply"],
    ],
    ids=" then ".join,
)
def test_a_skill_that_was_switched_off_first_comes_back_on(home, lines):
    home.skill(".dsh/skills/a", body="Theirs.\n")
    home.skill("library/a")
    home.manifest("version: 1\n")
    before = agents_files(home)
    run_all(home, "disable a --model", *lines, "destroy")
    assert agents_files(home) == before


def test_a_flag_of_another_manifests_does_not_come_back_either(home):
    home.skill(".dsh/skills/a", body="Theirs.\n")
    home.skill("library/a")
    home.manifest("version: 1\n")
    before = agents_files(home)
    run_all(home, "disable a -f ~/work/skillmcp.yaml", "add ~/library --overwrite a", "destroy")
    assert agents_files(home) == before


@pytest.mark.parametrize("line", ["remove db", "add db --overwrite db -- ours"])
def test_a_server_that_was_switched_off_first_comes_back_on(home, line):
    home.write(CODEX, '[mcp_servers.db]\ncommand = "theirs"\n')
    home.manifest("agents: [codex]\n")
    before = agents_files(home)
    run_all(home, "disable db", line, "destroy")
    assert agents_files(home) == before


@pytest.mark.parametrize("command", ["theirs", "ours"])
def test_a_row_comes_back_with_the_id_that_overrides_know_it_by(home, command):
    home.write(PATCH, row("db", command="theirs"))
    home.manifest("version: 1\n")
    run_all(home, "remove db", f"add db -- {command}", "destroy")
    assert "id: mcp-db" in home.read(PATCH)


def test_an_original_with_a_reference_comes_back_while_its_variable_is_unset(home):
    home.write(".claude.json", '{"mcpServers": {"db": {"command": "db", "env": {"MODE": "${UNSET}"}}}}')
    home.manifest("agents: [claude]\nmcp: {db: {command: db, env: {MODE: fast}}}")
    before = agents_files(home)
    run_all(home, "apply --overwrite db", "destroy")
    assert agents_files(home) == before


def test_an_adopted_skill_that_another_manifest_overwrites_comes_back(home):
    home.skill(".cursor/skills/a", body="Theirs.\n")
    home.skill("library/a")
    home.manifest("agents: [cursor]\n")
    home.write("work/skillmcp.yaml", "agents: [cursor]\nsources: {lib: ~/library}\nskills: {lib/a: on}")
    before = agents_files(home)
    run_all(home, "import a", "apply -f ~/work --overwrite a", "destroy -f ~/work")
    assert agents_files(home) == before


def test_a_skill_comes_back_whole_after_the_files_that_it_left_were_overwritten_too(home):
    for folder, owner in ((".cursor/skills/a", "Theirs"), ("library/a", "Ours")):
        home.skill(folder, body=f"{owner}.\n")
        home.write(f"{folder}/.env", f"OWNER={owner}\n")
    home.manifest("agents: [cursor]\n")
    before = agents_files(home)
    run_all(home, "import a", "remove a", "add ~/library --overwrite a", "destroy")
    assert agents_files(home) == before


def test_an_original_follows_its_project(home):
    home.skill("library/notes")
    original = home.skill("api/.dsh/skills/notes").read_text() + "Mine.\n"
    home.write("api/.dsh/skills/notes/SKILL.md", original)
    text = "sources: {lib: ~/library}\nprojects: {~/%s: {skills: {lib/notes: on}}}"
    home.manifest(text % "api")
    home.apply("--overwrite", "notes")
    (home / "api").rename(home / "moved")
    home.manifest(text % "moved")
    home.apply()
    home.ok("destroy", "--yes")
    assert home.read("moved/.dsh/skills/notes/SKILL.md") == original


def test_an_original_follows_its_manifest(home):
    original = home.write(".claude.json", '{"mcpServers": {"a": {"command": "mine"}}}').read_text()
    old = home.write("old/skillmcp.yaml", "agents: [claude]\nmcp: {b: {command: b}}\n")
    home.ok("apply", "--yes", "-f", old)
    home.ok("remove", "a", "--yes", "-f", old)
    (home / "old").rename(home / "new")
    assert f"skillmcp destroy -f {as_argument(str(old))}" in home.run("destroy", "-f", home / "new/skillmcp.yaml").text
    home.ok("apply", "--yes", "-f", home / "new/skillmcp.yaml")
    home.ok("destroy", "--yes", "-f", home / "new/skillmcp.yaml")
    assert json.loads(home.read(".claude.json")) == json.loads(original)


def test_destroy_says_which_original_the_journal_has_lost(home):
    home.write(".claude.json", '{"mcpServers": {"a": {"command": "mine"}}}')
    home.manifest("agents: [claude]\nmcp: {a: {command: ours}}")
    home.apply("--overwrite", "a")
    shutil.rmtree(home / ".local/state/skillmcp/backups")
    assert "cannot be put back as it was" in home.ok("destroy", "--yes").text
