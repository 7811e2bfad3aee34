"""What the skill planner has decided so far, and the one skill that it is working on."""

from collections.abc import Sequence
from functools import cached_property

from reconciler.core.claims import Claims
from reconciler.core.layers import Kind, Label
from reconciler.core.problems import Code
from reconciler.core.skills import OFF, Flags, Skill
from reconciler.desired.skills.choice import Chooser
from reconciler.desired.skills.flags import SkillFileFlags
from reconciler.desired.skills.visibility import AgentLayer, Visible, VisibleSkill
from reconciler.manifest.inheritance import Setting
from reconciler.sources.available import Available


class SkillPlan:
    """The decisions of one pass of the planner. Agents read each other's roots, so all layers share it."""

    def __init__(
        self, available: Available, flags: SkillFileFlags, claims: Claims, global_layers: Sequence[AgentLayer]
    ) -> None:
        self.available, self.flags, self.claims, self.global_layers = available, flags, claims, global_layers
        self.chooser = Chooser(available, flags, claims)
        self.offered = self.chooser.offered
        self.placed: dict[str, list[VisibleSkill]] = {}
        """By root, what this plan puts there."""
        self.visible_globally: dict[str, Visible] = {}
        """By agent, once its global layer is planned."""
        self.switched_names: set[str] = set()
        """The skills for which this plan sets a switch in an agent's settings."""
        self.accounted_for: set[tuple[AgentLayer, str]] = set()
        """The paths, placed for other agents, that a layer uses or switches off."""

    def visible_in(self, layer: AgentLayer) -> Visible:
        """What the agent would see in this layer if the layer said nothing."""
        obeyed = layer.skills.obeyed
        visible: Visible = {}
        for root, skills in layer.by_root.items():
            for placed in self.placed.get(root, ()):
                visible.setdefault(placed.skill.name, []).append(placed._replace(flags=obeyed(placed.flags)))
            for skill in filter(layer.counts, skills):
                flags = obeyed(self.flags.once_applied(skill))
                visible.setdefault(skill.name, []).append(VisibleSkill(skill, root, flags))
        for name, wider in self.wider_than(layer).items():
            here = visible.get(name, [])
            visible[name] = wider + here if layer.skills.global_wins else here + wider
        return visible

    def wider_than(self, layer: AgentLayer) -> Visible:
        return self.visible_globally[layer.agent.name] if layer.project else {}

    def placed_at(self, root: str, path: str) -> VisibleSkill | None:
        return next((placed for placed in self.placed.get(root, ()) if placed.skill.path == path), None)

    @cached_property
    def offered_by_file(self) -> dict[str, Skill]:
        """Every skill of every source, chosen or not."""
        return {skill.file: skill for skill in self.available.offered}

    def source_of(self, skill: Skill) -> str | None:
        """The source that offers this very skill, if one does."""
        return skill.source or self.offered_by_file.get(skill.file, skill).source


class Target:
    """One skill name, for one agent, in one layer."""

    def __init__(self, layer: AgentLayer, plan: SkillPlan, name: str) -> None:
        self.layer, self.plan, self.name = layer, plan, name
        self.label = Label(layer.agent.name, layer.layer.id, Kind.SKILL, name)

    def account_for(self, visible: VisibleSkill) -> None:
        self.plan.accounted_for.add((self.layer, visible.skill.path))

    def warn(self, code: Code, setting: Setting, message: str, hint: str | None = None) -> None:
        rule = setting.model or setting.user or setting.switch
        self.plan.claims.warnings.append(self.layer.inputs.manifest.problem(code, rule, message, hint))

    def warn_that_it_cannot_be(self, setting: Setting, state: Flags) -> None:
        where = " in one project" if self.layer.project else ""
        message = f"{self.layer.agent.title} has no way to make skill {self.name} {state}{where}"
        hint = "Install it only where it should be on, or narrow the entry with `agents`."
        self.warn(Code.UNSUPPORTED, setting, message, hint)


def nearest_state(target: Target, setting: Setting, wish: Flags) -> Flags:
    """The agent's closest state, with a warning where the user would notice the difference."""
    state = target.layer.skills.nearest_state(wish)
    if state != wish and (state == OFF or setting.user):
        message = f"{target.layer.agent.title} cannot make skill {target.name} {wish}, so there it is {state}"
        target.warn(Code.UNSUPPORTED, setting, message)
    return state
