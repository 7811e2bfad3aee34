"""Sorts the skills of one name into versions, each with the same files, and says which agents take each."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from reconciler.agents.agent import Agent
from reconciler.core.digests import Digest
from reconciler.core.layers import GLOBAL, LayerId
from reconciler.core.paths import name_of, within
from reconciler.core.problems import Code, Failure, Problem, raise_all
from reconciler.core.skills import OFF, ON, File, Flags, Skill, is_folder_name, plain_name
from reconciler.desired.skills.frontmatter_flags import FrontmatterFlags
from reconciler.desired.skills.shut_copies import without_off_key
from reconciler.desired.skills.twins import contents_of, has_files_of
from reconciler.disk import look
from reconciler.disk.skill_files import digest_with_lf, walk
from reconciler.manifest.inheritance import UNSET, inherit
from reconciler.manifest.model import Rules
from reconciler.ops.importing.found_skills import FoundSkill, clone_around
from reconciler.ops.importing.skill_parts import SkillParts, own_parts
from reconciler.ops.reading import Reading

FlagOptions = tuple[tuple[str, bool], ...]
"""The `model` and `user` that a rule must have."""


@dataclass
class SkillVersion:
    """The copies of a skill that have the same files, and the agents that have them."""

    parts: SkillParts
    seen: list[FoundSkill] = field(default_factory=list)
    on: dict[str, FlagOptions] = field(default_factory=dict)
    """The agents that should get it, each with the flags that give it the state which it has now."""
    off: list[str] = field(default_factory=list)
    denied: list[str] = field(default_factory=list)
    """The agents whose own settings forbid it, and which no rule speaks for."""

    @property
    def agents(self) -> list[str]:
        return [*self.on, *self.off, *self.denied]

    @property
    def folder_name(self) -> str | None:
        """Where an agent knows it by its folder's name, and that is not the skill's."""
        having = (one for one in self.seen if one.agent and one.agent.name in self.agents and one.is_in_use)
        names = (name_of(one.skill.path) for one in having if one.agent and one.agent.spec.skills.named_by_folder)
        return next((name for name in names if name != self.skill.name and is_folder_name(name)), None)

    @property
    def skill(self) -> Skill:
        return self.seen[0].skill

    def add(self, found: FoundSkill, parts: SkillParts, *, has_only_lf: bool) -> None:
        """Take in a further copy, and keep of each what makes its scripts run on Linux: LF, and the executable bit."""
        self.seen.append(found)
        executable = {name for one in (self.parts, parts) for name, file in one.files.items() if file.executable}
        if has_only_lf and contents_of(parts.files) != contents_of(self.parts.files):
            self.parts = parts
        files = {name: _executable(file) if name in executable else file for name, file in self.parts.files.items()}
        self.parts = self.parts._replace(files=files)

    def has_any(self, found: Iterable[FoundSkill]) -> bool:
        return any(one in self.seen for one in found)


def _executable(file: File) -> File:
    """The same file, which whoever may read it may also run."""
    if file.executable:
        return file
    return file._replace(digest=Digest(file.digest + "x"), mode=file.mode | (file.mode & 0o444) >> 2)


class VersionSorter:
    """The sorter for one layer. What cannot come in goes to `left_out`."""

    def __init__(
        self, reading: Reading, layer: LayerId, offered: dict[str, list[Skill]], joined: Collection[str]
    ) -> None:
        """`joined` are the agents that this import adds to the manifest, of which its groups have said nothing."""
        project = reading.inputs.projects.of_layer(layer)
        self._reading, self._project, self._offered = reading, project.path if project else None, offered
        self._joined = joined
        self._stack = [reading.manifest.layer(one).skills for one in dict.fromkeys([GLOBAL, layer])]
        self._flags, self._managed = FrontmatterFlags(reading.inputs), reading.agents.managed
        self._parts: dict[str | None, SkillParts] = {}
        self.left_out: list[Problem] = []

    def of(self, name: str, wanted: Sequence[FoundSkill], everywhere: Sequence[FoundSkill]) -> list[SkillVersion]:
        """The versions of the `wanted` skills that are news. `everywhere` are those of the manifest's agents."""
        open_agents = [agent for agent in self._managed if not self._is_settled(agent, name)]
        for one in wanted:
            if one.agent in self._managed and one.agent not in open_agents:
                self._explain_rival(one)
        wanted = [one for one in wanted if one.agent in open_agents or one.agent not in self._managed]
        return self._taken(name, wanted, everywhere, open_agents) if wanted and open_agents else []

    def _taken(
        self, name: str, wanted: Sequence[FoundSkill], everywhere: Sequence[FoundSkill], open_agents: Sequence[Agent]
    ) -> list[SkillVersion]:
        unmanaged = [one for one in wanted if one.agent not in self._managed]
        versions = self._versions_among(name, [*everywhere, *unmanaged])
        for agent in open_agents:
            self._assign_used(agent, everywhere, versions)
        lacking = [agent for agent in open_agents if not self._has_something(agent, name, everywhere)]
        return [
            version for version in versions if version.has_any(wanted) and self._is_taken(version, open_agents, lacking)
        ]

    def _is_taken(self, version: SkillVersion, open_agents: Sequence[Agent], lacking: list[Agent]) -> bool:
        if not any(one.agent in self._managed for one in version.seen):
            self._give_to_all(version, lacking)
        if not version.agents:
            self._explain(version, open_agents)
        return bool(version.agents)

    def _is_settled(self, agent: Agent, name: str) -> bool:
        """Whether the manifest has a say already in which skill of this name the agent gets."""
        named = (rule for rules in self._rules_for(agent) for rule in rules.exact.get(name, ()) if rule.source)
        if any(rule.agents is None or agent.name in rule.agents for rule in named):
            return True
        machine, offered = self._reading.machine, self._offered.get(name, ())
        return any(
            inherit(self._rules_for(agent), agent.name, machine, name, skill.source).definition for skill in offered
        )

    def _rules_for(self, agent: Agent) -> list[Rules]:
        return [rules.written for rules in self._stack] if agent.name in self._joined else self._stack

    def _explain_rival(self, found: FoundSkill) -> None:
        """For a skill in use, whose name the manifest has for another."""
        offered = self._offered.get(found.skill.name, ())
        if not (found.agent and offered and found.is_in_use and found.state != OFF):
            return
        with suppress(Failure):  # one whose files cannot be read is not known to differ
            if not any(one.file == found.skill.file or has_files_of(found.skill, one, self._flags) for one in offered):
                reason = f"the manifest has another skill of this name for {found.agent.title}"
                self._leave_out(found, reason, "Rename it, or take that agent out of the other's `agents`.")

    def _own_parts(self, found: FoundSkill) -> SkillParts:
        disk, clone = self._reading.disk, clone_around(self._reading, found)

        def is_in_its_clone(path: str) -> bool:
            if not (clone and within(path, clone)):
                return False
            files = [file.path for file in walk(path, follows=lambda _name: False)] if look.isdir(path) else [path]
            return all(map(disk.tracked, files))

        parts, skill, agent = own_parts(found.skill, is_in_its_clone), found.skill, found.agent
        is_agents_own = agent and found.root == self._own_root(agent) and skill.target == skill.path
        if agent and is_agents_own and agent.skills.is_shut(skill):  # that is a switch, and no part of the skill
            return parts._replace(files=without_off_key(agent.skills, parts.files))
        return parts

    def _versions_among(self, name: str, seen: Sequence[FoundSkill]) -> list[SkillVersion]:
        versions: dict[object, SkillVersion] = {}
        for one in sorted(seen, key=lambda one: not one.is_in_use):
            skill = one.skill
            try:
                if not name or name != plain_name(name):
                    raise Failure(Code.LEFT_OUT, "a manifest cannot hold its name", skill.path, hint="Rename it.")
                if skill.target not in self._parts:
                    self._parts[skill.target] = self._own_parts(one)
                parts = self._parts[skill.target]
                if not parts.files:
                    raise_all(filter(None, [skill.metadata.problem]))
                with_lf = {inner: digest_with_lf(parts.files[inner]) for inner in contents_of(parts.files)}
            except Failure as failure:
                self.left_out.append(failure.problem.prefixed(f"left out skill {name}"))
                continue
            outside = {look.realpath(os.path.join(str(skill.target), inner)) for inner in parts.left_behind}
            version = versions.setdefault((frozenset(with_lf.items()), frozenset(outside)), SkillVersion(parts))
            version.add(one, parts, has_only_lf=with_lf == contents_of(parts.files))
        return list(versions.values())

    def _assign_used(self, agent: Agent, everywhere: Sequence[FoundSkill], versions: Sequence[SkillVersion]) -> None:
        """A rule stands for one skill of a name, and installing that would push any second one aside."""
        in_use = [
            (one, version) for version in versions for one in version.seen if one.agent is agent and one.is_in_use
        ]
        if not in_use:
            return
        seen, version = min(in_use, key=lambda pair: (pair[0].state == OFF, everywhere.index(pair[0])))
        own_root = self._own_root(agent)
        in_own_root = [one for one in everywhere if (one.agent, one.root, one.loads) == (agent, own_root, True)]
        rivals = [one for one, other in in_use if other is not version and one.state != OFF]
        if len(in_own_root) > 1 or (rivals and agent.spec.skills.switches.user):
            self._leave_out_namesakes(agent, [one for one, _ in in_use])
        else:
            self._assign(agent, seen, version)

    def _leave_out_namesakes(self, agent: Agent, namesakes: Sequence[FoundSkill]) -> None:
        names = sorted({agent.skills.name_of(one.skill) for one in namesakes})
        reason = f"{agent.title} has two skills of this name"
        if len(names) > 1:
            reason = f"a manifest would have this one name for {agent.title}'s {' and '.join(names)}"
        for one in namesakes:
            self._leave_out(one, reason, "Rename or remove one.")

    def _assign(self, agent: Agent, seen: FoundSkill, version: SkillVersion) -> None:
        state = self._state(agent, seen)
        if seen.is_denied:
            version.denied.append(agent.name)
        elif state == OFF:
            version.off.append(agent.name)
        else:
            self._assign_on(agent, seen, version, state)

    def _assign_on(self, agent: Agent, seen: FoundSkill, version: SkillVersion, state: Flags) -> None:
        options = self._options(agent, seen.skill, state)
        is_for_model = dict(options).get("model", self._plain_state(seen.skill).model)
        # Its own copy would be given that flag, which any agent that reads the same folder would see.
        is_in_place = seen.skill.path == self._place(agent, seen.skill.name) or agent.spec.skills.named_by_folder
        gets_a_flag = is_in_place and is_for_model != seen.skill.metadata.flags.model
        for other in version.seen if gets_a_flag else ():
            reader = other.agent
            is_same_copy = reader is not agent and other.is_in_use and other.skill.path == seen.skill.path
            if reader and is_same_copy and other.state.model != is_for_model and reader.skills.reads_flags:
                reason = f"it is {state} for {agent.title} and {other.state} for {reader.title}, in one folder"
                self._leave_out(seen, reason, f"{agent.title} keeps it as it is on this machine.")
                return
        version.on[agent.name] = options

    def _state(self, agent: Agent, seen: FoundSkill) -> Flags:
        """What the manifest says of the bare name counts, even if it has not been applied yet."""
        skill, machine = seen.skill, self._reading.machine
        setting = inherit(self._rules_for(agent), agent.name, machine, skill.name, alias=agent.skills.alias_of(skill))
        if setting == UNSET:
            return seen.state
        return agent.skills.nearest_state(setting.flags(agent.skills.obeyed(self._flags.authors(skill))))

    def _plain_state(self, skill: Skill) -> Flags:
        """What a plain `on` makes of it."""
        authors = self._flags.authors(skill)
        return ON if authors == OFF else authors

    def _options(self, agent: Agent, skill: Skill, state: Flags) -> FlagOptions:
        plain = self._plain_state(skill)
        options = {}
        if state.model != (plain.model and not agent.skills.opened_to_model(skill)):
            options["model"] = state.model
        if state.user != plain.user and agent.spec.skills.obeys.user:
            options["user"] = state.user
        return tuple(options.items())

    def _own_root(self, agent: Agent) -> str:
        return self._reading.disk.real(agent.skills.own_root(self._project))

    def _place(self, agent: Agent, name: str) -> str:
        return os.path.join(self._own_root(agent), name)

    def _has_something(self, agent: Agent, name: str, everywhere: Sequence[FoundSkill]) -> bool:
        return any(one.agent is agent for one in everywhere) or look.lexists(self._place(agent, name))

    def _give_to_all(self, version: SkillVersion, lacking: list[Agent]) -> None:
        """A skill that none of the manifest's agents has is for all that lack its name, in the state that it has."""
        seen = version.seen[0]
        plain = self._plain_state(seen.skill)
        for agent in [
            one
            for one in lacking
            if seen.is_in_use and (one.skills.loads(seen.skill) or not seen.skill.metadata.problem)
        ]:
            lacking.remove(agent)
            if seen.state == OFF or seen.is_denied or seen.skill.metadata.flags == OFF:
                version.off.append(agent.name)
            else:
                version.on[agent.name] = (("model", False),) if plain.model and not seen.state.model else ()

    def _explain(self, version: SkillVersion, open_agents: Sequence[Agent]) -> None:
        """For a version that no agent takes. There is nothing to say of one that the manifest accounts for."""
        seen, skill = version.seen[0], version.skill
        is_settled = any(
            one.is_in_use and one.agent in self._managed and one.agent not in open_agents for one in version.seen
        )
        is_explained = any(problem.path == one.skill.path for problem in self.left_out for one in version.seen)
        if is_settled or is_explained or any(one.file == skill.file for one in self._offered.get(skill.name, ())):
            return
        if skill.metadata.problem and not (seen.is_in_use and seen.agent in self._managed):
            self.left_out.append(skill.metadata.problem.prefixed(f"left out skill {skill.name}"))
        elif not seen.loads:
            self._leave_out(seen, "no agent loads it")
        else:
            self._leave_out(seen, "another skill of this name is used in its place")

    def _leave_out(self, seen: FoundSkill, reason: str, hint: str | None = None) -> None:
        message = f"left out skill {seen.skill.name}: {reason}"
        self.left_out.append(Problem(Code.LEFT_OUT, message, seen.skill.path, hint=hint))
