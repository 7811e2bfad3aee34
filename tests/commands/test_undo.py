"""undo: it gives back the files, the manifest, the lock and the ledger, and keeps what others wrote since."""

import json
import shlex
from itertools import count

import pytest
from support.faults import home_in_memory, restorable, run_with_fault, without_waits
from support.rows import MANIFEST, PATCH, repository, row

CLAUDE, STATE = ".claude.json", ".local/state/skillmcp"


@pytest.fixture
def home(monkeypatch):
    """A lived-in home, applied. Its git source has moved on since."""
    without_waits(monkeypatch)
    with home_in_memory() as home:
        home.write(PATCH, "# mine\n" + row("hand", command="hand", env={"TOKEN": "canary"}))
        home.write(CLAUDE, '{\n\t"numStartups": 1,\n\t"mcpServers": {"taken": {"command": "theirs"}}\n}')
        home.write(".codex/config.toml", '# mine\nmodel = "m"\n')
        for folder in ("dotfiles/skills/a", "dotfiles/skills/b", ".dsh/skills/handmade", ".agents/skills/theirs"):
            home.skill(folder)
        home.write(".dsh/skills/handmade/.env", "TOKEN=canary\n").chmod(0o600)
        home.write("api/.git/info/exclude", "# patterns\n")
        home.write("editor", '#!/bin/sh\necho "# edited" >> "$1"\n').chmod(0o755)
        home.env |= {"EDITOR": str(home / "editor"), "TOKEN": "canary"}
        home.manifest(f"""
            agents: [dsh, claude, codex]
            sources:
              mine: ./skills
              up: {repository(home, "pdf", "docx", folder="tmp/up")}
            skills:
              mine/a: on
              mine/b: {{model: off}}
              up/pdf: on
            mcp:
              one: {{command: one}} # why
            """)
        home.apply()
        home.skill("tmp/up/skills/pdf", body="Newer.\n")
        home.git("tmp/up", "commit", "-qam", "Change pdf")
        yield home


def everything(home):
    ledger = home / STATE / "ledger.json"
    return home.snapshot() | {"ledger": json.loads(ledger.read_text()) if ledger.exists() else None}


def edit_manifest(home):
    home.manifest(home.read(MANIFEST).replace("command: one", "command: two").replace("mine/a: on", "theirs: off"))


def claim_what_is_taken(home):
    home.skill("dotfiles/skills/handmade", body="Ours.\n")
    home.manifest(
        home.read(MANIFEST).replace("skills:\n", "skills:\n  mine/handmade: on\n") + "  taken: {command: ours}\n"
    )


def edit_a_copy(home):
    home.write(".dsh/skills/b/more.md", "By hand.\n")
    home.write(".dsh/skills/b/SKILL.md", home.read(".dsh/skills/b/SKILL.md") + "By hand.\n")


COMMANDS = {
    "apply -y": edit_manifest,
    "apply -y --overwrite taken --overwrite handmade": claim_what_is_taken,
    "apply -y --overwrite b": edit_a_copy,
    "update -y": None,
    "destroy -y": None,
    "disable -y one a": None,
    "disable -y theirs hand": None,
    "disable -y a --model": None,
    "disable -y one --project api": None,
    "enable -y b --model": None,
    "enable -y docx --project api": None,
    "add -y two -- two --flag": None,
    "remove -y one": None,
    "remove -y pdf": None,
    "remove -y hand": None,
    "remove -y handmade": None,
    "move -y one --project api": None,
    "forget -y one": None,
    "forget -y b": None,
    "new -y fresh -d 'About it.'": None,
    "edit -y pdf": None,
    "edit -y one": None,
    "import -y --save-secrets": lambda home: home.env.pop("TOKEN"),
    "import -y handmade": None,
    "import -y b": edit_a_copy,
    "-f other/skillmcp.yaml init": None,
}


def prepare(home, command):
    if COMMANDS[command]:
        COMMANDS[command](home)
    return shlex.split(command)


@pytest.mark.parametrize("command", COMMANDS)
def test_undo_gives_everything_back_and_can_itself_be_undone(home, command):
    words = prepare(home, command)
    before = everything(home)
    home.ok(*words)
    after = everything(home)
    assert after != before
    assert "canary" not in home.ok("undo", "--yes").text
    assert everything(home) == before
    home.ok("undo", "--yes")
    assert everything(home) == after


@pytest.mark.parametrize(
    "command", ["apply -y --overwrite taken --overwrite handmade", "update -y", "destroy -y", "import -y handmade"]
)
def test_an_undo_that_is_killed_at_any_write_is_finished_by_the_next(home, command):
    words = prepare(home, command)
    before = everything(home)
    home.ok(*words)
    with restorable(home) as restore:
        for number in count():
            _, struck = run_with_fault(home, ["undo", "--yes"], "SIGKILL", number)
            if not struck:
                break
            again = home.run("undo", "--yes")
            assert again.status == 0, (struck, again.text)
            assert everything(home) == before, struck
            restore()
    assert number > 10


def test_undo_shows_its_plan_and_asks(home):
    home.ok("remove", "one", "--yes")
    result = home.run("undo")
    assert result.status == 1
    assert "this undoes apply 2" in result.err
    assert "+  one: {command: one} # why" in result.out
    assert 'serverName: "one"' not in home.read(PATCH)


def test_undo_keeps_what_others_have_written_since(home):
    home.ok("remove", "one", "--yes")
    home.ok("add", "two", "--yes", "--", "two")
    home.write(CLAUDE, json.dumps(json.loads(home.read(CLAUDE)) | {"numStartups": 2}))
    home.write(MANIFEST, "# typed later\n" + home.read(MANIFEST))
    home.ok("undo", "2", "--yes")
    data = json.loads(home.read(CLAUDE))
    assert (data["numStartups"], sorted(data["mcpServers"])) == (2, ["one", "taken", "two"])
    assert home.read(MANIFEST).startswith("# typed later\n")
    assert "one: {command: one} # why" in home.read(MANIFEST)
    assert home.changes() == []


def test_what_has_changed_since_is_a_conflict_that_overwrite_settles(home):
    home.ok("add", "two", "--yes", "--", "two")
    home.write(CLAUDE, home.read(CLAUDE).replace('"command": "two"', '"command": "by-hand"'))
    assert "has changed since apply 2" in home.fails("undo", "--yes")
    home.ok("undo", "--yes", "--overwrite", "two")
    assert "two" not in home.read(CLAUDE) + home.read(MANIFEST)
    home.ok("undo", "--yes")
    assert "by-hand" in home.read(CLAUDE)


def test_a_rule_that_has_been_edited_since_is_a_conflict(home):
    home.ok("add", "two", "--yes", "--", "two")
    home.manifest(home.read(MANIFEST).replace("command: two", "command: typed"))
    assert "--overwrite two" in home.fails("undo", "--yes")


def test_with_a_manifest_named_undo_takes_that_manifests_last_apply(home):
    other = home.write("other/skillmcp.yaml", "mcp: {other: {command: other}}\n")
    home.ok("-f", other, "apply", "--yes")
    home.ok("disable", "one", "--yes")
    home.ok("-f", other, "undo", "--yes")
    assert "other" not in home.read(PATCH)
    assert "enabled: off" in home.read(MANIFEST)
