"""The skills of one commit, through a cache of listings and blobs.

Blobs are stored under their git ids and checked on each read, so a damaged cache is only a miss.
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
from reconciler.disk import check_skill_size, read
from reconciler.errors import Failure
from reconciler.formats.frontmatter import read_head
from reconciler.manifest.lock import Pin, content_hash
from reconciler.model import SKILL_FILE, File, Skill, file_digest
from reconciler.sources import NotCached, Offer, Request
from reconciler.sources.finder import by_name, skill_folders
from reconciler.sources.git.address import Address, parse_address

if TYPE_CHECKING:
    from reconciler.sources.git.remote import Listing, Remote

_UNSAFE_STEP = re.compile(
    r"\.{0,2}|\.git[. ]*|git~1|.*[\\\x00-\x1f].*" + (r"|.*:.*" if os.name == "nt" else ""), re.I | re.S
)


def matching_pin(address: Address, name: str, request_pins: "dict[str, Pin]") -> tuple[Address, Pin | None]:
    """The pin for this repository and ref. One under another name serves a source that was renamed."""
    own = [request_pins[name]] if name in request_pins else request_pins.values()
    for pin in own:
        split = address.split(pin["ref"] or "") if address.tree else address
        if split and (split.url, split.ref) == (pin["address"], pin["ref"]):
            return split, pin
    return address, None


def pinned_offer(request: Request) -> Offer:
    parsed = parse_address(request.source.address)
    assert parsed
    address, pin = matching_pin(parsed, request.source.name, dict(request.pins))
    with closing(_Checkout(request, address, pin["commit"] if pin else None)) as checkout:
        offer = checkout.offer()
    for name, locked in pin["skills"].items() if pin else ():
        found = offer.pin["skills"].get(name) if offer.pin else None
        if found and found["path"] == locked["path"] and found["hash"] != locked["hash"]:
            hint = f"If the lock was not tampered with, review `skillmcp update {request.source.name} --diff`."
            raise Failure(f"the content of {name} does not match the lock", hint=hint)
    return offer


class _Checkout:
    def __init__(self, request: Request, address: Address, commit: str | None) -> None:
        self.request, self.address, self.commit = request, address, commit or ""
        self.cache = os.path.join(request.machine.cache, "git")
        self._remote: Remote | None = None
        self._blobs: dict[str, tuple[str, int]] = {}
        """The digest and size of each blob that is in the cache."""
        self.files: Listing = {}
        self.paths: list[str] = []

    def close(self) -> None:
        if self._remote:
            self._remote.close()

    @property
    def remote(self) -> "Remote":
        if not self._remote:
            if not self.request.online:
                raise NotCached
            from reconciler.sources.git.remote import Remote

            self._remote = Remote(self.address.url, self.request.machine)
        return self._remote

    def _list(self) -> "Listing":
        if self.commit:
            with suppress(ValueError):
                return dict(json.loads(read(os.path.join(self.cache, f"{self.commit}.json")) or b""))
        self.address, self.commit = self.remote.commit(self.address, self.commit or None)
        files = self.remote.listing(self.commit)
        store(os.path.join(self.cache, f"{self.commit}.json"), json.dumps(files).encode())
        return files

    def _blob_path(self, path: str) -> str:
        return os.path.join(self.cache, "blobs", self.files[path][1])

    def _load(self, paths: Iterable[str]) -> None:
        """Bring the blobs of these files into the cache, in one fetch."""
        missing = {}
        for path in paths:
            if (sha := self.files[path][1]) not in self._blobs:
                data = read(self._blob_path(path))
                if data is not None and hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest() == sha:
                    self._blobs[sha] = file_digest(data), len(data)
                else:
                    missing[sha] = path
        total = 0
        for sha, data in self.remote.blobs(self.commit, missing) if missing else ():
            check_skill_size(self.address.url, 0, len(data))
            check_skill_size(self.address.url, 0, (total := total + len(data)) // 4)
            store(self._blob_path(missing[sha]), data)
            self._blobs[sha] = file_digest(data), len(data)

    def _under(self, folder: str) -> list[str]:
        if not folder:
            return self.paths
        return self.paths[bisect_left(self.paths, folder + "/") : bisect_left(self.paths, folder + "0")]

    def _subfolders(self, folder: str) -> Iterable[str]:
        rests = (path[len(folder) + bool(folder) :].partition("/") for path in self._under(folder))
        return dict.fromkeys(name for name, slash, _ in rests if slash)

    def offer(self) -> Offer:
        self.files = self._list()
        self.paths = sorted(self.files)
        top = self.address.folder.strip("/")
        if top and not self._under(top):
            raise Failure(f"{self.address.url} has no folder {top!r}", hint="Check the address.")

        def full(path: str) -> str:
            return posixpath.join(top, path).rstrip("/")

        places = list(
            skill_folders(
                lambda path: posixpath.join(full(path), SKILL_FILE) in self.files, lambda p: self._subfolders(full(p))
            )
        )
        # If globs take every skill, their files can come in the same fetch as their names.
        everything = self.request.chooses("*", True) and len(self.paths) < 5000
        heads = [posixpath.join(full(place), SKILL_FILE) for place in places]
        self._load([path for place in places for path in self._under(full(place))] if everything else heads)
        offer = by_name({place: self._skill(full(place)) for place in places})
        chosen = [
            s for name, s in sorted(offer.skills.items()) if self.request.chooses(name, name not in offer.unlisted)
        ]
        for skill in chosen:
            check_skill_size(skill.file, len(self._under(skill.entry)), 0)
        self._load(path for skill in chosen for path in self._under(skill.entry))
        locked = {}
        for skill in chosen:
            with suppress(Failure):  # an unsafe skill is refused if it is ever installed
                locked[skill.head.name] = {"path": skill.entry or ".", "hash": content_hash(self._files(skill.entry))}
        pin = {"address": self.address.url, "ref": self.address.ref, "commit": self.commit, "skills": locked}
        return offer._replace(pin=pin)

    def _skill(self, folder: str) -> Skill:
        path = posixpath.join(folder, SKILL_FILE)
        where = f"{self.address.url}/{path}"
        with suppress(Failure):
            path = self._follow(folder, path)
        path = path if path in self.files else posixpath.join(folder, SKILL_FILE)
        self._load([path])
        head = read_head(read(self._blob_path(path)) or b"", where, posixpath.basename(folder) or self.address.name)
        return Skill(head, folder, where, None, self.request.source.name, partial(self._files, folder))

    def _follow(self, folder: str, path: str) -> str:
        """Where a path leads, provided that is inside the skill. Links are never created on disk."""
        link = path
        for _ in range(20):
            if path not in self.files or not stat.S_ISLNK(self.files[path][0]):
                return path
            self._load([path])
            target = (read(self._blob_path(path)) or b"").decode(errors="replace")
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
            if path.startswith(("/", "../")) or path in (".", "..") or not path.startswith(folder and folder + "/"):
                break
        raise self._unsafe(link, "this link leads out of the skill, or round in a loop")

    def _unsafe(self, path: str, why: str) -> Failure:
        return Failure(why, f"{self.address.url}/{path}", hint="Switch the skill off in the manifest.")

    def _expand(self, folder: str, inside: str, depth: int = 0) -> Iterator[tuple[str, str]]:
        """The name and the path of each file in `inside`, with links replaced by what they lead to."""
        for path in self._under(inside):
            name, target = path[len(inside) + bool(inside) :], self._follow(folder, path)
            if any(map(_UNSAFE_STEP.fullmatch, name.split("/"))) or (depth > 4 and target != path):
                raise self._unsafe(path, "this path is not safe to write")
            if target in self.files:
                yield name, target
            else:
                yield from ((f"{name}/{rest}", file) for rest, file in self._expand(folder, target, depth + 1))

    def _files(self, folder: str) -> dict[str, File]:
        files, size = {}, 0
        for name, path in self._expand(folder, folder):
            mode, sha = self.files[path]
            digest, length = self._blobs[sha]
            files[name] = File(digest + "x" * bool(mode & 0o100), self._blob_path(path))
            check_skill_size(f"{self.address.url}/{folder}", len(files), size := size + length)
        return files
