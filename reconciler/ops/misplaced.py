"""Skills that lie where an agent looks, in a form or at a depth that it passes over."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from reconciler.core.paths import name_of
from reconciler.core.problems import Code, Failure, Problem
from reconciler.core.skills import OFF, SKILL_FILE, Skill, SkillMetadata, plain_name
from reconciler.disk import look
from reconciler.disk.reading import is_folder, list_folder
from reconciler.ops.inventory import Inventory, Item, Status
from reconciler.sources.kinds.folder import is_folder_address

_MOST_FOLDERS = 5000
_NOT_SEARCHED = (".git", "node_modules")


def misplaced(inventory: Inventory, name: str) -> Iterator[Item]:
    """For a name that the agent does not get. Each item has the problem that keeps it away."""
    for skill, problem in (*_in_roots(inventory, name), *_in_sources(inventory, name)):
        yield inventory.offered_skill(skill, OFF, Status.BROKEN, None)._replace(name=name, problem=problem)


def _in_roots(inventory: Inventory, name: str) -> Iterator[tuple[Skill, Problem]]:
    skills, disk, title = inventory.agent.skills, inventory.reading.disk, inventory.agent.title
    for root in dict.fromkeys([*skills.real_roots(inventory.root), *skills.real_roots(None)]):
        single = None if skills.support.single_files else disk.single_file_skill(os.path.join(root, f"{name}.md"))
        if single:
            yield single, _passed_over(single, f"{title} loads no single files", f"Move it to {name}/{SKILL_FILE}.")
        for folder in _folders_under(root):
            skill = disk.skill(folder)
            if skill and name in (skill.name, plain_name(name_of(folder))):
                yield skill, _out_of_reach(inventory, skill, root)
            elif not skill:
                yield from _in_wrong_case(folder, name)


def _in_sources(inventory: Inventory, name: str) -> Iterator[tuple[Skill, Problem]]:
    manifest = inventory.inputs.manifest
    for source in manifest.sources.values():
        if is_folder_address(source.address):
            for folder in _folders_under(inventory.machine.path(source.address, manifest.folder)):
                yield from _in_wrong_case(folder, name)


def _out_of_reach(inventory: Inventory, skill: Skill, root: str) -> Problem:
    title, limit, short_root = (
        inventory.agent.title,
        inventory.agent.skills.support.depth,
        inventory.machine.short(root),
    )
    depth = len(os.path.relpath(skill.path, root).split(os.sep))
    if depth > limit:
        reason = f"it is nested too deep: {depth} folders down in {short_root}, where {title} looks {limit} down"
    else:
        reason = f"it lies in a hidden or reserved folder, or inside another skill, where {title} does not look"
    return _passed_over(skill, reason, f"Move its folder directly into {short_root}.")


def _in_wrong_case(folder: str, name: str) -> Iterator[tuple[Skill, Problem]]:
    if plain_name(name_of(folder)) != name or look.exists(os.path.join(folder, SKILL_FILE)):
        return
    for entry in _entries(folder):
        if entry.name.lower() == SKILL_FILE.lower():
            skill = Skill(SkillMetadata(name), folder, entry.path, folder)
            yield skill, _passed_over(skill, f"its file is named {entry.name}", f"Rename it to {SKILL_FILE}.")


def _passed_over(skill: Skill, reason: str, hint: str) -> Problem:
    return Problem(Code.INVALID_SKILL, reason, skill.file, hint=hint)


def _folders_under(root: str) -> Iterator[str]:
    """Nearest first, through links, and up to a limit."""
    pending, seen = deque([root]), {look.realpath(root)}
    while pending and len(seen) < _MOST_FOLDERS:
        for entry in _entries(pending.popleft()):
            if is_folder(entry) and entry.name not in _NOT_SEARCHED and look.realpath(entry.path) not in seen:
                seen.add(look.realpath(entry.path))
                pending.append(entry.path)
                yield entry.path


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with suppress(Failure):  # a folder that cannot be read is no reason to withhold the other answers
        return sorted(list_folder(folder), key=lambda entry: entry.name)
    return []
