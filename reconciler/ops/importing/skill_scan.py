"""Sources and switches for the skills that are on the machine, from agents' folders and other tools' records."""

import os
from collections.abc import Container, Iterator, Mapping, Sequence

from reconciler.agents.agent import Agent
from reconciler.agents.other_tools import OtherTools, RecordedSkill, RecordedSwitches, maps_in, with_ref
from reconciler.agents.registry import DEFAULT_AGENT
from reconciler.core import credentials
from reconciler.core.layers import GLOBAL, Kind, LayerId
from reconciler.core.problems import Code, Problem
from reconciler.core.skills import OFF, ON, SKILL_NAME, Skill
from reconciler.formats.yaml_emit import Inline
from reconciler.manifest.draft import Draft
from reconciler.manifest.inheritance import inherit
from reconciler.manifest.paths import project_layer, spelled_path
from reconciler.manifest.values import left_out, switch_value, with_flags
from reconciler.ops.importing.states import PresentStates
from reconciler.ops.reading import Reading
from reconciler.sources.git.address import parse_address


class SkillScan:
    """Adds what it finds to a draft. `layer` takes the sources that the machine has globally."""

    def __init__(self, reading: Reading, draft: Draft, layer: LayerId) -> None:
        self._reading, self._draft, self._layer = reading, draft, layer
        self._manifest, self._machine = reading.manifest, reading.machine
        self._states: dict[LayerId, PresentStates] = {}
        self.notes: list[Problem] = []

    def take(self, names: Sequence[str], *, with_shared_tools: bool) -> None:
        agents = [self._reading.agents[name] for name in names]
        tools = [agent.other_tools for agent in agents]
        if with_shared_tools:
            tools.insert(0, SkillsCli(agents[0].skills))
        recorded = [one for tool in tools for one in tool.skills()]
        for one in recorded:
            self._take_recorded(one)
        self._take_from_roots(agents, {one.name for one in recorded if not one.project})
        for tool in tools:
            for switches in tool.switches():
                self._take_switches(switches)
            self.notes += tool.notes

    def _take_from_roots(self, agents: Sequence[Agent], recorded_names: set[str]) -> None:
        default = self._reading.agents[DEFAULT_AGENT]
        default_roots = default.skills.real_roots(None)
        own = [skill for root in default_roots for skill in self._valid_in(default, root)]
        taken = recorded_names | {skill.name for skill in own}
        taken |= {record.label.name for record in self._reading.inputs.ownership.placed.values()}
        for agent in agents:
            is_linked_to_default = self._reading.disk.real(agent.skills.own_root(None)) in default_roots
            if agent.spec.skills.imported_as_source and not is_linked_to_default:
                self._borrow(agent, taken)
        if default in agents:
            self._take_flags(default, own)

    def _valid_in(self, agent: Agent, root: str) -> list[Skill]:
        skills = agent.skills.found_in(root, skip=self._reading.inputs.ownership.placed)
        return [skill for skill in skills if not skill.metadata.problem]

    def _take_recorded(self, recorded: RecordedSkill) -> None:
        address, name = recorded.address, recorded.name
        is_folder = os.path.isabs(address)
        remote = None if is_folder else parse_address(address)
        if (
            not (is_folder or remote)
            or credentials.in_address(address)
            or not (name == "*" or SKILL_NAME.fullmatch(name))
        ):
            message = f"left out skill {name}: a manifest cannot hold its name or its source"
            self.notes.append(Problem(Code.LEFT_OUT, message, recorded.where))
            return
        if is_folder:
            address = spelled_path(os.path.realpath(address), self._manifest, self._machine)
        source = self._draft.source(address, remote.name if remote else os.path.basename(address), optional=is_folder)
        layer = project_layer(self._manifest, self._machine, recorded.project) if recorded.project else self._layer
        if f"{source}/{name}" not in self._draft.section(layer, Kind.SKILL):
            self._draft.set(
                layer, Kind.SKILL, f"{source}/{name}", self._present(layer).value(name, None, OFF, elsewhere=ON)
            )
            for hidden in recorded.off:
                self._draft.set_if_absent(layer, Kind.SKILL, f"{source}/{hidden}", switch_value(False))

    def _present(self, layer: LayerId) -> PresentStates:
        if layer not in self._states:
            self._states[layer] = PresentStates(self._reading, layer)
        return self._states[layer]

    def _borrow(self, agent: Agent, taken: set[str]) -> None:
        """Make the agent's own root a source. `taken` are the names that another skill has, and gains these."""
        root = agent.skills.own_root(None)
        address, skills = self._machine.short(root), self._valid_in(agent, self._reading.disk.real(root))
        is_known = any(source.address == address for source in self._manifest.sources.values())
        if os.path.isdir(root) and not is_known:
            source = self._draft.source(address, agent.name, optional=True)
            self._draft.set_if_absent(self._layer, Kind.SKILL, f"{source}/*", self._for_readers_of(root))
            for skill in skills:
                if exception := self._exception(agent, skill, taken):
                    self._draft.set_if_absent(self._layer, Kind.SKILL, f"{source}/{skill.name}", exception)
        taken.update(skill.name for skill in skills)

    def _for_readers_of(self, root: str) -> object:
        """The value that keeps a root's skills to the manifest's agents that read it. If none does, they are for all."""
        real, managed = self._reading.disk.real(root), self._reading.agents.managed
        readers = [agent.name for agent in managed if real in agent.skills.real_roots(None)]
        return Inline(agents=readers) if 0 < len(readers) < len(managed) else switch_value(True)

    def _exception(self, lender: Agent, skill: Skill, taken: Container[str]) -> object:
        """The value for a skill that the glob must not take as it is, or None."""
        states = [agent.skills.state_of(skill, None) for agent in (lender, *self._reading.agents.managed)]
        if skill.name in taken or OFF in states:
            reason = "another has its name" if skill.name in taken else "it is off"
            self.notes.append(Problem(Code.LEFT_OUT, f"left out skill {skill.name}: {reason}", skill.path))
            return left_out()
        if not skill.metadata.flags.model or states[0].model:
            return None
        return with_flags(self._for_readers_of(lender.skills.own_root(None)), ["model"], False)

    def _take_flags(self, agent: Agent, skills: Sequence[Skill]) -> None:
        """Skills that have been switched off in their own files."""
        winners = {skill.name: skill for skill in reversed(skills)}
        for name, skill in sorted(winners.items()):
            if (
                skill.metadata.flags == OFF
                and not inherit([self._manifest.base.skills], agent.name, self._machine, name).switch
            ):
                self._draft.set_if_absent(GLOBAL, Kind.SKILL, name, switch_value(False))

    def _take_switches(self, switches: RecordedSwitches) -> None:
        """A rule that the manifest has already is the newer word."""
        kind, draft = switches.kind, self._draft
        if switches.default_off:
            draft.set_if_absent(GLOBAL, kind, "*", switch_value(False))
        # The rules that this import has added would beat a bare name or a glob, so they take the switch.
        keys = {
            key.rpartition("/")[2]: key for key, value in draft.section(GLOBAL, kind).items() if value != left_out()
        }
        declared = {"*", *(rule.name for rule in self._manifest.base.rules(kind).all)}
        for name in (name for name in {**switches.by_name, **keys} if name not in declared):
            if not switches.by_name.get(name, not switches.default_off):
                draft.switch(GLOBAL, kind, keys.get(name, name), False)
            elif switches.default_off:
                draft.set_if_absent(GLOBAL, kind, keys.get(name, name), switch_value(True))


class SkillsCli(OtherTools):
    """The locks of the `skills` command, which installs for many agents."""

    def skills(self) -> Iterator[RecordedSkill]:
        machine = self.inputs.machine
        state = machine.env.get("XDG_STATE_HOME")
        own = os.path.join(state, "skills", ".skill-lock.json") if state else machine.path("~/.agents/.skill-lock.json")
        for path, project in ((own, None), (os.path.join(machine.cwd, "skills-lock.json"), machine.cwd)):
            for name, skill in maps_in(self.read_json(path).get("skills")):
                yield RecordedSkill(self._address(skill, os.path.dirname(path)), name, path, project)

    def _address(self, skill: Mapping[str, object], base: str) -> str:
        kind = skill.get("sourceType")
        if kind == "local":
            return self.inputs.machine.path(str(skill.get("source")), base)
        if kind in ("github", "gitlab", "git"):
            return with_ref(skill.get("source" if kind == "github" else "sourceUrl"), skill)
        return ""
