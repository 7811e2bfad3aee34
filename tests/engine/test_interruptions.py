"""An apply that is killed or refused at any write loses nothing, and the next one finishes the job."""

import errno
import json
import os
from itertools import count

import pytest
from support.faults import home_in_memory, restorable, run_with_fault, without_waits

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
APPLY, DESTROY = ("apply", "--yes"), ("destroy", "--yes")
FAULTS = ("SIGKILL", "ENOSPC", "EACCES")
STATE = ".local/state/skillmcp"

FIRST = """
    agents: [dsh, claude]
    sources: {mine: ./skills}
    skills:
      mine/to-copy: {agents: [dsh]}
      mine/to-link: {model: off, agents: [dsh]}
      mine/changing: {model: off, agents: [dsh]}
      mine/leaving: {agents: [claude]}
      theirs: {model: off, user: off, agents: [dsh]}
    mcp:
      one: {command: one}
    profiles:
      web: {mcp: {two: {command: two}}}
      new: {mcp: {three: {command: three}}}
    projects:
      ~/api: {skills: {mine/leaving: {agents: [dsh]}}}
    """
SECOND = """
    agents: [dsh, claude]
    sources: {mine: ./skills}
    skills:
      mine/to-copy: {model: off, agents: [dsh]}
      mine/to-link: {agents: [dsh]}
      mine/changing: {model: off, agents: [dsh]}
    mcp:
      one: {command: one, args: [changed]}
    profiles:
      web: {mcp: {four: {command: four}}}
    """


@pytest.fixture
def home():
    with home_in_memory() as home:
        yield home


@pytest.fixture(autouse=True)
def lived_in(home, monkeypatch):
    without_waits(monkeypatch)
    for name in ("to-copy", "to-link", "changing", "leaving"):
        home.skill(f"dotfiles/skills/{name}")
    home.write("dotfiles/skills/changing/old/notes.md", "old\n")
    home.write("dotfiles/skills/changing/data", "a file, and later a folder\n")
    home.skill(".agents/skills/theirs", "user-invocable: yes # mine\n")
    home.write(".dsh/cordis.patch.yml", "# mine\n[]\n")
    home.write(".dsh/profiles/web/package.json", "{}\n")
    home.write(".claude.json", '{\n  "numStartups": 3\n}\n')
    home.write("api/.git/info/exclude", "# patterns\n")
    home.manifest(FIRST)


def agents_files(home):
    return {path: found for path, found in home.snapshot().items() if not path.startswith("dotfiles")}


def move_on(home):
    home.apply()
    home.manifest(SECOND)
    source = home / "dotfiles/skills/changing"
    (source / "old/notes.md").unlink()
    (source / "data").unlink()
    home.write(source / "data/rows.csv", "1,2\n")
    home.skill("dotfiles/skills/changing", body="Another body.\n")


def each_write(home, command, fault):
    """Yields once for each write of the command, with the home as that fault left it."""
    with restorable(home) as restore:
        for number in count():
            result, struck = run_with_fault(home, command, fault, number)
            if not struck:
                assert number > 5
                assert result.status == 0, result.text
                return
            if fault == "SIGKILL":
                assert result.status == -9
            elif result.status:  # some refusals do not matter, such as that of a folder which exists
                assert result.status == 1 and "error:" in result.err, (struck, result.text)
            yield struck, result
            restore()


def each_state(home, command, fault):
    """Many faults leave the same files behind, and what follows needs checking only once for those."""
    seen = []
    for struck, _ in each_write(home, command, fault):
        state = {path: found for path, found in home.snapshot(skip=[".cache"]).items() if "/backups/" not in path}
        if state not in seen:
            seen.append(state)
            yield struck


def outcome(home, command):
    with restorable(home) as restore:
        home.ok(*command)
        after = home.snapshot()
        restore()
    return after


def assert_whole(home, before, after, struck):
    now = home.snapshot()
    for path in before.keys() | after.keys():
        versions = [before.get(path), after.get(path)]
        is_swapped = "/skills/to-" in path and path.startswith(".dsh")
        changes_kind = path == ".dsh/skills/changing/data"
        assert now.get(path) in versions + [None] * (is_swapped or changes_kind), (struck, path)


