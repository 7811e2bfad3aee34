"""Git sources, from real servers: pins, refs, updates, the cache and copies."""

import os
import random
import shutil

import pytest
from support import git_sources
from support.git_server import Executable, GitServer, Repository, skill
from support.git_sources import LOCK, ROOT, clone, declare, installed, pins
from support.home import Home
from support.needs import needs
from support.parts import assert_has

from reconciler.disk.revisions import files_at

home, server = git_sources.home, git_sources.server
PDF = "skills/pdf/SKILL.md"
OLD, NEW = skill("pdf", "Old text.\n"), skill("pdf", "New text.\n")


@pytest.fixture(
    params=[
        ("http", True, 2),
        ("http", False, 2),
        ("http", False, 0),
        ("daemon", True, 2),
        ("daemon", False, 2),
        ("file", True, 2),
    ],
    ids=lambda kind: f"{kind[0]}-{'filters' if kind[1] else 'plain'}-v{kind[2]}",
)
def anywhere(request, tmp_path):
    """A repository and its address, on each kind of server."""
    transport, filters, protocol = request.param
    with GitServer(tmp_path / "git", filters=filters, protocol=protocol) as server:
        base = {"http": server.url, "daemon": server.daemon_url, "file": server.root.as_uri()}[transport]
        yield server.repository("acme/tools"), f"{base}/acme/tools.git"


@pytest.fixture
def tools(server, home):
    """`acme/tools`, applied."""
    repository = server.repository("acme/tools", {PDF: OLD, "skills/pdf/notes/a.txt": "a"})
    declare(home, "acme/tools")
    home.apply()
    return repository


def test_a_lock_gives_another_home_the_same_skills_until_update(home, anywhere, tmp_path):
    repository, url = anywhere
    first = repository.commit({PDF: OLD, "skills/pdf/run.sh": Executable("a\r\n"), "skills/pdf/é.txt": "b"})
    declare(home, url)
    home.apply()
    second = repository.commit({PDF: NEW})
    other = clone(home, tmp_path / "other")
    other.apply("--locked")
    assert other.snapshot() == home.snapshot()
    assert installed(other) == {"pdf/SKILL.md": OLD, "pdf/run.sh": "a\r\n", "pdf/é.txt": "b"}
    assert pins(other)["s"]["commit"] == first
    for each in (home, other):
        each.ok("update", "--yes")
    assert other.snapshot() == home.snapshot()
    assert (installed(other)["pdf/SKILL.md"], pins(other)["s"]["commit"]) == (NEW, second)


def test_branches_tags_and_commits_resolve(home, anywhere):
    repository, url = anywhere
    untagged = repository.commit({PDF: skill("pdf", "untagged")})
    tagged = repository.commit({PDF: skill("pdf", "tagged")})
    repository.git("tag", "light")
    repository.git("tag", "-a", "-m", "annotated", "v1")
    repository.commit({PDF: NEW}, branch="v1")
    repository.commit({PDF: NEW}, branch=untagged)
    branch = repository.commit({PDF: skill("pdf", "branch")}, branch="feat/x")
    refs = {"feat/x": branch, "v1": tagged, "light": tagged, untagged[:8]: untagged, untagged: untagged}
    for ref, commit in refs.items():
        shutil.rmtree(home / ".cache", ignore_errors=True)
        declare(home, f"{url}#{ref}", "pdf")
        home.apply()
        assert (pins(home)["s"]["ref"], pins(home)["s"]["commit"]) == (ref, commit)
        assert installed(home)["pdf/SKILL.md"].strip() == repository.git("show", f"{commit}:{PDF}")


