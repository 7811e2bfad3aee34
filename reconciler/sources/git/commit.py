"""The commits of one source, read from the cache and fetched where the cache lacks something."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from reconciler.core.problems import Code, Failure, Problem
from reconciler.manifest.lockfile import PIN_FORMAT, Pin
from reconciler.sources.git.address import Address
from reconciler.sources.git.cache import Blobs, Listing, Listings
from reconciler.sources.git.limits import Totals
from reconciler.sources.kind import NotCached, SourceRequest

if TYPE_CHECKING:
    from reconciler.sources.git.remote import Remote

T = TypeVar("T")
_OLD_PIN = Problem(Code.OUTDATED_LOCK, "the pin was made before skillmcp fetched submodules and LFS files")
_WAS_MISSING = Problem(Code.LEFT_OUT, "fetching failed when the pin was made")


class PinRules(NamedTuple):
    """How much of a commit one format of pin takes in. An old pin keeps installing what it did when it was made."""

    format: int | None
    fetches_parts: bool
    """Submodules, LFS files and plugins."""
    follows_all_links: bool
    """Otherwise only those that stay inside their skill."""
    finds_nested_skills: bool
    """Those beside a SKILL.md at the top, inside another skill, or below the usual depth."""


_CURRENT = PinRules(PIN_FORMAT, fetches_parts=True, follows_all_links=True, finds_nested_skills=True)
_FIRST = PinRules(None, fetches_parts=False, follows_all_links=False, finds_nested_skills=False)


def rules_of(pin: Pin | None) -> PinRules:
    return _CURRENT if pin is None or "format" in pin else _FIRST


class Fetcher:
    """What the repositories of one source share: the cache, the limits, and the list of what is left out."""

    def __init__(self, request: SourceRequest, locked: Pin | None) -> None:
        self.request = request
        self.rules = rules_of(locked)
        self.listings = Listings(request.machine, needs_submodules=self.rules.fetches_parts)
        self.blobs = Blobs(request.machine)
        self.totals = Totals()
        self.missing: dict[str, Problem] = {}
        """Why each submodule, LFS file or plugin is left out, by its path."""
        self.failed_blobs: dict[str, Problem] = {}
        """Why each content that was asked for is not in the cache, by its id."""
        self.unreadable: dict[str, Problem] = {}
        """The same for the files that turned out to be needed, by path. It does not depend on what else was fetched."""
        self.was_unreadable = frozenset(locked.get("unreadable", ()) if locked else ())
        self._was_missing = frozenset(locked.get("missing", ()) if locked else ())

    def may_fetch(self, path: str) -> bool:
        """What a pin leaves out stays out, so that every machine installs the same, and none asks again."""
        if not self.rules.fetches_parts:
            self.missing[path] = _OLD_PIN
        elif path in self._was_missing:
            self.missing[path] = _WAS_MISSING
        return path not in self.missing

    def attempt(self, paths: Iterable[str], fetch: Callable[[str], None]) -> None:
        """Fetch each submodule or plugin. One that fails is left out."""

        def guarded(path: str) -> None:
            try:
                fetch(path)
            except Failure as failure:
                self.missing[path] = failure.problem
                for causes in (self.missing, self.unreadable):
                    for inside in [part for part in list(causes) if part.startswith(f"{path}/")]:
                        del causes[inside]
            self.totals.check()

        wanted = list(filter(self.may_fetch, paths))
        self.totals.add(repositories=len(wanted))
        self.each(guarded, wanted)

    def each(self, fetch: Callable[[T], None], items: Sequence[T]) -> None:
        """Side by side, if that may use the network."""
        if self.request.online and len(items) > 1:
            from reconciler.core.threads import side_by_side

            side_by_side(fetch, items)
        else:
            for item in items:
                fetch(item)

    def require_network_for(self, url: str) -> None:
        """Reading a file:// repository is no use of the network."""
        if not (self.request.online or url.startswith("file://")):
            raise NotCached


class Commit:
    """One commit of one repository. It has no files until `load_listing`."""

    def __init__(self, fetcher: Fetcher, address: Address) -> None:
        self.address = address
        self.id = ""
        self.listing: Listing = {}
        self._fetcher = fetcher
        self._remote: Remote | None = None

    def close(self) -> None:
        """A later fetch connects again."""
        if self._remote:
            self._remote.close()
            self._remote = None

    def _connected(self) -> "Remote":
        if not self._remote:
            self._fetcher.require_network_for(self.address.url)
            from reconciler.sources.git.remote import Remote

            self._remote = Remote(self.address, self._fetcher.request.machine)
        return self._remote

    def load_listing(self, pinned: str | None) -> None:
        """Become the pinned commit, or else the one that the address names now. That settles the address's ref."""
        listings = self._fetcher.listings
        if pinned and pinned in listings:
            self.id = pinned
        else:
            self.address, self.id = self._connected().commit(self.address, pinned, listings)
        listing = listings.get(self.id)
        if listing is None:
            listing = self._connected().listing(self.id)
            listings.add(self.id, listing)
        self.listing = listing
        self._fetcher.totals.add(listed=len(listing))

    def fetch(self, shas: Sequence[str]) -> None:
        """Bring these contents into the cache, in one fetch. One that cannot be had does not stop the others."""
        for sha, found in self._connected().blobs(self.id, shas):
            if isinstance(found, Problem):
                self._fetcher.failed_blobs[sha] = found
            else:
                self._fetcher.totals.add(fetched_bytes=len(found))
                self._fetcher.blobs.add(sha, found)

    def where(self, path: str) -> str:
        """A path for messages. It names the commit, since two refs hold different skills at one path."""
        shown = path if path.isprintable() else ascii(path)
        return f"{self.address.url}#{self.id[:12]}/{shown}"
