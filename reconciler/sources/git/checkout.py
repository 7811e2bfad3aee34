"""The skills of one commit, through a cache of listings and blobs.

Each is checked against its hash when it is read, so a damaged cache is only a miss.
"""

import hashlib
import json
import os
import posixpath
import re
import stat
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING

from reconciler.cache import store
from reconciler.core.digests import file_digest, sha256
from reconciler.core.problems import Code, Failure
from reconciler.core.skills import SKILL_FILE, File, Skill, SkillMetadata
from reconciler.disk import MAX_SKILL_FILES, check_skill_size, content_of, read
from reconciler.formats.frontmatter import read_head
from reconciler.manifest.lock import Pin, Pins, content_hash
from reconciler.sources import NotCached, Offer, Request
from reconciler.sources.finder import by_name, is_sample, skill_folders
from reconciler.sources.git import Listing, check_totals
from reconciler.sources.git.address import Address, parse_address

if TYPE_CHECKING:
    from reconciler.sources.git.remote import Remote

# macOS ignores the joiners and direction marks in a name, so they could spell `.git`.
_UNSAFE_LETTERS = r"\\\x00-\x1f\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff\ufffd" + ":" * (os.name == "nt")
_UNSAFE_STEP = re.compile(rf"[. ]*|\.git[. ]*|git~1|.*[{_UNSAFE_LETTERS}].*|.{{256,}}", re.I | re.S)
_MAX_LINKS = 20


class _Unsafe(Failure):
    """A skill that is refused if it is ever installed."""


def matching_pin(address: Address, pins: Pins) -> tuple[Address, Pin | None]:
    """The first pin for this repository and ref, and the address with its ref known."""
    for pin in pins.values():
        split = address.split(pin["ref"] or "") if address.tree else address
        if split and (split.url, split.ref) == (pin["address"], pin["ref"]):
            return split, pin
    return address, None


def pinned_offer(request: Request) -> Offer:
    parsed = parse_address(request.source.address)
    assert parsed
    address, pin = matching_pin(parsed, request.pins)
    with closing(_Checkout(request, address, pin["commit"] if pin else None)) as checkout:
        offer = checkout.offer()
    for name, locked in pin["skills"].items() if pin else ():
        found = offer.pin["skills"].get(name) if offer.pin else None
        # At another path it is another skill, which a change to the address's folder has picked.
        differs = found and found["path"] == locked["path"] and found["hash"] != locked["hash"]
        if differs or posixpath.normpath(f"{locked['path']}/{SKILL_FILE}") not in checkout.files:
            hint = f"If the lock was not tampered with, review `skillmcp update {request.source.name} --diff`."
            raise Failure(Code.UNREACHABLE, f"the content of {name} does not match the lock", hint=hint)
    return offer


