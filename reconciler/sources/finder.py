"""Finding the skills in a folder or repository, whatever its layout."""

import os
import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from functools import cache, partial

from reconciler.core.paths import name_of, within
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import OVERLAY_PREFIX, SKILL_FILE, Link, Skill, SkillMetadata
from reconciler.disk import look
from reconciler.disk.reading import is_folder, list_folder, read
from reconciler.disk.skill_files import confined_files, content_of
from reconciler.formats.frontmatter import read_metadata
from reconciler.sources.kind import Offer, SourceRequest

MAX_DEPTH = 6
_SKIPPED = frozenset((".git", "node_modules", "__pycache__", ".venv"))
_SAMPLES = frozenset(("test", "tests", "fixtures", "testdata", "examples"))
_RESOURCES = frozenset(("assets", "references", "resources", "scripts", "templates"))
_USUAL, _HIDDEN, _ELSEWHERE, _INNER, _SAMPLE = range(5)
MARKETPLACE = r"\.[\w-]+/(?:plugins?/)?marketplace\.json"
"""Where a repository lists plugins. Each agent has a dot folder of its own for that."""


def skill_folders(
    is_skill: Callable[[str], bool], subfolders: Callable[[str], Iterable[str]], depth: int, folder: str = ""
) -> Iterator[str]:
    """Paths from the top, with `/`, at most `depth` levels down. The search goes inside no skill but one at the top."""
    found = is_skill(folder)
    if found:
        yield folder
    if depth and not (found and folder):
        for name in subfolders(folder):
            if name not in _SKIPPED:
                yield from skill_folders(is_skill, subfolders, depth - 1, f"{folder}/{name}" if folder else name)


def is_passed_over(path: str) -> bool:
    return not _SKIPPED.isdisjoint(path.split("/"))


def is_sample(path: str) -> bool:
    return not _SAMPLES.isdisjoint(path.split("/")[:-1])


def parts_of_top(paths: Collection[str]) -> set[str]:
    """Those of these skills that belong to a skill at the top, as its samples and templates do."""
    if "" not in paths:
        return set()
    return {path for path in paths if is_sample(path) or path.partition("/")[0] in _RESOURCES}


def names_other_repositories(marketplace: bytes) -> bool:
    """A quick look at a marketplace.json, which spares most plans the parsing."""
    return bool(
        re.search(rb'"source"\s*:\s*(?:\{(?![^}]{0,999}"(?:local"|url"\s*:\s*"\./))|"[^":]{0,99}:)', marketplace)
    )


def by_name(
    found: dict[str, Skill],
    text_of: Callable[[Skill], object],
    *,
    inner: Container[str],
    elsewhere: Container[str] = (),
) -> Offer:
    """Index skills, given by path, under the names in their frontmatter.

    The `inner` paths lie inside another skill. `elsewhere` has the `Skill.path` of each from another repository.
    """

    def rank(path: str) -> tuple[int, int, str]:
        """Of two skills with one name, the one in the more usual place wins, and then the shallower."""
        depth = path.count("/")
        if depth and is_sample(path):
            return _SAMPLE, depth, path
        if path in inner:
            return _INNER, depth, path
        if found[path].path in elsewhere:
            return _ELSEWHERE, depth, path
        return _HIDDEN if depth and path.startswith(".") else _USUAL, depth, path

    ranks = sorted(map(rank, found))
    has_more_than_samples = bool(ranks) and ranks[0][0] != _SAMPLE
    skills: dict[str, Skill] = {}
    unlisted: set[str] = set()
    for place, _, path in ranks:
        skill = found[path]
        rival = skills.get(skill.name)
        is_apart = path in inner or (place == _SAMPLE and has_more_than_samples)
        if rival and (skill.metadata.problem or not rival.metadata.problem or path in inner):
            continue
        skills[skill.name] = skill
        unlisted.discard(skill.name)
        if skill.metadata.internal or is_apart:
            unlisted.add(skill.name)
    outer = {path: skill for path, skill in found.items() if path not in inner}
    return Offer(skills, unlisted, namesakes=_namesakes(outer, skills, text_of))


def _namesakes(
    found: dict[str, Skill], winners: dict[str, Skill], text_of: Callable[[Skill], object]
) -> dict[str, Skill]:
    namesakes = {}
    for path, skill in found.items():
        winner = winners[skill.name]
        if (
            winner is not skill
            and not (skill.metadata.problem or winner.metadata.problem or is_sample(path))
            and text_of(skill) != text_of(winner)
        ):
            namesakes[skill.name] = skill
    return namesakes


def folder_offer(request: SourceRequest, top: str, *, copied: bool = False) -> Offer:
    """The skills under a real folder. Other people's are `copied`, never linked."""
    search = _FolderSearch(request, top, copied)
    for _ in skill_folders(search.take, search.subfolders, MAX_DEPTH):
        pass
    search.take_unwritten()
    found, inner = search.found, parts_of_top(search.found)
    if copied and "" in found:
        others = tuple(f"{place}/" for place in found if place not in inner and found[place].name != found[""].name)
        found[""] = found[""]._replace(listed=cache(partial(confined_files, top, without=others)))
    return by_name(found, lambda skill: read(skill.file), inner=inner)._replace(warnings=search.warnings)


class _FolderSearch:
    """Collects the skills under one folder. A `place` is a path from its top, with `/`."""

    def __init__(self, request: SourceRequest, top: str, copied: bool) -> None:
        self.request, self.disk, self.top, self.copied = request, request.disk, top, copied
        self.found: dict[str, Skill] = {}
        self.warnings: list[Problem] = []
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
        if folder in self._visited or self.top in self.request.placed:
            return
        self._visited.add(folder)
        # The links and loose files of a skill at the top are its own material.
        is_confined = self.copied or "" in self.found
        for entry in list_folder(folder):
            if is_folder(entry):
                leads_out = is_confined and not within(self.disk.real(entry.path), self.top)
                is_an_agents_own = not place and entry.name in self.request.ignored_folders
                if not (leads_out or is_an_agents_own):
                    yield entry.name
                if not place:
                    self._mention_marketplace(entry)
            elif not (place or is_confined or entry.path in self.request.placed):
                skill = self.disk.single_file_skill(entry.path)
                if skill:
                    self._add(entry.name, skill)

    def _mention_marketplace(self, folder: os.DirEntry[str]) -> None:
        if not folder.name.endswith("-plugin"):
            return
        path = os.path.join(folder.path, "marketplace.json")
        if look.isfile(path) and names_other_repositories(read(path) or b""):
            message = "the plugins that it lists in other repositories are left out, since only a git source has a pin"
            self.warnings.append(Problem(Code.LEFT_OUT, message, path, hint="For those, use its git address."))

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
        return skill._replace(target=None, listed=cache(partial(confined_files, folder)))
