"""Windows neither deletes a file that is read-only, nor replaces one that another program has open."""

import json

import pytest
from support.needs import needs

from reconciler.bridge import tokens
from reconciler.disk import cache

TWO_AGENTS = "agents: [claude, gemini]\nmcp: {{x: {{command: {}}}}}\n"


def test_a_skill_with_read_only_files_is_removed_and_comes_back(home):
    home.skill(".dsh/skills/cloned")
    home.write(".dsh/skills/cloned/.git/objects/ab/cdef", "object").chmod(0o444)
    home.manifest("version: 1\n")
    before = home.snapshot()
    for _ in range(2):
        home.ok("remove", "cloned", "--yes")
        assert not (home / ".dsh/skills/cloned").exists()
        home.ok("undo", "--yes")
        assert home.snapshot() == before
    home.ok("remove", "cloned", "--yes")
    home.ok("history", "--purge", "--yes")
    assert not list(home.path.rglob("cdef"))


@needs("Windows")
@pytest.mark.parametrize("held", [".gemini/settings.json", ".local/state/skillmcp/ledger.json"])
def test_an_apply_waits_for_a_file_that_is_open_for_a_moment(home, monkeypatch, held):
    from reconciler.disk import in_use

    home.manifest(TWO_AGENTS.format("old"))
    home.apply()
    home.manifest(TWO_AGENTS.format("new"))
    with open(home / held) as file:
        monkeypatch.setattr(in_use.time, "sleep", lambda _seconds: file.close())
        home.apply()
        assert file.closed
    assert json.loads(home.read(".gemini/settings.json"))["mcpServers"]["x"]["command"] == "new"


@needs("Windows")
def test_a_file_that_stays_open_holds_back_every_write(home):
    home.manifest(TWO_AGENTS.format("old"))
    home.apply()
    home.manifest(TWO_AGENTS.format("new"))
    with open(home / ".gemini/settings.json"):
        error = home.fails("apply", "--yes")
    assert "Another program has this file open" in error
    assert "settings.json" in error
    home.apply()


@needs("Windows")
@pytest.mark.parametrize("command", ["apply", "destroy"])
def test_so_does_one_that_is_open_as_node_opens_it(home, monkeypatch, command):
    import _winapi

    from reconciler.disk import in_use

    monkeypatch.setattr(in_use, "PATIENCE", 0.1)
    home.manifest(TWO_AGENTS.format("old"))
    home.apply()
    home.manifest(TWO_AGENTS.format("new"))
    before, path, share_all = home.read(".claude.json"), str(home / ".gemini/settings.json"), 0x7
    handle = _winapi.CreateFile(path, _winapi.GENERIC_READ, share_all, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        assert "Another program has this file open" in home.fails(command, "--yes")
    finally:
        _winapi.CloseHandle(handle)
    assert home.read(".claude.json") == before


@needs("Windows")
@pytest.mark.parametrize("write", [cache.store, tokens._write], ids=["cache", "tokens"])
def test_a_file_that_runs_share_is_written_once_its_reader_has_done(home, monkeypatch, write):
    from reconciler.disk import in_use

    path = home.write("共享", "old")
    with open(path) as file:
        monkeypatch.setattr(in_use.time, "sleep", lambda _seconds: file.close())
        write(str(path), b"new")
    assert path.read_text() == "new"
