"""Files as they were at a revision of the local repository."""

from collections.abc import Callable

from dulwich.errors import NotGitRepository, NotTreeError
from dulwich.object_store import tree_lookup_path
from dulwich.objects import Commit, Tag
from dulwich.objectspec import parse_object
from dulwich.repo import Repo

from reconciler.errors import Failure, located
from reconciler.formats.text import decode


def reader_at(repository: str, revision: str) -> Callable[[str], str | None]:
    def read(path: str) -> str | None:
        try:
            with Repo(repository) as repo:
                commit = parse_object(repo, revision)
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
        except (KeyError, ValueError, AssertionError, NotGitRepository):
            hint = "In a shallow clone, fetch that revision first."
            raise Failure(f"{revision} is neither a file nor a revision of {repository}", hint=hint) from None

    return read