def test_missing_things_each_have_their_own_error(home, anywhere):
    repository, url = anywhere
    declare(home, url)
    assert "has no default branch" in home.fails("apply", "--yes")
    repository.commit({PDF: OLD})
    home.apply()
    for address, message in {
        url.replace("tools", "absent"): "repository was not found",
        f"{url}#mian": "has no branch or tag 'mian'. Did you mean main?",
        f"{url}#{'1' * 40}": f"has no commit {'1' * 40}",
        f"{url}#abcdef1": "has no commit abcdef1",
    }.items():
        declare(home, address)
        error = " ".join(home.fails("apply", "--yes").split())
        assert_has(error, "skillmcp.yaml:1", *message.split(". "))


def test_a_pin_that_upstream_has_lost_is_an_error_that_update_repairs(home, anywhere):
    repository, url = anywhere
    first = repository.commit({PDF: OLD})
    repository.commit({PDF: NEW})
    declare(home, url)
    home.apply()
    repository.git("update-ref", "refs/heads/main", first)
    repository.git("gc", "--quiet", "--prune=now")
    shutil.rmtree(home / ".cache")
    assert "skillmcp update" in home.fails("apply", "--yes")
    home.ok("update", "--yes")
    assert installed(home) == {"pdf/SKILL.md": OLD}


@pytest.mark.parametrize(
    "address",
    [
        "acme/tools/skills#feat/x",
        "https://github.com/acme/tools/tree/feat/x/skills",
        "https://github.com/acme/tools/blob/feat/x/skills/pdf/SKILL.md",
        "SERVER/acme/tools/-/tree/feat/x/skills",
    ],
)
def test_an_address_picks_a_folder_on_a_branch_with_slashes(home, server, address):
    repository = server.repository("acme/tools", {PDF: OLD, "other/SKILL.md": skill("other")})
    repository.git("tag", "feat")
    repository.commit({PDF: NEW}, branch="feat/x")
    declare(home, address.replace("SERVER", server.url))
    home.apply()
    assert installed(home) == {"pdf/SKILL.md": NEW}
    assert pins(home)["s"]["ref"] == "feat/x"
    home.ok("plan", "--check", "--offline", "--locked")


def test_a_folder_that_the_repository_lacks_is_an_error(home, tools):
    declare(home, "acme/tools/absent")
    assert "has no folder 'absent'" in home.fails("plan")


def test_plan_shows_a_new_pin_and_only_apply_writes_it(home, server):
    commit = server.repository("acme/tools").commit({PDF: OLD, "skills/other/SKILL.md": skill("other")})
    declare(home, "acme/tools", "pdf")
    before = home.snapshot()
    assert commit[:7] in home.ok("plan").out
    assert home.snapshot() == before
    assert "the lock would change" in home.fails("apply", "--yes", "--locked")
    home.apply()
    pin = pins(home)["s"]
    assert (pin["address"], pin["ref"], pin["commit"]) == ("https://github.com/acme/tools", None, commit)
    assert {name: locked["path"] for name, locked in pin["skills"].items()} == {"pdf": "skills/pdf"}


def test_two_homes_write_the_same_lock_whatever_the_order_of_the_manifest(home, server, tmp_path):
    for name in "ab":
        server.repository(f"acme/{name}", {f"{name}{n}/SKILL.md": skill(f"{name}{n}") for n in range(3)})
    home.manifest("sources: {a: acme/a, b: acme/b}\nskills: {a/*: on, b/*: on}\n")
    home.apply()
    other = clone(home, tmp_path / "other")
    (other / LOCK).unlink()
    other.manifest("sources: {b: acme/b.git, a: github.com/acme/a}\nskills: {b/*: on, a/*: on}\n")
    other.apply()
    assert other.read(LOCK) == home.read(LOCK)


def test_choosing_another_skill_or_renaming_the_source_keeps_the_pin(home, server):
    repository = server.repository("acme/tools")
    first = repository.commit({PDF: OLD, "skills/b/SKILL.md": skill("b"), "skills/b/file": "old"})
    declare(home, "acme/tools", "pdf")
    home.apply()
    repository.commit({PDF: NEW, "skills/b/file": "new"})
    home.manifest("sources: {renamed: acme/tools}\nskills: {renamed/*: on}\n")
    home.apply()
    assert {name: pin["commit"] for name, pin in pins(home).items()} == {"renamed": first}
    assert installed(home)["b/file"] == "old"


