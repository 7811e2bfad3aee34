"""A `plan` or `apply` with nothing to do is answered from the last one's trail, by the installed command."""

import os
import shutil
import time
from pathlib import Path

import pytest
from support.home import ROOT
from support.needs import needs
from support.quick_answers import let_the_clock_tick

from reconciler.cli.remember import MAX_ANSWERS
from reconciler.disk import timestamps

pytestmark = needs("a ctime")
MANIFEST = """
    agents: [dsh, claude]
    sources: {mine: ./skills}
    skills: {mine/*: on}
    mcp:
      db: {command: serve-db, env: {TOKEN: "${DB_TOKEN}"}}
    """


def run(home, *words):
    """Returns the result, and whether it was quick."""
    home.env["PYTHONPROFILEIMPORTTIME"] = "1"
    process = home.spawn(*words)
    out, err = process.communicate()
    said = "".join(line for line in err.splitlines(keepends=True) if not line.startswith("import time:"))
    return (process.returncode, out, said), " click\n" not in err


def settle(home, *words):
    let_the_clock_tick()
    full, was_quick = run(home, *words)
    assert not was_quick
    assert run(home, *words) == (full, True)
    return full


def answers(home):
    return list((home / ".cache/skillmcp/answers").glob("*"))


@pytest.fixture
def home(home):
    home.skill("dotfiles/skills/pdf")
    home.manifest(MANIFEST)
    home.apply()
    return home


@pytest.mark.parametrize("line", ["plan", "plan --check --format json", "apply", "-f dotfiles apply --yes"])
def test_the_second_run_says_the_same_without_loading_the_program(home, line):
    status, out, err = settle(home, *line.split())
    assert status == 0
    assert "DB_TOKEN is not set" in out + err


def test_an_edit_that_keeps_size_and_mtime_is_seen(home):
    settle(home, "plan", "--check")
    path = home / ".claude.json"
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"serve-db", b"serve-xy"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    (status, _, err), was_quick = run(home, "plan", "--check")
    assert (status, was_quick) == (1, False)
    assert "conflict" in err


def test_only_the_variables_that_were_consulted_count_and_no_value_is_stored(home):
    home.env["DB_TOKEN"] = "plain-to-see"
    full = settle(home, "plan")
    assert not any(b"plain-to-see" in path.read_bytes() for path in answers(home))
    home.env["TERM_SESSION_ID"] = "another"
    assert run(home, "plan") == (full, True)
    del home.env["DB_TOKEN"]
    assert "DB_TOKEN is not set" in run(home, "plan")[0][2]


def test_a_git_source_is_answered_quickly_too(home):
    home.skill("upstream/lint")
    for step in (["init"], ["add", "."], ["commit", "-m", "lint"]):
        home.git("upstream", *step)
    home.manifest(f"sources: {{up: '{(home / 'upstream').as_uri()}'}}\nskills: {{up/*: on}}\n")
    home.apply()
    settle(home, "plan", "--check")
    home.write(".dsh/skills/lint/SKILL.md", "edited")
    assert run(home, "plan", "--check")[0][0] == 1


def test_a_plan_with_work_or_a_file_to_save_is_never_replayed(home):
    let_the_clock_tick()
    assert run(home, "plan", "--out", "tmp/plan.json")[0][0] == 0
    home.skill("dotfiles/skills/new")
    let_the_clock_tick()
    assert run(home, "plan")[0][0] == 0
    assert run(home, "apply")[0][0] == 1
    assert not answers(home)


def test_a_change_to_the_program_is_seen(home):
    shutil.copytree(ROOT / "reconciler", home / "tmp/code/reconciler")
    home.env["PYTHONPATH"] = str(home / "tmp/code")
    settle(home, "plan")
    (module,) = (path for path in (home / "tmp/code").rglob("*.py") if '"No changes."' in path.read_text())
    module.write_text(module.read_text().replace("No changes.", "All is well."))
    assert run(home, "plan")[0][1] == "All is well.\n"


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: b"{}"])
def test_a_damaged_answer_means_the_full_path(home, damage):
    full = settle(home, "plan")
    (path,) = answers(home)
    path.write_bytes(damage(path.read_bytes()))
    assert run(home, "plan") == (full, False)


def test_only_the_latest_answers_are_kept(home):
    for number in range(MAX_ANSWERS + 5):
        home.write(f".cache/skillmcp/answers/{number}", "old")
    settle(home, "plan")
    assert len(answers(home)) == MAX_ANSWERS


def stamp(path, ctime):
    return os.stat(path).st_dev, ctime, ctime, 1, 1, 0o644


def test_a_file_as_new_as_the_run_is_not_trusted(tmp_path):
    now = time.time_ns() // 10**9 * 10**9 + 500_000_001
    assert timestamps.are_reliable([stamp(tmp_path, now - 10**8)], now)
    assert not timestamps.are_reliable([stamp(tmp_path, now - 10**7)], now)
    assert not timestamps.are_reliable([stamp(tmp_path, now + 10**10)], now)
    assert not timestamps.are_reliable([stamp(tmp_path, now - 1_500_000_001)], now), "it keeps whole seconds"


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="needs a file system of a kind that is not trusted")
def test_an_unknown_kind_of_file_system_is_not_trusted():
    assert not timestamps.are_reliable([stamp("/proc", 1)], time.time_ns())
