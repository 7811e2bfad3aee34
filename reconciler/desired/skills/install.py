"""Giving an agent a skill from a source."""

import os
from itertools import dropwhile

from reconciler.core.claims import Claim
from reconciler.core.paths import name_of, within
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import OFF, ON, OVERLAY_PREFIX, Flags, Skill
from reconciler.core.slots import FOLDER, FolderState, Slot
from reconciler.desired.skills.adjust import adjust
from reconciler.desired.skills.agent_switches import set_switches
from reconciler.desired.skills.choice import Choice
from reconciler.desired.skills.context import Task
from reconciler.desired.skills.placement import has_strays, place
from reconciler.desired.skills.shut_copies import is_only_shut
from reconciler.desired.skills.site import Site, VisibleSkill
from reconciler.desired.skills.twins import has_files_of, serving_twin
from reconciler.disk.reading import names_in
from reconciler.disk.skill_files import files_of
from reconciler.manifest.inheritance import Setting


def install(task: Task, choice: Choice, goal: Flags, visible: list[VisibleSkill]) -> list[VisibleSkill]:
    """Place the chosen skill, unless the agent has it already. Returns what it then sees under this name."""
    folder = task.site.agent_skills.folder_for(choice.skill)
    if twin := serving_twin(task, choice.skill, folder, visible):
        planned = [one for one in visible if one.skill.file == choice.skill.file]
        return _use_as_it_is(task, choice, twin, [twin, *planned], visible)
    staying = _once_the_way_is_clear(task, choice.skill, folder, visible)
    same = [one for one in staying if one.skill.file == choice.skill.file]
    winner = None if _stands_for_the_users_own(task, folder) else next(iter(staying), None)
    serving = next((one for one in same if _serves(task.site, one, choice.skill, wins=one is winner)), None)
    if serving and not _holds_more_than_ours(task, folder):
        _say_why_ours_goes(task, folder, serving)
        for rival in visible[: len(visible) - len(staying)]:
            _displace(task, choice.setting, rival, serving)
        return _use_as_it_is(task, choice, serving, same, staying)
    return _place_our_own(task, choice, goal, folder, visible)


def _say_why_ours_goes(task: Task, folder: str, serving: VisibleSkill) -> None:
    inputs, path = task.site.inputs, task.site.own_root + os.sep + folder
    if path in inputs.ownership.placed_by_us:
        reason = f"not needed: it reads the same skill in {inputs.machine.short(serving.root)}"
        task.plan.claims.given_up[Slot(FOLDER, path)] = reason


def _place_our_own(
    task: Task, choice: Choice, goal: Flags, folder: str, visible: list[VisibleSkill]
) -> list[VisibleSkill]:
    opened = task.site.agent_skills.opened_to_model(choice.skill) if choice.setting.opens_to_model else None
    placed = place(task, opened or choice.skill, goal, name=folder, copied=bool(opened))
    task.account_for(placed)  # another agent, whose root is a link to this one, may place it too
    for rival in visible:
        _displace(task, choice.setting, rival, placed)
    allowed = set_switches(task, placed, ON, for_model=bool(choice.setting.model))
    _take_over_if_it_was_only_off(task, choice.skill, placed, visible)
    if not allowed.allows_all_of(goal):
        task.warn_that_it_cannot_be(choice.setting, goal)
    return [placed]


def _take_over_if_it_was_only_off(
    task: Task, offered: Skill, placed: VisibleSkill, visible: list[VisibleSkill]
) -> None:
    """`import` leaves alone a skill that is off. But for its flags it equals the source, so nothing of it is lost."""
    site, slot = task.site, Slot(FOLDER, placed.skill.path)
    own = next((one for one in visible if one.skill.path == slot.path), None)
    if not own or not (own.flags == OFF or own.skill.file in site.inputs.ownership.flagged_files):
        return
    is_shut = is_only_shut(site.agent_skills, own.skill, [offered])
    if site.is_managed(own) or not (is_shut or has_files_of(own.skill, offered, task.plan.frontmatter)):
        return
    if site.inputs.holds_left_behind(slot.path) or set(names_in(slot.path)) <= files_of(offered).keys():
        task.plan.claims.agreed.add(slot)


def _once_the_way_is_clear(task: Task, offered: Skill, folder: str, visible: list[VisibleSkill]) -> list[VisibleSkill]:
    """What the agent sees without the rivals that must go, as the next plan will. One of the user's at our path stays."""
    site = task.site
    users_own = (one.skill.file for one in visible if one.root == site.own_root and not site.is_managed(one))
    if site.agent_skills.lists_every_copy or offered.file in users_own:
        return visible

    def leaves(rival: VisibleSkill) -> bool:
        return _is_in_the_way(site, rival) and (site.is_managed(rival) or name_of(rival.skill.path) != folder)

    return list(dropwhile(leaves, visible))


def _stands_for_the_users_own(task: Task, folder: str) -> bool:
    """Whether ours has taken the place of the user's own skill. It keeps that place, or the next apply would delete it."""
    record = task.site.inputs.ownership.placed_by_us.get(task.site.own_root + os.sep + folder)
    return bool(record and record.adopted)


