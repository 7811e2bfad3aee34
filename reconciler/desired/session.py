"""What session layers change for one launch. Nothing is claimed: a launch leaves nothing behind."""

from collections.abc import Sequence

from reconciler.agents.agent import Agent
from reconciler.agents.servers import SessionSkills
from reconciler.core.claims import Claims
from reconciler.core.layers import is_glob
from reconciler.core.skills import OFF, Flags, Link, Skill
from reconciler.core.slots import Content
from reconciler.desired.skills.choice import Choice, Chooser
from reconciler.desired.skills.content import link_or_copy
from reconciler.desired.skills.frontmatter_flags import FrontmatterFlags
from reconciler.disk.temporary import temporary_folder
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.model import Layer, Rules
from reconciler.sources.available import Available


class SessionPlan:
    """One agent's skills and servers during a launch in `folder`."""

    def __init__(
        self, agent: Agent, available: Available, layers: Sequence[Layer], folder: str, profile: str | None
    ) -> None:
        self._agent, self._inputs, self._layers, self._folder = agent, agent.skills.inputs, layers, folder
        self._flags = FrontmatterFlags(self._inputs)
        self.problems = Claims()
        self.stack = self._inputs.projects.stack_at(folder, profile, layers)
        self.session = agent.servers.session(layers, folder, profile, self.problems)
        """None for an agent that has no sessions."""
        self.skills: dict[str, tuple[Skill, Flags]] = {}
        """By name, those that the session decides."""
        if self.session and any(layer.skills.all for layer in layers):
            self._decide_skills(Chooser(available, self._flags, self.problems))

    def _decide_skills(self, chooser: Chooser) -> None:
        stack = [layer.skills for layer in self.stack]
        here = self._skills_in([self._agent.skills.project_root(self._folder), None])
        # One launch can open the manifest's other projects too.
        anywhere = self._skills_in([project.path for project in self._inputs.projects.present]) | here
        for name in {**chooser.by_name, **anywhere}:
            choice = chooser.choose(self._agent, stack, name)
            if not choice and name in anywhere:
                choice = self._switched(anywhere[name], stack, is_here=name in here)
            if choice and any(map(choice.setting.decided_in, self._layers)):
                self.skills[name] = choice.skill, choice.flags

    def _switched(self, skill: Skill, stack: Sequence[Rules], *, is_here: bool) -> Choice | None:
        setting = inherit(stack, self._agent.name, self._inputs.machine, skill.name, skill.source)
        flags = OFF if skill.is_stub else setting.flags(self._flags.authors(skill))
        is_named = any(rule and not is_glob(rule.name) for rule in setting)
        # A glob takes no skill out of its project.
        return Choice(skill, setting, flags) if is_here or is_named or flags == OFF else None

    def _skills_in(self, projects: Sequence[str | None]) -> dict[str, Skill]:
        """The first skill of each name, looking past our stubs."""
        skills = self._agent.skills
        first: dict[str, Skill] = {}
        for root in (root for project in projects for root in skills.real_roots(project)):
            for skill in filter(skills.loads, skills.found_in(root)):
                record = self._inputs.ownership.placed.get(skill.path)
                if skill.name not in first or first[skill.name].is_stub:
                    first[skill.name] = skill._replace(source=record.source if record else None)
        return first

    def skill_contents(self) -> SessionSkills:
        contents: dict[str, Content] = {}
        for name, (skill, flags) in self.skills.items():
            if flags != OFF:
                root = temporary_folder(self._flags.inputs.machine)
                content = link_or_copy(self._agent, self._flags, skill, flags, skill.metadata.flags, root)
                contents[f"{name}.md" if content == Link(skill.file) else name] = content
        return SessionSkills(contents, off=[name for name, (_, flags) in self.skills.items() if flags == OFF])
