"""The skills that a git source offers, and the pin that records them."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from functools import partial

from reconciler.core.problems import Code, Failure, Fix
from reconciler.core.skills import SKILL_FILE, File, Skill, SkillMetadata
from reconciler.disk.skill_files import MAX_SKILL_FILES, check_skill_size
from reconciler.formats.frontmatter import read_metadata
from reconciler.manifest.lockfile import Pin, Pins, content_hash
from reconciler.sources.finder import by_name, is_sample, skill_folders
from reconciler.sources.git.address import Address, parse_address
from reconciler.sources.git.commit import Commit
from reconciler.sources.git.limits import check_totals
from reconciler.sources.git.paths import UnsafePath, follow_links, safe_subfolders, skill_paths
from reconciler.sources.kind import Offer, SourceRequest


def matching_pin(address: Address, pins: Pins) -> tuple[Address, Pin | None]:
    """The first pin for this repository and ref, and the address with its ref known."""
    for pin in pins.values():
        reading = address.split(pin["ref"] or "") if address.tree else address
        if reading and reading.url == pin["address"] and reading.ref == pin["ref"]:
            return reading, pin
    return address, None


def pinned_offer(request: SourceRequest) -> Offer:
    """The skills of the pinned commit, or of the newest if the source has no pin yet."""
    parsed = parse_address(request.source.address)
    assert parsed
    address, locked = matching_pin(parsed, request.pins)
    with closing(Commit(request, address)) as commit:
        commit.load_listing(locked["commit"] if locked else None)
        checkout = _Checkout(request, commit)
        offer = checkout.offer()
        pin = checkout.pin(offer)
    if locked:
        _check_against_lock(request.source.name, commit, pin, locked)
    return offer._replace(pin=pin)


def _check_against_lock(source: str, commit: Commit, found: Pin, locked: Pin) -> None:
    for name, was in locked["skills"].items():
        now = found["skills"].get(name)
        # At another path it is another skill, which a change to the address's folder has picked.
        differs = now is not None and now["path"] == was["path"] and now["hash"] != was["hash"]
        is_gone = posixpath.normpath(f"{was['path']}/{SKILL_FILE}") not in commit.listing
        if differs or is_gone:
            message = f"the content of {name} does not match the lock"
            raise Failure(Code.INVALID_LOCK, message, remedies=[Fix.REVIEW_UPDATE.of(source)])


class _Checkout:
    """The skills of one commit. A skill is known by its folder, as a path from the top of the repository."""

    def __init__(self, request: SourceRequest, commit: Commit) -> None:
        self._request = request
        self._commit = commit
        self._files_by_folder: dict[str, dict[str, File]] = {}
        self._files_used = 0
        """A few links can stand for any number of files, so each use counts."""

    def offer(self) -> Offer:
        """Every skill. Of its files, only the SKILL.md is sure to have been fetched."""
        folders = self._find_skills()
        # Most folders bear their skill's name, which saves a second fetch.
        likely_chosen = (
            folder
            for place, folder in folders.items()
            if self._request.chooses(self._folder_name(folder), not is_sample(place))
        )
        self._commit.fetch(map(_skill_file, folders.values()), likely=self._paths_to_fetch(likely_chosen))
        return by_name({place: self._skill(folder) for place, folder in folders.items()}, self._text_id)

    def pin(self, offer: Offer) -> Pin:
        """Fetch the files of the chosen skills, and record what they hold."""
        folders = {
            name: skill.path
            for name, skill in offer.skills.items()
            if self._request.chooses(name, name not in offer.unlisted)
        }
        self._commit.fetch(self._paths_to_fetch(folders.values()))
        hashes = self._content_hashes(folders)
        return {
            "address": self._commit.address.url,
            "ref": self._commit.address.ref,
            "commit": self._commit.id,
            "skills": {name: {"path": folders[name] or ".", "hash": hashes[name]} for name in hashes},
        }

    def _content_hashes(self, folders: Mapping[str, str]) -> dict[str, str]:
        hashes = {}
        for name, folder in folders.items():
            with suppress(Failure):  # it is raised again if the skill is ever installed
                hashes[name] = content_hash(self._files(folder))
            check_totals(files=self._files_used, size=self._commit.bytes_used)
        return hashes

    def _find_skills(self) -> dict[str, str]:
        """Each skill's folder, by its place: its path from the folder that the address names."""
        commit = self._commit
        top = commit.address.folder.strip("/")
        if top and not commit.paths_under(top):
            raise Failure(Code.NOT_FOUND, f"{commit.address.url} has no folder {top!r}", hint="Check the address.")

        def folder_at(place: str) -> str:
            return posixpath.join(top, place).rstrip("/")

        def is_skill(place: str) -> bool:
            return _skill_file(folder_at(place)) in commit.listing

        def subfolders(place: str) -> list[str]:
            return safe_subfolders(commit, folder_at(place))

        return {place: folder_at(place) for place in skill_folders(is_skill, subfolders)}

    def _paths_to_fetch(self, folders: Iterable[str]) -> Iterator[str]:
        """The files of these skills, except those of a skill that is over the limit."""
        for folder in folders:
            paths = self._commit.paths_under(folder)
            if len(paths) <= MAX_SKILL_FILES:
                yield from paths

    def _folder_name(self, folder: str) -> str:
        return posixpath.basename(folder) or self._commit.address.name

    def _skill(self, folder: str) -> Skill:
        commit = self._commit
        path = _skill_file(folder)
        where = commit.where(path)
        try:
            target = follow_links(commit, folder, path)
            text = commit.read(target) if target in commit.listing else b""
            metadata = read_metadata(text, where, self._folder_name(folder))
        except UnsafePath as unsafe:
            metadata = SkillMetadata(self._folder_name(folder), problem=unsafe.problem)
        check_totals(size=commit.bytes_used)
        source = self._request.source.name
        return Skill(metadata=metadata, path=folder, file=where, source=source, listed=partial(self._files, folder))

    def _text_id(self, skill: Skill) -> object:
        """A value that is equal for two skills if their SKILL.md are."""
        return self._commit.listing.get(follow_links(self._commit, skill.path, _skill_file(skill.path)))

    def _files(self, folder: str) -> dict[str, File]:
        if folder not in self._files_by_folder:
            self._files_by_folder[folder] = self._collect_files(folder)
        return self._files_by_folder[folder]

    def _collect_files(self, folder: str) -> dict[str, File]:
        commit = self._commit
        where = commit.where(folder)
        paths = commit.paths_under(folder)
        check_skill_size(where, len(paths), 0)
        if commit.missing_blobs(paths):
            hint = "Add it to the manifest."
            raise Failure(Code.NOT_ON_THIS_MACHINE, "the skill's files have not been fetched", where, hint=hint)
        files = {}
        skill_size = 0
        for count, (name, path) in enumerate(skill_paths(commit, folder), 1):
            self._files_used += 1
            if path in commit.listing:  # a link may lead nowhere
                files[name], size = commit.use(path)
                skill_size += size
            check_skill_size(where, count, skill_size)
        return files


def _skill_file(folder: str) -> str:
    return posixpath.join(folder, SKILL_FILE)
