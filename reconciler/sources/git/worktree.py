"""The files of a commit as a clone would have them: with submodules in place, and LFS files for their pointers."""

import stat
from bisect import bisect_left
from collections.abc import Collection, Iterable
from contextlib import closing
from functools import cache

from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.skills import File
from reconciler.disk.skill_files import content_of
from reconciler.sources.git.address import Address
from reconciler.sources.git.cache import SUBMODULE
from reconciler.sources.git.commit import Commit, Fetcher
from reconciler.sources.git.limits import MAX_NESTED_SUBMODULES, too_large

_WAS_UNREADABLE = Problem(
    Code.LEFT_OUT,
    "this file was too large or could not be fetched when the pin was made",
    remedies=(Fix.UPDATE_ALL.of(),),
)


class Unreadable(Failure):
    """A file that is too large, or that could not be fetched. Only what needs it is refused."""


class Worktree:
    """Files by their paths from the top of the repository. A submodule is one entry until it is opened."""

    def __init__(self, fetcher: Fetcher, commit: Commit, label: str = "") -> None:
        self.fetcher = fetcher
        self.label = label
        """What its paths start with in the lock."""
        self.commits = {"": commit}
        """By the folder that each fills."""
        self.listing = dict(commit.listing)
        self.absent: set[str] = set()
        """The submodules that are left out."""
        self._index()

    def _index(self) -> None:
        self._sorted_paths = sorted(self.listing)
        odd = [path for path, (mode, _) in self.listing.items() if not stat.S_ISREG(mode)]
        self.submodules = {path for path in odd if self.listing[path][0] == SUBMODULE}
        """Those that are not open yet."""
        self.links = set(odd) - self.submodules

    def close(self) -> None:
        for commit in self.commits.values():
            commit.close()

    def paths_under(self, folder: str) -> list[str]:
        """The files at any depth in a folder. "" is the top."""
        if not folder:
            return self._sorted_paths
        start = bisect_left(self._sorted_paths, folder + "/")
        end = bisect_left(self._sorted_paths, folder + "0")  # the character after the slash
        return self._sorted_paths[start:end]

    def root_of(self, path: str) -> str:
        """The folder of the innermost open submodule that holds a path, or else ""."""
        if len(self.commits) == 1:
            return ""
        while path not in self.commits:
            path = path.rpartition("/")[0]
        return path

    def where(self, path: str) -> str:
        root = self.root_of(path)
        return self.commits[root].where(path[len(root) :].lstrip("/"))

    # Submodules

    def open_submodules(self, paths: Collection[str]) -> None:
        """Put their files in their place. One that cannot be fetched leaves nothing there."""
        if not paths:
            return
        from reconciler.formats.git_config import read_config

        roots = {self.root_of(path) for path in paths if self.fetcher.may_fetch(self.label + path)}
        self.fetch(path for root in roots if (path := self._path_in(root, ".gitmodules")))
        config_of = cache(lambda root: read_config(self._text_in(root, ".gitmodules")))
        opened = {}

        def load(labelled: str) -> None:
            path = labelled.removeprefix(self.label)
            with closing(Commit(self.fetcher, self._address_of(path, config_of(self.root_of(path))))) as commit:
                commit.load_listing(self.listing[path][1])
            opened[path] = commit

        self.fetcher.attempt([self.label + path for path in sorted(paths)], load)
        for path in paths:
            del self.listing[path]
        self.absent |= set(paths) - opened.keys()
        for path, commit in opened.items():
            self.commits[path] = commit
            self.listing |= {f"{path}/{inner}": entry for inner, entry in commit.listing.items()}
        self._index()

    def _address_of(self, path: str, config: dict[str, dict[str, str]]) -> Address:
        from reconciler.formats.git_config import submodule_url
        from reconciler.sources.git.referrals import referred_address

        if sum(path.startswith(f"{root}/") for root in self.commits) >= MAX_NESTED_SUBMODULES:
            raise too_large(f"{MAX_NESTED_SUBMODULES} levels of submodules")
        root = self.root_of(path)
        url = submodule_url(config, path[len(root) :].lstrip("/"))
        if not url:
            raise Failure(Code.INVALID_ADDRESS, ".gitmodules gives no address")
        return referred_address(url, self.commits[root].address, self.fetcher.request.machine)

    def _path_in(self, root: str, name: str) -> str | None:
        path = f"{root}/{name}".lstrip("/")
        return path if path in self.listing and path not in self.submodules else None

    def _text_in(self, root: str, name: str) -> bytes:
        path = self._path_in(root, name)
        return self.read(path) if path else b""

    # Contents

    def _unfetched(self, paths: Iterable[str]) -> dict[str, str]:
        """The contents of these files that are yet to be fetched: a path for each id."""
        files = (path for path in paths if path not in self.submodules and not self._why_unreadable(path))
        by_id = {self.listing[path][1]: path for path in files}
        return {sha: by_id[sha] for sha in self.fetcher.blobs.missing(by_id)}

    def _why_unreadable(self, path: str) -> Problem | None:
        if self.label + path in self.fetcher.was_unreadable:
            return _WAS_UNREADABLE
        return self.fetcher.failed_blobs.get(self.listing[path][1])

    def require(self, paths: Iterable[str]) -> None:
        """Raises `Unreadable` if `fetch` could not bring in one of these files. The pin then lists each such file."""
        if not (self.fetcher.failed_blobs or self.fetcher.was_unreadable):
            return
        causes = {path: cause for path in paths if (cause := self._why_unreadable(path))}
        self.fetcher.unreadable |= {self.label + path: cause for path, cause in causes.items()}
        if causes:
            first = min(causes)
            raise Unreadable(*causes[first]._replace(path=self.where(first)))

    def fetch(self, paths: Iterable[str], likely: Iterable[str] = ()) -> None:
        """Bring these files into the cache, in one fetch for each repository. If any is needed, so are the `likely`."""
        needed = self._unfetched(paths)
        if not needed:
            return
        by_root: dict[str, list[str]] = {}
        for sha, path in (self._unfetched(likely) | needed).items():
            by_root.setdefault(self.root_of(path), []).append(sha)

        def fetch_from(root: str) -> None:
            try:
                self.commits[root].fetch(by_root[root])
            except Failure as failure:
                if not (root or self.label):  # the source's own repository
                    raise
                self.fetcher.totals.check()
                self.fetcher.failed_blobs |= dict.fromkeys(self.fetcher.blobs.missing(by_root[root]), failure.problem)
            if root:  # there may be more submodules than a process may have files open
                self.commits[root].close()

        self.fetcher.each(fetch_from, list(by_root))

    def fetch_lfs(self, paths: Iterable[str]) -> None:
        """Of these fetched files, bring in those that LFS stores. One that cannot be had stays a pointer."""
        blobs = self.fetcher.blobs
        if not blobs.pointers:
            return
        by_root: dict[str, list[str]] = {}
        for path in dict.fromkeys(paths):
            pointer = blobs.pointers.get(self.listing[path][1])
            if pointer and self.fetcher.may_fetch(self.label + path) and blobs.missing([pointer.oid]):
                by_root.setdefault(self.root_of(path), []).append(path)
        for root, wanted in by_root.items():
            address = self.commits[root].address
            self.fetcher.require_network_for(address.url)
            from reconciler.sources.git.lfs import fetch_files

            pointers = {self.label + path: blobs.pointers[self.listing[path][1]] for path in wanted}
            try:
                fetch_files(self.fetcher, address, self._text_in(root, ".lfsconfig"), pointers)
            except Unreadable as unreadable:
                self.fetcher.missing |= dict.fromkeys(pointers, unreadable.problem)

    def size(self, path: str) -> int:
        """Of a fetched file. For an LFS file that is wanted, it is the size that its pointer states."""
        _, sha = self.listing[path]
        pointer = self.fetcher.blobs.pointers.get(sha)
        is_wanted = pointer and self.fetcher.may_fetch(self.label + path)
        return pointer.size if pointer and is_wanted else self.fetcher.blobs.size(sha)

    def file(self, path: str) -> File:
        """A file that `fetch` and `fetch_lfs` have been asked for."""
        mode, sha = self.listing[path]
        pointer = self.fetcher.blobs.pointers.get(sha)
        if pointer and self.label + path not in self.fetcher.missing:
            sha = pointer.oid
        return self.fetcher.blobs.file(sha, executable=bool(mode & stat.S_IXUSR))

    def read(self, path: str, likely: Iterable[str] = ()) -> bytes:
        """What git itself holds for a file or a link."""
        self.fetch([path], likely)
        self.require([path])
        _, sha = self.listing[path]
        self.fetcher.totals.bytes_used += self.fetcher.blobs.size(sha)
        return content_of(self.fetcher.blobs.file(sha, executable=False))
