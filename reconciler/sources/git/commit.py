"""One commit of a source, read from the cache and fetched where the cache lacks something."""

import stat
from bisect import bisect_left
from collections.abc import Iterable
from typing import TYPE_CHECKING

from reconciler.core.skills import File
from reconciler.disk.skill_files import content_of
from reconciler.sources.git.address import Address
from reconciler.sources.git.cache import Blobs, Listing, Listings
from reconciler.sources.kind import NotCached, SourceRequest

if TYPE_CHECKING:
    from reconciler.sources.git.remote import Remote


class Commit:
    """The files of a commit, by their paths from the top of the repository. It has none until `load_listing`."""

    def __init__(self, request: SourceRequest, address: Address) -> None:
        self.address = address
        self.id = ""
        self.listing: Listing = {}
        self.bytes_used = 0
        """The sizes of the files handed out. One blob can stand for any number of files, so each use counts."""
        self._request = request
        self._blobs = Blobs(request.machine)
        self._sorted_paths: list[str] = []
        self._remote: Remote | None = None

    def close(self) -> None:
        if self._remote:
            self._remote.close()

    def _connected(self) -> "Remote":
        if not self._remote:
            # Reading a file:// repository is no use of the network.
            if not (self._request.online or self.address.url.startswith("file://")):
                raise NotCached
            from reconciler.sources.git.remote import Remote

            self._remote = Remote(self.address, self._request.machine)
        return self._remote

    def load_listing(self, pinned: str | None) -> None:
        """Become the pinned commit, or else the one that the address names now. That settles the address's ref."""
        listings = Listings(self._request.machine)
        if pinned and pinned in listings:
            self.id = pinned
        else:
            self.address, self.id = self._connected().commit(self.address, pinned, listings)
        listing = listings.get(self.id)
        if listing is None:
            listing = self._connected().listing(self.id)
            listings.add(self.id, listing)
        self.listing = listing
        self._sorted_paths = sorted(listing)

    def paths_under(self, folder: str) -> list[str]:
        """The files at any depth in a folder. "" is the top."""
        if not folder:
            return self._sorted_paths
        start = bisect_left(self._sorted_paths, folder + "/")
        end = bisect_left(self._sorted_paths, folder + "0")  # the character after the slash
        return self._sorted_paths[start:end]

    def is_link(self, path: str) -> bool:
        if path not in self.listing:
            return False
        mode, _ = self.listing[path]
        return stat.S_ISLNK(mode)

    def where(self, path: str) -> str:
        """A path for messages. It names the commit, since two refs hold different skills at one path."""
        shown = path if path.isprintable() else ascii(path)
        return f"{self.address.url}#{self.id[:12]}/{shown}"

    def missing_blobs(self, paths: Iterable[str]) -> list[str]:
        """The ids of these files' contents that the cache lacks."""
        return self._blobs.missing(self.listing[path][1] for path in paths)

    def fetch(self, paths: Iterable[str], likely: Iterable[str] = ()) -> None:
        """Bring these files into the cache, in one fetch. If one is needed, the `likely` ones come along."""
        needed = self.missing_blobs(paths)
        if not needed:
            return
        shas = list(dict.fromkeys(needed + self.missing_blobs(likely)))
        for sha, data in self._connected().blobs(self.id, shas):
            self._blobs.add(sha, data)

    def use(self, path: str) -> tuple[File, int]:
        """A file that has been fetched, and its size, which is added to `bytes_used`."""
        mode, sha = self.listing[path]
        size = self._blobs.size(sha)
        self.bytes_used += size
        return self._blobs.file(sha, executable=bool(mode & stat.S_IXUSR)), size

    def read(self, path: str) -> bytes:
        self.fetch([path])
        file, _ = self.use(path)
        return content_of(file)
