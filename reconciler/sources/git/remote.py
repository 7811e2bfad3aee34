"""A remote repository, of which as little is fetched as its server allows."""

import stat
from collections.abc import Container, Iterator, Sequence

from dulwich.errors import GitProtocolError
from dulwich.objects import ObjectID, parse_tree

from reconciler.core.machine import Machine
from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.disk.reading import MAX_FILE_BYTES
from reconciler.sources.git.address import Address
from reconciler.sources.git.cache import SUBMODULE, Listing
from reconciler.sources.git.limits import FILE_TOO_LARGE, MAX_PATH, check_totals, too_large
from reconciler.sources.git.pack import COMMIT, TAG, TREE
from reconciler.sources.git.refs import Refs, resolve, tips
from reconciler.sources.git.transport import Wants, explained, open_transport

_ID_LENGTH = 40
_REWRITTEN = "Its history may have been rewritten."


class Remote:
    """One repository, as the source of commits, their listings and their files.

    A server may refuse to send an object by its id. Each method then asks for more, up to the whole history.
    """

    def __init__(self, address: Address, machine: Machine) -> None:
        self.url = address.url
        with explained(self.url):
            self._transport = open_transport(address, machine)
        self._objects = self._transport.objects

    def close(self) -> None:
        self._transport.close()

    def commit(self, address: Address, pinned: str | None, cached: Container[str]) -> tuple[Address, str]:
        """The pinned commit, or the one that the address names now. Unless `cached`, its trees are fetched."""
        with explained(self.url):
            address, sha = self._fetch_tip(address, pinned, cached)
            if len(sha) > _ID_LENGTH:
                hint = "Clone it, and use the folder."
                raise Failure(Code.UNSUPPORTED, f"{self.url} is a SHA-256 repository", hint=hint)
            if sha in cached:
                return address, sha
            if not self._commits_meant_by(sha):
                self._transport.fetch(tips, depth=None, blobs=False)
            commits = self._commits_meant_by(sha)
        if len(commits) > 1:
            hint = "Write more of the id."
            raise Failure(Code.AMBIGUOUS_NAME, f"{self.url} has more than one commit {sha}", hint=hint)
        if not commits:
            hint, remedies = (_REWRITTEN, [Fix.UPDATE_ALL.of()]) if pinned else ("Check the commit.", [])
            raise Failure(Code.NOT_FOUND, f"{self.url} has no commit {sha}", hint=hint, remedies=remedies)
        return address, commits.pop()

    def _fetch_tip(self, address: Address, pinned: str | None, cached: Container[str]) -> tuple[Address, str]:
        """Learn which id is meant, and in the same exchange try to fetch that one commit."""
        meant: tuple[Address, str] | None = None

        def wants(refs: Refs) -> list[str]:
            nonlocal meant
            meant = (address, pinned) if pinned else resolve(address, refs)
            _, sha = meant
            return [sha] if len(sha) == _ID_LENGTH and sha not in cached else []

        try:
            self._transport.fetch(wants, depth=1, blobs=False)
        except GitProtocolError:
            if not meant:  # it refused even its refs
                raise
        assert meant
        return meant

    def _commits_meant_by(self, sha: str) -> set[str]:
        """The fetched commits that an id could mean. It may be abbreviated, or a tag's."""
        matches = [_object_id(sha)] if len(sha) == _ID_LENGTH else self._objects.iter_prefix(sha.encode())
        commits = (self._peel(match) for match in matches)
        return {commit for commit in commits if commit}

    def _peel(self, sha: ObjectID) -> str | None:
        """The commit that an object is, or that it leads to through tags."""
        while sha in self._objects:
            kind, data = self._objects.get_raw(sha)
            if kind == COMMIT:
                return sha.decode()
            if kind != TAG:
                break
            sha = _first_id(data, b"object")
        return None

    def listing(self, commit: str) -> Listing:
        """The files, links and submodules of a commit whose trees have been fetched."""
        files: Listing = {}
        with explained(self.url):
            for count, (path, mode, sha) in enumerate(self._walk(commit), 1):
                if len(path) > MAX_PATH:
                    raise too_large(f"{MAX_PATH:,} characters in a path")
                check_totals(files=count)
                if stat.S_ISREG(mode) or stat.S_ISLNK(mode) or mode == SUBMODULE:
                    files[path] = (mode, sha.decode())
        return files

    def _walk(self, commit: str) -> Iterator[tuple[str, int, bytes]]:
        """The path, mode and id of every entry in a commit, folders included."""
        _, header = self._objects.get_raw(_object_id(commit))
        pending = [("", _first_id(header, b"tree"))]
        seen: set[str] = set()
        while pending:
            folder, tree_id = pending.pop()
            kind, tree = self._objects.get_raw(tree_id)
            for name, mode, sha in parse_tree(tree, _ID_LENGTH // 2):
                # A slash inside a name becomes a character for which the skill is refused later.
                path = folder + name.decode(errors="replace").replace("/", "\\")
                # Two names that are not UTF-8 may look alike once they are decoded.
                repeated = path in seen and "\ufffd" not in path
                if kind != TREE or repeated:
                    raise ValueError("not a tree that git would write")
                seen.add(path)
                yield path, mode, sha
                if stat.S_ISDIR(mode):
                    pending.append((path + "/", ObjectID(sha)))

    def blobs(self, commit: str, shas: Sequence[str]) -> Iterator[tuple[str, bytes | Problem]]:
        """The id of each of these files of a commit, and its content or why there is none."""
        with explained(self.url):
            cause = self._fetch_blobs(commit, shas)
            for sha in shas:
                if _object_id(sha) not in self._objects:
                    yield sha, cause
                    continue
                _, content = self._objects.get_raw(_object_id(sha))
                yield sha, content if len(content) <= MAX_FILE_BYTES else FILE_TOO_LARGE

    def _fetch_blobs(self, commit: str, shas: Sequence[str]) -> Problem:
        """Returns what to say of any that is still lacking."""

        def lacking() -> list[str]:
            return [sha for sha in shas if _object_id(sha) not in self._objects]

        skipped_before = self._transport.skipped()
        attempts: list[tuple[Wants, int | None]] = [(lambda _: lacking(), None), (lambda _: [commit], 1), (tips, None)]
        for wants, depth in attempts:
            if not lacking():
                break
            try:
                self._transport.fetch(wants, depth=depth, blobs=True)
            except GitProtocolError:
                if wants is tips:
                    raise
            if self._transport.skipped() > skipped_before:
                return FILE_TOO_LARGE
        return Problem(
            Code.NOT_FOUND,
            f"{self.url} lacks files of commit {commit}",
            hint=_REWRITTEN,
            remedies=(Fix.UPDATE_ALL.of(),),
        )


def _object_id(sha: str) -> ObjectID:
    return ObjectID(sha.encode())


def _first_id(data: bytes, field: bytes) -> ObjectID:
    """The id on the first line of a commit or a tag, after the name of its field."""
    return ObjectID(data.removeprefix(field + b" ")[:_ID_LENGTH])