def test_update_moves_one_of_two_sources_in_the_same_repository(home, server):
    repository = server.repository("acme/tools")
    first = repository.commit({"a/SKILL.md": skill("a"), "b/SKILL.md": skill("b")})
    home.manifest("sources: {a: acme/tools/a, b: acme/tools/b}\nskills: {a/*: on, b/*: on}\n")
    home.apply()
    second = repository.commit({"a/new": "", "b/new": ""})
    home.ok("update", "a", "--yes")
    assert {name: pin["commit"] for name, pin in pins(home).items()} == {"a": second, "b": first}
    assert set(installed(home)) == {"a/SKILL.md", "a/new", "b/SKILL.md"}


def test_update_names_the_skills_that_change_and_diff_shows_their_text(home, tools):
    tools.commit({"skills/leaving/SKILL.md": skill("leaving", "Goodbye.\n"), "skills/still/SKILL.md": skill("still")})
    home.ok("update", "--yes")
    tools.commit({PDF: NEW, "skills/leaving": None, "skills/coming/SKILL.md": skill("coming", "Hello.\n")})
    assert home.changes() == []
    before = home.snapshot()
    brief, full = home.run("update").out, home.run("update", "--diff").out
    assert home.snapshot() == before
    assert [name for name in ("pdf", "leaving", "coming", "still", "text.") if name in brief] == [
        "pdf",
        "leaving",
        "coming",
    ]
    assert {"-Old text.", "+New text.", "-Goodbye.", "+Hello."} <= set(map(str.strip, full.splitlines()))


def test_cached_pins_need_no_network(home, server, tools):
    server.requests.clear()
    before = home.snapshot(times=True)
    home.apply()
    assert home.snapshot(times=True) == before
    shutil.rmtree(home / ROOT)
    home.apply("--offline")
    assert installed(home)["pdf/SKILL.md"] == OLD
    shutil.rmtree(home / ".cache")
    assert "not in the cache" in home.fails("apply", "--yes", "--offline")
    assert server.requests == []


@needs("git")
def test_a_cold_install_takes_four_requests_on_one_connection_and_an_idle_update_two(home, server):
    server.repository("acme/tools", {PDF: OLD, "skills/pdf/a": "a", "skills/b/SKILL.md": skill("b")})
    declare(home, "acme/tools", "pdf")
    home.apply()
    assert (len(server.requests), len({seen.port for seen in server.requests})) == (4, 1)
    home.ok("update")
    assert len(server.requests) == 4 + 2


@pytest.mark.parametrize("damage", [None, b"", b"{}", b"[1]", b"\xff\0junk"])
def test_a_deleted_or_damaged_cache_is_only_a_miss(home, tools, damage):
    tools.commit({PDF: NEW})
    for path in [path for path in (home / ".cache/skillmcp/git").rglob("*") if path.is_file()]:
        path.unlink() if damage is None else path.write_bytes(damage)
        assert home.changes() == []
    shutil.rmtree(home / ROOT)
    home.apply("--offline")
    assert installed(home) == {"pdf/SKILL.md": OLD, "pdf/notes/a.txt": "a"}


