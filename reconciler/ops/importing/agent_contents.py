"""The servers and skills that the agents have, each agent read once."""

from collections.abc import Iterable

from reconciler.core.problems import Failure, Problem
from reconciler.ops.importing.candidates import Candidate, in_agent
from reconciler.ops.importing.found_skills import FoundSkill, skills_of
from reconciler.ops.importing.projects import left_under_other_keys, projects_with_settings
from reconciler.ops.reading import Reading


class AgentContents:
    """What the agents have. One whose file is broken goes to `warnings`, and does not stop the others."""

    def __init__(self, reading: Reading, folder: str) -> None:
        self._reading, self._folders = reading, [folder, *projects_with_settings(reading)]
        self._servers: dict[str, list[Candidate]] = {}
        self._skills: dict[str, list[FoundSkill]] = {}
        self._failures: dict[str, Failure] = {}
        self._skipped: list[Problem] = []

    def is_readable(self, agent: str) -> bool:
        if agent not in self._servers and agent not in self._failures:
            try:
                self._skills[agent] = list(skills_of(self._reading.agents[agent], None))
                self._servers[agent] = in_agent(self._reading, agent, self._folders, self._skipped)
                self._skipped += left_under_other_keys(self._reading, self._reading.agents[agent])
            except Failure as failure:
                self._failures[agent] = failure
        return agent not in self._failures

    @property
    def unreadable(self) -> list[str]:
        """Of those that have been asked about."""
        return list(self._failures)

    def require(self, agent: str) -> None:
        if not self.is_readable(agent):
            raise self._failures[agent]

    def servers(self, agents: Iterable[str]) -> list[Candidate]:
        return [found for agent in filter(self.is_readable, agents) for found in self._servers[agent]]

    def skills(self, agents: Iterable[str]) -> list[FoundSkill]:
        return [seen for agent in filter(self.is_readable, agents) for seen in self._skills[agent]]

    @property
    def warnings(self) -> list[Problem]:
        failures = self._failures.items()
        whole = [one.prefixed(f"left out all of {agent}") for agent, failure in failures for one in failure.problems]
        return [*whole, *self._skipped]