class _Listings:
    """The cached listing of each commit."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.known: dict[str, Listing] = {}

    def __contains__(self, commit: object) -> bool:
        if isinstance(commit, str) and commit not in self.known and re.fullmatch("[0-9a-f]{40}", commit):
            checksum, _, text = (read(os.path.join(self.folder, commit)) or b"").partition(b"\n")
            if checksum == sha256(text).encode():
                self.known[commit] = json.loads(text)
        return commit in self.known

    def add(self, commit: str, files: Listing) -> None:
        self.known[commit], text = files, json.dumps(files).encode()
        store(os.path.join(self.folder, commit), b"%b\n%b" % (sha256(text).encode(), text))


class _Checkout:
    def __init__(self, request: Request, address: Address, pinned: str | None) -> None:
        self.request, self.address, self.pinned = request, address, pinned
        self.cache = os.path.join(request.machine.cache, "git")
        self.commit = ""
        self.files: Listing = {}
        self.paths: list[str] = []
        self._remote: Remote | None = None
        self._blobs: dict[str, tuple[str, int]] = {}
        """The digest and size of each blob that is in the cache."""
        self._contents: dict[str, dict[str, File]] = {}
        self._total_files = self._total_bytes = 0
        """A few objects can stand for any number of files, so these count each use."""

    def close(self) -> None:
        if self._remote:
            self._remote.close()

    @property
    def remote(self) -> "Remote":
        if not self._remote:
            # Reading a file:// repository is no use of the network.
            if not (self.request.online or self.address.url.startswith("file://")):
                raise NotCached
            from reconciler.sources.git.remote import Remote

            self._remote = Remote(self.address, self.request.machine)
        return self._remote

    def _list(self) -> None:
        listings = _Listings(os.path.join(self.cache, "listings"))
        self.commit = self.pinned or ""
        if self.commit not in listings:
            self.address, self.commit = self.remote.commit(self.address, self.pinned, listings)
        if self.commit not in listings:
            listings.add(self.commit, self.remote.listing(self.commit))
        self.files = listings.known[self.commit]
        self.paths = sorted(self.files)

    def _blob_path(self, sha: str) -> str:
        return os.path.join(self.cache, "blobs", sha)

    def _missing(self, paths: Iterable[str]) -> list[str]:
        """The blobs of these files that the cache lacks."""
        shas = [sha for sha in dict.fromkeys(self.files[path][1] for path in paths) if sha not in self._blobs]
        for sha in shas:
            data = read(self._blob_path(sha))
            if data is not None and hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest() == sha:
                self._blobs[sha] = file_digest(data), len(data)
        return [sha for sha in shas if sha not in self._blobs]

    def _load(self, paths: Iterable[str], likely: Iterable[str] = ()) -> None:
        """Bring these files into the cache, in one fetch. If one is needed, the `likely` ones come along."""
        if missing := self._missing(paths):
            for sha, data in self.remote.blobs(self.commit, dict.fromkeys(missing + self._missing(likely))):
                store(self._blob_path(sha), data)
                self._blobs[sha] = file_digest(data), len(data)

    def _file(self, path: str) -> File:
        mode, sha = self.files[path]
        digest, size = self._blobs[sha]
        self._total_bytes += size
        return File(digest + "x" * bool(mode & 0o100), self._blob_path(sha))

    def _read(self, path: str) -> bytes:
        self._load([path])
        return content_of(self._file(path))

    def _under(self, folder: str) -> list[str]:
        if not folder:
            return self.paths
        return self.paths[bisect_left(self.paths, folder + "/") : bisect_left(self.paths, folder + "0")]

    def _subfolders(self, folder: str) -> Iterable[str]:
        """A skill without a valid name goes by its folder's, so that must be safe to write."""
        rests = (path[len(folder) + bool(folder) :].partition("/") for path in self._under(folder))
        names = dict.fromkeys(name for name, slash, _ in rests if slash)
        return [name for name in names if not _UNSAFE_STEP.fullmatch(name)]

    def _paths_in(self, folders: Iterable[str]) -> Iterator[str]:
        """Nothing is fetched for a skill that is over the limit."""
        for paths in map(self._under, folders):
            yield from paths if len(paths) <= MAX_SKILL_FILES else ()

    def _name_of(self, folder: str) -> str:
        return posixpath.basename(folder) or self.address.name

    def _find(self) -> dict[str, str]:
        """Each skill's folder in the repository, by its path from the folder that the address names."""
        top = self.address.folder.strip("/")
        if top and not self._under(top):
            raise Failure(Code.UNREACHABLE, f"{self.address.url} has no folder {top!r}", hint="Check the address.")

        def full(place: str) -> str:
            return posixpath.join(top, place).rstrip("/")

        def is_skill(place: str) -> bool:
            return posixpath.join(full(place), SKILL_FILE) in self.files

        return {place: full(place) for place in skill_folders(is_skill, lambda place: self._subfolders(full(place)))}

    def offer(self) -> Offer:
        self._list()
        folders, chooses = self._find(), self.request.chooses
        # Most folders bear their skill's name, which saves a second fetch.
        likely = (folder for place, folder in folders.items() if chooses(self._name_of(folder), not is_sample(place)))
        self._load((posixpath.join(folder, SKILL_FILE) for folder in folders.values()), self._paths_in(likely))
        offer = by_name({place: self._skill(folder) for place, folder in folders.items()}, self._text_id)
        chosen = {name: s.path for name, s in offer.skills.items() if chooses(name, name not in offer.unlisted)}
        self._load(self._paths_in(chosen.values()))
        locked = {}
        for name, folder in chosen.items():
            with suppress(Failure):  # it is raised again if the skill is ever installed
                locked[name] = {"path": folder or ".", "hash": content_hash(self._files(folder))}
            check_totals(files=self._total_files, size=self._total_bytes)
        pin = {"address": self.address.url, "ref": self.address.ref, "commit": self.commit, "skills": locked}
        return offer._replace(pin=pin)

    def _skill(self, folder: str) -> Skill:
        path = posixpath.join(folder, SKILL_FILE)
        where = self._where(path)
        try:
            target = self._follow(folder, path)
            head = read_head(self._read(target) if target in self.files else b"", where, self._name_of(folder))
        except _Unsafe as unsafe:
            head = SkillMetadata(self._name_of(folder), problem=unsafe.problem)
        check_totals(size=self._total_bytes)
        return Skill(head, folder, where, None, self.request.source.name, partial(self._files, folder))

    def _text_id(self, skill: Skill) -> object:
        return self.files.get(self._follow(skill.path, posixpath.join(skill.path, SKILL_FILE)))

    def _where(self, path: str) -> str:
        """With the commit, since two refs of one repository hold different skills at one path."""
        return f"{self.address.url}#{self.commit[:12]}/{path if path.isprintable() else ascii(path)}"

    def _unsafe(self, path: str, why: str) -> Failure:
        return _Unsafe(Code.UNREACHABLE, why, self._where(path), hint="Switch the skill off in the manifest.")

    def _follow(self, folder: str, path: str) -> str:
        """Where a path leads, provided that is inside the skill. Links are never created on disk."""
        if not stat.S_ISLNK(self.files[path][0]):
            return path
        place, _, name = path.rpartition("/")
        steps, links = [name], 0
        while steps and links <= _MAX_LINKS:
            place = posixpath.normpath(posixpath.join(place, steps.pop(0)))
            if place in self.files and stat.S_ISLNK(self.files[place][0]):
                target = self._read(place)[:4096].decode(errors="replace")
                place, links = "/" if target.startswith("/") else posixpath.dirname(place), links + 1
                steps[:0] = target.split("/")
        if steps or place.split("/")[0] in ("", ".", "..") or not place.startswith(folder and folder + "/"):
            raise self._unsafe(path, "this link leads out of the skill, or round in a loop")
        return place

    def _expand(self, folder: str, inside: str, depth: int = 0) -> Iterator[tuple[str, str]]:
        """The name and the path of each file in `inside`, with links replaced by what they lead to."""
        for path in self._under(inside):
            name = path[len(inside) + bool(inside) :]
            if any(map(_UNSAFE_STEP.fullmatch, name.split("/"))):
                raise self._unsafe(path, "this path is not safe to write")
            if not (below := self._under(target := self._follow(folder, path))):
                yield name, target
            elif depth > 4 or path in below:
                raise self._unsafe(path, "this link leads round in a loop")
            else:
                yield from ((f"{name}/{rest}", file) for rest, file in self._expand(folder, target, depth + 1))

    def _files(self, folder: str) -> dict[str, File]:
        if folder not in self._contents:
            where, paths = self._where(folder), self._under(folder)
            check_skill_size(where, len(paths), 0)
            if self._missing(paths):
                raise Failure(
                    Code.UNREACHABLE, "the skill's files have not been fetched", where, hint="Add it to the manifest."
                )
            files, size = {}, 0
            for count, (name, path) in enumerate(self._expand(folder, folder), 1):
                self._total_files += 1
                if path in self.files:  # a link may lead nowhere
                    files[name] = self._file(path)
                    size += self._blobs[self.files[path][1]][1]
                check_skill_size(where, count, size)
            self._contents[folder] = files
        return self._contents[folder]
