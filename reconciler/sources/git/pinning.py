"""The skills that a git source offers, and the pin that records them."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from reconciler.core.problems import Code, Failure, Fix, Problem
from reconciler.core.skills import SKILL_FILE, Skill
from reconciler.manifest.lockfile import LockedPlugin, LockedSkill, Pin, Pins, content_hash
from reconciler.sources.finder import MARKETPLACE, by_name, names_other_repositories
from reconciler.sources.git.address import Address, parse_address
from reconciler.sources.git.checkout import Checkout
from reconciler.sources.git.commit import Commit, Fetcher
from reconciler.sources.git.paths import prefix_of, real_path
from reconciler.sources.git.worktree import Worktree
from reconciler.sources.kind import MissingPart, Offer, SourceRequest

if TYPE_CHECKING:
    from reconciler.sources.git.marketplace import Plugin

_PLUGIN = "plugin:"
"""With a plugin's name, it starts the paths of that plugin's skills."""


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
    offer, has_searched = _read(request, address, locked)
    if has_searched and request.only is not None and offer.pin:
        # The pin keeps only what the next plan will open, now that it knows where the named skills are.
        causes = {part.path: part.cause for part in (*offer.missing, *offer.unreadable)}
        offer, _ = _read(request, *matching_pin(parsed, {"": offer.pin}))

        def with_causes(parts: Iterable[MissingPart]) -> list[MissingPart]:
            return [part._replace(cause=causes.get(part.path, part.cause)) for part in parts]

        offer = offer._replace(missing=with_causes(offer.missing), unreadable=with_causes(offer.unreadable))
    return offer._replace(warnings=[*offer.warnings, parsed.unused_problem]) if parsed.unused else offer


def _read(request: SourceRequest, address: Address, locked: Pin | None) -> tuple[Offer, bool]:
    """The offer, and whether it took a search of other repositories than the lock points to."""
    fetcher = Fetcher(request, locked)
    with closing(Commit(fetcher, address)) as commit:
        commit.load_listing(locked["commit"] if locked else None)
        with closing(Worktree(fetcher, commit)) as tree:
            source = _Source(Checkout(tree), locked)
            return source.pinned(source.search()), source.has_searched


def _locked_path(skill: Skill) -> str:
    return skill.path.rstrip("/") or "."


class _Source:
    """A repository and those that it refers to, its parts. A part is known by its path: a submodule's, or `plugin:NAME`."""

    def __init__(self, own: Checkout, locked: Pin | None) -> None:
        self._own, self._locked = own, locked
        self._fetcher, self._request = own.tree.fetcher, own.tree.fetcher.request
        self._locked_skills = locked["skills"] if locked else {}
        self._warnings: list[Problem] = []
        self._unopened_plugins = self._marketplace() if self._fetcher.rules.fetches_parts else {}
        self._plugins: dict[str, Checkout] = {}
        self.has_searched = False

    # Finding the skills

    def _marketplace(self) -> "dict[str, Plugin]":
        """Each agent keeps its own file, and of two entries with one name the first counts."""
        tree, prefix = self._own.tree, prefix_of(self._own.top)
        names = (path.removeprefix(prefix) for path in tree.paths_under(self._own.top) if path.endswith("place.json"))
        plugins: dict[str, Plugin] = {}
        for name in [name for name in names if re.fullmatch(MARKETPLACE, name)]:
            try:
                path = real_path(tree, self._own.top, name)
                data = tree.read(path) if path and path in tree.listing else b""
                if names_other_repositories(data):
                    from reconciler.sources.git.marketplace import remote_plugins

                    plugins = remote_plugins(data, tree.where(prefix + name)) | plugins
            except Failure as failure:
                if not failure.problem.path:  # a fetch failed, which is no fault of this file
                    raise
                self._warnings.append(failure.problem.prefixed("its plugins in other repositories are left out"))
        return {_PLUGIN + name: plugin for name, plugin in plugins.items()}

    def search(self) -> Offer:
        """Open as few parts as it takes: those that the lock points to, then those of a wanted name, then all."""
        only = self._request.only
        while parts := [*self._own.search.submodules(), *self._unopened_plugins]:
            batch = [part for part in parts if self._holds_a_wanted_skill(part)]
            if not batch:
                if only is not None and self._has_all(only):
                    break
                self.has_searched = True
                batch = [part for part in parts if re.split("[/:]", part)[-1] in (only or ())] or parts
            self._open(batch)
        return self._offer()

    def _holds_a_wanted_skill(self, part: str) -> bool:
        """Going by the lock."""
        locked = (self._locked_skills.get(name) for name in self._request.only or ())
        return any(f"{skill['path']}/".startswith(f"{part}/") for skill in locked if skill)

    def _has_all(self, names: Collection[str]) -> bool:
        """A sample of the name does not end the search, unless it is the one in the lock."""
        offer = self._offer()
        paths = set(map(_locked_path, offer.skills.values()))
        found = {name for name in offer.skills if name not in offer.unlisted}
        return found.union(name for name, was in self._locked_skills.items() if was["path"] in paths).issuperset(names)

    def _open(self, parts: Collection[str]) -> None:
        plugins = {part: self._unopened_plugins.pop(part) for part in parts if part in self._unopened_plugins}
        self._fetcher.attempt(plugins, lambda part: self._open_plugin(part, plugins[part]))
        if len(plugins) < len(parts):
            self._own.tree.open_submodules([part for part in parts if part not in plugins])
            self._own.look()

    def _open_plugin(self, part: str, plugin: "Plugin") -> None:
        address = plugin.address(self._own.address, self._request.machine)
        if (address.url.removesuffix(".git"), address.ref) == (self._own.address.url.removesuffix(".git"), None):
            return  # a marketplace often names its own repository
        pinned = self._locked.get("plugins", {}).get(part.removeprefix(_PLUGIN)) if self._locked else None
        with closing(Commit(self._fetcher, address)) as commit:
            commit.load_listing(pinned["commit"] if pinned and pinned["address"] == address.url else None)
            with closing(Worktree(self._fetcher, commit, label=f"{part}/")) as tree:
                checkout = Checkout(tree, only_under=("skills", *plugin.skills) if plugin.skills else ())
                while submodules := checkout.search.submodules():
                    tree.open_submodules(submodules)
                    checkout.look()
        self._plugins[part] = checkout

    def _offer(self) -> Offer:
        found: dict[str, Skill] = {}
        inner, elsewhere = set(), {}
        for checkout in (self._own, *self._plugins.values()):
            tree = checkout.tree
            inner |= {tree.label + place for place in checkout.search.inner}
            for place, skill in checkout.found.items():
                found[tree.label + place] = skill
                commit = tree.commits[tree.root_of(skill.path.removeprefix(tree.label))]
                if commit is not self._own.tree.commits[""]:
                    elsewhere[skill.path] = commit.address.url
        offer = by_name(found, self._text, inner=inner, elsewhere=elsewhere)
        repositories = {name: elsewhere[skill.path] for name, skill in offer.skills.items() if skill.path in elsewhere}
        return offer._replace(repositories=repositories, warnings=self._warnings, is_third_party=True)

    def _locate(self, path: str) -> tuple[Checkout, str]:
        """The checkout that a skill's path lies in, and its folder there."""
        part, _, folder = path.partition("/")
        return (self._plugins[part], folder) if part in self._plugins else (self._own, path)

    def _text(self, skill: Skill) -> bytes:
        checkout, folder = self._locate(skill.path)
        return checkout.text(folder)

    # Pinning them

    def pinned(self, offer: Offer) -> Offer:
        """Fetch the files of the chosen skills, and record what they hold."""
        chooses = self._request.chooses
        chosen = {name: skill for name, skill in offer.skills.items() if chooses(name, name not in offer.unlisted)}
        folders: dict[Checkout, list[str]] = {}
        for checkout, folder in (self._locate(skill.path) for skill in chosen.values()):
            folders.setdefault(checkout, []).append(folder)

        def collect(checkout: Checkout) -> None:
            with closing(checkout.tree):
                checkout.collect(folders[checkout])

        self._fetcher.each(collect, list(folders))
        pin, missing = self._pin(chosen), list(self._missing_parts(self._fetcher.missing, chosen))
        unreadable = list(self._missing_parts(self._fetcher.unreadable, chosen))
        for name in self._locked_skills:
            if not self._matches_lock(name, chosen.get(name), pin["skills"].get(name)):
                raise self._mismatch(name, [*unreadable, *(missing if self._fetcher.rules.fetches_parts else ())])
        return offer._replace(pin=pin, missing=missing, unreadable=unreadable)

    def _pin(self, chosen: Mapping[str, Skill]) -> Pin:
        skills: dict[str, LockedSkill] = {}
        for name, skill in chosen.items():
            checkout, folder = self._locate(skill.path)
            with suppress(Failure):  # it is raised again when the skill's files are asked for
                skills[name] = {"path": _locked_path(skill), "hash": content_hash(checkout.files(folder))}
        address = self._own.address
        pin: Pin = {
            "address": address.url,
            "ref": address.ref,
            "commit": self._own.tree.commits[""].id,
            "skills": skills,
        }
        if not self._fetcher.rules.format:
            return pin
        pin["format"] = self._fetcher.rules.format
        if self._plugins:
            pin["plugins"] = {
                part.removeprefix(_PLUGIN): LockedPlugin(address=one.address.url, commit=one.tree.commits[""].id)
                for part, one in self._plugins.items()
            }
        if self._fetcher.missing:
            pin["missing"] = sorted(self._fetcher.missing)
        if self._fetcher.unreadable:
            pin["unreadable"] = sorted(self._fetcher.unreadable)
        return pin

    def _missing_parts(self, causes: Mapping[str, Problem], chosen: Mapping[str, Skill]) -> Iterator[MissingPart]:
        lacking: dict[str, list[str]] = {path: [] for path in causes}
        for name, skill in chosen.items() if lacking else ():
            checkout, folder = self._locate(skill.path)
            reached = {checkout.tree.label + path for path in checkout.reaches[folder]}
            folders = {path[: slash.start()] for path in reached for slash in re.finditer("/", path)}
            for path in (reached | folders).intersection(lacking):
                lacking[path].append(name)
        return (MissingPart(path, causes[path], lacking[path]) for path in sorted(lacking))

    def _matches_lock(self, name: str, skill: Skill | None, now: LockedSkill | None) -> bool:
        was = self._locked_skills[name]
        if skill and _locked_path(skill) == was["path"]:
            return now == was
        is_newly_unreadable = bool(self._fetcher.unreadable.keys() - self._fetcher.was_unreadable)
        if is_newly_unreadable and not skill and self._request.chooses(name, True):
            return False  # its name was in a file that is not to be had
        # It is not wanted now, or a change to the address's folder has picked another of its name.
        checkout, folder = self._locate(was["path"])
        unopened = tuple(f"{part}/" for part in (*checkout.tree.submodules, *self._unopened_plugins))
        path = posixpath.normpath(posixpath.join(folder, SKILL_FILE))
        is_plugins = folder.startswith(_PLUGIN) and not self._request.chooses(name, True)
        return path in checkout.tree.listing or path.startswith(unopened) or is_plugins

    def _mismatch(self, name: str, parts: Collection[MissingPart]) -> Failure:
        source, path = self._request.source.name, self._locked_skills[name]["path"]
        was_missing = self._locked.get("missing", ()) if self._locked else ()
        for part in parts:
            if part.concerns(name, path) and part.path not in was_missing:
                return Failure(*part.cause.prefixed(f"the pinned skill {name} needs {part.path}"))
        message = f"the content of {name} does not match the lock"
        return Failure(Code.INVALID_LOCK, message, remedies=[Fix.REVIEW_UPDATE.of(source)])
