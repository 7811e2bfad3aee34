"""Finding the skills in a folder or repository, whatever its layout."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from reconciler.core.paths import name_of, within
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import OVERLAY_PREFIX, SKILL_FILE, Link, Skill, SkillMetadata
from reconciler.disk.reading import is_folder, list_folder, read
from reconciler.disk.skill_files import confined_files, content_of
from reconciler.formats.frontmatter import read_metadata
from reconciler.sources.kind import Offer, SourceRequest

MAX_DEPTH = 6
_SKIPPED = frozenset((".git", "node_modules", "__pycache__", ".venv"))
_SAMPLES = frozenset(("test", "tests", "fixtures", "testdata", "examples"))
_USUAL, _HIDDEN, _SAMPLE = range(3)


def skill_folders(
    is_skill: Callable[[str], bool], subfolders: Callable[[str], Iterable[str]], folder: str = "", depth: int = 0
) -> Iterator[str]:
    """Paths from the top, with `/`. The search never goes inside a skill."""
    if is_skill(folder):
        yield folder
    elif depth < MAX_DEPTH:
        for name in subfolders(folder):
            if name not in _SKIPPED:
                yield from skill_folders(is_skill, subfolders, f"{folder}/{name}" if folder else name, depth + 1)


def is_sample(path: str) -> bool:
    return not _SAMPLES.isdisjoint(path.split("/")[:-1])


def _rank(path: str) -> tuple[int, int, str]:
    """Of two skills with one name, the one in the more usual place wins, and then the shallower."""
    if "/" not in path:
        return _USUAL, 0, path
    if is_sample(path):
        return _SAMPLE, path.count("/"), path
    return _HIDDEN if path.startswith(".") else _USUAL, path.count("/"), path


def by_name(found: dict[str, Skill], text_of: Callable[[Skill], object]) -> Offer:
    """Index skills, given by path, under the names in their frontmatter."""
    ranks = sorted(map(_rank, found))
    has_more_than_samples = bool(ranks) and ranks[0][0] != _SAMPLE
    skills: dict[str, Skill] = {}
    unlisted: set[str] = set()
    for place, _, path in ranks:
        skill = found[path]
        rival = skills.get(skill.name)
        if rival and (skill.metadata.problem or not rival.metadata.problem):
            continue
        skills[skill.name] = skill
        unlisted.discard(skill.name)
        if skill.metadata.internal or (place == _SAMPLE and has_more_than_samples):
            unlisted.add(skill.name)
    return Offer(skills, unlisted, twins=_twins(found, skills, text_of))


def _twins(found: dict[str, Skill], winners: dict[str, Skill], text_of: Callable[[Skill], object]) -> dict[str, Skill]:
    twins = {}
    for path, skill in found.items():
        winner = winners[skill.name]
        if (
            winner is not skill
            and not (skill.metadata.problem or is_sample(path))
            and text_of(skill) != text_of(winner)
        ):
            twins[skill.name] = skill
    return twins


def folder_offer(request: SourceRequest, top: str, *, copied: bool = False) -> Offer:
    """The skills under a real folder. Other people's are `copied`, never linked."""
    search = _FolderSearch(request, top, copied)
    for _ in skill_folders(search.take, search.subfolders):
        pass
    search.take_unwritten()
    return by_name(search.found, lambda skill: read(skill.file))


class _FolderSearch:
    """Collects the skills under one folder. A `place` is a path from its top, with `/`."""

    def __init__(self, request: SourceRequest, top: str, copied: bool) -> None:
        self.request, self.disk, self.top, self.copied = request, request.disk, top, copied
        self.found: dict[str, Skill] = {}
        self._visited: set[str] = set()

    def take(self, place: str) -> bool:
        """Take the skill at this place. Returns whether there is one."""
        path = self.disk.real_parent(self.top + os.sep + place.replace("/", os.sep)) if place else self.top
        # Our own overlays in a root are known by name, even with the ledger lost.
        if path in self.request.placed or place.startswith(OVERLAY_PREFIX):
            return True
        skill = self.disk.skill(path)
        if skill:
            self._add(place, self._as_copied(skill) if self.copied else skill)
        return skill is not None

    def subfolders(self, place: str) -> Iterator[str]:
        folder = self.disk.real(os.path.join(self.top, place))
        if folder in self._visited:
            return
        self._visited.add(folder)
        for entry in list_folder(folder):
            if is_folder(entry):
                leads_out = self.copied and not within(self.disk.real(entry.path), self.top)
                is_an_agents_own = not place and entry.name == ".system"
                if not (leads_out or is_an_agents_own):
                    yield entry.name
            elif not (place or self.copied or entry.path in self.request.placed):
                skill = self.disk.single_file_skill(entry.path)
                if skill:
                    self._add(entry.name, skill)

    def take_unwritten(self) -> None:
        """Take the skills as they will be once the operation has written them."""
        for folder, files in self.request.unwritten.items():
            if not within(folder, self.top) or folder in self.request.placed:
                continue
            place = folder[len(self.top) + 1 :].replace(os.sep, "/")
            self.found.pop(place, None)
            text = files.get(SKILL_FILE)
            if text and isinstance(text.content, Link):
                target = os.path.normpath(os.path.join(folder, text.content.target))
                if skill := self.disk.skill(os.path.dirname(target)):
                    self._add(place, skill._replace(path=folder))
            elif text:
                file = os.path.join(folder, SKILL_FILE)
                metadata = read_metadata(content_of(text), file, name_of(folder))
                self._add(place, Skill(metadata, folder, file, folder, listed=partial(dict, files)))

    def _add(self, place: str, skill: Skill) -> None:
        self.found[place] = skill._replace(source=self.request.source.name)

    def _as_copied(self, skill: Skill) -> Skill:
        folder = str(skill.target)
        if not within(skill.file, folder):
            where = os.path.join(skill.path, SKILL_FILE)
            problem = Problem(Code.UNSAFE_SOURCE, "this link leads out of the skill", where)
            skill = skill._replace(metadata=SkillMetadata(name_of(skill.path), problem=problem))
        return skill._replace(target=None, listed=partial(confined_files, folder))
