"""What a module in `agents` describes. It exports a subclass as AGENT, and its documents as FORMATS."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from reconciler.claims.context import Context
from reconciler.claims.slots import Claim, Slot
from reconciler.core.references import required_variables
from reconciler.core.servers import Server
from reconciler.core.skills import ON, File, Flags, Skill
from reconciler.manifest.layers import Layer, Rule
from reconciler.sources.gather import Stock


class Toggle(NamedTuple):
    """A switch in the agent's own settings."""

    slot: Slot
    states: Mapping[Flags, Any]
    """The slot's value for ON, for OFF, and for any other state that it can express."""
    lifts: bool = False
    """Whether ON here undoes OFF in a wider layer."""
    private: bool = False
    """Its file is not for a team to commit."""

    def state_of(self, value: Any) -> Flags | None:
        return next((state for state, spelled in self.states.items() if spelled == value), None)


def allowed_by(toggles: Iterable[Toggle], state: Callable[[Toggle], Flags | None]) -> Flags:
    """What the first of these toggles that decides anything allows."""
    for toggle in toggles:
        if (flags := state(toggle)) is not None and (flags != ON or toggle.lifts):
            return flags
    return ON


class AgentLock(NamedTuple):
    path: str
    style: Literal["pid file", "directory"]


class Entry(NamedTuple):
    """A server as it stands in one of the agent's files."""

    name: str
    server: Server
    slot: Slot
    profile: str | None = None
    project: str | None = None
    on: bool = True
    shadowed: bool = False
    problem: str | None = None
    """Why the agent cannot run it."""
    bundled: bool = False
    """It comes with a plugin, and is not the user's to change."""


class Launch(Protocol):
    skills: dict[str, tuple[Skill, Flags]]
    servers: dict[str, Server | bool]
    """By the name that it runs under: a definition to add, or whether to run the entry that is there."""


class Agent(ABC):
    title: str
    unset_hint = "Export it."
    reload_advice: Mapping[str, str] = {}
    """By kind, what to tell the user after an apply. The default is to restart the agent."""
    has_timeout = True
    """Its server entries can hold a timeout."""

    reads_flags = True
    """It obeys the invocation keys in a skill's frontmatter."""
    hides_by_stub = False
    """A skill in `skill_home` silently hides all others of its name, in any wider layer too."""
    faults_known = False
    """`SkillMetadata.problem` is its own verdict on a skill. Any other agent may well load one that has a problem."""
    lists_every_copy = False
    """It lists skills of one name side by side, and any toggles go by path."""
    global_skill_wins = False
    lends_skills = False
    """`import` makes its own skill folder an optional source."""
    flat_skills = False
    skill_depth = 1

    def __init__(self, name: str, context: Context) -> None:
        self.name, self.context, self.machine = name, context, context.machine

    def project_root(self, folder: str) -> str:
        """The project that an agent working in this real folder belongs to."""
        return self.context.disk.repository(folder) or folder

    @abstractmethod
    def skill_home(self, project: str | None) -> str:
        """Where we place skills: the root that the fewest other agents read."""

    def skill_roots(self, project: str | None) -> list[str]:
        """Every root that it reads in this one layer, strongest first."""
        return [self.skill_home(project)]

    def skills_in(self, root: str, skip: Mapping[str, Any] = {}) -> Iterator[Skill]:
        for skill in self.context.skills_in(root, self.skill_depth, skip):
            if self.flat_skills or skill.file != skill.target:
                yield skill

    def loads(self, skill: Skill) -> bool:
        return not skill.metadata.problem

    def skill_toggles(self, name: str, file: str, project: str | None) -> list[Toggle]:
        """Its own switches for a skill in one layer. We use the first, and lift the others."""
        return []

    def flags_of(self, skill: Skill, project: str | None) -> Flags:
        """Who can invoke a skill that is there, given its files and the agent's toggles."""
        toggles = (t for layer in (project, None) for t in self.skill_toggles(skill.metadata.name, skill.file, layer))
        allowed = allowed_by(toggles, lambda t: t.state_of(self.context.document(t.slot).find(t.slot.selector)))
        return self.obeyed(skill.metadata.flags) & allowed

    def obeyed(self, flags: Flags) -> Flags:
        """What a skill with these flags in its frontmatter is to this agent."""
        return flags if self.reads_flags else ON

    def nearest(self, flags: Flags) -> Flags:
        """The closest state that it has, never more open to the model."""
        return flags

    def can_link(self, skill: Skill, flags: Flags) -> bool:
        return self.flat_skills or skill.file != skill.target

    def opened_to_model(self, skill: Skill) -> Skill | None:
        """The skill with other files, if something beside its frontmatter keeps it from the model."""
        return None

    def adapt(self, files: dict[str, File], flags: Flags) -> dict[str, File]:
        """Whatever a copy needs for this agent, beyond its frontmatter."""
        return files

    @abstractmethod
    def claim_servers(self) -> None: ...

    @abstractmethod
    def servers(self, profile: str | None, project: str | None) -> list[Entry]:
        """The servers in its files that bear on this profile and folder."""

    def launch(self, layers: Sequence[Layer], folder: str, profile: str | None, stock: Stock) -> Launch | None:
        """What session layers change for one launch, if the agent has a way to do that."""
        return None

    def claim_released(self) -> None:  # noqa: B027
        """Claim what released entries need in order to stay as they are, when the manifest has left this agent."""

    def narrow(self, own: dict[Slot, Claim | None], earlier: Context) -> None:  # noqa: B027
        """Keep other pending changes out of a slot that one command's `own` change shares with them."""

    def refusal(self, name: str, server: Server) -> str | None:
        """Why it cannot express this definition, if it cannot."""
        return None

    def known_projects(self) -> list[str]:
        """Folders for which the user's own file defines servers."""
        return []

    def variables(self, folder: str | None = None) -> Mapping[str, str]:
        """What references resolve against when it starts in `folder`, or else wherever it starts."""
        return self.machine.env

    def inherited_variables(self, folder: str | None = None) -> dict[str, str]:
        """What a stdio server gets without asking."""
        return dict(self.variables(folder))

    def lock(self, path: str) -> AgentLock | None:
        """The lock that the agent takes to write the file with this real path."""
        return None

    def warn_of_unset(self, rule: Rule, server: Server, consequence: str) -> None:
        for variable in required_variables(server):
            if not self.variables(self.machine.cwd).get(variable):
                message = f"{variable} is not set, so {self.title} {consequence} server {rule.name}"
                self.context.warnings.append(self.context.at(rule, message, self.unset_hint))
            elif not self.variables().get(variable) and not rule.layer.startswith(("project:", "session:")):
                message = (
                    f"only this folder sets {variable}, so elsewhere {self.title} {consequence} server {rule.name}"
                )
                self.context.notes.append(self.context.at(rule, message, self.unset_hint))
