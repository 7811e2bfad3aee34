"""Our reader of git's index, against `git ls-files` in repositories of every form."""

import hashlib
import os
import subprocess
from pathlib import PurePosixPath

import pytest

from reconciler.core.problems import Code, Failure
from reconciler.disk.view import Disk
from reconciler.formats.git_index import tracked_paths

FILES = ["top", "a/b/c/deep", "a/b/near", "a b/中", "ab", "far/away/file", f"long/{'n' * 200}", "longer"]
MANY = [f"many/{number:03}" for number in range(400)]


class Repository:
    """A repository whose index has one version and one hash function."""

    def __init__(self, home, version, algorithm):
        self.home, self.algorithm = home, algorithm
        self.path = home / "repo"
        self.index = self.path / ".git" / "index"
        self.git("init", f"--object-format={algorithm}")
        self.git("config", "index.version", str(version))
        self.git("config", "splitIndex.maxPercentChange", "100")  # or git would merge the two halves again

    def git(self, *arguments):
        return self.home.git("repo", *arguments)

    def add(self, names, content="text\n"):
        for name in names:
            self.home.write(f"repo/{name}", content)
        self.git("add", "--", *names)

    def commit(self, names, content="text\n"):
        self.add(names, content)
        self.git("commit", "--quiet", "--message", "Change")

    def listed(self, *options):
        """What git lists, and the folders above each."""
        output = subprocess.check_output(["git", "ls-files", "-z", *options], cwd=self.path, env=self.home.env)
        files = [PurePosixPath(os.fsdecode(name)) for name in output.split(b"\0") if name]
        return {str(path) for file in files for path in (file, *file.parents)} - {"."}

    def tracked(self, data=None):
        def read_beside(name):
            path = self.index.with_name(name)
            return path.read_bytes() if path.exists() else None

        return tracked_paths(self.index.read_bytes() if data is None else data, read_beside)

    def content(self):
        """The index without its checksum."""
        return self.index.read_bytes()[: -hashlib.new(self.algorithm).digest_size]

    def write_index(self, content, *, skip_hash=False):
        """Zeros are what `index.skipHash` writes. A git that lacks the setting still reads them."""
        checksum = hashlib.new(self.algorithm, content).digest()
        self.index.write_bytes(content + (bytes(len(checksum)) if skip_hash else checksum))

    def check(self):
        """We agree with git, with the checksum and without it."""
        assert set(self.tracked()) == self.listed("--sparse")
        self.write_index(self.content(), skip_hash=True)
        tracked = self.tracked()
        assert set(tracked) == self.listed("--sparse")
        assert [path for path in self.listed() if path not in tracked] == []
        return tracked


@pytest.fixture(params=["2-sha1", "4-sha1", "2-sha256", "4-sha256"])
def repository(request, home):
    version, algorithm = request.param.split("-")
    return Repository(home, version, algorithm)


def extension(signature, content):
    return signature + len(content).to_bytes(4, "big") + content


def test_files_and_the_folders_above_them_are_tracked(repository):
    repository.commit(FILES)
    assert repository.index.read_bytes()[7] == int(repository.git("config", "index.version"))
    tracked = repository.check()
    assert "a/b" in tracked
    assert [path for path in ("", "a/b/c/de", "a/b/other", "top/below") if path in tracked] == []


def test_an_index_without_entries_tracks_nothing(repository):
    repository.git("read-tree", "--empty")
    assert repository.check() == set()


def test_names_of_any_length_and_encoding(repository):
    repository.add([os.fsdecode(b"caf\xe9/\xff"), "line\nbreak", *("x" * length for length in range(1, 10))])
    blob = repository.git("rev-parse", ":x").strip()
    for length in (4094, 4095, 4096, 20_000):
        repository.git("update-index", "--add", "--cacheinfo", f"100644,{blob},{'p' * length}")
    assert os.fsdecode(b"caf\xe9") in repository.check()


def test_a_file_that_is_intended_to_be_added_is_tracked(repository):
    repository.commit(FILES)
    repository.home.write("repo/a/new", "text\n")
    repository.git("add", "--intent-to-add", "a/new")
    assert repository.index.read_bytes()[7] in (3, 4)
    assert "a/new" in repository.check()


@pytest.mark.parametrize("split", ["--split-index", "--no-split-index"])
def test_a_file_in_conflict_is_tracked(repository, split):
    repository.commit(FILES)
    repository.git("branch", "other")
    repository.commit(["ab"], "ours\n")
    repository.git("switch", "other")
    repository.commit(["ab"], "theirs\n")
    repository.git("update-index", split)
    with pytest.raises(subprocess.CalledProcessError):
        repository.git("merge", "main")
    assert len(repository.git("ls-files", "--unmerged").splitlines()) == 3
    assert "ab" in repository.check()


def test_a_split_index_adds_to_replaces_and_deletes_from_the_shared_one(repository):
    repository.commit(FILES + MANY)
    repository.git("update-index", "--split-index")
    assert set(repository.tracked()) == repository.listed()
    shared = repository.git("rev-parse", "--shared-index-path")
    repository.add(["added/file", "top", *MANY[::50]], "other text\n")
    # Whole words of the bitmap and single bits, with untouched words between them.
    repository.git("rm", "--cached", "--force", "--", "far/away/file", *MANY[20:220], MANY[-1])
    assert repository.git("rev-parse", "--shared-index-path") == shared != "\n"
    tracked = repository.check()
    assert {"added/file", "top", MANY[220]} <= tracked
    assert not {"far", MANY[100], MANY[-1]} & tracked


