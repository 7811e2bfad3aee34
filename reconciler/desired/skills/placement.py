"""Puts a link, a copy or a stub into the agent's own root."""

import os
import posixpath

from reconciler.core.claims import Claim, InGit
from reconciler.core.machine import Machine
from reconciler.core.skills import OFF, ON, OVERLAY_PREFIX, SKILL_FILE, Flags, Link, Skill
from reconciler.core.slots import FOLDER, Content, FolderState, Record, Slot, Tree
from reconciler.desired.skills.content import copy_of, link_or_copy, stub
from reconciler.desired.skills.context import Task
from reconciler.desired.skills.site import VisibleSkill
from reconciler.disk import look
from reconciler.disk.reading import is_folder, names_in
from reconciler.disk.skill_files import read_file


def place(task: Task, skill: Skill, flags: Flags, *, name: str, copied: bool = False) -> VisibleSkill:
    """Put the skill with these flags under `name`. With both off, that is a stub."""
    site, plan = task.site, task.plan
    content = _content(task, skill, flags, copied)
    if content == Link(skill.file):
        name += ".md"
    if site.own_root + os.sep + name in (skill.path, skill.target):  # never in place of the original
        name = OVERLAY_PREFIX + name
    path = site.own_root + os.sep + name
    if isinstance(content, Link):
        content = _copy_to_keep_folder(task, skill, flags, name) or content
    else:
        content = _with_inner_skills_of_clone(task, skill, _without_links_to_itself(content, path), path)
    claim = Claim(
        task.label,
        content,
        detail=_worded(site.inputs.machine, skill, flags, content),
        source=skill.source,
        in_git=InGit.HIDDEN if site.project else InGit.UNRELATED,
        only_ours=flags == OFF or name.startswith(OVERLAY_PREFIX),
        holds_back=not flags.allows_all_of(skill.metadata.flags),
    )
    plan.claims.add(Slot(FOLDER, path), claim)
    placed = VisibleSkill(skill._replace(path=path), site.own_root, flags, placed_for=site.agent.name)
    plan.placed.setdefault(site.own_root, []).append(placed)
    return placed


def place_in_front(task: Task, visible: VisibleSkill, flags: Flags, *, copied: bool) -> VisibleSkill:
    """Put a stub or a copy ahead of a skill that stays where it is."""
    root, overlay = task.site.own_root, OVERLAY_PREFIX + task.name
    if copied and (earlier := task.plan.placed_at(root, root + os.sep + overlay)):
        return earlier  # one copy stands in for every skill of this name
    needs_prefix = copied or visible.root == root or _is_taken(task)
    return place(task, visible.skill, flags, name=overlay if needs_prefix else task.name, copied=copied)


def _is_taken(task: Task) -> bool:
    site, name = task.site, task.name
    inputs, path = site.inputs, site.own_root + os.sep + name
    claim = task.plan.claims.by_slot.get(Slot(FOLDER, path))
    if claim and claim.value is None:  # what is there is on its way out
        return False
    if name not in inputs.snapshot.listing(site.own_root) or path in inputs.ownership.placed_by_us:
        return False
    there = inputs.disk.skill(path)
    return not (there and site.is_leftover(there))


def _content(task: Task, skill: Skill, flags: Flags, copied: bool) -> Link | Tree:
    agent, frontmatter = task.site.agent, task.plan.frontmatter
    if flags == OFF:
        return stub(task.name)
    if copied:
        return copy_of(agent, frontmatter, skill, flags)
    return link_or_copy(agent, frontmatter, skill, flags, frontmatter.once_applied(skill), task.site.own_root)


def _without_links_to_itself(copy: Tree, path: str) -> Tree:
    """Where the copy goes into the folder that `import` left files in, those files are there already."""
    links = [name for name, file in copy.files.items() if file.content == Link(os.path.join(path, name))]
    return Tree({name: file for name, file in copy.files.items() if name not in links}) if links else copy


def _with_inner_skills_of_clone(task: Task, skill: Skill, copy: Tree, path: str) -> Tree:
    """A copy lacks the further skills that its source has inside it. The user's own clone must not lose them."""
    record = task.site.inputs.ownership.placed_by_us.get(path)
    dropped = record.state.keys() - copy.files.keys() if record and isinstance(record.state, FolderState) else ()
    if not (dropped and skill.source and look.lexists(os.path.join(path, ".git"))):
        return copy
    own = skill.path.rstrip("/")
    places = (one.path for one in task.plan.available.offers[skill.source].skills.values())
    inner = tuple(posixpath.relpath(place or ".", own or ".") + "/" for place in places)
    kept = {name: read_file(os.path.join(path, name)) for name in dropped if name.startswith(inner)}
    return Tree({**copy.files, **{name: file for name, file in kept.items() if file}})


def _copy_to_keep_folder(task: Task, skill: Skill, flags: Flags, name: str) -> Tree | None:
    """A real folder does not give way to a link while it equals the source, or holds files that are not ours."""
    site = task.site
    entry = site.inputs.snapshot.listing(site.own_root).get(name)
    if not entry or look.is_link(entry) or not is_folder(entry):
        return None
    copy = copy_of(site.agent, task.plan.frontmatter, skill, flags)
    record = site.inputs.ownership.placed.get(entry.path)
    if has_strays(entry.path, record) or site.inputs.holds_left_behind(entry.path):
        return copy
    for inner, file in copy.files.items():
        path = os.path.join(entry.path, inner)
        there = read_file(path) if look.isfile(path) else None
        if not there or there.digest != file.digest:
            return None
    return copy


def has_strays(folder: str, record: Record | None) -> bool:
    there = set(names_in(folder))
    if not record:
        return bool(there) and SKILL_FILE not in there
    ours = {name for state in (record.state, record.replacing) if isinstance(state, FolderState) for name in state}
    return bool(there - ours)


def _worded(machine: Machine, skill: Skill, flags: Flags, content: Content) -> str:
    if flags == OFF:
        return "off (a stub hides it)"
    offered_as = skill.metadata.original_name or skill.name
    origin = machine.short(skill.target) if skill.target else f"{skill.source}/{offered_as}"
    detail = f"link to {origin}" if isinstance(content, Link) else f"copy of {origin}"
    return detail if flags == ON else f"{detail}, {flags}"
