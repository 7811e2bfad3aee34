"""Giving an agent a skill from a source."""

from reconciler.core.claims import Claim
from reconciler.core.paths import name_of
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import OFF, ON, OVERLAY_PREFIX, Flags, Skill
from reconciler.core.slots import FOLDER, Slot
from reconciler.desired.skills.choice import Choice
from reconciler.desired.skills.placement import place
from reconciler.desired.skills.settings import set_switches
from reconciler.desired.skills.state import Target
from reconciler.desired.skills.switch import adjust
from reconciler.desired.skills.visibility import AgentLayer, VisibleSkill
from reconciler.manifest.inheritance import Setting


def install(target: Target, choice: Choice, state: Flags, visible: list[VisibleSkill]) -> list[VisibleSkill]:
    """`state` is as near to the choice's flags as the agent goes. Returns what it then sees under this name."""
    same = [one for one in visible if one.skill.file == choice.skill.file]
    serving = next((one for one in same if _serves(target.layer, one, choice.skill, wins=one is visible[0])), None)
    if serving:
        return _use_as_it_is(target, choice, serving, same, visible)
    opened = target.layer.skills.opened_to_model(choice.skill) if choice.setting.opens_to_model else None
    placed = place(target, opened or choice.skill, state, name=target.name, copied=bool(opened))
    for rival in visible:
        _displace(target, choice.setting, rival, placed)
    allowed = set_switches(target, placed, ON, for_model=bool(choice.setting.model))
    if not allowed.allows_all_of(state):
        target.warn_that_it_cannot_be(choice.setting, state)
    return [placed]


def _serves(layer: AgentLayer, visible: VisibleSkill, offered: Skill, *, wins: bool) -> bool:
    """Whether the source's skill, where the agent sees it already, saves us from placing it."""
    if visible.root == layer.own_root and not visible.placed_for:
        # A link just like ours is adopted. Any other belongs to the user, or to another program.
        link = layer.inputs.disk.link(visible.skill.path)
        is_foreign_link = link not in (None, offered.target) and visible.skill.path not in layer.inputs.ownership.placed
        return is_foreign_link or layer.holds_already(offered)
    is_used = wins or layer.skills.lists_every_copy
    return is_used and bool(visible.placed_for or not layer.skills.support.hides_by_stub)


def _use_as_it_is(
    target: Target, choice: Choice, serving: VisibleSkill, same: list[VisibleSkill], visible: list[VisibleSkill]
) -> list[VisibleSkill]:
    """`serving` is the one of the `same` skill's appearances that the agent uses."""
    layer = target.layer
    for one in same:
        target.account_for(one)
    is_seen_twice = len({one.root for one in same}) > 1 and any(one.placed_for for one in same)
    if is_seen_twice and not layer.skills.support.hides_by_stub:
        message = f"{layer.agent.title} reads other agents' folders too, and may list skills twice"
        target.plan.claims.warnings.append(
            Problem(Code.CLASH, message, hint="Turn that off in its settings, if it can.")
        )
    is_users_file = layer.holds_already(choice.skill) and not serving.placed_for
    adjusted = adjust(target, serving, choice.setting, choice.flags, may_edit=is_users_file)
    if adjusted.placed_for:
        adjusted = adjusted._replace(placed_for=layer.agent.name)
    others = [one for one in visible if one is not serving]
    return [adjusted, *others] if layer.skills.lists_every_copy else [adjusted]


def _displace(target: Target, setting: Setting, rival: VisibleSkill, placed: VisibleSkill) -> None:
    """Keep another skill of the same name from being used instead of ours."""
    layer, path, title = target.layer, rival.skill.path, target.layer.agent.title
    target.account_for(rival)
    if path == placed.skill.path:
        return
    is_beside_ours = rival.root == layer.own_root
    if is_beside_ours and path in layer.inputs.ownership.placed and name_of(path).startswith(OVERLAY_PREFIX):
        target.warn(
            Code.OTHER_MANIFEST, setting, f"another manifest makes skill {target.name} {rival.flags} for {title}"
        )
    elif is_beside_ours and not rival.placed_for:
        detail = f"it has the same name as the skill that goes to {placed.skill.path}"
        target.plan.claims.add(Slot(FOLDER, path), Claim(target.label, None, detail=detail))
    elif not _gives_way(target, rival):
        target.warn(
            Code.CLASH, setting, f"{title} also finds a skill {target.name} in {rival.root}, and may use that one"
        )


def _gives_way(target: Target, rival: VisibleSkill) -> bool:
    """Whether a rival in another root loses to ours. Where the agent would list both, it is switched off."""
    layer = target.layer
    if layer.skills.lists_every_copy:
        return set_switches(target, rival, OFF) == OFF
    if rival.root not in layer.roots:
        return not layer.skills.global_wins
    return layer.roots.index(layer.own_root) < layer.roots.index(rival.root)