def test_everything_under_a_sparse_folder_is_tracked(repository):
    repository.commit(FILES)
    repository.git("sparse-checkout", "init", "--cone", "--sparse-index")
    repository.git("sparse-checkout", "set", "a/b/c")
    assert "far/\n" in repository.git("ls-files", "--sparse")
    tracked = repository.check()
    assert "far/never/seen" in tracked
    assert [path for path in ("farther", "farther/file", "a/b/c/new") if path in tracked] == []


def test_extensions_that_git_writes_are_passed_over(repository):
    for setting in ("core.untrackedCache", "index.recordEndOfIndexEntries", "index.recordOffsetTable"):
        repository.git("config", setting, "true")
    repository.git("config", "index.threads", "4")
    repository.commit(FILES + MANY)
    repository.git("status")
    assert [name for name in (b"TREE", b"UNTR", b"EOIE", b"IEOT") if name not in repository.content()] == []
    repository.check()


def test_an_unknown_optional_extension_is_passed_over(repository):
    repository.commit(FILES)
    # With these zeros before its own, a skipped SHA-1 looks like a skipped SHA-256.
    repository.write_index(repository.content() + extension(b"NEWS", bytes(40)))
    assert "top" in repository.check()


def test_what_git_would_refuse_as_too_new_is_refused(repository):
    repository.commit(FILES)
    content = repository.content()
    newer = {"extension `news`": content + extension(b"news", b"1"), "version 5": b"DIRC\0\0\0\5" + content[8:]}
    for cause, changed in newer.items():
        repository.write_index(changed)
        with pytest.raises(subprocess.CalledProcessError):
            repository.listed()
        with pytest.raises(Failure, match=f"{cause} is not supported") as caught:
            repository.tracked()
        assert caught.value.problem.code == Code.UNSUPPORTED


def flipped(data, offset):
    return data[:offset] + bytes([data[offset] ^ 0xFF]) + data[offset + 1 :]


def test_every_cut_and_every_changed_byte_is_noticed(repository):
    repository.commit(FILES)
    data = repository.index.read_bytes()
    for offset in range(len(data)):
        for damaged in (data[:offset], flipped(data, offset)):
            with pytest.raises(Failure, match="damaged or cut short"):
                repository.tracked(damaged)


def test_without_a_checksum_damage_is_a_failure_or_unnoticed_but_never_a_crash(repository):
    repository.commit(FILES)
    repository.git("update-index", "--split-index")
    repository.git("rm", "--cached", "top")
    repository.add(["new"])
    repository.write_index(repository.content(), skip_hash=True)
    data = repository.index.read_bytes()
    messages = set()
    for offset in range(len(data)):
        for damaged in (data[:offset], flipped(data, offset)):
            try:
                repository.tracked(damaged)
            except Failure as failure:
                messages.add(failure.problem.message.partition(":")[0])
    assert messages == {"git's index cannot be read"}


def test_a_lost_or_damaged_shared_index_is_named(repository):
    repository.commit(FILES)
    repository.git("update-index", "--split-index")
    shared = repository.path / repository.git("rev-parse", "--shared-index-path").strip()
    shared.write_bytes(shared.read_bytes()[:-1])
    with pytest.raises(Failure, match=f"{shared.name} is damaged"):
        repository.tracked()
    shared.unlink()
    with pytest.raises(Failure, match=f"{shared.name} is missing"):
        repository.tracked()


def test_a_worktree_has_its_own_split_index(home):
    repository = Repository(home, 2, "sha1")
    repository.commit(FILES)
    repository.git("worktree", "add", str(home / "second"))
    home.git("second", "update-index", "--split-index")
    home.git("second", "rm", "--cached", "top")
    paths = ("repo/top", "second/top", "second/a/b")
    assert [Disk().tracked(str(home / path)) for path in paths] == [True, False, True]


@pytest.mark.parametrize(
    "command", ["update-index --split-index", "sparse-checkout init --cone --sparse-index"], ids=["split", "sparse"]
)
def test_a_project_is_applied_except_where_git_tracks_the_file(home, command):
    repository = Repository(home, 2, "sha1")
    repository.commit([*FILES, ".cursor/mcp.json"], "{}\n")
    repository.git(*command.split())
    project = "projects: {~/repo: {mcp: {db: {command: db}}}}\n"
    home.manifest("agents: [cursor]\n" + project)
    assert "git tracks this" in home.fails("apply", "--yes")
    home.manifest("agents: [gemini]\n" + project)
    home.apply()
    assert '"db"' in home.read("repo/.gemini/settings.json")


def test_a_damaged_index_stops_a_plan_and_is_named(home):
    repository = Repository(home, 2, "sha1")
    repository.commit(FILES)
    repository.index.write_bytes(repository.index.read_bytes()[:100])
    home.manifest("agents: [cursor]\nprojects: {~/repo: {mcp: {db: {command: db}}}}\n")
    assert "repo/.git/index: git's index cannot be read: it is damaged or cut short" in home.fails("plan")
