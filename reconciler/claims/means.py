"""The three ways to change what an agent sees: a skill's own flags, the agent's toggles, an entry in its root."""

import os

from reconciler.claims.agent import Toggle, allowed_by
from reconciler.claims.contents import FIRST, stub
from reconciler.claims.slots import FLAGS, FOLDER, Claim, Content, Slot
from reconciler.claims.view import Seen, Site
from reconciler.core.changes import Label
from reconciler.core.skills import OFF, ON, SKILL_FILE, USER_ONLY, Flags, Skill
from reconciler.disk import is_folder, read_file, walk, within
from reconciler.formats.frontmatter import keys_for
from reconciler.formats.tree import settled


def set_flags(site: Site, label: Label, skill: Skill, flags: Flags) -> None:
    contents = site.contents
    original = contents.original_flags(skill)
    # To undo another manifest's switch is to claim its key, which makes the conflict show.
    earlier = settled(contents.earlier_keys(skill))
    undone = {key: earlier.get(key) for key in keys_for(flags, contents.flags_without_ours(skill))}
    for key, value in (undone | keys_for(flags, original)).items():
        site.context.claim(Slot(FLAGS, skill.file, (key,)), Claim(label, value, "switch", str(flags)))
    if flags != original:
        contents.switched[skill.file] = flags


def set_toggles(site: Site, label: Label, seen: Seen, wanted: Flags, *, for_model: bool = False) -> Flags:
    """Set the agent's own toggles as near to `wanted` as they go. Returns what they then allow.

    Like an author's, the user's own choice of "user only" stands unless the entry asks `for_model`.
    """
    agent, context = site.agent, site.context
    if wanted == ON and not site.may_be_toggled(label.name):
        return ON
    file = _file_as_seen(site, seen)
    here = agent.skill_toggles(label.name, file, site.folder)
    wider = agent.skill_toggles(label.name, file, None) if site.project else []
    if any(one.skill.file == file for one in site.wider.get(label.name, ())):
        here = [toggle for toggle in here if toggle not in wider]  # it would reach beyond the project

    def state(toggle: Toggle) -> Flags | None:
        found = toggle.state_of(context.coming(toggle.slot))
        return ON if found == USER_ONLY and not (for_model or toggle.slot in context.claims) else found

    def claim(toggle: Toggle) -> None:
        project = site.project if site.folder and within(toggle.slot.path, site.folder) else None
        site.contents.toggled.add(label.name)
        context.claims.pop(toggle.slot, None)
        switch = Claim(label, toggle.states[wanted], "switch", str(wanted))
        context.claim(toggle.slot, switch, project, shared=not toggle.private)

    if wanted == ON:
        here = [toggle for toggle in here if state(toggle) in (ON, None) or not context.yields(toggle.slot, label)]
        for toggle in here:
            if state(toggle) not in (ON, None) or (toggle.lifts and allowed_by(here + wider, state) != ON):
                claim(toggle)
    elif here and wanted in here[0].states:
        claim(here[0])
    return allowed_by(here + wider, state)


def _file_as_seen(site: Site, seen: Seen) -> str:
    claim = site.context.claims.get(Slot(FOLDER, seen.skill.path)) if seen.placed_for else None
    is_copy = claim and not isinstance(claim.value, str)
    return os.path.join(seen.skill.path, SKILL_FILE) if is_copy else seen.skill.file


def place(site: Site, label: Label, skill: Skill, flags: Flags, name: str, *, copied: bool = False) -> Seen:
    """Put a link, a copy or a stub under `name` in the agent's root."""
    agent, contents = site.agent, site.contents
    content: Content
    if flags == OFF:
        content = stub(label.name)
    else:
        content = contents.copy(agent, skill, flags) if copied else contents.of(agent, skill, flags)
    if content == skill.file:
        name += ".md"
    path = site.home + os.sep + name
    if path in (skill.path, skill.target):  # never in place of the original
        path = site.home + os.sep + FIRST + name
    if isinstance(content, str) and _stays_a_folder(site, name, skill, flags):
        content = contents.copy(agent, skill, flags)
    claim = Claim(label, content, "entry", _describe(site, skill, flags, content), skill.source)
    site.context.claim(Slot(FOLDER, path), claim, site.project)
    seen = Seen(Skill(skill.metadata, path, *skill[2:]), site.home, flags, label.agent)
    site.placements.setdefault(site.home, []).append(seen)
    return seen


def place_over(site: Site, label: Label, seen: Seen, flags: Flags, *, copied: bool) -> Seen:
    """Put an entry in front of a skill that stays where it is."""
    context, path = site.context, site.home + os.sep + label.name
    if copied and (first := site.placed_at(site.home, site.home + os.sep + FIRST + label.name)):
        return first  # one copy stands in for every skill of this name
    taken = copied or seen.root == site.home
    if not taken and label.name in context.listing(site.home) and path not in context.placed_by_us:
        there = context.disk.skill(path)
        taken = not (there and site.is_leftover(there))
    return place(site, label, seen.skill, flags, FIRST * taken + label.name, copied=copied)


def _describe(site: Site, skill: Skill, flags: Flags, content: Content) -> str:
    if flags == OFF:
        return "off (a stub hides it)"
    origin = site.context.machine.short(skill.target) if skill.target else f"{skill.source}/{skill.metadata.name}"
    detail = f"link to {origin}" if isinstance(content, str) else f"copy of {origin}"
    return detail if flags == ON else f"{detail}, {flags}"


def _stays_a_folder(site: Site, name: str, skill: Skill, flags: Flags) -> bool:
    """A folder does not give way to a link while it equals the source, or holds files that are not ours."""
    entry = site.context.listing(site.home).get(name)
    if not entry or entry.is_symlink() or not is_folder(entry):
        return False
    there = dict(walk(entry.path))
    if record := site.context.placed.get(entry.path):
        ours = {name for state in (record.state, record.earlier) if isinstance(state, dict) for name in state}
        has_strays = bool(there.keys() - ours)
    else:
        has_strays = bool(there) and SKILL_FILE not in there
    return has_strays or all(
        name in there and (found := read_file(there[name])) and found.digest == file.digest
        for name, file in site.contents.copy(site.agent, skill, flags).items()
    )