def assert_no_litter_in_state(home, struck):
    assert set(os.listdir(home / STATE)) <= {".gitignore", "ledger.json", "lock", "backups"}, struck
    if (home / STATE / "ledger.json").exists():
        ledger = json.loads(home.read(f"{STATE}/ledger.json"))
        assert (ledger["pending"], ledger["drafts"], ledger["mutexes"]) == (None, [], []), struck


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    ("prepare", "command"),
    [(lambda _: None, APPLY), (move_on, APPLY), (lambda home: home.apply(), DESTROY)],
    ids=["first apply", "update", "destroy"],
)
def test_after_a_fault_at_any_write_the_command_converges(home, prepare, command, fault):
    original = agents_files(home)
    prepare(home)
    before, after = home.snapshot(), outcome(home, command)
    for struck in each_state(home, command, fault):
        assert_whole(home, before, after, struck)
        again = home.run(*command)
        assert again.status == 0, (struck, again.text)
        assert home.snapshot() == after, struck
        assert_no_litter_in_state(home, struck)
        home.ok(*DESTROY)
        assert agents_files(home) == original, struck


@pytest.mark.parametrize("prepare", [lambda _: None, move_on], ids=["first apply", "update"])
def test_a_killed_apply_can_be_destroyed_without_finishing_it(home, prepare):
    original = agents_files(home)
    prepare(home)
    for struck in each_state(home, APPLY, "SIGKILL"):
        result = home.run(*DESTROY)
        assert result.status == 0, (struck, result.text)
        assert agents_files(home) == original, struck


def test_a_killed_destroy_can_be_undone_by_apply(home):
    original = agents_files(home)
    home.apply()
    for struck in each_state(home, DESTROY, "SIGKILL"):
        home.apply()
        home.ok(*DESTROY)
        assert agents_files(home) == original, struck


def test_an_editing_command_that_fails_leaves_the_manifest_as_it_was(home):
    home.apply()
    before = home.snapshot()
    for struck, result in each_write(home, ("remove", "changing", "--yes"), "EACCES"):
        if result.status:
            assert home.snapshot()["dotfiles/skillmcp.yaml"] == before["dotfiles/skillmcp.yaml"], struck
            home.apply()
            assert home.snapshot().keys() == before.keys(), struck


@pytest.mark.parametrize("takes_an_edit", [False, True], ids=["first import", "import of a hand edit"])
def test_after_a_killed_import_apply_takes_nothing_and_import_finishes(home, takes_an_edit):
    home.manifest("agents: [claude]\n")
    for name in ("one", "two"):
        home.skill(f".claude/skills/{name}")
    server = {"command": "db", "env": {"DB_PASSWORD": "Zq8vLp2Xw9Rt"}}
    home.write(".claude.json", json.dumps({"mcpServers": {"db": server, "web": {"command": "web"}}}))
    command = ("import", "--yes", "claude")
    if takes_an_edit:
        home.ok(*command)
        home.write(".claude.json", home.read(".claude.json").replace('"command": "web"', '"command": "edited"'))
        command = ("import", "--yes", "web")
    manifest = outcome(home, command)["dotfiles/skillmcp.yaml"]
    web = json.loads(home.read(".claude.json"))["mcpServers"]["web"]
    for struck in each_state(home, command, "SIGKILL"):
        home.run(*APPLY)
        assert all((home / f".claude/skills/{name}/SKILL.md").exists() for name in ("one", "two")), struck
        assert json.loads(home.read(".claude.json"))["mcpServers"]["web"] == web, struck
        secret = home / STATE / "secrets/DB_PASSWORD"
        assert "Zq8vLp2Xw9Rt" in home.read(".claude.json") or secret.read_text() == "Zq8vLp2Xw9Rt", struck
        home.ok(*command)
        assert home.snapshot()["dotfiles/skillmcp.yaml"] == manifest, struck


def test_a_full_disk_while_files_are_drafted_changes_nothing_and_costs_no_backup(home, monkeypatch):
    def state():
        return home.snapshot(skip=[".cache"])

    def sync(_):
        if next(syncs) == 3:  # two ledgers and one file have been written
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    move_on(home)
    before, syncs = state(), count()
    monkeypatch.setattr(os, "fsync", sync)
    error = home.fails(*APPLY)
    assert os.strerror(errno.ENOSPC) in error and "draft" not in error
    assert state() == before
