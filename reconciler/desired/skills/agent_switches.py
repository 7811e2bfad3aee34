"""The switches for skills in an agent's settings."""

import os

from reconciler.agents.places import SwitchSlot, allowed_by, is_anothers
from reconciler.core.claims import Claim, Claims, InGit
from reconciler.core.paths import within
from reconciler.core.skills import ON, SKILL_FILE, USER_ONLY, Flags
from reconciler.core.slots import FOLDER, Role, Slot, Tree
from reconciler.desired.skills.context import Task
from reconciler.desired.skills.site import VisibleSkill


def set_switches(task: Task, visible: VisibleSkill, wanted: Flags, *, for_model: bool = False) -> Flags:
    """Set the agent's switches as near to `wanted` as they go, and return what they then allow.

    If the user has made a skill user-only there, that stands like an author's choice, unless `for_model`.
    """
    site = task.site
    if wanted == ON and not (site.has_switches or task.name in task.plan.switched_names):
        return ON
    switches = _SkillSwitches(task, visible, for_model)
    if wanted == ON:
        switches.lift()
    elif switches.here and wanted in switches.here[0].values:
        switches.claim(switches.here[0], wanted)
    return switches.allowed()


def is_held_by_another_manifest(task: Task, visible: VisibleSkill) -> bool:
    """Whether another manifest has set one of the skill's switches in this layer. That stands."""
    switches = _SkillSwitches(task, visible, for_model=False)
    ownership = task.site.inputs.ownership
    return any(ownership.other_owner(switch.slot) for switch in switches.here if switches.holds_back(switch))


class _SkillSwitches:
    """One skill's switches: those of this layer, which we may set, and the wider ones, which only count."""

    def __init__(self, task: Task, visible: VisibleSkill, for_model: bool) -> None:
        self._task, self._for_model = task, for_model
        site, self._claims = task.site, task.plan.claims
        name, file = site.agent_skills.name_of(visible.skill), _file_as_seen(self._claims, visible)
        self.here = site.agent_skills.switches(name, file, site.folder)
        self._wider = site.agent_skills.switches(name, file, None) if site.project else []
        if any(one.skill.file == file for one in task.plan.visible_outside(site).get(task.name, ())):
            # For a global skill, a switch that the two layers share would reach beyond the project.
            self.here = [switch for switch in self.here if switch not in self._wider]
        if site.folder and task.is_members_own(visible):
            shared = [switch for switch in self.here if site.agent_skills.places.is_shared(switch, site.folder)]
            self.here, self._wider = [switch for switch in self.here if switch not in shared], shared + self._wider

    def allowed(self) -> Flags:
        return allowed_by(self.here + self._wider, self._state_of)

    def lift(self) -> None:
        """Switch on whatever in this layer, or in a wider one that it can undo, holds the skill back."""
        site, label = self._task.site, self._task.label
        spec, ownership = site.agent.spec, site.inputs.ownership
        self.here = [
            switch
            for switch in self.here
            if not (self.holds_back(switch) and is_anothers(switch, label, spec, ownership, self._claims))
        ]
        for switch in self.here:
            if self.holds_back(switch) or (switch.overrides_wider and self.allowed() != ON):
                self.claim(switch, ON)

    def claim(self, switch: SwitchSlot, state: Flags) -> None:
        if not switch.can_be_set:
            return
        folder, in_git = self._task.site.folder, InGit.UNRELATED
        if folder and within(switch.slot.path, folder):
            in_git = InGit.HIDDEN if switch.personal else InGit.SHAREABLE
        self._task.plan.switched_names.add(self._task.name)
        # This replaces an earlier claim of the plan: a skill may be switched off and then stood in for.
        self._claims.by_slot.pop(switch.slot, None)
        self._claims.add(
            switch.slot, Claim(self._task.label, switch.values[state], Role.SWITCH, str(state), in_git=in_git)
        )

    def holds_back(self, switch: SwitchSlot) -> bool:
        return self._state_of(switch) not in (ON, None)

    def _state_of(self, switch: SwitchSlot) -> Flags | None:
        state = switch.state(lambda slot: self._task.site.inputs.ownership.once_applied(slot, self._claims))
        is_users_choice = state == USER_ONLY and switch.slot not in self._claims.by_slot
        return ON if is_users_choice and not self._for_model else state


def _file_as_seen(claims: Claims, visible: VisibleSkill) -> str:
    """The real path of the skill's Markdown once the plan is applied. A copy has its own."""
    claim = claims.by_slot.get(Slot(FOLDER, visible.skill.path)) if visible.is_planned else None
    if claim and isinstance(claim.value, Tree):
        return os.path.join(visible.skill.path, SKILL_FILE)
    return visible.skill.file
