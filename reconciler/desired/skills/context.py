"""What the skill planner has decided so far, and the one skill that it is working on."""

import re
from collections.abc import Sequence
from functools import cached_property

from reconciler.core.claims import Claims
from reconciler.core.layers import Kind, Label
from reconciler.core.paths import within
from reconciler.core.problems import Code
from reconciler.core.skills import OFF, Flags, Skill
from reconciler.desired.skills.choice import Chooser
from reconciler.desired.skills.frontmatter_flags import FrontmatterFlags
from reconciler.desired.skills.site import Site, Visible, VisibleSkill
from reconciler.manifest.inheritance import Setting, inherit, only_globs_reach
from reconciler.manifest.model import Rules
from reconciler.sources.available import Available


class SkillPlan:
    """The decisions of one pass of the planner. Agents read each other's roots, so all sites share it."""

    def __init__(
        self, available: Available, frontmatter: FrontmatterFlags, claims: Claims, global_sites: Sequence[Site]
    ) -> None:
        self.available = available
        self.frontmatter = frontmatter
        self.claims = claims
        self.global_sites = global_sites
        self.chooser = Chooser(available, frontmatter, claims)
        self.placed: dict[str, list[VisibleSkill]] = {}
        """By root, what this plan puts there."""
        self.visible_globally: dict[str, Visible] = {}
        """By agent, once its global site is planned."""
        self.switched_names: set[str] = set()
        """The skills for which this plan sets a switch in an agent's settings."""
        self.accounted_for: set[tuple[Site, str]] = set()
        """The paths, placed for other agents, that a site uses or switches off. Any other earns a warning."""

    def visible_outside(self, site: Site) -> Visible:
        """What a project's site inherits from the global one."""
        return self.visible_globally[site.agent.name] if site.project else {}

    def placed_at(self, root: str, path: str) -> VisibleSkill | None:
        return next((placed for placed in self.placed.get(root, ()) if placed.skill.path == path), None)

    @cached_property
    def offered_by_file(self) -> dict[str, Skill]:
        """Every skill of every source, whether or not a rule takes it."""
        return {skill.file: skill for skill in self.available.offered}

    def setting_of(self, skill: Skill, site: Site, stack: Sequence[Rules]) -> Setting:
        """What these layers' rules say about a skill that lies in the site's roots."""
        source = skill.source or self.offered_by_file.get(skill.file, skill).source
        alias = site.agent_skills.alias_of(skill)
        return inherit(stack, site.agent.name, site.inputs.machine, skill.name, source, alias)


class Task:
    """One skill name at one site: the unit that the planner works on."""

    def __init__(self, site: Site, plan: SkillPlan, name: str) -> None:
        self.site = site
        self.plan = plan
        self.name = name
        self.label = Label(site.agent.name, site.layer.id, Kind.SKILL, name)

    def account_for(self, visible: VisibleSkill) -> None:
        self.plan.accounted_for.add((self.site, visible.skill.path))

    def is_members_own(self, visible: VisibleSkill) -> bool:
        """Whether, in a team's project, only a glob reaches the skill, and nothing that the team shares names it."""
        site = self.site
        if not (site.project and site.project.shared) or self.name in self.plan.chooser.by_name:
            return False
        is_teams = within(visible.skill.file, site.project.path) and site.inputs.disk.tracked(visible.skill.file)
        names = (self.name, site.agent_skills.alias_of(visible.skill))
        return not is_teams and only_globs_reach(site.stack, *names)

    def warn(self, code: Code, setting: Setting, message: str, hint: str | None = None) -> None:
        rule = setting.model or setting.user or setting.switch
        self.plan.claims.warn(Kind.SKILL, self.name, self.site.inputs.manifest.problem(code, rule, message, hint))

    def warn_that_it_cannot_be(self, setting: Setting, goal: Flags) -> None:
        where = " in one project" if self.site.project else ""
        message = f"{self.site.agent.title} has no way to make skill {self.name} {goal}{where}"
        hint = "Install it only where it should be on, or narrow the entry with `agents`."
        for switch in self.site.agent_skills.switches(self.name, "", self.site.folder):
            if not switch.can_be_set:
                key, file = switch.slot.selector[0], self.site.inputs.machine.short(switch.slot.path)
                rules = self.site.inputs.snapshot.find(switch.slot)
                if rules is not None and not isinstance(rules, dict):
                    word = rules if isinstance(rules, str) and re.fullmatch(r"[a-z]{1,8}", rules) else "..."
                    message += f", since `{key}` in {file} is not a map"
                    hint = f'Write it as a map, "{key}": {{"*": "{word}"}}, and apply again.'
                else:
                    message += f", since a rule in {file} would replace or reorder your own"
                    hint = f"Add it to `{key}` by hand."
        self.warn(Code.UNSUPPORTED, setting, message, hint)

    def goal_for(self, setting: Setting, wish: Flags) -> Flags:
        """The nearest that the agent can get to the wish. It warns where the user would notice the difference."""
        goal = self.site.agent_skills.nearest_state(wish)
        if goal != wish and (goal == OFF or setting.user):
            message = f"{self.site.agent.title} cannot make skill {self.name} {wish}, so there it is {goal}"
            self.warn(Code.UNSUPPORTED, setting, message)
        return goal
