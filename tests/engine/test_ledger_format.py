"""Stored data of earlier releases keeps opening, and a change in what digests mean is no conflict."""

import io
import json
import subprocess
import sys
import tarfile

import pytest
from support.home import ROOT
from support.needs import require
from support.rows import PATCH, repository, row

from reconciler.agents.specs import claude

VERSION_1 = "c0e1fff"
"""The last commit that wrote version 1 of the ledger."""
LEDGER = ".local/state/skillmcp/ledger.json"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A folder with that commit's source."""
    require("git")
    archive = subprocess.run(["git", "archive", VERSION_1, "reconciler"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout lacks the project's history")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.fixture
def old(home, release):
    """Runs a command of that release."""

    def run(*arguments):
        command = [sys.executable, "-m", "reconciler", *arguments]
        env = home.env | {"PYTHONPATH": str(release)}
        result = subprocess.run(command, cwd=home.path, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    return run


@pytest.fixture
def before(home):
    """A lived-in home with a manifest that makes every kind of record. Gives the agents' files."""
    home.write(PATCH, row("adopted", command="adopted") + row("hand", command="hand"))
    home.write(".dsh/profiles/web/package.json", "{}\n")
    home.write(".claude.json", '{"mcpServers": {"hand": {"command": "hand"}}}\n')
    home.write(".codex/config.toml", '[mcp_servers.hand]\ncommand = "hand"\n')
    home.write(".gemini/settings.json", '{"mcpServers": {"hand": {"command": "hand"}}}\n')
    home.write("api/.git/info/exclude", "")
    for folder in ("dotfiles/skills/linked", "dotfiles/skills/copied", ".claude/skills/theirs"):
        home.skill(folder)
    home.skill(".agents/skills/theirs", "disable-model-invocation: yes\n")
    home.env["TOKEN"] = "canary"
    home.manifest(f"""
        agents: [dsh, claude, codex, cursor, gemini]
        sources: {{mine: ./skills, up: "{repository(home, "pdf", folder="tmp/up")}"}}
        skills: {{mine/linked: on, mine/copied: {{model: off}}, up/pdf: on, theirs: off}}
        mcp:
          adopted: {{command: adopted, agents: [dsh]}}
          hand: {{enabled: off, agents: [dsh, codex, gemini]}}
          local: {{command: local, args: [a], env: {{TOKEN: "${{TOKEN}}"}}, timeout: 30}}
          remote: {{url: "https://example.com/mcp", headers: {{Authorization: "Bearer ${{TOKEN}}"}}}}
          more: {{command: more, extra: {{claude: {{note: a}}, codex: {{enabled_tools: [a], note: a}}, dsh: {{note: a}}}}}}
        profiles: {{web: {{mcp: {{browser: {{command: browser}}}}}}}}
        projects: {{~/api: {{skills: {{mine/linked: {{user: off}}}}, mcp: {{db: {{command: db}}}}}}}}
        """)
    return agents_files(home)


def agents_files(home):
    return {path: found for path, found in home.snapshot().items() if not path.startswith("dotfiles")}


def test_what_the_first_release_applied_is_still_ours_and_can_be_destroyed(home, old, before):
    old("apply", "--yes")
    assert json.loads(home.read(LEDGER))["version"] == 1
    assert home.changes() == [("update", "dsh", "global", "mcp", "skillmcp_scope")]  # the plugin has a newer text
    home.ok("destroy", "--yes")
    assert agents_files(home) == before


def test_its_entries_can_be_updated_and_removed_without_a_conflict(home, old, before):
    old("apply", "--yes")
    home.manifest(home.read("dotfiles/skillmcp.yaml").replace("note: a", "note: b").replace("[a]", "[b]"))
    assert {change[0] for change in home.changes()} == {"update"}
    home.apply()
    assert json.loads(home.read(LEDGER))["version"] == 2
    home.manifest("mcp: {adopted: {command: adopted}}\n")
    home.apply()
    assert agents_files(home) == before


def test_an_approval_that_blocked_that_release_is_no_conflict_now(home, old, before):
    old("apply", "--yes")
    approval = '\n[mcp_servers.local.tools.echo]\napproval_mode = "approve"\n'
    home.write(".codex/config.toml", home.read(".codex/config.toml") + approval)
    home.manifest(home.read("dotfiles/skillmcp.yaml").replace("args: [a]", "args: [b]"))
    home.apply()
    assert approval in home.read(".codex/config.toml")


def test_its_saved_plan_applies(home, old, before):
    home.manifest(home.read("dotfiles/skillmcp.yaml").partition("profiles:")[0])
    old("plan", "--out", "tmp/saved.json")
    home.apply("tmp/saved.json")


def test_its_backups_are_listed_and_kept(home, old, before):
    old("apply", "--yes")
    home.ok("disable", "local", "--yes")
    assert [one["kept"] for one in home.ok("history", "--format", "json").json["applies"]][-1] is True
    assert "Copy what you want back" in home.fails("undo", "1", "--yes")


def test_a_record_has_named_fields_and_the_version_of_its_meaning(home):
    home.manifest("mcp: {x: {command: x}}\n")
    home.apply()
    ((record,),) = json.loads(home.read(LEDGER))["records"].values()
    assert set(record) == {"format", "path", "selector", "label", "state", "meaning"}


@pytest.mark.parametrize(("read_since", "action"), [({"timeout": 2}, "update"), ({}, "conflict")])
def test_a_key_that_has_since_become_a_field_is_compared_as_it_was_recorded(home, monkeypatch, read_since, action):
    spec = claude.SPEC
    monkeypatch.setattr(claude, "SPEC", spec._replace(entries=spec.entries._replace(timeout_key=None)))
    home.manifest("agents: [claude]\nmcp: {x: {command: old, extra: {claude: {timeout: 5000}}}}\n")
    home.apply()
    home.write(LEDGER, home.read(LEDGER).replace('"meaning":2', '"meaning":1'))
    monkeypatch.setattr(claude, "SPEC", spec._replace(entries=spec.entries._replace(read_since=read_since)))
    home.manifest("agents: [claude]\nmcp: {x: {command: new, timeout: 5}}\n")
    assert [change[0] for change in home.changes()] == [action]