def test_runs_at_the_same_time_share_a_cache(home, server, tmp_path):
    files = {f"s{n}/SKILL.md": skill(f"s{n}") for n in range(40)}
    server.repository("acme/tools", files)
    declare(home, "acme/tools")
    home.apply()
    homes = [clone(home, tmp_path / name) for name in "abc"]
    for each in homes:
        each.env["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    runs = [each.spawn("apply", "--yes") for each in homes]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 0)] * 3
    assert [installed(each) for each in homes] == [files] * 3


@pytest.mark.parametrize("change", [{PDF: NEW}, {"skills/pdf": None, "moved/SKILL.md": NEW}], ids=["edited", "moved"])
def test_content_that_does_not_match_the_lock_is_refused(home, tools, change):
    home.write(LOCK, home.read(LOCK).replace(pins(home)["s"]["commit"], tools.commit(change)))
    assert "the content of pdf does not match the lock" in home.fails("apply", "--yes")
    home.ok("update", "--yes")
    assert installed(home)["pdf/SKILL.md"] == NEW


@pytest.mark.parametrize("text", ["", "[]", "<<<<<<< ours\n{}", '{"version": 2, "sources": {}}', '{"version": 1}'])
def test_a_broken_lock_is_an_error_and_never_an_empty_one(home, tools, text):
    home.write(LOCK, text)
    assert "skillmcp.lock" in home.fails("apply", "--yes")


def test_removing_the_last_source_removes_its_skills_and_the_lock(home, tools):
    home.manifest("version: 1\n")
    home.apply()
    assert installed(home) == {}
    assert not (home / LOCK).exists()


@needs("file modes")
def test_copies_follow_modes_and_deletions_and_keep_files_that_appear_later(home, tools):
    home.write(f"{ROOT}/pdf/output.txt", "mine")
    assert home.changes() == []
    tools.commit({"skills/pdf/notes": None, "skills/pdf/run.sh": Executable("run"), "skills/pdf/plain": "text"})
    home.ok("update", "--yes")
    assert set(os.listdir(home / ROOT / "pdf")) == {"SKILL.md", "output.txt", "run.sh", "plain"}
    assert [os.access(home / ROOT / "pdf" / name, os.X_OK) for name in ("run.sh", "plain")] == [True, False]
    tools.commit({"skills/pdf/run.sh": "run", "skills/pdf/plain": Executable("text")})
    home.ok("update", "--yes")
    assert [os.access(home / ROOT / "pdf" / name, os.X_OK) for name in ("run.sh", "plain")] == [False, True]
    tools.commit({"skills/pdf": None, "README.md": ""})
    home.ok("update", "--yes")
    assert installed(home) == {"pdf/output.txt": "mine"}


def test_a_file_can_become_a_folder_upstream_and_back(home, tools):
    for files in ({"notes": "file"}, {"notes/b.txt": "folder"}):
        tools.commit({"skills/pdf/notes": None} | {f"skills/pdf/{name}": text for name, text in files.items()})
        home.ok("update", "--yes")
        assert installed(home) == {"pdf/SKILL.md": OLD} | {f"pdf/{name}": text for name, text in files.items()}


@pytest.mark.parametrize("name", ["SKILL.md", "notes/a.txt", "arrives-later.txt"])
def test_a_hand_edit_is_a_conflict_and_is_never_lost(home, tools, name):
    home.write(f"{ROOT}/pdf/{name}", skill("pdf", "My edit."))
    tools.commit({PDF: NEW, "skills/pdf/notes": None, "skills/pdf/arrives-later.txt": "theirs"})
    assert "--overwrite pdf" in home.fails("update", "--yes")
    home.ok("update", "--yes", "--overwrite", "pdf")
    assert installed(home) == {"pdf/SKILL.md": NEW, "pdf/arrives-later.txt": "theirs"}
    backups = (path for path in (home / ".local").rglob("*") if path.is_file())
    assert any(b"My edit." in path.read_bytes() for path in backups)


@needs("descriptors of folders")
def test_an_update_keeps_the_folder_that_an_open_agent_watches(home, tools):
    watched = os.open(home / ROOT / "pdf", os.O_RDONLY)
    tools.commit({PDF: NEW})
    home.ok("update", "--yes")
    assert os.path.samestat(os.fstat(watched), os.stat(home / ROOT / "pdf"))
    os.close(watched)
    assert os.listdir(home / ROOT) == ["pdf"]


def test_one_small_skill_of_a_100_mb_repository_transfers_under_1_mb(home, server):
    repository, noise = server.repository("acme/large"), random.Random(0)
    repository.git("config", "core.compression", "0")
    files = {f"skills/s{n}/SKILL.md": skill(f"s{n}") for n in range(50)}
    repository.commit(files | {f"skills/s{n}/data": noise.randbytes(2**21) for n in range(50)} | {PDF: OLD})
    assert sum(path.stat().st_size for path in repository.path.rglob("*")) > 100 * 2**20
    declare(home, "acme/large", "pdf")
    home.apply()
    assert installed(home) == {"pdf/SKILL.md": OLD}
    assert server.sent < 10**6
    shutil.rmtree(repository.path)


def test_two_refs_of_one_repository_that_offer_one_name_are_an_error(home, tools):
    tools.commit({PDF: NEW}, branch="next")
    home.manifest("sources: {s: acme/tools, t: acme/tools#next}\nskills: {s/*: on, t/*: on}\n")
    assert "sources s and t both offer the skill pdf" in home.fails("plan")


def test_a_sha_256_repository_is_refused_as_such(home, server):
    home.skill(server.root / "modern/pdf")
    for command in ("init --object-format=sha256", "add .", "commit -m first"):
        home.git(server.root / "modern", *command.split())
    declare(home, f"{server.url}/modern")
    assert "is a SHA-256 repository" in home.fails("plan")


def test_validate_holds_the_lock_to_the_manifest_without_a_cache_or_the_network(home, server, tools):
    shutil.rmtree(home / ".cache")
    server.requests.clear()
    home.ok("validate")
    for text, message in {
        "sources: {s: acme/tools#next}": "source s is not pinned",
        "sources: {s: acme/tools}\nskills: {s/pdf: on, s/other: on}": "disagree on s/other",
        "version: 1": "the lock pins s",
    }.items():
        home.manifest(text)
        assert message in home.fails("validate")
    assert server.requests == []


def test_a_local_revision_may_be_an_abbreviated_commit(tmp_path):
    repository = Repository(tmp_path / "local")
    first, second = (repository.commit({"file": text}) for text in ("first", "second"))
    revisions = (first[:7], f"{second[:7]}~1", second[:8], "main")
    found = [files_at(str(repository.path), name, "file")[""] for name in revisions]
    assert found == [b"first"] * 2 + [b"second"] * 2


def test_update_moves_a_source_that_has_just_been_renamed(home, tools):
    newer = tools.commit({PDF: NEW})
    home.manifest("sources: {renamed: acme/tools}\nskills: {renamed/*: on}\n")
    home.ok("update", "renamed", "--yes")
    assert (pins(home)["renamed"]["commit"], installed(home)["pdf/SKILL.md"]) == (newer, NEW)
    home.apply()
    assert list(pins(home)) == ["renamed"]


def test_two_machines_write_the_same_lock(home, tmp_path):
    home.skill("upstream/skills/a")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Add a"]):
        home.git("upstream", *arguments)
    machines, locks = [Home(tmp_path / "one"), Home(tmp_path / "two")], []
    for machine in machines * 2:
        machine.manifest(f"sources: {{up: '{(home / 'upstream').as_uri()}'}}\nskills: {{up/a: on}}\n")
        machine.apply()
        locks.append(machine.read("dotfiles/skillmcp.lock"))
    assert len(set(locks)) == 1


def test_adding_a_repository_is_not_adding_the_source_that_is_one_folder_of_it(home, server):
    server.repository("acme/tools", {"agent/a/SKILL.md": skill("a"), "other/b/SKILL.md": skill("b")})
    home.manifest("sources:\n  tools: {from: acme/tools, path: agent}\n")
    home.ok("add", "acme/tools@b", "--yes")
    assert "tools-2/b" in home.read("dotfiles/skillmcp.yaml")
    assert list(installed(home)) == ["b/SKILL.md"]
