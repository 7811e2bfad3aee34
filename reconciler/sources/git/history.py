"""Files as they were at a revision of the local repository."""

import os
import re
import stat

from dulwich.errors import NotGitRepository, NotTreeError
from dulwich.object_store import iter_tree_contents, tree_lookup_path
from dulwich.objects import Commit, Tag
from dulwich.objectspec import AmbiguousShortId, parse_commit, parse_object
from dulwich.repo import Repo

from reconciler.core.problems import Code, Failure


def _in_full(repo: Repo, revision: str) -> str:
    """`parse_object` takes no abbreviated id, and `parse_commit` no `~1`."""
    short = re.fullmatch(r"([0-9a-f]{4,39})([~^].*|)", revision)
    return parse_commit(repo, short[1]).id.decode() + short[2] if short else revision


def files_at(repository: str, revision: str, path: str) -> dict[str, bytes]:
    """The file at `path`, under the name "", or every file in the folder there, by its path inside."""
    try:
        with Repo(repository) as repo:
            commit = parse_object(repo, _in_full(repo, revision))
            while isinstance(commit, Tag):
                commit = repo[commit.object[1]]
            if not isinstance(commit, Commit):
                raise KeyError(revision)
            try:
                mode, sha = tree_lookup_path(repo.__getitem__, commit.tree, b"" if path == "." else path.encode())
            except (KeyError, NotTreeError):
                return {}
            if not stat.S_ISDIR(mode):
                return {"": repo[sha].as_raw_string()}
            entries = (entry for entry in iter_tree_contents(repo.object_store, sha) if stat.S_ISREG(entry.mode))
            return {os.fsdecode(entry.path): repo[entry.sha].as_raw_string() for entry in entries}
    except (KeyError, ValueError, AssertionError, AmbiguousShortId, NotGitRepository):
        hint = "In a shallow clone, fetch that revision first."
        raise Failure(
            Code.UNREACHABLE, f"{revision} is neither a file nor a revision of {repository}", hint=hint
        ) from None
