"""Finding the skills in a folder or repository, whatever its layout."""

import os
from collections.abc import Callable, Iterable, Iterator

from reconciler.core.problems import Code, Problem
from reconciler.core.skills import SKILL_FILE, Skill, SkillMetadata
from reconciler.disk import entries, folder_files, is_folder, read, within
from reconciler.formats.frontmatter import NO_FRONTMATTER
from reconciler.sources import Offer, Request

MAX_DEPTH = 6
_OVERLAY = "_skillmcp-"
"""Our own stand-ins in a root are known by name, even with the ledger lost."""
_SKIPPED = frozenset((".git", "node_modules", "__pycache__", ".venv"))
_SAMPLES = frozenset(("test", "tests", "fixtures", "testdata", "examples"))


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
    """Of two skills with one name, the one in the more usual place wins."""
    if "/" not in path:
        return 0, 0, path
    return 2 if is_sample(path) else int(path.startswith(".")), path.count("/"), path


def by_name(found: dict[str, Skill], text_of: Callable[[Skill], object]) -> Offer:
    """Index skills, given by path, under the names in their frontmatter."""
    skills: dict[str, Skill] = {}
    unlisted: set[str] = set()
    ranks = sorted(map(_rank, found))
    for place, _, path in ranks:
        skill = found[path]
        rival = skills.get(skill.metadata.name)
        if not rival or (rival.metadata.problem and not skill.metadata.problem):
            skills[skill.metadata.name] = skill
            unlisted.discard(skill.metadata.name)
            if skill.metadata.internal or (place == 2 and ranks[0][0] < 2):
                unlisted.add(skill.metadata.name)
    losers = (
        s
        for path, s in found.items()
        if skills[s.metadata.name] is not s and not (s.metadata.problem or is_sample(path))
    )
    twins = {loser.metadata.name: loser for loser in losers if text_of(loser) != text_of(skills[loser.metadata.name])}
    return Offer(skills, unlisted, twins=twins)


def folder_offer(request: Request, top: str, *, copied: bool = False) -> Offer:
    """The skills under a real folder. Other people's are `copied`, never linked."""
    found: dict[str, Skill] = {}
    visited = set()

    def add(path: str, skill: Skill) -> None:
        if copied:
            target = str(skill.target)
            skill = skill._replace(target=None, listed=lambda: folder_files(target, confined=True))
        found[path] = Skill(skill.metadata, skill.path, skill.file, skill.target, request.source.name, skill.listed)

    def is_skill(path: str) -> bool:
        entry = request.disk.entry(top + os.sep + path.replace("/", os.sep)) if path else top
        if entry in request.placed or path.startswith(_OVERLAY):
            return True
        if skill := request.disk.skill(entry):
            if copied and not within(skill.file, str(skill.target)):
                problem = Problem(Code.NOT_FOUND, "this link leads out of the skill", os.path.join(entry, SKILL_FILE))
                skill = skill._replace(metadata=SkillMetadata(os.path.basename(entry), problem=problem))
            add(path, skill)
        return skill is not None

    def subfolders(path: str) -> Iterator[str]:
        if (folder := request.disk.real(os.path.join(top, path))) in visited:
            return
        visited.add(folder)
        for entry in entries(folder):
            if is_folder(entry):
                leads_out = copied and not within(request.disk.real(entry.path), top)
                # At the top of ~/.codex/skills, `.system` is Codex's own.
                if not leads_out and (path or entry.name != ".system"):
                    yield entry.name
            elif not (path or copied or entry.path in request.placed) and entry.name.endswith(".md"):
                flat = request.disk.skill(entry.path, flat=True)
                if flat and not (flat.metadata.problem and flat.metadata.problem.message == NO_FRONTMATTER):
                    add(entry.name, flat)

    for _ in skill_folders(is_skill, subfolders):
        pass
    return by_name(found, lambda skill: read(skill.file))
