"""Other writers: no edit is lost, theirs or ours."""

import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.home import SYSTEM

from reconciler import ops
from reconciler.core.machine import Machine
from reconciler.core.problems import Failure
from reconciler.engine import apply, files, mutexes
from reconciler.ops.toggle import Toggle

PATCH, DSH_LOCK = ".dsh/profiles/web/cordis.patch.yml", ".dsh/profiles/web/package.json.lock"
CLAUDE, CLAUDE_LOCK = ".claude.json", ".claude.json.lock"


def manifest(name):
    return f"agents: [dsh, claude]\nmcp: {{{name}: {{command: x, agents: [claude]}}}}\nprofiles: {{web: {{mcp: {{{name}-web: {{command: x}}}}}}}}\n"


@pytest.fixture(autouse=True)
def agents(home):
    home.write(".dsh/profiles/web/package.json", "{}\n")
    home.write(PATCH, "- {id: first, disabled: true}\n")
    home.write(CLAUDE, '{"count": 0}\n')
    home.manifest(manifest("x"))


def hold_dsh_lock(home, pid):
    with open(home / DSH_LOCK, "x") as file:
        file.write(f"{pid}\n")


def test_dshs_lock_is_respected_while_its_process_lives_and_then_taken_over(home, monkeypatch):
    with subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as holder:
        hold_dsh_lock(home, holder.pid)
        with monkeypatch.context() as patch:
            patch.setattr(mutexes, "PATIENCE", 0.1)
            assert f"{DSH_LOCK}: still locked" in home.fails("apply", "--yes")
    home.apply()
    assert sorted(os.listdir(home / ".dsh/profiles/web")) == ["cordis.patch.yml", "package.json"]


def test_claudes_lock_is_respected_while_it_is_fresh_and_then_taken_over(home, monkeypatch):
    (home / CLAUDE_LOCK).mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(mutexes, "PATIENCE", 0.1)
        patch.setattr(mutexes, "STALE_AFTER", 600)
        assert f"{CLAUDE_LOCK}: still locked" in home.fails("apply", "--yes")
    os.utime(home / CLAUDE_LOCK, (time.time() - 11,) * 2)
    home.apply()
    assert not (home / CLAUDE_LOCK).exists()


def once_before(monkeypatch, owner, name, action):
    real = getattr(owner, name)

    def call(*arguments, **options):
        monkeypatch.setattr(owner, name, real)
        action()
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, call)


@pytest.mark.parametrize("moment", [(files, "write_draft"), (apply, "_commit_file")], ids=["drafting", "renaming"])
def test_a_file_that_changes_between_reading_and_writing_keeps_both_edits(home, monkeypatch, moment):
    once_before(monkeypatch, *moment, lambda: home.write(CLAUDE, '{"count": 1}\n'))
    home.apply()
    data = json.loads(home.read(CLAUDE))
    assert (data["count"], list(data["mcpServers"])) == (1, ["x"])


def test_an_entry_that_arrives_between_reading_and_writing_is_a_conflict(home, monkeypatch):
    theirs = '{"mcpServers": {"x": {"command": "theirs"}}}\n'
    once_before(monkeypatch, files, "write_draft", lambda: home.write(CLAUDE, theirs))
    result = home.run("apply", "--yes")
    assert result.status == 1 and "not ours" in result.err
    assert home.read(CLAUDE) == theirs and "x-web" not in home.read(PATCH)


def test_a_manifest_that_changes_after_the_plan_was_shown_is_not_applied(home, monkeypatch):
    def meddle():
        home.manifest(manifest("unseen"))
        home.write(CLAUDE, '{"count": 1}\n')

    once_before(monkeypatch, files, "write_draft", meddle)
    result = home.run("apply", "--yes")
    assert result.status == 1 and "changed since the plan" in result.err
    assert "unseen" not in home.read(CLAUDE)


def write_like_the_agents(home, stop):
    """Returns how many edits it made to each file."""

    def wait_for(take):
        while True:
            try:
                return take()
            except FileExistsError:
                time.sleep(0.002)

    def rewrite(path, change):
        text = change(home.read(path))
        time.sleep(0.005)
        files.rename(str(home.write(path + ".tmp", text)), str(home / path))  # on Windows, it waits for readers

    count = 0
    while not stop.wait(0.03):
        count += 1
        wait_for((home / CLAUDE_LOCK).mkdir)
        rewrite(CLAUDE, lambda text: json.dumps((data := json.loads(text)) | {"count": data["count"] + 1}, indent=2))
        (home / CLAUDE_LOCK).rmdir()
        wait_for(lambda: hold_dsh_lock(home, os.getpid()))
        rewrite(PATCH, lambda text, count=count: text + f"- {{id: other-{count}, disabled: true}}\n")
        files.unlink(str(home / DSH_LOCK))
    return count


def test_twenty_applies_at_once_beside_a_writer_that_takes_the_agents_locks_lose_no_edit(home):
    names = [f"s{number}" for number in range(10)]
    paths = [home.write(f"{name}/skillmcp.yaml", manifest(name)) for name in names]
    paths += [home / "dotfiles/skillmcp.yaml"] * 10
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write_like_the_agents, home, stop)
        try:
            processes = [home.spawn("apply", "--yes", "-f", path) for path in paths]
            errors = [process.communicate()[1] for process in processes]
        finally:
            stop.set()
    assert [process.returncode for process in processes] == [0] * 20, errors
    data, patch = json.loads(home.read(CLAUDE)), home.read(PATCH)
    assert data["count"] == patch.count("id: other-") == writer.result() > 0
    assert sorted(data["mcpServers"]) == [*names, "x"]
    assert patch.count("serverName") == 11
    for path in set(paths):
        home.ok("destroy", "--yes", "-f", path)
    assert "serverName" not in home.read(PATCH) and "command" not in home.read(CLAUDE)


def test_a_manifest_edited_while_its_change_was_shown_is_not_written_over(home):
    home.manifest("mcp: {a: {command: a}}")
    home.apply()
    machine = Machine(home.env, home=str(home.path), cwd=str(home.cwd), os=SYSTEM, host="test")
    proposal = ops.preview(ops.open_workspace(machine), Toggle(names=("a",), on=False))
    edited = "mcp: {a: {command: a}}\nsessions: {s: {mcp: {b: {command: unseen}}}}\n"
    home.manifest(edited)
    with pytest.raises(Failure, match="changed since the plan"):
        ops.carry_out(proposal)
    assert home.read("dotfiles/skillmcp.yaml") == edited
