"""Files as they were at a revision of the local repository."""

import re
from collections.abc import Callable

from dulwich.errors import NotGitRepository, NotTreeError
from dulwich.object_store import tree_lookup_path
from dulwich.objects import Commit, Tag
from dulwich.objectspec import AmbiguousShortId, parse_commit, parse_object
from dulwich.repo import Repo

from reconciler.errors import Failure, located
from reconciler.formats.text import decode


def _in_full(repo: Repo, revision: str) -> str:
    """`parse_object` takes no abbreviated id, and `parse_commit` no `~1`."""
    short = re.fullmatch(r"([0-9a-f]{4,39})([~^].*|)", revision)
    return parse_commit(repo, short[1]).id.decode() + short[2] if short else revision


def reader_at(repository: str, revision: str) -> Callable[[str], str | None]:
    def read(path: str) -> str | None:
        try:
            with Repo(repository) as repo:
                commit = parse_object(repo, _in_full(repo, revision))
                while isinstance(commit, Tag):
                    commit = repo[commit.object[1]]
                if not isinstance(commit, Commit):
                    raise KeyError(revision)
                try:
                    _, sha = tree_lookup_path(repo.__getitem__, commit.tree, path.encode())
                except (KeyError, NotTreeError):
                    return None
                with located(f"{revision}:{path}"):
                    return decode(repo[sha].as_raw_string())
        except (KeyError, ValueError, AssertionError, AmbiguousShortId, NotGitRepository):
            hint = "In a shallow clone, fetch that revision first."
            raise Failure(f"{revision} is neither a file nor a revision of {repository}", hint=hint) from None

    return read