def _holds_more_than_ours(task: Task, folder: str) -> bool:
    """Whether our copy has files of the user's in it, such as a `.env`. They work only beside the rest."""
    inputs, path = task.site.inputs, task.site.own_root + os.sep + folder
    record = inputs.ownership.placed_by_us.get(path)
    return bool(record and isinstance(record.state, FolderState) and has_strays(path, record))


def _is_in_the_way(site: Site, rival: VisibleSkill) -> bool:
    """Whether another skill of this name must leave the agent's own root. Another manifest's overlay stays."""
    path = rival.skill.path
    is_overlay = path in site.inputs.ownership.placed and name_of(path).startswith(OVERLAY_PREFIX)
    return rival.root == site.own_root and not (rival.is_planned or is_overlay)


def _can_stay_in_its_clone(site: Site, rival: VisibleSkill) -> bool:
    """Whether it is part of a clone of the user's in the root, and the agent can switch it off there instead."""
    if not site.agent_skills.lists_every_copy or site.is_managed(rival):
        return False
    clone = site.inputs.disk.repository(rival.skill.path)
    return bool(clone and clone != site.own_root and within(clone, site.own_root))


def _serves(site: Site, visible: VisibleSkill, offered: Skill, *, wins: bool) -> bool:
    """The agent sees the source's skill already, as `visible`. Whether that is enough, so that none need be placed."""
    if visible.root == site.own_root and not visible.is_planned:
        return site.holds_already(offered) or _is_someone_elses_link(site, visible, offered)
    is_used = wins or site.agent_skills.lists_every_copy
    # An agent that lets our root hide the others gets the skill there, so that it does not depend on them.
    return is_used and (visible.is_planned or not site.agent_skills.support.hides_by_stub)


def _is_someone_elses_link(site: Site, visible: VisibleSkill, offered: Skill) -> bool:
    """A link just like the one that we would make does not count: we adopt that."""
    link = site.inputs.disk.link(visible.skill.path)
    return link not in (None, offered.target) and not site.is_managed(visible)


def _use_as_it_is(
    task: Task, choice: Choice, serving: VisibleSkill, same: list[VisibleSkill], visible: list[VisibleSkill]
) -> list[VisibleSkill]:
    """`serving` is the one of the `same` skill's appearances that the agent uses."""
    site = task.site
    for one in same:
        task.account_for(one)
    is_seen_twice = len({one.skill.path for one in same}) > 1 and any(one.is_planned for one in same)
    if is_seen_twice and not site.agent_skills.support.hides_by_stub:
        message = f"{site.agent.title} reads other agents' folders too, and may list skills twice"
        roots = " and ".join(sorted({site.inputs.machine.short(one.root) for one in same}))
        hint = f"They are in {roots}. If its settings can stop it from reading other agents' folders, use that."
        task.plan.claims.warn(*task.label.subject, Problem(Code.CLASH, message, hint=hint))
    is_users_file = site.holds_already(choice.skill) and not serving.is_planned
    if site.agent_skills.support.off_key and serving.skill.file != choice.skill.file:  # a twin is the user's too
        is_users_file = not site.is_managed(serving)
    adjusted = adjust(task, serving, choice.setting, choice.flags, may_edit=is_users_file)
    if adjusted.is_planned:
        adjusted = adjusted._replace(placed_for=site.agent.name)
    others = [one for one in visible if one is not serving]
    return [adjusted, *others] if site.agent_skills.lists_every_copy else [adjusted]


def _displace(task: Task, setting: Setting, rival: VisibleSkill, placed: VisibleSkill) -> None:
    """Keep another skill of the same name from being used instead of ours."""
    site, path, title = task.site, rival.skill.path, task.site.agent.title
    task.account_for(rival)
    if path == placed.skill.path:
        return
    if _is_in_the_way(site, rival) and not _can_stay_in_its_clone(site, rival):
        detail = f"it has the same name as the skill that goes to {placed.skill.path}"
        task.plan.claims.add(Slot(FOLDER, path), Claim(task.label, None, detail=detail))
    elif rival.root == site.own_root and not rival.is_planned and site.is_managed(rival):
        task.warn(Code.OTHER_MANIFEST, setting, f"another manifest makes skill {task.name} {rival.flags} for {title}")
    elif not _make_give_way(task, rival, placed):
        task.warn(Code.CLASH, setting, f"{title} also finds a skill {task.name} in {rival.root}, and may use that one")


def _make_give_way(task: Task, rival: VisibleSkill, placed: VisibleSkill) -> bool:
    """Switch off a rival that stays if the agent would list both. Returns whether the rival then loses to ours."""
    site = task.site
    if site.agent_skills.lists_every_copy:
        allowed = set_switches(task, rival, OFF)
        return allowed == OFF
    if site.agent_skills.support.picks_by_chance and rival.skill.file != placed.skill.file:
        return False
    if rival.root not in site.roots:
        return not site.agent_skills.global_wins
    return site.roots.index(site.own_root) < site.roots.index(rival.root)
