"""Files as they were at a revision of the local repository."""

import os
import re
import stat
from contextlib import suppress

from dulwich.errors import NotGitRepository, NotTreeError
from dulwich.object_store import iter_tree_contents, tree_lookup_path
from dulwich.objects import Commit, Tag
from dulwich.objectspec import AmbiguousShortId, parse_commit, parse_object
from dulwich.repo import Repo, UnsupportedExtension

from reconciler.core.problems import Code, Failure

COMMITS_SEARCHED = 100


def files_at(repository: str, revision: str, path: str) -> dict[str, bytes]:
    """The file at `path`, under the name "", or every file in the folder there, by its path inside."""
    try:
        with Repo(repository) as repo:
            return _files(repo, _commit(repo, revision), path)
    except (KeyError, ValueError, AssertionError, AmbiguousShortId, NotGitRepository):
        message = f"{revision} is neither a file nor a revision of {repository}"
        raise Failure(Code.NOT_FOUND, message, hint="In a shallow clone, fetch that revision first.") from None


def previous_version(repository: str, path: str, present: bytes) -> bytes | None:
    """What a file held before it came to be `present`, in the last commits along first parents."""
    # There may be no commit yet, and a shallow clone lacks the older ones.
    with suppress(KeyError, NotGitRepository, UnsupportedExtension), Repo(repository) as repo:
        commit = _commit(repo, "HEAD")
        for _ in range(COMMITS_SEARCHED):
            content = _files(repo, commit, path).get("")
            if content is None or content.splitlines() != present.splitlines():  # git may convert line ends
                return content
            if not commit.parents:
                break
            commit = _commit(repo, commit.parents[0].decode())
    return None


def _commit(repo: Repo, revision: str) -> Commit:
    # `parse_object` takes no abbreviated id, and `parse_commit` no `~1`.
    abbreviated = re.fullmatch(r"(?P<id>[0-9a-f]{4,39})(?P<suffix>[~^].*|)", revision)
    if abbreviated:
        revision = parse_commit(repo, abbreviated["id"]).id.decode() + abbreviated["suffix"]
    found = parse_object(repo, revision)
    while isinstance(found, Tag):
        found = repo[found.object[1]]
    if not isinstance(found, Commit):
        raise KeyError(revision)
    return found


def _files(repo: Repo, commit: Commit, path: str) -> dict[str, bytes]:
    try:
        mode, sha = tree_lookup_path(lambda sha: repo[sha], commit.tree, b"" if path == "." else path.encode())
    except (KeyError, NotTreeError):
        return {}
    if not stat.S_ISDIR(mode):
        return {"": repo[sha].as_raw_string()}
    entries = (entry for entry in iter_tree_contents(repo.object_store, sha) if stat.S_ISREG(entry.mode))
    return {os.fsdecode(entry.path): repo[entry.sha].as_raw_string() for entry in entries}
